//! The whole graph, from the input port to the output port.

use fixed::types::{I40F24, U18F14};
use pulsegate_hdl::{Builder, Format, Scaled, record};

use super::fit::fit;
use super::setup::{Problem, Samples};
use super::{AllTables, Parameters};
use crate::Status;
use crate::design::{Identity, count_imprecise, status_bit};
use crate::ecal::design::{Time, Verdict, chi2_steps};
use crate::multifit::{SAMPLES, SIGNAL};

record! {
    pub struct Beat {
        /// The channel's row in the tables. All ones: no such channel exists. Any other value from `channels` up: it has no conditions
        slot: u32 = Identity::FORMAT,
        /// The digi's samples
        length: u8,
        /// The event's time is known
        has_time: bool,
        /// The event's time: microseconds
        time_low: u32,
        /// The event's time: Unix seconds
        time_high: u32,
        /// Sample {n}: the ADC value, and the gain id above it
        sample: [u16; SAMPLES],
    }

    pub struct Output {
        /// GeV; -1 if dropped. The IP gives no time: with `run_timing`, pulsegate's host adds the ratio method's
        energy: I40F24,
        /// ADC counts
        amplitude: I40F24,
        /// Of the fit; 0 if not fitted
        chi2: I40F24,
        /// CMSSW's flags, without kOutOfTime
        flag_bits: u32,
        /// The packed chi-square
        extra: u8,
        /// Bit 3 dropped, 4 no_conditions, 5 invalid, 6 imprecise
        status: u8,
        /// The digi's flags, without kOutOfTime
        flags: u8,
        /// Of the fit
        iterations: u8,
        /// Of sample 5, ADC counts
        pedestal: U18F14,
        /// The pulse that peaks in sample {n}, ADC counts
        amp: [U18F14; SAMPLES],
        /// Times round the ring
        passes: u8,
        /// `pass_cap` stopped the fit
        capped: bool,
    }
}

pub fn multifit(graph: &Builder, parameters: &Parameters, all: &AllTables) {
    let (beat, energy) = (graph.inputs(Beat::fields()), parameters.energy());
    let entry = all.calibration.look_up(graph, &energy, beat.slot);
    let (identity, rule) = (entry.identity, entry.rule);
    let own = all.fit.amplifiers.read(graph, identity.row);
    let digi = graph.block(
        "samples",
        "Undoes the pedestals and the gain switches",
        || Samples::new(graph, &own, beat.sample, entry.shared.is_corrected),
    );
    graph.flag(entry.crystal.out_of_range);
    let samples_are_imprecise = graph.take_flags();
    let problem = graph.block("dual", "The unconstrained amplitudes", || {
        Problem::new(graph, parameters, &all.fit, &own, &digi)
    });
    let digi_is_imprecise = samples_are_imprecise | (digi.is_fitted & graph.take_flags());

    let is_undefined = !(identity.exists & beat.length.equals(SAMPLES as i64))
        | (identity.has_conditions & !entry.crystal.is_defined);
    let is_in_tables = graph.all([
        !is_undefined,
        identity.has_conditions,
        entry.crystal.is_calibrated,
        own.is_known,
        beat.has_time,
    ]);
    // Without noise there is no chi-square.
    let is_invalid = is_undefined
        | graph.all([
            is_in_tables,
            digi.is_fitted,
            problem.inverse_noise.equals(0),
        ]);
    let time = Time {
        seconds: beat.time_high,
        microseconds: beat.time_low,
    };
    let gain = all.calibration.gain(graph, &energy, &entry, time);
    let is_usable = is_in_tables & !is_invalid & (rule.dropped | !gain.is_unknown);
    let is_kept = is_usable & !rule.dropped;
    let imprecise = (is_usable & digi_is_imprecise) | (is_kept & graph.take_flags());
    let verdict = Verdict {
        is_invalid,
        is_usable,
        is_kept,
        imprecise,
    };
    let [status, flag_bits] = verdict.words(graph, &entry, &gain, digi.flags);
    let [unfitted, flags, pedestal] = [digi.unfitted_amplitude, digi.flags, digi.pedestal]
        .map(|value| is_usable.select(value, 0));
    let is_fitted = is_usable & digi.is_fitted;

    let skips = (!is_fitted).named("skips");
    let fitted = fit(graph, parameters, &all.fit, &problem, skips);
    let amplitude = is_fitted.select(fitted.amplitudes[SIGNAL], unfitted);
    let counts = Scaled {
        mantissa: amplitude,
        exponent: graph.integer(0),
    };
    let energy = gain.energy(graph, counts);
    let imprecise = fitted.imprecise | (is_kept & graph.take_flags());
    let output = Output {
        energy: is_kept.select(energy, -1),
        amplitude,
        chi2: fitted.chi2,
        flag_bits,
        extra: is_kept.select(chi2_steps(fitted.chi2.clip(Format::unsigned(24, 16))), 0),
        status: status | status_bit(imprecise, Status::IMPRECISE),
        flags,
        iterations: fitted.iterations,
        pedestal,
        amp: fitted.amplitudes,
        passes: fitted.passes,
        capped: fitted.capped,
    };
    graph.outputs(Output::fields(), output);
    count_imprecise(graph);
}
