//! The CRC-32 of the writes that went into each bank.

use crate::design::address_map::crc_step;
use crate::hardware::netlist::{NetId, Netlist};
use crate::{Op, Width};

const WORD: Width = Width::unsigned(32);

/// The control port's events that a checksum follows.
pub(super) struct Loading {
    /// A write's address and data.
    pub write: [NetId; 2],
    /// A cycle later: a table has taken it, or it asks for a fresh start.
    pub is_stored: NetId,
    pub restarts: NetId,
    pub swaps: NetId,
}

/// Of the bank in use, and of the spare one.
pub(super) fn checksums(netlist: &mut Netlist, loading: &Loading) -> [NetId; 2] {
    // A CRC is linear, so each bit of the old sum, the address and the data adds a constant of its own.
    let [address, data] = loading.write;
    let spare = netlist.state("spare_checksum", WORD, Some(0));
    let own = [
        linear(netlist, "of_address", address, |bit| crc_step(0, bit, 0)),
        linear(netlist, "of_data", data, |bit| crc_step(0, 0, bit)),
        netlist.constant(crc_step(0, 0, 0).into()),
    ];
    let own = exclusive(netlist, "of_write", &own);
    let own = netlist.register("of_write_d1", own, None);
    let carried = linear(netlist, "carried", spare, |bit| crc_step(bit, 0, 0));
    let next = netlist.logic_as("next_checksum", Op::Xor, &[carried, own], WORD);
    let next = netlist.gate("next_or_fresh", loading.is_stored, next);
    let changes = netlist.any(
        "checksum_changes",
        &[loading.is_stored, loading.restarts, loading.swaps],
    );
    netlist.connect(spare, next, Some(changes));
    let in_use = netlist.register("checksum", spare, Some(loading.swaps));
    netlist.lasting.push(in_use);
    [in_use, spare]
}

/// What the bits of `net` change in `function`.
fn linear(netlist: &mut Netlist, name: &str, net: NetId, function: impl Fn(u32) -> u32) -> NetId {
    let bits = 0..netlist.width(net).bits;
    let term = |bit: u32| {
        let is_set = netlist.slice(&format!("{name}_bit{bit}"), net, bit, 1);
        let change = netlist.constant((function(1 << bit) ^ function(0)).into());
        netlist.gate(&format!("{name}{bit}"), is_set, change)
    };
    let terms = Vec::from_iter(bits.map(term));
    exclusive(netlist, name, &terms)
}

fn exclusive(netlist: &mut Netlist, name: &str, terms: &[NetId]) -> NetId {
    if let [only] = terms {
        return *only;
    }
    let (left, right) = terms.split_at(terms.len() / 2);
    let halves = [left, right].map(|half| exclusive(netlist, name, half));
    netlist.logic_as(name, Op::Xor, &halves, WORD)
}
