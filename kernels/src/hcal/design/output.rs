//! The output port, and the hits that the host reads from it.

use fixed::types::{I9F7, I16F16, I32F32, I40F24, U0F32};
use pulsegate_hdl::{Builder, Format, Scaled, Value, record};

use super::Parameters;
use super::fit::Fitted;
use crate::design::{count_imprecise, status_bit};
use crate::hcal::failure::{LARGE_PULSE, LOST_BITS};
use crate::hcal::{Fit, Hit, SAMPLES, SOI};
use crate::{Real, Status};

/// GeV.
pub(super) const ENERGY: Format = Format::spanning(48, 23);
/// Bits between the set-up's largest amplitude and the port's.
const AMPLITUDE_HEADROOM: i64 = 1;
/// The fraction bits of a GeV that decide whether a pulse is lost.
const LOST_FRACTION: i32 = 10;
/// A fit that stops short may be off by a GeV once its standard deviation is near 2^this GeV.
const LARGE_DEVIATION: i64 = 3;

const CHI2_DROPPED_BITS: u32 = 8;

record! {
    pub struct Output {
        /// GeV; 0 if not fitted, and `energy_m0` if the fit failed
        energy: I40F24,
        /// -9999 if not fitted
        chi2: I32F32,
        /// Method 0 energy, GeV
        energy_m0: I40F24,
        /// Method 0 time, ns
        time_m0: I16F16,
        /// Bit 0 below_threshold, 1 bad_channel, 2 bad_soi, 4 no_conditions, 5 invalid, 6 imprecise, 7 readout_error
        status: u8,
        /// Covariance iterations
        iterations: u8,
        /// Passes through the ring
        passes: u8,
        /// The pass cap stopped the fit
        capped: bool,
        /// The amplitudes are in units of 2^this fC
        amplitude_exponent: i8,
        /// The pulse of sample {n}. That of sample 3 is in time
        amplitude: [U0F32; SAMPLES],
    }

    pub struct ShortOutput {
        /// Method 0 time, ns
        time_m0: I9F7,
        /// Bit 0 below_threshold, 1 bad_channel, 2 bad_soi, 4 no_conditions, 5 invalid, 6 imprecise, 7 readout_error
        status: u8,
        /// The upper bits of a float32; -9999 if not fitted
        chi2: u32 = Format::unsigned(u32::BITS - CHI2_DROPPED_BITS, 0),
        /// GeV, as a float32; 0 if not fitted, and `energy_m0` if the fit failed
        energy: u32,
        /// Method 0 energy, likewise
        energy_m0: u32,
    }
}

pub(super) fn time_format() -> Format {
    Format::of::<I16F16>()
}

