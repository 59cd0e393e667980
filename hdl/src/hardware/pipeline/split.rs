//! Operations that are too large for one DSP slice or one clock cycle, in terms of smaller ones.

use super::cell::{CellId, Work};
use super::flow::Flow;
use crate::hardware::netlist::Netlist;
use crate::range::Range;
use crate::{Op, Width};

/// The narrower signed operand of one DSP slice.
const NARROW_OPERAND: u32 = 18;
/// The bits of comparisons that would be too deep in look-up tables, and whose difference fits a net.
const WIDE_COMPARISON: std::ops::Range<u32> = 17..63;
/// The leading one among more bits takes more than a cycle to find.
const LONGEST_COUNT: u32 = 32;

impl Flow {
    /// `None` for an operation that is one cell of logic as it is.
    pub(super) fn split(
        &mut self,
        netlist: &mut Netlist,
        name: &str,
        op: Op,
        operands: &[CellId],
        width: Width,
    ) -> Option<CellId> {
        let own = |cell: CellId| self.cells[cell].width;
        match (op, operands) {
            (Op::Multiply, &[a, b]) => Some(self.multiply(netlist, name, [a, b], width)),
            (Op::Less, &[a, b]) if WIDE_COMPARISON.contains(&own(a).union(own(b)).bits) => {
                Some(self.sign_of_difference(netlist, name, operands, width))
            }
            (Op::BitLength, &[value]) if own(value).bits > LONGEST_COUNT => {
                Some(self.bit_length_by_halves(netlist, name, value, width))
            }
            _ => None,
        }
    }

    fn apply_with(
        &mut self,
        netlist: &mut Netlist,
        name: &str,
        op: Op,
        (operand, constant): (CellId, u32),
        width: Width,
    ) -> CellId {
        let constant = self.constant(netlist, constant.into());
        self.apply(netlist, name, op, &[operand, constant], width)
    }

    /// A comparison on a carry chain.
    fn sign_of_difference(
        &mut self,
        netlist: &mut Netlist,
        name: &str,
        operands: &[CellId],
        width: Width,
    ) -> CellId {
        let ranges = [0, 1].map(|index| Range::from(self.cells[operands[index]].width));
        let whole = Op::Subtract.range(&ranges).width();
        let difference = self.apply(
            netlist,
            &format!("{name}_diff"),
            Op::Subtract,
            operands,
            whole,
        );
        self.apply_with(
            netlist,
            name,
            Op::ShiftRight,
            (difference, whole.bits - 1),
            width,
        )
    }

    fn bit_length_by_halves(
        &mut self,
        netlist: &mut Netlist,
        name: &str,
        value: CellId,
        width: Width,
    ) -> CellId {
        let (whole, part) = (self.cells[value].width, |part| format!("{name}_{part}"));
        let cut = whole.bits / 2;
        let (low_width, high_width) = (
            Width::unsigned(cut),
            Width {
                bits: whole.bits - cut,
                ..whole
            },
        );
        let high = self.apply_with(
            netlist,
            &part("hi"),
            Op::ShiftRight,
            (value, cut),
            high_width,
        );
        let mut low = self.apply(
            netlist,
            &part("lo"),
            Op::Wrap(low_width),
            &[value],
            low_width,
        );
        if whole.signed {
            let signs = self.apply_with(
                netlist,
                &part("signs"),
                Op::ShiftRight,
                (value, whole.bits - 1),
                low_width,
            );
            low = self.apply(netlist, &part("size"), Op::Xor, &[low, signs], low_width);
        }
        let [low, high] = [("of_lo", low), ("of_hi", high)].map(|(own, half)| {
            let count = Op::BitLength.range(&[self.cells[half].width.into()]);
            self.apply(netlist, &part(own), Op::BitLength, &[half], count.width())
        });
        let is_short =
            self.apply_with(netlist, &part("is_short"), Op::Equal, (high, 0), Width::BIT);
        let long = self.apply_with(netlist, &part("long"), Op::Add, (high, cut), width);
        self.apply(netlist, name, Op::Select, &[is_short, low, long], width)
    }

    /// A product as the sum of as few DSP-sized products as a simple tiling gives.
    fn multiply(
        &mut self,
        netlist: &mut Netlist,
        name: &str,
        mut pair: [CellId; 2],
        width: Width,
    ) -> CellId {
        let bits = |pair: [CellId; 2]| pair.map(|cell| self.cells[cell].width.signed_bits());
        let tiles = |[wide, narrow]: [u32; 2]| {
            let count = |bits: u32, limit: u32| (bits - 1).div_ceil(limit - 1).max(1);
            (
                count(wide, self.wide_operand) * count(narrow, NARROW_OPERAND),
                narrow,
            )
        };
        if tiles(bits([pair[1], pair[0]])) < tiles(bits(pair)) {
            pair.reverse();
        }
        let (side, cut) = match bits(pair) {
            [_, narrow] if narrow > NARROW_OPERAND => (1, NARROW_OPERAND - 1),
            [wide, _] if wide > self.wide_operand => (0, self.wide_operand - 1),
            _ => return self.add(name, Work::Multiply, &pair, width),
        };
        let (whole, other) = (pair[side], pair[1 - side]);
        let places = self.constant(netlist, cut.into());
        let low_width = Width::unsigned(cut);
        let high_width = Width {
            bits: self.cells[whole].width.bits - cut,
            ..self.cells[whole].width
        };
        let low = self.apply(
            netlist,
            &format!("{name}_lo"),
            Op::Wrap(low_width),
            &[whole],
            low_width,
        );
        let high = self.apply(
            netlist,
            &format!("{name}_hi"),
            Op::ShiftRight,
            &[whole, places],
            high_width,
        );
        let [low, high] = [low, high].map(|part| {
            let ranges = [part, other].map(|cell| Range::from(self.cells[cell].width));
            let exact = Op::Multiply.range(&ranges).width();
            // The parts may wrap: their sum is taken modulo the product's width.
            let part_width = if exact.bits < width.bits {
                exact
            } else {
                width
            };
            self.multiply(netlist, &format!("{name}_part"), [part, other], part_width)
        });
        let raised = self.apply(
            netlist,
            &format!("{name}_up"),
            Op::ShiftLeft(width),
            &[high, places],
            width,
        );
        self.apply(netlist, name, Op::Add, &[raised, low], width)
    }
}
