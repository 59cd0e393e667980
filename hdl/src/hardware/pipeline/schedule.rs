//! Places each cell in a clock cycle, and gives the costly ones an operator to take turns on.
//!
//! Waiting costs registers, so after finding the shortest schedule every cell moves as late as
//! its users allow, and then back if its operands are wider than its result. With an interval of
//! n, a cell in cycle t uses its operator in phase t mod n, and waits if that phase is full.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::cell::{Cell, CellId, UnitId, Work};
use super::flow::Flow;
use super::gangs::{Gangs, Window};
use super::timing::Timing;
use crate::Op;
use crate::hardware::netlist::{Blocks, MemoryId};

/// Cells of one class can share an operator. Adders are shared only inside a unit or a DSP slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Multiplier,
    Accumulator(Op),
    Port(MemoryId),
    Unit(UnitId),
    Shifter { left: bool, size: u32 },
}

impl Class {
    fn of(flow: &Flow, cell: &Cell) -> Option<Self> {
        match cell.work {
            Work::Multiply => Some(Self::Multiplier),
            Work::Accumulate(op) => Some(Self::Accumulator(op)),
            Work::Unit { unit, .. } => Some(Self::Unit(unit)),
            Work::Read { memory, .. } => Some(Self::Port(memory)),
            Work::Logic(op @ (Op::ShiftLeft(_) | Op::ShiftRight)) if cell.delay > 0 => {
                let bits = cell.width.bits.max(flow.cells[cell.operands[0]].width.bits);
                (bits < 63).then_some(Self::Shifter {
                    left: op != Op::ShiftRight,
                    size: bits / 16,
                })
            }
            _ => None,
        }
    }
}

pub(super) struct Schedule {
    /// The cycle in which each cell takes its operands.
    pub start: Vec<u32>,
    pub timing: Vec<Timing>,
    /// The delay into its cycle after which each result appears.
    pub delays: Vec<u32>,
    /// The cells of each operator that has registers of its own.
    pub operators: Vec<Vec<CellId>>,
}

/// A cycle, and the delay into it.
type Instant = (u32, u32);

struct Scheduler<'a> {
    flow: &'a Flow,
    interval: u32,
    timing: Vec<Timing>,
    users: Vec<Vec<CellId>>,
    /// The cells that take turns on operators, apart from those in `gangs`.
    classes: BTreeMap<Class, Vec<CellId>>,
    gangs: Vec<Vec<CellId>>,
}

impl Schedule {
    pub fn new(flow: &Flow, outputs: &[CellId], interval: u32, blocks: &Blocks) -> Self {
        let mut scheduler = Scheduler::new(flow, interval);
        let (earliest, _) = scheduler.place(&vec![0; flow.cells.len()], false);
        let end = end_of(&earliest, &scheduler.timing);
        let mut wishes = scheduler.latest(&earliest, outputs, end);
        scheduler.pull_forward(&mut wishes, outputs, end);
        scheduler.form_gangs(&wishes);
        let (start, ready) = scheduler.place(&wishes, true);
        Self {
            operators: scheduler.bind(&start, blocks),
            start,
            delays: ready.into_iter().map(|(_, delay)| delay).collect(),
            timing: scheduler.timing,
        }
    }

    /// The cycle in which a cell's result appears.
    pub fn ready(&self, cell: CellId) -> u32 {
        self.start[cell] + self.timing[cell].latency
    }

    /// The first cycle in which every result can come from a register.
    pub fn end(&self) -> u32 {
        end_of(&self.start, &self.timing)
    }
}

fn end_of(start: &[u32], timing: &[Timing]) -> u32 {
    let ready = start
        .iter()
        .zip(timing)
        .map(|(start, timing)| start + timing.latency);
    ready.max().unwrap_or(0) + 1
}

impl<'a> Scheduler<'a> {
    fn new(flow: &'a Flow, interval: u32) -> Self {
        let mut classes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut users = vec![Vec::new(); flow.cells.len()];
        for (id, cell) in flow.cells.iter().enumerate() {
            cell.operands
                .iter()
                .for_each(|&operand| users[operand].push(id));
            if let Some(class) = Class::of(flow, cell) {
                classes.entry(class).or_default().push(id);
            }
        }
        classes.retain(|class, cells| match class {
            Class::Shifter { .. } => interval > 1 && cells.len() > 1,
            Class::Accumulator(_) => interval > 1,
            _ => true,
        });
        let mut timing: Vec<_> = flow.cells.iter().map(|cell| Timing::of(cell, 1)).collect();
        for cells in classes.values() {
            let sharers = if cells.len() > 1 { interval } else { 1 };
            cells
                .iter()
                .for_each(|&cell| timing[cell] = Timing::of(&flow.cells[cell], sharers));
        }
        Self {
            flow,
            interval,
            timing,
            users,
            classes,
            gangs: Vec::new(),
        }
    }

