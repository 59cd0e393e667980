//! The stages of a design for items: map stages, with a ring between each two.
//!
//! A value that a later stage needs is written to a memory at the item's slot as soon as it is
//! known, and read from there just before each use. Only a tag and the state travel with the item.

use super::ring::{Arrival, Queue};
use super::{Entry, Exit, Lane, Lowering};
use crate::hardware::netlist::{MemoryId, NetId};
use crate::hardware::pipeline::{CellId, Rhythm};
use crate::{Loop, NodeId, Op, Source, Width};

/// From the end of a map stage to the first cycle of a ring, if the ring has room.
const QUEUE_LATENCY: u32 = 3;

impl<'d> Lowering<'d> {
    /// With no iterate stage `slots` is 0, and items keep their order.
    pub(super) fn items(&mut self, entry: &Entry, slots: usize) -> Exit {
        let design = self.design;
        let shared = design.shared_nodes();
        let ready = self
            .phases
            .pulse(&mut self.netlist, design.stages[0].interval, 0);
        self.begin_stage(0);
        let width = Width::unsigned(Width::to_index(slots).bits + 1);
        let tag = self.netlist.counter("tag", width, entry.valid);
        let riders = [("last", entry.last)]
            .into_iter()
            .chain(entry.user.iter().map(|&word| ("user", word)));
        let riders = Vec::from_iter(riders.map(|(name, net)| {
            let memory = self.of_slot(name, self.netlist.width(net), slots);
            (name, net, memory)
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
            let (mut lane, [valid, tag]) = self.list(stage, &arrival, entry);
            let rhythm = Rhythm {
                interval: design.stages[stage].interval,
                phase,
                is_ring: false,
            };
            let mut outputs = vec![valid, tag];
            let riding = Vec::from_iter(riders.iter().map(|&(name, net, memory)| match stage {
                0 => self.listing().arrive(name, net),
                _ => self.listing().read(name, memory, tag),
            }));
            let next_body = self.body(stage + 1);
            if let Some(body) = next_body {
                for (&(.., memory), &cell) in riders.iter().zip(&riding).filter(|_| stage == 0) {
                    self.flow.write(memory, valid, tag, cell);
                }
                let nodes = design.stage_nodes(stage);
                for (id, node) in nodes.filter(|(id, _)| shared[id.index()]) {
                    self.visit(&lane, id);
                    let memory = self.of_slot(&node.name, node.width(), slots);
                    self.flow.write(memory, valid, tag, lane.cells[&id]);
                    self.kept.insert(id, memory);
                }
                self.begin_stage(stage);
                outputs.push(self.cell(&mut lane, body.skip));
            } else {
                outputs.extend(riding);
                outputs.extend(self.cells(&mut lane, &design.results));
            }
            let extra = next_body.map_or(0, |_| QUEUE_LATENCY);
            let pipeline = self.pipeline(stage, &outputs, rhythm, extra);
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

    fn of_slot(&mut self, name: &str, width: Width, slots: usize) -> MemoryId {
        self.netlist
            .memory(&format!("{name}_of_slot"), width, slots)
    }

    /// Builds a ring, and gives what leaves it.
    fn ring(&mut self, stage: usize, body: &Loop, queue: &Queue, entry: &Entry) -> Arrival {
        let state = body.next.iter().map(|&id| self.design.node(id));
        let start = Arrival::declare(&mut self.netlist, queue, state);
        let control = self.netlist.here;
        self.begin_stage(stage);
        let (mut lane, [valid, tag]) = self.list(stage, &start, entry);
        let mut outputs = vec![valid, tag, self.cell(&mut lane, body.done)];
        outputs.extend(self.cells(&mut lane, &body.next));
        let rhythm = Rhythm {
            interval: self.design.stages[stage].interval,
            phase: 0,
            is_ring: true,
        };
        let pipeline = self.pipeline(stage, &outputs, rhythm, 1);
        let turn = self
            .phases
            .pulse(&mut self.netlist, rhythm.interval, pipeline.latency);
        let [valid, tag, done, state @ ..] = &pipeline.outputs[..] else {
            unreachable!("they were listed above")
        };
        self.netlist.here = control;
        start.close(&mut self.netlist, queue, turn, [*valid, *tag, *done], state)
    }

    /// Gives the stage's lane, and the cells of the item's valid bit and tag.
    fn list(&mut self, stage: usize, arrival: &Arrival, entry: &Entry) -> (Lane, [CellId; 2]) {
        let valid = self.flow.arrive_valid(arrival.valid);
        let tag = self.listing().arrive("tag", arrival.tag);
        let is_fresh = self.listing().arrive("is_fresh", arrival.is_fresh);
        let body = self.body(stage).or(self.body(stage.saturating_sub(1)));
        let initial: &[NodeId] = body.map_or(&[], |body| &body.initial);
        let (mut lane, outer) = (Lane::new(0, tag), self.flow.here);
        for (id, node) in self.design.stage_nodes(stage) {
            self.visit(&lane, id);
            let cell = match node.source {
                Source::Input(port) => self.listing().arrive(&node.name, entry.values[0][port]),
                Source::State(index) => {
                    let first = self.cell(&mut lane, initial[index]);
                    let (name, mut listing) = (&node.name, self.listing());
                    let later = listing.arrive(&format!("{name}_again"), arrival.state[index]);
                    listing.apply(name, Op::Select, &[is_fresh, first, later], node.width())
                }
                _ => continue,
            };
            lane.cells.insert(id, cell);
        }
        self.flow.here = outer;
        self.flow.named.push(("valid".into(), valid));
        self.list_nodes(stage, &mut lane);
        (lane, [valid, tag])
    }

    /// A pipeline holds its valid bit for a whole interval, and its outputs are right in one cycle.
    fn on_time(&mut self, valid: NetId, rhythm: Rhythm, latency: u32) -> NetId {
        let pulse = self
            .phases
            .pulse(&mut self.netlist, rhythm.interval, rhythm.phase + latency);
        self.netlist.all("leaves", &[valid, pulse])
    }

    fn body(&self, stage: usize) -> Option<&'d Loop> {
        self.design.stages.get(stage)?.body()
    }
}
