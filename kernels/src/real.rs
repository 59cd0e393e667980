//! A result's value, in the precision of the backend that made it.

use std::fmt;

/// A number that prints with just enough digits to read back to the same bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Real {
    /// From a float backend.
    Single(f32),
    /// From a fixed-point backend, whose values fit a double without rounding.
    Exact(f64),
}

impl Real {
    pub const ZERO: Self = Self::Single(0.0);

    pub fn to_f64(self) -> f64 {
        match self {
            Self::Single(value) => value.into(),
            Self::Exact(value) => value,
        }
    }
}

impl From<f32> for Real {
    fn from(value: f32) -> Self {
        Self::Single(value)
    }
}

impl From<f64> for Real {
    fn from(value: f64) -> Self {
        Self::Exact(value)
    }
}

impl fmt::Display for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Single(value) => value.fmt(f),
            Self::Exact(value) => value.fmt(f),
        }
    }
}