/// What the front end hands to the last stage.
pub(super) struct Unfitted<'g> {
    pub skips: Value<'g>,
    pub status: Value<'g>,
    pub imprecise: Value<'g>,
    /// The energy and the time.
    pub method0: [Value<'g>; 2],
    pub short_method0: [Value<'g>; 2],
    pub peaks_in_time: Value<'g>,
    pub is_corrected: Value<'g>,
    pub gain: Scaled<'g>,
}

pub(super) fn short_method0([energy, time]: [Value<'_>; 2]) -> [Value<'_>; 2] {
    let format = Format::of::<I9F7>();
    [
        energy.to_f32_bits(),
        time.round(format.fraction).fit(format),
    ]
}

pub(super) fn output<'g>(
    graph: &'g Builder,
    parameters: &Parameters,
    unfitted: &Unfitted<'g>,
    fitted: &Fitted<'g>,
    amplitude_exponent: Value<'g>,
) {
    let (is_fitted, [energy_m0, time_m0]) = (!unfitted.skips, unfitted.method0);
    let in_time = fitted.amplitudes[SOI];
    let energy = Scaled {
        mantissa: in_time.mantissa * unfitted.gain.mantissa,
        exponent: in_time.exponent + unfitted.gain.exponent,
    };
    let is_large = energy.exponent.ge(LARGE_DEVIATION);
    graph.flag((fitted.may_stop_short & is_large).named("may_stop_short"));
    let energy = energy.limit(ENERGY);
    let exponent = amplitude_exponent + AMPLITUDE_HEADROOM;
    let fraction = Format::of::<U0F32>();
    let amplitudes = fitted
        .amplitudes
        .map(|x| x.mantissa.scale_down_to(x.exponent - exponent, fraction));
    let is_doubtful = unfitted.imprecise | (is_fitted & (fitted.imprecise | graph.take_flags()));
    let (method0, bits) = (energy_m0.floor(LOST_FRACTION), LOST_BITS as i32);
    let is_lost = graph.all([
        is_fitted & unfitted.peaks_in_time,
        // `portable` keeps CMSSW's answer, where the fit is sure to have found it.
        unfitted.is_corrected | is_doubtful,
        method0.floor(0).ge(i64::from(LARGE_PULSE)),
        energy
            .times_power_of_two(bits)
            .floor(LOST_FRACTION)
            .lt(method0),
    ]);
    graph.flag(is_lost.named("lost_pulse"));
    let imprecise = is_doubtful | graph.take_flags();
    let falls_back = is_lost | (is_fitted & fitted.has_failed);
    let output = Output::<pulsegate_hdl::Graph> {
        energy: falls_back.select(energy_m0, energy),
        chi2: is_fitted.select(fitted.chi2, Hit::NOT_FITTED as i64),
        energy_m0,
        time_m0,
        status: unfitted.status | status_bit(imprecise, Status::IMPRECISE),
        iterations: fitted.iterations,
        passes: fitted.passes,
        capped: fitted.capped,
        amplitude_exponent: is_fitted.select(exponent, 0),
        amplitude: amplitudes,
    };
    if parameters.is_on_card {
        let [energy_m0, time_m0] = unfitted.short_method0;
        let chi2 = output
            .chi2
            .to_f32_bits()
            .bits(CHI2_DROPPED_BITS, u32::BITS - CHI2_DROPPED_BITS);
        let short = ShortOutput {
            time_m0,
            status: output.status,
            chi2,
            energy: output.energy.to_f32_bits(),
            energy_m0,
        };
        graph.outputs(ShortOutput::fields(), short);
        count_imprecise(graph);
    } else {
        graph.outputs(Output::fields(), output);
        count_imprecise(graph);
        graph.count_in("capped", "capped", "Fits that the pass cap stopped", 1);
    }
    let mask = Status::READOUT_ERROR.bits().into();
    let text = "Digis with a readout error";
    graph.count_in("status", "readout_error", text, mask);
}

impl From<Output> for Hit {
    #[inline]
    fn from(output: Output) -> Self {
        let status = Status::from_bits_truncate(output.status);
        let fit = || {
            let unit = 2f64.powi(output.amplitude_exponent.into());
            Fit {
                amplitudes: output.amplitude.map(|x| (f64::from(x) * unit).into()),
                iterations: output.iterations.into(),
            }
        };
        Self {
            energy: Real::of(output.energy),
            chi2: Real::of(output.chi2),
            energy_m0: Real::of(output.energy_m0),
            time_m0: Real::of(output.time_m0),
            status,
            fit: (status - Status::IMPRECISE).is_empty().then(fit),
        }
    }
}

impl From<ShortOutput> for Hit {
    #[inline]
    fn from(output: ShortOutput) -> Self {
        Self {
            energy: f32::from_bits(output.energy).into(),
            chi2: f32::from_bits(output.chi2 << CHI2_DROPPED_BITS).into(),
            energy_m0: f32::from_bits(output.energy_m0).into(),
            time_m0: (f32::from(output.time_m0.to_bits()) / f32::from(I9F7::ONE.to_bits())).into(),
            status: Status::from_bits_truncate(output.status),
            fit: None,
        }
    }
}
