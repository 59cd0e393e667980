//! What a multifit design file sets.

use crate::SettingsError;
use crate::design::{design_keys, require_slots, require_within};
use crate::ecal::{self, AmplitudeMethod, DetId};
use crate::settings::require;
use crate::solve::Precision;

/// Room for the stock tables, of the barrel and of the endcaps.
const FEWEST_SETS: usize = 2;
const MOST_SETS: usize = 1 << 17;

design_keys! {
    /// Crystals in the tables
    capacity = 2048, at most 1 << 17, of |detid| DetId(detid).position().is_some();
    keys {
        /// Which of ECAL's designs this is
        amplitude_method: AmplitudeMethod = AmplitudeMethod::Multifit;
        /// Pairs of a shape and a covariance in use at once, counting the barrel's and the endcaps' apart
        table_sets: Option<usize> = None;
        /// The wide operand of the fit's products
        wide_bits: u32 = 27, within 18..=29, tuned [18, 29];
        /// Their narrow operand
        narrow_bits: u32 = 18, tuned [12, 27];
        /// How many of the largest pulses add their uncertainty to the covariance
        uncertain_pulses: usize = 5, within 1..=10, tuned [1, 10];
        /// Keeps the small pivots that follow a large pulse
        carry_remainders: bool = true, tuned [0, 1];
        /// The most passes of a fit
        pass_cap: u32 = 24, within 1..=255, tuned [1, 64];
        /// Fraction bits of the energy stage's logarithms, exponential and reciprocal
        function_bits: u32 = 20, within 8..=24, tuned [8, 24];
        /// Fraction bits of the laser's responses
        response_bits: u32 = 26, within 12..=27, tuned [12, 27];
        /// Banks of each crystal's constants and amplifiers. The laser's tables always have two
        banks: u32 = 2, within 1..=2;
        /// Digis in flight
        slots: usize = 2048, within 2..=1 << 14;
        /// Cycles between digis
        setup_interval: u32 = 4, within 1..=256;
        /// Cycles between passes
        pass_interval: u32 = 1, within 1..=256;
    }
    check Parameters::check;
}

impl Parameters {
    fn check(&self) -> Result<(), SettingsError> {
        let is_own = self.amplitude_method == AmplitudeMethod::Multifit;
        let problem = "is `multifit` in the settings, and must be so here";
        require(is_own, "amplitude_method", problem)?;
        require_within("table_sets", self.sets(), FEWEST_SETS..=MOST_SETS)?;
        require_within("narrow_bits", self.narrow_bits, 12..=self.wide_bits.min(27))?;
        require_slots(self.slots)
    }

    pub(super) fn sets(&self) -> usize {
        self.table_sets.unwrap_or(FEWEST_SETS)
    }

    /// With room for this many sets, unless the number is given. Like capacities, it is a power of two.
    pub(super) fn with_sets(&self, needed: usize) -> Self {
        let room = needed.next_power_of_two().max(FEWEST_SETS);
        Self {
            table_sets: self.table_sets.or(Some(room)),
            ..self.clone()
        }
    }

    pub(super) fn energy(&self) -> ecal::Parameters {
        ecal::Parameters {
            capacity: self.capacity,
            function_bits: self.function_bits,
            response_bits: self.response_bits,
            banks: self.banks,
            ..Default::default()
        }
    }

    /// The columns that an in-time pulse fills first are those that carry their remainders.
    pub(super) fn precision(&self) -> Precision {
        let carried = if self.carry_remainders { 4..7 } else { 0..0 };
        Precision {
            wide_bits: self.wide_bits,
            narrow_bits: self.narrow_bits,
            carried,
        }
    }
}
