//! Walks a fragment's descriptors, as `amc13.rs` of the host's parser does, and commands the streamer.

use pulsegate_hdl::rtl::{Module, Sketch, Storage};

use super::protocol::{MOST_DOUBTFUL_WORDS, entry, note};
use super::{BEAT, LOCAL_BITS, POINTER, TILE_BITS};

/// A uHTR's tile, its number there, and whether the map has it.
pub(super) const OWNER: [u32; 3] = [TILE_BITS, LOCAL_BITS, 1];
const OWNER_BITS: u32 = TILE_BITS + LOCAL_BITS + 1;
/// The bits of a note that the walker knows.
pub(super) const FACTS: u32 = note::OFFSET.low + note::OFFSET.bits;
/// The first word and its beat; the last word and the beats after the first; whether the walker waits
/// for an answer; the owner; the note.
pub(super) const COMMAND: [u32; 7] = [3, POINTER, 3, POINTER, 1, OWNER_BITS, FACTS];
/// The payload's own length; its CRC holds; is 0; it names its uHTR.
pub(super) const ANSWER: [u32; 4] = [20, 1, 1, 1];

const DESCRIPTORS: u32 = 15;
/// A word's place in the stream.
const PLACE: u32 = POINTER + 3;
/// Of a descriptor's flags: enabled, present, and the two that say segmented.
const USABLE: [u64; 2] = [0x3c, 0x0c];

