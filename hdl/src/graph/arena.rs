//! The nodes of a design under construction: shared, simplified and given ranges as they come.

use std::collections::HashMap;
use std::panic::Location;

use crate::design::{Design, Layout, Node, NodeId, Offset, Source};
use crate::range::Range;
use crate::{Error, Op, Width};

#[derive(Debug)]
pub(super) struct Arena {
    pub design: Design,
    /// Flags that were raised and not yet taken.
    pub flags: Vec<NodeId>,
    /// The innermost block that is open.
    pub block: Option<usize>,
    pub error: Option<Error>,
    /// A rough time at which each node is ready, so that sums take late terms last.
    pub readiness: Vec<u32>,
    known: HashMap<(usize, Source, Vec<NodeId>), NodeId>,
}

impl Arena {
    pub fn new(name: &str, layout: Layout) -> Self {
        let design = Design {
            name: name.into(),
            layout,
            inputs: Vec::new(),
            outputs: Vec::new(),
            results: Vec::new(),
            counters: Vec::new(),
            flags: Vec::new(),
            tables: Vec::new(),
            stages: Vec::new(),
            blocks: Vec::new(),
            nodes: Vec::new(),
            notes: Vec::new(),
            screen: None,
            shuffle: None,
            sparse: None,
            interface: Default::default(),
            hash: Default::default(),
        };
        Self {
            design,
            flags: Vec::new(),
            block: None,
            error: None,
            readiness: Vec::new(),
            known: HashMap::new(),
        }
    }

    pub fn fail(&mut self, location: &'static Location<'static>, cause: String) {
        self.error.get_or_insert(Error::Graph { location, cause });
    }

    pub fn range(&self, node: NodeId) -> Range {
        self.design.node(node).range
    }

    pub fn stage(&self) -> usize {
        self.design.stages.len() - 1
    }

    #[track_caller]
    pub fn intern(
        &mut self,
        stage: usize,
        source: Source,
        operands: &[NodeId],
        range: Range,
        fraction: i32,
    ) -> NodeId {
        let (stage, source, operands) = match range.constant() {
            Some(value) => (0, Source::Constant(value), Vec::new()),
            None => (stage, source, operands.to_vec()),
        };
        let key = (stage, source, operands.clone());
        if let Some(&node) = self.known.get(&key) {
            return node;
        }
        let same_stage = operands
            .iter()
            .filter(|&&id| self.design.node(id).stage == stage);
        let start = same_stage.fold(0, |start, id| start.max(self.readiness[id.index()]));
        let cost = match source {
            Source::Apply(Op::Multiply) => 8,
            Source::Apply(Op::Add | Op::Subtract | Op::Less | Op::BitLength)
            | Source::Read { .. } => 4,
            Source::Apply(_) => 1,
            _ => 0,
        };
        self.readiness.push(start + cost);
        let node = NodeId(self.design.nodes.len() as u32);
        self.design.nodes.push(Node {
            source,
            operands,
            stage,
            block: self.block,
            name: String::new(),
            is_named: false,
            fraction,
            location: Location::caller(),
            range,
        });
        self.known.insert(key, node);
        node
    }

    /// The node through which `stage` sees `id`.
    #[track_caller]
    pub fn bring_to(&mut self, stage: usize, id: NodeId) -> NodeId {
        let node = self.design.node(id);
        if node.stage == stage || node.range.constant().is_some() {
            return id;
        }
        if self.design.stages[node.stage].body().is_some() {
            let cause = "a value of a pass is used outside it; make it part of the state";
            self.fail(Location::caller(), cause.into());
            return id;
        }
        match self.design.layout {
            Layout::Items { .. } => id,
            Layout::Image { .. } => self.neighbour_in(stage, id, Offset::NONE),
        }
    }

    /// `id`, of an earlier stage, as the window `stage` sees it at `offset`.
    #[track_caller]
    pub fn neighbour_in(&mut self, stage: usize, id: NodeId, offset: Offset) -> NodeId {
        let before = self.bring_to(stage - 1, id);
        let range = self.range(before).union(Range::point(0));
        let fraction = self.design.node(before).fraction;
        self.intern(stage, Source::Neighbour(offset), &[before], range, fraction)
    }

