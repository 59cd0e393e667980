//! Functions built from the lane operations, so that they give the same bits everywhere.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2};

use super::{F32, U32};

const MANTISSA_BITS: u32 = 23;
const ONE: u32 = 1f32.to_bits();

impl F32 {
    /// The rounded sum, and exactly what rounding took from it.
    pub fn sum_and_error(self, other: Self) -> (Self, Self) {
        let sum = self + other;
        let taken = sum - self;
        (sum, (self - (sum - taken)) + (other - taken))
    }

    /// Adding this away from zero, and then truncating, rounds every float as `f32::round` does. A half would round too many up.
    pub const NEARLY_HALF: f32 = 0.5f32.next_down();

    /// Rounds halves up, into 0 to 2^30. NaN gives 0.
    pub fn round(self) -> U32 {
        (self + Self::NEARLY_HALF).truncate()
    }

    /// For a positive normal number, to about 2 units in the last place. It is exactly 0 at 1.
    pub fn log2(self) -> Self {
        // The mantissa is taken between 1/√2 and √2, where the series of atanh converges fastest.
        let lowest = FRAC_1_SQRT_2.to_bits();
        let shifted = self.bits() + (ONE - lowest);
        let exponent = ((shifted >> MANTISSA_BITS) - (ONE >> MANTISSA_BITS)).convert();
        let mantissa = ((shifted & ((1 << MANTISSA_BITS) - 1)) + lowest).float();
        let ratio = (mantissa - 1.0) / (mantissa + 1.0);
        let terms = [9.0, 7.0, 5.0, 3.0, 1.0].map(|odd| 2.0 / LN_2 / odd);
        ratio.mul_add((ratio * ratio).polynomial(terms), exponent)
    }

    /// To about 2 units in the last place. It is exactly 1 at 0, and overflows and underflows.
    pub fn exp2(self) -> Self {
        const REACH: u32 = 200;
        let held = self.max(-(REACH as f32)).min(REACH as f32);
        let raised = (held + (REACH as f32 + 0.5)).whole();
        let rest = (held - (raised - REACH).convert()) * LN_2;
        let terms = [5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0].map(f32::recip);
        // Half of the exponent at a time stays in the range of normal numbers.
        let (half, bias) = (raised >> 1, (ONE >> MANTISSA_BITS) - REACH / 2);
        let first = ((half + bias) << MANTISSA_BITS).float();
        let second = ((raised - half + bias) << MANTISSA_BITS).float();
        rest.polynomial(terms) * first * second
    }

    /// The same in half the time, for a result of at most about 1, to 3 parts in ten million. It stops at 2^-125.
    pub fn fraction_exp2(self) -> Self {
        // Adding this rounds to a whole number, and leaves it in the low bits.
        const ROUNDER: f32 = (3 << (MANTISSA_BITS - 1)) as f32;
        const TERMS: [f32; 6] = [
            0.0013266971,
            0.00967546,
            0.055507425,
            0.24022122,
            0.69314694,
            1.0000001,
        ];
        let held = self.max(-125.0);
        let whole = held + ROUNDER;
        let power = (held - (whole - ROUNDER)).polynomial(TERMS);
        (power.bits() + (whole.bits() << MANTISSA_BITS)).float()
    }

    /// The highest power's coefficient comes first.
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let step = |value: Self, &coefficient| value.mul_add(self, coefficient);
        coefficients[1..].iter().fold(coefficients[0].into(), step)
    }
}
