//! Turns a schedule into operators, registers and delay lines. The pipeline never stalls.

use std::collections::BTreeMap;

use super::cell::{Cell, CellId, UnitId, Work};
use super::flow::Flow;
use super::phases::Phases;
use super::schedule::Schedule;
use crate::hardware::netlist::{BlockId, NetId, Netlist};
use crate::{Op, Width};

/// A value that waits for this many items or more does so in a memory.
const SHORTEST_MEMORY_WAIT: u32 = 6;

/// When items enter a pipeline.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rhythm {
    pub interval: u32,
    /// The phase of its first cycle.
    pub phase: u32,
    /// Its outputs, one cycle later, are its inputs again.
    pub is_ring: bool,
}

impl Rhythm {
    pub const EVERY_CYCLE: Self = Self {
        interval: 1,
        phase: 0,
        is_ring: false,
    };
}

pub(crate) struct Pipeline {
    pub latency: u32,
    /// Each output, `latency` cycles after its item entered.
    pub outputs: Vec<NetId>,
}

/// An operator with registers of its own: its inputs wait for a multiplexer.
#[derive(Clone)]
struct Operator {
    inputs: Vec<NetId>,
    result: NetId,
}

struct Assembler<'a> {
    netlist: &'a mut Netlist,
    phases: &'a mut Phases,
    flow: &'a Flow,
    schedule: Schedule,
    rhythm: Rhythm,
    /// For each cell, its result after this many registers.
    taps: Vec<BTreeMap<u32, NetId>>,
}

impl Pipeline {
    pub fn build(
        netlist: &mut Netlist,
        phases: &mut Phases,
        flow: &Flow,
        outputs: &[CellId],
        rhythm: Rhythm,
    ) -> Self {
        let schedule = Schedule::new(flow, outputs, rhythm.interval, &netlist.blocks);
        let latency = match schedule.end() {
            end if rhythm.is_ring => (end + 1).next_multiple_of(rhythm.interval) - 1,
            end => end,
        };
        Self::assemble(netlist, phases, (flow, schedule), outputs, rhythm, latency)
    }

    fn assemble(
        netlist: &mut Netlist,
        phases: &mut Phases,
        (flow, schedule): (&Flow, Schedule),
        outputs: &[CellId],
        rhythm: Rhythm,
        latency: u32,
    ) -> Self {
        let mut assembler = Assembler {
            netlist,
            phases,
            flow,
            schedule,
            rhythm,
            taps: Vec::new(),
        };
        let outer = assembler.netlist.here;
        assembler.add_cells(outputs, latency);
        assembler.netlist.here = outer;
        let stage = assembler.netlist.blocks[outer.block].stage;
        for ((name, cell), stage) in flow.named.iter().zip(stage.into_iter().cycle()) {
            let net = assembler.taps[*cell][&0];
            assembler.netlist.named.push((stage, name.clone(), net));
        }
        let outputs = Vec::from_iter(outputs.iter().map(|&cell| assembler.at(cell, latency)));
        Self { latency, outputs }
    }
}

