//! The output port, and the hits that the host reads from it.

use std::array::from_fn;

use fixed::types::{I8F0, I16F16, I32F32, I40F24, U0F32, U8F0};
use pulsegate_hdl::{Builder, Format, Scaled, Value};

use super::fit::Fitted;
use crate::design::{Outputs, output_status, status_bit};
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

pub(super) fn time_format() -> Format {
    Format::of::<I16F16>()
}

/// What the set-up hands to the last stage.
pub(super) struct Unfitted<'g> {
    /// Without `imprecise`.
    pub status: Value<'g>,
    pub imprecise: Value<'g>,
    pub energy_m0: Value<'g>,
    pub time_m0: Value<'g>,
    pub peaks_in_time: Value<'g>,
    pub is_corrected: Value<'g>,
    pub gain: Scaled<'g>,
    pub amplitude_exponent: Value<'g>,
}

pub(super) fn output<'g>(graph: &'g Builder, unfitted: &Unfitted<'g>, fitted: &Fitted<'g>) {
    let is_fitted = unfitted.status.equals(0);
    let in_time = fitted.amplitudes[SOI];
    let energy = Scaled {
        mantissa: in_time.mantissa * unfitted.gain.mantissa,
        exponent: in_time.exponent + unfitted.gain.exponent,
    };
    let is_large = energy.exponent.ge(LARGE_DEVIATION);
    graph.flag((fitted.may_stop_short & is_large).named("may_stop_short"));
    let energy = energy.limit(ENERGY);
    let exponent = unfitted.amplitude_exponent + AMPLITUDE_HEADROOM;
    let fraction = Format::of::<U0F32>();
    let amplitudes = fitted
        .amplitudes
        .map(|x| x.mantissa.scale_down_to(x.exponent - exponent, fraction));
    let is_doubtful = unfitted.imprecise | (is_fitted & (fitted.imprecise | graph.take_flags()));
    let (method0, bits) = (unfitted.energy_m0.floor(LOST_FRACTION), LOST_BITS as i32);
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
    let energy = falls_back.select(unfitted.energy_m0, energy);
    let chi2 = is_fitted.select(fitted.chi2, Hit::NOT_FITTED as i64);

    let (gev, byte) = (Format::of::<I40F24>(), Format::of::<U8F0>());
    graph.output(
        "energy",
        gev,
        "GeV; 0 if not fitted, and `energy_m0` if the fit failed",
        energy,
    );
    graph.output("chi2", Format::of::<I32F32>(), "-9999 if not fitted", chi2);
    graph.output("energy_m0", gev, "Method 0 energy, GeV", unfitted.energy_m0);
    graph.output(
        "time_m0",
        time_format(),
        "Method 0 time, ns",
        unfitted.time_m0,
    );
    let text = "Bit 0 below_threshold, 1 bad_channel, 2 bad_soi, 4 no_conditions, 5 invalid, 6 imprecise, 7 readout_error";
    let status = unfitted.status | status_bit(imprecise, Status::IMPRECISE);
    output_status(graph, text, status);
    graph.output(
        "iterations",
        byte,
        "Covariance iterations",
        fitted.iterations,
    );
    graph.output("passes", byte, "Passes through the ring", fitted.passes);
    graph.output(
        "capped",
        Format::BIT,
        "The pass cap stopped the fit",
        fitted.capped,
    );
    graph.count("capped", "Fits that the pass cap stopped", 1);
    let mask = Status::READOUT_ERROR.bits().into();
    graph.count_in(
        "status",
        "readout_error",
        "Digis with a readout error",
        mask,
    );
    graph.output(
        "amplitude_exponent",
        Format::of::<I8F0>(),
        "The amplitudes are in units of 2^this fC",
        is_fitted.select(exponent, 0),
    );
    for (j, amplitude) in amplitudes.into_iter().enumerate() {
        let text = format!("The pulse of crossing {:+}", j as i32 - SOI as i32);
        graph.output(&format!("amplitude{j}"), fraction, &text, amplitude);
    }
}

pub(super) fn decode(outputs: &Outputs) -> Vec<Hit> {
    const FIRST_AMPLITUDE: usize = 9;

    let hit = |row: usize| {
        let number = |port: usize| outputs.number(port, row);
        let [
            energy,
            chi2,
            energy_m0,
            time_m0,
            status,
            iterations,
            _,
            _,
            exponent,
        ] = from_fn(number);
        let status = Status::from_bits_truncate(status as u8);
        let fit = (status - Status::IMPRECISE).is_empty().then(|| {
            let unit = 2f64.powi(exponent as i32);
            let amplitudes: [f64; SAMPLES] = from_fn(|j| number(FIRST_AMPLITUDE + j) * unit);
            Fit {
                amplitudes: amplitudes.map(Real::from),
                iterations: iterations as u32,
            }
        });
        Hit {
            energy: energy.into(),
            chi2: chi2.into(),
            energy_m0: energy_m0.into(),
            time_m0: time_m0.into(),
            status,
            fit,
        }
    };
    outputs.map_rows(Hit::unfitted(Status::INVALID), hit)
}
