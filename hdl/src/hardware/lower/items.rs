//! The stages of a design for items: map stages, with a ring between each two.
//!
//! A value that a later stage needs is written to a memory at the item's slot as soon as it is
//! known, and read from there just before each use. Only a tag and the state travel with the item.

use std::collections::HashMap;

use super::ring::{Arrival, Circuit, Queue};
use super::{Entry, Exit, Lane, Lowering};
use crate::hardware::netlist::NetId;
use crate::hardware::pipeline::{CellId, Flow, Rhythm};
use crate::{Loop, NodeId, Op, Source, StageKind, Width};

/// From the end of a map stage to the first cycle of a ring, if the ring has room.
const QUEUE_LATENCY: u32 = 3;

/// A stage's flow, with the cells that every item brings.
struct Listed {
    flow: Flow,
    lane: Lane,
    valid: CellId,
    tag: CellId,
}

impl<'d> Lowering<'d> {
    /// With no iterate stage `slots` is 0, and items keep their order.
    pub(super) fn items(&mut self, entry: &Entry, slots: usize) -> Exit {
        let design = self.design;
        let shared = design.shared_nodes();
        let ready = self
            .phases
            .pulse(&mut self.netlist, design.stages[0].interval, 0);
        self.begin_stage(0);
        let tag = self.netlist.counter(
            "tag",
            Width::unsigned(Width::to_index(slots).bits + 1),
            entry.valid,
        );
        let riders = [("last", entry.last)]
            .into_iter()
            .chain(entry.user.iter().map(|&word| ("user", word)));
        let riders = Vec::from_iter(riders.map(|(name, net)| {
            let width = self.netlist.width(net);
            (
                name,
                net,
                self.netlist
                    .memory(&format!("{name}_of_slot"), width, slots),
            )
        }));
        let mut arrival = Arrival {
            valid: entry.valid,
            tag,
            is_fresh: entry.valid,
            state: Vec::new(),
        };
        // The input registers put the first stage one cycle after the phase that admits.
        let (mut stage, mut phase) = (0, 1);
        loop {
            self.begin_stage(stage);
            let Listed {
                mut flow,
                mut lane,
                valid,
                tag,
            } = self.list(stage, &arrival, entry);
            let rhythm = Rhythm {
                interval: design.stages[stage].interval,
                phase,
                is_ring: false,
            };
            let mut outputs = vec![valid, tag];
            let riding = Vec::from_iter(riders.iter().map(|&(name, net, memory)| match stage {
                0 => flow.arrive(&self.netlist, name, net),
                _ => flow.read(&self.netlist, name, memory, lane.place),
            }));
            let next_body = self.body(stage + 1);
            if let Some(body) = next_body {
                for (&(.., memory), &cell) in riders.iter().zip(&riding).filter(|_| stage == 0) {
                    flow.write(memory, valid, lane.place, cell);
                }
                for (id, node) in design
                    .stage_nodes(stage)
                    .filter(|(id, _)| shared[id.index()])
                {
                    self.visit(&mut flow, &lane, id);
                    let memory =
                        self.netlist
                            .memory(&format!("{}_of_slot", node.name), node.width(), slots);
                    flow.write(memory, valid, lane.place, lane.cells[&id]);
                    self.kept.insert(id, memory);
                }
                self.begin_stage(stage);
                flow.here = self.netlist.here;
                outputs.push(self.cell(&mut flow, &mut lane, body.skip));
            } else {
                outputs.extend(riding);
                outputs.extend(
                    design
                        .results
                        .iter()
                        .map(|&id| self.cell(&mut flow, &mut lane, id)),
                );
            }
            let extra = if next_body.is_some() {
                QUEUE_LATENCY
            } else {
                0
            };
            let pipeline = self.pipeline(stage, flow, &outputs, rhythm, extra);
            let valid = self.on_time(pipeline.outputs[0], rhythm, pipeline.latency);
            let (tag, rest) = (pipeline.outputs[1], &pipeline.outputs[2..]);
            let Some(body) = next_body else {
                let tag = (slots > 0).then_some(tag);
                return Exit {
                    ready,
                    valid,
                    last: rest[0],
                    tag,
                    user: rest[1..riders.len()].into(),
                    values: vec![rest[riders.len()..].into()],
                    meter: None,
                };
            };
            let block = self.begin_stage(stage + 1);
            let sentence = "Queues the items, and sends each round the ring until it is done";
            self.netlist.open(block, "ring", sentence);
            let queue = Queue::build(&mut self.netlist, slots, valid, tag, rest[0]);
            arrival = self.ring(stage + 1, body, &queue, entry);
            (stage, phase) = (stage + 2, 0);
        }
    }

