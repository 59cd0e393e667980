//! The swap of the two banks of tables, and the counters.
//!
//! A swap closes the input port at the end of an event, waits until every beat that the port took
//! has left the datapath, and only then changes the bank. So it overtakes no beat, and no event
//! sees two sets of conditions.

use super::control::{Banks, Storage};
use super::{Entry, Exit, Tallies};
use crate::design::address_map::{
    COUNTER_BITS, INPUT_STALLS, OUTPUT_STALLS, SNAPSHOT, STATE, SWAP, counter_address, counters,
};
use crate::hardware::netlist::{Blocks, InputPin, NetId, Netlist};
use crate::{Design, Op, Width};

/// So many numbers are added in a cycle.
const TERMS_IN_A_CYCLE: usize = 4;

/// Whether the port must stay closed: until there are tables, and during a swap.
pub(super) fn closes(netlist: &mut Netlist, banks: &Banks) -> NetId {
    let sentence = "Swaps the banks between two events, once the engine is empty";
    netlist.open(Blocks::ROOT, "swap", sentence);
    let is_unloaded = netlist.not("is_unloaded", banks.is_loaded);
    netlist.any("closes_port", &[banks.is_pending, is_unloaded])
}

/// Gives what the control port can read of it. `is_drained` is a pacer's word in place of the port's.
pub(super) fn swap(
    netlist: &mut Netlist,
    banks: &Banks,
    (entry, exit): (&Entry, &Exit),
    slots: usize,
    is_drained: Option<NetId>,
) -> Vec<(u32, NetId)> {
    netlist.open(Blocks::ROOT, "swap", "");
    let count = Width::unsigned(slots.ilog2() + 1);
    let [entered, left] = [("entered", entry.valid), ("left", exit.valid)]
        .map(|(name, step)| netlist.counter(name, count, step));
    let conditions = [
        banks.is_pending,
        // Its register delays it until `entered` has counted the port's last beat.
        is_drained
            .unwrap_or_else(|| netlist.pin("port_is_drained", InputPin::Drained, 0, Width::BIT)),
        match exit.meter {
            Some((_, is_empty)) => is_empty,
            None => netlist.logic("is_empty", Op::Equal, &[entered, left]),
        },
        netlist.not("not_yet", banks.swaps),
    ];
    let is_due = netlist.all("is_due", &conditions);
    netlist.connect(banks.swaps, is_due, None);

    let state = netlist.concatenate("state", banks.active, banks.is_loaded, 1);
    let zero = netlist.constant(0);
    vec![(SWAP, banks.is_pending), (SNAPSHOT, zero), (STATE, state)]
}

/// Gives what the control port can read of the counters. `tallies` has those that the results do not show.
pub(super) fn count<'d>(
    netlist: &mut Netlist,
    design: &'d Design,
    storage: &Storage,
    exit: &Exit,
    mut tallies: Tallies<'d>,
) -> Vec<(u32, NetId)> {
    let sentence = "Counts the results, and holds the last snapshot of the counts";
    netlist.open(Blocks::ROOT, "counters", sentence);
    tallies.insert("beats", vec![exit.valid]);
    let event_ends = netlist.all("event_ends", &[exit.valid, exit.last]);
    tallies.insert("events", vec![event_ends]);
    for counter in &design.counters {
        let name = |part: &str| format!("{}_{part}", counter.name);
        let happens = |values: &Vec<NetId>| {
            let value = values[counter.port];
            let applies = match counter.mask {
                0 => netlist.equals(&name("is_clear"), value, 0),
                mask => {
                    let masked = netlist.logic_with(&name("bits"), Op::And, value, mask);
                    let is_clear = netlist.equals(&name("is_clear"), masked, 0);
                    netlist.not(&name("is_set"), is_clear)
                }
            };
            netlist.all(&name("happens"), &[exit.valid, applies])
        };
        tallies.insert(&counter.name, exit.values.iter().map(happens).collect());
    }
    for (name, pin) in [
        (INPUT_STALLS.0, InputPin::InputWaits),
        (OUTPUT_STALLS.0, InputPin::OutputWaits),
    ] {
        tallies.insert(name, vec![netlist.pin(pin.name(), pin, 0, Width::BIT)]);
    }

    let mut readable = Vec::new();
    for (index, (name, _)) in counters(design).enumerate() {
        let count = counter(netlist, name, tallies[name].clone());
        let seen = netlist.control(&format!("{name}_snapshot"), count, Some(storage.snapshot));
        let low = netlist.slice(&format!("{name}_low"), seen, 0, 32);
        let high = netlist.slice(&format!("{name}_high"), seen, 32, COUNTER_BITS - 32);
        readable.extend((counter_address(index)..).step_by(4).zip([low, high]));
    }
    readable
}

/// It goes up by one for each of `steps` that is high.
fn counter(netlist: &mut Netlist, name: &str, mut steps: Vec<NetId>) -> NetId {
    let (width, step_name) = (Width::unsigned(COUNTER_BITS), format!("{name}_step"));
    if let [step] = steps[..] {
        let step = netlist.control(&step_name, step, None);
        return netlist.counter(name, width, step);
    }
    while steps.len() > 1 {
        let sum = |terms: &[NetId]| {
            let add = |sum, &term| netlist.logic(&step_name, Op::Add, &[sum, term]);
            let sum = terms[1..].iter().fold(terms[0], add);
            netlist.control(&step_name, sum, None)
        };
        steps = steps.chunks(TERMS_IN_A_CYCLE).map(sum).collect();
    }
    let count = netlist.state(name, width, Some(0));
    let next = netlist.logic_as(&format!("{name}_up"), Op::Add, &[count, steps[0]], width);
    netlist.connect(count, next, None);
    count
}
