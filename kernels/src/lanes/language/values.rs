//! The values that kernels compute with: one float, integer or truth value in each lane.

use std::array::from_fn;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use super::graph::{self, Id, Kind, LINES, Memory};
use super::operations::{self as op, Operation, Type};

#[derive(Clone, Copy)]
pub struct F32(Id);

#[derive(Clone, Copy)]
pub struct U32(pub(super) Id);

#[derive(Clone, Copy)]
pub struct Mask(Id);

fn float(operation: Operation, operands: &[Id]) -> F32 {
    F32(graph::value(Kind::Apply(operation, Type::Float), operands))
}

fn integer(operation: Operation, operands: &[Id]) -> U32 {
    U32(graph::value(
        Kind::Apply(operation, Type::Integer),
        operands,
    ))
}

fn mask(operation: Operation, operands: &[Id]) -> Mask {
    Mask(graph::value(Kind::Apply(operation, Type::Mask), operands))
}

/// The words from a quad of the tables that all lanes share.
pub fn uniform<const N: usize>(quad: u32) -> [U32; N] {
    from_fn(|word| U32(graph::value(Kind::Uniform(4 * quad + word as u32), &[])))
}

/// Each lane's own row. The CPU reads it faster if it was named a while before.
#[derive(Clone, Copy)]
pub struct Row(Id);

impl Row {
    /// From this quad of the tables.
    pub fn at(quad: U32) -> Self {
        Self(graph::value(Kind::Rows(Memory::Tables), &[quad.0]))
    }

    pub fn words<const N: usize>(self) -> [U32; N] {
        words(graph::value(Kind::Gather, &[self.0]))
    }

    /// The values at `place` of a row of straight lines.
    pub fn lines_at(self, place: F32) -> [F32; LINES] {
        words(graph::value(Kind::Lines, &[self.0, place.bits().0])).map(U32::float)
    }
}

/// The words from each lane's own quad of the tables.
pub fn gather<const N: usize>(quad: U32) -> [U32; N] {
    Row::at(quad).words()
}

/// The words from each lane's own half word of the CPU's working data.
pub fn gather_source<const N: usize>(half_word: U32) -> [U32; N] {
    Row(graph::value(Kind::Rows(Memory::Source), &[half_word.0])).words()
}

/// Weighted sums of rows of the tables, each lane's own, which the CPU keeps from pass to pass.
#[derive(Clone, Copy)]
pub struct Sums(Id);

impl Sums {
    /// From the first quad of each row. A row has up to 64 words, and the tables must go on for so many.
    pub fn of_rows(rows: &[U32]) -> Self {
        Self(graph::statement(
            Kind::Sums,
            &Vec::from_iter(rows.iter().map(|row| row.0)),
        ))
    }

    /// Adds up the rows in order. A lane whose weights have not `changed` keeps its last sums.
    pub fn update<const N: usize>(self, changed: Mask, weights: &[F32]) -> [F32; N] {
        let weights = weights.iter().map(|weight| weight.bits().0);
        let row = graph::statement(
            Kind::Sum,
            &Vec::from_iter([self.0, changed.then(1).0].into_iter().chain(weights)),
        );
        words(row).map(U32::float)
    }
}

fn words<const N: usize>(row: Id) -> [U32; N] {
    from_fn(|word| U32(graph::value(Kind::Word(word), &[row])))
}

/// Repeats `pass` until every lane is done. A lane keeps the state with which it said so, and one
/// that is not `active` keeps its first.
pub fn repeat<S: Carried>(active: Mask, state: S, pass: impl FnOnce(S, Mask) -> (S, Mask)) -> S {
    let variable = |kind, first| graph::statement(Kind::Variable(kind), &[first]);
    let state = state.zip(state, &mut |kind, first, _| variable(kind, first));
    let active = Mask(variable(Type::Mask, active.0));
    graph::while_any(active.0, || {
        let (next, done) = pass(state, active);
        let (next, still_active) = (active.select(next, state), active & !done);
        state.zip(next, &mut |_, variable, value| {
            graph::statement(Kind::Assign, &[variable, value])
        });
        graph::statement(Kind::Assign, &[active.0, still_active.0]);
    });
    state
}

