//! A sparse stage. The beats in which its guard holds are queued with their windows, and each of a few
//! units takes one such cell a cycle. Unit u serves the lanes u, u + units, and so on.

use std::collections::HashMap;

use super::image::Tail;
use super::line::{IS_LAST, IS_REAL, Line, USER};
use super::queue::{Bundle, Queue, field};
use super::store::join;
use super::window::{WINDOW_LATENCY, Window};
use super::{Lane, Lowering};
use crate::design::Sparse;
use crate::hardware::netlist::{NetId, Netlist};
use crate::hardware::pipeline::{CellId, Flow, Rhythm};
use crate::{Design, Format, Layout, Offset, Op, Port, Source, Width};

/// The beats that may be on their way to the units. A RAM block has no fewer rows.
pub(super) const QUEUE_ROWS: usize = 512;
/// From a window to the units, when they are idle.
const QUEUE_LATENCY: u32 = 4;
const LINE: Width = Width::unsigned(32);

/// The fields that follow the design's own in each result of the list.
pub(super) fn position_ports(design: &Design) -> Vec<Port> {
    let (Layout::Image { lanes, beats }, Some(_)) = (design.layout, design.sparse) else {
        return Vec::new();
    };
    let fields = [
        (
            "line",
            LINE,
            "The line of its cell, counted from the frame's start",
        ),
        (
            "beat",
            Width::to_index(beats),
            "The beat of its cell in that line",
        ),
        ("lane", Width::to_index(lanes), "The lane of its cell"),
        (
            "is_used",
            Width::BIT,
            "This lane holds a result. Without it every field is 0",
        ),
    ];
    let port = |(name, width, description): (&str, _, &str)| Port {
        name: name.into(),
        format: Format { width, fraction: 0 },
        description: description.into(),
    };
    fields.map(port).into()
}

/// The cells that go to the units, from registers.
struct Picks {
    valid: NetId,
    /// Their beat has no more.
    is_final: NetId,
    row: NetId,
    /// By unit: the bit of its lane, or 0.
    lanes: Vec<NetId>,
    /// A register for the caller to connect.
    has_room: NetId,
}

impl Picks {
    /// The queue's values are, for each unit, the bits of the lanes that wait for it.
    fn build(netlist: &mut Netlist, queue: &Queue) -> Self {
        let [has_next, has_beat, has_room] = ["has_next", "has_beat", "has_room"]
            .map(|name| netlist.state(name, Width::BIT, Some(0)));
        let one = netlist.constant(1);
        let (mut units, mut are_final) = (Vec::new(), Vec::new());
        for &next in &queue.values {
            let width = netlist.width(next);
            let waiting = netlist.state("waiting", width, None);
            let below = netlist.logic_as("waiting_less_1", Op::Subtract, &[waiting, one], width);
            let rest = netlist.logic("rest", Op::And, &[waiting, below]);
            are_final.push(netlist.logic_with("has_no_rest", Op::Equal, rest, 0));
            units.push((next, waiting, rest));
        }
        let is_final = netlist.all("is_final", &are_final);
        let is_idle = netlist.not("is_idle", has_beat);
        let finishes = netlist.all("finishes", &[has_room, is_final]);
        let loads = netlist.any("loads", &[is_idle, finishes]);
        let lacks_next = netlist.not("lacks_next", has_next);
        let wants_next = netlist.any("wants_next", &[lacks_next, loads]);
        let takes = netlist.all("takes", &[queue.is_filled, wants_next]);
        queue.take_when(netlist, takes);
        netlist.connect(has_next, queue.is_filled, Some(wants_next));
        netlist.connect(has_beat, has_next, Some(loads));
        let next_row = netlist.register("next_row", queue.head, Some(takes));
        let row = netlist.register("row", next_row, Some(loads));
        let moves = netlist.any("moves", &[is_idle, has_room]);
        let pick = |(next, waiting, rest)| {
            let then = netlist.select("next_waiting", loads, next, rest);
            netlist.connect(waiting, then, Some(moves));
            let lowest = netlist.logic("lowest", Op::Xor, &[waiting, rest]);
            netlist.register("picked", lowest, None)
        };
        let lanes = units.into_iter().map(pick).collect();
        let picks = netlist.all("picks", &[has_beat, has_room]);
        Self {
            valid: netlist.control("has_picked", picks, None),
            is_final: netlist.register("was_final", is_final, None),
            row: netlist.register("picked_row", row, None),
            lanes,
            has_room,
        }
    }
}

