//! Builds a recurring formula once, as a small pipeline that is wide enough for each of its uses.

use std::collections::{HashMap, VecDeque};

use super::Lowering;
use super::formulas::{Formula, Member, recurring};
use crate::hardware::pipeline::{CellId, UnitId};
use crate::range::Range;
use crate::{NodeId, Op};

/// How a node of a stage comes about, if not by an operator of its own.
pub(super) enum Shared {
    /// The root of this use of a unit.
    Root(UnitId, Member),
    /// Inside a unit.
    Inner,
    /// The flag of the use with this root, which may come later in the graph.
    FlagOf(NodeId),
}

type Known = (CellId, Range);

impl Lowering<'_> {
    pub(super) fn share_formulas(&mut self, stage: usize) -> HashMap<NodeId, Shared> {
        let mut shared = HashMap::new();
        for (formula, members) in recurring(self.design, stage) {
            let Some(unit) = self.unit(&formula, &members) else {
                continue;
            };
            for member in members {
                shared.extend(member.inner.iter().map(|&id| (id, Shared::Inner)));
                shared.extend(member.flag.map(|flag| (flag, Shared::FlagOf(member.root))));
                shared.insert(member.root, Shared::Root(unit, member));
            }
        }
        shared
    }

    /// `None` if the uses together need more than 64 bits.
    fn unit(&mut self, formula: &Formula, members: &[Member]) -> Option<UnitId> {
        let nested = self.flow.nested();
        let outer = std::mem::replace(&mut self.flow, nested);
        let result = self.list_unit(formula, members);
        let flow = std::mem::replace(&mut self.flow, outer);
        Some(self.flow.add_unit(flow, result?.0, &self.netlist.blocks))
    }

    /// A flag is the lowest bit of the result.
    fn list_unit(&mut self, formula: &Formula, members: &[Member]) -> Option<Known> {
        let mut inputs = VecDeque::new();
        for n in 0..members[0].inputs.len() {
            let range = |member: &Member| self.design.node(member.inputs[n]).range;
            let range = members.iter().map(range).reduce(Range::union)?;
            inputs.push_back((self.flow.input(&format!("in{n}"), range.width()), range));
        }
        match (formula, members[0].flag) {
            (Formula::Apply(op @ (Op::Saturate(width) | Op::Wrap(width)), operands), Some(_)) => {
                let whole = self.formula(&operands[0], &mut inputs)?;
                let value = self.apply(*op, &[whole])?;
                let flag = self.apply(Op::Overflows(*width), &[whole])?;
                let raised = self.raise(value, 1)?;
                self.apply(Op::Or, &[raised, flag])
            }
            _ => self.formula(formula, &mut inputs),
        }
    }

    fn constant(&mut self, value: i64) -> Known {
        (self.listing().constant(value), Range::point(value))
    }

    fn apply(&mut self, op: Op, operands: &[Known]) -> Option<Known> {
        let (cells, ranges): (Vec<_>, Vec<_>) = operands.iter().copied().unzip();
        let range = Some(op.range(&ranges)).filter(|range| range.width().is_valid())?;
        let (name, width) = (op.mnemonic(), range.width());
        Some((self.listing().apply(name, op, &cells, width), range))
    }

    fn raise(&mut self, value: Known, places: i64) -> Option<Known> {
        let width = Range::new(value.1.min << places, value.1.max << places).width();
        let operands = [value, self.constant(places)];
        width
            .is_valid()
            .then(|| self.apply(Op::ShiftLeft(width), &operands))?
    }

    fn formula(&mut self, formula: &Formula, inputs: &mut VecDeque<Known>) -> Option<Known> {
        match formula {
            Formula::Input => inputs.pop_front(),
            Formula::Constant(value) => Some(self.constant(*value)),
            Formula::Read { table, word, row } => {
                let (row, _) = self.formula(row, inputs)?;
                let own = &self.design.tables[*table].words[*word];
                let cell = self.read(&own.name, [*table, *word, 0], row);
                Some((cell, own.format.width.into()))
            }
            Formula::Raised(value, places) => {
                let value = self.formula(value, inputs)?;
                self.raise(value, *places)
            }
            Formula::Apply(op, operands) => {
                let operands = operands.iter().map(|own| self.formula(own, inputs));
                let operands: Vec<_> = operands.collect::<Option<_>>()?;
                self.apply(*op, &operands)
            }
            // The simplest terms are added first, and then each product in turn, as a row of DSP slices does.
            Formula::Sum(terms) => {
                let (mut others, mut products) = (VecDeque::new(), VecDeque::new());
                for (term, minus) in terms {
                    let signed = (self.formula(term, inputs)?, *minus);
                    match term {
                        Formula::Apply(Op::Multiply, _) => products.push_back(signed),
                        _ => others.push_back(signed),
                    }
                }
                while others.len() + products.len() > 1 {
                    let mut next = || others.pop_front().or_else(|| products.pop_front());
                    let (op, pair, minus) = Op::joining(next()?, next()?);
                    others.push_back((self.apply(op, &pair)?, minus));
                }
                let (total, _) = others.pop_front().or(products.pop_front())?;
                Some(total)
            }
        }
    }
}
