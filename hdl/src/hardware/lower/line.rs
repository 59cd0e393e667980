//! How an image moves through its stages: in steps of one beat, and always in whole lines.
//!
//! Frames follow one another without a gap. When none is offered, empty lines push the last one out.
//! So a step need not hold a beat of a frame, and its tags say whether it does.

use super::Entry;
use super::store::Store;
use crate::hardware::netlist::{MemoryId, NetId, Netlist, RamStyle};
use crate::{Op, Width};

/// Among a step's tags: it holds a beat of a frame; that is the frame's last; and its TUSER, from here on.
pub(super) const IS_REAL: usize = 0;
pub(super) const IS_LAST: usize = 1;
pub(super) const USER: usize = 2;

/// How the host has laid out a line.
pub(super) struct Line {
    pub beats: usize,
    pub last_beat: NetId,
    pub row_starts: MemoryId,
    /// Of the memories that hold whole lines.
    pub style: RamStyle,
}

impl Line {
    /// A register for the place of a beat in its line.
    pub fn place(&self, netlist: &mut Netlist, name: &str) -> NetId {
        netlist.state(name, Width::to_index(self.beats), Some(0))
    }

    /// Moves `place` on with each `step`, and says whether it is at the end of a line.
    pub fn advance(&self, netlist: &mut Netlist, place: NetId, step: NetId) -> NetId {
        let ends_line = netlist.logic("ends_line", Op::Equal, &[place, self.last_beat]);
        netlist.count_until(place, ends_line, step);
        ends_line
    }
}

#[derive(Clone)]
pub(super) struct Beat<V> {
    pub valid: NetId,
    pub tags: Vec<NetId>,
    pub values: V,
}

/// By lane, then by port.
pub(super) type Cells = Vec<Vec<NetId>>;

impl Beat<Cells> {
    /// The same, a cycle later.
    pub fn held(&self, netlist: &mut Netlist) -> Self {
        let valid = netlist.control("step", self.valid, None);
        let mut hold = |nets: &Vec<NetId>| {
            let held = |&net: &NetId| netlist.register(&netlist.name(net), net, None);
            nets.iter().map(held).collect()
        };
        Self {
            valid,
            tags: hold(&self.tags),
            values: self.values.iter().map(hold).collect(),
        }
    }
}

/// Turns beats into steps.
pub(super) struct Framer {
    pub steps: Beat<Cells>,
    /// A beat may come in the next cycle.
    pub ready: NetId,
    /// A register for the caller to connect. A few more steps may follow its fall.
    pub has_room: NetId,
    /// It has steps to give without further input.
    pub is_busy: NetId,
}

impl Framer {
    /// `lines` lines must follow a frame.
    pub fn build(netlist: &mut Netlist, line: &Line, entry: &Entry, lines: usize) -> Self {
        let place = line.place(netlist, "beat");
        let [has_room, was_in_frame, line_was_real] =
            netlist.flags(["has_room", "was_in_frame", "line_was_real"]);
        let count = Width::to_index(lines + 1);
        let owed = netlist.state("lines_owed", count, Some(0));
        let starts_line = netlist.equals("starts_line", place, 0);
        let owes_none = netlist.equals("owes_none", owed, 0);
        let is_done = netlist.all("is_done", &[starts_line, owes_none]);
        let is_owing = netlist.not("is_owing", is_done);
        let is_fed = netlist.any("is_fed", &[entry.valid, was_in_frame]);
        let is_idle = netlist.not("is_idle", is_fed);
        // A cycle late, so that a frame which has waited for room goes first.
        let had_room = netlist.control("had_room", has_room, None);
        let fills = netlist.all("fills", &[is_idle, is_owing, had_room]);
        let step = netlist.any("steps", &[entry.valid, fills]);
        let ends_line = line.advance(netlist, place, step);

        let is_in_frame = entry.is_in_frame(netlist, was_in_frame);
        let line_is_real = netlist.any("line_is_real", &[entry.valid, line_was_real]);
        let line_goes_on = netlist.not("line_goes_on", ends_line);
        let stays_real = netlist.all("line_stays_real", &[line_is_real, line_goes_on]);
        netlist.connect(line_was_real, stays_real, Some(step));
        let [one, all] = [1, lines as i64].map(|value| netlist.constant(value));
        let fewer = netlist.logic_as("fewer_owed", Op::Subtract, &[owed, one], count);
        let next_owed = netlist.select("next_owed", line_is_real, all, fewer);
        let turns = netlist.all("line_turns", &[step, ends_line]);
        netlist.connect(owed, next_owed, Some(turns));

        let next_starts = netlist.select("next_starts_line", step, ends_line, starts_line);
        let fits = netlist.any("next_beat_fits", &[is_in_frame, next_starts]);
        let mut or_empty = |&net: &NetId| netlist.gate(&netlist.name(net), entry.valid, net);
        let beat = Beat {
            valid: step,
            tags: [&[entry.valid, or_empty(&entry.last)], &entry.user[..]].concat(),
            values: entry
                .values
                .iter()
                .map(|lane| lane.iter().map(&mut or_empty).collect())
                .collect(),
        };
        let steps = beat.held(netlist);
        Self {
            ready: netlist.all("may_enter", &[has_room, fits]),
            has_room,
            is_busy: netlist.any("is_stepping", &[is_owing, steps.valid]),
            steps,
        }
    }
}