pub(super) fn walker() -> Module {
    let m = Sketch::new(
        "walker",
        "Finds each payload. Where the lengths do not add up, it waits for the CRC and may try the payload's own length",
    );
    let [opens, continues, ends, room, answers] =
        ["opens", "continues", "ends", "room", "answers"].map(|name| m.input(name, 1));
    let (beat, words) = (
        m.input("beat", BEAT),
        m.input("words", 24)
            .held("fragment_words", opens)
            .resize(PLACE),
    );
    let [is_mark, may_be_unsealed] = ["is_mark", "may_be_unsealed"]
        .map(|name| m.input(name, 1).held(&format!("packet_{name}"), opens));
    let origin = m.join([
        m.constant(0, 3),
        (m.input("written", POINTER) + 1).held("first_beat", opens),
    ]);

    // The descriptors are words 2 to 16, in the first three beats.
    let awaited = m.control("awaited", 3);
    awaited
        .set_if(continues, m.join([m.constant(0, 1), awaited.resize(2)]))
        .set_if(opens, 1)
        .set_if((opens | continues) & ends, 0);
    let count = m
        .register("count", 4)
        .set_if(opens, 0)
        .set_if(continues & awaited.bit(0), beat.slice(64 + 52, 4));
    let captured = (0..DESCRIPTORS).map(|n| {
        let word = |low, bits| beat.slice(64 * ((n + 2) % 8) + low, bits);
        m.join([word(0, 8), word(16, 4), word(32, 24), word(56, 7)])
            .held(
                &format!("descriptor{n}"),
                continues & awaited.bit((n + 2) / 8),
            )
    });
    let index = m.register("index", 4);
    let descriptor = index
        .choose(&Vec::from_iter(captured))
        .delayed("descriptor");
    let [crate_id, slot, stated, flags] = descriptor.split([8, 4, 24, 7]);
    let owners = m.memory(
        "owners",
        Storage::Block,
        m.input("writes_owner", 1),
        m.input("owner_row", 12),
        beat.resize(OWNER_BITS),
    );
    let owner = owners
        .read("owner_read", m.join([slot, crate_id]), None)
        .delayed("owner");

    let [
        planning,
        testing,
        adding,
        fetching,
        loading,
        measuring,
        judging,
        issuing,
        waiting,
        comparing,
        deciding,
        advancing,
        finishing,
    ] = [
        "planning",
        "testing",
        "adding",
        "fetching",
        "loading",
        "measuring",
        "judging",
        "issuing",
        "waiting",
        "comparing",
        "deciding",
        "advancing",
        "finishing",
    ]
    .map(|name| m.control(name, 1));
    let [limit, place, length, end, stated_end, start, span] = [
        "limit",
        "place",
        "length",
        "end_place",
        "stated_end",
        "start",
        "span",
    ]
    .map(|name| m.register(name, PLACE));
    let [
        is_short,
        adds_up,
        is_own,
        is_end,
        is_inside,
        is_flush,
        is_read,
    ] = [
        "is_short",
        "adds_up",
        "is_own",
        "is_end",
        "is_inside",
        "is_flush",
        "is_read",
    ]
    .map(|name| m.register(name, 1));
    let (total, is_through) = (
        m.register("total", PLACE + 1),
        index.equals(count).named("is_through"),
    );

    planning.set(opens & ends | continues & (awaited.top() | ends & !awaited.equals(0)));
    let first_payload = (count.resize(5) + 2).named("first_payload");
    limit.set_if(planning, words - 2);
    place.set_if(planning, first_payload.resize(PLACE));
    is_short.set_if(planning, words.lt((count.resize(5) + 4).resize(PLACE)));
    total
        .set_if(planning, first_payload.resize(PLACE + 1))
        .set_if(adding, total + stated.resize(PLACE + 1));
    index
        .set_if(planning | testing & is_through, 0)
        .set_if(adding | advancing, index + 1);
    testing.set(planning | adding);
    adding.set(testing & !is_short & !is_through);
    adds_up.set_if(testing, total.equals(limit.resize(PLACE + 1)));

    fetching.set(testing & !is_short & is_through | advancing);
    loading.set(fetching & !is_through);
    length.set_if(loading, stated.resize(PLACE));
    is_own.set_if(loading, 0);
    end.set_if(measuring, place + length);
    start.set_if(measuring, origin + place);
    span.set_if(measuring, place.resize(3).resize(PLACE) + length)
        .set_if(judging, span - 1);
    let is_usable = (!is_end & (flags & USABLE[0]).equals(USABLE[1])).delayed("is_usable");
    let has_size =
        (!length.lt(3) & (adds_up | length.le(MOST_DOUBTFUL_WORDS as u64))).delayed("has_size");
    let reach = (may_be_unsealed & !is_own)
        .select(words, limit)
        .delayed("reach");
    judging.set(measuring);
    is_inside.set_if(judging, end.le(limit));
    is_flush.set_if(judging, end.equals(words));
    is_read.set_if(judging, is_usable & has_size & end.le(reach));

    let (issues, asks) = (
        (issuing & room).named("is_issued"),
        (is_usable & !adds_up).named("asks"),
    );
    issuing.set(judging | issuing & !room);
    waiting.set(issues & asks | waiting & !answers);
    comparing.set(waiting & answers);
    deciding.set(comparing);
    let [own, holds, is_zero, is_in_place] = m
        .input("answer", ANSWER.iter().sum())
        .held("answered", answers)
        .split(ANSWER);
    let proves = (is_read & is_inside & holds & !is_zero & is_in_place).delayed("proves_itself");
    // Simulation seals nothing, and counts its own length in 16-bit words.
    let quadrupled = m.join([m.constant(0, 2), length.resize(PLACE - 2)]);
    let is_simulated = (is_read & is_zero & is_in_place & own.resize(PLACE).equals(quadrupled))
        .delayed("is_simulated");
    let retries = (deciding & !(is_own | proves | is_simulated)).named("retries");
    stated_end.set_if(retries, end);
    length.set_if(retries, own.resize(PLACE));
    is_own.set_if(retries, 1);
    end.set_if(deciding & is_own & !proves, stated_end);
    measuring.set(loading | retries | finishing);
    advancing.set(issues & !asks & !is_end | deciding & !retries);
    place.set_if(advancing, limit.lt(end).select(limit, end));

    // The last command is for the packet's last word, so the streamer takes it once the CRCs are known.
    finishing.set(testing & is_short | fetching & is_through);
    place.set_if(finishing, words - 1);
    is_end.set_if(planning, 0).set_if(finishing, 1);

    let of_payload = |wire| (!is_end).select(wire, 0);
    let facts = entry(
        &m,
        &[
            (note::KIND, m.join([is_end.select(is_mark, is_own), is_end])),
            (note::FLAGS, of_payload(flags)),
            (note::IS_READ, is_read),
            (note::IS_INSIDE, of_payload(is_inside)),
            (note::IS_FLUSH, of_payload(is_flush)),
            (note::IS_SHORT, is_short),
            (note::ADDS_UP, !is_short & adds_up),
            (note::CRATE, of_payload(crate_id)),
            (note::SLOT, of_payload(slot)),
            (note::OFFSET, of_payload(place)),
        ],
    );
    // A payload that is not read is one word, which has its own length.
    let span = is_read.select(span, start.resize(3).resize(PLACE));
    m.output(
        "command",
        m.join([
            start,
            span,
            asks,
            is_read.select(owner, 0),
            facts.named("facts").resize(FACTS),
        ]),
    );
    m.output("issues", issues);
    // By then the splitter has counted the command.
    m.output("is_done", (issues & is_end).valid_after(2, "done"));
    m.finish()
}
