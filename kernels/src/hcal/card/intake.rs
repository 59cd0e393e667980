//! The splitter, and its first part: packets are opened, fragments checked, and tables passed on.

use pulsegate_hdl::rtl::{Module, Queue, Sketch, Wire};

use super::checksums::{LATENCY, crc16, crc32};
use super::protocol::{Packet, header};
use super::streamer::{LOAD_BITS, streamer};
use super::tables::Table;
use super::walker::{COMMAND, walker};
use super::{BEAT, DEEP, TILE_BITS};

pub(super) fn splitter(hash: u64) -> Module {
    let m = Sketch::new(
        "splitter",
        "Checks each fragment, and deals its payloads to the tiles",
    );
    let intake = m.instance("intake", &intake());
    let (walker, streamer) = (
        m.instance("walker", &walker()),
        m.instance("streamer", &streamer(hash)),
    );
    let commands = Queue::new(&m, "commands", COMMAND.iter().sum(), 32, 2)
        .push(walker.get("issues"), walker.get("command"));
    // No more fragments than commands can wait.
    let sums = Queue::new(&m, "sums", 3, 64, 0).push(intake.get("is_summed"), intake.get("sums"));
    commands.pop(streamer.get("takes"));
    sums.pop(streamer.get("takes_sums"));

    let count = DEEP.ilog2() + 2;
    let [issued, retired] = [
        ("issued", walker.get("issues")),
        ("retired", m.input("retires", 1)),
    ]
    .map(|(name, step)| step.counted(name, count));
    intake
        .drive("in_valid", m.input("in_valid", 1))
        .drive("in_data", m.input("in_data", BEAT));
    intake
        .drive("is_drained", issued.equals(retired).followed("is_drained"))
        .take_from(walker, &["is_done"])
        .take_from(streamer, &["may_store"]);
    let loads = intake.get("loads");
    let [table, row] = intake.get("load").split(LOAD_BITS);
    walker.take_from(
        intake,
        &[
            "opens",
            "continues",
            "ends",
            "beat",
            "words",
            "is_mark",
            "may_be_unsealed",
        ],
    );
    walker
        .take_from(streamer, &["written", "answers", "answer"])
        .drive("room", commands.has_room);
    walker
        .drive(
            "writes_owner",
            !loads.equals(0) & table.equals(Table::Owners as u64),
        )
        .drive("owner_row", row.resize(12));
    streamer
        .take_from(intake, &["beat", "load"])
        .drive("stores", intake.get("opens") | intake.get("continues"))
        .drive("is_load", !loads.equals(0));
    streamer
        .drive("has_command", commands.has_front)
        .drive("command", commands.front)
        .drive("sums", sums.front)
        .drive("room", m.input("room", 1));

    m.output("in_ready", intake.get("in_ready"));
    m.output("loads", loads.followed("load_tiles"));
    ["pushes", "piece", "note_valid", "note"]
        .into_iter()
        .for_each(|port| m.output(port, streamer.get(port)));
    m.finish()
}

/// A bit for each word of a beat up to this one.
pub(super) fn up_to<'s>(m: &'s Sketch, word: Wire<'s>) -> Wire<'s> {
    m.join((0..8).map(|n| {
        if n == 0 {
            m.constant(1, 1)
        } else {
            !word.lt(n)
        }
    }))
}

