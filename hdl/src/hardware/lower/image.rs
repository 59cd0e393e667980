//! The stages of a design for an image: each lane gets a copy of the stage's graph.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::window::{Beat, Line, WINDOW_LATENCY, Window};
use super::{Entry, Exit, Lane, Lowering};
use crate::hardware::netlist::Net;
use crate::hardware::pipeline::Rhythm;
use crate::table::{LINE_BEATS, ROW_STARTS};
use crate::{NodeId, Source, Width};

impl Lowering<'_> {
    pub(super) fn image(&mut self, entry: &Entry, beats: usize) -> Exit {
        let design = self.design;
        let line = Line {
            beats,
            last_beat: self
                .storage
                .setting(LINE_BEATS, 0)
                .expect("an image design has this setting"),
            row_starts: self.storage.home(ROW_STARTS, 0, 0).memory,
        };
        let mut beat = Beat {
            valid: entry.valid,
            last: entry.last,
            values: BTreeMap::new(),
        };
        for stage in 0..design.stages.len() {
            self.begin_stage(stage);
            beat = self.image_stage(stage, &line, entry, &beat);
        }

        // Each window drains itself after a frame, and the next frame must wait for that.
        let netlist = &mut self.netlist;
        netlist.enter(self.places.engine);
        let was_draining = netlist.state("frame_was_draining", Width::BIT, Some(0));
        let ends = netlist.all("frame_ends", &[entry.valid, entry.last]);
        let is_draining = netlist.any("frame_is_draining", &[was_draining, ends]);
        let is_out = netlist.all("frame_is_out", &[beat.valid, beat.last]);
        let is_inside = netlist.not("frame_is_inside", is_out);
        let stays = netlist.all("frame_stays", &[is_draining, is_inside]);
        netlist.connect(was_draining, stays, None);
        let lane = |lane: usize| {
            design
                .results
                .iter()
                .map(|id| beat.values[id][lane])
                .collect()
        };
        Exit {
            ready: netlist.not("frame_may_enter", is_draining),
            valid: beat.valid,
            last: beat.last,
            tag: None,
            values: (0..design.layout.lanes()).map(lane).collect(),
        }
    }

    fn image_stage(&mut self, stage: usize, line: &Line, entry: &Entry, before: &Beat) -> Beat {
        let design = self.design;
        let lanes: Vec<_> = (0..design.layout.lanes())
            .map(|lane| self.places.of(&mut self.netlist.blocks, stage, lane, None))
            .collect();
        let window = (stage > 0)
            .then(|| Window::build(&mut self.netlist, design, (stage, &lanes), line, before));
        self.begin_stage(stage);
        let (valid, last) = window
            .as_ref()
            .map_or((before.valid, before.last), |window| {
                (window.valid, window.last)
            });
        let place = line.place(&mut self.netlist, "cell_beat");
        line.advance(&mut self.netlist, place, valid, last);
        let handed_on: BTreeSet<NodeId> = match stage + 1 {
            next if next == design.stages.len() => design.results.iter().copied().collect(),
            next => design.neighbours(next).map(|(id, _)| id).collect(),
        };

        let mut flow = self.flow();
        let mut outputs = vec![
            flow.arrive_valid(valid),
            flow.arrive(&self.netlist, "last", last),
        ];
        let place = flow.arrive(&self.netlist, "cell_beat", place);
        // Lanes that see the same net share its delay line, which lies in the net's own lane.
        let mut arrivals = HashMap::new();
        for index in 0..design.layout.lanes() {
            let mut lane = Lane {
                index,
                cells: HashMap::new(),
                place,
            };
            for (id, node) in design.stage_nodes(stage) {
                let net = match (node.source, &window) {
                    (Source::Input(port), _) => entry.values[index][port],
                    (Source::Neighbour(offset), Some(window)) => {
                        window.at(node.operands[0], index, offset)
                    }
                    _ => continue,
                };
                let arrive = || {
                    let Net { name, place, .. } = &self.netlist.nets[net.0];
                    flow.here = self.netlist.blocks.place(lanes[place.lane.unwrap_or(0)]);
                    flow.arrive(&self.netlist, name, net)
                };
                lane.cells
                    .insert(id, *arrivals.entry(net).or_insert_with(arrive));
            }
            flow.here = self.netlist.here;
            self.list_nodes(&mut flow, stage, &mut lane);
            outputs.extend(
                handed_on
                    .iter()
                    .map(|&id| self.cell(&mut flow, &mut lane, id)),
            );
        }

        let extra = if stage > 0 { WINDOW_LATENCY } else { 0 };
        let nets = (self.pipeline(stage, flow, &outputs, Rhythm::EVERY_CYCLE, extra)).outputs;
        let lanes_of = |(index, &id): (usize, &NodeId)| {
            (
                id,
                nets[2 + index..]
                    .iter()
                    .step_by(handed_on.len())
                    .copied()
                    .collect(),
            )
        };
        Beat {
            valid: nets[0],
            last: nets[1],
            values: handed_on.iter().enumerate().map(lanes_of).collect(),
        }
    }
}