/// The CPU may work out these values for several vectors before any other, apart from those of earlier phases. Not in or after a loop.
pub fn phase(values: impl Carried) {
    end_phase(values, false);
}

/// A [`phase`] with long chains of arithmetic and few values, so that there are registers for the chains to take turns.
pub fn phase_of_chains(values: impl Carried) {
    end_phase(values, true);
}

fn end_phase(values: impl Carried, has_chains: bool) {
    let mut ids = Vec::new();
    values.zip(values, &mut |_, id, _| {
        ids.push(id);
        id
    });
    graph::statement(Kind::Phase { has_chains }, &ids);
}

/// Makes one node of two of a type.
pub type Join<'a> = dyn FnMut(Type, Id, Id) -> Id + 'a;

/// Numbers, and arrays and structs of them.
pub trait Carried: Copy {
    fn zip(self, other: Self, join: &mut Join) -> Self;
}

impl<T: Carried, const N: usize> Carried for [T; N] {
    fn zip(self, other: Self, join: &mut Join) -> Self {
        from_fn(|i| self[i].zip(other[i], join))
    }
}

impl<A: Carried, B: Carried> Carried for (A, B) {
    fn zip(self, other: Self, join: &mut Join) -> Self {
        (self.0.zip(other.0, join), self.1.zip(other.1, join))
    }
}

impl Carried for Mask {
    fn zip(self, other: Self, join: &mut Join) -> Self {
        Self(join(Type::Mask, self.0, other.0))
    }
}

