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

/// `(accumulator + offset) >> right`, held within a width. With a bias that makes the lowest value 0,
/// one mask tells whether it fits, as nearly all do.
#[derive(Clone, Copy, Debug)]
pub(super) struct Narrowing {
    /// The offset, less `low << right`.
    pub biased_offset: i64,
    /// The bits that a biased value which fits does not have, before it is shifted.
    pub outside: i64,
    pub low: i64,
    pub right: u8,
    pub width: Width,
}

impl Narrowing {
    pub fn new(offset: i64, right: u8, width: Width) -> Self {
        let span = width.bits + u32::from(right);
        let (low, outside) = match width.signed && span >= 64 {
            true => (i64::MIN >> right, 0),
            false => (width.min(), -1 << span.min(63)),
        };
        Self {
            biased_offset: offset.wrapping_sub(low << right),
            outside,
            low,
            right,
            width,
        }
    }
}

/// What a value that does not fit does.
#[derive(Clone, Copy, Debug)]
pub(super) struct Overflow {
    pub register: u32,
    /// It loses its upper bits, and does not stop at the limit.
    pub wraps: bool,
}

// A plain tag is faster to branch on than one that is hidden in a field.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(super) enum Action<P> {
    Keep,
    Add(P),
    Subtract(P),
    AddBoth(P, P),
    SubtractBoth(P, P),
    /// Adds the value shifted left.
    AddShifted(P, u8),
    Multiply(P, Factors),
    AddProduct(P, P, Factors),
    SubtractProduct(P, P, Factors),
    /// Two whole products of short factors.
    AddProducts(P, P, P, P),
    SubtractProducts(P, P, P, P),
    And(P),
    Or(P),
    OrBoth(P, P),
    Xor(P),
    Less(P),
    Greater(P),
    Equal(P),
    /// The accumulator is the condition.
    Choose(P, P),
    /// The accumulator stays where the first is 1, and the second replaces it elsewhere.
    KeepIf(P, P),
    /// Shifts left, and adds.
    Scale(u8, i64),
    ShiftLeftBy(P),
    ShiftRight(u8),
    ShiftRightBy(P),
    /// The accumulator is the amount. The value is first shifted left.
    ShiftRightOf(P, u8),
    /// Keeps these bits, after a shift right that leaves that many.
    Wrap(u8, Width),
    Overflows(Width),
    BitLength,
    /// Adds, and holds within the width. The sum and the width fit 32 bits, which compare faster.
    Clip(i64, Width),
    /// May also set the lanes of a flag register in which the value did not fit.
    Narrow(Narrowing, Option<Overflow>),
    /// Reads a flag register, and clears it.
    TakeFlags(u32),
    Read(TableWord, Row),
    /// Points a cursor at the rows in the accumulator, which is lost.
    Seek(Cursor),
    /// Writes four words of a cursor's rows, from this one on, straight to their places. The accumulator is lost.
    Fetch(Cursor, u32, [Option<P>; 4]),
    /// From a store, at the stage's offset of this number.
    Neighbour(u32, u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct TableWord {
    pub table: u32,
    pub word: u32,
}

/// Its number in the stage.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor(pub u32);

#[derive(Clone, Copy, Debug)]
pub(super) enum Row {
    First,
    OfCell,
    InAccumulator,
}

impl<P> Action<P> {
    /// One action that does this and then `next`, if there is one. Each instruction costs a branch that is hard to foresee.
    pub fn then(self, next: Self) -> Option<Self> {
        use Action::*;
        const WHOLE: Factors = Factors {
            short: true,
            right: 0,
        };
        Some(match (self, next) {
            (Add(a), Add(b)) => AddBoth(a, b),
            (Subtract(a), Subtract(b)) => SubtractBoth(a, b),
            (Or(a), Or(b)) => OrBoth(a, b),
            (AddProduct(a, b, WHOLE), AddProduct(c, d, WHOLE)) => AddProducts(a, b, c, d),
            (SubtractProduct(a, b, WHOLE), SubtractProduct(c, d, WHOLE)) => {
                SubtractProducts(a, b, c, d)
            }
            (Scale(left, offset), Scale(more, last)) if left + more < 64 => {
                Scale(left + more, (offset << more).wrapping_add(last))
            }
            (ShiftRight(right), Wrap(0, width)) if u32::from(right) + width.bits <= 64 => {
                Wrap(right, width)
            }
            _ => return None,
        })
    }

    /// The same action on other places.
    pub fn map<Q>(self, mut place: impl FnMut(P) -> Q) -> Action<Q> {
        macro_rules! variants {
            ($($name:ident $(($($operand:ident),*; $($other:ident),*))?),*) => {
                match self {$(
                    Self::$name $(($($operand,)* $($other),*))? => Action::$name $(($(place($operand),)* $($other),*))?,
                )*
                    Self::Fetch(cursor, word, targets) => Action::Fetch(cursor, word, targets.map(|target| target.map(&mut place))),
                }
            };
        }
        variants!(
            Keep, Add(a;), Subtract(a;), AddBoth(a, b;), SubtractBoth(a, b;), AddShifted(a; x),
            Multiply(a; x), AddProduct(a, b; x), SubtractProduct(a, b; x), AddProducts(a, b, c, d;),
            SubtractProducts(a, b, c, d;), And(a;), Or(a;), OrBoth(a, b;), Xor(a;), Less(a;),
            Greater(a;), Equal(a;), Choose(a, b;), KeepIf(a, b;), Scale(; x, y), ShiftLeftBy(a;),
            ShiftRight(; x), ShiftRightBy(a;), ShiftRightOf(a; x), Wrap(; x, y), Overflows(; x),
            BitLength, Clip(; x, y), Narrow(; x, y), TakeFlags(; x), Read(; x, y), Seek(; x),
            Neighbour(; x, y)
        )
    }
}
