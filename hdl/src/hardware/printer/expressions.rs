//! Operations as Verilog expressions.
//!
//! Every operand is cut or extended in the text to the width that its operator needs, so none of
//! Verilog's sizing rules decides a value.

use std::collections::BTreeMap;

use super::forms::{Bit, Form, Forms};
use super::functions::bit_length_size;
use super::names::Named;
use crate::hardware::netlist::{Driver, NetId, Netlist};
use crate::{Op, Width};

/// The nets as one module sees them.
pub(super) struct Scope<'a> {
    pub netlist: &'a Netlist,
    pub forms: &'a Forms<'a>,
    pub demand: &'a [u64],
    pub names: BTreeMap<Named, String>,
}

pub(super) fn literal(value: i64, bits: u32) -> String {
    let own = value as u64 & u64::MAX >> (64 - bits);
    match bits {
        1 => format!("1'b{own}"),
        _ if value < 0 => format!("{bits}'h{own:x}"),
        _ => format!("{bits}'d{own}"),
    }
}

impl Scope<'_> {
    pub fn name(&self, net: NetId) -> &str {
        &self.names[&Named::Net(net)]
    }

    /// A net cut or extended to `count` bits, as a whole expression.
    pub fn whole(&self, net: NetId, count: u32) -> String {
        match self.forms.of(net) {
            Form::Inline if count > 1 && self.netlist.width(net) == Width::BIT => {
                format!("{{{}, {}}}", literal(0, count - 1), self.expression(net, 1))
            }
            Form::Inline => self.expression(net, count),
            Form::Named | Form::Wiring => self.bits(net, 0, count),
        }
    }

    /// As [`Self::whole`], in brackets unless it continues a chain of the operator `within`.
    pub fn operand(&self, net: NetId, count: u32, within: Option<Op>) -> String {
        let text = self.whole(net, count);
        let is_bare = match self.netlist.nets[net.0].driver {
            Driver::Logic(op, ref operands) if self.forms.of(net) == Form::Inline => {
                let is_not = op == Op::Xor && self.netlist.value(operands[1]) == Some(1);
                Some(op) == within || (is_not && count == 1)
            }
            _ => true,
        };
        if is_bare { text } else { format!("({text})") }
    }

    /// `count` bits of a net from bit `low`, as if its sign went on for ever.
    pub fn bits(&self, net: NetId, low: u32, count: u32) -> String {
        match self.netlist.value(net) {
            Some(value) => literal(value >> low.min(63), count),
            None => self.spell((low..low + count).map(|n| self.forms.bit(net, n))),
        }
    }

    /// Bits, from the lowest up, as a concatenation of slices, repeated bits and numbers.
    fn spell(&self, bits: impl Iterator<Item = Bit>) -> String {
        let (mut bits, mut pieces) = (bits.peekable(), Vec::new());
        while let Some(first) = bits.next() {
            match first {
                Bit::Fixed(lowest) => {
                    let (mut value, mut count) = (i64::from(lowest), 1);
                    while let Some(bit) = bits.next_if(|bit| matches!(bit, Bit::Fixed(_))) {
                        value |= i64::from(bit == Bit::Fixed(true)) << count;
                        count += 1;
                    }
                    pieces.push(literal(value, count));
                }
                Bit::Of(net, low) => {
                    let mut high = low;
                    while bits.next_if_eq(&Bit::Of(net, high + 1)).is_some() {
                        high += 1;
                    }
                    pieces.push(self.slice(net, high, low));
                    let copies = std::iter::from_fn(|| bits.next_if_eq(&Bit::Of(net, high)));
                    match (copies.count(), self.slice(net, high, high)) {
                        (0, _) => {}
                        (1, top) => pieces.push(top),
                        (copies, top) => pieces.push(format!("{{{copies}{{{top}}}}}")),
                    }
                }
            }
        }
        pieces.reverse();
        match &pieces[..] {
            [only] => only.clone(),
            _ => format!("{{{}}}", pieces.join(", ")),
        }
    }

    fn slice(&self, net: NetId, high: u32, low: u32) -> String {
        match (self.name(net), high + 1 - low) {
            (name, count) if count == self.netlist.width(net).bits => name.into(),
            (name, 1) => format!("{name}[{low}]"),
            (name, _) => format!("{name}[{high}:{low}]"),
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
        let (whole, zeros) = (self.netlist.width(value), self.netlist.zero_bits(value));
        let entering = whole.bits.saturating_sub(zeros);
        if self.demand[shift.0].count_ones() <= entering {
            steps.reverse();
        }
        steps
    }

    /// What drives a net of logic, in `bits` bits. Only one that is inline may differ from its own width.
    pub fn expression(&self, id: NetId, bits: u32) -> String {
        let (op, operands) = match self.netlist.driver(id) {
            Driver::Logic(op, operands) if !self.forms.is_wiring(id) => (*op, operands),
            _ => return self.spell((0..bits).map(|n| self.forms.wired_bit(id, n))),
        };
        let chain = matches!(op, Op::And | Op::Or).then_some(op);
        let fit = |net, bits| self.operand(net, bits, chain);
        let (a, b) = (operands[0], *operands.get(1).unwrap_or(&operands[0]));
        let (a_width, b_width) = (self.netlist.width(a), self.netlist.width(b));
        let binary = |symbol: &str, bits| format!("{} {symbol} {}", fit(a, bits), fit(b, bits));
        let signed = |net, bits| format!("$signed({})", fit(net, bits));
        let shifted = |value: String, symbol: &str| {
            let steps = self.shift_steps(id, a, b).into_iter();
            steps.fold(value, |value, amount| format!("{value} {symbol} {amount}"))
        };
        let common = a_width.union(b_width);
        match (op, self.netlist.value(b)) {
            (Op::Add, _) => binary("+", bits),
            (Op::Subtract, _) => binary("-", bits),
            (Op::Multiply, _) => {
                format!("{} * {}", signed(a, a_width.bits), signed(b, b_width.bits))
            }
            (Op::And, _) => binary("&", bits),
            (Op::Or, _) => binary("|", bits),
            (Op::Xor, Some(1)) if bits == 1 => match fit(a, 1) {
                twice if twice.starts_with('~') => twice[1..].into(),
                once => format!("~{once}"),
            },
            (Op::Xor, _) => binary("^", bits),
            (Op::Wrap(_), _) => fit(a, bits),
            (Op::ShiftLeft(_), _) => shifted(fit(a, bits), "<<"),
            (Op::ShiftRight, _) if a_width.signed => shifted(signed(a, bits), ">>>"),
            (Op::ShiftRight, _) => shifted(fit(a, bits), ">>"),
            (Op::Less, _) if common.signed => {
                format!("{} < {}", signed(a, common.bits), signed(b, common.bits))
            }
            (Op::Less, _) => binary("<", common.bits),
            (Op::Equal, _) => binary("==", common.bits),
            (Op::Select, _) => {
                let [then, otherwise] = [b, operands[2]].map(|net| fit(net, bits));
                format!("{} ? {then} : {otherwise}", fit(a, 1))
            }
            (Op::BitLength, _) => {
                let size = bit_length_size(a_width);
                let kept = size - 1;
                let flip = if a_width.signed {
                    format!(" ^ {{{kept}{{{}}}}}", self.sign(a))
                } else {
                    String::new()
                };
                format!("bit_length_{size}_{bits}({}{flip})", fit(a, kept))
            }
            (Op::Overflows(limit), _) => self.overflows(a, limit),
            (Op::Saturate(limit), _) => {
                let (min, max) = (literal(limit.min(), bits), literal(limit.max(), bits));
                let nearest = if a_width.signed {
                    format!("({} ? {min} : {max})", self.sign(a))
                } else {
                    max
                };
                let overflows = self.overflows(a, limit);
                format!("{overflows} ? {nearest} : {}", fit(a, bits))
            }
        }
    }
}
