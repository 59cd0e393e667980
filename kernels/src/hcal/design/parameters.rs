//! What a Mahi design file sets.

use crate::SettingsError;
use crate::design::{design_keys, require_slots, require_within};
use crate::hcal::{DetId, SOI};
use crate::solve::Precision;

design_keys! {
    /// Channels in the tables
    capacity = 1024, at most 1 << 16, of |detid| DetId(detid).cell().is_some_and(|cell| cell.detid().0 == detid);
    keys {
        /// Pulse shapes in use at once
        shapes: usize = 4, within 1..=64;
        /// The wide operand of the fit's products
        wide_bits: u32 = 27, within 16..=29, tuned [16, 29];
        /// Their narrow operand
        narrow_bits: u32 = 18, tuned [10, 27];
        /// Keeps the small pivots that follow a TeV pulse
        carry_remainders: bool = true, tuned [0, 1];
        /// The rows before a pulse's own that its time uncertainty reaches
        timing_band: usize = 3, within 1..=3, tuned [1, 3];
        /// Refines the unconstrained amplitudes
        refine: bool = true, tuned [0, 1];
        /// Leaves room for slow pulse shapes such as 203, at the cost of two bits of precision
        slow_shapes: bool = true, tuned [0, 1];
        /// The most passes of a fit
        pass_cap: u32 = 128, within 1..=255, tuned [1, 128];
        /// A pass that only chooses what to hold also gives the amplitudes for the next one's noise
        update_on_rejection: bool = false;
        /// Stops a fit whose in-time energy and chi-square have nearly settled
        stop_early: bool = false;
        /// Channels in flight
        slots: usize = 512, within 2..=1 << 14;
        /// Cycles between channels
        setup_interval: u32 = 4, within 1..=256;
        /// Cycles between passes
        pass_interval: u32 = 1, within 1..=256;
    }
    check Parameters::check;
    with is_on_card Parameters { capacity: Some(1 << 14), update_on_rejection: true, stop_early: true, carry_remainders: false, wide_bits: 26, setup_interval: 3, ..Parameters::default() };
}

impl Parameters {
    /// More whole bits for all that the inverse of the templates magnifies.
    pub(super) fn spare_bits(&self) -> i32 {
        2 * i32::from(self.slow_shapes)
    }

    fn check(&self) -> Result<(), SettingsError> {
        require_within("narrow_bits", self.narrow_bits, 10..=self.wide_bits.min(27))?;
        require_slots(self.slots)
    }

    /// The columns that an in-time pulse fills first are those that carry their remainders.
    pub(super) fn precision(&self) -> Precision {
        let carried = if self.carry_remainders {
            SOI - 2..SOI + 1
        } else {
            0..0
        };
        Precision {
            wide_bits: self.wide_bits,
            narrow_bits: self.narrow_bits,
            carried,
        }
    }
}
