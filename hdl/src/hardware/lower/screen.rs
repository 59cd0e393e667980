//! A [`Screen`] in hardware. It watches the beats as they enter, and adds its verdict to the steps.

use super::control::Storage;
use super::line::{Beat, Cells, IS_LAST, IS_REAL, Line};
use super::queue::{OVERSHOOT, Queue, has_room, level, pointer};
use super::store::Store;
use super::{Entry, Tallies};
use crate::design::address_map::{CHANGED_CELLS, NOISY_CELLS};
use crate::hardware::netlist::{MemoryId, NetId, Netlist, RamStyle};
use crate::{Column, Op, Screen, Verdict, Width};

/// Cycles from a beat's entering to the writing of its verdict.
const WATCH_LATENCY: usize = 3;
/// Cycles from a beat's entering to its leaving the delay, beyond the lines that it waits for.
pub(super) const DELAY_LATENCY: u32 = WATCH_LATENCY as u32 + 1;

/// A net, and its values in the last few cycles.
fn taps(netlist: &mut Netlist, name: &str, mut net: NetId, is_control: bool) -> Vec<NetId> {
    let mut taps = vec![net];
    for cycle in 1..=WATCH_LATENCY {
        net = netlist.hold(&format!("{name}_d{cycle}"), net, None, is_control);
        taps.push(net);
    }
    taps
}

pub(super) struct Watch {
    /// By lane: what the frame that entered last has shown so far.
    verdicts: Vec<MemoryId>,
    /// A beat's verdict is being written, and no later beat of its frame can change any.
    is_settled: NetId,
}

/// A beat in the cycle in which its lanes' counts are updated.
struct Update {
    is_watched: NetId,
    /// Without it the counts start afresh.
    continues: NetId,
    /// Its place since it entered.
    places: Vec<NetId>,
    limits: [NetId; 2],
}

impl Watch {
    pub fn build(
        netlist: &mut Netlist,
        storage: &Storage,
        screen: &Screen,
        line: &Line,
        entry: &Entry,
    ) -> Self {
        let setting = |column: Column| {
            storage
                .setting(column.table, column.word)
                .expect("it is a setting")
        };
        let place = line.place(netlist, "beat");
        let ends_line = netlist.logic("ends_line", Op::Equal, &[place, line.last_beat]);
        let ends = netlist.any("ends_line_or_frame", &[ends_line, entry.last]);
        netlist.count_until(place, ends, entry.valid);
        let turns = netlist.all("line_turns", &[entry.valid, ends]);
        let lines = netlist.state("lines", screen.last_line.format.width, Some(0));
        netlist.count_until(lines, entry.last, turns);
        let goes_on = netlist.not("frame_goes_on", entry.last);
        let continues = netlist.control("is_later_line", goes_on, Some(turns));
        let was_over = netlist.state("was_over", Width::BIT, Some(0));
        let last_line = setting(screen.last_line);
        let is_final = netlist.logic("is_final_line", Op::Equal, &[lines, last_line]);
        let is_late = netlist.any("is_late", &[was_over, is_final]);
        let is_over = netlist.all("is_over", &[is_late, goes_on]);
        netlist.connect(was_over, is_over, Some(turns));
        let is_open = netlist.not("is_open", was_over);
        let is_watched = netlist.all("is_watched", &[entry.valid, is_open]);
        let closes = netlist.all("closes", &[ends, is_final]);
        let is_decided = netlist.any("is_decided", &[was_over, closes, entry.last]);
        let is_settled = netlist.all("is_settled", &[entry.valid, is_decided]);

        let update = Update {
            is_watched: taps(netlist, "is_watched", is_watched, true)[WATCH_LATENCY],
            continues: taps(netlist, "is_later_line", continues, false)[WATCH_LATENCY],
            places: taps(netlist, "beat", place, false),
            limits: [screen.last_count, screen.last_run].map(setting),
        };
        let mut verdicts = Vec::new();
        for (lane, values) in entry.values.iter().enumerate() {
            netlist.here.lane = Some(lane);
            let sample = netlist.slice("sample", values[0], 0, screen.sample_bits);
            let sample = taps(netlist, "sample", sample, false)[WATCH_LATENCY - 1];
            let [fires, spares] =
                [("fires", screen.firing), ("spares", screen.sparing)].map(|(name, column)| {
                    let memory = storage.home(column.table, column.word, lane).memory;
                    let level = netlist.read(&format!("{name}_above"), memory, place, None);
                    let level = netlist.register(&format!("{name}_above_d1"), level, None);
                    let is_above = netlist.logic(name, Op::Less, &[level, sample]);
                    netlist.register(&format!("{name}_d1"), is_above, None)
                });
            verdicts.push(update.lane(netlist, line, fires, spares));
        }
        netlist.here.lane = None;
        Self {
            verdicts,
            is_settled: taps(netlist, "is_settled", is_settled, true)[WATCH_LATENCY],
        }
    }
}

