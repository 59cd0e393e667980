//! Which bits of each net an output depends on. Synthesis removes the others.

use super::netlist::{Driver, NetId, Netlist};
use crate::{Op, Width};

const ALL: u64 = u64::MAX;

pub(super) fn mask_of(width: Width) -> u64 {
    ALL >> (64 - width.bits)
}

/// A mask for each net.
pub(super) fn demanded_bits(netlist: &Netlist) -> Vec<u64> {
    let mut demand = vec![0; netlist.nets.len()];
    let outputs = netlist.outputs.iter();
    let mut pending = Vec::from_iter(outputs.map(|own| (own.net, ALL >> (64 - own.bits))));
    while let Some((net, wanted)) = pending.pop() {
        let width = netlist.width(net);
        let needs_sign = width.signed && wanted & !mask_of(width) != 0;
        let mask =
            demand[net.0] | wanted & mask_of(width) | u64::from(needs_sign) << (width.bits - 1);
        if std::mem::replace(&mut demand[net.0], mask) != mask {
            ask_inputs(netlist, net, mask, &mut pending);
        }
    }
    demand
}

fn ask_inputs(netlist: &Netlist, net: NetId, mask: u64, pending: &mut Vec<(NetId, u64)>) {
    let driver = netlist.driver(net);
    let inputs = driver.inputs();
    let constant = inputs.get(1).and_then(|&second| netlist.value(second));
    let masks = match (driver, constant) {
        (Driver::Register { .. }, _) => [mask, ALL, 0],
        (Driver::Logic(Op::Add | Op::Subtract, _), _) => [ALL >> mask.leading_zeros(); 3],
        (Driver::Logic(Op::And, _), Some(kept)) => [mask & kept as u64; 3],
        (Driver::Logic(Op::And | Op::Or | Op::Xor | Op::Wrap(_), _), _) => [mask; 3],
        (Driver::Logic(Op::Select, _), _) => [1, mask, mask],
        (Driver::Logic(Op::ShiftLeft(_), _), Some(places)) => [mask >> places; 3],
        (Driver::Logic(Op::ShiftRight, _), Some(places)) => {
            let beyond = mask.leading_zeros() < places as u32;
            [mask << places | u64::from(beyond) << 63; 3]
        }
        (Driver::Read { memory, .. }, _) => {
            let write = netlist.memories[memory.0].write;
            pending.extend(write.into_iter().flatten().zip([ALL, ALL, mask]));
            [ALL; 3]
        }
        _ => [ALL; 3],
    };
    pending.extend(inputs.into_iter().zip(masks));
}
