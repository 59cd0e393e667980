//! The delay model. A unit is about half a look-up table, and by default a cycle holds [`CYCLE`] of them:
//! one wide adder and a little logic, but never two wide adders.

use super::cell::{Cell, Work};
use crate::hardware::netlist::{Memory, SHALLOW_ROWS};
use crate::{Family, Op, Width};

pub(crate) const CYCLE: u32 = 12;

/// The slowest piece of logic that cannot be cut.
const SHORTEST_CYCLE: u32 = 9;
const UNITS_IN_A_LEVEL: f64 = 2.0;

impl Family {
    /// The clock of hardware for which none is named, in whole MHz.
    pub fn default_clock_mhz(self) -> f64 {
        clock_with(CYCLE, self)
    }
}

fn clock_with(cycle: u32, family: Family) -> f64 {
    family
        .megahertz_with(f64::from(cycle) / UNITS_IN_A_LEVEL)
        .floor()
}

pub(crate) fn cycle_at(megahertz: f64, family: Family) -> Result<u32, String> {
    let fastest = clock_with(SHORTEST_CYCLE, family);
    if !(1.0..=fastest).contains(&megahertz) {
        return Err(format!(
            "a clock of {megahertz} MHz is outside 1 to {fastest} MHz, which the scheduler can aim at for {}",
            family.name()
        ));
    }
    Ok((UNITS_IN_A_LEVEL * family.levels_at(megahertz)) as u32)
}

/// Adders of more bits than this count as wide.
pub(crate) const NARROW_BITS: u32 = 10;

const WIDE_ADDER: u32 = 7;
const MULTIPLEXER: u32 = 2;
/// The most logic that a unit leaves behind its last registers: a test for overflow.
pub(super) const UNIT_OUTPUT: u32 = 5;
const SMALL_MEMORY_OUTPUT: u32 = 6;
/// A small table of constants becomes logic, which lies before the register of its port.
const TABLE_IN_LOGIC: u32 = 5;

/// The delay of a memory's output. One that is deep enough for a block is so slow that a register must
/// follow, which vendors' tools then move into the block.
pub(super) fn read_delay(memory: &Memory, cycle: u32) -> u32 {
    if memory.rows > SHALLOW_ROWS {
        cycle
    } else {
        SMALL_MEMORY_OUTPUT
    }
}

/// `by_constant` says that the second operand is a constant. Trees of look-up tables are priced as Yosys
/// maps them, which is deeper than they need be.
pub(super) fn logic_delay(op: Op, operands: &[Width], by_constant: bool) -> u32 {
    let widest = operands.iter().map(|width| width.bits).max().unwrap_or(1);
    let by_size = |narrow, wide| if widest <= NARROW_BITS { narrow } else { wide };
    let overflow = |limit: Width| tree(widest.saturating_sub(limit.signed_bits() - 1));
    match op {
        Op::Wrap(_) => 0,
        Op::ShiftLeft(_) | Op::ShiftRight | Op::And | Op::Or | Op::Xor if by_constant => 0,
        Op::And | Op::Or | Op::Xor => 1,
        Op::Select => MULTIPLEXER,
        Op::Add | Op::Subtract => by_size(4, WIDE_ADDER),
        Op::Less => by_size(tree(2 * widest), WIDE_ADDER),
        Op::BitLength => by_size(4, tree(2 * widest) + 1),
        Op::Equal if by_constant => tree(widest),
        Op::Equal => tree(2 * widest),
        Op::Overflows(limit) => overflow(limit),
        Op::Saturate(limit) => overflow(limit) + MULTIPLEXER,
        Op::ShiftLeft(_) | Op::ShiftRight => 1 + MULTIPLEXER * operands[1].bits.div_ceil(2),
        Op::Multiply => CYCLE,
    }
}

/// The delay of one bit that depends on so many.
fn tree(inputs: u32) -> u32 {
    match inputs {
        ..=5 => 2,
        6..=10 => 4,
        11..=24 => 6,
        25..=40 => 8,
        _ => 10,
    }
}

/// How a cell sits among the clock edges.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timing {
    /// Delay after its operands, in the cycle in which it takes them.
    pub before: u32,
    /// Clock edges until its result.
    pub latency: u32,
    /// Delay of the result after the last edge.
    pub after: u32,
}

impl Timing {
    /// `sharers` is how many cells take turns on its operator, behind a multiplexer.
    pub fn of(cell: &Cell, sharers: u32) -> Self {
        let choice = MULTIPLEXER * sharers.next_power_of_two().ilog2().div_ceil(2);
        let (before, latency, after) = match cell.work {
            Work::Steady(_) => (0, 0, 0),
            Work::Arrive(_) | Work::Valid(_) => (4, 0, 0),
            Work::Logic(_) if sharers == 1 => (cell.delay, 0, 0),
            Work::Logic(_) => (choice, 1, cell.delay),
            Work::Multiply => (choice, 2, 0),
            Work::Accumulate(_) => (choice, 3, 0),
            Work::Read { is_logic: true, .. } => {
                ((choice + TABLE_IN_LOGIC).min(SHORTEST_CYCLE), 1, cell.delay)
            }
            Work::Read { .. } => (choice + 1, 1, cell.delay),
            Work::Unit { latency, .. } => (choice, 1 + latency, cell.delay),
            Work::Write(_) => (2, 0, 0),
        };
        Self {
            before,
            latency,
            after,
        }
    }
}
