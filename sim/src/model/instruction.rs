//! The interpreter's instructions. They work on an accumulator that stays in vector registers.

use pulsegate_hdl::Width;

/// Where a block of lanes is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    /// Scratch, which every block uses in turn. The first ones hold the constants.
    Register(u32),
    /// A column with a value for each item, which outlives the stage.
    Store(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction<P> {
    /// Replaces the accumulator first.
    pub load: Option<P>,
    pub action: Action<P>,
    /// Receives the accumulator afterwards.
    pub save: Option<P>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Factors {
    /// Both fit 32 bits, which multiply faster.
    pub short: bool,
    /// The product of a sum is shifted right by this much.
    pub right: u8,
}

/// `(accumulator + offset) >> right`, held within `width`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Narrowing {
    pub offset: i64,
    pub right: u8,
    pub width: Width,
}

/// What a value that does not fit does.
#[derive(Clone, Copy, Debug)]
pub(super) struct Overflow {
    pub register: u32,
    /// It loses its upper bits, and does not stop at the limit.
    pub wraps: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Action<P> {
    Keep,
    Add(P),
    Subtract(P),
    /// Adds the value shifted left.
    AddShifted(P, u8),
    Multiply(P, Factors),
    AddProduct(P, P, Factors),
    SubtractProduct(P, P, Factors),
    And(P),
    Or(P),
    Xor(P),
    Less(P),
    Greater(P),
    Equal(P),
    /// The accumulator is the condition.
    Choose(P, P),
    /// The accumulator stays where the first is 1, and the second replaces it elsewhere.
    KeepIf(P, P),
    ShiftLeft(u8),
    ShiftLeftBy(P),
    ShiftRight(u8),
    ShiftRightBy(P),
    /// The accumulator is the amount. The value is first shifted left.
    ShiftRightOf(P, u8),
    Wrap(Width),
    Overflows(Width),
    BitLength,
    Narrow(Narrowing),
    /// Also sets the lanes of a flag register in which the value did not fit.
    NarrowFlagging(Narrowing, Overflow),
    /// Reads a flag register, and clears it.
    TakeFlags(u32),
    Read(TableWord, Row),
    /// From a store, at the stage's offset of this number.
    Neighbour(u32, u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct TableWord {
    pub table: u32,
    pub word: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Row {
    First,
    OfCell,
    InAccumulator,
}

impl<P> Action<P> {
    /// The same action on other places.
    pub fn map<Q>(self, mut place: impl FnMut(P) -> Q) -> Action<Q> {
        macro_rules! variants {
            ($($name:ident $(($($operand:ident),*; $($other:ident),*))?),*) => {
                match self {$(
                    Self::$name $(($($operand,)* $($other),*))? => Action::$name $(($(place($operand),)* $($other),*))?,
                )*}
            };
        }
        variants!(
            Keep, Add(a;), Subtract(a;), AddShifted(a; x), Multiply(a; x),
            AddProduct(a, b; x), SubtractProduct(a, b; x), And(a;), Or(a;), Xor(a;), Less(a;),
            Greater(a;), Equal(a;), Choose(a, b;), KeepIf(a, b;), ShiftLeft(; x), ShiftLeftBy(a;),
            ShiftRight(; x), ShiftRightBy(a;), ShiftRightOf(a; x), Wrap(; x), Overflows(; x),
            BitLength, Narrow(; x), NarrowFlagging(; x, y), TakeFlags(; x), Read(; x, y),
            Neighbour(; x, y)
        )
    }
}
