//! From a payload's beats to its digis, each with its row among the tile's records.

use pulsegate_hdl::rtl::{Module, Queue, Sketch, Storage, Wire};

use super::LOCAL_BITS;
use super::protocol::note;
use super::streamer::PIECE;

pub(super) const DATA_WORDS: u32 = 10;
/// The flavours that Mahi may fit, in the order of an entry's bits.
pub(super) const FLAVORS: [u64; 4] = [0, 1, 3, 5];
/// An entry of the map: the input is mapped; a bit for each flavour in which it is fitted; its row.
pub(super) const fn map_entry(row_bits: u32) -> [u32; 3] {
    [1, FLAVORS.len() as u32, row_bits]
}
pub(super) const ENTRIES_IN_A_ROW: u32 = 4;
pub(super) const MAP_BITS: u32 = LOCAL_BITS + 8 - ENTRIES_IN_A_ROW.ilog2();

/// Two words: their eight halves; whether each word has channels; the payload ends here; its
/// presamples, uHTR, and whether the map has that.
const CHUNK: [u32; 4] = [128, 2, 1, 4 + LOCAL_BITS + 1];
/// Simulation fills a payload's last word with this, which looks like a channel without samples.
const SIMULATED_FILL: u64 = 0xd07f;

/// Only the lowest bit that is set. A subtraction would put a carry chain before the handshakes.
fn lowest<'s>(m: &'s Sketch, mask: Wire<'s>) -> Wire<'s> {
    let later = (1..mask.bits()).map(|n| mask.bit(n) & mask.resize(n).equals(0));
    m.join([mask.bit(0)].into_iter().chain(later))
}

pub(super) fn unpacker(row_bits: u32, storage: Storage) -> Module {
    let m = Sketch::new(
        "unpacker",
        "Finds each channel in 128 bits a cycle, and looks it up in the electronics map",
    );
    let chunks = chunks(&m);
    let Found {
        is_found,
        is_end,
        header,
        words,
        stops,
        tag,
    } = find(&m, chunks);
    let [presamples, local, is_known] = tag.split([4, LOCAL_BITS, 1]);

    let flavor = header.slice(12, 3).named("flavor");
    let is_hpd = flavor.equals(5).named("is_hpd");
    let input = is_hpd
        .select(
            m.join([header.resize(2), m.constant(0, 1), header.slice(2, 5)]),
            header.resize(8),
        )
        .named("fibre_input");
    let entry_bits = map_entry(row_bits).iter().sum();
    let map = m.memory(
        "map",
        storage,
        m.input("writes", 1),
        m.input("write_row", MAP_BITS),
        m.input("write_data", ENTRIES_IN_A_ROW * entry_bits),
    );
    let entries = map
        .read("entries", m.join([input.slice(2, 6), local]), None)
        .delayed("entries_d1");
    let entry = input
        .resize(2)
        .after(2, "column")
        .choose(&entries.parts(entry_bits))
        .delayed("entry");
    let is_channel =
        is_found & (flavor.lt(4) | is_hpd & !(header.equals(SIMULATED_FILL) & stops.bit(0)));
    let is_channel = is_channel.valid_after(3, "is_channel");
    let flavors = m
        .join(FLAVORS.map(|fitted| flavor.equals(fitted)))
        .after(3, "flavors");
    let [is_mapped, fitted, row] = entry.split(map_entry(row_bits));
    let is_mapped = (is_known.after(3, "is_known") & is_mapped).named("is_mapped");
    let is_fitted = (!(fitted & flavors).equals(0)).named("is_fitted");

    let goes_on = m
        .join((1..=stops.bits()).map(|n| stops.resize(n).equals(0)))
        .delayed("goes_on");
    let masked = m.join(
        (0..)
            .zip(words.delayed("unmasked").parts(16))
            .map(|(n, word)| goes_on.bit(n).select(word, 0)),
    );
    // Any length but those of eight and ten samples is invalid, so the longer ones need not be told apart.
    let length = (0..goes_on.bits()).fold(m.constant(1, 8), |shorter, n| {
        goes_on
            .bit(n)
            .select(m.constant(u64::from(n) + 2, 8), shorter)
    });
    m.output("length", length.after(3, "length"));
    m.output("words", masked.after(3, "words"));
    m.output("header", header.after(4, "header"));
    m.output(
        "presamples",
        is_hpd
            .select(presamples.resize(8), 0xff)
            .after(4, "presamples"),
    );
    m.output("row", row.delayed("record_row"));
    m.output(
        "has_digi",
        (is_channel & is_mapped & is_fitted).followed("gives_digi"),
    );

    let has_end = is_end.valid_after(4, "ends");
    m.output("has_end", has_end);
    for (name, happens) in [
        ("unmapped", is_channel & !is_mapped),
        ("foreign", is_channel & is_mapped & !is_fitted),
    ] {
        // An end and a channel never share a cycle.
        let happens = happens.followed(&format!("is_{name}"));
        m.output(
            name,
            happens
                .counted(&format!("{name}_count"), note::UNMAPPED.bits)
                .set_if(has_end, 0),
        );
    }
    m.finish()
}

