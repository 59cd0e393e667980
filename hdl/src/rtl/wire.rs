//! A bus of a sketch, and the operations on it.

use std::ops::{Add, BitAnd, BitOr, BitXor, Not, Sub};

use super::{Id, Node, RESET, Sketch};

/// Unsigned bits. Sums wrap. Arithmetic and comparisons take at most 64 bits.
#[derive(Clone, Copy)]
pub struct Wire<'s> {
    pub(super) sketch: &'s Sketch,
    pub(super) id: Id,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Binary {
    And,
    Or,
    Xor,
    Add,
    Subtract,
    Equal,
    Less,
}

/// A [`Wire`] of the right width, or a number that is given it.
pub trait WireOperand<'s> {
    #[track_caller]
    fn with_bits(self, sketch: &'s Sketch, bits: u32) -> Wire<'s>;
}

impl<'s> WireOperand<'s> for Wire<'s> {
    fn with_bits(self, _: &'s Sketch, bits: u32) -> Self {
        assert_eq!(self.bits(), bits, "the widths differ");
        self
    }
}

impl<'s> WireOperand<'s> for u64 {
    fn with_bits(self, sketch: &'s Sketch, bits: u32) -> Wire<'s> {
        sketch.constant(self, bits)
    }
}

impl<'s> Wire<'s> {
    pub fn bits(self) -> u32 {
        self.sketch.0.borrow().nets[self.id].bits
    }

    pub fn named(self, name: impl Into<String>) -> Self {
        self.sketch.0.borrow_mut().nets[self.id].name = name.into();
        self
    }

    #[track_caller]
    pub fn slice(self, low: u32, bits: u32) -> Self {
        assert!(
            bits > 0 && low + bits <= self.bits(),
            "the slice is outside its wire"
        );
        let (whole, from) = match &self.sketch.0.borrow().nets[self.id] {
            super::Net {
                node: Node::Slice(whole, from),
                name,
                ..
            } if name.is_empty() => (*whole, *from),
            _ => (self.id, 0),
        };
        match bits == self.bits() {
            true => self,
            false => self.sketch.add(Node::Slice(whole, from + low), bits),
        }
    }

    #[track_caller]
    pub fn bit(self, index: u32) -> Self {
        self.slice(index, 1)
    }

    pub fn top(self) -> Self {
        self.bit(self.bits() - 1)
    }

    /// Its parts of this many bits each, the lowest first.
    pub fn parts(self, bits: u32) -> Vec<Self> {
        (0..self.bits() / bits)
            .map(|n| self.slice(n * bits, bits))
            .collect()
    }

    /// Its parts of these widths, the lowest first.
    #[track_caller]
    pub fn split<const N: usize>(self, widths: [u32; N]) -> [Self; N] {
        assert_eq!(
            widths.iter().sum::<u32>(),
            self.bits(),
            "the parts do not fill the wire"
        );
        std::array::from_fn(|n| self.slice(widths[..n].iter().sum(), widths[n]))
    }

    /// Cut, or extended with zeros.
    pub fn resize(self, bits: u32) -> Self {
        match bits.checked_sub(self.bits()) {
            Some(more @ 1..) => self.sketch.join([self, self.sketch.constant(0, more)]),
            _ => self.slice(0, bits),
        }
    }

    #[track_caller]
    pub fn equals(self, other: impl WireOperand<'s>) -> Self {
        self.binary(Binary::Equal, other)
    }

    #[track_caller]
    pub fn lt(self, other: impl WireOperand<'s>) -> Self {
        self.binary(Binary::Less, other)
    }

    #[track_caller]
    pub fn le(self, other: impl WireOperand<'s>) -> Self {
        !other.with_bits(self.sketch, self.bits()).lt(self)
    }

    #[track_caller]
    pub fn select(self, then: Self, otherwise: impl WireOperand<'s>) -> Self {
        let (condition, otherwise) = (
            self.with_bits(self.sketch, 1),
            otherwise.with_bits(self.sketch, then.bits()),
        );
        let node = Node::Select(condition.id, then.id, otherwise.id);
        self.sketch.add(node, then.bits())
    }

