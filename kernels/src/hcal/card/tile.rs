//! A tile: an unpacker, the records of its channels, a front end and its engines.

use pulsegate_hdl::rtl::{Module, Placed, Queue, Sketch, Storage, Wire};
use pulsegate_hdl::{BeatLayout, Hardware, Port};

use super::merger::HITS;
use super::protocol::{BLANK, entry, hit, note};
use super::streamer::{LOAD_BITS, PIECE};
use super::tables::{RECORD_HEAD, RECORD_SLICE, Table};
use super::unpacker::{ENTRIES_IN_A_ROW, MAP_BITS, map_entry, unpacker};
use super::{BEAT, BORDER, CardDesign, DEEP};
use crate::hcal::Hit;

/// Cycles that cover any pipeline between a queue's room and its push.
const SLACK: u64 = 32;
/// What an engine gives for a hit.
const FITTED: [&str; 3] = ["status", "chi2", "energy"];

/// A datapath's input beat, from each port's bits.
fn beat<'s>(m: &'s Sketch, layout: &BeatLayout, fields: &[Wire<'s>]) -> Wire<'s> {
    let ends = (1..fields.len())
        .map(|port| layout.offset(0, port))
        .chain([layout.bits()]);
    m.join(
        (0..)
            .zip(fields)
            .zip(ends)
            .map(|((port, field), end)| field.resize(end - layout.offset(0, port))),
    )
}

/// The bits of each of a datapath's outputs.
fn results<'s, 'h>(placed: Placed<'s>, hardware: &'h Hardware) -> Vec<(&'h str, Wire<'s>)> {
    let field = |(index, port): (usize, &'h Port)| {
        (
            port.name.as_str(),
            placed
                .get("out_data")
                .slice(hardware.output().offset(0, index), port.format.width.bits),
        )
    };
    hardware
        .design()
        .outputs()
        .iter()
        .enumerate()
        .map(field)
        .collect()
}

fn named<'s>(results: &[(&str, Wire<'s>)], name: &str) -> Wire<'s> {
    results
        .iter()
        .find(|(own, _)| *own == name)
        .unwrap_or_else(|| panic!("Mahi's design has no `{name}`"))
        .1
}

/// The bits of these ports, which lie side by side in `whole` from `low` up.
fn fields<'s>(whole: Wire<'s>, mut low: u32, ports: &[Port]) -> Vec<Wire<'s>> {
    let field = |port: &Port| {
        low += port.format.width.bits;
        whole.slice(low - port.format.width.bits, port.format.width.bits)
    };
    ports.iter().map(field).collect()
}

/// Its tables change only while the card is empty. `word` is an address and its data.
fn connect<'s>(datapath: Placed<'s>, hardware: &Hardware, writes: Wire<'s>, word: Wire<'s>) {
    datapath
        .drive("in_last", 0)
        .drive("in_drained", 1)
        .drive("read_address", 0)
        .drive("write_is_whole", 1);
    datapath
        .drive("write", writes)
        .drive("write_address", word.resize(hardware.address_bits()))
        .drive("write_data", word.slice(32, 32));
}

pub(super) fn tile(card: &CardDesign) -> Module {
    let m = Sketch::new("tile_border", "A tile, with its side of the border");
    let [control, piece] = m
        .input("order", 3 + PIECE.iter().sum::<u32>())
        .split([3, PIECE.iter().sum()]);
    let [pushes, loads, room] = control.valid_after(BORDER, "control").split([1; 3]);
    let tile = m
        .instance("core", &core(card))
        .drive("reset", m.reset().after(BORDER, "reset"));
    tile.drive("pushes", pushes)
        .drive("loads", loads)
        .drive("out_room", room)
        .drive("piece", piece.after(BORDER, "piece"));
    let control = m
        .join([tile.get("has_hits"), tile.get("in_room")])
        .valid_after(BORDER, "answer");
    m.output(
        "report",
        m.join([control, tile.get("hits").after(BORDER, "hits")]),
    );
    m.finish()
}

