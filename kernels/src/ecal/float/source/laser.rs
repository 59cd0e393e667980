//! The correction for a crystal's loss of transparency.

use super::tables::Record;
use crate::lanes::{F32, Mask, U32, gather};

/// A packed time as its low and its high word.
pub type Time = [U32; 2];

/// The correction, and whether it went through a power that is rounded.
pub fn correction(record: &Record, now: Time) -> (F32, Mask) {
    let stamps: [_; 16] = gather(record.region);
    let stamps = stamps.as_chunks().0;
    let (laser, has_laser) = response(&stamps[0], record.laser, record.reference, now);
    let (linear, has_linear) = response(&stamps[1], record.linear, record.reference, now);
    let one = F32::from(1.0);
    let linear = (linear.at_least(0.1) & !linear.above(2.0)).select(linear, one);

    let base = laser / linear;
    let is_tiny = base.below(f32::MIN_POSITIVE);
    let logarithm =
        is_tiny.select(base * 4_294_967_296.0, base).log2() - F32::from(32.0).only(is_tiny);
    let is_linear = record.alpha.equals(1.0);
    let power = is_linear.select(base, (record.alpha * logarithm).exp2());
    let applies = has_laser & has_linear & !record.reference.equals(0.0) & laser.above(0.0);
    let is_exact = is_linear | (record.alpha * logarithm).equals(0.0);
    (
        applies.select((power * linear).recip(), one),
        applies & !is_exact,
    )
}

/// The relative response on the line through the two nearer measurements, and whether there is one.
fn response(stamps: &[U32; 8], values: [F32; 3], reference: F32, now: Time) -> (F32, Mask) {
    let first = [stamps[0], stamps[1]];
    let second = [stamps[2], stamps[3]];
    let third = [stamps[4], stamps[5]];
    let early = precedes(now, second) | (precedes(third, now) & precedes(now, first));
    let [from, to, length] = early.select(
        [values[0], values[1], stamps[6].float()],
        [values[1], values[2], stamps[7].float()],
    );
    let rise = elapsed(early.select(first, second), now) * (to - from);
    (
        from / reference + rise / (reference * length),
        !length.equals(0.0),
    )
}

fn precedes([a_low, a_high]: Time, [b_low, b_high]: Time) -> Mask {
    a_high.below(b_high) | (a_high.equals(b_high) & a_low.below(b_low))
}

/// The signed 64-bit difference. Both halves are signed, and exact as floats for microseconds and
/// for 194 days, so that it is rounded once.
fn elapsed([start_low, start_high]: Time, [low, high]: Time) -> F32 {
    let rest = low - start_low;
    let seconds = high - start_high - low.below(start_low).then(1) + (rest >> 31);
    seconds.convert().mul_add(4_294_967_296.0, rest.convert())
}
