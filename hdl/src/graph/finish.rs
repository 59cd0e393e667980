//! Closing a design: unused nodes go, every node gets a name, and the whole is checked.

use std::collections::HashMap;
use std::panic::Location;

use super::Builder;
use crate::design::{Design, Layout, NodeId, Offset, Source, StageKind};
use crate::range::Range;
use crate::{Error, TableKind};

impl Builder {
    /// The design, or the first fault in it.
    #[track_caller]
    pub fn finish(self) -> Result<Design, Error> {
        self.require_flags_taken();
        let arena = self.arena.into_inner();
        if let Some(error) = arena.error {
            return Err(error);
        }
        let mut design = arena.design;
        let whole = |cause: &str, location| {
            Err(Error::Graph {
                location,
                cause: cause.into(),
            })
        };
        if design.inputs.is_empty() || design.outputs.is_empty() {
            return whole("a design needs an input and an output", Location::caller());
        }
        if design.tables.iter().any(|table| table.words.is_empty()) {
            return whole("a table needs a column", Location::caller());
        }
        remove_unused(&mut design);
        sort_constant_tables(&mut design);
        name_after_users(&mut design);
        if matches!(design.layout, Layout::Image { .. }) {
            check_empty_cells(&design)?;
        }
        Ok(design)
    }
}

/// The nodes that something other than a node refers to.
fn roots(design: &mut Design) -> Vec<&mut NodeId> {
    let mut roots: Vec<_> = design.results.iter_mut().collect();
    for stage in &mut design.stages {
        if let StageKind::Iterate(body) = &mut stage.kind {
            roots.extend(body.initial.iter_mut().chain(&mut body.next));
            roots.extend([&mut body.skip, &mut body.done]);
        }
    }
    roots
}

fn remove_unused(design: &mut Design) {
    let mut used = vec![false; design.nodes.len()];
    for root in roots(design) {
        used[root.index()] = true;
    }
    for (index, node) in design.nodes.iter().enumerate().rev() {
        if used[index] {
            node.operands
                .iter()
                .for_each(|operand| used[operand.index()] = true);
        }
    }
    design.flags.retain(|flag| used[flag.node.index()]);
    design.flags.sort_by_key(|flag| flag.node);
    design.flags.dedup_by_key(|flag| flag.node);
    let mut moved_to = Vec::new();
    for (mut node, used) in std::mem::take(&mut design.nodes).into_iter().zip(used) {
        moved_to.push(NodeId(design.nodes.len() as u32));
        if used {
            node.operands
                .iter_mut()
                .for_each(|operand| *operand = moved_to[operand.index()]);
            design.nodes.push(node);
        }
    }
    for root in roots(design) {
        *root = moved_to[root.index()];
    }
    for flag in &mut design.flags {
        flag.node = moved_to[flag.node.index()];
    }
}

/// They come in the order of their first use, on which a program's buffers must not depend.
fn sort_constant_tables(design: &mut Design) {
    let before = design.tables.clone();
    let places = (0..before.len()).filter(|&table| before[table].kind == TableKind::Constant);
    let mut sorted = Vec::from_iter(places.clone());
    sorted.sort_by_key(|&table| &before[table].words[0].constants);
    let mut moved_to = Vec::from_iter(0..before.len());
    for (place, table) in places.zip(sorted) {
        (design.tables[place], moved_to[table]) = (before[table].clone(), place);
    }
    for node in &mut design.nodes {
        if let Source::Read { table, .. } = &mut node.source {
            *table = moved_to[*table];
        }
    }
}

/// An unnamed node is called after the earliest named value that it helps to compute.
fn name_after_users(design: &mut Design) {
    const NONE: usize = usize::MAX;
    let mut owner = vec![NONE; design.nodes.len()];
    for (index, node) in design.nodes.iter().enumerate().rev() {
        if !node.name.is_empty() {
            owner[index] = index;
        }
        for operand in &node.operands {
            owner[operand.index()] = owner[operand.index()].min(owner[index]);
        }
    }
    name_flags(design, &owner);
    for (index, owner) in owner
        .into_iter()
        .enumerate()
        .filter(|&(index, owner)| index != owner)
    {
        let node = &design.nodes[index];
        let owner = design.nodes.get(owner).map_or("value", |owner| &owner.name);
        design.nodes[index].name = match node.source {
            Source::Apply(op) => format!("{owner}_{}", op.mnemonic()),
            Source::Neighbour(_) => design.node(node.operands[0]).name.clone(),
            _ => owner.into(),
        };
    }
}

/// An overflow is called after the value that was narrowed.
fn name_flags(design: &mut Design, owner: &[usize]) {
    let tests = (0..design.stages.len()).flat_map(|stage| design.overflow_tests(stage));
    let narrowed: HashMap<_, _> = tests.map(|(value, test)| (test, value)).collect();
    for flag in &mut design.flags {
        let is_named = design.nodes[flag.node.index()].is_named;
        let value = narrowed.get(&flag.node).filter(|_| !is_named);
        let owner = design.nodes.get(owner[value.unwrap_or(&flag.node).index()]);
        flag.name = owner.map_or("value", |owner| &owner.name).into();
    }
}

/// Software visits only the cells that hold something, and hardware all. They agree only if an
/// empty cell gives nothing, whatever its neighbours and tables hold.
fn check_empty_cells(design: &Design) -> Result<(), Error> {
    let ranges = design.ranges_if_zero(|_, node| matches!(node.source, Source::Input(_)));
    let seen_by_neighbours = design.nodes.iter().filter_map(|node| match node.source {
        Source::Neighbour(Offset { cells: 0, lines: 0 }) => None,
        Source::Neighbour(_) => Some(&node.operands[0]),
        _ => None,
    });
    match seen_by_neighbours
        .chain(&design.results)
        .find(|id| ranges[id.index()] != Range::point(0))
    {
        None => Ok(()),
        Some(&id) => {
            let node = design.node(id);
            let cause = format!("`{}` is not proven to be 0 in an empty cell", node.name);
            Err(Error::Graph {
                location: node.location,
                cause,
            })
        }
    }
}