impl Update {
    /// Gives the memory of the lane's verdicts.
    fn lane(&self, netlist: &mut Netlist, line: &Line, fires: NetId, spares: NetId) -> MemoryId {
        let counter = netlist.width(self.limits[0]);
        let fields = [
            ("count", counter),
            ("run", counter),
            ("is_busy", Width::BIT),
            ("is_spared", Width::BIT),
        ];
        let stored = fields.map(|(name, width)| (format!("{name}_stored"), width));
        let shape = ("activity", line.beats, RamStyle::Any);
        let store = Store::read(netlist, shape, &stored, self.places[WATCH_LATENCY - 1]);
        let [count, run, was_busy, was_spared] =
            [0, 1, 2, 3].map(|at| netlist.gate(fields[at].0, self.continues, store.values[at]));
        let reached = [(count, self.limits[0]), (run, self.limits[1])]
            .map(|(so_far, limit)| netlist.logic("is_at_limit", Op::Equal, &[so_far, limit]));
        let reached = netlist.any("is_at_a_limit", &reached);
        let exceeds = netlist.all("exceeds", &[fires, reached]);
        let one = netlist.constant(1);
        let longer = netlist.logic_as("longer_run", Op::Add, &[run, one], counter);
        let next @ [.., is_busy, is_spared] = [
            netlist.logic_as("next_count", Op::Add, &[count, fires], counter),
            netlist.gate("next_run", fires, longer),
            netlist.any("next_is_busy", &[was_busy, exceeds]),
            netlist.any("next_is_spared", &[was_spared, spares]),
        ];
        let place = self.places[WATCH_LATENCY];
        store.write(netlist, [self.is_watched, place], &next);
        let is_not_spared = netlist.not("is_not_spared", is_spared);
        let verdict = netlist.all("verdict", &[is_busy, is_not_spared]);
        let verdicts = netlist.memory("verdicts", Width::BIT, line.beats);
        netlist.write(verdicts, self.is_watched, place, verdict);
        verdicts
    }
}

/// Holds a frame's beats until its verdict is settled.
pub(super) struct Delay {
    pub beats: Entry,
    queue: Queue,
    rows: usize,
    /// The beats before this row may leave.
    released: NetId,
}

impl Delay {
    pub fn build(
        netlist: &mut Netlist,
        screen: &Screen,
        line: &Line,
        entry: &Entry,
        watch: &Watch,
    ) -> Self {
        // The line beyond the screen's keeps the input flowing while the first leaves.
        let rows = (screen.lines + 1) * line.beats + DELAY_LATENCY as usize + 2 * OVERSHOOT;
        let queue = Queue::new(netlist, "delay", rows, entry.valid, &entry.nets());
        let released = pointer(netlist, "released", rows);
        let after = taps(netlist, "tail", queue.tail, false)[WATCH_LATENCY - 1];
        netlist.connect(released, after, Some(watch.is_settled));
        let valid = netlist.state("leaves", Width::BIT, Some(0));
        Self {
            beats: entry.with_nets(valid, &queue.values),
            queue,
            rows,
            released,
        }
    }

