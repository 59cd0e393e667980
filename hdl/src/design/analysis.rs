//! What the backends need to know of a design's graph.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Design, Loop, Node, NodeId, Offset, Shuffle, Source, Verdict};
use crate::range::Range;
use crate::{Op, Width};

impl Design {
    /// For each node, whether a stage other than its own needs it.
    pub fn shared_nodes(&self) -> Vec<bool> {
        let mut shared = vec![false; self.nodes.len()];
        for (index, stage) in self.stages.iter().enumerate() {
            let mut used = Vec::from_iter(self.stage_operands(index));
            used.extend(stage.body().into_iter().flat_map(Loop::nodes));
            if index + 1 == self.stages.len() {
                used.extend(&self.results);
            }
            for id in self.made_before(index, used.into_iter()) {
                shared[id.index()] = true;
            }
        }
        shared
    }

    /// Those of the nodes that a stage before this one computes.
    pub(crate) fn made_before(
        &self,
        stage: usize,
        ids: impl Iterator<Item = NodeId>,
    ) -> BTreeSet<NodeId> {
        ids.filter(|&id| self.node(id).stage < stage && !self.node(id).is_constant())
            .collect()
    }

    /// Each narrowing of a stage that has a test for overflow, with that test.
    pub fn overflow_tests(&self, stage: usize) -> BTreeMap<NodeId, NodeId> {
        let mut tests: HashMap<_, _> = (self.stage_nodes(stage))
            .filter_map(|(id, node)| match node.source {
                Source::Apply(Op::Overflows(width)) => Some(((width, node.operands[0]), id)),
                _ => None,
            })
            .collect();
        let pair = |(id, node): (NodeId, &Node)| match node.source {
            Source::Apply(Op::Saturate(width) | Op::Wrap(width)) => {
                Some((id, tests.remove(&(width, node.operands[0]))?))
            }
            _ => None,
        };
        self.stage_nodes(stage).filter_map(pair).collect()
    }

    /// A condition from the stage before, without which a window stage gives nothing but zeros.
    /// Software need visit only the cells where it holds.
    pub fn guard(&self, stage: usize) -> Option<NodeId> {
        let shared = self.shared_nodes();
        let leaves = |id: NodeId| shared[id.index()] || self.results.contains(&id);
        let conditions = self.stage_nodes(stage).filter(|(_, node)| {
            node.source == Source::Neighbour(Offset::NONE) && node.width() == Width::BIT
        });
        conditions
            .map(|(_, node)| node.operands[0])
            .find(|&condition| {
                let ranges = self.ranges_if_zero(|id, _| id == condition);
                self.stage_nodes(stage)
                    .all(|(id, _)| !leaves(id) || ranges[id.index()] == Range::point(0))
            })
    }

    /// Each node's range in a cell where the chosen nodes are 0.
    pub(crate) fn ranges_if_zero(&self, is_zero: impl Fn(NodeId, &Node) -> bool) -> Vec<Range> {
        let mut ranges: Vec<Range> = Vec::new();
        for (id, node) in self.node_ids().zip(&self.nodes) {
            let operands: Vec<_> = node.operands.iter().map(|id| ranges[id.index()]).collect();
            ranges.push(match node.source {
                _ if is_zero(id, node) => Range::point(0),
                Source::Neighbour(Offset::NONE) => operands[0],
                Source::Apply(op) => op.range(&operands).clamp(node.range),
                _ => node.range,
            });
        }
        ranges
    }

    /// How many lines of an image must follow a line before its results are known.
    pub fn lookahead_lines(&self) -> usize {
        let stages = (0..self.stages.len()).map(|stage| self.stage_lookahead(stage));
        stages.sum::<usize>() + self.shuffle.map_or(0, |_| Shuffle::LINES)
    }

    /// The most lines for which hardware holds a frame back before that.
    pub fn held_lines(&self) -> usize {
        let holding = self.screen.filter(|own| own.verdict == Verdict::SameFrame);
        holding.map_or(0, |screen| screen.lines)
    }

    /// Whether only a sparse stage reads this table, which then needs no memory for each lane.
    pub(crate) fn is_read_sparsely(&self, table: usize) -> bool {
        let mut stages = self.readers(table).peekable();
        stages.peek().is_some() && stages.all(|stage| self.sparse_in(stage).is_some())
    }

    /// The stage of each read of a table.
    pub(crate) fn readers(&self, index: usize) -> impl Iterator<Item = usize> {
        let reads =
            move |node: &&Node| matches!(node.source, Source::Read { table, .. } if table == index);
        self.nodes.iter().filter(reads).map(|node| node.stage)
    }

    pub(crate) fn stage_lookahead(&self, stage: usize) -> usize {
        let ahead = |(_, offset): (_, Offset)| offset.lines.max(0) as usize;
        self.neighbours(stage).map(ahead).max().unwrap_or(0)
    }

    /// Each value of the stage before that a window stage looks at, and where.
    pub(crate) fn neighbours(&self, stage: usize) -> impl Iterator<Item = (NodeId, Offset)> {
        self.stage_nodes(stage)
            .filter_map(|(_, node)| match node.source {
                Source::Neighbour(offset) => Some((node.operands[0], offset)),
                _ => None,
            })
    }

    /// The terms of a tree of sums from left to right, and whether each is subtracted. `opens` says
    /// whether a sum below the root belongs to the tree.
    pub fn terms(
        &self,
        root: NodeId,
        mut opens: impl FnMut(NodeId) -> bool,
    ) -> Vec<(NodeId, bool)> {
        let (mut terms, mut open) = (Vec::new(), vec![(root, false)]);
        while let Some((id, minus)) = open.pop() {
            let node = self.node(id);
            match node.source {
                Source::Apply(op @ (Op::Add | Op::Subtract)) if id == root || opens(id) => {
                    open.push((node.operands[1], minus ^ (op == Op::Subtract)));
                    open.push((node.operands[0], minus));
                }
                _ => terms.push((id, minus)),
            }
        }
        terms
    }
}
