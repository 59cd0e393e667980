//! A piece of a stage's work that fits one clock cycle.

use crate::hardware::netlist::{MemoryId, NetId, Place};
use crate::{Op, Width};

pub(crate) type CellId = usize;
pub(crate) type UnitId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Work {
    /// A net that does not change while items flow: a constant or a setting.
    Steady(NetId),
    /// A net that holds the item's value in the first cycle.
    Arrive(NetId),
    /// The same for the bit that says whether there is an item. A reset clears it.
    Valid(NetId),
    Logic(Op),
    /// One DSP slice, with the wider operand first.
    Multiply,
    /// One DSP slice that adds its product to a third operand, or subtracts it from that.
    Accumulate(Op),
    Read {
        memory: MemoryId,
        is_logic: bool,
    },
    /// The operands are enable, address and data.
    Write(MemoryId),
    /// One turn on a small pipeline.
    Unit {
        unit: UnitId,
        latency: u32,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub work: Work,
    pub operands: Vec<CellId>,
    /// For each operand, the cycles after its start in which it takes that. Those that are missing are 0.
    pub lags: Vec<u32>,
    /// The first cycle in which it can start.
    pub earliest: u32,
    pub width: Width,
    pub name: String,
    pub place: Place,
    /// The binary point, if it gives a value of the kernel's.
    pub fraction: Option<i32>,
    /// The delay of its logic, in the units of [`super::timing`].
    pub delay: u32,
}

impl Cell {
    /// Each operand, with its lag.
    pub fn uses(&self) -> impl Iterator<Item = (CellId, u32)> {
        let lags = self.lags.iter().copied().chain(std::iter::repeat(0));
        self.operands.iter().copied().zip(lags)
    }
}
