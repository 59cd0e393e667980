//! Where an event's time lies among a laser region's measurements. All crystals of a region share that.

use super::layout::{AGES, REGION_QUADS, SEGMENT_WORDS, STAMP_WORDS, STAMPS};
use super::tables::Shared;
use crate::lanes::{F32, Mask, U32, gather, gather_source};

/// A processor chooses by this bit without a comparison. No rule has it.
const SIGN: u32 = 1 << 31;

/// A packed time as its low and its high word.
type Time = [U32; 2];

/// Gives a region's segments from an input's two words of time.
pub type Clock = fn(U32, [U32; 2]) -> [Segment; 2];

/// The line through the two nearer of three measurements.
#[derive(Clone, Copy)]
pub struct Segment {
    pub elapsed: F32,
    /// 0 where the response is held at the first measurement or the last one.
    pub length: F32,
    /// It joins the first two.
    pub is_early: Mask,
    pub stays_last: Mask,
    /// The response's bit of `AGES`, if the time is outside the measurements' lifetime.
    pub stale: U32,
}

/// The laser's and the linear response's.
pub fn at_time(region: U32, now: Time) -> [Segment; 2] {
    let stamps: [_; 2 * STAMP_WORDS] = gather(region * REGION_QUADS + STAMPS);
    [0, 1].map(|kind| Segment::new(&stamps.as_chunks().0[kind], now, AGES[kind]))
}

/// A row of the CPU's working data for [`noted`].
pub fn note([region, low, high]: [U32; 3]) -> [U32; 2 * SEGMENT_WORDS] {
    let words = at_time(region, [low, high]).map(Segment::to_words);
    std::array::from_fn(|word| words.as_flattened()[word])
}

/// From the rows that [`note`] made. `region_bits` is all ones if the regions' rows start at `first`, and 0 if that is the input's own.
pub fn noted(region: U32, [first, region_bits]: [U32; 2]) -> [Segment; 2] {
    let row = first + (region & region_bits);
    let words: [_; 2 * SEGMENT_WORDS] = gather_source(row * (4 * SEGMENT_WORDS) as u32);
    [0, 1].map(|kind| Segment::from_words(words.as_chunks().0[kind]))
}

impl Segment {
    fn new(stamps: &[U32; STAMP_WORDS], now: Time, age: u32) -> Self {
        let is_held = Shared::read().is_corrected;
        let [first, second, third] = [0, 2, 4].map(|word| [stamps[word], stamps[word + 1]]);
        let is_before = precedes(now, first);
        let early = precedes(now, second) | (!is_held & precedes(third, now) & is_before);
        let stays_last = is_held & !early & !precedes(now, third);
        let stays = stays_last | (is_held & early & is_before);
        let is_stale = (early & now[1].below(stamps[8])) | (!early & now[1].at_least(stamps[9]));
        Self {
            elapsed: elapsed(early.select(first, second), now),
            length: early.select(stamps[6], stamps[7]).float().only(!stays),
            is_early: early,
            stays_last,
            stale: is_stale.then(age),
        }
    }

    pub fn stays(&self) -> Mask {
        self.length.equals(0.0)
    }

    fn to_words(self) -> [U32; SEGMENT_WORDS] {
        let (elapsed, length) = (self.elapsed.bits(), self.length.bits());
        let last = self.stays_last.then(SIGN) | self.stale;
        [elapsed, length, self.is_early.then(SIGN), last]
    }

    fn from_words([elapsed, length, early, last]: [U32; SEGMENT_WORDS]) -> Self {
        Self {
            elapsed: elapsed.float(),
            length: length.float(),
            is_early: early.has(SIGN),
            stays_last: last.has(SIGN),
            stale: last,
        }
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
