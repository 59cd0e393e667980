//! From a design to one netlist: tables, then each stage, joined as its kind asks.

mod control;
mod formulas;
mod image;
mod items;
mod places;
mod records;
mod ring;
mod supervisor;
mod units;
mod window;

use std::collections::{BTreeMap, HashMap};

use control::Storage;
use places::Places;
use units::Shared;

use super::StageTiming;
use super::beat::BeatLayout;
use super::netlist::{BlockId, Blocks, Driver, InputPin, MemoryId, Net, NetId, Netlist, OutputPin};
use super::pipeline::{CellId, Flow, Phases, Pipeline, Rhythm};
use crate::design::address_map::AddressMap;
use crate::{Design, Family, Layout, NodeId, Op, Port, Source, TableKind, Width};

/// A design's datapath. It never stalls, so the shell admits an item only if its result has a slot.
#[derive(Debug)]
pub(crate) struct Datapath {
    pub netlist: Netlist,
    pub stages: Vec<StageTiming>,
    /// How many beats may be in flight, a power of two.
    pub slots: usize,
    pub input: BeatLayout,
    pub output: BeatLayout,
    pub addresses: AddressMap,
}

impl Datapath {
    /// Whether writes must be three cycles apart, for the sake of [`records::add_record`].
    pub fn has_records(&self) -> bool {
        self.netlist
            .memories
            .iter()
            .any(|memory| memory.style == super::netlist::RamStyle::Ultra)
    }
}

/// Room in the result buffer for the shell's own latency.
const SHELL_SLACK: usize = 16;

struct Lowering<'d> {
    design: &'d Design,
    /// An empty flow, for the clock and the device.
    blank: Flow,
    netlist: Netlist,
    places: Places<'d>,
    phases: Phases,
    storage: Storage,
    stages: Vec<StageTiming>,
    /// The memories, addressed by slot, in which values wait for later stages.
    kept: HashMap<NodeId, MemoryId>,
    /// By table, those that are fixed at generation.
    constants: BTreeMap<usize, MemoryId>,
}

/// What enters the first stage, from registers. Values are by lane, then by port.
struct Entry {
    valid: NetId,
    last: NetId,
    values: Vec<Vec<NetId>>,
}

/// What leaves the last stage. `tag` is the slot and, above it, the lap, if items change order.
struct Exit {
    ready: NetId,
    valid: NetId,
    last: NetId,
    tag: Option<NetId>,
    values: Vec<Vec<NetId>>,
}

/// One lane of one stage while its flow is listed.
struct Lane {
    index: usize,
    cells: HashMap<NodeId, CellId>,
    /// The item's slot, or the beat's place in its line.
    place: CellId,
}

impl Datapath {
    pub fn new(design: &Design, family: Family, blank: Flow) -> Self {
        let lanes = design.layout.lanes();
        let (input, output) = (
            BeatLayout::new(&design.inputs, lanes),
            BeatLayout::new(&design.outputs, lanes),
        );
        let addresses = AddressMap::new(design);
        let mut netlist = Netlist::default();
        let storage = Storage::build(&mut netlist, design, &addresses, family);
        let sentence = "The design's stages, from the input registers to the results";
        let engine = netlist.open(Blocks::ROOT, "engine", sentence);
        let entry = Entry::build(&mut netlist, design, &input);
        let (stages, kept, constants) = Default::default();
        let mut lowering = Lowering {
            design,
            blank,
            phases: Phases::new(&mut netlist, engine),
            places: Places::new(design, engine),
            netlist,
            storage,
            stages,
            kept,
            constants,
        };
        let exit = match design.layout {
            Layout::Items { slots } => lowering.items(&entry, slots),
            Layout::Image { beats, .. } => lowering.image(&entry, beats),
        };
        lowering.house_constants();
        let Lowering {
            mut netlist,
            stages,
            storage,
            ..
        } = lowering;
        let in_pipelines: u32 = stages
            .iter()
            .map(|stage| stage.latency.div_ceil(stage.interval))
            .sum();
        let slots = match design.layout {
            Layout::Items { slots: 0 } => in_pipelines as usize + SHELL_SLACK,
            Layout::Items { slots } => slots,
            Layout::Image { beats, .. } => {
                in_pipelines as usize + design.lookahead_lines() * beats + SHELL_SLACK
            }
        };
        let slots = slots.next_power_of_two();
        let readable =
            supervisor::supervise(&mut netlist, design, &storage, (&entry, &exit), slots);
        storage.answer_reads(&mut netlist, design, &addresses, readable);
        netlist.enter(engine);
        exit.build(&mut netlist, &output, slots);
        Self {
            netlist,
            stages,
            slots,
            input,
            output,
            addresses,
        }
    }
}