    /// Builds a ring, and gives what leaves it.
    fn ring(&mut self, stage: usize, body: &Loop, queue: &Queue, entry: &Entry) -> Arrival {
        let state = body
            .next
            .iter()
            .map(|&id| self.design.node(id))
            .map(|node| (node.name.as_str(), node.width()));
        let circuit = Circuit::declare(&mut self.netlist, queue, state);
        let control = self.netlist.here;
        self.begin_stage(stage);
        let Listed {
            mut flow,
            mut lane,
            valid,
            tag,
        } = self.list(stage, &circuit.start, entry);
        let mut outputs = vec![valid, tag];
        outputs.extend(
            [&body.done]
                .into_iter()
                .chain(&body.next)
                .map(|&id| self.cell(&mut flow, &mut lane, id)),
        );
        let rhythm = Rhythm {
            interval: self.design.stages[stage].interval,
            phase: 0,
            is_ring: true,
        };
        let pipeline = self.pipeline(stage, flow, &outputs, rhythm, 1);
        let turn = self
            .phases
            .pulse(&mut self.netlist, rhythm.interval, pipeline.latency);
        let [valid, tag, done, state @ ..] = &pipeline.outputs[..] else {
            unreachable!("they were listed above")
        };
        self.netlist.here = control;
        circuit.close(&mut self.netlist, queue, turn, [*valid, *tag, *done], state)
    }

    fn list(&mut self, stage: usize, arrival: &Arrival, entry: &Entry) -> Listed {
        let mut flow = self.flow();
        let valid = flow.arrive_valid(arrival.valid);
        let tag = flow.arrive(&self.netlist, "tag", arrival.tag);
        let mut lane = Lane {
            index: 0,
            cells: HashMap::new(),
            place: tag,
        };
        let is_fresh = flow.arrive(&self.netlist, "is_fresh", arrival.is_fresh);
        let initial: &[NodeId] = self
            .body(stage)
            .or(self.body(stage.saturating_sub(1)))
            .map_or(&[], |body| &body.initial);
        let outer = flow.here;
        for (id, node) in self.design.stage_nodes(stage) {
            self.visit(&mut flow, &lane, id);
            let cell = match node.source {
                Source::Input(port) => {
                    flow.arrive(&self.netlist, &node.name, entry.values[0][port])
                }
                Source::State(index) => {
                    let first = self.cell(&mut flow, &mut lane, initial[index]);
                    let later = flow.arrive(
                        &self.netlist,
                        &format!("{}_again", node.name),
                        arrival.state[index],
                    );
                    flow.apply(
                        &mut self.netlist,
                        &node.name,
                        Op::Select,
                        &[is_fresh, first, later],
                        node.width(),
                    )
                }
                _ => continue,
            };
            lane.cells.insert(id, cell);
        }
        flow.here = outer;
        flow.named.push(("valid".into(), valid));
        self.list_nodes(&mut flow, stage, &mut lane);
        Listed {
            flow,
            lane,
            valid,
            tag,
        }
    }

    /// A pipeline holds its valid bit for a whole interval, and its outputs are right in one cycle.
    fn on_time(&mut self, valid: NetId, rhythm: Rhythm, latency: u32) -> NetId {
        let pulse = self
            .phases
            .pulse(&mut self.netlist, rhythm.interval, rhythm.phase + latency);
        self.netlist.all("leaves", &[valid, pulse])
    }

    fn body(&self, stage: usize) -> Option<&'d Loop> {
        match &self.design.stages.get(stage)?.kind {
            StageKind::Iterate(body) => Some(body),
            _ => None,
        }
    }
}
