//! What a Mahi design file sets.

use pulsegate_hdl::Format;
use serde::{Deserialize, Serialize};

use crate::design::{DESIGN_FILE_VERSION, DesignParameters, Key, require_version, require_within};
use crate::hcal::DetId;
use crate::settings::require;
use crate::{KernelSettings, SettingsError};

const WIDE_BITS: [u32; 2] = [16, 29];
const NARROW_BITS: [u32; 2] = [10, 27];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Parameters {
    pub version: u32,
    /// Channels in the tables.
    pub capacity: Option<usize>,
    /// Pulse shapes in use at once.
    pub shapes: usize,
    /// The fit's products are `wide_bits` by `narrow_bits`.
    pub wide_bits: u32,
    pub narrow_bits: u32,
    /// Spends 46 multipliers on the small pivots that follow a TeV pulse. Without it, those fits are
    /// flagged more often.
    pub carry_remainders: bool,
    /// The rows before a pulse's own that its time uncertainty reaches. Early pulses need 3.
    pub timing_band: usize,
    /// Gives the unconstrained amplitudes one step of refinement.
    pub refine: bool,
    /// The most passes that a fit takes. CMSSW's 49 iterations may each need two.
    pub pass_cap: u32,
    /// Channels in flight, a power of two.
    pub slots: usize,
    /// Clock cycles between channels.
    pub setup_interval: u32,
    /// Clock cycles between passes.
    pub pass_interval: u32,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            version: DESIGN_FILE_VERSION,
            capacity: None,
            shapes: 4,
            wide_bits: 27,
            narrow_bits: 18,
            carry_remainders: true,
            timing_band: 3,
            refine: true,
            pass_cap: 128,
            slots: 512,
            setup_interval: 4,
            pass_interval: 1,
        }
    }
}

impl Parameters {
    pub(super) fn rows(&self) -> usize {
        self.capacity.unwrap_or(Self::DEFAULT_CAPACITY)
    }

    /// A multiplier's wide operand, spanning ±2^`exponent`.
    pub(super) fn wide(&self, exponent: i32) -> Format {
        Format::spanning(self.wide_bits, exponent)
    }

    /// A multiplier's narrow operand, spanning ±2^`exponent`.
    pub(super) fn narrow(&self, exponent: i32) -> Format {
        Format::spanning(self.narrow_bits, exponent)
    }

    /// The fraction bits of a reciprocal's mantissa that fills a narrow operand.
    pub(super) fn mantissa_fraction(&self) -> i32 {
        self.narrow_bits as i32 - 2
    }
}

impl KernelSettings for Parameters {
    const ALIASES: &[(&str, &str)] = &[];

    fn validate(&self) -> Result<(), SettingsError> {
        require_version(self.version)?;
        require_within("capacity", self.rows(), 1, 1 << 16)?;
        require_within("shapes", self.shapes, 1, 64)?;
        require_within("wide_bits", self.wide_bits, WIDE_BITS[0], WIDE_BITS[1])?;
        require_within(
            "narrow_bits",
            self.narrow_bits,
            NARROW_BITS[0],
            self.wide_bits.min(NARROW_BITS[1]),
        )?;
        require_within("timing_band", self.timing_band, 1, 3)?;
        require_within("pass_cap", self.pass_cap, 1, 255)?;
        require_within("slots", self.slots, 2, 1 << 14)?;
        require(
            self.slots.is_power_of_two(),
            "slots",
            "must be a power of two",
        )?;
        require_within("setup_interval", self.setup_interval, 1, 256)?;
        require_within("pass_interval", self.pass_interval, 1, 256)
    }
}

impl DesignParameters for Parameters {
    const DEFAULT_CAPACITY: usize = 1024;
    const KEYS: &[Key] = &[
        Key::fixed("capacity", "Channels in the tables"),
        Key::fixed("shapes", "Pulse shapes in use at once"),
        Key::tuned(
            "wide_bits",
            WIDE_BITS,
            "The wide operand of the fit's products",
        ),
        Key::tuned("narrow_bits", NARROW_BITS, "Their narrow operand"),
        Key::tuned(
            "carry_remainders",
            [0, 1],
            "Keeps the small pivots that follow a TeV pulse",
        ),
        Key::tuned(
            "timing_band",
            [1, 3],
            "The rows before a pulse's own that its time uncertainty reaches",
        ),
        Key::tuned("refine", [0, 1], "Refines the unconstrained amplitudes"),
        Key::tuned("pass_cap", [1, 128], "The most passes of a fit"),
        Key::fixed("slots", "Channels in flight"),
        Key::fixed("setup_interval", "Cycles between channels"),
        Key::fixed("pass_interval", "Cycles between passes"),
    ];

    fn capacity(&self) -> Option<usize> {
        self.capacity
    }

    fn set_capacity(&mut self, channels: usize) -> Result<(), SettingsError> {
        self.capacity = Some(channels);
        self.validate()
    }

    fn is_channel(detid: u32) -> bool {
        DetId(detid)
            .cell()
            .is_some_and(|cell| cell.detid().0 == detid)
    }
}
