//! Builds a recurring formula once, as a small pipeline that is wide enough for each of its uses.

use std::collections::{HashMap, VecDeque};

use super::Lowering;
use super::formulas::{Formula, Member, recurring};
use crate::hardware::pipeline::{CellId, Flow, UnitId};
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

struct Builder<'a, 'd> {
    lowering: &'a mut Lowering<'d>,
    flow: Flow,
    inputs: std::vec::IntoIter<Known>,
}

impl Lowering<'_> {
    pub(super) fn share_formulas(
        &mut self,
        flow: &mut Flow,
        stage: usize,
    ) -> HashMap<NodeId, Shared> {
        let mut shared = HashMap::new();
        for (formula, members) in recurring(self.design, stage) {
            let Some(unit) = self.unit(flow, &formula, &members) else {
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

    /// `None` if the uses together need more than 64 bits. A flag is the lowest bit of the result.
    fn unit(&mut self, outer: &mut Flow, formula: &Formula, members: &[Member]) -> Option<UnitId> {
        let (design, mut flow) = (self.design, outer.nested());
        let widest = |node: &dyn Fn(&Member) -> NodeId| {
            members
                .iter()
                .map(|member| design.node(node(member)).range)
                .reduce(Range::union)
        };
        let ranges: Vec<_> = (0..members[0].inputs.len())
            .map(|n| widest(&|member| member.inputs[n]))
            .collect::<Option<_>>()?;
        let inputs: Vec<_> = ranges
            .into_iter()
            .enumerate()
            .map(|(n, range)| (flow.input(&format!("in{n}"), range.width()), range))
            .collect();
        let mut builder = Builder {
            lowering: self,
            flow,
            inputs: inputs.into_iter(),
        };
        let result = match (formula, members[0].flag) {
            (Formula::Apply(op @ (Op::Saturate(width) | Op::Wrap(width)), operands), Some(_)) => {
                let (whole, one) = (builder.build(&operands[0])?, builder.constant(1));
                let (value, flag) = (
                    builder.apply(*op, &[whole])?,
                    builder.apply(Op::Overflows(*width), &[whole])?,
                );
                let raised = builder.raise(value, one)?;
                builder.apply(Op::Or, &[raised, flag])?
            }
            _ => builder.build(formula)?,
        };
        let flow = builder.flow;
        Some(outer.add_unit(flow, result.0, &self.netlist.blocks))
    }
}

impl Builder<'_, '_> {
    fn constant(&mut self, value: i64) -> Known {
        (
            self.flow.constant(&mut self.lowering.netlist, value),
            Range::point(value),
        )
    }

    fn apply(&mut self, op: Op, operands: &[Known]) -> Option<Known> {
        let (cells, ranges): (Vec<_>, Vec<_>) = operands.iter().copied().unzip();
        let range = Some(op.range(&ranges)).filter(|range| range.width().is_valid())?;
        let name = op.mnemonic();
        Some((
            self.flow
                .apply(&mut self.lowering.netlist, name, op, &cells, range.width()),
            range,
        ))
    }

    fn raise(&mut self, value: Known, places: Known) -> Option<Known> {
        let width = Range::new(value.1.min << places.1.max, value.1.max << places.1.max).width();
        width
            .is_valid()
            .then(|| self.apply(Op::ShiftLeft(width), &[value, places]))?
    }

    fn build(&mut self, formula: &Formula) -> Option<Known> {
        match formula {
            Formula::Input => self.inputs.next(),
            Formula::Constant(value) => Some(self.constant(*value)),
            Formula::Read { table, word, row } => {
                let (row, own) = (
                    self.build(row)?.0,
                    &self.lowering.design.tables[*table].words[*word],
                );
                Some((
                    self.lowering
                        .read(&mut self.flow, &own.name, [*table, *word, 0], row),
                    own.format.width.into(),
                ))
            }
            Formula::Raised(value, places) => {
                let (value, places) = (self.build(value)?, self.constant(*places));
                self.raise(value, places)
            }
            Formula::Apply(op, operands) => {
                let operands: Vec<_> = operands
                    .iter()
                    .map(|operand| self.build(operand))
                    .collect::<Option<_>>()?;
                self.apply(*op, &operands)
            }
            // The simplest terms are added first, and then each product in turn, as a row of DSP slices does.
            Formula::Sum(terms) => {
                let (mut others, mut products) = (VecDeque::new(), VecDeque::new());
                for (term, minus) in terms {
                    let is_product = matches!(term, Formula::Apply(Op::Multiply, _));
                    if is_product {
                        &mut products
                    } else {
                        &mut others
                    }
                    .push_back((self.build(term)?, *minus));
                }
                while others.len() + products.len() > 1 {
                    let mut next = || others.pop_front().or_else(|| products.pop_front());
                    let (op, pair, minus) = Op::joining(next()?, next()?);
                    others.push_back((self.apply(op, &pair)?, minus));
                }
                others
                    .pop_front()
                    .or(products.pop_front())
                    .map(|(total, _)| total)
            }
        }
    }
}
