//! Covers a stage's graph with instructions. A value with one user stays in the accumulator.

mod flags;
mod reads;
mod sums;

use std::collections::HashMap;

use flags::Gathering;
use pulsegate_hdl::{Design, NodeId, Offset, Op, Source, Width};

use super::instruction::{Action, Factors, Instruction, Overflow};

const WHOLE: Width = Width::signed(64);

fn is_short(width: Width) -> bool {
    width.max() <= i64::from(i32::MAX)
}

/// A stage's instructions, with the nodes themselves for places.
#[derive(Default)]
pub(super) struct Selection {
    pub instructions: Vec<Instruction<NodeId>>,
    pub offsets: Vec<Offset>,
    pub flag_registers: u32,
    /// The table of each cursor, and the node that has its row.
    pub cursors: Vec<(usize, NodeId)>,
}

struct Selector<'d> {
    design: &'d Design,
    stage: usize,
    stores: &'d HashMap<NodeId, u32>,
    users: Vec<u32>,
    /// The node's instructions were emitted, or it needs none.
    is_done: Vec<bool>,
    gatherings: HashMap<NodeId, Gathering>,
    flag_of: HashMap<NodeId, u32>,
    /// What the accumulator holds, or is about to be loaded with.
    held: Option<NodeId>,
    load: Option<NodeId>,
    selection: Selection,
}

/// `wanted` are saved whatever uses them. `stores` has the earlier values that neighbours see.
pub(super) fn select(
    design: &Design,
    stage: usize,
    wanted: &[NodeId],
    stores: &HashMap<NodeId, u32>,
) -> Selection {
    let mut users = vec![0; design.nodes().len()];
    let mut is_done = vec![true; users.len()];
    for (id, node) in design.stage_nodes(stage) {
        node.operands
            .iter()
            .for_each(|operand| users[operand.index()] += 1);
        is_done[id.index()] = matches!(node.source, Source::Input(_) | Source::State(_));
    }
    wanted.iter().for_each(|id| users[id.index()] += 2);
    let (gatherings, flag_of, held, load, selection) = Default::default();
    let mut selector = Selector {
        design,
        stage,
        stores,
        users,
        is_done,
        gatherings,
        flag_of,
        held,
        load,
        selection,
    };
    selector.gather_flags();
    for (id, _) in design.stage_nodes(stage) {
        if selector.users[id.index()] > 1 && selector.quad_of(id).is_none() {
            selector.save(id);
        }
    }
    wanted.iter().for_each(|&id| selector.save(id));
    selector.selection
}

