//! The mode that never stalls: every beat is answered after the same number of cycles.
//!
//! Beats wait in one queue while the engine cannot take them, as during a swap, and results wait in
//! another until they are due. A beat whose result is missing then is an overrun. While results are
//! overdue no new event is let in, so that the engine catches up.

use super::control::Banks;
use super::queue::{Bundle, OVERSHOOT, Queue, advance, follow, has_room, level, pointer};
use super::{Entry, Exit, SHELL_LATENCY};
use crate::hardware::netlist::{BlockId, Blocks, NetId, Netlist};
use crate::{Op, Width};

/// What it adds to the shortest way through the engine.
pub(super) const PACER_LATENCY: u32 = 5;
/// From a result's being due to its leaving the datapath.
const OUTPUT_LATENCY: u32 = 2;

pub(super) struct Pacer {
    /// What the engine gets.
    pub beats: Entry,
    /// The port takes no further event, and the engine has every beat that it did take.
    pub is_drained: NetId,
    block: BlockId,
    waiting: Queue,
    rows: usize,
    /// The results that were due and have not come.
    overdue: NetId,
    due: Due,
}

/// A beat in the cycle in which its result must be there.
struct Due {
    valid: NetId,
    was_admitted: NetId,
    last: NetId,
    user: Vec<NetId>,
}

impl Pacer {
    /// `latency` is from port to port.
    pub fn build(netlist: &mut Netlist, banks: &Banks, port: &Entry, latency: u32) -> Self {
        let sentence = "Gives every result after the same time, and marks those that are not there";
        let block = netlist.open(Blocks::ROOT, "pacer", sentence);
        // So the queue fills only with beats that will be late anyway.
        let rows = latency as usize + 2 * OVERSHOOT;
        let [room, is_in_event, event_is_admitted, taken] =
            netlist.flags(["has_room", "is_in_event", "event_is_admitted", "taken"]);
        let overdue = netlist.state("overdue", Width::to_index(2 * rows + 1), Some(0));
        let is_on_time = netlist.equals("is_on_time", overdue, 0);
        let has_tables = netlist.any("has_tables", &[banks.is_loaded, banks.is_pending]);
        let may_start = netlist.all("may_start", &[is_on_time, has_tables, room]);
        let is_admitted = netlist.select("is_admitted", is_in_event, event_is_admitted, may_start);
        let goes_on = netlist.not("event_goes_on", port.last);
        netlist.connect(is_in_event, goes_on, Some(port.valid));
        // An event that finds no room ends there for the engine.
        let stays = netlist.all("stays_admitted", &[is_admitted, room, goes_on]);
        netlist.connect(event_is_admitted, stays, Some(port.valid));
        let pushes = netlist.all("pushes", &[port.valid, is_admitted]);
        let plain = Entry {
            last: netlist.not("ends_event", stays),
            user: Vec::new(),
            ..port.clone()
        };
        let waiting = Queue::new(netlist, "waiting", rows, pushes, &plain.nets());
        let queued = level(netlist, "queued", rows, pushes, &[taken]);
        has_room(netlist, room, queued, rows);
        let cycles = latency - SHELL_LATENCY - OUTPUT_LATENCY;
        Self {
            beats: plain.with_nets(taken, &waiting.values),
            is_drained: netlist.state("is_drained", Width::BIT, Some(0)),
            block,
            waiting,
            rows,
            overdue,
            due: Due::after(netlist, port, pushes, cycles),
        }
    }

