//! The swap of the two banks of tables, and the counters.
//!
//! A swap waits for the end of an event, holds the input until the datapath is empty, and only
//! then changes the bank. So no item sees two sets of conditions.

use super::control::Storage;
use super::{Entry, Exit};
use crate::hardware::address_map::{COUNTER_BITS, SNAPSHOT, STATE, SWAP, counter_address};
use crate::hardware::netlist::{NetId, Netlist};
use crate::{Design, Op, Width};

/// Lets items in only while that is safe, and gives what the control port can read.
pub(super) fn supervise(
    netlist: &mut Netlist,
    design: &Design,
    storage: &Storage,
    (entry, exit): (&Entry, &mut Exit),
    slots: usize,
) -> Vec<(u32, NetId)> {
    netlist.section("swap", "Swapping the banks".into());
    let banks = &storage.banks;
    let was_between = netlist.state("was_between_events", Width::BIT, Some(1));
    let is_between = netlist.select("is_between_events", entry.valid, entry.last, was_between);
    netlist.connect(was_between, is_between, None);
    let holds = netlist.all("holds_input", &[banks.is_pending, is_between]);

    let count = Width::unsigned(slots.ilog2() + 1);
    let [entered, left] = [("entered", entry.valid), ("left", exit.valid)]
        .map(|(name, step)| netlist.counter(name, count, step));
    let conditions = [
        holds,
        netlist.logic("is_empty", Op::Equal, &[entered, left]),
        netlist.not("none_enters", entry.valid),
        netlist.not("not_yet", banks.swaps),
    ];
    let is_due = netlist.all("is_due", &conditions);
    netlist.connect(banks.swaps, is_due, None);

    let is_open = netlist.not("is_open", holds);
    exit.ready = netlist.all("may_enter", &[exit.ready, is_open, banks.is_loaded]);
    let state = netlist.concatenate("state", banks.active, banks.is_loaded, 1);
    let zero = netlist.constant(0);
    let mut readable = vec![(SWAP, banks.is_pending), (SNAPSHOT, zero), (STATE, state)];

    netlist.section("counter", "Counters".into());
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
