//! The line buffers of a window stage.
//!
//! A step takes one beat. Memories give the same beat of earlier lines, and three registers hold
//! the beats before, at and after the centre. Lines of other frames than the centre's read as empty.

use std::collections::{BTreeMap, HashMap};

use super::line::{Beat, History, IS_LAST, IS_REAL, Line};
use crate::hardware::netlist::{BlockId, NetId, Netlist};
use crate::{Design, NodeId, Offset, Width};

/// Cycles from a beat to its window, beyond the lines that it looks ahead.
pub(super) const WINDOW_LATENCY: u32 = 3;

/// What a stage hands on: for each node, its value in each lane.
pub(super) type Nodes = BTreeMap<NodeId, Vec<NetId>>;

pub(super) struct Window {
    pub valid: NetId,
    pub tags: Vec<NetId>,
    /// For a node and a line's offset, the cells of three beats with the centre's in the middle.
    rows: HashMap<(NodeId, i32), Vec<NetId>>,
}

impl Window {
    /// `lanes` are the blocks of the stage's lanes.
    pub fn build(
        netlist: &mut Netlist,
        design: &Design,
        (stage, lanes): (usize, &[BlockId]),
        line: &Line,
        beat: &Beat<Nodes>,
    ) -> Self {
        let ahead = design.stage_lookahead(stage);
        let mut depths: BTreeMap<NodeId, usize> = BTreeMap::new();
        for (id, offset) in design.neighbours(stage) {
            let depth = depths.entry(id).or_default();
            *depth = (*depth).max((ahead as i32 - offset.lines) as usize);
        }
        let deepest = depths.values().copied().fold(ahead, usize::max);
        let sentence = "Steps the line buffers, and keeps frames apart";
        let control = netlist.open(netlist.here.block, "window", sentence);
        let history = History::new(netlist, line, beat.valid);
        let in_frame = in_frame(netlist, &history, &beat.tags, ahead, deepest);

        let next_valid = netlist.control("next_valid", history.taken, None);
        let starts_row = netlist.read("column_starts_row", line.row_starts, history.place, None);
        let continues_row = netlist.not("column_continues_row", starts_row);
        let next_in_row = netlist.all("column_in_row", &[history.taken, continues_row]);
        let next_in_row = netlist.register("next_in_row", next_in_row, None);
        let centre_valid = netlist.state("centre_valid", Width::BIT, Some(0));
        let ends_line = netlist.register("column_ends_line", history.ends_line, None);
        let next_ends_line = netlist.register("next_ends_line", ends_line, None);
        let centre_ends_line = netlist.state("centre_ends_line", Width::BIT, None);
        // A line's last beat has no next one to wait for.
        let centre_leaves = netlist.all("centre_leaves", &[centre_valid, centre_ends_line]);
        let shift = netlist.any("shift", &[next_valid, centre_leaves]);
        netlist.connect(centre_valid, next_valid, Some(shift));
        netlist.connect(centre_ends_line, next_ends_line, Some(shift));
        let tags = history.tags(netlist, &beat.tags, ahead);
        let to_centre = |tag| {
            let next = netlist.register("next_tag", tag, None);
            netlist.register("centre_tag", next, Some(shift))
        };
        let tags = tags.into_iter().map(to_centre).collect();

        let mut beats: HashMap<_, [Vec<_>; 3]> = HashMap::new();
        for (lane, &block) in lanes.iter().enumerate() {
            netlist.open(block, "lines", "One lane's cells in the last few lines");
            let value = |(&id, &depth): (&NodeId, &usize)| {
                (design.node(id).name.as_str(), beat.values[&id][lane], depth)
            };
            let values = Vec::from_iter(depths.iter().map(value));
            let columns = history.columns(netlist, &values, line.style);
            for (&id, column) in depths.keys().zip(columns) {
                for (back, cell) in column.into_iter().enumerate() {
                    let name = |part: &str| format!("{}_back{back}_{part}", design.node(id).name);
                    let cell = in_frame[back]
                        .map_or(cell, |holds| netlist.gate(&name("in_frame"), holds, cell));
                    let next = netlist.register(&name("next"), cell, None);
                    let centre = netlist.register(&name("centre"), next, Some(shift));
                    let same_row = netlist.gate(&name("in_row"), next_in_row, centre);
                    let row = beats.entry((id, ahead as i32 - back as i32)).or_default();
                    row[0].push(netlist.register(&name("before"), same_row, Some(shift)));
                    row[1].push(centre);
                    row[2].push(netlist.gate(&name("after"), next_in_row, next));
                }
            }
        }
        let rows = beats.into_iter().map(|(key, row)| (key, row.concat()));
        netlist.enter(control);
        Self {
            valid: netlist.all("window_is_valid", &[shift, centre_valid]),
            tags,
            rows: rows.collect(),
        }
    }

    pub fn at(&self, node: NodeId, lane: usize, offset: Offset) -> NetId {
        let row = &self.rows[&(node, offset.lines)];
        row[(row.len() / 3 + lane).wrapping_add_signed(offset.cells as isize)]
    }
}

/// For each line back but the centre's, whether it belongs to the centre's frame.
fn in_frame(
    netlist: &mut Netlist,
    history: &History,
    tags: &[NetId],
    ahead: usize,
    deepest: usize,
) -> Vec<Option<NetId>> {
    let is_not_last = netlist.not("is_not_last", tags[IS_LAST]);
    let goes_on = netlist.all("frame_goes_on", &[tags[IS_REAL], is_not_last]);
    let joins = history.flags(netlist, "frame_goes_on", goes_on, deepest);
    let line = |back: usize| {
        let name = format!("back{back}_in_frame");
        let joined = netlist.all(&name, &joins[back.min(ahead)..back.max(ahead)]);
        (back != ahead).then(|| netlist.register(&name, joined, None))
    };
    (0..=deepest).map(line).collect()
}