    /// Gives what leaves the datapath, and whether a result is an overrun. `closes` asks for a pause between two events.
    pub fn close(&self, netlist: &mut Netlist, closes: NetId, engine: &Exit) -> (Exit, NetId) {
        netlist.enter(self.block);
        let was_in_event = netlist.state("engine_was_in_event", Width::BIT, Some(0));
        let goes_on = netlist.not("engine_goes_on", self.beats.last);
        let valid = self.beats.valid;
        let is_in_event = netlist.select("engine_is_in_event", valid, goes_on, was_in_event);
        netlist.connect(was_in_event, is_in_event, None);
        let stays_open = netlist.not("stays_open", closes);
        let is_open = netlist.any("is_open", &[is_in_event, stays_open]);
        let is_closed = netlist.not("is_closed", is_open);
        netlist.connect(self.is_drained, is_closed, None);
        let takes = netlist.all("takes", &[self.waiting.is_filled, engine.ready, is_open]);
        self.waiting.take_when(netlist, takes);
        netlist.connect(valid, takes, None);

        let has_result = netlist.state("has_result", Width::BIT, Some(0));
        let is_expected = netlist.all("is_expected", &[self.due.valid, self.due.was_admitted]);
        let gives = netlist.all("gives", &[is_expected, has_result]);
        let lacks_result = netlist.not("lacks_result", has_result);
        let misses = netlist.all("misses", &[is_expected, lacks_result]);
        let owes_none = netlist.equals("owes_none", self.overdue, 0);
        let is_not_missed = netlist.not("is_not_missed", misses);
        let stores = netlist.all("stores", &[engine.valid, owes_none, is_not_missed]);
        let discards = netlist.logic("discards", Op::Xor, &[engine.valid, stores]);
        follow(netlist, self.overdue, misses, &[discards]);
        let nets = [engine.user.clone(), engine.values.concat()].concat();
        let results = Queue::new(netlist, "results", self.rows, stores, &nets);
        results.take_when(netlist, gives);
        let stored = level(netlist, "stored", self.rows, stores, &[gives]);
        // `has_result` is whether `stored` is above 0, worked out a cycle ahead.
        let is_final = netlist.equals("has_one", stored, 1);
        let empties = netlist.all("empties", &[gives, is_final]);
        let keeps_some = netlist.logic("keeps_some", Op::Xor, &[has_result, empties]);
        let will_have = netlist.any("will_have_result", &[stores, keeps_some]);
        netlist.connect(has_result, will_have, None);

        let gave = netlist.control("gave", gives, None);
        let or_zero = |&net: &NetId| {
            let value = netlist.gate("result", gave, net);
            netlist.register("result", value, None)
        };
        let values = Vec::from_iter(results.values.iter().map(or_zero));
        let (marks, values) = values.split_at(engine.user.len());
        let is_missing = netlist.not("is_missing", gave);
        let is_overrun = netlist.register("is_overrun", is_missing, None);
        let valid = (0..OUTPUT_LATENCY).fold(self.due.valid, |net, _| {
            netlist.control("answers", net, None)
        });
        let mut late = |&net: &NetId| {
            (0..OUTPUT_LATENCY).fold(net, |net, _| netlist.register("answer", net, None))
        };
        let (last, user) = (
            late(&self.due.last),
            Vec::from_iter(self.due.user.iter().map(late)),
        );
        let exit = Exit {
            ready: netlist.constant(1),
            valid,
            last,
            tag: None,
            user: [&user[..], marks, &[is_overrun]].concat(),
            values: values
                .chunks(engine.values[0].len())
                .map(Vec::from)
                .collect(),
            meter: None,
        };
        (exit, netlist.all("overruns", &[valid, is_overrun]))
    }
}

impl Due {
    fn after(netlist: &mut Netlist, port: &Entry, is_admitted: NetId, cycles: u32) -> Self {
        let (rows, always) = (cycles as usize - 1, netlist.constant(1));
        let now = pointer(netlist, "now", rows);
        let wraps = advance(netlist, now, rows, always);
        let has_wrapped = netlist.control("has_wrapped", always, Some(wraps));
        let is_written = netlist.control("row_is_written", has_wrapped, None);
        let nets = [&[port.valid, is_admitted, port.last], &port.user[..]].concat();
        let [_, then] = Bundle::write(netlist, ("timetable", rows), [always, now], &nets)
            .read(netlist, now, &nets);
        Self {
            valid: netlist.all("is_due", &[is_written, then[0]]),
            was_admitted: then[1],
            last: then[2],
            user: then[3..].into(),
        }
    }
}
