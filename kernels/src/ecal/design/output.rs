//! The output port, and the hits that the host reads from it.

use fixed::types::I40F24;
use pulsegate_hdl::record;

use crate::ecal::{Amplitude, Hit, Input, Signal};
use crate::{Real, Status};

record! {
    pub struct Output {
        /// GeV; -1 if dropped
        energy: I40F24,
        /// ns; 0 without `is_timed`
        time: I40F24,
        /// CMSSW's flags
        flag_bits: u32,
        /// Chi-square, energy error and time error
        extra: u32,
        /// Bit 3 dropped, 4 no_conditions, 5 invalid, 6 imprecise
        status: u8,
        /// A digi's flags
        flags: u8,
        /// The hit is kept, and its time was measured
        is_timed: bool,
        /// A digi's amplitude, ADC counts
        amplitude: I40F24,
        /// A digi's pedestal, ADC counts
        pedestal: I40F24,
        /// A digi's jitter
        jitter: I40F24,
    }
}

#[inline]
pub(super) fn decode(output: Output, input: &Input) -> Hit {
    let status = Status::from_bits_truncate(output.status);
    let is_usable = !status.intersects(Status::INVALID | Status::NO_CONDITIONS);
    Hit {
        energy: Real::of(output.energy),
        time: output.is_timed.then_some(Real::of(output.time)),
        flag_bits: output.flag_bits,
        extra: output.extra,
        status,
        amplitude: (is_usable && matches!(input.signal, Signal::Digi(_))).then(|| Amplitude {
            amplitude: Real::of(output.amplitude),
            pedestal: Real::of(output.pedestal),
            jitter: Real::of(output.jitter),
            flags: output.flags.into(),
        }),
    }
}
