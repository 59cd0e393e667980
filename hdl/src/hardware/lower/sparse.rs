//! A sparse stage. The beats in which its guard holds are queued with their windows, and each of a few
//! units takes one such cell a cycle. Unit u serves the lanes u, u + units, and so on.

use super::image::Tail;
use super::line::{IS_LAST, IS_REAL, Line, USER};
use super::queue::{Bundle, Queue};
use super::store::join;
use super::window::{WINDOW_LATENCY, Window};
use super::{Lane, Lowering};
use crate::design::Sparse;
use crate::hardware::netlist::{NetId, Netlist};
use crate::hardware::pipeline::{CellId, Listing, Rhythm};
use crate::{Design, Format, Layout, NodeId, Offset, Op, Port, Source, Width};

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
    let port = |name, width, text| Port::new(name, Format { width, fraction: 0 }, text);
    let (beat, lane) = (Width::to_index(beats), Width::to_index(lanes));
    vec![
        port(
            "line",
            LINE,
            "The line of its cell, counted from the frame's start",
        ),
        port("beat", beat, "The beat of its cell in that line"),
        port("lane", lane, "The lane of its cell"),
        port(
            "is_used",
            Width::BIT,
            "This lane holds a result. Without it every field is 0",
        ),
    ]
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
        let [has_next, has_beat, has_room] = netlist.flags(["has_next", "has_beat", "has_room"]);
        let one = netlist.constant(1);
        let (mut units, mut are_final) = (Vec::new(), Vec::new());
        for &next in &queue.values {
            let width = netlist.width(next);
            let waiting = netlist.state("waiting", width, None);
            let below = netlist.logic_as("waiting_less_1", Op::Subtract, &[waiting, one], width);
            let rest = netlist.logic("rest", Op::And, &[waiting, below]);
            are_final.push(netlist.equals("has_no_rest", rest, 0));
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
    fn new(listing: &mut Listing, picked: NetId) -> Self {
        let (picked, zero) = (listing.arrive("picked", picked), listing.constant(0));
        let is_used = listing.apply("is_used", Op::Less, &[zero, picked], Width::BIT);
        let mut bits = Vec::new();
        if let lanes @ 2.. = listing.width(picked).bits {
            let above = listing.field("picked_above", picked, 1, Width::unsigned(lanes - 1));
            let width = Width::to_index(lanes as usize);
            let number = listing.apply("choice", Op::BitLength, &[above], width);
            let bit = |bit| listing.field("choice_bit", number, bit, Width::BIT);
            bits.extend((0..width.bits).map(bit));
        }
        Self { is_used, bits }
    }

    fn of(
        &self,
        listing: &mut Listing,
        name: &str,
        width: Width,
        mut cells: Vec<CellId>,
    ) -> CellId {
        for &bit in &self.bits {
            let pair = |pair: &[CellId]| match *pair {
                [even, odd] => listing.apply(name, Op::Select, &[bit, odd, even], width),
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

impl Queued<'_> {
    fn cell(&self, listing: &mut Listing, net: NetId) -> CellId {
        self.bundle.cell(listing, self.row, net)
    }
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
        let reasons = [&guards[..], &[window.tags[IS_LAST]]].concat();
        let is_wanted = netlist.any("is_wanted", &reasons);
        let pushes = netlist.all("pushes", &[is_real, is_wanted]);
        let queue = Queue::new(netlist, "guards", QUEUE_ROWS, pushes, &masks);
        let does_not_push = netlist.not("does_not_push", pushes);
        let skips = netlist.all("skips", &[window.valid, does_not_push]);
        let skips = netlist.control("has_skipped", skips, None);

        let neighbours = || seen(design, stage, sparse);
        let in_lane = |lane| neighbours().map(move |(_, of, at)| window.at(of, lane, at));
        let mut nets = Vec::from_iter((0..lanes).flat_map(in_lane));
        nets.extend(window.tags[IS_LAST..].iter().chain(&[lines, place]));
        // The row at the tail is always free, so writing need not wait for the verdict on the beat.
        let port = [window.valid, queue.tail];
        let bundle = Bundle::write(netlist, ("windows", QUEUE_ROWS), port, &nets);
        let picks = Picks::build(netlist, &queue);

        self.begin_stage(stage);
        let listing = &mut self.listing();
        let queued = Queued {
            window,
            bundle,
            row: listing.arrive("row", picks.row),
            position: [lines, place],
        };
        let is_final = listing.arrive("is_final", picks.is_final);
        let mut outputs = vec![listing.flow.arrive_valid(picks.valid), is_final];
        for &tag in &window.tags[IS_LAST..] {
            outputs.push(queued.cell(listing, tag));
        }
        outputs[2] = listing.apply("last", Op::And, &[outputs[2], is_final], Width::BIT);
        let head = outputs.len();
        for (unit, &picked) in picks.lanes.iter().enumerate() {
            outputs.extend(self.sparse_unit((stage, sparse), (unit, picked), &queued));
        }
        let extra = WINDOW_LATENCY + QUEUE_LATENCY;
        let nets = self
            .pipeline(stage, &outputs, Rhythm::EVERY_CYCLE, extra)
            .outputs;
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
        (stage, sparse): (usize, Sparse),
        (unit, picked): (usize, NetId),
        queued: &Queued,
    ) -> Vec<CellId> {
        let (design, blocks) = (self.design, &mut self.netlist.blocks);
        let block = self.places.of(blocks, stage, unit, None);
        let picker = blocks.child(block, "pick", "Takes one cell's window from the queue");
        self.flow.here = blocks.place(picker);
        let listing = &mut self.listing();
        let choice = Choice::new(listing, picked);
        let lanes = || (unit..design.layout.lanes()).step_by(sparse.units);
        let mut cells = vec![(sparse.guard, choice.is_used)];
        for (id, of, offset) in seen(design, stage, sparse) {
            let nets = lanes().map(|lane| queued.window.at(of, lane, offset));
            let all = nets.map(|net| queued.cell(listing, net)).collect();
            let node = design.node(id);
            cells.push((id, choice.of(listing, &node.name, node.width(), all)));
        }
        let lane_width = Width::to_index(design.layout.lanes());
        let numbers = lanes().map(|lane| listing.constant(lane as i64)).collect();
        let number = choice.of(listing, "lane", lane_width, numbers);
        let [line, beat] = queued.position.map(|net| queued.cell(listing, net));
        let beat_width = listing.netlist.width(queued.position[1]);
        let width = Width::unsigned(beat_width.bits + lane_width.bits);
        let up = Op::ShiftLeft(width);
        let raised = listing.apply_with("place_high", up, beat, lane_width.bits, width);
        let place = listing.apply("place", Op::Or, &[raised, number], width);
        let zero = listing.constant(0);
        let mut if_used = |name, cell, width| {
            listing.apply(name, Op::Select, &[choice.is_used, cell, zero], width)
        };
        let position = [
            if_used("line", line, LINE),
            if_used("beat", beat, beat_width),
            if_used("lane", number, lane_width),
            choice.is_used,
        ];
        let mut lane = Lane::new(unit, place);
        lane.cells.extend(cells);
        self.flow.here = self.netlist.here;
        self.list_nodes(stage, &mut lane);
        [self.cells(&mut lane, &design.results), position.into()].concat()
    }
}

/// Each neighbour that the stage sees besides its guard: its node, whose value it has, and where.
fn seen(
    design: &Design,
    stage: usize,
    sparse: Sparse,
) -> impl Iterator<Item = (NodeId, NodeId, Offset)> {
    design
        .stage_nodes(stage)
        .filter_map(move |(id, node)| match node.source {
            Source::Neighbour(offset) if id != sparse.guard => Some((id, node.operands[0], offset)),
            _ => None,
        })
}
