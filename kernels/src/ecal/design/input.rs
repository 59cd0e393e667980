//! The input port: a digi's samples or a hit's fields as they are, with the event's time.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Graph, Scaled, Value, record};

use super::Setting;
use crate::Event;
use crate::design::Identity;
use crate::ecal::{Input, PHASE2_SAMPLES, Part, Position, Signal};

const DATA_WORDS: usize = PHASE2_SAMPLES / 2;
/// The length that marks a hit.
const HIT: u8 = u8::MAX;

record! {
    pub struct Beat {
        /// The channel's row in the tables. All ones: no such channel exists. Any other value
        /// from `channels` up: it has no conditions
        slot: u32 = Identity::FORMAT,
        /// A digi's samples, or 255 for a hit
        length: u8,
        /// The event's time is known
        has_time: bool,
        /// The event's time: microseconds
        time_low: u32,
        /// The event's time: Unix seconds
        time_high: u32,
        /// Samples 2 x {n} (low half) and the next. From `data0` on, a hit has amplitude,
        /// amplitude_error, jitter and chi2 as f32, then aux and flags
        data: [u32; DATA_WORDS],
    }

    pub struct Stamp {
        /// {prefix}, seconds
        seconds: u32,
        /// {prefix}, microseconds
        microseconds: u32,
    }
}

/// The `slot` port's value, for an id that names this crystal or none.
pub fn encode_slot(setting: &Setting, position: Option<Position>) -> u32 {
    let (placement, conditions) = (&setting.placement, &setting.conditions);
    Identity::encode(position.map(|at| placement.slot(conditions.slot(at), at.detid().0)))
}

pub(super) fn encode(setting: &Setting, event: &Event, input: &Input) -> Beat {
    // The Phase 2 detector has no endcaps.
    let exists = |at: &Position| !setting.settings.is_phase2 || at.part() == Part::Barrel;
    let (length, data): (u8, [u32; DATA_WORDS]) = match &input.signal {
        Signal::Hit(hit) => {
            let [a, b, c, d] =
                [hit.amplitude, hit.amplitude_error, hit.jitter, hit.chi2].map(f32::to_bits);
            (HIT, [a, b, c, d, hit.aux, hit.flags, 0, 0])
        }
        Signal::Digi(samples) => {
            let sample = |n: usize| samples.get(n).map_or(0, |&sample| u32::from(sample));
            (
                samples.len().min(usize::from(HIT) - 1) as u8,
                from_fn(|n| sample(2 * n) | sample(2 * n + 1) << 16),
            )
        }
    };
    let time = event.time.unwrap_or(0);
    Beat {
        slot: encode_slot(setting, input.detid.position().filter(exists)),
        length,
        has_time: event.time.is_some(),
        time_low: time as u32,
        time_high: (time >> 32) as u32,
        data,
    }
}

/// An unsigned 64-bit time, which is one bit more than a value holds.
pub type Time<'g> = Stamp<Graph<'g>>;

impl<'g> Time<'g> {
    pub fn select(condition: Value<'g>, then: Self, otherwise: Self) -> Self {
        Self {
            seconds: condition.select(then.seconds, otherwise.seconds),
            microseconds: condition.select(then.microseconds, otherwise.microseconds),
        }
    }

    pub fn is_before(self, other: Self) -> Value<'g> {
        let borrow = (self.microseconds - other.microseconds).is_negative();
        (self.seconds * 2 - other.seconds.concatenate(borrow, 1)).is_negative()
    }

    /// Equal times count if `ties` holds, which needs no second comparator.
    pub fn is_before_or_at_if(self, other: Self, ties: Value<'g>) -> Value<'g> {
        let borrow =
            (self.microseconds * 2 - other.microseconds.concatenate(ties, 1)).is_negative();
        (self.seconds * 2 - other.seconds.concatenate(borrow, 1)).is_negative()
    }

    /// The difference of the packed words. It wraps at 64 bits, as CMSSW's does.
    pub fn since(self, start: Self) -> Value<'g> {
        let low = self.microseconds - start.microseconds;
        let high = (self.seconds * 2 - start.seconds.concatenate(low.is_negative(), 1))
            .times_power_of_two(-1);
        let high = high.wrap(Format::signed(32, 0));
        high.concatenate(low.bits(0, 32), 32)
    }
}

pub(super) struct Ports<'g> {
    pub length: Value<'g>,
    pub is_hit: Value<'g>,
    pub has_time: Value<'g>,
    pub time: Time<'g>,
    data: [Value<'g>; DATA_WORDS],
}

/// A size and a sign, as a float has them. The mantissa is in [1/2, 1), unless the size is tiny.
#[derive(Clone, Copy)]
pub(super) struct Signed<'g> {
    pub size: Scaled<'g>,
    pub is_negative: Value<'g>,
}

impl<'g> Signed<'g> {
    /// Of size 1 if the condition holds, else 0.
    pub fn unit(condition: Value<'g>, is_negative: Value<'g>) -> Self {
        let size = Scaled {
            mantissa: condition.times_power_of_two(-1),
            exponent: condition,
        };
        Self { size, is_negative }
    }
}

/// The energy stage's input, from a hit or from the weights.
pub(super) struct Uncalibrated<'g> {
    pub amplitude: Scaled<'g>,
    pub amplitude_error: Signed<'g>,
    pub jitter: Scaled<'g>,
    pub chi2: Signed<'g>,
    pub aux: Value<'g>,
    pub flags: Value<'g>,
}

impl<'g> Ports<'g> {
    pub fn new(beat: Beat<Graph<'g>>) -> Self {
        Self {
            length: beat.length,
            is_hit: beat.length.equals(i64::from(HIT)).named("is_hit"),
            has_time: beat.has_time,
            time: Time {
                microseconds: beat.time_low,
                seconds: beat.time_high,
            },
            data: beat.data,
        }
    }

    pub fn samples(&self) -> [Value<'g>; PHASE2_SAMPLES] {
        from_fn(|n| self.data[n / 2].bits(16 * (n as u32 % 2), 16))
    }

    pub fn hit_is_finite(&self, graph: &'g Builder) -> Value<'g> {
        !graph.any((0..4).map(|n| self.data[n].bits(23, 8).equals(0xff)))
    }

    /// The hit on the port if there is one, else `from_digi`.
    pub fn hit_or(&self, from_digi: &Uncalibrated<'g>) -> Uncalibrated<'g> {
        let float = |n: usize, otherwise| {
            Scaled::select(self.is_hit, Scaled::from_f32_bits(self.data[n]), otherwise)
        };
        let signed = |n: usize, otherwise: Signed<'g>| Signed {
            size: Scaled::select(
                self.is_hit,
                Scaled::from_f32_bits(self.data[n].bits(0, 31)),
                otherwise.size,
            ),
            is_negative: self
                .is_hit
                .select(self.data[n].bits(31, 1), otherwise.is_negative),
        };
        Uncalibrated {
            amplitude: float(0, from_digi.amplitude),
            amplitude_error: signed(1, from_digi.amplitude_error),
            jitter: float(2, from_digi.jitter),
            chi2: signed(3, from_digi.chi2),
            aux: self.is_hit.select(self.data[4].bits(0, 8), from_digi.aux),
            flags: self.is_hit.select(self.data[5].bits(0, 6), from_digi.flags),
        }
    }
}
