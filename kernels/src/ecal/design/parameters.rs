//! What an ECAL design file sets.

use serde::{Deserialize, Serialize};

use crate::design::{DESIGN_FILE_VERSION, DesignParameters, Key, require_version, require_within};
use crate::ecal::DetId;
use crate::{KernelSettings, SettingsError};

const WEIGHT_BITS: [u32; 2] = [8, 32];
const RESPONSE_BITS: [u32; 2] = [12, 27];
const FUNCTION_BITS: [u32; 2] = [8, 24];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Parameters {
    pub version: u32,
    /// Crystals in the tables.
    pub capacity: Option<usize>,
    /// Phase 1 weight groups in use at once.
    pub weight_groups: usize,
    /// The width of a weight, over its row's power of two.
    pub weight_bits: u32,
    /// The fraction bits of the logarithms, the exponential and the reciprocal.
    pub function_bits: u32,
    /// The fraction bits of the laser's responses.
    pub response_bits: u32,
    /// Spends 10 multipliers on samples after a gain switch, which are otherwise rounded to half a count.
    pub fine_samples: bool,
    /// Clock cycles between hits.
    pub interval: u32,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            version: DESIGN_FILE_VERSION,
            capacity: None,
            weight_groups: 64,
            weight_bits: 27,
            function_bits: 20,
            response_bits: 26,
            fine_samples: true,
            interval: 1,
        }
    }
}

impl Parameters {
    pub(super) fn rows(&self) -> usize {
        self.capacity.unwrap_or(Self::DEFAULT_CAPACITY)
    }

    pub(super) fn fraction(&self) -> i32 {
        self.function_bits as i32
    }
}

impl KernelSettings for Parameters {
    const ALIASES: &[(&str, &str)] = &[];

    fn validate(&self) -> Result<(), SettingsError> {
        require_version(self.version)?;
        require_within("capacity", self.rows(), 1, 1 << 17)?;
        require_within("weight_groups", self.weight_groups, 1, 1 << 17)?;
        require_within(
            "weight_bits",
            self.weight_bits,
            WEIGHT_BITS[0],
            WEIGHT_BITS[1],
        )?;
        require_within(
            "function_bits",
            self.function_bits,
            FUNCTION_BITS[0],
            FUNCTION_BITS[1],
        )?;
        require_within(
            "response_bits",
            self.response_bits,
            RESPONSE_BITS[0],
            RESPONSE_BITS[1],
        )?;
        require_within("interval", self.interval, 1, 256)
    }
}

impl DesignParameters for Parameters {
    const DEFAULT_CAPACITY: usize = 2048;
    const KEYS: &[Key] = &[
        Key::fixed("capacity", "Crystals in the tables"),
        Key::fixed("weight_groups", "Phase 1 weight groups in use at once"),
        Key::tuned("weight_bits", WEIGHT_BITS, "The width of a weight"),
        Key::tuned(
            "function_bits",
            FUNCTION_BITS,
            "Fraction bits of the logarithms, the exponential and the reciprocal",
        ),
        Key::tuned(
            "response_bits",
            RESPONSE_BITS,
            "Fraction bits of the laser's responses",
        ),
        Key::tuned(
            "fine_samples",
            [0, 1],
            "Keeps fractions of a count after a gain switch",
        ),
        Key::fixed("interval", "Cycles between hits"),
    ];

    fn capacity(&self) -> Option<usize> {
        self.capacity
    }

    fn set_capacity(&mut self, channels: usize) -> Result<(), SettingsError> {
        self.capacity = Some(channels);
        self.validate()
    }

    fn is_channel(detid: u32) -> bool {
        DetId(detid).position().is_some()
    }
}