    /// Says whether a beat may enter in the next cycle. `may_leave` says the same of the framer.
    pub fn close(
        &self,
        netlist: &mut Netlist,
        entry: &Entry,
        may_leave: NetId,
        applied: &Applied,
    ) -> NetId {
        let is_held = netlist.logic("is_held", Op::Equal, &[self.queue.head, self.released]);
        let is_free = netlist.not("is_free", is_held);
        let take = netlist.all("takes", &[is_free, may_leave]);
        self.queue.take_when(netlist, take);
        netlist.connect(self.beats.valid, take, None);
        let room = netlist.state("has_room", Width::BIT, Some(0));
        let held = level(netlist, "held", self.rows, entry.valid, &[self.beats.valid]);
        has_room(netlist, room, held, self.rows);

        // A frame's first line overwrites the verdicts, so it waits until the last frame has its copy.
        let [was_in_frame, was_owed] = netlist.flags(["was_in_frame", "verdict_was_owed"]);
        let is_in_frame = entry.is_in_frame(netlist, was_in_frame);
        let was_between = netlist.not("was_between_frames", was_in_frame);
        let starts = netlist.all("frame_starts", &[entry.valid, was_between]);
        let is_owed = netlist.any("verdict_is_owed", &[was_owed, starts]);
        let is_not_copied = netlist.not("is_not_copied", applied.is_copied);
        let stays_owed = netlist.all("verdict_stays_owed", &[is_owed, is_not_copied]);
        netlist.connect(was_owed, stays_owed, None);
        let is_clear = netlist.not("verdicts_are_free", is_owed);
        let may_come = netlist.any("beat_may_come", &[is_in_frame, is_clear]);
        netlist.all("may_enter", &[room, may_come])
    }
}

/// The steps with each cell's verdict as a further value.
pub(super) struct Applied {
    pub steps: Beat<Cells>,
    /// A frame's first line has passed, and has copied its verdicts.
    is_copied: NetId,
}

impl Applied {
    /// Cycles through it.
    pub const LATENCY: u32 = 2;

    pub fn build(
        netlist: &mut Netlist,
        (storage, tallies): (&Storage, &mut Tallies),
        (screen, watch): (&Screen, &Watch),
        line: &Line,
        steps: &Beat<Cells>,
    ) -> Self {
        let place = line.place(netlist, "beat");
        let ends_line = line.advance(netlist, place, steps.valid);
        let is_real = netlist.all("is_real", &[steps.valid, steps.tags[IS_REAL]]);
        let ends = netlist.any("ends_line_or_frame", &[ends_line, steps.tags[IS_LAST]]);
        let turns = netlist.all("line_turns", &[is_real, ends]);
        let goes_on = netlist.not("frame_goes_on", steps.tags[IS_LAST]);
        let is_later = netlist.control("is_later_line", goes_on, Some(turns));
        let is_first = netlist.not("is_first_line", is_later);
        let copies = netlist.all("copies", &[is_real, is_first]);
        let is_copied = netlist.all("is_copied", &[copies, ends]);
        // Whether a whole line has passed under these tables, and so left its verdicts.
        let has_earlier = netlist.state("has_earlier_frame", Width::BIT, Some(0));
        let keeps_tables = netlist.not("keeps_tables", storage.banks.swaps);
        let is_whole = netlist.all("line_is_whole", &[ends_line, keeps_tables]);
        let changes = netlist.any("earlier_frame_changes", &[is_copied, storage.banks.swaps]);
        netlist.connect(has_earlier, is_whole, Some(changes));
        let is_known = match screen.verdict {
            Verdict::SameFrame => copies,
            Verdict::NextFrame => netlist.all("is_known", &[copies, has_earlier]),
        };
        let has_copy = netlist.all("has_copy", &[is_real, is_later]);

        let [is_known, copies, has_copy] = [
            ("is_known", is_known),
            ("copies", copies),
            ("has_copy", has_copy),
        ]
        .map(|(name, net)| netlist.control(&format!("{name}_d1"), net, None));
        let late_place = netlist.register("beat_d1", place, None);
        let mut steps = steps.held(netlist);
        let (mut flagged, mut changed) = (Vec::new(), Vec::new());
        for (lane, values) in steps.values.iter_mut().enumerate() {
            netlist.here.lane = Some(lane);
            let copy = netlist.memory("copy", Width::BIT, line.beats);
            let found = netlist.read("found", watch.verdicts[lane], place, None);
            let earlier = netlist.read("copied", copy, place, None);
            let fresh = netlist.gate("fresh", is_known, found);
            netlist.write(copy, copies, late_place, fresh);
            values.push(netlist.select("is_flagged", has_copy, earlier, fresh));
            flagged.push(fresh);
            let differs = netlist.logic("differs", Op::Xor, &[found, earlier]);
            changed.push(netlist.gate("has_changed", is_known, differs));
        }
        netlist.here.lane = None;
        tallies.insert(NOISY_CELLS.0, flagged);
        tallies.insert(CHANGED_CELLS.0, changed);
        Self {
            steps: steps.held(netlist),
            is_copied,
        }
    }
}
