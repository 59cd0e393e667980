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
}

impl<'g> Value<'g> {
    /// The value with a mantissa in [1/2, 1) or [-1, -1/2), cut to `fraction` bits. 0 stays 0.
    #[track_caller]
    pub fn normalise(self, fraction: i32) -> Scaled<'g> {
        self.normalise_in_steps(fraction, 0)
    }

    /// As [`Value::normalise`], with an exponent whose lowest `step_bits` bits are 0.
    #[track_caller]
    pub(crate) fn normalise_in_steps(self, fraction: i32, step_bits: i32) -> Scaled<'g> {
        let width = self.range().width();
        let step = 1 << step_bits;
        let magnitude_bits = width.signed_bits().max(2) as i32 - 1;
        let top = (magnitude_bits - self.fraction + step - 1) & -step;
        let bits = top + self.fraction;
        let spare = self.builder.integer(bits.into()) - self.raw().exponent();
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