fn core(card: &CardDesign) -> Module {
    let m = Sketch::new("tile", "From payloads to their hits, in order");
    let (piece, loads) = (m.input("piece", PIECE.iter().sum()), m.input("loads", 1));
    let [table, row] = piece.slice(BEAT, LOAD_BITS.iter().sum()).split(LOAD_BITS);
    let writes = |own: u64| loads & table.equals(own);
    let pieces =
        Queue::new(&m, "pieces", piece.bits(), DEEP, SLACK).push(m.input("pushes", 1), piece);
    m.output("in_room", pieces.has_room);

    // Every digi has a place in `order` until its hit leaves, so no other queue can overflow.
    let order = Queue::new(&m, "order", 1 + 2 * note::UNMAPPED.bits, DEEP, SLACK);
    let unpacker = m.instance("unpacker", &unpacker(card.row_bits, Storage::Ultra));
    unpacker
        .drive("has_piece", pieces.has_front)
        .drive("piece", pieces.front)
        .drive("room", order.has_room);
    let map_row = piece.resize(ENTRIES_IN_A_ROW * map_entry(card.row_bits).iter().sum::<u32>());
    unpacker
        .drive("writes", writes(Table::Map as u64))
        .drive("write_row", row.resize(MAP_BITS))
        .drive("write_data", map_row);
    pieces.pop(unpacker.get("pop"));

    let record_bits = card.record_bits();
    let slices = (0..record_bits.div_ceil(RECORD_SLICE)).map(|n| {
        let data = piece.resize(RECORD_SLICE.min(record_bits - n * RECORD_SLICE));
        let memory = m.memory(
            &format!("records{n}"),
            Storage::Ultra,
            writes(Table::Records as u64 + u64::from(n)),
            row.resize(card.row_bits),
            data,
        );
        memory.read(&format!("record{n}"), unpacker.get("row"), None)
    });
    let record = m.join(slices).named("record");
    let [has_digi, has_end] = ["has_digi", "has_end"].map(|port| unpacker.get(port).followed(port));
    let [channel, slot] = record.resize(RECORD_HEAD.iter().sum()).split(RECORD_HEAD);
    let counts = m
        .join([unpacker.get("unmapped"), unpacker.get("foreign")])
        .delayed("counts");
    order.push(
        has_digi | has_end,
        m.join([
            has_end,
            has_end.select(counts, channel.resize(counts.bits())),
        ]),
    );

    let [length, presamples, header, words] =
        ["length", "presamples", "header", "words"].map(|port| unpacker.get(port).delayed(port));
    let inputs = [
        vec![slot, length, presamples, header],
        words.parts(16),
        fields(record, RECORD_HEAD.iter().sum(), card.record_ports()),
    ]
    .concat();
    let front = m
        .datapath("front", "front", &card.front)
        .drive("in_valid", has_digi)
        .drive("in_data", beat(&m, card.front.input(), &inputs));
    connect(front, &card.front, writes(Table::Front as u64), piece);
    let is_measured = front.get("out_valid");
    front.sleep_unless(
        has_digi
            | loads & table.equals(Table::Front as u64)
            | !has_digi
                .counted("entered", 12)
                .equals(is_measured.counted("measured", 12)),
    );

    let outputs = results(front, &card.front);
    let plain =
        ["skips", "time_m0", "unfitted_status", "energy_m0"].map(|name| named(&outputs, name));
    let plains = Queue::new(
        &m,
        "plains",
        plain.iter().map(|wire| wire.bits()).sum(),
        DEEP,
        0,
    )
    .push(is_measured, m.join(plain));
    let handed = m.join(
        outputs[..card.engine.design().inputs().len()]
            .iter()
            .map(|&(_, wire)| wire),
    );
    let problems =
        Queue::new(&m, "problems", handed.bits(), DEEP, 0).push(is_measured & !plain[0], handed);

    // The engines take turns. Each starts a cycle after the last, so that they are ready in different cycles.
    let (fitter, engines) = (engine(&card.engine), card.floor.engines as u64);
    let [dealing, collecting] = ["dealing", "collecting"].map(|name| m.control(name, 4));
    let (mut reset, mut takes, mut fits) = (m.reset(), Vec::new(), Vec::new());
    for n in 0..engines {
        reset = reset.delayed(&format!("reset{n}"));
        let engine = m
            .instance(&format!("engine{n}"), &fitter)
            .drive("reset", reset)
            .drive("problem", problems.front);
        engine
            .drive("is_offered", problems.has_front & dealing.equals(n))
            .drive("writes", writes(Table::Engine as u64))
            .drive("word", piece.resize(64));
        takes.push(engine.get("takes"));
        fits.push(
            Queue::new(&m, &format!("fits{n}"), engine.get("fit").bits(), DEEP, 0)
                .push(engine.get("has_fit"), engine.get("fit")),
        );
    }
    let is_dealt = m.any(takes).named("is_dealt");
    problems.pop(is_dealt);

    let [is_end, counts] = order.front.split([1, counts.bits()]);
    let [skips, time_m0, status, energy_m0] = plains.front.split(plain.map(Wire::bits));
    let has_fit = collecting.choose(&Vec::from_iter(fits.iter().map(|fits| fits.has_front)));
    let leaves = (m.input("out_room", 1)
        & order.has_front
        & (is_end | plains.has_front & (skips | has_fit)))
        .named("leaves");
    let is_collected = (leaves & !is_end & !skips).named("is_collected");
    order.pop(leaves);
    plains.pop(leaves & !is_end);
    (0..)
        .zip(&fits)
        .for_each(|(n, fits)| fits.pop(is_collected & collecting.equals(n)));
    for (turn, step) in [(dealing, is_dealt), (collecting, is_collected)] {
        turn.set_if(step, (!turn.equals(engines - 1)).select(turn + 1, 0));
    }

    let unfitted = m.join([
        status.resize(8),
        m.constant((Hit::NOT_FITTED.to_bits() >> 8).into(), 24),
        m.constant(0, 32),
    ]);
    let fit = skips.select(
        unfitted,
        collecting.choose(&Vec::from_iter(fits.iter().map(|fits| fits.front))),
    );
    let whole = m.join([counts.resize(hit::CHANNEL.bits), time_m0, fit, energy_m0]);
    let [unmapped, foreign] = counts.split([note::UNMAPPED.bits; 2]);
    let counted = entry(&m, &[(note::UNMAPPED, unmapped), (note::FOREIGN, foreign)]);
    pack(
        &m,
        leaves.followed("has_entry"),
        is_end.delayed("is_note"),
        is_end.select(counted, whole).delayed("entry"),
    );
    m.finish()
}

