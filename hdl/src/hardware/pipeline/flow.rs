//! The work of one stage, in pieces that each fit a clock cycle, before it is placed in time.

use std::collections::HashMap;

use super::cell::{Cell, CellId, UnitId, Work};
use super::schedule::Schedule;
use super::timing;
use crate::hardware::netlist::{Blocks, MemoryId, NetId, Place};
use crate::math::ACCUMULATOR_BITS;
use crate::{Op, Width};

#[derive(Clone, Debug, Default)]
pub(crate) struct Flow {
    pub(super) cells: Vec<Cell>,
    pub(super) units: Vec<Unit>,
    /// Lanes that do the same to the same values share the cell.
    pub(super) applied: HashMap<(Op, Vec<CellId>, Width), CellId>,
    pub(super) reads: HashMap<(MemoryId, CellId), CellId>,
    /// The cells of the values that the kernel named.
    pub named: Vec<(String, CellId)>,
    /// Where new cells go.
    pub here: Place,
    /// How often each lane has used each name.
    names: HashMap<(Option<usize>, String), usize>,
    /// The delay that a clock cycle holds.
    pub(super) cycle: u32,
    /// The wider signed operand of one DSP slice.
    pub(super) wide_operand: u32,
}

/// A flow that starts with its inputs, and takes new ones every cycle.
#[derive(Clone, Debug)]
pub(super) struct Unit {
    pub flow: Flow,
    pub result: CellId,
    pub latency: u32,
    /// Of the logic behind its last registers.
    pub delay: u32,
}

impl Flow {
    pub fn new(cycle: u32, wide_operand: u32) -> Self {
        Self {
            cycle,
            wide_operand,
            ..Self::default()
        }
    }

    /// An empty flow for the same clock and device.
    pub fn nested(&self) -> Self {
        Self::new(self.cycle, self.wide_operand)
    }

    /// An input of a unit. Each copy of the unit gives it a register.
    pub fn input(&mut self, name: &str, width: Width) -> CellId {
        self.add(name, Work::Arrive(NetId(0)), &[], width)
    }

    /// Makes each sum with a product that nothing else needs one DSP slice. With an `interval` above 1
    /// they take turns on slices, and only as many are fused as leave no turn idle.
    pub fn fuse_products(&mut self, outputs: &[CellId], interval: u32) {
        let mut users = vec![0; self.cells.len()];
        let needed = self.named.iter().map(|(_, cell)| cell).chain(outputs);
        let operands = self.cells.iter().flat_map(|cell| &cell.operands);
        operands.chain(needed).for_each(|&cell| users[cell] += 1);
        for op in [Op::Add, Op::Subtract] {
            let fusable = |id| Some((id, self.sum_and_product(id, op, &users)?));
            let mut found = Vec::from_iter((0..self.cells.len()).filter_map(fusable));
            // Adding a constant takes no logic, and would take a multiplexer.
            found.retain(|&(_, (sum, _))| interval == 1 || op != Op::Add || !self.is_steady(sum));
            found.truncate(found.len() - found.len() % interval as usize);
            for (id, (sum, product)) in found {
                let factors = std::mem::take(&mut self.cells[product].operands);
                (self.cells[product].work, self.cells[product].fraction) =
                    (Work::Steady(NetId(0)), None);
                let cell = &mut self.cells[id];
                (cell.work, cell.operands) = (Work::Accumulate(op), [factors, vec![sum]].concat());
                // A shared slice takes the sum into a register, a cycle before it adds.
                cell.lags = vec![0, 0, if interval == 1 { 2 } else { 1 }];
            }
        }
    }

    /// The operands of a cell that applies `op`, if one DSP slice can multiply and do that.
    fn sum_and_product(&self, id: CellId, op: Op, users: &[u32]) -> Option<(CellId, CellId)> {
        let cell = &self.cells[id];
        if cell.work != Work::Logic(op) || cell.width.signed_bits() > ACCUMULATOR_BITS {
            return None;
        }
        let is_own_product = |&(_, product): &(CellId, CellId)| {
            self.cells[product].work == Work::Multiply
                && users[product] == 1
                && self.cells[product].width.bits <= cell.width.bits
        };
        let (a, b) = (cell.operands[0], cell.operands[1]);
        [(a, b), (b, a)]
            .into_iter()
            .take(if op == Op::Add { 2 } else { 1 })
            .find(is_own_product)
    }

    /// Each of its inputs is taken only when it is needed.
    pub fn add_unit(&mut self, mut flow: Self, result: CellId, blocks: &Blocks) -> UnitId {
        flow.fuse_products(&[result], 1);
        let start = Schedule::new(&flow, &[result], 1, blocks).start;
        for input in 0..flow.cells.len() {
            let needs = |(cell, start): (&Cell, &u32)| {
                cell.uses()
                    .filter(|&(operand, _)| operand == input)
                    .map(|(_, lag)| start + lag - u32::from(lag > 0))
                    .min()
            };
            if matches!(flow.cells[input].work, Work::Arrive(_)) {
                let uses = flow.cells.iter().zip(&start).filter_map(needs);
                flow.cells[input].earliest = uses.min().unwrap_or(0);
            }
        }
        let schedule = Schedule::new(&flow, &[result], 1, blocks);
        // A result that must wait gets registers anyway, so only a slow one needs its own.
        let (latency, delay) = match schedule.delays[result] {
            delay @ ..=timing::UNIT_OUTPUT => (schedule.ready(result), delay),
            _ => (schedule.end(), 0),
        };
        flow.cells[result].name = "result".into();
        self.units.push(Unit {
            flow,
            result,
            latency,
            delay,
        });
        self.units.len() - 1
    }

    pub fn use_unit(&mut self, name: &str, unit: UnitId, inputs: &[CellId]) -> CellId {
        let own = &self.units[unit];
        let (cells, latency, delay) = (&own.flow.cells, own.latency, own.delay);
        let lags = Vec::from_iter(cells[..inputs.len()].iter().map(|input| input.earliest));
        let width = cells[own.result].width;
        let cell = self.add(name, Work::Unit { unit, latency }, inputs, width);
        (self.cells[cell].lags, self.cells[cell].delay) = (lags, delay);
        cell
    }

    /// The bit that says whether a cycle holds an item.
    pub fn arrive_valid(&mut self, net: NetId) -> CellId {
        self.add("valid", Work::Valid(net), &[], Width::BIT)
    }

    pub fn write(&mut self, memory: MemoryId, enable: CellId, address: CellId, data: CellId) {
        let operands = [enable, address, data];
        self.add("store", Work::Write(memory), &operands, Width::BIT);
    }

    pub(super) fn add(
        &mut self,
        name: &str,
        work: Work,
        operands: &[CellId],
        width: Width,
    ) -> CellId {
        let uses = self.names.entry((self.here.lane, name.into())).or_default();
        let name = match std::mem::replace(uses, *uses + 1) {
            0 => name.into(),
            earlier => format!("{name}_n{earlier}"),
        };
        self.cells.push(Cell {
            work,
            operands: operands.to_vec(),
            lags: Vec::new(),
            earliest: 0,
            width,
            name,
            place: self.here,
            fraction: None,
            delay: 0,
        });
        self.cells.len() - 1
    }

    pub fn set_fraction(&mut self, cell: CellId, fraction: i32) {
        self.cells[cell].fraction.get_or_insert(fraction);
    }

    pub(super) fn is_steady(&self, cell: CellId) -> bool {
        matches!(self.cells[cell].work, Work::Steady(_))
    }
}
