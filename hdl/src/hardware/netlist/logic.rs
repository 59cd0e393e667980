//! Adds logic to a netlist. Operations on constants are folded.

use super::{Driver, NetId, Netlist};
use crate::range::Range;
use crate::{Op, Width};

impl Netlist {
    /// An operation whose result is known to fit `width`, or is meant to wrap to it.
    pub fn logic_as(&mut self, name: &str, op: Op, operands: &[NetId], width: Width) -> NetId {
        let values: Option<Vec<_>> = operands.iter().map(|&net| self.value(net)).collect();
        if let Some(mut values) = values {
            values.resize(3, 0);
            return self.constant(width.wrap(op.evaluate(values[0], values[1], values[2])));
        }
        // Bits above the result's width move down into it, so the shifter must be as wide as they.
        let whole = self.width(operands[0]);
        if op == Op::ShiftRight && self.value(operands[1]).is_none() && whole != width {
            let shifted = self.logic_as(&format!("{name}_whole"), op, operands, whole);
            return self.resize(name, shifted, width);
        }
        self.add(name, width, Driver::Logic(op, operands.to_vec()))
    }

    /// An operation at the width that its operands' widths call for.
    pub fn logic(&mut self, name: &str, op: Op, operands: &[NetId]) -> NetId {
        let range = |&net: &NetId| self.value(net).map_or(self.width(net).into(), Range::point);
        let range = op.range(&operands.iter().map(range).collect::<Vec<_>>());
        match range.constant() {
            Some(value) => self.constant(value),
            None => self.logic_as(name, op, operands, range.width()),
        }
    }

    /// An operation on a net and a constant.
    pub fn logic_with(&mut self, name: &str, op: Op, net: NetId, value: i64) -> NetId {
        let value = self.constant(value);
        self.logic(name, op, &[net, value])
    }

    /// Whether a net has this value.
    pub fn equals(&mut self, name: &str, net: NetId, value: i64) -> NetId {
        self.logic_with(name, Op::Equal, net, value)
    }

    pub fn resize(&mut self, name: &str, net: NetId, width: Width) -> NetId {
        if self.width(net) == width {
            net
        } else {
            self.logic_as(name, Op::Wrap(width), &[net], width)
        }
    }

    pub fn slice(&mut self, name: &str, net: NetId, low: u32, bits: u32) -> NetId {
        if bits == 0 {
            return self.constant(0);
        }
        let low = self.constant(low.into());
        self.logic_as(name, Op::ShiftRight, &[net, low], Width::unsigned(bits))
    }

    /// `high`, followed by the lowest `bits` bits of `low`.
    pub fn concatenate(&mut self, name: &str, high: NetId, low: NetId, bits: u32) -> NetId {
        let width = Width::unsigned(self.width(high).bits + bits);
        let up = Op::ShiftLeft(width);
        let raised = self.logic_with(&format!("{name}_high"), up, high, bits.into());
        self.logic(name, Op::Or, &[raised, low])
    }

    pub fn not(&mut self, name: &str, condition: NetId) -> NetId {
        self.logic_with(name, Op::Xor, condition, 1)
    }

    pub fn all(&mut self, name: &str, conditions: &[NetId]) -> NetId {
        self.tree(name, Op::And, conditions, 1)
    }

    pub fn any(&mut self, name: &str, values: &[NetId]) -> NetId {
        self.tree(name, Op::Or, values, 0)
    }

    fn tree(&mut self, name: &str, op: Op, nets: &[NetId], neutral: i64) -> NetId {
        let mut nets = nets.to_vec();
        nets.retain(|&net| self.value(net) != Some(neutral));
        match nets[..] {
            [] => self.constant(neutral),
            [only] => only,
            _ => {
                let (left, right) = nets.split_at(nets.len() / 2);
                let halves = [left, right].map(|half| self.tree(name, op, half, neutral));
                self.logic(name, op, &halves)
            }
        }
    }

    pub fn select(&mut self, name: &str, condition: NetId, then: NetId, otherwise: NetId) -> NetId {
        if then == otherwise {
            then
        } else {
            self.logic(name, Op::Select, &[condition, then, otherwise])
        }
    }

    /// `value` if the condition holds, else 0.
    pub fn gate(&mut self, name: &str, condition: NetId, value: NetId) -> NetId {
        let zero = self.constant(0);
        self.select(name, condition, value, zero)
    }
}
