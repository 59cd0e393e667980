//! The control of an iterate stage. Items wait in a queue, and enter the ring in order whenever a
//! turn comes round empty. An item that goes round again always has priority, so the time from
//! entering to leaving is bounded by the cap.

use crate::hardware::netlist::{NetId, Netlist};
use crate::{Node, Op, Width};

/// An item in the first cycle of a stage. If it `is_fresh` it has had no pass, and `state` is not its.
pub(super) struct Arrival {
    pub valid: NetId,
    pub tag: NetId,
    pub is_fresh: NetId,
    pub state: Vec<NetId>,
}

/// The items that wait for the ring. It has a row for every slot, so it never overflows.
pub(super) struct Queue {
    is_waiting: NetId,
    tag: NetId,
    skips: NetId,
    head: NetId,
    /// The memories hold more than is shown.
    is_stored: NetId,
}

impl Queue {
    pub fn build(
        netlist: &mut Netlist,
        slots: usize,
        valid: NetId,
        tag: NetId,
        skip: NetId,
    ) -> Self {
        let pointer = Width::unsigned(slots.ilog2() + 1);
        let tail = netlist.counter("queue_tail", pointer, valid);
        let head = netlist.state("queue_head", pointer, Some(0));
        let [tag, skips] = [("queue_tag", tag), ("queue_skips", skip)].map(|(name, data)| {
            let memory = netlist.memory(&format!("{name}_rows"), netlist.width(data), slots);
            netlist.write(memory, valid, tail, data);
            netlist.read(name, memory, head, None)
        });
        let is_empty = netlist.logic("queue_is_empty", Op::Equal, &[head, tail]);
        Self {
            is_waiting: netlist.state("queue_is_waiting", Width::BIT, Some(0)),
            tag,
            skips,
            head,
            is_stored: netlist.not("queue_is_stored", is_empty),
        }
    }

    /// The front is read ahead, so that `pop` only enables registers.
    fn pop_on(&self, netlist: &mut Netlist, pop: NetId) {
        let is_vacant = netlist.not("queue_is_vacant", self.is_waiting);
        let advances = netlist.any("queue_advances", &[is_vacant, pop]);
        netlist.connect(self.is_waiting, self.is_stored, Some(advances));
        for front in [self.tag, self.skips] {
            netlist.connect(front, self.head, Some(advances));
        }
        let takes = netlist.all("queue_takes", &[advances, self.is_stored]);
        let never = netlist.constant(0);
        netlist.count_until(self.head, never, takes);
    }
}

impl Arrival {
    /// The registers at the start of a ring, with one for each of these nodes.
    pub fn declare<'a>(
        netlist: &mut Netlist,
        queue: &Queue,
        state: impl Iterator<Item = &'a Node>,
    ) -> Self {
        Self {
            valid: netlist.state("ring_valid", Width::BIT, Some(0)),
            tag: netlist.state("ring_tag", netlist.width(queue.tag), None),
            is_fresh: netlist.state("ring_is_fresh", Width::BIT, None),
            state: state
                .map(|node| netlist.state(&format!("ring_{}", node.name), node.width(), None))
                .collect(),
        }
    }

    /// Joins the end of the pass to this start, in the cycles of `turn`, and gives what leaves.
    pub fn close(
        self,
        netlist: &mut Netlist,
        queue: &Queue,
        turn: NetId,
        [valid, tag, done]: [NetId; 3],
        state: &[NetId],
    ) -> Self {
        let not_done = netlist.not("not_done", done);
        let again = netlist.all("goes_again", &[turn, valid, not_done]);
        let finished = netlist.all("is_finished", &[turn, valid, done]);
        let (ring_is_free, exit_is_free) = (
            netlist.not("ring_is_free", again),
            netlist.not("exit_is_free", finished),
        );
        let needs_pass = netlist.not("needs_pass", queue.skips);
        let waits = queue.is_waiting;
        let enters = netlist.all("enters", &[turn, waits, needs_pass, ring_is_free]);
        let skips = netlist.all("skips", &[turn, waits, queue.skips, exit_is_free]);
        let pop = netlist.any("queue_pop", &[enters, skips]);
        queue.pop_on(netlist, pop);

        let starts = netlist.any("starts", &[again, enters]);
        let starting_tag = netlist.select("starting_tag", again, tag, queue.tag);
        netlist.connect(self.valid, starts, None);
        netlist.connect(self.tag, starting_tag, None);
        netlist.connect(self.is_fresh, ring_is_free, None);
        for (&register, &input) in self.state.iter().zip(state) {
            netlist.connect(register, input, None);
        }

        let leaves = netlist.any("leaves", &[finished, skips]);
        let leaving_tag = netlist.select("leaving_tag", finished, tag, queue.tag);
        Self {
            valid: netlist.control("exit_valid", leaves, None),
            tag: netlist.register("exit_tag", leaving_tag, None),
            is_fresh: netlist.register("exit_is_fresh", exit_is_free, None),
            state: self.state,
        }
    }
}
