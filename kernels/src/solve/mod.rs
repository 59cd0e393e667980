//! Non-negative least squares in fixed point, for any number of unknowns. `lanes.rs` is its float twin.
//!
//! It works in the *dual form*: on the unconstrained amplitudes and their covariance. Holding some
//! amplitudes at zero then takes one factoring, of those amplitudes' block of the covariance.

mod ldl;
mod nnls;
pub(crate) mod plain;
mod sum;

use std::array::from_fn;
use std::ops::Range;

pub use ldl::Ldl;
pub use nnls::{BLOCK_MOVES, Choice, Nnls, held_block, pulls};
use pulsegate_hdl::{Format, Value};
pub use sum::half_up;

/// Amplitudes are within 2^this standard deviations, and the constraints' multipliers within 8 times that.
const AMPLITUDE_RANGE: i32 = 9;
pub const CHI2: Format = Format::unsigned(44, 20);
/// 2^this of a standard deviation counts as nothing.
pub const NEGLIGIBLE: i32 = -10;

pub type Vector<'g, const N: usize> = [Value<'g>; N];
pub type Matrix<'g, const N: usize> = [Vector<'g, N>; N];

/// Row and column i of a symmetric matrix are over 2^`exponents[i]`.
#[derive(Clone, Copy)]
pub struct ScaledMatrix<'g, const N: usize> {
    pub entries: Matrix<'g, N>,
    pub exponents: Vector<'g, N>,
}

/// All entries are over 2^`exponent`.
#[derive(Clone, Copy)]
pub struct ScaledVector<'g, const N: usize> {
    pub entries: Vector<'g, N>,
    pub exponent: Value<'g>,
}

/// The matrix whose entries at and below the diagonal `entry` gives.
pub fn symmetric<'g, const N: usize>(
    mut entry: impl FnMut(usize, usize) -> Value<'g>,
) -> Matrix<'g, N> {
    let lower: [Vec<_>; N] = from_fn(|i| (0..=i).map(|k| entry(i, k)).collect());
    from_fn(|i| from_fn(|k| lower[i.max(k)][i.min(k)]))
}

/// Products are `wide_bits` by `narrow_bits`.
#[derive(Clone, Debug)]
pub struct Precision {
    pub wide_bits: u32,
    pub narrow_bits: u32,
    /// The columns whose elimination carries its remainders along, which keeps small pivots.
    pub carried: Range<usize>,
}

impl Precision {
    /// A multiplier's wide operand, spanning ±2^`exponent`.
    pub fn wide(&self, exponent: i32) -> Format {
        Format::spanning(self.wide_bits, exponent)
    }

    /// A multiplier's narrow operand, spanning ±2^`exponent`.
    pub fn narrow(&self, exponent: i32) -> Format {
        Format::spanning(self.narrow_bits, exponent)
    }

    /// The fraction bits of a reciprocal's mantissa that fills a narrow operand.
    pub fn mantissa_fraction(&self) -> i32 {
        self.narrow_bits as i32 - 2
    }

    /// In units of its row's power of two.
    pub fn amplitude(&self) -> Format {
        self.wide(AMPLITUDE_RANGE)
    }

    fn multiplier(&self) -> Format {
        self.wide(AMPLITUDE_RANGE + 3)
    }
}