/// Declares a struct that is [`Carried`].
macro_rules! carried {
    ($(#[$doc:meta])* $vis:vis struct $name:ident {
        $($(#[$field_doc:meta])* $field_vis:vis $field:ident: $type:ty,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        $vis struct $name {
            $($(#[$field_doc])* $field_vis $field: $type,)*
        }

        impl $crate::lanes::Carried for $name {
            fn zip(self, other: Self, join: &mut $crate::lanes::Join) -> Self {
                Self {
                    $($field: $crate::lanes::Carried::zip(self.$field, other.$field, join),)*
                }
            }
        }
    };
}
pub(crate) use carried;

macro_rules! operators {
    ($type:ident by $make:ident: $($trait:ident $method:ident $operation:ident),*) => {$(
        impl<R: Into<Self>> $trait<R> for $type {
            type Output = Self;

            fn $method(self, other: R) -> Self {
                $make(op::$operation, &[self.0, other.into().0])
            }
        }
    )*};
}

operators!(F32 by float:
    Add add ADD_FLOATS, Sub sub SUBTRACT_FLOATS, Mul mul MULTIPLY_FLOATS, Div div DIVIDE_FLOATS);
operators!(U32 by integer:
    Add add ADD, Sub sub SUBTRACT, Mul mul MULTIPLY, BitAnd bitand AND, BitOr bitor OR,
    BitXor bitxor XOR, Shl shl SHIFT_LEFT, Shr shr SHIFT_RIGHT);
operators!(Mask by mask: BitAnd bitand BOTH, BitOr bitor EITHER);

macro_rules! number {
    ($type:ident, $kind:ident, $make:ident, $min:ident, $max:ident, $at_least:ident, $equal:ident) => {
        impl Carried for $type {
            fn zip(self, other: Self, join: &mut Join) -> Self {
                Self(join(Type::$kind, self.0, other.0))
            }
        }

        impl $type {
            /// `other` if either is NaN, here and in `max`.
            pub fn min(self, other: impl Into<Self>) -> Self {
                $make(op::$min, &[self.0, other.into().0])
            }

            pub fn max(self, other: impl Into<Self>) -> Self {
                $make(op::$max, &[self.0, other.into().0])
            }

            /// A NaN makes every comparison false.
            pub fn at_least(self, other: impl Into<Self>) -> Mask {
                mask(op::$at_least, &[self.0, other.into().0])
            }

            pub fn equals(self, other: impl Into<Self>) -> Mask {
                mask(op::$equal, &[self.0, other.into().0])
            }

            pub fn above(self, other: impl Into<Self>) -> Mask {
                other.into().below(self)
            }

            /// 0 where `mask` is false.
            pub fn only(self, mask: Mask) -> Self {
                mask.select(self, Self::zero())
            }
        }
    };
}

number!(
    F32,
    Float,
    float,
    MIN_FLOATS,
    MAX_FLOATS,
    AT_LEAST_FLOATS,
    EQUAL_FLOATS
);
number!(U32, Integer, integer, MIN, MAX, AT_LEAST, EQUAL);

impl From<f32> for F32 {
    fn from(value: f32) -> Self {
        U32::from(value.to_bits()).float()
    }
}

impl From<u32> for U32 {
    fn from(value: u32) -> Self {
        Self(graph::value(Kind::Constant(value), &[]))
    }
}

impl From<bool> for Mask {
    fn from(value: bool) -> Self {
        U32::from(u32::from(value)).equals(1)
    }
}

impl F32 {
    pub fn zero() -> Self {
        0.0.into()
    }

    pub fn bits(self) -> U32 {
        integer(op::TO_BITS, &[self.0])
    }

    /// Rounds toward zero, into 0 to 2^30. NaN gives 0.
    pub fn truncate(self) -> U32 {
        self.max(0.0).min((1 << 30) as f32).whole()
    }

    /// Rounds toward zero, to a signed integer. The number must be within ±2^30.
    pub fn whole(self) -> U32 {
        integer(op::TRUNCATE, &[self.0])
    }

    /// `self * factor + term`, rounded once.
    pub fn mul_add(self, factor: impl Into<Self>, term: impl Into<Self>) -> Self {
        float(op::MULTIPLY_ADD, &[self.0, factor.into().0, term.into().0])
    }

    /// `self - a * b`, rounded once.
    pub fn less_product(self, a: Self, b: Self) -> Self {
        float(op::LESS_PRODUCT, &[self.0, a.0, b.0])
    }

    pub fn below(self, other: impl Into<Self>) -> Mask {
        mask(op::LESS_FLOATS, &[self.0, other.into().0])
    }

    pub fn abs(self) -> Self {
        (self.bits() & (u32::MAX >> 1)).float()
    }

    pub fn sqrt(self) -> Self {
        float(op::SQUARE_ROOT, &[self.0])
    }

    pub fn recip(self) -> Self {
        Self::from(1.0) / self
    }
}

impl Neg for F32 {
    type Output = Self;

    fn neg(self) -> Self {
        (self.bits() ^ (1 << 31)).float()
    }
}

impl U32 {
    pub fn zero() -> Self {
        0.into()
    }

    /// The float with these bits.
    pub fn float(self) -> F32 {
        float(op::FROM_BITS, &[self.0])
    }

    /// The float nearest to this integer, read as a signed one.
    pub fn convert(self) -> F32 {
        float(op::TO_FLOAT, &[self.0])
    }

    pub fn below(self, other: impl Into<Self>) -> Mask {
        !self.at_least(other)
    }

    /// Whether any of `bits` is set.
    pub fn has(self, bits: u32) -> Mask {
        !(self & bits).equals(0)
    }

    /// The first mask gives the lowest bit.
    pub fn from_masks(masks: impl IntoIterator<Item = Mask>) -> Self {
        // The last first, as a back substitution finds them.
        let masks = Vec::from_iter((0..).zip(masks)).into_iter().rev();
        let bits = masks.map(|(bit, mask)| mask.then(1 << bit));
        bits.reduce(BitOr::bitor).unwrap_or(Self::zero())
    }
}

impl Mask {
    pub fn select<T: Carried>(self, yes: T, no: T) -> T {
        yes.zip(no, &mut |kind, yes, no| {
            let operation = if kind == Type::Float {
                op::SELECT_FLOATS
            } else {
                op::SELECT
            };
            graph::value(Kind::Apply(operation, kind), &[self.0, yes, no])
        })
    }

    /// `value` where true, and 0 elsewhere.
    pub fn then(self, value: impl Into<U32>) -> U32 {
        value.into().only(self)
    }
}

impl Not for Mask {
    type Output = Self;

    fn not(self) -> Self {
        mask(op::NOT, &[self.0])
    }
}
