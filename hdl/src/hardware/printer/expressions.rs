//! Operations as Verilog expressions.
//!
//! Every operand is cut or extended in the text to the width that its operator needs, so none of
//! Verilog's sizing rules decides a value.

use super::functions::bit_length_size;
use super::{Printer, literal};
use crate::hardware::netlist::{Driver, NetId};
use crate::{Op, Width};

impl Printer<'_> {
    pub(super) fn fit(&self, net: NetId, count: u32) -> String {
        self.bits(net, 0, count)
    }

    /// `count` bits of a net from bit `low`, as if its sign went on for ever.
    fn bits(&self, id: NetId, low: u32, count: u32) -> String {
        if let Some(value) = self.netlist.value(id) {
            return literal(value >> low.min(63), count);
        }
        let (name, width) = (&self.netlist.nets[id.0].name, self.netlist.width(id));
        let own = count.min(width.bits.saturating_sub(low));
        let part = match own {
            _ if own == width.bits => name.clone(),
            1 => format!("{name}[{low}]"),
            _ => format!("{name}[{}:{low}]", (low + own).saturating_sub(1)),
        };
        let fill = match count - own {
            0 => return part,
            1 if width.signed => self.sign(id),
            extra if width.signed => format!("{{{extra}{{{}}}}}", self.sign(id)),
            extra => literal(0, extra),
        };
        if own == 0 {
            fill
        } else {
            format!("{{{fill}, {part}}}")
        }
    }

    fn sign(&self, net: NetId) -> String {
        self.bits(net, self.netlist.width(net).signed_bits() - 1, 1)
    }

    fn overflows(&self, net: NetId, limit: Width) -> String {
        let width = self.netlist.width(net);
        let low = limit.signed_bits() - 1;
        let count = width.bits.saturating_sub(low).max(1);
        let top = self.bits(net, low, count);
        if limit.signed && width.signed {
            format!("({top} != {{{count}{{{}}}}})", self.sign(net))
        } else {
            format!("(|{top})")
        }
    }

    /// A shift's amount in pieces of two bits, each of which takes one look-up table for a bit. The
    /// long steps come first if fewer bits leave the shifter than enter it, so that most rows are short.
    fn shift_steps(&self, shift: NetId, value: NetId, amount: NetId) -> Vec<String> {
        let bits = self.netlist.width(amount).bits;
        let step = |low: u32| match self.bits(amount, low, (bits - low).min(2)) {
            piece if low == 0 => piece,
            piece => format!("{{{piece}, {}}}", literal(0, low)),
        };
        let mut steps: Vec<_> = (0..bits).step_by(2).map(step).collect();
        let entering = self
            .netlist
            .width(value)
            .bits
            .saturating_sub(self.zero_bits(value));
        if self.demand[shift.0].count_ones() <= entering {
            steps.reverse();
        }
        steps
    }

    /// How many of a net's lowest bits are wired to 0.
    fn zero_bits(&self, net: NetId) -> u32 {
        match &self.netlist.nets[net.0].driver {
            Driver::Logic(Op::ShiftLeft(_), operands) => self
                .netlist
                .value(operands[1])
                .map_or(0, |places| places as u32),
            &Driver::Register { input, .. } if input < net => self.zero_bits(input),
            _ => 0,
        }
    }

    pub(super) fn expression(&self, id: NetId, op: Op, operands: &[NetId]) -> String {
        let bits = self.netlist.width(id).bits;
        let (a, b) = (operands[0], *operands.get(1).unwrap_or(&operands[0]));
        let (a_width, b_width) = (self.netlist.width(a), self.netlist.width(b));
        let binary =
            |symbol: &str, bits| format!("{} {symbol} {}", self.fit(a, bits), self.fit(b, bits));
        let signed = |net, bits| format!("$signed({})", self.fit(net, bits));
        let places = self.netlist.value(b).map(|places| places as u32);
        let shifted = |value: String, symbol: &str| {
            let steps = self.shift_steps(id, a, b).into_iter();
            steps.fold(value, |value, amount| format!("{value} {symbol} {amount}"))
        };
        let common = a_width.union(b_width);
        match (op, places) {
            (Op::Add, _) => binary("+", bits),
            (Op::Subtract, _) => binary("-", bits),
            (Op::Multiply, _) => {
                format!("{} * {}", signed(a, a_width.bits), signed(b, b_width.bits))
            }
            (Op::And, _) => binary("&", bits),
            (Op::Or, _) => binary("|", bits),
            (Op::Xor, Some(1)) if bits == 1 => format!("~{}", self.fit(a, 1)),
            (Op::Xor, _) => binary("^", bits),
            (Op::Wrap(_), _) | (Op::ShiftLeft(_), Some(0)) => self.fit(a, bits),
            (Op::ShiftLeft(_), Some(places)) if places >= bits => literal(0, bits),
            (Op::ShiftLeft(_), Some(places)) => {
                format!("{{{}, {}}}", self.fit(a, bits - places), literal(0, places))
            }
            (Op::ShiftLeft(_), None) => shifted(self.fit(a, bits), "<<"),
            (Op::ShiftRight, Some(places)) => self.bits(a, places, bits),
            (Op::ShiftRight, None) if a_width.signed => shifted(signed(a, bits), ">>>"),
            (Op::ShiftRight, None) => shifted(self.fit(a, bits), ">>"),
            (Op::Less, _) if common.signed => {
                format!("{} < {}", signed(a, common.bits), signed(b, common.bits))
            }
            (Op::Less, _) => binary("<", common.bits),
            (Op::Equal, _) => binary("==", common.bits),
            (Op::Select, _) => format!(
                "{} ? {} : {}",
                self.fit(a, 1),
                self.fit(b, bits),
                self.fit(operands[2], bits)
            ),
            (Op::BitLength, _) => {
                let size = bit_length_size(a_width);
                let kept = size - 1;
                let flip = if a_width.signed {
                    format!(" ^ {{{kept}{{{}}}}}", self.sign(a))
                } else {
                    String::new()
                };
                format!("bit_length_{size}_{bits}({}{flip})", self.fit(a, kept))
            }
            (Op::Overflows(limit), _) => self.overflows(a, limit),
            (Op::Saturate(limit), _) => {
                let (min, max) = (literal(limit.min(), bits), literal(limit.max(), bits));
                let nearest = if a_width.signed {
                    format!("({} ? {min} : {max})", self.sign(a))
                } else {
                    max
                };
                format!(
                    "{} ? {nearest} : {}",
                    self.overflows(a, limit),
                    self.fit(a, bits)
                )
            }
        }
    }
}
