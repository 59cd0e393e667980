//! How a number is held in bits.

use std::fmt;

use fixed::traits::Fixed;
use fixed::types::I64F64;

/// The sign and size of an integer. Every value fits an `i64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Width {
    pub signed: bool,
    pub bits: u32,
}

impl Width {
    pub const BIT: Self = Self::unsigned(1);

    pub const fn signed(bits: u32) -> Self {
        Self { signed: true, bits }
    }

    pub const fn unsigned(bits: u32) -> Self {
        Self {
            signed: false,
            bits,
        }
    }

    /// The unsigned width that can address `rows` rows.
    pub fn to_index(rows: usize) -> Self {
        Self::unsigned(rows.next_power_of_two().ilog2().max(1))
    }

    #[inline]
    pub fn min(self) -> i64 {
        if self.signed {
            -1 << (self.bits - 1)
        } else {
            0
        }
    }

    #[inline]
    pub fn max(self) -> i64 {
        i64::MAX >> (64 - self.signed_bits())
    }

    /// Keeps the low bits of `value`.
    #[inline(always)]
    pub fn wrap(self, value: i64) -> i64 {
        let spare = 64 - self.bits;
        if self.signed {
            (value << spare) >> spare
        } else {
            value & self.max()
        }
    }

    /// The size of the same values in two's complement.
    #[inline]
    pub(crate) fn signed_bits(self) -> u32 {
        self.bits + u32::from(!self.signed)
    }

    pub(crate) fn is_valid(self) -> bool {
        self.bits >= 1 && self.signed_bits() <= 64
    }

    /// The smallest width that holds the values of both.
    pub(crate) fn union(self, other: Self) -> Self {
        if self.signed || other.signed {
            Self::signed(self.signed_bits().max(other.signed_bits()))
        } else {
            Self::unsigned(self.bits.max(other.bits))
        }
    }
}

/// A width and a binary point: the number is the integer times 2^-`fraction`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub width: Width,
    pub fraction: i32,
}

impl Format {
    pub const BIT: Self = Self::unsigned(1, 0);

    pub const fn signed(bits: u32, fraction: i32) -> Self {
        Self {
            width: Width::signed(bits),
            fraction,
        }
    }

    pub const fn unsigned(bits: u32, fraction: i32) -> Self {
        Self {
            width: Width::unsigned(bits),
            fraction,
        }
    }

    /// `bits` signed bits that span ±2^`exponent`.
    pub const fn spanning(bits: u32, exponent: i32) -> Self {
        Self::signed(bits, bits as i32 - 1 - exponent)
    }

    /// The whole numbers that can address `rows` rows.
    pub fn to_index(rows: usize) -> Self {
        Self::unsigned(Width::to_index(rows).bits, 0)
    }

    /// The format of a type of the `fixed` crate.
    pub fn of<F: Fixed>() -> Self {
        let width = Width {
            signed: F::IS_SIGNED,
            bits: F::INT_NBITS + F::FRAC_NBITS,
        };
        Self {
            width,
            fraction: F::FRAC_NBITS as i32,
        }
    }

    /// The integer nearest to `number`, or as an error the limit that it is beyond (0 for NaN).
    pub fn encode(self, number: f64) -> Result<i64, i64> {
        if number.is_nan() {
            return Err(0);
        }
        let scaled = (number * 2f64.powi(self.fraction)).clamp(-1e19, 1e19);
        let nearest = I64F64::saturating_from_num(scaled).checked_round_ties_even();
        let limit = if scaled < 0.0 {
            self.width.min()
        } else {
            self.width.max()
        };
        nearest
            .map(|nearest| nearest.to_num::<i64>())
            .filter(|&integer| self.width.wrap(integer) == integer && scaled >= i64::MIN as f64)
            .ok_or(limit)
    }

    pub fn decode(self, integer: i64) -> f64 {
        integer as f64 * 2f64.powi(-self.fraction)
    }
}

/// As the `fixed` crate names its types: `I16F16`, `U8F0`.
impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let sign = if self.width.signed { 'I' } else { 'U' };
        let whole = self.width.bits as i32 - self.fraction;
        write!(out, "{sign}{whole}F{}", self.fraction)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encoding_rounds_and_reports_the_limit() {
        let format = Format::of::<fixed::types::I4F4>();
        assert_eq!(format.to_string(), "I4F4");
        assert_eq!(format.encode(1.53), Ok(24));
        assert_eq!(format.encode(-8.0), Ok(-128));
        assert_eq!(format.encode(7.99), Err(127));
        assert_eq!(format.encode(f64::NEG_INFINITY), Err(-128));
        assert_eq!(format.encode(f64::NAN), Err(0));
        assert_eq!(Format::unsigned(8, 0).encode(-1.0), Err(0));
        assert_eq!(Format::signed(64, 0).encode(1e30), Err(i64::MAX));
        assert_eq!(Format::signed(64, 0).encode(-1e30), Err(i64::MIN));
    }
}
