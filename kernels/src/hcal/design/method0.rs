//! The plain sum of a few samples, and the time from its largest sample and the next.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Graph, Value};

use super::Vector;
use super::output::{ENERGY, time_format};
use super::samples::Samples;
use super::tables::Constants;
use crate::hcal::{SAMPLES, SOI};

const SAMPLE_NS: i64 = 25;

#[derive(Clone, Copy)]
struct Peak<'g> {
    sample: Value<'g>,
    energy: Value<'g>,
    next: Value<'g>,
}

/// The energy and the time.
pub(super) fn method0<'g>(
    graph: &'g Builder,
    channel: &Constants<Graph<'g>>,
    samples: &Samples<'g>,
) -> (Value<'g>, Value<'g>) {
    let energies: Vector =
        from_fn(|s| (samples.amplitudes[s].round(14) * samples.gains[s]).floor(18));
    let span = channel.method0_samples;
    let summed: Vector = from_fn(|s| span.bits(s as u32, 1).select(energies[s], 0));
    let energy = graph.sum(summed).scale(channel.gain_exponent, ENERGY);

    let candidates: [_; SAMPLES] = from_fn(|s| Peak {
        sample: graph.integer(s as i64),
        energy: summed[s].positive_part(),
        next: energies
            .get(s + 1)
            .map_or(graph.integer(0), |next| next.positive_part()),
    });
    let peak = first_largest(&candidates);
    let share = peak
        .next
        .normalise(20)
        .times((peak.energy + peak.next).reciprocal(16), 20);
    let origin = channel.method0_from_soi.select(SOI as i64, 0);
    let position = peak.sample - origin + share.saturate(Format::unsigned(17, 16));
    (energy, (position * SAMPLE_NS).fit(time_format()))
}

fn first_largest<'g>(peaks: &[Peak<'g>]) -> Peak<'g> {
    if let [only] = peaks {
        return *only;
    }
    let (early, late) = peaks.split_at(peaks.len() / 2);
    let (early, late) = (first_largest(early), first_largest(late));
    let is_late = late.energy.gt(early.energy);
    Peak {
        sample: is_late.select(late.sample, early.sample),
        energy: is_late.select(late.energy, early.energy),
        next: is_late.select(late.next, early.next),
    }
}