    #[track_caller]
    pub fn apply(&mut self, op: Op, operands: &[NodeId], fraction: i32) -> NodeId {
        let (stage, mut ids) = (self.stage(), Vec::new());
        for &operand in operands {
            ids.push(self.bring_to(stage, operand));
        }
        // One order for both spellings, with a constant second.
        if op.commutes() {
            ids.sort_by_key(|&id| (self.range(id).constant().is_some(), id));
        }
        let ranges: Vec<_> = ids.iter().map(|&id| self.range(id)).collect();
        let constants: Option<Vec<_>> = ranges.iter().map(|range| range.constant()).collect();
        let mut range = self.refined_range(op, &ids, &ranges);
        if !range.width().is_valid() {
            let (name, bits) = (op.mnemonic(), range.width().signed_bits());
            let cause = format!("this {name} needs {bits} bits, and 64 is the most");
            self.fail(Location::caller(), cause);
            range = Width::BIT.into();
        } else if let Some(mut values) = constants {
            values.resize(3, 0);
            range = Range::point(op.evaluate(values[0], values[1], values[2]));
        }
        if range.constant().is_none() {
            if let Some(same) = identity(op, &ids, &ranges) {
                return same;
            }
            if let (Op::Multiply, Some(factor @ 1..)) =
                (op, ranges.get(1).and_then(|r| r.constant()))
                && factor.count_ones() == 1
            {
                let places = factor.ilog2().into();
                let places = self.intern(0, Source::Constant(places), &[], Range::point(places), 0);
                return self.apply(Op::ShiftLeft(range.width()), &[ids[0], places], fraction);
            }
        }
        self.intern(stage, Source::Apply(op), &ids, range, fraction)
    }

    /// Intervals alone miss that a square is not negative, that a value equals itself, and what a minimum or maximum is.
    fn refined_range(&self, op: Op, ids: &[NodeId], ranges: &[Range]) -> Range {
        let range = op.range(ranges);
        match (op, ids) {
            (Op::Multiply, [a, b]) if a == b => Range::new(range.min.max(0), range.max),
            (Op::Equal, [a, b]) if a == b => Range::point(1),
            (Op::Less, [a, b]) if a == b => Range::point(0),
            (Op::Select, &[condition, then, otherwise]) => {
                let condition = self.design.node(condition);
                let (b, c) = (ranges[1], ranges[2]);
                if condition.source != Source::Apply(Op::Less) {
                    range
                } else if condition.operands == [then, otherwise] {
                    Range::new(b.min.min(c.min), b.max.min(c.max))
                } else if condition.operands == [otherwise, then] {
                    Range::new(b.min.max(c.min), b.max.max(c.max))
                } else {
                    range
                }
            }
            _ => range,
        }
    }
}

/// The operand that an operation leaves unchanged, if there is one.
fn identity(op: Op, ids: &[NodeId], ranges: &[Range]) -> Option<NodeId> {
    let second = ranges.get(1).and_then(|range| range.constant());
    let unchanged = match op {
        Op::Add | Op::Subtract | Op::Xor | Op::ShiftRight => second == Some(0),
        Op::Multiply => second == Some(1),
        Op::Or => second == Some(0) || ids[0] == ids[1],
        Op::And => (second == Some(1) && ranges[0].within(Width::BIT.into())) || ids[0] == ids[1],
        Op::ShiftLeft(width) => second == Some(0) && ranges[0].within(width.into()),
        Op::Wrap(width) | Op::Saturate(width) => ranges[0].within(width.into()),
        Op::Select => {
            return match ranges[0].constant() {
                Some(0) => Some(ids[2]),
                Some(_) => Some(ids[1]),
                None => (ids[1] == ids[2]).then_some(ids[1]),
            };
        }
        Op::Less | Op::Equal | Op::BitLength | Op::Overflows(_) => false,
    };
    unchanged.then_some(ids[0])
}
