//! Numbers with an exponent of their own.

use crate::{Format, Value, Width};

/// `mantissa * 2^exponent`, where the exponent is a whole number in the graph.
#[derive(Clone, Copy)]
pub struct Scaled<'g> {
    pub mantissa: Value<'g>,
    pub exponent: Value<'g>,
}

impl<'g> Scaled<'g> {
    /// The number that these IEEE binary32 bits hold. Infinity and NaN read as 2^128 or more.
    #[track_caller]
    pub fn from_f32_bits(bits: Value<'g>) -> Self {
        let biased = bits.bits(23, 8);
        let is_normal = !biased.equals(0);
        let magnitude = is_normal
            .concatenate(bits.bits(0, 23), 23)
            .times_power_of_two(-24);
        Self {
            mantissa: bits.bits(31, 1).select(-magnitude, magnitude),
            exponent: is_normal.select(biased, 1) - 126,
        }
    }

    /// The product, with its mantissa rounded to `fraction` bits.
    #[track_caller]
    pub fn times(self, other: Self, fraction: i32) -> Self {
        Self {
            mantissa: (self.mantissa * other.mantissa).round(fraction),
            exponent: self.exponent + other.exponent,
        }
    }

    /// `then` if the condition holds, else `otherwise`.
    #[track_caller]
    pub fn select(condition: Value<'g>, then: Self, otherwise: Self) -> Self {
        Self {
            mantissa: condition.select(then.mantissa, otherwise.mantissa),
            exponent: condition.select(then.exponent, otherwise.exponent),
        }
    }

    /// Rounds to `format`. A value beyond it stops at the limit and raises the flag.
    #[track_caller]
    pub fn saturate(self, format: Format) -> Value<'g> {
        self.mantissa.scale(self.exponent, format)
    }

    /// Rounds down to `format`. An exponent at which some mantissa would not fit is lowered, and
    /// raises the flag. For a normalised mantissa that is a saturation, at a third of the logic.
    #[track_caller]
    pub fn limit(self, format: Format) -> Value<'g> {
        let (value, is_limited) = self.limit_quietly(format);
        value.builder.flag(is_limited);
        value
    }

    /// As [`Scaled::limit`], and gives the condition in place of raising the flag.
    #[track_caller]
    pub fn limit_quietly(self, format: Format) -> (Value<'g>, Value<'g>) {
        let own = self.mantissa.format();
        let room = format.width.signed_bits() as i32 - own.width.signed_bits() as i32;
        let highest = own.fraction + room - format.fraction;
        let places = -self.exponent + i64::from(highest);
        let raised = self
            .mantissa
            .times_power_of_two(highest)
            .floor(format.fraction);
        let value = raised.shift_right(places.shift_limited(format.width.bits.into()));
        (value, places.is_negative())
    }
}

impl<'g> Value<'g> {
    /// The value with a mantissa in [1/2, 1) or [-1, -1/2), cut to `fraction` bits. 0 stays 0.
    #[track_caller]
    pub fn normalise(self, fraction: i32) -> Scaled<'g> {
        self.normalise_in_steps(fraction, 0, -self.fraction)
    }

    /// The IEEE binary32 bits of the nearest number toward 0. The value must be 0 or in the normal range.
    #[track_caller]
    pub fn to_f32_bits(self) -> Self {
        let Scaled { mantissa, exponent } = self.abs().normalise(24);
        let biased = mantissa.bits(23, 1).select((exponent + 126).bits(0, 8), 0);
        self.is_negative()
            .concatenate(biased, 8)
            .concatenate(mantissa.bits(0, 23), 23)
    }

    /// As [`Value::normalise`], for values from 2^`lowest` up. Smaller ones keep leading zeros.
    #[track_caller]
    pub fn normalise_from(self, lowest: i32, fraction: i32) -> Scaled<'g> {
        self.normalise_in_steps(fraction, 0, lowest + 1)
    }

    /// As [`Value::normalise`], with an exponent whose lowest `step_bits` bits are 0.
    #[track_caller]
    pub(crate) fn normalise_in_steps(
        self,
        fraction: i32,
        step_bits: i32,
        least_exponent: i32,
    ) -> Scaled<'g> {
        let width = self.range().width();
        let step = 1 << step_bits;
        let magnitude_bits = width.signed_bits().max(2) as i32 - 1;
        let top = (magnitude_bits - self.fraction + step - 1) & -step;
        let bits = top + self.fraction;
        let exponent = self.floor(self.fraction.min(-least_exponent)).exponent();
        let spare = self.builder.integer(top.into()) - exponent;
        let places = spare.floor(-step_bits).floor(0);
        // Only copies of the sign leave at the top.
        let kept = Width {
            bits: bits as u32 + u32::from(width.signed),
            ..width
        };
        let raised = self.raw().shift_left_wrapping(places, kept);
        Scaled {
            mantissa: raised.times_power_of_two(-bits).floor(fraction),
            exponent: self.builder.integer(top.into()) - places,
        }
    }
}
