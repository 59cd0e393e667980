//! The line buffers of a window stage.
//!
//! A step takes one beat. Memories give the same beat of earlier lines, and three registers hold
//! the beats before, at and after the centre. After a frame's last beat the window steps on by
//! itself, over empty lines, until that beat has been the centre.

use std::collections::{BTreeMap, HashMap};

use crate::hardware::netlist::{BlockId, MemoryId, NetId, Netlist};
use crate::{Design, NodeId, Offset, Op, Source, Width};

/// Cycles from a beat to its window, beyond the lines that it looks ahead.
pub(super) const WINDOW_LATENCY: u32 = 3;

/// How the host has laid out a line.
pub(super) struct Line {
    pub beats: usize,
    pub last_beat: NetId,
    pub row_starts: MemoryId,
}

impl Line {
    /// A register for the place of a beat in its line.
    pub fn place(&self, netlist: &mut Netlist, name: &str) -> NetId {
        netlist.state(name, Width::to_index(self.beats), Some(0))
    }

    /// Moves `place` on with each `step`, and says whether it is at the end of a line or frame.
    pub fn advance(
        &self,
        netlist: &mut Netlist,
        place: NetId,
        step: NetId,
        ends_frame: NetId,
    ) -> NetId {
        let ends_line = netlist.logic("ends_line", Op::Equal, &[place, self.last_beat]);
        let restarts = netlist.any("ends_line_or_frame", &[ends_line, ends_frame]);
        netlist.count_until(place, restarts, step);
        restarts
    }
}

/// What a stage hands on: for each node, its value in each lane.
pub(super) struct Beat {
    pub valid: NetId,
    pub last: NetId,
    pub values: BTreeMap<NodeId, Vec<NetId>>,
}

pub(super) struct Window {
    pub valid: NetId,
    pub last: NetId,
    /// For a node and a line's offset, the cells of three beats with the centre's in the middle.
    rows: HashMap<(NodeId, i32), Vec<NetId>>,
}

/// The control of one step, in the cycle in which the line memories answer.
struct Step {
    taken: NetId,
    /// Where the memories are read, one cycle earlier, and where they are written.
    read_place: NetId,
    write_place: NetId,
    ends_frame: NetId,
    /// Whether the line this many lines back belongs to the frame.
    in_frame: Vec<NetId>,
}

impl Window {
    /// `lanes` are the blocks of the stage's lanes.
    pub fn build(
        netlist: &mut Netlist,
        design: &Design,
        (stage, lanes): (usize, &[BlockId]),
        line: &Line,
        beat: &Beat,
    ) -> Self {
        let ahead = design.stage_lookahead(stage) as i32;
        let mut depths: BTreeMap<NodeId, usize> = BTreeMap::new();
        for (_, node) in design.stage_nodes(stage) {
            if let Source::Neighbour(offset) = node.source {
                let depth = depths.entry(node.operands[0]).or_default();
                *depth = (*depth).max((ahead - offset.lines) as usize);
            }
        }
        let deepest = depths.values().copied().fold(ahead as usize, usize::max);
        let sentence = "Steps the line buffers, and drains them after a frame";
        let control = netlist.open(netlist.here.block, "window", sentence);
        let step = Step::build(netlist, line, beat, ahead as usize, deepest);

        let has_centre = netlist.all(
            "column_is_valid",
            &[step.taken, step.in_frame[ahead as usize]],
        );
        let next_valid = netlist.control("next_valid", has_centre, None);
        let next_last = netlist.register("next_last", step.ends_frame, None);
        let starts_row = netlist.read("column_starts_row", line.row_starts, step.read_place, None);
        let continues_row = netlist.not("column_continues_row", starts_row);
        let next_in_row = netlist.all("column_in_row", &[has_centre, continues_row]);
        let next_in_row = netlist.register("next_in_row", next_in_row, None);
        let centre_valid = netlist.state("centre_valid", Width::BIT, Some(0));
        let last = netlist.state("centre_last", Width::BIT, None);
        // The frame's last beat has no next one to wait for.
        let centre_ends = netlist.all("centre_ends_frame", &[centre_valid, last]);
        let shift = netlist.any("shift", &[next_valid, centre_ends]);
        netlist.connect(centre_valid, next_valid, Some(shift));
        netlist.connect(last, next_last, Some(shift));

        let mut rows = HashMap::new();
        for (id, depth) in depths {
            let mut beats = vec![[const { Vec::new() }; 3]; depth + 1];
            for (lane, &value) in beat.values[&id].iter().enumerate() {
                let sentence = "One lane's cells in the last few lines";
                netlist.open(lanes[lane], "lines", sentence);
                let name = &design.node(id).name;
                let column = step.column(netlist, line, name, beat.valid, value, depth);
                for (back, cell) in column.into_iter().enumerate() {
                    let name = |part: &str| format!("{name}_back{back}_{part}");
                    let next = netlist.register(&name("next"), cell, None);
                    let centre = netlist.register(&name("centre"), next, Some(shift));
                    let same_row = netlist.gate(&name("in_row"), next_in_row, centre);
                    beats[back][0].push(netlist.register(&name("before"), same_row, Some(shift)));
                    beats[back][1].push(centre);
                    beats[back][2].push(netlist.gate(&name("after"), next_in_row, next));
                }
            }
            rows.extend(
                beats
                    .iter()
                    .zip(0..)
                    .map(|(beats, back)| ((id, ahead - back), beats.concat())),
            );
        }
        netlist.enter(control);
        Self {
            valid: netlist.all("window_is_valid", &[shift, centre_valid]),
            last,
            rows,
        }
    }