/// One unit's choice among its lanes.
struct Choice {
    is_used: CellId,
    /// Of the lane's number among the unit's, from the lowest.
    bits: Vec<CellId>,
}

impl Choice {
    fn new(flow: &mut Flow, netlist: &mut Netlist, picked: NetId) -> Self {
        let width = netlist.width(picked);
        let (picked, zero) = (
            flow.arrive(netlist, "picked", picked),
            flow.constant(netlist, 0),
        );
        let is_used = flow.apply(netlist, "is_used", Op::Less, &[zero, picked], Width::BIT);
        let mut bits = Vec::new();
        if width.bits > 1 {
            let above = field(
                flow,
                netlist,
                "picked_above",
                (picked, width),
                1,
                Width::unsigned(width.bits - 1),
            );
            let width = Width::to_index(width.bits as usize);
            let number = flow.apply(netlist, "choice", Op::BitLength, &[above], width);
            bits.extend((0..width.bits).map(|bit| {
                field(
                    flow,
                    netlist,
                    "choice_bit",
                    (number, width),
                    bit,
                    Width::BIT,
                )
            }));
        }
        Self { is_used, bits }
    }

    fn of(
        &self,
        flow: &mut Flow,
        netlist: &mut Netlist,
        (name, width): (&str, Width),
        mut cells: Vec<CellId>,
    ) -> CellId {
        for &bit in &self.bits {
            let pair = |pair: &[CellId]| match *pair {
                [even, odd] => flow.apply(netlist, name, Op::Select, &[bit, odd, even], width),
                _ => pair[0],
            };
            cells = cells.chunks(2).map(pair).collect();
        }
        cells[0]
    }
}

/// The windows in the queue, and the row that the units read.
struct Queued<'a> {
    window: &'a Window,
    bundle: Bundle,
    row: CellId,
    /// The beat's line, and its place there.
    position: [NetId; 2],
}

