//! The swap of the two banks of tables, and the counters.
//!
//! A swap closes the input port at the end of an event, waits until every beat that the port took
//! has left the datapath, and only then changes the bank. So it overtakes no beat, and no event
//! sees two sets of conditions.

use super::control::Storage;
use super::{Entry, Exit};
use crate::design::address_map::{COUNTER_BITS, SNAPSHOT, STATE, SWAP, counter_address};
use crate::hardware::netlist::{Blocks, InputPin, NetId, Netlist, OutputPin};
use crate::{Design, Op, Width};

/// Keeps the port closed until there are tables and during a swap, and gives what the control port can read.
pub(super) fn supervise(
    netlist: &mut Netlist,
    design: &Design,
    storage: &Storage,
    (entry, exit): (&Entry, &Exit),
    slots: usize,
) -> Vec<(u32, NetId)> {
    let sentence = "Swaps the banks between two events, once the engine is empty";
    netlist.open(Blocks::ROOT, "swap", sentence);
    let banks = &storage.banks;
    let is_unloaded = netlist.not("is_unloaded", banks.is_loaded);
    let closes = netlist.any("closes_port", &[banks.is_pending, is_unloaded]);
    netlist.output(OutputPin::Close, 0, 1, closes);

    let count = Width::unsigned(slots.ilog2() + 1);
    let [entered, left] = [("entered", entry.valid), ("left", exit.valid)]
        .map(|(name, step)| netlist.counter(name, count, step));
    let conditions = [
        banks.is_pending,
        // Its register delays it until `entered` has counted the port's last beat.
        netlist.pin("port_is_drained", InputPin::Drained, 0, Width::BIT),
        netlist.logic("is_empty", Op::Equal, &[entered, left]),
        netlist.not("not_yet", banks.swaps),
    ];
    let is_due = netlist.all("is_due", &conditions);
    netlist.connect(banks.swaps, is_due, None);

    let state = netlist.concatenate("state", banks.active, banks.is_loaded, 1);
    let zero = netlist.constant(0);
    let mut readable = vec![(SWAP, banks.is_pending), (SNAPSHOT, zero), (STATE, state)];

    let sentence = "Counts the results, and holds the last snapshot of the counts";
    netlist.open(Blocks::ROOT, "counters", sentence);
    let mut steps = vec![
        ("beats", exit.valid),
        (
            "events",
            netlist.all("event_ends", &[exit.valid, exit.last]),
        ),
    ];
    for counter in &design.counters {
        let masked = netlist.logic_with(
            &format!("{}_bits", counter.name),
            Op::And,
            exit.values[0][counter.port],
            counter.mask,
        );
        let is_clear =
            netlist.logic_with(&format!("{}_is_clear", counter.name), Op::Equal, masked, 0);
        let is_set = netlist.not(&format!("{}_is_set", counter.name), is_clear);
        steps.push((
            &counter.name,
            netlist.all(&format!("{}_happens", counter.name), &[exit.valid, is_set]),
        ));
    }
    for (index, (name, step)) in steps.into_iter().enumerate() {
        let step = netlist.control(&format!("{name}_step"), step, None);
        let count = netlist.counter(name, Width::unsigned(COUNTER_BITS), step);
        let seen = netlist.control(&format!("{name}_snapshot"), count, Some(storage.snapshot));
        let address = counter_address(index);
        readable.push((address, netlist.slice(&format!("{name}_low"), seen, 0, 32)));
        readable.push((
            address + 4,
            netlist.slice(&format!("{name}_high"), seen, 32, COUNTER_BITS - 32),
        ));
    }
    readable
}