    /// The choice of this index. Beyond the last choice it is any.
    pub fn choose(self, choices: &[Self]) -> Self {
        let halve = |choices: Vec<Self>, bit| {
            let pair = |pair: &[Self]| {
                pair.get(1)
                    .map_or(pair[0], |&odd| self.bit(bit).select(odd, pair[0]))
            };
            choices.chunks(2).map(pair).collect()
        };
        (0..self.bits()).fold(choices.to_vec(), halve)[0]
    }

    /// The or of the choices whose bits are set in this mask.
    pub fn pick(self, choices: &[Self]) -> Self {
        let if_set = |(bit, &choice)| self.bit(bit).select(choice, 0);
        self.sketch.any((0..).zip(choices).map(if_set))
    }

    /// A bit for each of its first `count` values.
    pub fn one_hot(self, count: u64) -> Self {
        self.sketch.join((0..count).map(|value| self.equals(value)))
    }

    /// A map to `bits` bits that is linear over xor, given by what it makes of each single bit.
    pub fn linear(self, bits: u32, of_bit: impl Fn(u32) -> u64) -> Self {
        let mut masks = vec![vec![0; self.bits().div_ceil(64) as usize]; bits as usize];
        for from in 0..self.bits() {
            let image = of_bit(from);
            for (to, mask) in masks.iter_mut().enumerate() {
                mask[from as usize / 64] |= (image >> to & 1) << (from % 64);
            }
        }
        self.sketch.add(Node::Parities(self.id, masks), bits)
    }

    /// Of a register: its next value, unless a later call or a reset gives another.
    #[track_caller]
    pub fn set(self, value: impl WireOperand<'s>) -> Self {
        self.update(None, value)
    }

    #[track_caller]
    pub fn set_if(self, condition: Self, value: impl WireOperand<'s>) -> Self {
        self.update(Some(condition.with_bits(self.sketch, 1).id), value)
    }

    /// One cycle later.
    pub fn delayed(self, name: &str) -> Self {
        self.sketch.register(name, self.bits()).set(self)
    }

    /// One cycle later, and cleared by a reset.
    pub fn followed(self, name: &str) -> Self {
        self.sketch.control(name, self.bits()).set(self)
    }

    /// As it was when `condition` last held.
    pub fn held(self, name: &str, condition: Self) -> Self {
        self.sketch
            .register(name, self.bits())
            .set_if(condition, self)
    }

    /// This many cycles later.
    pub fn after(self, cycles: u32, name: &str) -> Self {
        (1..=cycles).fold(self, |wire, n| wire.delayed(&format!("{name}_d{n}")))
    }

    /// As [`Wire::after`], and cleared by a reset.
    pub fn valid_after(self, cycles: u32, name: &str) -> Self {
        (1..=cycles).fold(self, |wire, n| wire.followed(&format!("{name}_d{n}")))
    }

    /// Counts the cycles in which this holds.
    pub fn counted(self, name: &str, bits: u32) -> Self {
        let count = self.sketch.control(name, bits);
        count.set_if(self, count + 1)
    }

    #[track_caller]
    fn update(self, condition: Option<Id>, value: impl WireOperand<'s>) -> Self {
        let value = value.with_bits(self.sketch, self.bits());
        let Node::Register(updates) = &mut self.sketch.0.borrow_mut().nets[self.id].node else {
            panic!("only a register is set");
        };
        let resets = updates
            .last()
            .is_some_and(|&(condition, _)| condition == Some(RESET));
        updates.insert(updates.len() - usize::from(resets), (condition, value.id));
        self
    }

    #[track_caller]
    fn binary(self, op: Binary, other: impl WireOperand<'s>) -> Self {
        let other = other.with_bits(self.sketch, self.bits());
        assert!(self.bits() <= 64 || matches!(op, Binary::And | Binary::Or | Binary::Xor));
        let bits = match op {
            Binary::Equal | Binary::Less => 1,
            _ => self.bits(),
        };
        self.sketch.add(Node::Binary(op, self.id, other.id), bits)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'s, T: WireOperand<'s>> $trait<T> for Wire<'s> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: T) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Subtract, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl Not for Wire<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.sketch.add(Node::Not(self.id), self.bits())
    }
}