fn intake() -> Module {
    let m = Sketch::new(
        "intake",
        "Opens packets, and checks each fragment's CRCs. A table waits until the card is empty",
    );
    let input = Queue::new(&m, "input", BEAT, 16, 1);
    input.push(
        m.input("in_valid", 1) & input.has_room,
        m.input("in_data", BEAT),
    );
    m.output("in_ready", input.has_room);
    let [has_header, is_in_body, is_walking] =
        ["has_header", "is_in_body", "is_walking"].map(|name| m.control(name, 1));

    let reads = (input.has_front & !has_header & !is_in_body).named("reads_header");
    let field = |name, field: super::protocol::Field| field.wire(input.front).held(name, reads);
    let is_kind = |name, kind: Packet| {
        header::KIND
            .wire(input.front)
            .equals(kind as u64)
            .held(name, reads)
    };
    let (stated, is_table) = (
        header::WORDS.wire(input.front).named("stated"),
        is_kind("is_table", Packet::Table),
    );
    let [last_word, beats_after] = (stated - 1).named("last_stated").split([3, 21]);
    let (last_word, left) = (
        last_word.held("last_word", reads),
        beats_after.held("left", reads),
    );
    let (is_empty, row) = (
        stated.equals(0).held("is_empty", reads),
        field("row", header::ROW),
    );

    let may_store = m.input("may_store", 1);
    let opens = (has_header & !is_walking & is_table.select(m.input("is_drained", 1), may_store))
        .named("is_opening");
    let steps = (is_in_body & input.has_front & (is_table | may_store)).named("steps");
    let is_last = left.equals(0).named("is_last");
    input.pop(opens | steps);
    has_header.set_if(reads, 1).set_if(opens, 0);
    is_in_body
        .set_if(opens, !is_empty)
        .set_if(steps & is_last, 0);
    is_walking
        .set_if(m.input("is_done", 1), 0)
        .set_if(opens & !is_table, 1);
    left.set_if(steps, left - 1);
    row.set_if(steps, row + 1);
    let is_first = m.register("is_first", 1).set_if(opens, 1).set_if(steps, 0);

    let (opened, continued) = (
        (opens & !is_table).followed("opened"),
        (steps & !is_table).followed("continued"),
    );
    let (ends, beat) = (
        is_in_body.select(is_last, is_empty).delayed("ended"),
        input.front.delayed("taken"),
    );
    for (port, wire) in [
        ("opens", opened),
        ("continues", continued),
        ("ends", ends),
        ("beat", beat),
    ] {
        m.output(port, wire);
    }
    m.output("words", stated.held("length", reads));
    m.output("is_mark", is_kind("marks", Packet::Mark));
    m.output(
        "may_be_unsealed",
        field("is_simulated", header::MAY_BE_UNSEALED),
    );
    m.output(
        "loads",
        (steps & is_table)
            .select(field("tiles", header::TILES), 0)
            .resize(1 << TILE_BITS)
            .followed("loaded"),
    );
    m.output(
        "load",
        m.join([field("table", header::TABLE), row])
            .delayed("load_place"),
    );

    // The header's beat has no words, and starts both sums. The AMC13 block is all but the last word.
    let inside = is_in_body
        .select(is_last.select(up_to(&m, last_word), 0xff), 0)
        .named("fragment_words");
    let trailer = (is_in_body & is_last)
        .select(last_word.one_hot(8), 0)
        .named("trailer_word");
    let first = (is_in_body & is_first).resize(8).delayed("first_word");
    let ends_block_early = is_in_body & left.equals(1) & last_word.equals(0);
    let block_end = m.join([trailer.slice(1, 7), ends_block_early]);
    let checks = [
        ("fragment", crc16(), inside, trailer),
        ("block", crc32(), inside & !trailer, block_end),
    ];
    let [fragment, block] = checks.map(|(name, module, inside, last)| {
        let check = m
            .instance(name, &module)
            .drive("valid", opened | continued)
            .drive("starts", opened)
            .drive("data", beat);
        check
            .drive("is_first", first)
            .drive("is_inside", inside.delayed(&format!("{name}_inside")))
            .drive("is_last", last.delayed(&format!("{name}_last")))
    });
    m.output(
        "is_summed",
        ((opened | continued) & ends).valid_after(LATENCY, "sums"),
    );
    m.output(
        "sums",
        m.join([
            block.get("holds"),
            block.get("is_zero"),
            fragment.get("holds"),
        ]),
    );
    m.finish()
}