impl Entry {
    fn build(netlist: &mut Netlist, design: &Design, layout: &BeatLayout) -> Self {
        let valid = netlist.pin("valid", InputPin::Valid, 0, Width::BIT);
        let last = netlist.pin("last", InputPin::Last, 0, Width::BIT);
        let lanes = design.layout.lanes();
        let lane = |lane| {
            netlist.here.lane = (lanes > 1).then_some(lane);
            let field = |(index, port): (usize, &Port)| {
                let (offset, width) = (layout.offset(lane, index), port.format.width);
                netlist.pin(&port.name, InputPin::Data, offset, width)
            };
            design.inputs.iter().enumerate().map(field).collect()
        };
        let values = (0..lanes).map(lane).collect();
        Self {
            valid,
            last,
            values,
        }
    }
}

impl Exit {
    fn build(&self, netlist: &mut Netlist, layout: &BeatLayout, slots: usize) {
        let bits = slots.ilog2();
        let tag = self
            .tag
            .unwrap_or_else(|| netlist.counter("tag", Width::unsigned(bits + 1), self.valid));
        let (slot, lap) = (
            netlist.slice("slot", tag, 0, bits),
            netlist.slice("lap", tag, bits, 1),
        );
        netlist.output(OutputPin::Ready, 0, 1, self.ready);
        netlist.output(OutputPin::Valid, 0, 1, self.valid);
        netlist.output(OutputPin::Last, 0, 1, self.last);
        netlist.output(OutputPin::Slot, 0, bits, slot);
        netlist.output(OutputPin::Lap, 0, 1, lap);
        for (lane, values) in self.values.iter().enumerate() {
            for (port, &value) in values.iter().enumerate() {
                netlist.output(
                    OutputPin::Data,
                    layout.offset(lane, port),
                    layout.container(port),
                    value,
                );
            }
        }
    }
}

