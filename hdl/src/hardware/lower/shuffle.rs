//! A [`Shuffle`] in hardware: a line's memories, a crossbar, and another line's memories.

use super::control::Storage;
use super::line::{Beat, Cells, History, Line};
use super::store::{join, part};
use crate::hardware::netlist::{NetId, Netlist};
use crate::{Column, Shuffle, Width};

/// The crossbar has a register after this many bits of the choice, which are two look-up tables.
const BITS_IN_A_CYCLE: u32 = 4;

/// Cycles through it, beyond its lines.
pub(super) fn latency(shuffle: &Shuffle) -> u32 {
    3 + Width::to_index(shuffle.lanes)
        .bits
        .div_ceil(BITS_IN_A_CYCLE)
}

/// A step as the memories see it. Each has two halves, and lines take turns on them.
#[derive(Clone, Copy)]
struct Turn {
    valid: NetId,
    place: NetId,
    half: NetId,
}

impl Turn {
    fn later(self, netlist: &mut Netlist) -> Self {
        Self {
            valid: netlist.control("step", self.valid, None),
            place: netlist.register("beat", self.place, None),
            half: netlist.register("half", self.half, None),
        }
    }

    /// Stores `value` for one beat, and gives what the last line stored for another.
    fn exchange(
        self,
        netlist: &mut Netlist,
        line: &Line,
        name: &str,
        value: NetId,
        [put, get]: [NetId; 2],
    ) -> NetId {
        let width = netlist.width(value);
        let memory = netlist.memory(&format!("{name}_lines"), width, 2 * line.beats);
        let other = netlist.not("other_half", self.half);
        let put = netlist.concatenate(&format!("{name}_put"), put, self.half, 1);
        let get = netlist.concatenate(&format!("{name}_get"), get, other, 1);
        netlist.write(memory, self.valid, put, value);
        netlist.read(name, memory, get, None)
    }
}

pub(super) fn build(
    netlist: &mut Netlist,
    storage: &Storage,
    shuffle: &Shuffle,
    line: &Line,
    steps: &Beat<Cells>,
) -> Beat<Cells> {
    let history = History::new(netlist, line, steps.valid);
    let mut turns = vec![Turn {
        valid: steps.valid,
        place: history.place,
        half: netlist.counter("half", Width::BIT, history.turns),
    }];
    let cycles = latency(shuffle) as usize;
    for cycle in 0..cycles {
        turns.push(turns[cycle].later(netlist));
    }
    let mut tags = history.tags(netlist, &steps.tags, Shuffle::LINES);
    for _ in 1..cycles {
        (tags.iter_mut()).for_each(|tag| *tag = netlist.register("tag", *tag, None));
    }
    let look_up = |netlist: &mut Netlist, name: &str, column: Column, lane: usize, cycle: usize| {
        netlist.here.lane = Some(lane);
        let memory = storage.home(column.table, column.word, lane).memory;
        netlist.read(name, memory, turns[cycle - 1].place, None)
    };

    let (mut given, mut words) = (Vec::new(), Vec::new());
    for (lane, values) in steps.values.iter().enumerate() {
        let beat = look_up(netlist, "give_beat", shuffle.give_beat, lane, 1);
        let word = join(netlist, "cell", values);
        let word = netlist.register("cell", word, None);
        given.push(turns[1].exchange(netlist, line, "given", word, [turns[1].place, beat]));
    }
    for lane in 0..shuffle.lanes {
        let choice = look_up(netlist, "take_lane", shuffle.take_lane, lane, 2);
        let taken = choose(netlist, given.clone(), choice);
        let (beat, turn) = (
            look_up(netlist, "put_beat", shuffle.put_beat, lane, cycles - 1),
            turns[cycles - 1],
        );
        let word = turn.exchange(netlist, line, "ordered", taken, [beat, turn.place]);
        words.push(split(netlist, word, &steps.values[lane]));
    }
    netlist.here.lane = None;
    Beat {
        valid: turns[cycles].valid,
        tags,
        values: words,
    }
}

/// One of `words`, from a register.
fn choose(netlist: &mut Netlist, mut words: Vec<NetId>, mut choice: NetId) -> NetId {
    let bits = netlist.width(choice).bits;
    for bit in 0..bits {
        let is_odd = netlist.slice("is_odd", choice, bit, 1);
        let pair = |pair: &[NetId]| netlist.select("taken", is_odd, pair[pair.len() - 1], pair[0]);
        words = words.chunks(2).map(pair).collect();
        if (bit + 1) % BITS_IN_A_CYCLE == 0 || bit + 1 == bits {
            (words.iter_mut()).for_each(|word| *word = netlist.register("taken", *word, None));
            choice = netlist.register("take_lane_d", choice, None);
        }
    }
    words[0]
}

/// Undoes [`join`] of values like these.
fn split(netlist: &mut Netlist, word: NetId, like: &[NetId]) -> Vec<NetId> {
    let mut low = 0;
    let field = |&net: &NetId| {
        let (name, width) = (netlist.name(net), netlist.width(net));
        low += width.bits;
        part(netlist, &name, word, low - width.bits, width)
    };
    like.iter().map(field).collect()
}
