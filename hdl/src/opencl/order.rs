//! Orders a stage's nodes so that few values are alive at once.
//!
//! A graph is built in an order that costs hardware nothing: its overflow flags, for one, are all joined
//! at the end. A GPU's compiler keeps to that order, and runs out of registers.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::c::Carrier;
use crate::{Design, Loop, NodeId};

/// The graph's own order, but that a node comes as soon as it can if it frees as many registers as it takes.
pub(super) fn frugal(design: &Design, stage: usize) -> Vec<NodeId> {
    let own = || design.stage_nodes(stage).map(|(id, _)| id);
    let mut order = Order {
        design,
        readers: own().map(|id| (id, Vec::new())).collect(),
        lasting: lasting(design, stage),
        placed: HashSet::new(),
    };
    for id in own() {
        for operand in Vec::from_iter(order.operands(id)) {
            order.readers.entry(operand).or_default().push(id);
        }
    }
    let mut ordered = Vec::new();
    for due in own() {
        let mut candidates = vec![due];
        while let Some(id) = candidates.pop() {
            if (id == due || order.is_free(id)) && order.placed.insert(id) {
                ordered.push(id);
                let last_readers = order
                    .operands(id)
                    .filter_map(|operand| order.last_reader(operand));
                candidates.extend(last_readers.chain(order.readers[&id].iter().rev().copied()));
            }
        }
    }
    ordered
}

/// What is read after the stage's nodes.
fn lasting(design: &Design, stage: usize) -> HashSet<NodeId> {
    let stages = design.stages();
    let loops = stages[stage..].iter().filter_map(|own| own.body());
    let of_loops = loops.flat_map(Loop::nodes).copied();
    let later = (stage + 1..stages.len()).flat_map(|later| design.stage_operands(later));
    later
        .chain(of_loops)
        .chain(design.results().iter().copied())
        .collect()
}

struct Order<'a> {
    design: &'a Design,
    /// Of each node of the stage, within it.
    readers: HashMap<NodeId, Vec<NodeId>>,
    lasting: HashSet<NodeId>,
    placed: HashSet<NodeId>,
}

impl Order<'_> {
    /// Those that are made in the stage.
    fn operands(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let operands = self.design.node(id).operands.iter().copied().unique();
        operands.filter(|operand| self.readers.contains_key(operand))
    }

    /// The one node for which a value is still alive.
    fn last_reader(&self, id: NodeId) -> Option<NodeId> {
        let waiting = self.readers[&id]
            .iter()
            .filter(|reader| !self.placed.contains(reader));
        waiting
            .copied()
            .exactly_one()
            .ok()
            .filter(|_| !self.lasting.contains(&id))
    }

    fn is_free(&self, id: NodeId) -> bool {
        let bits = |id: NodeId| Carrier::of(self.design.node(id).width()) as u32;
        let ended = self
            .operands(id)
            .filter(|&operand| self.last_reader(operand) == Some(id));
        self.operands(id)
            .all(|operand| self.placed.contains(&operand))
            && ended.map(bits).sum::<u32>() >= bits(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Builder, Format};

    fn most_alive(design: &Design, order: &[NodeId]) -> usize {
        let alive = |done: usize| {
            let later = order[done..]
                .iter()
                .flat_map(|&id| &design.node(id).operands);
            later
                .filter(|id| order[..done].contains(id))
                .unique()
                .count()
        };
        (0..order.len()).map(alive).max().unwrap()
    }

    #[test]
    fn flags_are_joined_as_they_are_made() {
        let (graph, format) = (
            Builder::for_items("chain", "only", 1),
            Format::unsigned(12, 0),
        );
        let mut value = graph.input("x", format, "");
        let step = |limit: i64| {
            value = (value * value + 1).wrap(format);
            value.lt(limit)
        };
        let flags = Vec::from_iter((100..140).map(step));
        let any = flags.into_iter().reduce(|a, b| a | b).unwrap();
        graph.output("any", Format::BIT, "", any);
        let design = graph.finish().unwrap();

        let own = Vec::from_iter(design.stage_nodes(0).map(|(id, _)| id));
        let ordered = frugal(&design, 0);
        assert!(ordered.iter().sorted().eq(&own));
        for (position, &id) in ordered.iter().enumerate() {
            let operands = &design.node(id).operands;
            assert!(!operands.iter().any(|id| ordered[position..].contains(id)));
        }
        assert!(most_alive(&design, &own) >= 40);
        assert!(most_alive(&design, &ordered) <= 3);
    }
}
