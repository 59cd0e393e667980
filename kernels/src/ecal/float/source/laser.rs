//! The correction for a crystal's loss of transparency.

use super::segments::Segment;
use super::tables::Record;
use crate::lanes::{F32, Mask};

pub struct Correction {
    pub value: F32,
    /// It went through a power that is rounded.
    pub is_rounded: Mask,
    /// The measurements give none for this time.
    pub is_unknown: Mask,
}

pub fn correction(record: &Record, segments: [Segment; 2], is_corrected: Mask) -> Correction {
    let values = [record.laser, record.linear];
    let responses = [0, 1].map(|kind| response(&segments[kind], values[kind], record.reference));
    let [laser, linear] = responses;
    let is_stale = !((segments[0].stale | segments[1].stale) & record.rule).equals(0);
    let has_lengths = is_corrected | !(segments[0].stays() | segments[1].stays());
    let is_unknown = is_corrected & (is_stale | !(laser.above(0.0) & linear.above(0.0)));
    let one = F32::from(1.0);
    let linear = (linear.at_least(0.1) & !linear.above(2.0)).select(linear, one);

    let base = laser / linear;
    let is_tiny = base.below(f32::MIN_POSITIVE);
    let logarithm =
        is_tiny.select(base * 4_294_967_296.0, base).log2() - F32::from(32.0).only(is_tiny);
    let is_linear = record.alpha.equals(1.0);
    let power = is_linear.select(base, (record.alpha * logarithm).exp2());
    let applies = has_lengths & laser.above(0.0);
    let is_exact = is_linear | (record.alpha * logarithm).equals(0.0);
    Correction {
        value: applies.select((power * linear).recip(), one),
        is_rounded: applies & !is_exact,
        is_unknown,
    }
}

/// Relative to the `reference`.
fn response(segment: &Segment, values: [F32; 3], reference: F32) -> F32 {
    let [from, to] = (segment.is_early).select([values[0], values[1]], [values[1], values[2]]);
    let rise = segment.elapsed * (to - from);
    segment.stays_last.select(to, from) / reference
        + (rise / (reference * segment.length)).only(!segment.stays())
}