impl Selector<'_> {
    fn constant(&self, id: NodeId) -> Option<i64> {
        match self.design.node(id).source {
            Source::Constant(value) => Some(value),
            _ => None,
        }
    }

    fn width(&self, id: NodeId) -> Width {
        self.design.node(id).format().width
    }

    fn is_inner(&self, id: NodeId) -> bool {
        self.users[id.index()] == 1 && !self.is_done[id.index()] && self.quad_of(id).is_none()
    }

    /// The operation and operands of a node that only its user needs.
    fn inner(&self, id: NodeId) -> Option<(Op, &[NodeId])> {
        match self.design.node(id).source {
            Source::Apply(op) if self.is_inner(id) => Some((op, &self.design.node(id).operands)),
            _ => None,
        }
    }

    /// The value and the amount of an inner shift left by a constant that loses nothing.
    fn shifted(&self, id: NodeId) -> Option<(NodeId, u8)> {
        let (Op::ShiftLeft(width), &[value, amount]) = self.inner(id)? else {
            return None;
        };
        let amount = self.constant(amount)?;
        self.fits_shifted(value, amount, width)
            .then_some((value, amount as u8))
    }

    fn fits_shifted(&self, value: NodeId, amount: i64, width: Width) -> bool {
        let own = self.width(value);
        [own.min(), own.max()].iter().all(|&end| {
            (i128::from(width.min())..=width.max().into()).contains(&(i128::from(end) << amount))
        })
    }

    fn factors(&self, operands: &[NodeId]) -> Factors {
        Factors {
            short: operands.iter().all(|&id| is_short(self.width(id))),
            right: 0,
        }
    }

    fn emit(&mut self, action: Action<NodeId>) {
        self.held = None;
        let load = self.load.take();
        if let Some(last) = self.selection.instructions.last_mut()
            && load.or(last.save).is_none()
            && let Some(both) = last.action.then(action)
        {
            last.action = both;
            return;
        }
        self.selection.instructions.push(Instruction {
            load,
            action,
            save: None,
        });
    }

    /// Makes the node readable as an operand.
    fn save(&mut self, id: NodeId) {
        if self.is_done[id.index()] {
            return;
        }
        if let Some(quad) = self.quad_of(id) {
            return self.fetch(id, quad);
        }
        self.compute(id);
        match self.selection.instructions.last_mut() {
            Some(last) if self.load.is_none() && last.save.is_none() => last.save = Some(id),
            _ => self.selection.instructions.push(Instruction {
                load: self.load.take(),
                action: Action::Keep,
                save: Some(id),
            }),
        }
        self.held = Some(id);
    }

    /// Saves `others`, then brings `first` into the accumulator.
    fn arrange(&mut self, first: NodeId, others: &[NodeId]) {
        others.iter().for_each(|&other| self.save(other));
        if !self.is_inner(first) {
            self.save(first);
            self.load = Some(first).filter(|_| self.held != Some(first));
        } else {
            self.compute(first);
        }
    }

    /// Whether the node is the better one to have in the accumulator.
    fn is_at_hand(&self, id: NodeId) -> bool {
        self.is_inner(id) || self.held == Some(id)
    }

    /// Emits `direct` on `a`, or `swapped` on `b` if that is at hand.
    fn either_way(
        &mut self,
        a: NodeId,
        b: NodeId,
        direct: Action<NodeId>,
        swapped: Action<NodeId>,
    ) {
        let (first, other, action) = if self.is_at_hand(b) && !self.is_inner(a) {
            (b, a, swapped)
        } else {
            (a, b, direct)
        };
        self.arrange(first, &[other]);
        self.emit(action);
    }

    fn compute(&mut self, id: NodeId) {
        self.is_done[id.index()] = true;
        let node = self.design.node(id);
        match node.source {
            Source::Apply(op) => self.apply(id, op, &node.operands),
            Source::Read { table, word } => self.read(table, word, &node.operands),
            Source::Neighbour(offset) => {
                let offsets = &mut self.selection.offsets;
                let known = offsets.iter().position(|&known| known == offset);
                let number = known.unwrap_or(offsets.len()) as u32;
                if known.is_none() {
                    offsets.push(offset);
                }
                self.emit(Action::Neighbour(self.stores[&node.operands[0]], number));
            }
            Source::Input(_) | Source::State(_) | Source::Constant(_) => {
                unreachable!("these have a place from the start")
            }
        }
    }

    fn apply(&mut self, id: NodeId, op: Op, operands: &[NodeId]) {
        let operand = |index: usize| operands[index.min(operands.len() - 1)];
        let (a, b, c) = (operand(0), operand(1), operand(2));
        let factors = self.factors(operands);
        match op {
            Op::Add | Op::Subtract => self.narrow(id, 0, WHOLE, None),
            Op::ShiftRight if let Some(right) = self.constant(b) => {
                self.narrow_inner(a, right as u8, WHOLE, None)
            }
            Op::Wrap(width) if !self.flag_of.contains_key(&id) => {
                self.unary(a, Action::Wrap(0, width))
            }
            Op::Saturate(width) | Op::Wrap(width) => {
                let wraps = op == Op::Wrap(width);
                let flag = self
                    .flag_of
                    .get(&id)
                    .map(|&register| Overflow { register, wraps });
                match self.inner(a) {
                    Some((Op::ShiftRight, &[value, amount]))
                        if let Some(right) = self.constant(amount) =>
                    {
                        self.narrow_inner(value, right as u8, width, flag)
                    }
                    _ => self.narrow_inner(a, 0, width, flag),
                }
            }
            Op::ShiftRight => {
                let (value, left) = self.shifted(a).unwrap_or((a, 0));
                if self.is_inner(value) && left == 0 {
                    self.arrange(a, &[b]);
                    self.emit(Action::ShiftRightBy(b));
                } else {
                    self.arrange(b, &[value]);
                    self.emit(Action::ShiftRightOf(value, left));
                }
            }
            Op::ShiftLeft(width) => {
                let amount = self.constant(b);
                self.arrange(a, &[b]);
                self.emit(amount.map_or(Action::ShiftLeftBy(b), |amount| {
                    Action::Scale(amount as u8, 0)
                }));
                if !amount.is_some_and(|amount| self.fits_shifted(a, amount, width)) {
                    self.emit(Action::Wrap(0, width));
                }
            }
            Op::Or => self.any(id),
            Op::Multiply => self.either_way(
                a,
                b,
                Action::Multiply(b, factors),
                Action::Multiply(a, factors),
            ),
            Op::And => self.either_way(a, b, Action::And(b), Action::And(a)),
            Op::Xor => self.either_way(a, b, Action::Xor(b), Action::Xor(a)),
            Op::Less => self.either_way(a, b, Action::Less(b), Action::Greater(a)),
            Op::Equal => self.either_way(a, b, Action::Equal(b), Action::Equal(a)),
            Op::Select if self.is_at_hand(b) => {
                self.arrange(b, &[a, c]);
                self.emit(Action::KeepIf(a, c));
            }
            Op::Select => {
                self.arrange(a, &[b, c]);
                self.emit(Action::Choose(b, c));
            }
            Op::BitLength => self.unary(a, Action::BitLength),
            Op::Overflows(width) => self.unary(a, Action::Overflows(width)),
        }
    }

    fn unary(&mut self, operand: NodeId, action: Action<NodeId>) {
        self.arrange(operand, &[]);
        self.emit(action);
    }
}
