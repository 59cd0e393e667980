//! The datapath cut into small parts, most of which recur. Synthesising each distinct part once
//! takes minutes where the whole takes an hour.
//!
//! A part is a net with everything that only it uses, or a memory with its ports.

use std::collections::{HashMap, HashSet};

use super::demand::{demanded_bits, mask_of};
use super::modules::Library;
use super::netlist::{Driver, InputPin, MemoryId, NetId, Netlist, OutputPin, RamStyle};
use super::printer;
use crate::{Op, Width};

/// A distinct part, as the body of a module with the ports `clock`, `reset`, `in_data` and `out_data`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Shape {
    pub body: String,
    pub input_bits: u32,
    pub output_bits: u32,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Part {
    /// Its position in [`Parts::shapes`].
    pub shape: usize,
    /// Its stage, if it has one.
    pub stage: Option<usize>,
    /// The innermost of the design's blocks that holds all who use it.
    pub block: Option<usize>,
    /// The earlier parts that feed it within the same clock cycle, each with the bit of `in_data` from which its output lies.
    pub after: Vec<(usize, u32)>,
    /// It is a multiplier with the registers and the adder that a DSP slice has.
    pub is_dsp: bool,
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Parts {
    pub shapes: Vec<Shape>,
    pub parts: Vec<Part>,
    /// The Verilog of the modules that shapes instantiate.
    pub modules: String,
}

struct Cutter<'a> {
    netlist: &'a Netlist,
    demand: Vec<u64>,
    is_root: Vec<bool>,
    is_in_dsp: Vec<bool>,
}

/// One part while it is copied.
#[derive(Default)]
struct Copy {
    netlist: Netlist,
    nets: HashMap<NetId, NetId>,
    /// The nets that enter, each with its first bit.
    leaves: Vec<(NetId, u32)>,
    input_bits: u32,
}

pub(super) fn source(netlist: &Netlist, mut net: NetId) -> NetId {
    while netlist.is_wiring(net) {
        net = netlist.driver(net).inputs()[0];
    }
    net
}

/// For each net, the nets that use it, seen through wiring. An output or a write counts as `None`.
pub(super) fn users(netlist: &Netlist, demand: &[u64]) -> Vec<Vec<Option<NetId>>> {
    let mut users = vec![Vec::new(); netlist.nets.len()];
    let mut note = |net: NetId, user| {
        let users = &mut users[source(netlist, net).0];
        if users.last() != Some(&user) {
            users.push(user);
        }
    };
    let is_built = |&id: &NetId| demand[id.0] != 0 && !netlist.is_wiring(id);
    for id in netlist.ids().filter(is_built) {
        for input in netlist.driver(id).inputs() {
            note(input, Some(id));
        }
    }
    let writes = netlist.memories.iter().filter_map(|memory| memory.write);
    let outputs = netlist.outputs.iter().map(|output| output.net);
    for net in writes.flatten().chain(outputs) {
        note(net, None);
    }
    users
}

/// For each net, whether a DSP slice holds it. A slice has two registers for each factor.
pub(super) fn in_dsps(netlist: &Netlist, users: &[Vec<Option<NetId>>]) -> Vec<bool> {
    let mut is_in_dsp = vec![false; netlist.nets.len()];
    for net in netlist.dsps.iter().flatten() {
        is_in_dsp[net.0] = true;
    }
    for &factor in netlist.dsps.iter().flat_map(|nets| &nets[..2]) {
        let before = source(netlist, netlist.driver(factor).inputs()[0]);
        let is_plain = matches!(netlist.driver(before), Driver::Register { reset: None, .. });
        is_in_dsp[before.0] |= is_plain && users[before.0].len() == 1;
    }
    is_in_dsp
}

impl Parts {
    pub(super) fn new(netlist: &Netlist) -> Self {
        let demand = demanded_bits(netlist);
        let users = users(netlist, &demand);
        let is_register = |net| matches!(netlist.driver(net), Driver::Register { .. });
        let is_in_dsp = in_dsps(netlist, &users);
        let results: HashSet<_> = netlist.dsps.iter().filter_map(|nets| nets.last()).collect();
        let is_root = |id: NetId| match users[id.0][..] {
            _ if is_in_dsp[id.0] => results.contains(&id),
            [Some(user)] if is_in_dsp[user.0] => true,
            // Registers in a row may become a shift register.
            [Some(user)] if is_register(id) => {
                let before = source(netlist, netlist.driver(id).inputs()[0]);
                !(user > id
                    && is_register(user)
                    && !matches!(netlist.nets[before.0].driver, Driver::Logic(..)))
            }
            [Some(user)] => match netlist.nets[user.0].driver {
                // Yosys shares an UltraRAM's port only if it sees that reads and writes take turns.
                Driver::Read { memory, enable, .. } => {
                    enable != Some(id) || netlist.memories[memory.0].style != RamStyle::Ultra
                }
                _ => false,
            },
            _ => true,
        };
        let is_root = netlist.ids().map(is_root).collect();
        Cutter {
            netlist,
            demand,
            is_root,
            is_in_dsp,
        }
        .cut()
    }
}

