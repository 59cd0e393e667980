//! An instant estimate of what Yosys makes of a netlist on UltraScale+.

use super::Resources;
use super::demand::demanded_bits;
use super::lower::Datapath;
use super::netlist::{Driver, NetId, Netlist, RamStyle};
use super::parts::{in_dsps, source, users};
use super::shifter::{self, Shifter};
use crate::{Op, Width};

/// A block memory's shapes, as rows and bits.
const BLOCK_SHAPES: [(u64, u64); 6] = [
    (512, 36),
    (1024, 18),
    (2048, 9),
    (4096, 4),
    (8192, 2),
    (16384, 1),
];
/// Yosys takes a block in place of this many look-up tables.
const LUTS_PER_BLOCK: u64 = 64;
/// And an UltraRAM in place of this many blocks.
const BLOCKS_PER_URAM: u64 = 8;
/// The control port and the pointers.
const SHELL_LUTS: u64 = 250;
const SHELL_REGISTERS: u64 = 300;

struct Estimator<'a> {
    netlist: &'a Netlist,
    demand: Vec<u64>,
    users: Vec<Vec<Option<NetId>>>,
}

pub(super) fn estimate(datapath: &Datapath) -> Resources {
    let netlist = &datapath.netlist;
    let demand = demanded_bits(netlist);
    let estimator = Estimator {
        netlist,
        users: users(netlist, &demand),
        demand,
    };
    let is_in_dsp = in_dsps(netlist, &estimator.users);
    let (mut total, mut luts) = (Resources::default(), 0.0);
    for id in netlist.ids().filter(|id| estimator.demand[id.0] != 0) {
        let bits = u64::from(estimator.demand[id.0].count_ones());
        match netlist.driver(id) {
            Driver::Logic(Op::Multiply, _) => total.dsp += 1,
            _ if is_in_dsp[id.0] => {}
            Driver::Logic(op, operands) if !netlist.is_wiring(id) => {
                luts += estimator.logic(id, *op, operands)
            }
            // Three registers in a row become one shift register.
            Driver::Register { .. } => match estimator.run_before(id) {
                _ if estimator.continues(id) => {}
                run @ 0..2 => total.ff += bits * (run + 1),
                _ => total.lut_ram += bits,
            },
            Driver::Read {
                memory, address, ..
            } => {
                let memory = &netlist.memories[memory.0];
                let rows = memory.rows as u64;
                match memory.write {
                    None if !memory.is_block_rom() => luts += (bits * rows.div_ceil(64)) as f64,
                    // Its two reads are the two ports of the same UltraRAMs.
                    Some([_, written, _]) if memory.style == RamStyle::Ultra => {
                        total.uram += u64::from(written == *address) * rows.div_ceil(4096)
                    }
                    None => total += storage(rows, bits, true),
                    Some(_) => total += storage(rows, bits, memory.style == RamStyle::Block),
                }
            }
            _ => {}
        }
    }
    let (input, output) = (
        u64::from(datapath.input.whole_bits()),
        u64::from(datapath.output.whole_bits()),
    );
    total.lut += luts as u64 + input + output + SHELL_LUTS;
    total.ff += 2 * (input + output) + SHELL_REGISTERS;
    total += storage(datapath.slots as u64, output, false);
    total
}

/// One read port of a memory.
fn storage(rows: u64, bits: u64, is_block: bool) -> Resources {
    let blocks = BLOCK_SHAPES.map(|(deep, wide)| rows.div_ceil(deep) * bits.div_ceil(wide));
    let (blocks, pages) = (
        blocks.into_iter().fold(u64::MAX, u64::min),
        rows.div_ceil(64),
    );
    let luts = match rows {
        ..=32 => 8 * bits.div_ceil(14),
        _ => 8 * pages * bits.div_ceil(7),
    };
    let (mut cost, choosers) = (Resources::default(), bits * (pages - 1).div_ceil(3));
    // An UltraRAM has 4,096 words of 72 bits, and narrow rows share a word.
    let rows_in_word = (8 / bits.div_ceil(9).next_power_of_two()).max(1);
    let (deep, wide) = (rows.div_ceil(4096 * rows_in_word), bits.div_ceil(72));
    match is_block || luts > blocks * LUTS_PER_BLOCK {
        true if !is_block && deep * wide * BLOCKS_PER_URAM < blocks => {
            (cost.uram, cost.lut) = (deep * wide, wide * (72 * (deep - 1).div_ceil(3) + deep))
        }
        true => cost.bram = blocks,
        false => (cost.lut_ram, cost.lut, cost.ff) = (luts, choosers, bits),
    }
    cost
}

