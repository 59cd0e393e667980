//! Memories that hold many nets side by side, queues of those, and counts of what is under way.

use std::collections::HashMap;

use itertools::Itertools;

use super::store::{join, pack, part};
use crate::hardware::netlist::{MemoryId, NetId, Netlist, RamStyle};
use crate::hardware::pipeline::{CellId, Listing};
use crate::{Op, Width};

/// What may still enter after [`has_room`] has seen its limit.
pub(super) const OVERSHOOT: usize = 6;

/// Nets that are written together, in as few memories as hold them.
pub(super) struct Bundle {
    memories: Vec<MemoryId>,
    /// Each net's memory, and its lowest bit there. A constant has none.
    homes: HashMap<NetId, (usize, u32)>,
}

impl Bundle {
    pub fn write(
        netlist: &mut Netlist,
        (name, rows): (&str, usize),
        [enable, row]: [NetId; 2],
        nets: &[NetId],
    ) -> Self {
        let varying = nets.iter().filter(|&&net| netlist.value(net).is_none());
        let nets = varying.copied().sorted().dedup().collect_vec();
        let (mut memories, mut homes) = (Vec::new(), HashMap::new());
        for word in pack(nets.iter().map(|&net| netlist.width(net)), RamStyle::Block) {
            let mut low = 0;
            for &(field, width) in &word {
                homes.insert(nets[field], (memories.len(), low));
                low += width.bits;
            }
            let fields = Vec::from_iter(word.iter().map(|&(field, _)| nets[field]));
            let word = join(netlist, name, &fields);
            let name = format!("{name}{}", memories.len());
            let memory = netlist.memory(&name, netlist.width(word), rows);
            netlist.write(memory, enable, row, word);
            memories.push(memory);
        }
        Self { memories, homes }
    }

    /// The memories' read ports, and what `nets` were in that row.
    pub fn read(&self, netlist: &mut Netlist, row: NetId, nets: &[NetId]) -> [Vec<NetId>; 2] {
        let port = |&memory: &MemoryId| {
            let name = format!("{}_q", netlist.memories[memory.0].name);
            netlist.read(&name, memory, row, None)
        };
        let ports = Vec::from_iter(self.memories.iter().map(port));
        let field = |&net: &NetId| {
            let Some(&(word, low)) = self.homes.get(&net) else {
                return net;
            };
            let name = netlist.name(net) + "_q";
            part(netlist, &name, ports[word], low, netlist.width(net))
        };
        let values = nets.iter().map(field).collect();
        [ports, values]
    }

    /// The same within a pipeline.
    pub fn cell(&self, listing: &mut Listing, row: CellId, net: NetId) -> CellId {
        let Some(&(word, low)) = self.homes.get(&net) else {
            return listing.steady(net);
        };
        let (name, width) = (listing.netlist.name(net), listing.netlist.width(net));
        let word = listing.read("queued", self.memories[word], row);
        listing.field(&name, word, low, width)
    }
}

/// A row of a ring, which a reset makes 0.
pub(super) fn pointer(netlist: &mut Netlist, name: &str, rows: usize) -> NetId {
    netlist.state(name, Width::to_index(rows), Some(0))
}

/// Moves a [`pointer`] on with each `step`, and says whether it is at the last row.
pub(super) fn advance(netlist: &mut Netlist, pointer: NetId, rows: usize, step: NetId) -> NetId {
    let wraps = netlist.equals("wraps", pointer, rows as i64 - 1);
    netlist.count_until(pointer, wraps, step);
    wraps
}

/// First in, first out. Its user keeps it from ever being full.
pub(super) struct Queue {
    /// What was taken last, from the cycle after that.
    pub values: Vec<NetId>,
    pub is_filled: NetId,
    pub head: NetId,
    pub tail: NetId,
    rows: usize,
    ports: Vec<NetId>,
}

impl Queue {
    pub fn new(
        netlist: &mut Netlist,
        name: &str,
        rows: usize,
        push: NetId,
        nets: &[NetId],
    ) -> Self {
        let [head, tail] =
            ["head", "tail"].map(|end| pointer(netlist, &format!("{name}_{end}"), rows));
        advance(netlist, tail, rows, push);
        let bundle = Bundle::write(netlist, (name, rows), [push, tail], nets);
        let [ports, values] = bundle.read(netlist, head, nets);
        let is_empty = netlist.logic(&format!("{name}_is_empty"), Op::Equal, &[head, tail]);
        Self {
            values,
            is_filled: netlist.not(&format!("{name}_is_filled"), is_empty),
            head,
            tail,
            rows,
            ports,
        }
    }

    pub fn take_when(&self, netlist: &mut Netlist, take: NetId) {
        advance(netlist, self.head, self.rows, take);
        for &port in &self.ports {
            netlist.connect(port, self.head, Some(take));
        }
    }
}

/// Makes the register `level` go up with `up`, and down with each of `downs`.
pub(super) fn follow(netlist: &mut Netlist, level: NetId, up: NetId, downs: &[NetId]) {
    let name = netlist.name(level);
    let less =
        |change, &down| netlist.logic(&format!("{name}_change"), Op::Subtract, &[change, down]);
    let change = downs.iter().fold(up, less);
    let width = netlist.width(level);
    let next = netlist.logic_as(&format!("{name}_next"), Op::Add, &[level, change], width);
    netlist.connect(level, next, None);
}

/// How many have come with `up` and not gone with `downs`, if those are at most `most`.
pub(super) fn level(
    netlist: &mut Netlist,
    name: &str,
    most: usize,
    up: NetId,
    downs: &[NetId],
) -> NetId {
    let level = netlist.state(name, Width::to_index(most + 1), Some(0));
    follow(netlist, level, up, downs);
    level
}

/// Sets the register `room` while `level` is safely below `rows`.
pub(super) fn has_room(netlist: &mut Netlist, room: NetId, level: NetId, rows: usize) {
    let is_low = netlist.logic_with("is_low", Op::Less, level, (rows - OVERSHOOT - 1) as i64);
    netlist.connect(room, is_low, None);
}
