//! What a module calls its nets and memories. A name depends on nothing outside the module but where
//! the net comes from, so blocks that do the same have the same text.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::hardware::netlist::{BlockId, Blocks, MemoryId, NetId, Netlist, Place};
use crate::names::{identifier, is_keyword};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Named {
    Net(NetId),
    Memory(MemoryId),
    /// The row of a shifter that takes its amount from this bit up.
    Row(NetId, u32),
}

/// Gives each a name that none of `taken` has.
pub(super) fn assign(
    netlist: &Netlist,
    module: BlockId,
    things: impl Iterator<Item = Named>,
    mut taken: HashSet<String>,
) -> BTreeMap<Named, String> {
    let origin = |thing| match thing {
        Named::Net(id) | Named::Row(id, _) => (&netlist.nets[id.0].name, netlist.nets[id.0].place),
        Named::Memory(id) => (&netlist.memories[id.0].name, netlist.memories[id.0].place),
    };
    let plain = |thing| {
        let (name, place) = origin(thing);
        let prefix = prefix(&netlist.blocks, module, place);
        let suffix = match thing {
            Named::Row(_, bit) => format!("_by{}", 1 << bit),
            _ => String::new(),
        };
        (thing, identifier(&format!("{prefix}_{name}{suffix}")))
    };
    let mut names: BTreeMap<_, _> = things.map(plain).collect();
    let mut counts: HashMap<_, _> = taken.iter().map(|name| (name.clone(), 1)).collect();
    for name in names.values() {
        *counts.entry(name.clone()).or_insert(0) += 1;
    }
    let mut numbers = HashMap::new();
    for (&thing, name) in &mut names {
        let branch = branch(&netlist.blocks, module, origin(thing).1.block);
        if let Some(branch) = branch.filter(|_| counts[name] > 1) {
            *name = identifier(&format!("{branch}_{name}"));
        }
        let (base, number) = (name.clone(), numbers.entry(name.clone()).or_insert(0));
        while is_keyword(name) || !taken.insert(name.clone()) {
            *number += 1;
            *name = format!("{base}_n{number}");
        }
    }
    names
}

/// Names a net's unit, or its lane as the module sees it.
fn prefix(blocks: &Blocks, module: BlockId, place: Place) -> String {
    let origin = &blocks[place.block];
    let lanes = blocks[module].lanes.clone().unwrap_or(0..usize::MAX);
    match place.lane {
        _ if origin.is_unit() && place.block != module => origin.name.clone(),
        Some(lane) if lane < lanes.start => format!("left{}", lanes.start - lane),
        Some(lane) if lane >= lanes.end => format!("right{}", lane + 1 - lanes.end),
        Some(lane) if lanes.len() > 1 => format!("lane{}", lane - lanes.start),
        _ => String::new(),
    }
}

/// The block in which the way from the module to `origin` turns down.
fn branch(blocks: &Blocks, module: BlockId, origin: BlockId) -> Option<&str> {
    let common = blocks.common(module, origin);
    let way = blocks.upwards(origin).take_while(|&id| id != common);
    let branch = &blocks[way.last()?];
    (branch.lanes == blocks[common].lanes).then_some(&branch.name)
}