impl Cutter<'_> {
    fn cut(&self) -> Parts {
        let mut roots = Vec::new();
        let mut ports: Vec<Vec<NetId>> = vec![Vec::new(); self.netlist.memories.len()];
        let mut clocked = Vec::new();
        for id in self.netlist.ids().filter(|id| self.demand[id.0] != 0) {
            match self.netlist.driver(id) {
                Driver::Read { memory, .. } => ports[memory.0].push(id),
                _ if !self.is_root[id.0] || self.netlist.is_wiring(id) => {}
                Driver::Logic(..) => roots.push(vec![id]),
                Driver::Register { .. } => clocked.push(vec![id]),
                _ => {}
            }
        }
        let part_of: HashMap<_, _> = roots.iter().map(|nets| nets[0]).zip(0..).collect();
        roots.extend(clocked);
        roots.extend(ports.into_iter().filter(|nets| !nets.is_empty()));

        let (mut parts, mut known) = (Parts::default(), HashMap::new());
        let mut library = Library::default();
        for nets in roots {
            let (shape, leaves) = self.copy(&nets, &mut library);
            let shape = *known.entry(shape).or_insert_with_key(|shape| {
                parts.shapes.push(shape.clone());
                parts.shapes.len() - 1
            });
            parts.parts.push(Part {
                shape,
                is_dsp: self.is_in_dsp[nets[0].0],
                stage: self.netlist.block_of(nets[0]).stage,
                block: self.netlist.block_of(nets[0]).label,
                after: leaves
                    .iter()
                    .filter_map(|(leaf, low)| Some((*part_of.get(leaf)?, *low)))
                    .collect(),
            });
        }
        parts.modules = library.files.into_iter().map(|file| file.text).collect();
        parts
    }

    fn copy(&self, roots: &[NetId], library: &mut Library) -> (Shape, Vec<(NetId, u32)>) {
        let mut copy = Copy {
            netlist: Netlist::new(self.netlist.family),
            ..Copy::default()
        };
        let (mut output_bits, mut memory) = (0, None);
        for &root in roots {
            let whole = match self.netlist.nets[root.0].driver {
                Driver::Read {
                    memory: original,
                    address,
                    enable,
                } => {
                    let memory =
                        *memory.get_or_insert_with(|| self.copy_memory(&mut copy, original));
                    let (address, enable) = (
                        self.operand(&mut copy, address),
                        enable.map(|net| self.operand(&mut copy, net)),
                    );
                    copy.netlist.read("q", memory, address, enable)
                }
                _ => self.inner(&mut copy, root),
            };
            let width = Width::unsigned(self.netlist.width(root).bits);
            let mask = copy.netlist.constant(self.demand[root.0] as i64);
            let used = match self.demand[root.0] == mask_of(width) {
                true => whole,
                false => copy
                    .netlist
                    .logic_as("used", Op::And, &[whole, mask], width),
            };
            copy.netlist
                .output(OutputPin::Data, output_bits, width.bits, used);
            output_bits += width.bits;
        }
        let shape = Shape {
            body: printer::print(&copy.netlist, output_bits, library),
            input_bits: copy.input_bits.max(1),
            output_bits,
        };
        (shape, copy.leaves)
    }

    fn copy_memory(&self, copy: &mut Copy, original: MemoryId) -> MemoryId {
        let original = &self.netlist.memories[original.0];
        let memory = copy.netlist.memory("rows", original.width, original.rows);
        let write = original
            .write
            .map(|nets| nets.map(|net| self.operand(copy, net)));
        let own = &mut copy.netlist.memories[memory.0];
        (own.constants, own.style, own.write) = (original.constants.clone(), original.style, write);
        memory
    }

    fn operand(&self, copy: &mut Copy, net: NetId) -> NetId {
        if let Some(&known) = copy.nets.get(&net) {
            return known;
        }
        let copied = match self.netlist.nets[net.0].driver {
            Driver::Constant(value) => copy.netlist.constant(value),
            // Wiring costs nothing, so each user gets its own.
            Driver::Logic(..) | Driver::Register { .. }
                if !self.is_root[net.0] || self.netlist.is_wiring(net) =>
            {
                self.inner(copy, net)
            }
            _ => {
                let (offset, width) = (copy.input_bits, self.netlist.width(net));
                copy.input_bits += width.bits;
                copy.leaves.push((net, offset));
                let pin = InputPin::Data;
                copy.netlist.add("in", width, Driver::Pin { pin, offset })
            }
        };
        copy.nets.insert(net, copied);
        copied
    }

    fn inner(&self, copy: &mut Copy, net: NetId) -> NetId {
        let mut driver = self.netlist.driver(net).clone();
        let inputs = match &mut driver {
            Driver::Logic(_, operands) => Vec::from_iter(operands),
            Driver::Register { input, enable, .. } => [input].into_iter().chain(enable).collect(),
            _ => unreachable!("only logic and registers lie inside a part"),
        };
        for input in inputs {
            *input = self.operand(copy, *input);
        }
        copy.netlist.add("n", self.netlist.width(net), driver)
    }
}
