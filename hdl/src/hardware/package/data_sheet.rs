//! The data sheet that goes with the Verilog. Its prose is a template, and its tables are made here.

use itertools::Itertools;

use super::timing;
use crate::design::address_map::{
    CHECKSUM, COUNTER_BITS, SPARE_CHECKSUM, counter_address, counters,
};
use crate::template::{Blanks, lines};
use crate::{BeatLayout, Hardware, Layout, Loop, Port, TableKind};

pub(super) fn data_sheet(hardware: &Hardware, blanks: &Blanks) -> String {
    let design = hardware.design();
    let counter = |(index, (name, meaning))| {
        format!("| {:#x} | `{name}` | {meaning} |", counter_address(index))
    };
    let note = |(heading, text): &_| format!("\n## {heading}\n\n{text}\n");
    let [.., low, high] = hardware.identity();
    let blanks = blanks
        .clone()
        .with("FRAMING", framing(hardware))
        .with("INPUT", beat(hardware.input(), design.inputs()))
        .with("OUTPUT", beat(hardware.output(), hardware.output_ports()))
        .with("RESULT_USER", result_user(hardware))
        .with("NOTES", String::from_iter(design.notes.iter().map(note)))
        .with("RATE", timing::rate(hardware))
        .with("DELAY", timing::latency(hardware))
        .with("DIAGRAM", timing::diagram(hardware))
        .with("RESOURCES", resources(hardware))
        .with("CHECKSUM", format!("{CHECKSUM:x}"))
        .with("SPARE_CHECKSUM", format!("{SPARE_CHECKSUM:x}"))
        .with("STAGES", stages(hardware))
        .with("HASH_LOW", format!("{low:08x}"))
        .with("HASH_HIGH", format!("{high:08x}"))
        .with("COUNTER_BITS", COUNTER_BITS)
        .with("COUNTERS", lines(counters(design).enumerate(), counter))
        .with("SINGLE_BANKS", single_banks(hardware))
        .with("TABLES", tables(hardware));
    blanks.fill(include_str!("templates/data_sheet.md"))
}

fn framing(hardware: &Hardware) -> String {
    let Layout::Image { lanes, beats } = hardware.design().layout() else {
        return "A beat is one item, and `tlast` marks the last of an event.".into();
    };
    let mut text = format!(
        "An event is a frame of lines, and `tlast` marks the last beat of its last line. A line has up to {beats}\n\
         beats, as the tables say. A beat holds {lanes} cells of one row, lane 0 lowest. Each row starts on a\n\
         new beat, and lanes beyond its end must be 0. Frames may follow one another without a gap. When none\n\
         follows, the design pushes the last one out by itself."
    );
    if hardware.design().shuffle().is_some() {
        text += "\n\nThat is the order of the results. The input has as many beats in a line, with each cell wherever the table\n\
                 `order` says; `tables/channels.csv` has both places. What lies at any other place of the input is ignored.";
    }
    text
}

fn result_user(hardware: &Hardware) -> String {
    let interface = hardware.design().interface();
    let (bits, mut rows) = (interface.tuser_bits, Vec::new());
    if let Some(top) = bits.checked_sub(1) {
        rows.push(format!(
            "| {top}:0 | `s_axis_tuser` of the beat that it answers |"
        ));
    }
    let marks = [
        (
            interface.tuser_bank,
            "The bank of tables that made it, as in `state`",
        ),
        (
            interface.never_stall,
            "An overrun: the result was not there in time, and `tdata` is 0",
        ),
    ];
    let marks = marks.iter().filter(|(is_there, _)| *is_there).zip(bits..);
    rows.extend(marks.map(|((_, meaning), bit)| format!("| {bit} | {meaning} |")));
    rows.join("\n")
}

fn resources(hardware: &Hardware) -> String {
    let own = hardware.estimate();
    let counts = [own.lut, own.lut_ram, own.ff, own.dsp, own.bram, own.uram];
    format!("| {} |", counts.iter().join(" | "))
}

fn beat(layout: &BeatLayout, ports: &[Port]) -> String {
    let lanes = match layout.lanes() as u32 {
        1 => String::new(),
        lanes => format!("Lane n starts at bit {} n.\n\n", layout.bits() / lanes),
    };
    let row = |(index, port): (usize, &Port)| {
        let (low, name, format) = (layout.offset(0, index), &port.name, port.format);
        let high = low + format.width.bits - 1;
        format!(
            "| {high}:{low} | `{name}` | {format} | {} |",
            port.description
        )
    };
    let rows = lines(ports.iter().enumerate(), row);
    format!("{lanes}| bits | field | format | meaning |\n|---|---|---|---|\n{rows}")
}

fn stages(hardware: &Hardware) -> String {
    let stages = hardware.design().stages().iter().zip(hardware.stages());
    lines(stages, |(stage, timing)| {
        let passes = |body: &Loop| format!(" a pass, for at most {} passes", body.cap);
        let passes = stage.body().map(passes).unwrap_or_default();
        format!(
            "| {} | {} | {}{passes} | {} |",
            stage.name, timing.interval, timing.latency, timing.multipliers
        )
    })
}

fn tables(hardware: &Hardware) -> String {
    lines(hardware.mapped_tables(), |(table, region)| {
        let (rows, stride) = (table.rows / region.lanes, 1u64 << region.row_shift());
        let size = match table.kind {
            TableKind::Indexed => format!("{rows} rows. Add {stride:#x} for each row."),
            TableKind::PerCell => format!(
                "{rows} beats. Add {stride:#x} for each beat and {:#x} for each lane.",
                4 << region.word_bits
            ),
            TableKind::Settings | TableKind::Constant => "One row, in registers.".into(),
        };
        let words = lines(table.words.iter().enumerate(), |(index, word)| {
            let (address, name, format) = (region.address(0, index), &word.name, word.format);
            format!(
                "| {address:#x} | `{name}` | {format} | {} |",
                word.description
            )
        });
        format!(
            "\n### `{}`\n\n{size}\n\n| address | word | format | meaning |\n|---|---|---|---|\n{words}",
            table.name
        )
    })
}

fn single_banks(hardware: &Hardware) -> String {
    let tables = hardware.design().tables().iter();
    let singles = tables.filter(|table| table.banks == 1);
    match singles
        .map(|table| format!("`{}`", table.name))
        .join(" and ")
    {
        names if names.is_empty() => names,
        names => format!(
            ", apart from {names}.\nA write to those takes effect at once, so make it only while no beat is in flight"
        ),
    }
}
