//! Adds cells to a flow. Those that repeat an earlier one, or only rewire steady nets, cost nothing.

use super::cell::{CellId, Work};
use super::flow::Flow;
use super::timing;
use crate::hardware::netlist::{MemoryId, NetId, Netlist};
use crate::{Op, Width};

/// A flow, with the netlist that has its nets and memories.
pub(crate) struct Listing<'a> {
    pub flow: &'a mut Flow,
    pub netlist: &'a mut Netlist,
}

impl Listing<'_> {
    pub fn width(&self, cell: CellId) -> Width {
        self.flow.cells[cell].width
    }

    pub fn steady(&mut self, net: NetId) -> CellId {
        let width = self.netlist.width(net);
        self.flow.add("", Work::Steady(net), &[], width)
    }

    pub fn constant(&mut self, value: i64) -> CellId {
        let net = self.netlist.constant(value);
        self.steady(net)
    }

    pub fn arrive(&mut self, name: &str, net: NetId) -> CellId {
        let width = self.netlist.width(net);
        self.flow.add(name, Work::Arrive(net), &[], width)
    }

    pub fn read(&mut self, name: &str, memory: MemoryId, address: CellId) -> CellId {
        if let Some(&cell) = self.flow.reads.get(&(memory, address)) {
            return cell;
        }
        let stored = &self.netlist.memories[memory.0];
        let is_logic = !stored.constants.is_empty() && !stored.is_block_rom();
        let work = Work::Read { memory, is_logic };
        let cell = self.flow.add(name, work, &[address], stored.width);
        self.flow.cells[cell].delay = timing::read_delay(stored, self.flow.cycle);
        self.flow.reads.insert((memory, address), cell);
        cell
    }

    pub fn apply(&mut self, name: &str, op: Op, operands: &[CellId], width: Width) -> CellId {
        let mut key = (op, operands.to_vec(), width);
        if op.commutes() {
            key.1.sort_unstable();
        }
        if let Some(&cell) = self.flow.applied.get(&key) {
            return cell;
        }
        let split = self.split(name, op, operands, width);
        let cell = split.unwrap_or_else(|| self.logic(name, op, operands, width));
        self.flow.applied.insert(key, cell);
        cell
    }

    /// An operation on a cell and a constant.
    pub fn apply_with(&mut self, name: &str, op: Op, a: CellId, b: u32, width: Width) -> CellId {
        let b = self.constant(b.into());
        self.apply(name, op, &[a, b], width)
    }

    pub fn wrap(&mut self, name: &str, cell: CellId, width: Width) -> CellId {
        self.apply(name, Op::Wrap(width), &[cell], width)
    }

    /// Its bits from `low` up.
    pub fn above(&mut self, name: &str, cell: CellId, low: u32) -> CellId {
        let mut rest = self.width(cell);
        rest.bits -= low;
        self.apply_with(name, Op::ShiftRight, cell, low, rest)
    }

    /// As many of those as fill `width`.
    pub fn field(&mut self, name: &str, cell: CellId, low: u32, width: Width) -> CellId {
        let lowered = self.above(name, cell, low);
        self.wrap(name, lowered, width)
    }

    fn logic(&mut self, name: &str, op: Op, operands: &[CellId], width: Width) -> CellId {
        let steady = |&cell: &CellId| match self.flow.cells[cell].work {
            Work::Steady(net) => Some(net),
            _ => None,
        };
        let second = operands.get(1).and_then(steady);
        let by_constant = second.is_some_and(|net| self.netlist.value(net).is_some());
        let widths = Vec::from_iter(operands.iter().map(|&cell| self.width(cell)));
        let delay = timing::logic_delay(op, &widths, by_constant).min(self.flow.cycle);
        let nets: Option<Vec<_>> = operands.iter().map(steady).collect();
        if let (0, Some(nets)) = (delay, nets) {
            let net = self.netlist.logic_as(name, op, &nets, width);
            return self.steady(net);
        }
        let cell = self.flow.add(name, Work::Logic(op), operands, width);
        self.flow.cells[cell].delay = delay;
        cell
    }
}
