//! A fixed-point value of a graph, and the exact operations on it.

use std::cell::Ref;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Sub};

use super::Builder;
use crate::design::{Node, NodeId, Source};
use crate::range::Range;
use crate::{Format, Op, Width};

/// A number in a graph. Arithmetic is exact: binary points are aligned, and widths grow as needed.
/// Conditions are values of one bit.
#[derive(Clone, Copy)]
pub struct Value<'g> {
    pub(crate) builder: &'g Builder,
    pub(crate) node: NodeId,
    pub(crate) fraction: i32,
}

/// A [`Value`], or a whole number.
pub trait Operand<'g> {
    fn into_value(self, builder: &'g Builder) -> Value<'g>;
}

impl<'g> Operand<'g> for Value<'g> {
    fn into_value(self, _: &'g Builder) -> Self {
        self
    }
}

impl<'g> Operand<'g> for i64 {
    fn into_value(self, builder: &'g Builder) -> Value<'g> {
        builder.integer(self)
    }
}

impl<'g> Value<'g> {
    /// Names the value for the generated source, for traces and for errors.
    pub fn named(self, name: impl Into<String>) -> Self {
        let node = &mut self.builder.design_mut().nodes[self.node.index()];
        (node.name, node.fraction) = (name.into(), self.fraction);
        node.is_named = node.range.constant().is_none();
        self
    }

    /// The narrowest format that is proven to hold the value.
    pub fn format(self) -> Format {
        Format {
            width: self.range().width(),
            fraction: self.fraction,
        }
    }

    /// Moves the binary point, which costs nothing.
    pub fn times_power_of_two(self, exponent: i32) -> Self {
        Self {
            fraction: self.fraction - exponent,
            ..self
        }
    }

    /// The bits as a whole number.
    pub fn raw(self) -> Self {
        Self {
            fraction: 0,
            ..self
        }
    }

    /// The multiple of 2^-`fraction` at or below the value.
    #[track_caller]
    pub fn floor(self, fraction: i32) -> Self {
        let graph = self.builder;
        let places = graph.integer((fraction - self.fraction).abs().min(63).into());
        if fraction < self.fraction {
            return self.apply(Op::ShiftRight, &[places], fraction);
        }
        let bits = self.range().width().signed_bits() + (fraction - self.fraction) as u32;
        graph.require(bits <= 64 || self.constant() == Some(0), || {
            let label = self.label();
            format!("{label} needs {bits} bits with {fraction} fraction bits, and 64 is the most")
        });
        let width = Width::signed(bits.min(64));
        self.apply(Op::ShiftLeft(width), &[places], fraction)
    }

    /// The same value in `format`, which range analysis must prove to hold it.
    #[track_caller]
    pub fn fit(self, format: Format) -> Self {
        let aligned = self.floor(format.fraction);
        let fits = aligned.range().within(self.builder.range_of(format));
        let exact = self.fraction <= format.fraction || self.constant() == Some(0);
        self.builder.require(fits && exact, || {
            let (label, own) = (self.label(), self.format());
            format!("{label} needs {own}, which does not fit {format}")
        });
        aligned
    }

    /// Drops the bits above and below `format`, on purpose.
    #[track_caller]
    pub fn wrap(self, format: Format) -> Self {
        self.narrowed_by(Op::Wrap, format)
    }

    /// Drops the bits below `format`, and stops at its limits. It raises no flag, so it is for
    /// limits that are part of the algorithm.
    #[track_caller]
    pub fn clip(self, format: Format) -> Self {
        self.narrowed_by(Op::Saturate, format)
    }

    /// Whether the value is beyond the limits of `format`.
    #[track_caller]
    pub fn overflows(self, format: Format) -> Self {
        self.narrowed_by(Op::Overflows, format).raw()
    }

    /// `count` bits from bit `low` of the raw value, as an unsigned whole number.
    #[track_caller]
    pub fn bits(self, low: u32, count: u32) -> Self {
        self.raw()
            .times_power_of_two(-(low as i32))
            .wrap(Format::unsigned(count, 0))
    }

    /// This whole number, followed by the unsigned whole number `low` in `count` bits.
    #[track_caller]
    pub fn concatenate(self, low: Self, count: u32) -> Self {
        let low = low.fit(Format::unsigned(count, 0));
        self.whole().times_power_of_two(count as i32).floor(0) | low
    }

    /// The smallest whole e with -2^e <= value < 2^e. For 0 it is the exponent of the last bit.
    #[track_caller]
    pub fn exponent(self) -> Self {
        self.apply(Op::BitLength, &[], 0) - i64::from(self.fraction)
    }

    /// Divides by 2^`places`, a whole number in 0..=63, and drops the bits that leave.
    #[track_caller]
    pub fn shift_right(self, places: Self) -> Self {
        self.apply(Op::ShiftRight, &[places.shift_amount()], self.fraction)
    }

    /// Multiplies by 2^`places`, a whole number in 0..=63, and drops the bits above `width`.
    #[track_caller]
    pub fn shift_left_wrapping(self, places: Self, width: Width) -> Self {
        let width = self.builder.range_of(Format { width, fraction: 0 }).width();
        let places = places.shift_amount();
        self.apply(Op::ShiftLeft(width), &[places], self.fraction)
    }

