//! Reciprocal, inverse square root, logarithm and exponential: one table and one multiply each.

use crate::{Format, Scaled, Value};

/// Bits that the tables keep beyond the result's.
const GUARD_BITS: i32 = 3;

/// For a mantissa that is in [1/2, 1) already.
impl<'g> Scaled<'g> {
    /// As [`Value::reciprocal`].
    #[track_caller]
    pub fn reciprocal(self, fraction: i32) -> Self {
        let rest = self.mantissa.after_leading_bit(fraction);
        let inverse = rest.interpolate("reciprocal", fraction, 1, |x| 2.0 / (1.0 + x));
        Self {
            mantissa: inverse.clip(below_two(fraction)),
            exponent: -self.exponent,
        }
    }

    /// As [`Value::log2`].
    #[track_caller]
    pub fn log2(self, fraction: i32) -> Value<'g> {
        let rest = self.mantissa.after_leading_bit(fraction);
        self.exponent + rest.interpolate("log2", fraction, 0, |x| x.ln_1p() / 2f64.ln() - 1.0)
    }
}

impl<'g> Value<'g> {
    /// 1 / value, for a value above 0. The mantissa is in [1, 2), within 2^-`fraction` * 1.5.
    #[track_caller]
    pub fn reciprocal(self, fraction: i32) -> Scaled<'g> {
        self.positive_part()
            .normalise(fraction + GUARD_BITS)
            .reciprocal(fraction)
    }

    /// 1 / sqrt(value), for a value above 0. The mantissa is as for [`Value::reciprocal`].
    #[track_caller]
    pub fn inverse_sqrt(self, fraction: i32) -> Scaled<'g> {
        let Scaled { mantissa, exponent } =
            self.positive_part()
                .normalise_in_steps(fraction + GUARD_BITS + 1, 1, -self.fraction);
        let inverse =
            mantissa.interpolate("inverse_sqrt", fraction, 2, |x| x.max(0.25).sqrt().recip());
        let exponent = (-exponent).times_power_of_two(-1).floor(0);
        Scaled {
            mantissa: inverse.clip(below_two(fraction)),
            exponent,
        }
    }

    /// The base-2 logarithm of a value above 0, within 2^-`fraction` * 1.5.
    #[track_caller]
    pub fn log2(self, fraction: i32) -> Self {
        self.positive_part()
            .normalise(fraction + GUARD_BITS)
            .log2(fraction)
    }

    /// 2 to the power of the value. The mantissa is as for [`Value::reciprocal`].
    #[track_caller]
    pub fn exp2(self, fraction: i32) -> Scaled<'g> {
        let kept = fraction + GUARD_BITS;
        let power = self.wrap(Format::unsigned(kept as u32, kept)).interpolate(
            "exp2",
            fraction,
            0,
            f64::exp2,
        );
        Scaled {
            mantissa: power.clip(below_two(fraction)),
            exponent: self.floor(0),
        }
    }

    /// `2 * mantissa - 1`, for a mantissa in [1/2, 1).
    #[track_caller]
    fn after_leading_bit(self, fraction: i32) -> Self {
        let kept = (fraction + GUARD_BITS - 1).max(1);
        self.times_power_of_two(1)
            .wrap(Format::unsigned(kept as u32, kept))
    }

    /// `function` of a value in [0, 1), in straight segments. Each step of `curvature` stands for
    /// a second derivative four times as large, and doubles their number.
    #[track_caller]
    fn interpolate(
        self,
        name: &str,
        fraction: i32,
        curvature: i32,
        function: fn(f64) -> f64,
    ) -> Self {
        self.builder.require((4..=28).contains(&fraction), || {
            format!("{name} gives 4 to 28 fraction bits, not {fraction}")
        });
        let fraction = fraction.clamp(4, 28);
        let index_bits = (fraction - 1) / 2 + curvature;
        let step = 0.5f64.powi(index_bits);
        let half_unit = 0.5f64.powi(fraction + 1);
        let (mut starts, mut rises) = (Vec::new(), Vec::new());
        for segment in 0..1 << index_bits {
            let [start, middle, end] =
                [0.0, 0.5, 1.0].map(|part| function((f64::from(segment) + part) * step));
            // Moved by two thirds of its sag, a chord has no mean error.
            starts.push(start + (middle - (start + end) / 2.0) * 2.0 / 3.0 + half_unit);
            rises.push(end - start);
        }
        let position = self.times_power_of_two(index_bits);
        let index = position.floor(0);
        let along_bits = position.fraction.max(1);
        let along = position.wrap(Format::unsigned(along_bits as u32, along_bits));
        let kept = fraction + GUARD_BITS;
        let start = self
            .builder
            .lookup(&format!("{name}_start"), &starts, kept, index);
        let rise = self
            .builder
            .lookup(&format!("{name}_rise"), &rises, kept, index);
        (start + (rise * along).floor(kept)).floor(fraction)
    }
}

fn below_two(fraction: i32) -> Format {
    Format::unsigned(fraction as u32 + 1, fraction)
}