/// Cuts each beat into the pairs of words that belong to its payload.
fn chunks(m: &Sketch) -> Queue<'_> {
    let chunks = Queue::new(m, "chunks", CHUNK.iter().sum(), 16, 3);
    let (has_piece, offered) = (
        m.input("has_piece", 1),
        m.input("piece", PIECE.iter().sum()),
    );
    let wanted = m.control("wanted", 4);
    let chosen = lowest(m, wanted).named("chosen");
    let refills = (wanted.equals(0) | chunks.has_room & wanted.equals(chosen)).named("refills");
    let [_, channels, second, last, ..] = offered.split(PIECE);
    let used = m.join(
        (channels | second | last)
            .named("used")
            .parts(2)
            .into_iter()
            .map(|pair| !pair.equals(0)),
    );
    wanted
        .set_if(chunks.has_room, wanted & !chosen)
        .set_if(refills, has_piece.select(used, 0));
    m.output("pop", refills & has_piece);

    let [beat, channels, second, last, local, is_known] =
        offered.held("current", refills).split(PIECE);
    let [words, channels, second, last] = [
        ("pair", beat),
        ("pair_channels", channels),
        ("pair_second", second),
        ("pair_last", last),
    ]
    .map(|(name, whole)| chosen.pick(&whole.parts(whole.bits() / 4)).delayed(name));
    let is_cut = (chunks.has_room & !wanted.equals(0)).followed("is_cut");
    // A payload's second word has its presamples, and says whether it has channels.
    let formats = Vec::from_iter(
        words
            .parts(64)
            .into_iter()
            .map(|word| m.join([word.slice(12, 4), word.slice(44, 4).equals(1)])),
    );
    let format = second
        .pick(&formats)
        .held("format", is_cut & !second.equals(0));
    let [presamples, has_channels] = format.split([4, 1]);
    let uhtr = m.join([local, is_known]).after(2, "uhtr");
    let chunk = [
        words.delayed("chunk"),
        has_channels.select(channels.delayed("chunk_channels"), 0),
        (!last.equals(0)).delayed("chunk_ends"),
        presamples,
        uhtr,
    ];
    chunks.push(is_cut.followed("has_chunk"), m.join(chunk))
}

/// One channel, or one payload's end.
struct Found<'s> {
    is_found: Wire<'s>,
    is_end: Wire<'s>,
    header: Wire<'s>,
    words: Wire<'s>,
    /// For each word and one more: the channel has ended before it.
    stops: Wire<'s>,
    /// The last part of its chunk.
    tag: Wire<'s>,
}

/// It sees three chunks, so a channel that begins in the first lies whole before it.
fn find<'s>(m: &'s Sketch, chunks: Queue<'s>) -> Found<'s> {
    // A bit for each header of the current chunk that is still to be taken, and one for its end.
    let (room, pending, is_in_payload) = (
        m.input("room", 1),
        m.control("pending", 9),
        m.control("is_in_payload", 1),
    );
    let chosen = lowest(m, pending).named("next_header");
    // Between payloads, empty chunks push the last ones through.
    let advances =
        (room & pending.equals(chosen) & (chunks.has_front | !is_in_payload)).named("advances");
    chunks.pop(advances & chunks.has_front);
    let [halves, channels, ends, tag] = chunks.front.split(CHUNK);
    is_in_payload.set_if(advances & chunks.has_front, !ends);
    let shifted = |name: &str, newest: Wire<'s>, is_control: bool| {
        let mut later = newest;
        [2, 1, 0].map(|n| {
            let register = if is_control {
                Sketch::control
            } else {
                Sketch::register
            };
            later = register(m, &format!("{name}{n}"), newest.bits()).set_if(advances, later);
            later
        })
    };
    let (halves, tags) = (shifted("halves", halves, false), shifted("tag", tag, false));
    let marks = shifted(
        "marks",
        chunks.has_front.select(m.join([channels, ends]), 0),
        true,
    );
    let is_header =
        |chunk: usize, n: u32| marks[2 - chunk].bit(n / 4) & halves[2 - chunk].bit(16 * n + 15);
    pending.set_if(room, pending & !chosen).set_if(
        advances,
        m.join((0..8).map(|n| is_header(1, n)).chain([marks[1].top()])),
    );

    let seen = 8 + DATA_WORDS + 1;
    let stops = (1..seen).map(|n| {
        !marks[2 - n as usize / 8].bit(n % 8 / 4)
            | halves[2 - n as usize / 8].bit(16 * (n % 8) + 15)
    });
    let stops = m.join(stops).delayed("all_stops");
    let window = m
        .join([halves[2], halves[1], halves[0]])
        .named("three_chunks")
        .resize(16 * (seen - 1))
        .delayed("window");
    let chosen = room.select(chosen, 0).followed("found");
    let from_each = |whole: Wire<'s>, step: u32, bits: u32| {
        chosen
            .resize(8)
            .pick(&Vec::from_iter((0..8).map(|n| whole.slice(n * step, bits))))
    };
    let [header, words] = from_each(window, 16, 16 * (1 + DATA_WORDS))
        .delayed("channel")
        .split([16, 16 * DATA_WORDS]);
    let stops = from_each(stops, 1, DATA_WORDS + 1).delayed("stops");
    let (is_found, is_end) = (
        (!chosen.resize(8).equals(0)).followed("is_found"),
        chosen.top().followed("is_end"),
    );
    Found {
        is_found,
        is_end,
        header,
        words,
        stops,
        tag: tags[2].after(2, "found_tag"),
    }
}
