//! The correction for a crystal's loss of transparency.

use super::layout::{AGES, STAMP_WORDS};
use super::tables::Record;
use crate::lanes::{F32, Mask, U32, gather};

/// A packed time as its low and its high word.
pub type Time = [U32; 2];

pub struct Correction {
    pub value: F32,
    /// It went through a power that is rounded.
    pub is_rounded: Mask,
    /// The measurements give none for this time.
    pub is_unknown: Mask,
}

struct Response {
    value: F32,
    has_length: Mask,
    is_stale: Mask,
}

pub fn correction(record: &Record, now: Time, is_corrected: Mask) -> Correction {
    let stamps: [_; 2 * STAMP_WORDS] = gather(record.region);
    let stamps = stamps.as_chunks().0;
    let responses = [0, 1].map(|kind| {
        let values = [record.laser, record.linear][kind];
        response(&stamps[kind], values, record.reference, now, is_corrected)
    });
    let is_useless = |kind: usize| {
        let Response {
            value, is_stale, ..
        } = responses[kind];
        (is_stale & record.rule.has(AGES[kind])) | !value.above(0.0)
    };
    let has_reference = !record.reference.equals(0.0);
    let has_lengths = is_corrected | (responses[0].has_length & responses[1].has_length);
    let (laser, linear) = (responses[0].value, responses[1].value);
    let one = F32::from(1.0);
    let linear = (linear.at_least(0.1) & !linear.above(2.0)).select(linear, one);

    let base = laser / linear;
    let is_tiny = base.below(f32::MIN_POSITIVE);
    let logarithm =
        is_tiny.select(base * 4_294_967_296.0, base).log2() - F32::from(32.0).only(is_tiny);
    let is_linear = record.alpha.equals(1.0);
    let power = is_linear.select(base, (record.alpha * logarithm).exp2());
    let applies = has_lengths & has_reference & laser.above(0.0);
    let is_exact = is_linear | (record.alpha * logarithm).equals(0.0);
    Correction {
        value: applies.select((power * linear).recip(), one),
        is_rounded: applies & !is_exact,
        is_unknown: is_corrected & (!has_reference | is_useless(0) | is_useless(1)),
    }
}

/// The relative response on the line through the two nearer measurements. If it `is_held`, it
/// stays at the first or the last one outside them.
fn response(
    stamps: &[U32; STAMP_WORDS],
    values: [F32; 3],
    reference: F32,
    now: Time,
    is_held: Mask,
) -> Response {
    let first = [stamps[0], stamps[1]];
    let second = [stamps[2], stamps[3]];
    let third = [stamps[4], stamps[5]];
    let is_before = precedes(now, first);
    let early = precedes(now, second) | (!is_held & precedes(third, now) & is_before);
    let [from, to, length] = early.select(
        [values[0], values[1], stamps[6].float()],
        [values[1], values[2], stamps[7].float()],
    );
    let rise = elapsed(early.select(first, second), now) * (to - from);
    let stays_last = is_held & !early & !precedes(now, third);
    let stays = stays_last | (is_held & early & is_before);
    Response {
        value: stays_last.select(to, from) / reference + (rise / (reference * length)).only(!stays),
        has_length: !length.equals(0.0),
        is_stale: (early & now[1].below(stamps[8])) | (!early & now[1].at_least(stamps[9])),
    }
}

fn precedes([a_low, a_high]: Time, [b_low, b_high]: Time) -> Mask {
    let [a, b] = a_high
        .equals(b_high)
        .select([a_low, b_low], [a_high, b_high]);
    a.below(b)
}

/// The signed 64-bit difference. Both halves are signed, and exact as floats for microseconds and
/// for 194 days, so that it is rounded once.
fn elapsed([start_low, start_high]: Time, [low, high]: Time) -> F32 {
    let rest = low - start_low;
    let seconds = high - start_high - low.below(start_low).then(1) + (rest >> 31);
    seconds.convert().mul_add(4_294_967_296.0, rest.convert())
}
