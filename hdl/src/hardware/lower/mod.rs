//! From a design to one netlist: tables, then each stage, joined as its kind asks.

mod checksum;
mod control;
mod ends;
mod formulas;
mod image;
mod items;
mod line;
mod pacer;
mod places;
mod queue;
mod records;
mod ring;
mod screen;
mod shuffle;
mod sparse;
mod store;
mod supervisor;
mod units;
mod window;

use std::collections::{BTreeMap, HashMap};

use control::Storage;
use ends::{Entry, Exit};
use pacer::{PACER_LATENCY, Pacer};
use places::Places;
use units::Shared;

use super::StageTiming;
use super::beat::BeatLayout;
use super::netlist::{BlockId, Blocks, Driver, MemoryId, Net, NetId, Netlist, OutputPin, RamStyle};
use super::pipeline::{CellId, Flow, Listing, Phases, Pipeline, Rhythm};
use crate::design::address_map::{AddressMap, OVERRUNS};
use crate::{Design, Error, Family, Layout, NodeId, Op, Port, Source, TableKind};

/// A design's datapath. It never stalls, so the shell admits an item only if its result has a slot.
#[derive(Debug)]
pub(crate) struct Datapath {
    pub netlist: Netlist,
    pub stages: Vec<StageTiming>,
    /// The rows of the result buffer, a power of two.
    pub slots: usize,
    /// The shell reserves one for each beat that enters. Otherwise the datapath sees to that.
    pub needs_slots: bool,
    /// Cycles from the input registers to the results, with one pass of each loop and without an image's lines.
    pub transit: u32,
    /// From port to port, if it never stalls.
    pub latency: Option<u32>,
    /// The top module is a wrapper that gives TUSER its own ports, or drops TREADY.
    pub is_wrapped: bool,
    /// The fields of a lane of the output.
    pub results: Vec<Port>,
    pub input: BeatLayout,
    pub output: BeatLayout,
    pub addresses: AddressMap,
}

impl Datapath {
    /// Whether writes must be three cycles apart, for the sake of [`records::add_record`].
    pub fn has_records(&self) -> bool {
        let mut memories = self.netlist.memories.iter();
        memories.any(|memory| memory.style == RamStyle::Ultra)
    }
}

/// Room in the result buffer for the shell's own latency.
const SHELL_SLACK: usize = 16;
/// The cycles that the ports' buffers and the input registers add.
pub(crate) const SHELL_LATENCY: u32 = 6;
/// A pacer's results pass the result buffer without waiting.
const PACED_SLOTS: usize = 8;
/// No result may come before that buffer is ready.
const SHORTEST_LATENCY: u32 = 24;
const LONGEST_LATENCY: u32 = 1 << 16;

/// By a counter's name, the conditions that each add one to it.
type Tallies<'d> = HashMap<&'d str, Vec<NetId>>;

struct Lowering<'d> {
    design: &'d Design,
    /// Of the stage that is being listed.
    flow: Flow,
    netlist: Netlist,
    places: Places<'d>,
    phases: Phases,
    storage: Storage,
    stages: Vec<StageTiming>,
    /// The memories, addressed by slot, in which values wait for later stages.
    kept: HashMap<NodeId, MemoryId>,
    /// By table and lane, those that are fixed at generation.
    constants: BTreeMap<(usize, usize), MemoryId>,
    /// The cycles before the first stage.
    lead: u32,
    tallies: Tallies<'d>,
    is_paced: bool,
}

/// One lane of one stage while its flow is listed.
struct Lane {
    index: usize,
    cells: HashMap<NodeId, CellId>,
    /// The item's slot, or the beat's place in its line.
    place: CellId,
}

impl Lane {
    fn new(index: usize, place: CellId) -> Self {
        Self {
            index,
            cells: HashMap::new(),
            place,
        }
    }
}

impl Datapath {
    pub fn new(design: &Design, family: Family, blank: Flow) -> Result<Self, Error> {
        let free = Self::build(design, family, blank.clone(), None);
        if !design.interface.never_stall {
            return Ok(free);
        }
        let [least, usual] = free.paced_latencies(design);
        match design.interface.latency.unwrap_or(usual) {
            latency if (least..=LONGEST_LATENCY).contains(&latency) => {
                Ok(Self::build(design, family, blank, Some(latency)))
            }
            latency => Err(Error::Hardware(format!(
                "`latency` must be from {least} to {LONGEST_LATENCY} cycles, not {latency}; \
                 with {usual} or more, a swap costs no result"
            ))),
        }
    }

    /// The least fixed latency, and one that also lets the engine drain for a swap.
    pub fn paced_latencies(&self, design: &Design) -> [u32; 2] {
        const SWAP_LATENCY: u32 = 8;
        // A frame may have to wait for the end of an empty line, and an item for its turn.
        let wait = match design.layout {
            Layout::Image { beats, .. } => ((design.lookahead_lines() + 1) * beats) as u32,
            Layout::Items { .. } => design.stages[0].interval - 1,
        };
        let least = (SHELL_LATENCY + PACER_LATENCY + self.transit + wait).max(SHORTEST_LATENCY);
        [least, least + self.transit + wait + SWAP_LATENCY]
    }