    pub fn at(&self, node: NodeId, lane: usize, offset: Offset) -> NetId {
        let row = &self.rows[&(node, offset.lines)];
        row[(row.len() / 3 + lane).wrapping_add_signed(offset.cells as isize)]
    }
}

impl Step {
    fn build(
        netlist: &mut Netlist,
        line: &Line,
        beat: &Beat,
        ahead: usize,
        deepest: usize,
    ) -> Self {
        let input_ends = netlist.all("input_ends", &[beat.valid, beat.last]);
        let draining = netlist.state("draining", Width::BIT, Some(0));
        let step = netlist.any("step", &[beat.valid, draining]);
        let place = line.place(netlist, "beat");
        let ends_frame = if ahead == 0 {
            input_ends
        } else {
            let final_place = netlist.register("final_beat", place, Some(input_ends));
            let is_there = netlist.logic("at_final_beat", Op::Equal, &[place, final_place]);
            let line_drained = netlist.all("line_drained", &[draining, is_there]);
            let drained = netlist.state("lines_drained", Width::to_index(ahead), Some(0));
            let is_final_line =
                netlist.logic_with("in_final_line", Op::Equal, drained, ahead as i64 - 1);
            netlist.count_until(drained, is_final_line, line_drained);
            let ends_frame = netlist.all("ends_frame", &[line_drained, is_final_line]);
            let changes = netlist.any("draining_changes", &[input_ends, ends_frame]);
            netlist.connect(draining, input_ends, Some(changes));
            ends_frame
        };
        let restarts = line.advance(netlist, place, step, ends_frame);

        let goes_on = netlist.not("frame_goes_on", ends_frame);
        let turns = netlist.all("line_turns", &[step, restarts]);
        let mut seen = netlist.constant(1);
        let mut in_frame = vec![seen];
        for lines in 1..=deepest {
            let next = netlist.all(&format!("seen_{lines}_next"), &[seen, goes_on]);
            seen = netlist.control(&format!("seen_{lines}_lines"), next, Some(turns));
            in_frame.push(netlist.register(&format!("back{lines}_in_frame"), seen, None));
        }
        Self {
            taken: netlist.control("step_d1", step, None),
            read_place: place,
            write_place: netlist.register("beat_d1", place, None),
            ends_frame: netlist.register("ends_frame_d1", ends_frame, None),
            in_frame,
        }
    }

    /// One lane's value in this line and the `depth` before it.
    fn column(
        &self,
        netlist: &mut Netlist,
        line: &Line,
        name: &str,
        valid: NetId,
        value: NetId,
        depth: usize,
    ) -> Vec<NetId> {
        let or_empty = netlist.gate(&format!("{name}_or_empty"), valid, value);
        let mut newer = netlist.register(&format!("{name}_back0"), or_empty, None);
        let mut column = vec![newer];
        for back in 1..=depth {
            let memory = netlist.memory(
                &format!("{name}_line{back}"),
                netlist.width(newer),
                line.beats,
            );
            netlist.write(memory, self.taken, self.write_place, newer);
            newer = netlist.read(&format!("{name}_back{back}"), memory, self.read_place, None);
            column.push(netlist.gate(
                &format!("{name}_back{back}_in_frame"),
                self.in_frame[back],
                newer,
            ));
        }
        column
    }
}