    /// The first instant, not before cycle `wish`, at which a cell can take its operands.
    fn first_start(&self, cell: CellId, wish: u32, ready: &[Instant]) -> Instant {
        let own = &self.flow.cells[cell];
        let allowed = |(index, (operand, lag)): (usize, (CellId, u32))| {
            let (cycle, delay) = match ready[operand] {
                (cycle, delay) if delay + self.before(cell, index) > self.flow.cycle => {
                    (cycle + 1, 0)
                }
                instant => instant,
            };
            cycle
                .checked_sub(lag)
                .map_or((0, 0), |cycle| (cycle, delay))
        };
        own.uses()
            .enumerate()
            .map(allowed)
            .fold((wish.max(own.earliest), 0), Instant::max)
    }

    /// The delay after one operand, in the cycle in which the cell takes it. A DSP's adder takes a whole cycle.
    fn before(&self, cell: CellId, operand: usize) -> u32 {
        match (self.flow.cells[cell].work, operand) {
            (Work::Accumulate(_), 2) if self.interval == 1 => self.flow.cycle,
            _ => self.timing[cell].before,
        }
    }

    fn result_at(&self, cell: CellId, (cycle, delay): Instant) -> Instant {
        let timing = self.timing[cell];
        match timing.latency {
            0 => (cycle, delay + timing.before),
            latency => (cycle + latency, timing.after),
        }
    }

    /// For each cell, the position of its class.
    fn class_of(&self) -> Vec<Option<usize>> {
        let mut class_of = vec![None; self.timing.len()];
        for (class, cells) in self.classes.values().enumerate() {
            cells.iter().for_each(|&cell| class_of[cell] = Some(class));
        }
        class_of
    }

    /// The cells in the order in which they wish to have taken their operands.
    fn order(&self, wishes: &[u32]) -> Vec<CellId> {
        let mut order = Vec::from_iter(0..wishes.len());
        order.sort_by_key(|&cell| {
            wishes[cell] + self.flow.cells[cell].lags.iter().max().unwrap_or(&0)
        });
        order
    }

    fn form_gangs(&mut self, wishes: &[u32]) {
        let (start, ready) = self.place(wishes, false);
        let window = |(cell, wish)| Window {
            first: self.first_start(cell, 0, &ready).0,
            wish,
        };
        let mut class_of = self.class_of();
        let gangs = Gangs {
            flow: self.flow,
            interval: self.interval,
            users: &self.users,
            class_of: &class_of,
            windows: &Vec::from_iter(start.into_iter().enumerate().map(window)),
        };
        self.gangs = gangs.find(&self.order(wishes));
        (self.gangs.iter().flatten()).for_each(|&cell| class_of[cell] = None);
        (self.classes.values_mut())
            .for_each(|cells| cells.retain(|&cell| class_of[cell].is_some()));
    }

    /// Each cell at the first legal cycle that is not before its wish, and the instant of its result.
    fn place(&self, wishes: &[u32], sharing: bool) -> (Vec<u32>, Vec<Instant>) {
        let (class_of, interval) = (self.class_of(), self.interval as usize);
        let turns = |cells: &Vec<_>| vec![cells.len().div_ceil(interval); interval];
        let mut free = Vec::from_iter(self.classes.values().map(turns));
        let mut gang_of = vec![None; wishes.len()];
        for gang in &self.gangs {
            gang.iter().for_each(|&cell| gang_of[cell] = Some(gang));
        }
        let order = match sharing {
            true => self.order(wishes),
            false => (0..wishes.len()).collect(),
        };
        let mut start = vec![0; wishes.len()];
        let mut ready = vec![(0, 0); wishes.len()];
        for cell in order {
            if let Some(gang) = gang_of[cell] {
                if gang[0] == cell {
                    for (cell, cycle) in self.in_a_row(gang, wishes[cell], &ready) {
                        (start[cell], ready[cell]) = (cycle, self.result_at(cell, (cycle, 0)));
                    }
                }
                continue;
            }
            let mut at = self.first_start(cell, wishes[cell], &ready);
            if let Some(class) = class_of[cell].filter(|_| sharing) {
                while free[class][at.0 as usize % interval] == 0 {
                    at = (at.0 + 1, 0);
                }
                free[class][at.0 as usize % interval] -= 1;
            }
            start[cell] = at.0;
            ready[cell] = self.result_at(cell, at);
        }
        (start, ready)
    }