    fn build(design: &Design, family: Family, blank: Flow, latency: Option<u32>) -> Self {
        let (lanes, interface) = (design.layout.lanes(), &design.interface);
        let results = [design.outputs.clone(), sparse::position_ports(design)].concat();
        let result_lanes = design.sparse.map_or(lanes, |sparse| sparse.units);
        let (input, output) = (
            BeatLayout::new(&design.inputs, lanes, interface.tuser_bits),
            BeatLayout::new(&results, result_lanes, interface.result_user_bits()),
        );
        let addresses = AddressMap::new(design);
        let mut netlist = Netlist::new(family);
        let storage = Storage::build(&mut netlist, design, &addresses, family);
        let sentence = "The design's stages, from the input registers to the results";
        let engine = netlist.open(Blocks::ROOT, "engine", sentence);
        let port = Entry::build(&mut netlist, design, &input);
        let pacer =
            latency.map(|latency| Pacer::build(&mut netlist, &storage.banks, &port, latency));
        let entry = pacer.as_ref().map_or(&port, |pacer| &pacer.beats);
        netlist.enter(engine);
        let (stages, kept, constants, lead, tallies) = Default::default();
        let mut lowering = Lowering {
            design,
            flow: blank,
            phases: Phases::new(&mut netlist, engine),
            places: Places::new(design, engine),
            netlist,
            storage,
            stages,
            kept,
            constants,
            lead,
            tallies,
            is_paced: pacer.is_some(),
        };
        let mut exit = match design.layout {
            Layout::Items { slots } => lowering.items(entry, slots),
            Layout::Image { beats, .. } => lowering.image(entry, beats),
        };
        lowering.house_constants();
        let (transit, slots) = (lowering.transit(), lowering.slots(&exit));
        let Lowering {
            mut netlist,
            stages,
            storage,
            mut tallies,
            ..
        } = lowering;
        let banks = &storage.banks;
        // The banks change only while the engine is empty.
        exit.user
            .extend(interface.tuser_bank.then_some(banks.active));

        let mut closes = supervisor::closes(&mut netlist, banks);
        tallies.insert(OVERRUNS.0, vec![netlist.constant(0)]);
        let paced = pacer.as_ref().map(|pacer| {
            let (paced, overruns) = pacer.close(&mut netlist, closes, &exit);
            tallies.insert(OVERRUNS.0, vec![overruns]);
            closes = netlist.constant(0);
            paced
        });
        netlist.output(OutputPin::Close, 0, 1, closes);
        let is_drained = pacer.as_ref().map(|pacer| pacer.is_drained);
        let mut readable = supervisor::swap(&mut netlist, banks, (entry, &exit), slots, is_drained);
        let counters = supervisor::count(&mut netlist, design, &storage, &exit, tallies);
        readable.extend(counters);
        storage.answer_reads(&mut netlist, design, &addresses, readable);
        netlist.enter(engine);
        let slots = latency.map_or(slots, |_| PACED_SLOTS);
        paced
            .as_ref()
            .unwrap_or(&exit)
            .build(&mut netlist, &output, slots);
        Self {
            netlist,
            stages,
            slots,
            needs_slots: exit.meter.is_none() && latency.is_none(),
            transit,
            latency,
            is_wrapped: interface.changes_ports(),
            results,
            input,
            output,
            addresses,
        }
    }
}

