//! The stages of a design for an image: each lane gets a copy of the stage's graph.
//!
//! An image keeps its own count of the room in the result buffer, since its beats may wait for many
//! lines, and need not give one result each.

use std::collections::{BTreeSet, HashMap};

use super::line::{Beat, Cells, Framer, IS_LAST, IS_REAL, Line, USER};
use super::queue::{OVERSHOOT, has_room, level};
use super::screen::{Applied, DELAY_LATENCY, Delay, Watch};
use super::sparse::QUEUE_ROWS;
use super::window::{Nodes, WINDOW_LATENCY, Window};
use super::{Entry, Exit, Lane, Lowering, SHELL_SLACK, shuffle};
use crate::hardware::netlist::{BlockId, InputPin, NetId, RamStyle};
use crate::hardware::pipeline::Rhythm;
use crate::table::{LINE_BEATS, ROW_STARTS};
use crate::{Column, NodeId, Op, Source, Verdict, Width};

/// More frames than this are never in flight.
const FRAMES: Width = Width::unsigned(16);

/// What leaves the last stage.
pub(super) struct Tail {
    pub valid: NetId,
    pub last: NetId,
    pub user: Vec<NetId>,
    pub values: Cells,
    /// Each is high when a step has left the pipelines.
    pub ended_steps: Vec<NetId>,
    /// Of a sparse stage: its units start on a result, and the register that lets them.
    pub picks: Option<[NetId; 2]>,
}

/// All that lies before the first stage.
struct Intake {
    steps: Beat<Cells>,
    framer: Framer,
    /// A beat may enter in the next cycle.
    ready: NetId,
}