impl Lowering<'_> {
    /// Enters a stage's block, and gives it.
    fn begin_stage(&mut self, stage: usize) -> BlockId {
        let block = self.places.stage(&mut self.netlist.blocks, stage);
        self.netlist.enter(block);
        block
    }

    /// An empty flow in the current block.
    fn flow(&self) -> Flow {
        let mut flow = self.blank.nested();
        flow.here = self.netlist.here;
        flow
    }

    /// The cells that follow belong with this node.
    fn visit(&mut self, flow: &mut Flow, lane: &Lane, id: NodeId) {
        let (blocks, node) = (&mut self.netlist.blocks, self.design.node(id));
        let block = (self.places).of(blocks, node.stage, lane.index, node.block);
        self.netlist.enter(block);
        flow.here = self.netlist.here;
    }

    /// A word of a table that is not in registers.
    fn read(
        &mut self,
        flow: &mut Flow,
        name: &str,
        [table, word, lane]: [usize; 3],
        row: CellId,
    ) -> CellId {
        let (netlist, own) = (&mut self.netlist, &self.design.tables[table]);
        let width = own.words[word].format.width;
        if own.kind == TableKind::Constant {
            let rom = *self.constants.entry(table).or_insert_with(|| {
                let rom = netlist.memory("rows", width, own.rows);
                netlist.memories[rom.0].constants = own.words[0].constants.clone();
                rom
            });
            return flow.read(netlist, name, rom, row);
        }
        let home = self.storage.home(table, word, lane);
        let Some(low) = home.low else {
            return flow.read(netlist, name, home.memory, row);
        };
        let (record, places) = (
            flow.read(netlist, "record", home.memory, row),
            flow.constant(netlist, low.into()),
        );
        let rest = Width::unsigned(netlist.memories[home.memory.0].width.bits - low);
        let rest = flow.apply(
            netlist,
            &format!("{name}_and_above"),
            Op::ShiftRight,
            &[record, places],
            rest,
        );
        flow.apply(netlist, name, Op::Wrap(width), &[rest], width)
    }

    /// Constant tables go where they are read.
    fn house_constants(&mut self) {
        let readers = self.netlist.readers();
        let Netlist {
            blocks, memories, ..
        } = &mut self.netlist;
        for (&table, memory) in &self.constants {
            let (Some(parent), name) = (readers[memory.0], &self.design.tables[table].name) else {
                continue;
            };
            let sentence = format!("The constants `{name}`, and their read ports");
            let block = blocks.child(parent, &format!("{name}_rom{table}"), &sentence);
            blocks[block].module = format!("rom_{name}");
            memories[memory.0].place = blocks.place(block);
        }
    }

    /// Lists a stage's nodes. The lane already holds its inputs, state and neighbours.
    fn list_nodes(&mut self, flow: &mut Flow, stage: usize, lane: &mut Lane) {
        let (shared, outer) = (self.share_formulas(flow, stage), flow.here);
        for (id, node) in self.design.stage_nodes(stage) {
            self.visit(flow, lane, id);
            match shared.get(&id) {
                Some(Shared::Root(..)) => self.use_unit(flow, lane, &shared[&id]),
                Some(Shared::FlagOf(root)) => self.use_unit(flow, lane, &shared[root]),
                Some(Shared::Inner) => continue,
                None => {}
            }
            if lane.cells.contains_key(&id) {
                continue;
            }
            let operands: Vec<_> = node
                .operands
                .iter()
                .map(|&id| self.cell(flow, lane, id))
                .collect();
            let name = &node.name;
            let cell = match node.source {
                Source::Apply(op) => {
                    flow.apply(&mut self.netlist, name, op, &operands, node.width())
                }
                Source::Read { table, word } => match self.storage.setting(table, word) {
                    Some(register) => flow.steady(&self.netlist, register),
                    None => {
                        let row = operands.first().copied().unwrap_or(lane.place);
                        self.read(flow, name, [table, word, lane.index], row)
                    }
                },
                _ => unreachable!("the lane holds every other source"),
            };
            lane.cells.insert(id, cell);
        }
        for (id, node) in self.design.stage_nodes(stage) {
            let Some(&cell) = lane.cells.get(&id) else {
                continue;
            };
            flow.set_fraction(cell, node.fraction);
            let name = match self.design.layout.lanes() {
                1 => node.name.clone(),
                _ => format!("lane{}_{}", lane.index, node.name),
            };
            flow.named.extend(node.is_named.then_some((name, cell)));
        }
        (flow.here, self.netlist.here) = (outer, outer);
    }

    /// Lists the root of a formula, and its flag.
    fn use_unit(&mut self, flow: &mut Flow, lane: &mut Lane, root: &Shared) {
        let Shared::Root(unit, member) = root else {
            return;
        };
        if lane.cells.contains_key(&member.root) {
            return;
        }
        let inputs: Vec<_> = member
            .inputs
            .iter()
            .map(|&id| self.cell(flow, lane, id))
            .collect();
        let name = format!("{}_q", self.design.node(member.root).name);
        let both = flow.use_unit(&name, *unit, &inputs);
        for (id, low) in [(member.root, member.flag.is_some().into())]
            .into_iter()
            .chain(member.flag.map(|flag| (flag, 0)))
        {
            let (node, low) = (self.design.node(id), flow.constant(&mut self.netlist, low));
            lane.cells.insert(
                id,
                flow.apply(
                    &mut self.netlist,
                    &node.name,
                    Op::ShiftRight,
                    &[both, low],
                    node.width(),
                ),
            );
        }
    }

    /// The cell of a constant, of a node of this stage, or of one that was kept for it.
    fn cell(&mut self, flow: &mut Flow, lane: &mut Lane, id: NodeId) -> CellId {
        if let Some(&cell) = lane.cells.get(&id) {
            return cell;
        }
        let node = self.design.node(id);
        let cell = match node.source {
            Source::Constant(value) => flow.constant(&mut self.netlist, value),
            _ => flow.read(&self.netlist, &node.name, self.kept[&id], lane.place),
        };
        flow.set_fraction(cell, node.fraction);
        lane.cells.insert(id, cell);
        cell
    }

    /// `extra` is the latency of what joins this stage to its neighbour.
    fn pipeline(
        &mut self,
        stage: usize,
        mut flow: Flow,
        outputs: &[CellId],
        rhythm: Rhythm,
        extra: u32,
    ) -> Pipeline {
        if rhythm.interval == 1 {
            flow.fuse_products(outputs);
        }
        let first = self.netlist.nets.len();
        let pipeline = Pipeline::build(&mut self.netlist, &mut self.phases, &flow, outputs, rhythm);
        let block = self.netlist.here.block;
        self.netlist.blocks[block].cycles = Some([0, pipeline.latency + extra]);
        let is_multiplier = |net: &&Net| matches!(net.driver, Driver::Logic(Op::Multiply, _));
        self.stages.push(StageTiming {
            name: self.design.stages[stage].name.clone(),
            interval: rhythm.interval,
            latency: pipeline.latency + extra,
            multipliers: self.netlist.nets[first..]
                .iter()
                .filter(is_multiplier)
                .count(),
        });
        pipeline
    }
}
