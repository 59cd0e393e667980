//! Holds the fragments, and reads out each payload that the walker names.

use pulsegate_hdl::rtl::{Module, Sketch, Storage};

use super::checksums::{LATENCY, crc32};
use super::intake::up_to;
use super::protocol::{HASH, NOTE, Note, header, hit, note};
use super::walker::{COMMAND, FACTS, OWNER};
use super::{BEAT, LOCAL_BITS, POINTER, TILE_BITS};

/// A beat for a tile. For each of its words: it has channels; it is the payload's second; it is its
/// last. Then the uHTR's number, and whether the map has it.
pub(super) const PIECE: [u32; 6] = [BEAT, 8, 8, 8, LOCAL_BITS, 1];
/// In place of all but the beat, a table's row has the table and the row.
pub(super) const LOAD_BITS: [u32; 2] = [header::TABLE.bits, header::ROW.bits];

const BUFFER_BITS: u32 = 10;
/// Beats that may come after the buffer has said that it is full.
const SLACK: u64 = 16;

pub(super) fn streamer(hash: u64) -> Module {
    let m = Sketch::new(
        "streamer",
        "Sends each payload to its tile, and its note to the merger",
    );
    let (stores, stored) = (m.input("stores", 1), m.input("beat", BEAT));
    let written = stores.counted("stored", POINTER);
    let buffer = m.memory(
        "buffer",
        Storage::Block,
        stores,
        written.resize(BUFFER_BITS),
        stored,
    );
    let [
        first_word,
        first_beat,
        last_word,
        beats_after,
        asks,
        owner,
        facts,
    ] = m.input("command", COMMAND.iter().sum()).split(COMMAND);

    let (is_busy, at, is_last) = (
        m.control("is_busy", 1),
        m.register("at", POINTER),
        m.register("is_last", 1),
    );
    let reads = (is_busy & (at - written).named("lead").top() & m.input("room", 1)).named("reads");
    let takes = (m.input("has_command", 1) & (!is_busy | reads & is_last)).named("is_taken");
    is_busy.set_if(reads & is_last, 0).set_if(takes, 1);
    at.set_if(reads, at + 1).set_if(takes, first_beat);
    let left = m.register("left", POINTER);
    left.set_if(reads, left - 1).set_if(takes, beats_after);
    is_last
        .set_if(reads, left.equals(1))
        .set_if(takes, beats_after.equals(0));
    let is_first = m.register("is_first", 1).set_if(reads, 0).set_if(takes, 1);
    let [first_word, last_word, asks, owner, facts] = [
        ("first_word", first_word),
        ("last_word", last_word),
        ("asks", asks),
        ("owner", owner),
        ("facts", facts),
    ]
    .map(|(name, wire)| wire.held(name, takes));

    // A payload that may be read again stays in the buffer. The tail may run ahead of what is stored.
    let tail = m
        .control("tail", POINTER)
        .set_if(is_busy & (is_first | !asks), at);
    let used = (written - tail).followed("used");
    m.output(
        "may_store",
        (used.top() | used.lt((1 << BUFFER_BITS) - SLACK)).followed("has_room"),
    );
    m.output("written", written);
    m.output("takes", takes);

    // The beat comes two cycles later.
    let beat = buffer
        .read("read_beat", at.resize(BUFFER_BITS), None)
        .delayed("sent_beat");
    let (was_read, valid) = (reads.followed("was_read"), m.control("is_sent", 1));
    valid.set(was_read);
    let from_first = m.join((0..8).map(|n| {
        if n == 7 {
            m.constant(1, 1)
        } else {
            first_word.lt(n + 1)
        }
    }));
    let first = is_first.select(first_word.one_hot(8), 0).delayed("first");
    let last = is_last.select(last_word.one_hot(8), 0).delayed("last");
    let inside = (is_first.select(from_first, 0xff) & is_last.select(up_to(&m, last_word), 0xff))
        .delayed("span");
    let (is_read, was_seventh) = (
        note::IS_READ.wire(facts).delayed("is_read"),
        m.control("began_last", 1),
    );
    was_seventh.set_if(was_read, first.top() & is_read);
    let second = is_read
        .select(m.join([was_seventh, first.resize(7)]), 0)
        .named("second");
    let channels = (inside & !(first | second | last)).delayed("channels");
    let [first, second, last, inside] = [
        ("first", first),
        ("second", second),
        ("last", last),
        ("span", inside),
    ]
    .map(|(name, mask)| mask.delayed(&format!("sent_{name}")));

    let [tile, local, is_known] = owner.after(2, "owner").split(OWNER);
    let piece = m.join([beat, channels, second, last, local, is_known]);
    let load = m
        .join([stored, m.input("load", LOAD_BITS.iter().sum())])
        .resize(piece.bits());
    m.output(
        "piece",
        m.input("is_load", 1).select(load, piece).delayed("dealt"),
    );
    m.output(
        "pushes",
        valid
            .select(tile.one_hot(1 << TILE_BITS), 0)
            .followed("dealt_to"),
    );

    let crc = m
        .instance("payload", &crc32())
        .drive("valid", valid)
        .drive("starts", is_first.after(2, "is_first"))
        .drive("data", beat);
    crc.drive("is_inside", inside)
        .drive("is_first", first)
        .drive("is_last", last);
    let low_bits = |bits| Vec::from_iter(beat.parts(64).into_iter().map(|word| word.resize(bits)));
    let own = first
        .pick(&low_bits(20))
        .held("own_length", valid & !first.equals(0))
        .after(LATENCY - 1, "own_length");
    let named = second
        .pick(&low_bits(12))
        .held("named_uhtr", valid & !second.equals(0));
    let facts = facts.after(3, "facts");
    let is_in_place = named
        .equals(facts.slice(note::CRATE.low, 12))
        .after(LATENCY - 1, "is_in_place");
    let facts = facts.after(LATENCY - 1, "late_facts");
    let is_noted = (reads & is_last).valid_after(2 + LATENCY, "ends");

    let checks = note::IS_READ
        .wire(facts)
        .select(
            m.join([crc.get("holds"), crc.get("is_zero"), is_in_place]),
            0,
        )
        .named("checks");
    m.output("answers", is_noted & asks.after(2 + LATENCY, "asks"));
    m.output("answer", m.join([own, checks]));
    let kind = note::KIND.wire(facts).named("kind");
    m.output("takes_sums", is_noted & kind.top());
    let checks = kind
        .top()
        .select(m.input("sums", 3), checks)
        .named("all_checks");
    let usual = m
        .join([
            m.constant(NOTE, hit::CHANNEL.bits),
            facts.slice(note::KIND.low, FACTS - note::KIND.low),
            checks,
        ])
        .resize(128)
        .named("usual");
    let marked = m.join([usual.resize(HASH.low), m.constant(hash, HASH.bits)]);
    let whole = kind.equals(Note::Mark as u64).select(marked, usual);
    m.output("note_valid", is_noted.followed("has_note"));
    m.output(
        "note",
        m.join([whole, tile.after(LATENCY, "tile")])
            .delayed("made_note"),
    );
    m.finish()
}
