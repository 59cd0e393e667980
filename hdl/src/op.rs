//! The closed set of integer operations: what each computes, and the range that it proves.

use crate::Width;
use crate::range::{Range, bit_length};

/// An operation on up to three integers `a`, `b`, `c`. Results are exact unless a width is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    Add,
    Subtract,
    Multiply,
    /// Bitwise, on two's complement; so are `Or` and `Xor`.
    And,
    Or,
    Xor,
    /// The low bits of `a * 2^b`, for `b` in 0..=63.
    ShiftLeft(Width),
    /// `floor(a / 2^b)`, for `b` in 0..=63.
    ShiftRight,
    /// 1 if `a < b`, else 0.
    Less,
    /// 1 if `a == b`, else 0.
    Equal,
    /// `b` if the bit `a` is 1, else `c`.
    Select,
    /// The smallest n with `-2^n <= a < 2^n`.
    BitLength,
    /// The low bits of `a`.
    Wrap(Width),
    /// The value of the width that is nearest to `a`.
    Saturate(Width),
    /// 1 if `a` does not fit the width, else 0.
    Overflows(Width),
}

impl Op {
    /// Unused operands are ignored. Operands outside their proven range give some value, no panic.
    #[inline(always)]
    pub fn evaluate(self, a: i64, b: i64, c: i64) -> i64 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft(width) => width.wrap(a << (b & 63)),
            Self::ShiftRight => a >> (b & 63),
            Self::Less => (a < b).into(),
            Self::Equal => (a == b).into(),
            Self::Select if a != 0 => b,
            Self::Select => c,
            Self::BitLength => (64 - (a ^ (a >> 63)).leading_zeros()).into(),
            Self::Wrap(width) => width.wrap(a),
            Self::Saturate(width) => a.max(width.min()).min(width.max()),
            Self::Overflows(width) => ((a < width.min()) | (a > width.max())).into(),
        }
    }

    /// A range that holds every result for operands in these ranges.
    pub(crate) fn range(self, operands: &[Range]) -> Range {
        let operand = |index| operands.get(index).copied().unwrap_or(Range::point(0));
        let (a, b, c) = (operand(0), operand(1), operand(2));
        let corners = |f: fn(i128, i128) -> i128| {
            Range::hull([
                f(a.min, b.min),
                f(a.min, b.max),
                f(a.max, b.min),
                f(a.max, b.max),
            ])
        };
        let truth = |always: bool, possible: bool| Range::new(always.into(), possible.into());
        let wrapped = |exact: Range, width: Width| {
            if exact.within(width.into()) {
                exact
            } else {
                width.into()
            }
        };
        let either = Range::from(a.width().union(b.width()));
        match self {
            Self::Add => corners(|a, b| a + b),
            Self::Subtract => corners(|a, b| a - b),
            Self::Multiply => corners(|a, b| a * b),
            Self::And => [a, b]
                .iter()
                .filter(|side| side.min >= 0)
                .map(|side| side.max)
                .min()
                .map_or(either, |max| Range::new(0, max)),
            Self::Or if a.min >= 0 && b.min >= 0 => {
                Range::new(a.min.max(b.min), either.max.min(a.max + b.max))
            }
            Self::Or | Self::Xor => either,
            Self::ShiftLeft(width) => wrapped(corners(|a, b| a << b.clamp(0, 63)), width),
            Self::ShiftRight => corners(|a, b| a >> b.clamp(0, 63)),
            Self::Less => truth(a.max < b.min, a.min < b.max),
            Self::Equal => truth(a.constant().is_some() && a == b, a.overlaps(b)),
            Self::Select => match a.constant() {
                Some(0) => c,
                Some(_) => b,
                None => b.union(c),
            },
            Self::BitLength => {
                let nearest_zero = 0.clamp(a.min, a.max);
                Range::hull([a.min, nearest_zero, a.max].map(|end| bit_length(end).into()))
            }
            Self::Wrap(width) => wrapped(a, width),
            Self::Saturate(width) => a.clamp(width.into()),
            Self::Overflows(width) => truth(!a.overlaps(width.into()), !a.within(width.into())),
        }
    }

    pub(crate) fn commutes(self) -> bool {
        matches!(
            self,
            Self::Add | Self::Multiply | Self::And | Self::Or | Self::Xor | Self::Equal
        )
    }

    /// How to join two terms, each of which may be subtracted, with no negation: the operation, its
    /// operands, and whether the result is subtracted.
    pub(crate) fn joining<T>(
        (a, minus_a): (T, bool),
        (b, minus_b): (T, bool),
    ) -> (Self, [T; 2], bool) {
        match (minus_a, minus_b) {
            (false, true) => (Self::Subtract, [a, b], false),
            (true, false) => (Self::Subtract, [b, a], false),
            (minus, _) => (Self::Add, [a, b], minus),
        }
    }

    pub(crate) fn mnemonic(self) -> &'static str {
        match self {
            Self::Add => "sum",
            Self::Subtract => "diff",
            Self::Multiply => "prod",
            Self::And => "and",
            Self::Or => "or",
            Self::Xor => "xor",
            Self::ShiftLeft(_) => "shl",
            Self::ShiftRight => "shr",
            Self::Less => "lt",
            Self::Equal => "eq",
            Self::Select => "mux",
            Self::BitLength => "len",
            Self::Wrap(_) => "low",
            Self::Saturate(_) => "sat",
            Self::Overflows(_) => "ovf",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_hold_every_result_of_small_operands() {
        let ends = [-9, -8, -3, -1, 0, 1, 2, 7, 8];
        let ranges: Vec<_> = ends
            .iter()
            .flat_map(|&min| {
                ends.iter()
                    .filter(move |&&max| min <= max)
                    .map(move |&max| (min, max))
            })
            .map(|(min, max)| Range::new(min, max))
            .collect();
        let mut ops = vec![
            Op::Add,
            Op::Subtract,
            Op::Multiply,
            Op::And,
            Op::Or,
            Op::Xor,
        ];
        ops.extend([Op::ShiftRight, Op::Less, Op::Equal, Op::BitLength]);
        for width in [Width::signed(3), Width::unsigned(2)] {
            ops.extend([Op::ShiftLeft, Op::Wrap, Op::Saturate, Op::Overflows].map(|op| op(width)));
        }
        for op in ops {
            let is_shift = matches!(op, Op::ShiftLeft(_) | Op::ShiftRight);
            for &left in &ranges {
                for &right in ranges.iter().filter(|right| !is_shift || right.min >= 0) {
                    let proven = op.range(&[left, right]);
                    for a in left.min..=left.max {
                        for b in right.min..=right.max {
                            let result = Range::point(op.evaluate(a as i64, b as i64, 0));
                            assert!(
                                result.within(proven),
                                "{op:?} of {a}, {b} leaves {proven:?}"
                            );
                        }
                    }
                }
            }
        }
    }
}