impl Assembler<'_> {
    fn add_cells(&mut self, outputs: &[CellId], end: u32) {
        let cells = &self.flow.cells;
        let groups = std::mem::take(&mut self.schedule.operators);
        let mut group_of = vec![None; cells.len()];
        // Where each cell takes its operands: a shared operator lies in its cells' common block.
        let mut sites = Vec::from_iter(cells.iter().map(|cell| cell.place.block));
        let blocks = &self.netlist.blocks;
        for (index, group) in groups.iter().enumerate() {
            let common = |site, &cell: &CellId| blocks.common(site, sites[cell]);
            let site = group.iter().fold(sites[group[0]], common);
            for &cell in group {
                (group_of[cell], sites[cell]) = (Some(index), site);
            }
        }
        let mut waits = vec![BTreeMap::new(); cells.len()];
        let uses = (0..cells.len()).flat_map(|user| {
            let (start, site) = (self.schedule.start[user], sites[user]);
            cells[user]
                .uses()
                .map(move |(operand, lag)| (operand, start + lag, site))
        });
        let ends = outputs
            .iter()
            .map(|&cell| (cell, end, self.netlist.here.block));
        for (cell, cycle, site) in uses.chain(ends) {
            let users = waits[cell].entry(self.wait(cell, cycle)).or_insert(site);
            *users = blocks.common(*users, site);
        }
        let mut operators = vec![None; groups.len()];
        for (id, cell) in cells.iter().enumerate() {
            self.netlist.enter(sites[id]);
            let operator = group_of[id].map(|group| {
                &*operators[group].get_or_insert_with(|| self.operator(group, &groups[group]))
            });
            self.netlist.here = cell.place;
            let result = match operator {
                Some(operator) => self.netlist.resize(&cell.name, operator.result, cell.width),
                None => self.unshared(id),
            };
            let taps = self.delay_line(id, result, &waits[id]);
            let is_shared = group_of[id].is_some_and(|group| groups[group].len() > 1);
            for (_, net) in taps.range(u32::from(is_shared)..) {
                let fraction = &mut self.netlist.nets[net.0].fraction;
                *fraction = fraction.or(cell.fraction);
            }
            self.taps.push(taps);
            if !cell.operands.is_empty() {
                let cycles = [self.schedule.start[id], self.schedule.ready(id)];
                self.netlist.blocks.work_in(cell.place.block, cycles);
            }
        }
        for (group, operator) in groups.iter().zip(operators.iter().flatten()) {
            self.netlist.enter(sites[group[0]]);
            for (index, &input) in operator.inputs.iter().enumerate() {
                if let Some((operand, cycle)) = self.held(group, index) {
                    let (value, enable) = (self.at(operand, cycle), self.pulse(cycle));
                    self.netlist.connect(input, value, Some(enable));
                    continue;
                }
                let name = format!("{}_turn", self.netlist.nets[input.0].name);
                let choice = self.choice(&name, group, index);
                self.netlist.connect(input, choice, None);
            }
        }
    }

    /// How many registers a result passes before `cycle`. Each holds it for a whole interval.
    fn wait(&self, cell: CellId, cycle: u32) -> u32 {
        if self.flow.is_steady(cell) {
            0
        } else {
            (cycle - self.schedule.ready(cell)).div_ceil(self.rhythm.interval)
        }
    }

    fn at(&self, cell: CellId, cycle: u32) -> NetId {
        self.taps[cell][&self.wait(cell, cycle)]
    }

    fn pulse(&mut self, cycle: u32) -> NetId {
        let (interval, phase) = (self.rhythm.interval, self.rhythm.phase + cycle);
        self.phases.pulse(self.netlist, interval, phase)
    }

    fn unshared(&mut self, id: CellId) -> NetId {
        let (cell, start) = (&self.flow.cells[id], self.schedule.start[id]);
        let at = |(operand, lag)| self.at(operand, start + lag);
        let operands = Vec::from_iter(cell.uses().map(at));
        match cell.work {
            Work::Steady(net) | Work::Arrive(net) | Work::Valid(net) => net,
            Work::Logic(op) => self.netlist.logic_as(&cell.name, op, &operands, cell.width),
            Work::Accumulate(op) => {
                let name = |part: &str| format!("{}_{part}", cell.name);
                let widths = [0, 1].map(|index| self.netlist.width(operands[index]));
                let (inputs, product) = self.netlist.multiplier(name, widths);
                (inputs.into_iter().zip(&operands))
                    .for_each(|(input, &operand)| self.netlist.connect(input, operand, None));
                let (sum, terms) = (name("sum"), [operands[2], product]);
                (self.netlist).accumulate([&sum, &cell.name], op, terms, cell.width)
            }
            Work::Write(memory) => {
                let pulse = self.pulse(start);
                let enable = self.netlist.all(&cell.name, &[operands[0], pulse]);
                self.netlist.write(memory, enable, operands[1], operands[2]);
                enable
            }
            Work::Multiply | Work::Read { .. } | Work::Unit { .. } => {
                unreachable!("these always have an operator")
            }
        }
    }

    fn operator(&mut self, number: usize, group: &[CellId]) -> Operator {
        let cells = &self.flow.cells;
        let first = &cells[group[0]];
        let widest = |width_of: &dyn Fn(&Cell) -> Width| {
            let widths = group.iter().map(|&cell| width_of(&cells[cell]));
            widths.fold(width_of(first), Width::union)
        };
        let operand = |index: usize| widest(&|cell| cells[cell.operands[index]].width);
        let width = widest(&|cell| cell.width);
        let name = |kind: &str, part: &str| match group {
            [_] => format!("{}_{part}", first.name),
            _ => format!("{kind}{number}_{part}"),
        };
        let netlist = &mut *self.netlist;
        let (inputs, result) = match first.work {
            Work::Read { memory, .. } => {
                let unconnected = netlist.constant(0);
                let result = netlist.read(&first.name, memory, unconnected, None);
                (vec![result], result)
            }
            Work::Unit { unit, .. } => self.unit(number, unit, group),
            Work::Accumulate(op) => {
                let ([a, b], product) =
                    netlist.multiplier(|part| name("mac", part), [0, 1].map(operand));
                let [c, sum, q] = ["c", "sum", "q"].map(|part| name("mac", part));
                let c = netlist.state(&c, operand(2), None);
                let result = netlist.accumulate([&sum, &q], op, [c, product], width);
                (vec![a, b, c], result)
            }
            Work::Logic(op) => {
                let inputs = [(0, "a"), (1, "by")]
                    .map(|(i, part)| netlist.state(&name("shift", part), operand(i), None));
                let op = match op {
                    Op::ShiftRight => op,
                    _ => Op::ShiftLeft(width),
                };
                let result = netlist.logic_as(&name("shift", "q"), op, &inputs, width);
                (inputs.into(), result)
            }
            _ => {
                let (inputs, product) =
                    netlist.multiplier(|part| name("mul", part), [0, 1].map(operand));
                (inputs.into(), product)
            }
        };
        Operator { inputs, result }
    }

    /// One copy of a unit, in a block of its own. Gives its input registers and its result.
    fn unit(&mut self, number: usize, unit: UnitId, group: &[CellId]) -> (Vec<NetId>, NetId) {
        let (netlist, cells) = (&mut *self.netlist, &self.flow.cells);
        let unit = &self.flow.units[unit];
        let (mut flow, result, latency) = (unit.flow.clone(), unit.result, unit.latency);
        let sentence = "A formula that recurs, so that several values take turns on it";
        let block = netlist.open(netlist.here.block, &format!("unit{number}"), sentence);
        let own = &mut netlist.blocks[block];
        (own.module, own.cycles) = ("unit".into(), Some([0, 1 + latency]));
        own.turns = group.iter().map(|&cell| cells[cell].name.clone()).collect();
        let mut inputs = Vec::new();
        for cell in &mut flow.cells[..cells[group[0]].operands.len()] {
            let net = netlist.state(&cell.name, cell.width, None);
            cell.work = Work::Arrive(net);
            inputs.push(net);
        }
        netlist.unit_operands.extend(&inputs);
        (flow.cells.iter_mut()).for_each(|cell| cell.place = netlist.here);
        let scheduled = (&flow, Schedule::new(&flow, &[result], 1, &netlist.blocks));
        let rhythm = Rhythm::EVERY_CYCLE;
        let pipeline =
            Pipeline::assemble(netlist, self.phases, scheduled, &[result], rhythm, latency);
        (inputs, pipeline.outputs[0])
    }

    /// Operand `index` of each cell of the group, with the cycle in which it is taken.
    fn taken(&self, group: &[CellId], index: usize) -> Vec<(CellId, u32)> {
        let taken = |&cell: &CellId| {
            let (operand, lag) = self.flow.cells[cell].uses().nth(index)?;
            Some((operand, self.schedule.start[cell] + lag))
        };
        group.iter().filter_map(taken).collect()
    }

    /// Operand `index`, if all of the group take the same within one interval, and the cycle of the first.
    fn held(&self, group: &[CellId], index: usize) -> Option<(CellId, u32)> {
        let uses = self.taken(group, index);
        let &(operand, first) = uses.iter().min()?;
        let is_alike = |&(own, cycle): &_| own == operand && cycle < first + self.rhythm.interval;
        let varies = group.len() > 1 && !self.flow.is_steady(operand);
        (varies && uses.iter().all(is_alike)).then_some((operand, first))
    }

    /// Operand `index` of whichever cell of the group has its turn, chosen by the phase's bits.
    fn choice(&mut self, name: &str, group: &[CellId], index: usize) -> NetId {
        let (interval, phase) = (self.rhythm.interval, self.rhythm.phase);
        let mut turns = vec![None; interval.next_power_of_two() as usize];
        for (operand, cycle) in self.taken(group, index) {
            turns[((phase + cycle) % interval) as usize] = Some(self.at(operand, cycle));
        }
        for bit in 0..turns.len().ilog2() {
            let join = |pair: &[Option<NetId>]| match *pair {
                [Some(even), Some(odd)] => {
                    let is_odd = self.phases.phase_bit(self.netlist, interval, bit);
                    Some(self.netlist.select(name, is_odd, odd, even))
                }
                _ => pair[0].or(pair[1]),
            };
            turns = turns.chunks(2).map(join).collect();
        }
        turns[0].expect("an operator has a cell")
    }

    /// `waits` has the block that holds the users of each tap.
    fn delay_line(
        &mut self,
        id: CellId,
        result: NetId,
        waits: &BTreeMap<u32, BlockId>,
    ) -> BTreeMap<u32, NetId> {
        let cell = &self.flow.cells[id];
        let is_control = matches!(cell.work, Work::Valid(_));
        let mut taps = BTreeMap::from([(0, result)]);
        let (mut reached, mut net) = (0, result);
        for (&wait, &site) in waits.range(1..) {
            // Once only one block needs the value, it waits there, so that one net leads there and not many.
            let (blocks, here) = (&self.netlist.blocks, self.netlist.here);
            let users =
                (waits.range(wait..)).fold(site, |users, (_, &site)| blocks.common(users, site));
            if blocks.common(users, here.block) != users && blocks.place(users).lane == here.lane {
                self.netlist.enter(users);
            }
            let enable = self.pulse(self.schedule.ready(id));
            let name = |wait: u32| format!("{}_d{wait}", cell.name);
            if wait - reached >= SHORTEST_MEMORY_WAIT && !is_control {
                let rows = wait - reached - 1;
                let pointer = self.phases.rounds(self.netlist, self.rhythm.interval, rows);
                let line =
                    self.netlist
                        .memory(&format!("{}_line", name(wait)), cell.width, rows as usize);
                self.netlist.write(line, enable, pointer, net);
                net = self.netlist.read(&name(wait), line, pointer, Some(enable));
            } else {
                for step in reached + 1..=wait {
                    net = (self.netlist).hold(&name(step), net, Some(enable), is_control);
                }
            }
            reached = wait;
            taps.insert(wait, net);
        }
        taps
    }
}