/// Four entries to a beat. A note is the last of its beat, behind blanks.
fn pack<'s>(m: &'s Sketch, has_entry: Wire<'s>, is_note: Wire<'s>, entry: Wire<'s>) {
    let filled = has_entry
        .counted("filled", 2)
        .set_if(has_entry & is_note, 0);
    let earlier = (0..3).map(|n| {
        (!filled.lt(n + 1)).select(
            entry.held(&format!("entry{n}"), has_entry & filled.equals(n)),
            BLANK,
        )
    });
    m.output("hits", m.join(earlier.chain([entry, is_note])).resize(HITS));
    m.output("has_hits", has_entry & (is_note | filled.equals(3)));
}

/// The datapath finishes fits in any order, and gives each one's slot and the lap round the slots.
fn engine(hardware: &Hardware) -> Module {
    let m = Sketch::new(
        "engine",
        "Fits what it takes, and gives the fits in that order",
    );
    let (ports, slot_bits) = (hardware.design().inputs(), hardware.slots().ilog2());
    let problem = m.input(
        "problem",
        ports.iter().map(|port| port.format.width.bits).sum(),
    );
    let (is_offered, writes) = (m.input("is_offered", 1), m.input("writes", 1));
    let datapath = m.datapath("fit", "mahi", hardware).drive(
        "in_data",
        beat(&m, hardware.input(), &fields(problem, 0, ports)),
    );
    connect(datapath, hardware, writes, m.input("word", 64));

    // After a reset every slot is marked as of the lap before the first.
    let sweep = m.control("sweep", slot_bits + 1);
    let is_swept = sweep.top().named("is_swept");
    sweep.set_if(!is_swept, sweep + 1);
    let (entered, head) = (
        m.control("entered", slot_bits + 1),
        m.control("head", slot_bits + 1),
    );
    let in_flight = (entered - head).named("in_flight");
    let has_slot = m.control("has_slot", 1);
    let takes = (is_offered & datapath.get("in_ready") & has_slot).named("is_taken");
    has_slot.set(is_swept & (in_flight + takes.resize(slot_bits + 1)).lt(1 << slot_bits));
    entered.set_if(takes, entered + 1);
    datapath
        .drive("in_valid", takes)
        .sleep_unless(is_offered | writes | !in_flight.equals(0));
    m.output("takes", takes);

    let outputs = results(datapath, hardware);
    let row = m.join(
        [datapath.get("out_lap") | !is_swept]
            .into_iter()
            .chain(FITTED.map(|name| named(&outputs, name))),
    );
    let slot = is_swept.select(datapath.get("out_slot"), sweep.resize(slot_bits));
    let slots = m.memory(
        "slots",
        Storage::Block,
        datapath.get("out_valid") | !is_swept,
        slot,
        row,
    );
    let [lap, fit] = slots
        .read("oldest", head.resize(slot_bits), None)
        .split([1, row.bits() - 1]);
    let is_settled = m.control("is_settled", 1);
    let is_found = (is_settled & lap.equals(head.top())).named("is_found");
    is_settled.set(is_swept & !is_found);
    head.set_if(is_found, head + 1);
    m.output("has_fit", is_found.followed("gives_fit"));
    m.output("fit", fit.delayed("given_fit"));
    m.finish()
}