    /// The first consecutive cycles for a gang's cells, from `wish` on.
    fn in_a_row(&self, gang: &[CellId], wish: u32, ready: &[Instant]) -> Vec<(CellId, u32)> {
        let first = |&cell: &CellId| (self.first_start(cell, wish, ready).0, cell);
        let mut firsts = Vec::from_iter(gang.iter().map(first));
        firsts.sort_by_key(|&(first, _)| first);
        let begins = (firsts.iter().zip(0..)).map(|(&(first, _), turn)| first.saturating_sub(turn));
        let begin = begins.fold(wish, u32::max);
        firsts.iter().map(|&(_, cell)| cell).zip(begin..).collect()
    }

    /// The last cycle for each cell that delays no output and no write.
    fn latest(&self, earliest: &[u32], outputs: &[CellId], end: u32) -> Vec<u32> {
        let mut needed_by = vec![(u32::MAX, self.flow.cycle); earliest.len()];
        outputs
            .iter()
            .for_each(|&cell| needed_by[cell] = (end - 1, self.flow.cycle));
        let mut start = earliest.to_vec();
        for (id, cell) in self.flow.cells.iter().enumerate().rev() {
            let Timing {
                before,
                latency,
                after,
            } = self.timing[id];
            let (cycle, delay) = match needed_by[id] {
                _ if cell.operands.is_empty() => continue,
                (u32::MAX, _) => (earliest[id], self.flow.cycle),
                (cycle, delay) if latency > 0 => {
                    (cycle - latency - u32::from(delay < after), self.flow.cycle)
                }
                (cycle, delay) if delay < before => (cycle - 1, self.flow.cycle),
                instant => instant,
            };
            start[id] = cycle;
            for (index, (operand, lag)) in cell.uses().enumerate() {
                needed_by[operand] =
                    needed_by[operand].min((cycle + lag, delay - self.before(id, index)));
            }
        }
        start
    }

    /// Moves cells earlier where that frees more waiting bits than it adds.
    fn pull_forward(&self, start: &mut [u32], outputs: &[CellId], end: u32) {
        let mut held_until = vec![0; start.len()];
        outputs.iter().for_each(|&cell| held_until[cell] = end);
        let bits = |cell: CellId| i64::from(self.flow.cells[cell].width.bits);
        let mut ready = vec![(0, 0); start.len()];
        for (id, cell) in self.flow.cells.iter().enumerate() {
            let first = self.first_start(id, 0, &ready).0;
            let now = start[id].max(first);
            let mut waits = Vec::new();
            for (index, (operand, lag)) in cell.uses().enumerate() {
                if !self.flow.is_steady(operand) && !cell.operands[..index].contains(&operand) {
                    let others = self.users[operand].iter().filter(|&&user| user != id);
                    let taken = |&user: &CellId| {
                        let uses = self.flow.cells[user]
                            .uses()
                            .filter(|&(own, _)| own == operand);
                        start[user] + uses.map(|(_, lag)| lag).max().unwrap_or(0)
                    };
                    let needed = others.map(taken).fold(held_until[operand], u32::max);
                    waits.push((needed.saturating_sub(lag).clamp(first, now), bits(operand)));
                }
            }
            let saving = |cycle: u32| {
                let freed: i64 = waits
                    .iter()
                    .map(|&(needed, bits)| bits * i64::from(now - needed.max(cycle)))
                    .sum();
                freed - bits(id) * i64::from(now - cycle)
            };
            let candidates = waits.iter().map(|&(needed, _)| needed).chain([now]);
            start[id] = candidates
                .max_by_key(|&cycle| (saving(cycle), cycle))
                .unwrap_or(now);
            ready[id] = self.result_at(id, self.first_start(id, start[id], &ready));
        }
    }

    /// Groups cells of different phases and similar widths on one operator. A block first fills what
    /// operators it can by itself, and hands the rest to its parent: that takes no more of them.
    fn bind(&self, start: &[u32], blocks: &Blocks) -> Vec<Vec<CellId>> {
        let (mut operators, cells) = (self.gangs.clone(), &self.flow.cells);
        for class in self.classes.values() {
            let mut waiting: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for &cell in class {
                (waiting.entry(cells[cell].place.block).or_default()).push(cell);
            }
            while let Some((block, mut own)) = waiting.pop_last() {
                own.sort_by_key(|&cell| (Reverse(cells[cell].width.bits), cell));
                let mut phases = vec![Vec::new(); self.interval as usize];
                for cell in own {
                    phases[(start[cell] % self.interval) as usize].push(cell);
                }
                let counts = phases.iter().map(Vec::len);
                let count = if waiting.is_empty() {
                    counts.max()
                } else {
                    counts.min()
                };
                let count = count.unwrap_or(0);
                for n in 0..count {
                    let turns = phases.iter().filter_map(|own| own.get(n).copied());
                    operators.push(turns.collect());
                }
                for &cell in phases.iter().flat_map(|own| own.iter().skip(count)) {
                    waiting.entry(blocks[block].parent).or_default().push(cell);
                }
            }
        }
        operators
    }
}
