//! Joins the tiles' hits in the order of the input.

use pulsegate_hdl::rtl::{Module, Queue, Sketch};

use super::protocol::{Note, note};
use super::{BEAT, TILE_BITS};

/// A beat of entries, and whether it is the last of its payload.
pub(super) const HITS: u32 = BEAT + 1;
/// Cycles that cover the way to a tile or to the splitter, and back.
const SLACK: u64 = 16;

/// The splitter's notes say whose turn it is. Each is joined with the counts that end the tile's hits.
pub(super) fn merger(tiles: usize, rows: u64) -> Module {
    let m = Sketch::new("merger", "Passes each payload's hits, and then its note");
    let notes = Queue::new(&m, "notes", 128 + TILE_BITS, rows, SLACK)
        .push(m.input("note_valid", 1), m.input("note", 128 + TILE_BITS));
    m.output("note_room", notes.has_room);
    let queues = Vec::from_iter((0..tiles).map(|n| {
        let queue = Queue::new(&m, &format!("tile{n}"), HITS, rows, SLACK);
        m.output(&format!("room{n}"), queue.has_room);
        queue.push(
            m.input(&format!("valid{n}"), 1),
            m.input(&format!("hits{n}"), HITS),
        )
    }));
    let output = Queue::new(&m, "output", BEAT + 1, 16, 3);

    let [own_note, tile] = notes.front.split([128, TILE_BITS]);
    let turn = m.control("turn", tiles as u32);
    let moves = Vec::from_iter((0..).zip(&queues).map(|(n, queue)| {
        (turn.bit(n) & queue.has_front & output.has_room).named(format!("moves{n}"))
    }));
    queues
        .iter()
        .zip(&moves)
        .for_each(|(queue, &moves)| queue.pop(moves));
    let ends = m
        .any(
            queues
                .iter()
                .zip(&moves)
                .map(|(queue, &moves)| moves & queue.front.top()),
        )
        .named("ends");
    let is_free = (ends | turn.equals(0)).named("is_free");
    turn.set_if(
        is_free,
        notes.has_front.select(tile.one_hot(tiles as u64), 0),
    );
    notes.pop(is_free & notes.has_front);
    m.output("retires", ends.followed("has_retired"));

    let [hits, counts, is_last] = turn
        .pick(&Vec::from_iter(queues.iter().map(|queue| queue.front)))
        .delayed("moved")
        .split([BEAT - 128, 128, 1]);
    let added = is_last
        .select(own_note.held("current", is_free).delayed("moved_note"), 0)
        .named("added");
    let is_mark = note::KIND.wire(added).equals(Note::Mark as u64);
    output.push(
        m.any(moves).followed("has_moved"),
        m.join([hits, counts | added, is_mark]),
    );
    output.pop(output.has_front & m.input("out_ready", 1));
    m.output("out_valid", output.has_front);
    m.output("out_data", output.front.resize(BEAT));
    m.output("out_last", output.front.top());
    m.finish()
}
