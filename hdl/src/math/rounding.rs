//! Rounding, saturating, limiting and scaling by a run-time power of two.

use crate::{Format, Operand, Value, Width};

impl<'g> Value<'g> {
    /// The nearest multiple of 2^-`fraction`; halves go up.
    #[track_caller]
    pub fn round(self, fraction: i32) -> Self {
        if fraction >= self.fraction {
            return self.floor(fraction);
        }
        // Only the first bit that leaves matters, so the adder need not see the others.
        let half = self.builder.integer(1).times_power_of_two(-fraction - 1);
        (self.floor(fraction + 1) + half).floor(fraction)
    }

    /// Rounds to `format`. A value beyond it stops at the limit and raises the flag.
    #[track_caller]
    pub fn saturate(self, format: Format) -> Self {
        let rounded = self.round(format.fraction);
        self.builder.flag(rounded.overflows(format));
        rounded.clip(format)
    }

    /// Rounds to `format`. A value beyond it raises the flag and loses its upper bits. That costs
    /// less than stopping at the limit, and is for values that mean nothing beyond it.
    #[track_caller]
    pub fn expect(self, format: Format) -> Self {
        let rounded = self.round(format.fraction);
        self.builder.flag(rounded.overflows(format));
        rounded.wrap(format)
    }

    #[track_caller]
    pub fn min(self, other: impl Operand<'g>) -> Self {
        let (a, b) = self.align(other);
        a.lt(b).select(a, b)
    }

    #[track_caller]
    pub fn max(self, other: impl Operand<'g>) -> Self {
        let (a, b) = self.align(other);
        a.lt(b).select(b, a)
    }

    /// The value, or 0 if it is negative.
    #[track_caller]
    pub fn positive_part(self) -> Self {
        let bits = self.range().width().signed_bits().max(2) - 1;
        self.clip(Format::unsigned(bits, self.fraction))
    }

    #[track_caller]
    pub fn abs(self) -> Self {
        let unsigned = Format::unsigned(self.range().width().bits, self.fraction);
        self.is_negative().select(-self, self).wrap(unsigned)
    }

    /// The value times 2^`exponent`, a whole number, rounded to `format`. A result beyond the
    /// format stops at the limit and raises the flag.
    #[track_caller]
    pub fn scale(self, exponent: Self, format: Format) -> Self {
        let guarded = Format::signed(format.width.signed_bits() + 2, format.fraction + 1);
        self.scaled_within(exponent, guarded).saturate(format)
    }

    /// As [`Value::scale`], but it rounds down, which saves an adder.
    #[track_caller]
    pub fn scale_down_to(self, exponent: Self, format: Format) -> Self {
        let guarded = Format::signed(format.width.signed_bits() + 1, format.fraction);
        self.scaled_within(exponent, guarded).saturate(format)
    }

    /// As [`Value::scale`], without the flag: for limits that are part of the algorithm.
    #[track_caller]
    pub fn scale_clipping(self, exponent: Self, format: Format) -> Self {
        let guarded = Format::signed(format.width.signed_bits() + 2, format.fraction + 1);
        self.scaled_within(exponent, guarded)
            .round(format.fraction)
            .clip(format)
    }

    /// The value times 2^`exponent`, rounded down, where the kernel knows that the result fits
    /// `format` and the exponent is at most `highest`. Nothing checks either, which halves the logic.
    #[track_caller]
    pub fn scale_fitting(self, exponent: Self, highest: i32, format: Format) -> Self {
        if self.constant() == Some(0) {
            return self.floor(format.fraction);
        }
        let raised = self.times_power_of_two(highest).floor(format.fraction);
        let places =
            (-exponent + i64::from(highest)).shift_limited(raised.format().width.bits.into());
        raised.shift_right(places).wrap(format)
    }

    /// `floor(value * 2^exponent)` if that fits `format`, else something at or beyond its limit.
    #[track_caller]
    fn scaled_within(self, exponent: Self, format: Format) -> Self {
        if self.constant() == Some(0) {
            return self.floor(format.fraction);
        }
        let left = exponent.whole() + i64::from(format.fraction - self.fraction);
        let own_bits = i64::from(self.range().width().signed_bits());
        let bits = i64::from(format.width.bits);
        // Shifted further than this, a value is 0 or out of range anyway.
        let most_left = left.range().max.clamp(0, bits.into()) as i64;
        let raw = if own_bits + most_left <= 64 {
            let raised = self.raw().floor(most_left as i32).raw();
            raised.shift_right(
                (self.builder.integer(most_left) - left).shift_limited(own_bits + most_left),
            )
        } else {
            let lowered = self.raw().shift_right((-left).shift_limited(own_bits));
            let raised = self
                .raw()
                .shift_left_wrapping(left.shift_limited(bits), format.width);
            let too_large = (self.raw().exponent() + left).ge(bits) & !self.equals(0);
            let limit = self
                .is_negative()
                .select(format.width.min(), format.width.max());
            left.is_negative()
                .select(lowered, too_large.select(limit, raised))
        };
        raw.times_power_of_two(-format.fraction)
    }

    /// A shift amount moved into 0..=63, and no further than shifting `bits` bits needs.
    #[track_caller]
    pub(super) fn shift_limited(self, bits: i64) -> Self {
        let width = Width::to_index(bits.clamp(1, 63) as usize + 1);
        self.clip(Format { width, fraction: 0 })
    }
}
