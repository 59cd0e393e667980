//! Operations that are too large for one DSP slice or one clock cycle, in terms of smaller ones.

use super::cell::{CellId, Work};
use super::listing::Listing;
use crate::range::Range;
use crate::{Op, Width};

/// The narrower signed operand of one DSP slice.
const NARROW_OPERAND: u32 = 18;
/// The bits of comparisons that would be too deep in look-up tables, and whose difference fits a net.
const WIDE_COMPARISON: std::ops::Range<u32> = 17..63;
/// The leading one among more bits takes more than a cycle to find.
const LONGEST_COUNT: u32 = 32;

impl Listing<'_> {
    /// `None` for an operation that is one cell of logic as it is.
    pub(super) fn split(
        &mut self,
        name: &str,
        op: Op,
        operands: &[CellId],
        width: Width,
    ) -> Option<CellId> {
        let own = |cell| self.width(cell);
        match (op, operands) {
            (Op::Multiply, &[a, b]) => Some(self.multiply(name, [a, b], width)),
            (Op::Less, &[a, b]) if WIDE_COMPARISON.contains(&own(a).union(own(b)).bits) => {
                Some(self.sign_of_difference(name, [a, b], width))
            }
            (Op::BitLength, &[value]) if own(value).bits > LONGEST_COUNT => {
                Some(self.bit_length_by_halves(name, value, width))
            }
            _ => None,
        }
    }

    /// The width that holds every result for operands of these cells' widths.
    fn exact_width<const N: usize>(&self, op: Op, operands: [CellId; N]) -> Width {
        let ranges = operands.map(|cell| Range::from(self.width(cell)));
        op.range(&ranges).width()
    }

    /// A comparison on a carry chain.
    fn sign_of_difference(&mut self, name: &str, pair: [CellId; 2], width: Width) -> CellId {
        let whole = self.exact_width(Op::Subtract, pair);
        let difference = self.apply(&format!("{name}_diff"), Op::Subtract, &pair, whole);
        self.apply_with(name, Op::ShiftRight, difference, whole.bits - 1, width)
    }

    fn bit_length_by_halves(&mut self, name: &str, value: CellId, width: Width) -> CellId {
        let (whole, part) = (self.width(value), |part| format!("{name}_{part}"));
        let (cut, top) = (whole.bits / 2, whole.bits - 1);
        let low_width = Width::unsigned(cut);
        let high = self.above(&part("hi"), value, cut);
        let mut low = self.wrap(&part("lo"), value, low_width);
        if whole.signed {
            let signs = self.apply_with(&part("signs"), Op::ShiftRight, value, top, low_width);
            low = self.apply(&part("size"), Op::Xor, &[low, signs], low_width);
        }
        let [low, high] = [("of_lo", low), ("of_hi", high)].map(|(own, half)| {
            let count = self.exact_width(Op::BitLength, [half]);
            self.apply(&part(own), Op::BitLength, &[half], count)
        });
        let is_short = self.apply_with(&part("is_short"), Op::Equal, high, 0, Width::BIT);
        let long = self.apply_with(&part("long"), Op::Add, high, cut, width);
        self.apply(name, Op::Select, &[is_short, low, long], width)
    }

    /// A product as the sum of as few DSP-sized products as a simple tiling gives.
    fn multiply(&mut self, name: &str, mut pair: [CellId; 2], width: Width) -> CellId {
        let wide_operand = self.flow.wide_operand;
        let bits = |pair: [CellId; 2]| pair.map(|cell| self.width(cell).signed_bits());
        let tiles = |[wide, narrow]: [u32; 2]| {
            let count = |bits: u32, limit: u32| (bits - 1).div_ceil(limit - 1).max(1);
            let tiles = count(wide, wide_operand) * count(narrow, NARROW_OPERAND);
            (tiles, narrow)
        };
        if tiles(bits([pair[1], pair[0]])) < tiles(bits(pair)) {
            pair.reverse();
        }
        let (side, cut) = match bits(pair) {
            [_, narrow] if narrow > NARROW_OPERAND => (1, NARROW_OPERAND - 1),
            [wide, _] if wide > wide_operand => (0, wide_operand - 1),
            _ => return self.flow.add(name, Work::Multiply, &pair, width),
        };
        let (whole, other) = (pair[side], pair[1 - side]);
        let low = self.wrap(&format!("{name}_lo"), whole, Width::unsigned(cut));
        let high = self.above(&format!("{name}_hi"), whole, cut);
        let [low, high] = [low, high].map(|part| {
            let exact = self.exact_width(Op::Multiply, [part, other]);
            // The parts may wrap: their sum is taken modulo the product's width.
            let part_width = std::cmp::min_by_key(width, exact, |own| own.bits);
            self.multiply(&format!("{name}_part"), [part, other], part_width)
        });
        let up = Op::ShiftLeft(width);
        let raised = self.apply_with(&format!("{name}_up"), up, high, cut, width);
        self.apply(name, Op::Add, &[raised, low], width)
    }
}