/// Remembers earlier lines. It answers in the cycle after each step.
pub(super) struct History {
    pub taken: NetId,
    /// The place of the step, in its own cycle and in the next.
    pub place: NetId,
    late_place: NetId,
    pub ends_line: NetId,
    /// The step is the last of its line.
    pub turns: NetId,
    beats: usize,
    step: NetId,
}

impl History {
    pub fn new(netlist: &mut Netlist, line: &Line, step: NetId) -> Self {
        let place = line.place(netlist, "beat");
        let ends_line = line.advance(netlist, place, step);
        Self {
            taken: netlist.control("step_d1", step, None),
            place,
            late_place: netlist.register("beat_d1", place, None),
            ends_line,
            turns: netlist.all("line_turns", &[step, ends_line]),
            beats: line.beats,
            step,
        }
    }

    /// In the step's own cycle: what `bit` was at the end of each of the last `lines` lines.
    pub fn flags(
        &self,
        netlist: &mut Netlist,
        name: &str,
        mut bit: NetId,
        lines: usize,
    ) -> Vec<NetId> {
        let earlier = |back| {
            bit = netlist.control(&format!("{name}_back{back}"), bit, Some(self.turns));
            bit
        };
        (1..=lines).map(earlier).collect()
    }

    /// Each value in this line and in as many before it as its depth says, whichever frames those belong to.
    pub fn columns(
        &self,
        netlist: &mut Netlist,
        values: &[(&str, NetId, usize)],
        style: RamStyle,
    ) -> Vec<Vec<NetId>> {
        let mut fields = Vec::new();
        for &(name, value, depth) in values {
            fields.extend(
                (1..=depth).map(|back| (format!("{name}_back{back}"), netlist.width(value))),
            );
        }
        let store = Store::read(netlist, ("lines", self.beats, style), &fields, self.place);
        let (mut older, mut next, mut columns) =
            (store.values.iter().copied(), Vec::new(), Vec::new());
        for &(name, value, depth) in values {
            let newest = netlist.register(&format!("{name}_back0"), value, None);
            let column = Vec::from_iter([newest].into_iter().chain(older.by_ref().take(depth)));
            next.extend(&column[..depth]);
            columns.push(column);
        }
        store.write(netlist, [self.taken, self.late_place], &next);
        columns
    }

    /// The tags of the step that came `lines` lines earlier.
    pub fn tags(&self, netlist: &mut Netlist, tags: &[NetId], lines: usize) -> Vec<NetId> {
        let name = |index| ["is_real", "is_last"].get(index).copied().unwrap_or("user");
        let value = |(index, &tag)| (name(index), tag, lines);
        let values = Vec::from_iter(tags.iter().enumerate().map(value));
        let columns = self.columns(netlist, &values, RamStyle::Any);
        let mut delayed = Vec::from_iter(columns.iter().map(|column| column[lines]));
        // The memories keep what they held before a reset, or when lines were longer.
        let is_first = netlist.equals("starts_line", self.place, 0);
        let starts = netlist.all("line_starts", &[self.step, is_first]);
        let line_is_real = netlist.control("line_is_real", tags[IS_REAL], Some(starts));
        let were_real = self.flags(netlist, "line_is_real", line_is_real, lines);
        if let Some(&was_real) = were_real.last() {
            let was_real = netlist.register("line_was_real", was_real, None);
            delayed[IS_REAL] = netlist.all("beat_is_real", &[was_real, delayed[IS_REAL]]);
        }
        delayed
    }
}