    #[track_caller]
    pub fn lt(self, other: impl Operand<'g>) -> Self {
        self.aligned(Op::Less, other).raw()
    }

    #[track_caller]
    pub fn gt(self, other: impl Operand<'g>) -> Self {
        other.into_value(self.builder).lt(self)
    }

    #[track_caller]
    pub fn le(self, other: impl Operand<'g>) -> Self {
        !self.gt(other)
    }

    #[track_caller]
    pub fn ge(self, other: impl Operand<'g>) -> Self {
        !self.lt(other)
    }

    #[track_caller]
    pub fn equals(self, other: impl Operand<'g>) -> Self {
        self.aligned(Op::Equal, other).raw()
    }

    /// The sign bit, which needs no comparator.
    #[track_caller]
    pub fn is_negative(self) -> Self {
        let width = self.range().width();
        if width.signed {
            self.bits(width.bits - 1, 1)
        } else {
            self.builder.integer(0)
        }
    }

    /// `then` if this condition holds, else `otherwise`.
    #[track_caller]
    pub fn select(self, then: impl Operand<'g>, otherwise: impl Operand<'g>) -> Self {
        let (then, otherwise) = then.into_value(self.builder).align(otherwise);
        self.bit()
            .apply(Op::Select, &[then, otherwise], then.fraction)
    }

    #[track_caller]
    fn narrowed_by(self, op: fn(Width) -> Op, format: Format) -> Self {
        let width = self.builder.range_of(format).width();
        self.floor(format.fraction)
            .apply(op(width), &[], format.fraction)
    }

    #[track_caller]
    fn apply(self, op: Op, others: &[Self], fraction: i32) -> Self {
        let operands = Vec::from_iter([self].iter().chain(others).map(|value| value.node));
        let mut arena = self.builder.arena.borrow_mut();
        let node = arena.apply(op, &operands, fraction);
        self.builder.value(node, fraction)
    }

    /// Both values with one binary point. A zero takes the other's, so that it widens nothing.
    #[track_caller]
    pub(crate) fn align(self, other: impl Operand<'g>) -> (Self, Self) {
        let other = other.into_value(self.builder);
        let fraction = match (self.constant(), other.constant()) {
            (_, Some(0)) => self.fraction,
            (Some(0), _) => other.fraction,
            _ => self.fraction.max(other.fraction),
        };
        (self.floor(fraction), other.floor(fraction))
    }

    #[track_caller]
    pub(crate) fn aligned(self, op: Op, other: impl Operand<'g>) -> Self {
        let (a, b) = self.align(other);
        a.apply(op, &[b], a.fraction)
    }

    #[track_caller]
    pub(crate) fn bit(self) -> Self {
        self.fit(Format::BIT)
    }

    #[track_caller]
    pub(crate) fn whole(self) -> Self {
        self.fit(Format::signed(64, 0))
    }

    #[track_caller]
    fn shift_amount(self) -> Self {
        self.fit(Format::unsigned(6, 0))
    }

    pub(super) fn definition(self) -> Ref<'g, Node> {
        Ref::map(self.builder.design(), |design| design.node(self.node))
    }

    pub(crate) fn range(self) -> Range {
        self.definition().range
    }

    pub(crate) fn constant(self) -> Option<i64> {
        self.range().constant()
    }

    pub(crate) fn readiness(self) -> u32 {
        self.builder.arena.borrow().readiness[self.node.index()]
    }

    pub(crate) fn is_product(self) -> bool {
        self.definition().source == Source::Apply(Op::Multiply)
    }

    /// `x` if this value was made as `-x`.
    pub(crate) fn negated_from(self) -> Option<Self> {
        let arena = self.builder.arena.borrow();
        let node = arena.design.node(self.node);
        let is_negation = node.source == Source::Apply(Op::Subtract)
            && arena.range(node.operands[0]).constant() == Some(0);
        is_negation.then(|| Self {
            node: node.operands[1],
            ..self
        })
    }

    pub(crate) fn or_named(self, name: &str) -> Self {
        let unnamed = self.definition().name.is_empty();
        if unnamed { self.named(name) } else { self }
    }

    fn label(self) -> String {
        match self.definition().name.as_str() {
            "" => "this value".into(),
            name => format!("`{name}`"),
        }
    }
}

macro_rules! aligned_operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'g, T: Operand<'g>> $trait<T> for Value<'g> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: T) -> Self {
                self.aligned(Op::$op, other)
            }
        }
    )*};
}

aligned_operators!(Add add Add, Sub sub Subtract, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl<'g, T: Operand<'g>> Mul<T> for Value<'g> {
    type Output = Self;

    #[track_caller]
    #[expect(
        clippy::suspicious_arithmetic_impl,
        reason = "fraction bits add in a product"
    )]
    fn mul(self, other: T) -> Self {
        let other = other.into_value(self.builder);
        self.apply(Op::Multiply, &[other], self.fraction + other.fraction)
    }
}

impl Neg for Value<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.builder.integer(0) - self
    }
}

/// The opposite of a condition.
impl Not for Value<'_> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        self.bit() ^ 1
    }
}