impl Lowering<'_> {
    pub(super) fn sparse_stage(
        &mut self,
        stage: usize,
        sparse: Sparse,
        line: &Line,
        window: &Window,
    ) -> Tail {
        let (design, lanes) = (self.design, self.design.layout.lanes());
        let (block, netlist) = (self.begin_stage(stage), &mut self.netlist);
        netlist.open(
            block,
            "queue",
            "Queues the windows that have work, and picks their cells",
        );
        let place = line.place(netlist, "cell_beat");
        let ends_line = line.advance(netlist, place, window.valid);
        let is_real = netlist.all("is_real", &[window.valid, window.tags[IS_REAL]]);
        let ends = netlist.any("ends_line_or_frame", &[ends_line, window.tags[IS_LAST]]);
        let (turns, lines) = (
            netlist.all("line_turns", &[is_real, ends]),
            netlist.state("line", LINE, Some(0)),
        );
        netlist.count_until(lines, window.tags[IS_LAST], turns);

        let guard = design.node(sparse.guard).operands[0];
        let guards = Vec::from_iter((0..lanes).map(|lane| window.at(guard, lane, Offset::NONE)));
        let mask = |unit: usize| {
            let own = Vec::from_iter(guards[unit..].iter().copied().step_by(sparse.units));
            join(netlist, "guards", &own)
        };
        let masks = Vec::from_iter((0..sparse.units).map(mask));
        let is_wanted = netlist.any(
            "is_wanted",
            &[&guards[..], &[window.tags[IS_LAST]]].concat(),
        );
        let pushes = netlist.all("pushes", &[is_real, is_wanted]);
        let queue = Queue::new(netlist, "guards", QUEUE_ROWS, pushes, &masks);
        let does_not_push = netlist.not("does_not_push", pushes);
        let skips = netlist.all("skips", &[window.valid, does_not_push]);
        let skips = netlist.control("has_skipped", skips, None);

        let seen = design
            .stage_nodes(stage)
            .filter(|&(id, _)| id != sparse.guard);
        let neighbours = Vec::from_iter(seen.filter_map(|(_, node)| match node.source {
            Source::Neighbour(offset) => Some((node.operands[0], offset)),
            _ => None,
        }));
        let in_lane = |lane| {
            neighbours
                .iter()
                .map(move |&(id, offset)| window.at(id, lane, offset))
        };
        let mut nets = Vec::from_iter((0..lanes).flat_map(in_lane));
        nets.extend(window.tags[IS_LAST..].iter().chain(&[lines, place]));
        // The row at the tail is always free, so writing need not wait for the verdict on the beat.
        let bundle = Bundle::write(
            netlist,
            ("windows", QUEUE_ROWS),
            [window.valid, queue.tail],
            &nets,
        );
        let picks = Picks::build(netlist, &queue);

        self.begin_stage(stage);
        let mut flow = self.flow();
        let netlist = &mut self.netlist;
        let queued = Queued {
            window,
            bundle,
            row: flow.arrive(netlist, "row", picks.row),
            position: [lines, place],
        };
        let is_final = flow.arrive(netlist, "is_final", picks.is_final);
        let mut outputs = vec![flow.arrive_valid(picks.valid), is_final];
        for &tag in &window.tags[IS_LAST..] {
            outputs.push(queued.bundle.cell(&mut flow, netlist, queued.row, tag));
        }
        outputs[2] = flow.apply(
            netlist,
            "last",
            Op::And,
            &[outputs[2], is_final],
            Width::BIT,
        );
        let head = outputs.len();
        for (unit, &picked) in picks.lanes.iter().enumerate() {
            outputs.extend(self.sparse_unit(&mut flow, (stage, sparse), (unit, picked), &queued));
        }
        flow.here = self.netlist.here;
        let extra = WINDOW_LATENCY + QUEUE_LATENCY;
        let nets = (self.pipeline(stage, flow, &outputs, Rhythm::EVERY_CYCLE, extra)).outputs;
        let fields = (nets.len() - head) / sparse.units;
        Tail {
            valid: nets[0],
            last: nets[2],
            user: nets[USER + 1..head].into(),
            values: nets[head..].chunks(fields).map(Vec::from).collect(),
            ended_steps: vec![skips, self.netlist.all("beat_is_done", &nets[..2])],
            picks: Some([picks.valid, picks.has_room]),
        }
    }

    /// Lists one copy of the stage, and gives its results with their position.
    fn sparse_unit(
        &mut self,
        flow: &mut Flow,
        (stage, sparse): (usize, Sparse),
        (unit, picked): (usize, NetId),
        queued: &Queued,
    ) -> Vec<CellId> {
        let (design, netlist) = (self.design, &mut self.netlist);
        let block = self.places.of(&mut netlist.blocks, stage, unit, None);
        let picker = netlist
            .blocks
            .child(block, "pick", "Takes one cell's window from the queue");
        flow.here = netlist.blocks.place(picker);
        let choice = Choice::new(flow, netlist, picked);
        let lanes = || (unit..design.layout.lanes()).step_by(sparse.units);
        let mut cells = HashMap::from([(sparse.guard, choice.is_used)]);
        for (id, node) in design
            .stage_nodes(stage)
            .filter(|&(id, _)| id != sparse.guard)
        {
            if let Source::Neighbour(offset) = node.source {
                let nets = lanes().map(|lane| queued.window.at(node.operands[0], lane, offset));
                let all = nets
                    .map(|net| queued.bundle.cell(flow, netlist, queued.row, net))
                    .collect();
                cells.insert(
                    id,
                    choice.of(flow, netlist, (&node.name, node.width()), all),
                );
            }
        }
        let lane_width = Width::to_index(design.layout.lanes());
        let numbers = lanes()
            .map(|lane| flow.constant(netlist, lane as i64))
            .collect();
        let number = choice.of(flow, netlist, ("lane", lane_width), numbers);
        let [line, beat] = queued
            .position
            .map(|net| queued.bundle.cell(flow, netlist, queued.row, net));
        let beat_width = netlist.width(queued.position[1]);
        let (width, places) = (
            Width::unsigned(beat_width.bits + lane_width.bits),
            flow.constant(netlist, lane_width.bits.into()),
        );
        let raised = flow.apply(
            netlist,
            "place_high",
            Op::ShiftLeft(width),
            &[beat, places],
            width,
        );
        let mut lane = Lane {
            index: unit,
            cells,
            place: flow.apply(netlist, "place", Op::Or, &[raised, number], width),
        };
        let zero = flow.constant(netlist, 0);
        let position = [
            ("line", line, LINE),
            ("beat", beat, beat_width),
            ("lane", number, lane_width),
        ]
        .map(|(name, cell, width)| {
            flow.apply(
                netlist,
                name,
                Op::Select,
                &[choice.is_used, cell, zero],
                width,
            )
        });
        flow.here = netlist.here;
        self.list_nodes(flow, stage, &mut lane);
        let results = design
            .results
            .iter()
            .map(|&id| self.cell(flow, &mut lane, id));
        results.chain(position).chain([choice.is_used]).collect()
    }
}
