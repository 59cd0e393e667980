//! Intervals of integers, which prove how many bits a value needs.

use crate::Width;

/// Every integer from `min` to `max`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub min: i128,
    pub max: i128,
}

impl Range {
    pub fn new(min: i128, max: i128) -> Self {
        Self { min, max }
    }

    pub fn point(value: i64) -> Self {
        Self::new(value.into(), value.into())
    }

    pub fn hull(values: impl IntoIterator<Item = i128>) -> Self {
        let widen = |range: Self, value| Self::new(range.min.min(value), range.max.max(value));
        values
            .into_iter()
            .fold(Self::new(i128::MAX, i128::MIN), widen)
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.min.min(other.min), self.max.max(other.max))
    }

    /// Each end moved into `limits`.
    pub fn clamp(self, limits: Self) -> Self {
        let clamp = |end: i128| end.clamp(limits.min, limits.max);
        Self::new(clamp(self.min), clamp(self.max))
    }

    pub fn within(self, outer: Self) -> bool {
        outer.min <= self.min && self.max <= outer.max
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.min <= other.max && other.min <= self.max
    }

    pub fn constant(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min as i64)
    }

    pub fn width(self) -> Width {
        let magnitude = bit_length(self.min).max(bit_length(self.max));
        if self.min < 0 {
            Width::signed(magnitude + 1)
        } else {
            Width::unsigned(magnitude.max(1))
        }
    }
}

impl From<Width> for Range {
    fn from(width: Width) -> Self {
        Self::new(width.min().into(), width.max().into())
    }
}

/// The smallest n with -2^n <= `value` < 2^n.
pub(crate) fn bit_length(value: i128) -> u32 {
    128 - (value ^ (value >> 127)).leading_zeros()
}
