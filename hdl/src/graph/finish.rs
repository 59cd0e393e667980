//! Closing a design: unused nodes go, every node gets a name, and the whole is checked.

use std::collections::HashMap;
use std::panic::Location;

use super::Builder;
use crate::design::{Design, Layout, Node, NodeId, Offset, Source, StageKind};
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
        if design.inputs.is_empty() || design.outputs.is_empty() {
            return refuse(Location::caller(), "a design needs an input and an output");
        }
        if design.tables.iter().any(|table| table.words.is_empty()) {
            return refuse(Location::caller(), "a table needs a column");
        }
        remove_unused(&mut design);
        sort_constant_tables(&mut design);
        name_after_users(&mut design);
        if matches!(design.layout, Layout::Image { .. }) {
            check_empty_cells(&design)?;
            check_sparse_stage(&design)?;
        }
        Ok(design)
    }
}

fn refuse<T>(location: &'static Location<'static>, cause: &str) -> Result<T, Error> {
    let cause = cause.into();
    Err(Error::Graph { location, cause })
}

/// The nodes that something other than a node refers to.
fn roots(design: &mut Design) -> Vec<&mut NodeId> {
    let mut roots: Vec<_> = design.results.iter_mut().collect();
    roots.extend(design.sparse.as_mut().map(|sparse| &mut sparse.guard));
    for stage in &mut design.stages {
        if let StageKind::Iterate(body) = &mut stage.kind {
            roots.extend(body.initial.iter_mut().chain(&mut body.next));
            roots.extend([&mut body.skip, &mut body.done]);
        }
    }
    roots
}

pub(crate) fn remove_unused(design: &mut Design) {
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

/// For each node, the earliest named one that it helps to compute, by steps that `leads_to` allows.
fn owners(design: &Design, leads_to: impl Fn(&Node, &Node) -> bool) -> Vec<usize> {
    let mut owners = vec![usize::MAX; design.nodes.len()];
    for (index, node) in design.nodes.iter().enumerate().rev() {
        if !node.name.is_empty() {
            owners[index] = index;
        }
        for &operand in &node.operands {
            if leads_to(design.node(operand), node) {
                owners[operand.index()] = owners[operand.index()].min(owners[index]);
            }
        }
    }
    owners
}

/// An unnamed node is called after what it helps to compute in its block, or else after the block.
/// An overflow is called after the value that was narrowed.
fn name_after_users(design: &mut Design) {
    let tests = (0..design.stages.len()).flat_map(|stage| design.overflow_tests(stage));
    let narrowed: HashMap<_, _> = tests.map(|(value, test)| (test, value)).collect();
    let subject = |id: NodeId| match narrowed.get(&id) {
        Some(value) if !design.node(id).is_named => value.index(),
        _ => id.index(),
    };
    let name = |owner: usize| Some(design.nodes.get(owner)?.name.as_str());
    let far = owners(design, |_, _| true);
    let near = owners(design, |node, user| {
        node.block == user.block && !matches!(user.source, Source::Read { .. })
    });
    let flags: Vec<String> = (design.flags.iter())
        .map(|flag| name(far[subject(flag.node)]).unwrap_or("value").into())
        .collect();
    let mut names: Vec<String> = Vec::new();
    for (id, node) in design.node_ids().zip(&design.nodes) {
        let block = node.block.map(|block| design.blocks[block].name.as_str());
        let owner = name(near[subject(id)]).or(block);
        let owner = owner.unwrap_or(&design.stages[node.stage].name);
        names.push(match node.source {
            _ if !node.name.is_empty() => node.name.clone(),
            Source::Apply(op) => format!("{owner}_{}", op.mnemonic()),
            Source::Neighbour(_) => names[node.operands[0].index()].clone(),
            _ => owner.into(),
        });
    }
    (design.flags.iter_mut().zip(flags)).for_each(|(flag, name)| flag.name = name);
    (design.nodes.iter_mut().zip(names)).for_each(|(node, name)| node.name = name);
}

/// Software visits only the cells that hold something, and hardware all. They agree only if an
/// empty cell gives nothing, whatever its neighbours and tables hold.
fn check_empty_cells(design: &Design) -> Result<(), Error> {
    let ranges = design.ranges_if_zero(|_, node| matches!(node.source, Source::Input(_)));
    let seen_by_neighbours = design.nodes.iter().filter_map(|node| match node.source {
        Source::Neighbour(Offset::NONE) => None,
        Source::Neighbour(_) => Some(&node.operands[0]),
        _ => None,
    });
    let mut shown = seen_by_neighbours.chain(&design.results);
    let Some(&id) = shown.find(|id| ranges[id.index()] != Range::point(0)) else {
        return Ok(());
    };
    let Node { name, location, .. } = design.node(id);
    let cause = format!("`{name}` is not proven to be 0 in an empty cell");
    refuse(location, &cause)
}

/// Hardware visits only the cells of a sparse stage in which its guard holds.
fn check_sparse_stage(design: &Design) -> Result<(), Error> {
    let Some(sparse) = design.sparse else {
        return Ok(());
    };
    let (stage, ranges) = (
        design.node(sparse.guard).stage,
        design.ranges_if_zero(|id, _| id == sparse.guard),
    );
    let is_read_twice = |table: usize| {
        design.tables[table].kind == TableKind::PerCell
            && design.readers(table).any(|reader| reader == stage)
            && !design.is_read_sparsely(table)
    };
    let is_zero = |id: &NodeId| ranges[id.index()] == Range::point(0);
    let cause = if stage + 1 < design.stages.len() {
        "a sparse stage must be the last"
    } else if !design.results.iter().all(is_zero) {
        "a result is not proven to be 0 where the guard does not hold"
    } else if (0..design.tables.len()).any(is_read_twice) {
        "a sparse stage cannot share a table of cells with another stage"
    } else {
        return Ok(());
    };
    refuse(design.stages[stage].location, cause)
}
