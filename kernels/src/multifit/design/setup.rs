//! From a digi's words to its samples, and to the problem that the passes solve.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Graph, Value};

use super::tables::{Amplifiers, GAIN_BITS, Tables};
use super::{Parameters, Vector};
use crate::ecal::UncalibratedHit;
use crate::multifit::{SAMPLES, SIGNAL};
use crate::multifit::{SATURATED_RUN, SATURATION_STARTS};

/// In counts at gain 12, like all that follow.
pub const SAMPLE: Format = Format::signed(27, 10);
pub const COUNTS: Format = Format::signed(32, 14);

pub struct Samples<'g> {
    pub samples: Vector<'g>,
    pub flags: Value<'g>,
    pub pedestal: Value<'g>,
    pub is_fitted: Value<'g>,
    pub unfitted_amplitude: Value<'g>,
    /// The gain whose noise all samples get.
    noise_gain: Value<'g>,
}

/// What no pass changes.
pub struct Problem<'g> {
    pub unconstrained: Vector<'g>,
    /// Pulse 0 cannot be larger.
    pub highest_tail: Value<'g>,
    /// One over the noise is this over 2^`noise_exponent`.
    pub inverse_noise: Value<'g>,
    pub noise_exponent: Value<'g>,
    pub set: Value<'g>,
    pub noise_row: Value<'g>,
}

fn by_gain<'g>(gain: Value<'g>, [high, middle, low]: [Value<'g>; 3]) -> Value<'g> {
    gain.bits(1, 1)
        .select(low, gain.bits(0, 1).select(middle, high))
}

impl<'g> Samples<'g> {
    pub fn new(
        graph: &'g Builder,
        own: &Amplifiers<Graph<'g>>,
        words: Vector<'g>,
        is_corrected: Value<'g>,
    ) -> Self {
        let ids = words.map(|word| word.bits(12, 2));
        let gains = ids.map(|id| id.equals(1).select(0, id.equals(2).select(1, 2)));
        let samples: Vector = from_fn(|s| {
            let ratio = by_gain(gains[s], [graph.integer(1), own.ratio[0], own.ratio[1]]);
            let counts = words[s].bits(0, 12) - by_gain(gains[s], own.pedestal);
            (counts * ratio).expect(SAMPLE).named(format!("y{s}"))
        });
        let has = |id: i64| graph.any(ids.map(|own| own.equals(id)));
        let is_clipped =
            |start: usize| graph.all(ids[start..][..SATURATED_RUN].iter().map(|id| id.equals(0)));
        let is_switched = has(2) | has(3) | graph.any(SATURATION_STARTS.map(is_clipped));
        let flags = [
            (is_corrected & has(0), UncalibratedHit::SATURATED),
            (has(2), UncalibratedHit::HAS_SWITCH_TO_GAIN6),
            (has(3), UncalibratedHit::HAS_SWITCH_TO_GAIN1),
        ];
        let takes_peak = is_switched & own.is_barrel;
        Self {
            samples,
            flags: graph.any(flags.map(|(holds, flag)| holds.select(i64::from(flag), 0))),
            pedestal: by_gain(gains[SIGNAL], own.pedestal),
            is_fitted: (!takes_peak & !own.inverse_noise[0].equals(0)).named("is_fitted"),
            unfitted_amplitude: takes_peak.select(
                (samples[SIGNAL] * own.inverse_peak).round(SAMPLE.fraction),
                0,
            ),
            noise_gain: is_switched.select(gains[SIGNAL], 0),
        }
    }
}

impl<'g> Problem<'g> {
    pub fn new(
        graph: &'g Builder,
        parameters: &Parameters,
        tables: &Tables,
        own: &Amplifiers<Graph<'g>>,
        digi: &Samples<'g>,
    ) -> Self {
        let (set, gain) = (own.set.min(parameters.sets() as i64 - 1), digi.noise_gain);
        let inverse = tables.inverse.read(graph, set).inverse;
        let unconstrained = from_fn(|i| {
            let terms = (0..SAMPLES).map(|s| inverse[i * SAMPLES + s] * digi.samples[s]);
            graph
                .sum_into(COUNTS, terms)
                .named(format!("unconstrained{i}"))
        });
        let noise_exponent = by_gain(gain, own.noise_exponent);
        // The noise is below twice its power of two.
        let margin = graph
            .integer(8)
            .scale_clipping(noise_exponent, Format::unsigned(18, 2));
        let highest_tail =
            (digi.samples[0].floor(2).positive_part() + margin).times_power_of_two(2);
        Self {
            unconstrained,
            highest_tail: highest_tail.clip(Format::unsigned(16, 0)),
            inverse_noise: by_gain(gain, own.inverse_noise),
            noise_exponent,
            noise_row: set.concatenate(gain, GAIN_BITS),
            set,
        }
    }
}
