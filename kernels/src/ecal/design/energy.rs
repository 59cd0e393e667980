//! The whole graph, from the input port to the output port.

use pulsegate_hdl::{Builder, Format, Scaled};

use super::calibration::Verdict;
use super::extra::extra;
use super::input::{Beat, Ports};
use super::output::Output;
use super::{AllTables, COUNTS, Parameters};
use crate::design::count_imprecise;
use crate::ecal::{PHASE1_SAMPLES, PHASE2_SAMPLES};

/// In sample periods.
const JITTER: Format = Format::signed(42, 22);
/// Float32 rounds a Phase 2 jitter whose terms reach 2^this by more than 10 ps.
const COARSE_JITTER_TERMS: i64 = 14;
/// A time this many powers of two below those terms is then not defined to 0.1%.
const CANCELLED_JITTER_BITS: i64 = 10;

pub(super) fn ecal(graph: &Builder, parameters: &Parameters, all: &AllTables) {
    let beat = graph.inputs(Beat::fields());
    let entry = all.calibration.look_up(graph, parameters, beat.slot);
    let ports = Ports::new(beat);
    let (identity, shared) = (entry.identity, entry.shared);
    let (crystal, rule) = (entry.crystal, entry.rule);
    let (is_phase2, is_corrected) = (shared.is_phase2, shared.is_corrected);

    let has_length = ports
        .length
        .equals(is_phase2.select(PHASE2_SAMPLES as i64, PHASE1_SAMPLES as i64));
    let is_defined = identity.exists & ports.is_hit.select(ports.hit_is_finite(graph), has_length);
    let is_invalid = !is_defined | (identity.has_conditions & !crystal.is_defined);
    let has_weights =
        ports.is_hit | is_phase2 | graph.read(all.front_end.0.has_weights, identity.row);
    let is_in_tables = graph.all([
        !is_invalid,
        identity.has_conditions,
        crystal.is_calibrated,
        has_weights,
        ports.has_time,
    ]);

    let frame = graph.block(
        "front_end",
        "Undoes the pedestals and the gain switches",
        || all.front_end.frame(graph, parameters, &entry, &ports),
    );
    let weighted = graph.block(
        "weights",
        "Weighs the samples for the amplitude, the time and the pedestal",
        || all.weights.weigh(graph, parameters, &shared, &frame),
    );
    let hit = ports.hit_or(&weighted.hit);
    let (amplitude, is_limited) = weighted.hit.amplitude.limit_quietly(COUNTS);
    let (jitter, is_far) = hit.jitter.limit_quietly(JITTER);
    graph.flag(is_limited.named("large_amplitude"));
    graph.flag(crystal.out_of_range);
    let digi_is_imprecise = graph.take_flags() | is_far;
    graph.flag(is_far.named("large_jitter"));
    graph.flag(crystal.out_of_range);

    let gain = all.calibration.gain(graph, parameters, &entry, ports.time);
    // A crystal that is dropped needs no laser correction, and a dead one seldom has any.
    let is_usable = is_in_tables & (rule.dropped | !gain.is_unknown);
    let is_kept = is_usable & !rule.dropped;
    let is_digi = is_usable & !ports.is_hit;
    let energy = gain.energy(graph, hit.amplitude);
    let (magnitude, sign) = (gain.magnitude, crystal.gain_sign);

    // The sample period is 25 ns, and a quarter of that in Phase 2.
    let period = is_phase2.select(25, 100).times_power_of_two(-2);
    let time = (jitter * period).floor(20) + crystal.time_offset;
    let is_cancelled = (time.floor(0).exponent()).le(weighted.jitter_terms - CANCELLED_JITTER_BITS);
    let is_phase2_digi = is_phase2 & !ports.is_hit;
    let is_coarse = is_phase2_digi & !is_corrected & weighted.jitter_terms.ge(COARSE_JITTER_TERMS);
    graph.flag((is_coarse & is_cancelled).named("cancelled_jitter"));
    // A clipped pulse has another shape than the weights are made for.
    let is_timed = shared.weights_give_time & !frame.is_clipped;
    let has_time = is_kept & (is_timed | !(is_phase2_digi & is_corrected));

    let has_error = !sign.equals(0) & sign.is_negative().equals(hit.amplitude_error.is_negative);
    let error = Scaled {
        mantissa: has_error.select(hit.amplitude_error.size.mantissa, 0) * magnitude.mantissa,
        exponent: hit.amplitude_error.size.exponent + magnitude.exponent,
    };
    let extra = graph.block("extra", "Packs the chi-square and the errors", || {
        extra(graph, parameters, hit.chi2, error, hit.aux, is_corrected)
    });
    let imprecise = (is_digi & digi_is_imprecise) | (is_kept & graph.take_flags());
    let verdict = Verdict {
        is_invalid,
        is_usable,
        is_kept,
        imprecise,
    };
    let [status, flag_bits] = verdict.words(graph, &entry, &gain, hit.flags);

    let output = Output {
        energy: is_kept.select(energy, -1),
        time: has_time.select(time, 0),
        flag_bits,
        extra: is_kept.select(extra, 0),
        status,
        flags: is_digi.select(weighted.hit.flags, 0),
        is_timed: has_time,
        amplitude: is_digi.select(amplitude, 0),
        pedestal: is_digi.select(weighted.pedestal, 0),
        jitter: is_digi.select(jitter, 0),
    };
    graph.outputs(Output::fields(), output);
    count_imprecise(graph);
}