impl Lowering<'_> {
    pub(super) fn image(&mut self, entry: &Entry, beats: usize) -> Exit {
        let last_beat = self.storage.setting(LINE_BEATS, 0);
        let line = Line {
            beats,
            last_beat: last_beat.expect("an image design has this setting"),
            row_starts: self.storage.home(ROW_STARTS, 0, 0).memory,
            // Such a design remembers so many lines that look-up tables would run out before blocks do.
            style: self
                .design
                .sparse
                .map_or(RamStyle::Any, |_| RamStyle::Block),
        };
        let intake = self.intake(entry, &line);
        let tail = self.image_stages(&line, &intake.steps);
        let slots = (self.transit() as usize + SHELL_SLACK + OVERSHOOT).next_power_of_two();
        let is_empty = self.meter(entry, &intake.framer, &tail, slots);
        Exit {
            ready: intake.ready,
            valid: tail.valid,
            last: tail.last,
            tag: None,
            user: tail.user,
            values: tail.values,
            meter: Some((slots, is_empty)),
        }
    }

    fn open(&mut self, name: &str, sentence: &str) -> BlockId {
        self.netlist.open(self.places.engine, name, sentence)
    }

    fn intake(&mut self, entry: &Entry, line: &Line) -> Intake {
        let design = self.design;
        let screen = design.screen.as_ref().map(|screen| {
            self.open(
                "watch",
                "Counts how often each cell fires in a frame's first lines",
            );
            let watch = Watch::build(&mut self.netlist, &self.storage, screen, line, entry);
            (screen, watch)
        });
        let holding = screen
            .as_ref()
            .filter(|(screen, _)| screen.verdict == Verdict::SameFrame);
        let delay = holding.map(|(screen, watch)| {
            let block = self.open(
                "delay",
                "Holds a frame back until its first lines are judged",
            );
            self.lead += DELAY_LATENCY;
            let delay = Delay::build(&mut self.netlist, screen, line, entry, watch);
            (block, delay)
        });
        self.open(
            "framer",
            "Adds the empty lines that push a frame out when no other follows",
        );
        let beats = delay.as_ref().map_or(entry, |(_, delay)| &delay.beats);
        let framer = Framer::build(&mut self.netlist, line, beats, design.lookahead_lines());
        self.lead += 1;
        let (mut steps, mut ready) = (framer.steps.clone(), framer.ready);
        if let Some((screen, watch)) = &screen {
            self.open("verdict", "Marks the cells that were found noisy");
            let outside = (&self.storage, &mut self.tallies);
            let applied = Applied::build(&mut self.netlist, outside, (screen, watch), line, &steps);
            if let Some((block, delay)) = &delay {
                self.netlist.enter(*block);
                ready = delay.close(&mut self.netlist, entry, ready, &applied);
            }
            (steps, self.lead) = (applied.steps, self.lead + Applied::LATENCY);
        }
        if let Some(own) = &design.shuffle {
            self.open(
                "shuffle",
                "Puts each line's cells into the order of the rows",
            );
            steps = shuffle::build(&mut self.netlist, &self.storage, own, line, &steps);
            self.lead += shuffle::latency(own);
        }
        Intake {
            steps,
            framer,
            ready,
        }
    }

    /// Lets steps in while their results have room. Says whether nothing is in flight.
    fn meter(&mut self, entry: &Entry, framer: &Framer, tail: &Tail, slots: usize) -> NetId {
        self.open(
            "meter",
            "Counts what is in flight, so that every result has room",
        );
        let (netlist, step) = (&mut self.netlist, framer.steps.valid);
        let most = slots.max(QUEUE_ROWS);
        let in_flight = level(netlist, "in_flight", most, step, &tail.ended_steps);
        let freed = netlist.pin("result_has_left", InputPin::Freed, 0, Width::BIT);
        match tail.picks {
            Some([picks, may_pick]) => {
                has_room(netlist, framer.has_room, in_flight, QUEUE_ROWS);
                let reserved = level(netlist, "reserved", slots, picks, &[freed]);
                has_room(netlist, may_pick, reserved, slots);
            }
            // The pacer has room for all that it lets in.
            None if self.is_paced => {
                let always = netlist.constant(1);
                netlist.connect(framer.has_room, always, None);
            }
            None => {
                let is_no_result = netlist.not("is_no_result", tail.valid);
                let skips = netlist.all("skips", &[tail.ended_steps[0], is_no_result]);
                let reserved = level(netlist, "reserved", slots, step, &[skips, freed]);
                has_room(netlist, framer.has_room, reserved, slots);
            }
        }
        let frames = [
            ("frames_in", [entry.valid, entry.last]),
            ("frames_out", [tail.valid, tail.last]),
        ]
        .map(|(name, conditions)| {
            let ends = netlist.all(&format!("{name}_step"), &conditions);
            netlist.counter(name, FRAMES, ends)
        });
        let conditions = [
            netlist.logic("has_no_frame", Op::Equal, &frames),
            netlist.equals("has_no_step", in_flight, 0),
            netlist.not("owes_no_step", framer.is_busy),
        ];
        netlist.all("is_empty", &conditions)
    }

    fn image_stages(&mut self, line: &Line, steps: &Beat<Cells>) -> Tail {
        let design = self.design;
        let mut beat = Beat {
            valid: steps.valid,
            tags: steps.tags.clone(),
            values: Nodes::new(),
        };
        for stage in 0..design.stages.len() {
            self.begin_stage(stage);
            let lanes: Vec<_> = (0..design.layout.lanes())
                .map(|lane| self.places.of(&mut self.netlist.blocks, stage, lane, None))
                .collect();
            let window = (stage > 0)
                .then(|| Window::build(&mut self.netlist, design, (stage, &lanes), line, &beat));
            if let Some((sparse, window)) = design.sparse_in(stage).zip(window.as_ref()) {
                return self.sparse_stage(stage, sparse, line, window);
            }
            beat = self.dense_stage((stage, &lanes), line, steps, window.as_ref());
        }
        self.netlist.enter(self.places.engine);
        let results = design.results.iter().map(|id| &beat.values[id]);
        let lane = |lane: usize| results.clone().map(|nets| nets[lane]).collect();
        Tail {
            valid: self
                .netlist
                .all("has_result", &[beat.valid, beat.tags[IS_REAL]]),
            last: beat.tags[IS_LAST],
            user: beat.tags[USER..].into(),
            values: (0..design.layout.lanes()).map(lane).collect(),
            ended_steps: vec![beat.valid],
            picks: None,
        }
    }

    /// The first stage takes `steps`, and any other its window.
    fn dense_stage(
        &mut self,
        (stage, lanes): (usize, &[BlockId]),
        line: &Line,
        steps: &Beat<Cells>,
        window: Option<&Window>,
    ) -> Beat<Nodes> {
        let design = self.design;
        self.begin_stage(stage);
        let (valid, tags) = window.map_or((steps.valid, &steps.tags), |window| {
            (window.valid, &window.tags)
        });
        let place = line.place(&mut self.netlist, "cell_beat");
        line.advance(&mut self.netlist, place, valid);
        let handed_on: BTreeSet<NodeId> = match stage + 1 {
            next if next == design.stages.len() => design.results.iter().copied().collect(),
            next => design.neighbours(next).map(|(id, _)| id).collect(),
        };
        let mask = design.screen.and_then(|screen| screen.mask);
        let mask = mask.filter(|_| stage == 0).map(Column::source);

        let mut outputs = vec![self.flow.arrive_valid(valid)];
        outputs.extend(tags.iter().map(|&tag| self.listing().arrive("tag", tag)));
        let (head, place) = (outputs.len(), self.listing().arrive("cell_beat", place));
        // Lanes that see the same net share its delay line, which lies in the net's own lane.
        let mut arrivals = HashMap::new();
        for index in 0..design.layout.lanes() {
            let mut lane = Lane::new(index, place);
            for (id, node) in design.stage_nodes(stage) {
                let (net, own_lane) = match (node.source, window) {
                    (Source::Input(port), _) => (steps.values[index][port], Some(index)),
                    (source, _) if mask == Some(source) => {
                        (steps.values[index][design.inputs.len()], Some(index))
                    }
                    (Source::Neighbour(offset), Some(window)) => {
                        (window.at(node.operands[0], index, offset), None)
                    }
                    _ => continue,
                };
                let arrive = || {
                    let own_lane = own_lane.or(self.netlist.nets[net.0].place.lane);
                    self.flow.here = self.netlist.blocks.place(lanes[own_lane.unwrap_or(0)]);
                    let name = self.netlist.name(net);
                    self.listing().arrive(&name, net)
                };
                let mut cell = *arrivals.entry(net).or_insert_with(arrive);
                if let Source::Read { table, word } = node.source {
                    let masks = [self.read(&node.name, [table, word, index], place), cell];
                    cell = self.listing().apply(&node.name, Op::Or, &masks, Width::BIT);
                }
                lane.cells.insert(id, cell);
            }
            self.flow.here = self.netlist.here;
            self.list_nodes(stage, &mut lane);
            outputs.extend(handed_on.iter().map(|&id| self.cell(&mut lane, id)));
        }

        let extra = if stage > 0 { WINDOW_LATENCY } else { 0 };
        let nets = self
            .pipeline(stage, &outputs, Rhythm::EVERY_CYCLE, extra)
            .outputs;
        let lanes_of = |(index, &id): (usize, &NodeId)| {
            let own = nets[head + index..].iter().step_by(handed_on.len());
            (id, own.copied().collect())
        };
        Beat {
            valid: nets[0],
            tags: nets[1..head].into(),
            values: handed_on.iter().enumerate().map(lanes_of).collect(),
        }
    }
}