impl Estimator<'_> {
    fn only_user(&self, net: NetId) -> Option<&Driver> {
        match self.users[net.0][..] {
            [Some(user)] => Some(self.netlist.driver(user)),
            _ => None,
        }
    }

    /// Whether a register feeds nothing but another of its kind.
    fn continues(&self, net: NetId) -> bool {
        let kind = |driver: &Driver| match *driver {
            Driver::Register {
                enable,
                reset: None,
                ..
            } => Some(enable),
            _ => None,
        };
        let own = kind(self.netlist.driver(net));
        own.is_some()
            && self.users[net.0] > vec![Some(net)]
            && self.only_user(net).and_then(kind) == own
    }

    fn run_before(&self, mut net: NetId) -> u64 {
        let mut run = 0;
        loop {
            net = source(self.netlist, self.netlist.driver(net).inputs()[0]);
            if !self.continues(net) {
                return run;
            }
            run += 1;
        }
    }

    /// Whether it is a multiplexer before a last one. Those two levels fit one look-up table.
    fn is_inner_choice(&self, net: NetId) -> bool {
        let is_select = |net| matches!(self.netlist.driver(net), Driver::Logic(Op::Select, _));
        let is_last = |user: NetId| !matches!(self.only_user(user), Some(Driver::Logic(..)));
        matches!(self.users[net.0][..], [Some(user)] if is_select(net) && is_select(user) && is_last(user))
    }

    /// Whether a net has been shifted beyond the bits of an unsigned one.
    fn lies_above(&self, net: NetId, low: Width) -> bool {
        match self.netlist.driver(net) {
            Driver::Logic(Op::ShiftLeft(_), operands) if !low.signed => {
                self.netlist.value(operands[1]) >= Some(low.bits.into())
            }
            _ => false,
        }
    }

    fn logic(&self, net: NetId, op: Op, operands: &[NetId]) -> f64 {
        if let Some(own) = Shifter::of(self.netlist, net) {
            return shifter::size(&own.rows(self.netlist, self.demand[net.0])) as f64;
        }
        let bits = f64::from(self.demand[net.0].count_ones());
        let width = |index: usize| self.netlist.width(operands[index]);
        let size = |index: usize| f64::from(width(index).bits);
        let has_constant = operands
            .iter()
            .any(|&operand| self.netlist.value(operand).is_some());
        let user = self.only_user(net);
        // Simple logic that feeds more logic mostly shares its look-up table.
        let simple = match user {
            _ if self.is_inner_choice(net) => 0.0,
            Some(Driver::Logic(Op::Select | Op::And | Op::Or | Op::Xor, _)) => 0.3,
            _ => 1.0,
        };
        match op {
            Op::Add | Op::Subtract if has_constant => 0.15 * bits,
            Op::Add | Op::Subtract => size(0)
                .max(size(1))
                .min(f64::from(64 - self.demand[net.0].leading_zeros())),
            Op::Less | Op::Equal if has_constant => 0.25 * size(0).max(size(1)),
            Op::Less => 0.72 * size(0).max(size(1)),
            Op::Equal => 0.4 * size(0).max(size(1)),
            // A register's own reset chooses a constant.
            Op::Select if has_constant && matches!(user, Some(Driver::Register { .. })) => 1.0,
            Op::And | Op::Or if has_constant => 0.0,
            // Where one operand has no bits, the other is only wired through.
            Op::Or if (size(1) == 1.0 && bits > 1.0) || self.lies_above(operands[0], width(1)) => {
                0.0
            }
            Op::Select | Op::And | Op::Or | Op::Xor => simple * bits,
            Op::ShiftLeft(_) | Op::ShiftRight => {
                0.4 * size(1) * bits.midpoint(size(0).min(bits + 16.0))
            }
            Op::BitLength => size(0),
            Op::Saturate(_) => bits + 0.25 * (size(0) - bits),
            Op::Overflows(width) => 1.0 + 0.25 * (size(0) - f64::from(width.bits)).max(0.0),
            Op::Multiply | Op::Wrap(_) => 0.0,
        }
    }
}
