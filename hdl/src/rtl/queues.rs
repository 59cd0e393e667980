//! A first-in, first-out queue.

use super::{Module, Placed, Sketch, Storage, Wire};

/// Its front is there as soon as `has_front` says so. A writer may push for `slack` more cycles
/// after `has_room` has fallen, so a pipeline or a long wire can lie before it.
#[derive(Clone, Copy)]
pub struct Queue<'s> {
    pub front: Wire<'s>,
    pub has_front: Wire<'s>,
    pub has_room: Wire<'s>,
    placed: Placed<'s>,
}

impl<'s> Queue<'s> {
    pub fn new(sketch: &'s Sketch, name: &str, bits: u32, rows: u64, slack: u64) -> Self {
        let placed = sketch.instance(name, &Self::module(bits, rows, slack));
        Self {
            front: placed.get("front"),
            has_front: placed.get("has_front"),
            has_room: placed.get("has_room"),
            placed,
        }
    }

    pub fn push(self, condition: Wire<'s>, data: Wire<'s>) -> Self {
        self.placed.drive("push", condition).drive("data", data);
        self
    }

    /// Only while it has a front.
    pub fn pop(self, condition: Wire<'s>) {
        self.placed.drive("pop", condition);
    }

    /// `rows` is a power of two, and decides what it is built from.
    pub fn module(bits: u32, rows: u64, slack: u64) -> Module {
        let sentence = format!(
            "A queue of {rows} rows. `push` may go on for {slack} cycles after `has_room` falls"
        );
        let m = Sketch::new(&format!("queue_{bits}x{rows}"), &sentence);
        let (push, data, pop) = (m.input("push", 1), m.input("data", bits), m.input("pop", 1));
        let (address_bits, has_front) = (rows.ilog2(), m.control("is_shown", 1));
        let (tail, head) = (
            push.counted("tail", address_bits + 1),
            m.control("head", address_bits + 1),
        );
        // A RAM block's output comes late in the cycle, so a register follows it.
        let outlet = (rows > 64).then(|| m.control("is_passed", 1));
        let passes = outlet.map_or(pop, |is_passed| (!is_passed | pop).named("passes"));
        let advances = (!has_front | passes).named("advances");
        let is_stored = (!head.equals(tail)).named("is_stored");
        head.set_if(advances & is_stored, head + 1);
        has_front.set_if(advances, is_stored);
        let storage = match rows {
            ..=64 => Storage::LookUpTables,
            65..4096 => Storage::Block,
            _ => Storage::Ultra,
        };
        let memory = m.memory("rows", storage, push, tail.resize(address_bits), data);
        let shown = memory.read("shown", head.resize(address_bits), Some(advances));
        let (front, has_front) = match outlet {
            Some(is_passed) => (
                shown.held("passed", passes),
                is_passed.set_if(passes, has_front),
            ),
            None => (shown, has_front),
        };
        m.output("front", front);
        m.output("has_front", has_front);
        // The count is two cycles old when it takes effect.
        let count = (tail - head).followed("count");
        m.output("has_room", count.lt(rows - slack - 2).followed("is_open"));
        m.finish()
    }
}
