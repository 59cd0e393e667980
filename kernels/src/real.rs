//! A result's value, in the precision of the backend that made it.

use std::fmt;
use std::num::NonZeroU64;

/// A float backend's `f32`, or a fixed-point backend's value, which fits an `f64` without rounding.
/// It prints with just enough digits to read back to the same bits.
#[derive(Clone, Copy)]
pub struct Real(NonZeroU64);

/// The high word of a NaN that stands for the `f32` in the low word. A tag beside the number would
/// double the size of a hit, and the time that it takes to store one.
const SINGLE: u32 = u32::MAX;
/// Another NaN, which no value has. Bits are kept as their difference from it, so that `None` takes no room of its own.
const UNUSED: u64 = 0x7ff0_0001 << 32;

impl Real {
    pub const ZERO: Self = Self::single(0.0);

    #[inline]
    const fn from_bits(bits: u64) -> Self {
        Self(NonZeroU64::new(bits ^ UNUSED).expect("only a single keeps a NaN's bits"))
    }

    #[inline]
    fn bits(self) -> u64 {
        self.0.get() ^ UNUSED
    }

    /// The double nearest to a fixed-point number.
    #[inline]
    pub(crate) fn of<F: fixed::traits::Fixed<Bits: Into<i64>>>(number: F) -> Self {
        (number.to_bits().into() as f64 / (1_u64 << F::FRAC_NBITS) as f64).into()
    }

    #[inline]
    pub(crate) const fn single(value: f32) -> Self {
        Self::from_bits((SINGLE as u64) << 32 | value.to_bits() as u64)
    }

    /// The value, if it was made from an `f32`.
    #[inline]
    pub fn as_f32(self) -> Option<f32> {
        ((self.bits() >> 32) as u32 == SINGLE).then_some(f32::from_bits(self.bits() as u32))
    }

    #[inline]
    pub fn to_f32(self) -> f32 {
        self.as_f32().unwrap_or_else(|| self.to_f64() as f32)
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        self.as_f32().map_or(f64::from_bits(self.bits()), f64::from)
    }
}

impl From<f32> for Real {
    #[inline]
    fn from(value: f32) -> Self {
        Self::single(value)
    }
}

impl From<f64> for Real {
    #[inline]
    fn from(value: f64) -> Self {
        Self::from_bits(if value.is_nan() { f64::NAN } else { value }.to_bits())
    }
}

/// Equal numbers of different precision differ, as they print differently.
impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.as_f32() == other.as_f32() && self.to_f64() == other.to_f64()
    }
}

impl fmt::Display for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_f32() {
            Some(value) => value.fmt(f),
            None => self.to_f64().fmt(f),
        }
    }
}

impl fmt::Debug for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let precision = self.as_f32().map_or("f64", |_| "f32");
        write!(f, "{self}_{precision}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_number_keeps_its_bits_and_its_precision() {
        for value in [
            0.1,
            -0.0,
            1e-45,
            f32::MIN,
            f32::INFINITY,
            f32::from_bits(!0),
        ] {
            let kept = Real::from(value).as_f32();
            assert_eq!(kept.map(f32::to_bits), Some(value.to_bits()));
        }
        for value in [0.1, -0.0, 5e-324, f64::MIN, f64::NEG_INFINITY] {
            let real = Real::from(value);
            assert_eq!(real.as_f32(), None);
            assert_eq!(real.to_f64().to_bits(), value.to_bits());
        }
        for bits in [Real::ZERO.bits(), UNUSED] {
            let nan = Real::from(f64::from_bits(bits));
            assert!(nan.as_f32().is_none() && nan.to_f64().is_nan());
        }
    }

    #[test]
    fn precision_shows_in_print_and_in_equality() {
        let (single, double) = (Real::from(0.1f32), Real::from(f64::from(0.1f32)));
        assert_eq!(single.to_f64(), double.to_f64());
        assert_ne!(single, double);
        assert_eq!(format!("{single} {double}"), "0.1 0.10000000149011612");
        assert_eq!(Real::from(-0.0f32), Real::ZERO);
    }
}