impl Lowering<'_> {
    /// As [`Datapath::transit`], once the stages are built.
    fn transit(&self) -> u32 {
        self.lead + self.stages.iter().map(|stage| stage.latency).sum::<u32>()
    }

    /// As [`Datapath::slots`].
    fn slots(&self, exit: &Exit) -> usize {
        let in_stage = |stage: &StageTiming| stage.latency.div_ceil(stage.interval) as usize;
        match (exit.meter, self.design.layout) {
            (Some((slots, _)), _) | (_, Layout::Items { slots: slots @ 1.. }) => slots,
            _ => {
                (self.stages.iter().map(in_stage).sum::<usize>() + SHELL_SLACK).next_power_of_two()
            }
        }
    }

    /// Enters a stage's block, and gives it.
    fn begin_stage(&mut self, stage: usize) -> BlockId {
        let block = self.places.stage(&mut self.netlist.blocks, stage);
        self.enter(block);
        block
    }

    /// The cells that follow belong with this node.
    fn visit(&mut self, lane: &Lane, id: NodeId) {
        let (blocks, node) = (&mut self.netlist.blocks, self.design.node(id));
        let block = (self.places).of(blocks, node.stage, lane.index, node.block);
        self.enter(block);
    }

    /// New nets and new cells go there.
    fn enter(&mut self, block: BlockId) {
        self.netlist.enter(block);
        self.flow.here = self.netlist.here;
    }

    fn listing(&mut self) -> Listing<'_> {
        Listing {
            flow: &mut self.flow,
            netlist: &mut self.netlist,
        }
    }

    /// A word of a table that is not in registers.
    fn read(&mut self, name: &str, [table, word, lane]: [usize; 3], row: CellId) -> CellId {
        let (netlist, own) = (&mut self.netlist, &self.design.tables[table]);
        let width = own.words[word].format.width;
        if own.kind == TableKind::Constant {
            let rom = *self.constants.entry((table, lane)).or_insert_with(|| {
                let rom = netlist.memory("rows", width, own.rows);
                netlist.memories[rom.0].constants = own.words[0].constants.clone();
                rom
            });
            return self.listing().read(name, rom, row);
        }
        let (home, mut listing) = (self.storage.home(table, word, lane), self.listing());
        let Some(low) = home.low else {
            return listing.read(name, home.memory, row);
        };
        let record = listing.read("record", home.memory, row);
        let rest = listing.above(&format!("{name}_and_above"), record, low);
        listing.wrap(name, rest, width)
    }

    /// Constant tables go where they are read.
    fn house_constants(&mut self) {
        let readers = self.netlist.readers();
        let Netlist {
            blocks, memories, ..
        } = &mut self.netlist;
        for (&(table, _), memory) in &self.constants {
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
    fn list_nodes(&mut self, stage: usize, lane: &mut Lane) {
        let (shared, outer) = (self.share_formulas(stage), self.flow.here);
        for (id, node) in self.design.stage_nodes(stage) {
            self.visit(lane, id);
            match shared.get(&id) {
                Some(Shared::Root(..)) => self.use_unit(lane, &shared[&id]),
                Some(Shared::FlagOf(root)) => self.use_unit(lane, &shared[root]),
                Some(Shared::Inner) => continue,
                None => {}
            }
            if lane.cells.contains_key(&id) {
                continue;
            }
            let (name, operands) = (&node.name, self.cells(lane, &node.operands));
            let cell = match node.source {
                Source::Apply(op) => self.listing().apply(name, op, &operands, node.width()),
                Source::Read { table, word } => match self.storage.setting(table, word) {
                    Some(register) => self.listing().steady(register),
                    None => {
                        let row = operands.first().copied().unwrap_or(lane.place);
                        self.read(name, [table, word, lane.index], row)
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
            self.flow.set_fraction(cell, node.fraction);
            let name = match self.design.layout.lanes() {
                1 => node.name.clone(),
                _ => format!("lane{}_{}", lane.index, node.name),
            };
            self.flow
                .named
                .extend(node.is_named.then_some((name, cell)));
        }
        (self.flow.here, self.netlist.here) = (outer, outer);
    }

    /// Lists the root of a formula, and its flag.
    fn use_unit(&mut self, lane: &mut Lane, root: &Shared) {
        let Shared::Root(unit, member) = root else {
            return;
        };
        if lane.cells.contains_key(&member.root) {
            return;
        }
        let inputs = self.cells(lane, &member.inputs);
        let name = format!("{}_q", self.design.node(member.root).name);
        let both = self.flow.use_unit(&name, *unit, &inputs);
        let (root, flag) = (member.root, member.flag.map(|flag| (flag, 0)));
        for (id, low) in [(root, flag.is_some().into())].into_iter().chain(flag) {
            let (node, mut listing) = (self.design.node(id), self.listing());
            let cell = listing.apply_with(&node.name, Op::ShiftRight, both, low, node.width());
            lane.cells.insert(id, cell);
        }
    }

    /// The cell of a constant, of a node of this stage, or of one that was kept for it.
    fn cell(&mut self, lane: &mut Lane, id: NodeId) -> CellId {
        if let Some(&cell) = lane.cells.get(&id) {
            return cell;
        }
        let node = self.design.node(id);
        let cell = match node.source {
            Source::Constant(value) => self.listing().constant(value),
            _ => {
                let memory = self.kept[&id];
                self.listing().read(&node.name, memory, lane.place)
            }
        };
        self.flow.set_fraction(cell, node.fraction);
        lane.cells.insert(id, cell);
        cell
    }

    fn cells(&mut self, lane: &mut Lane, ids: &[NodeId]) -> Vec<CellId> {
        ids.iter().map(|&id| self.cell(lane, id)).collect()
    }

    /// Builds what was listed. `extra` is the latency of what joins this stage to its neighbour.
    fn pipeline(
        &mut self,
        stage: usize,
        outputs: &[CellId],
        rhythm: Rhythm,
        extra: u32,
    ) -> Pipeline {
        let blank = self.flow.nested();
        let mut flow = std::mem::replace(&mut self.flow, blank);
        flow.fuse_products(outputs, rhythm.interval);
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
