//! The data sheet that goes with the Verilog. Its prose is a template, and its tables are made here.

use crate::design::address_map::{COUNTER_BITS, counter_address, counters};
use crate::template::{Blanks, lines};
use crate::{BeatLayout, Hardware, Layout, Port, StageKind, TableKind};

pub(super) fn data_sheet(hardware: &Hardware, blanks: &Blanks) -> String {
    let design = hardware.design();
    let counter = |(index, (name, meaning))| {
        format!("| {:#x} | `{name}` | {meaning} |", counter_address(index))
    };
    let [.., low, high] = hardware.identity();
    let blanks = blanks
        .clone()
        .with("FRAMING", framing(hardware))
        .with("INPUT", beat(hardware, hardware.input(), design.inputs()))
        .with(
            "OUTPUT",
            beat(hardware, hardware.output(), design.outputs()),
        )
        .with("RATE", rate(hardware))
        .with("LATENCY", latency(hardware))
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
    let lines = hardware.design().lookahead_lines();
    format!(
        "An event is a frame of lines, and `tlast` marks the last beat of its last line. A line has 2 to {beats}\n\
         beats, as the tables say. A beat holds {lanes} cells of one row, lane 0 lowest. Each row starts on a\n\
         new beat, and lanes beyond its end must be 0. Results follow {lines} lines behind. After `tlast` the\n\
         design runs {lines} empty lines before it takes the next frame."
    )
}

fn beat(hardware: &Hardware, layout: &BeatLayout, ports: &[Port]) -> String {
    let lanes = match hardware.design().layout().lanes() as u32 {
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

fn rate(hardware: &Hardware) -> String {
    let (mut interval, mut loops) = (1, String::new());
    for (stage, timing) in hardware.design().stages().iter().zip(hardware.stages()) {
        match stage.kind {
            StageKind::Iterate(_) => {
                loops += &format!(
                    " It is less if `{}` cannot keep up, which starts one pass every {} cycle(s), or if \
                     the beats in flight reach their limit.",
                    stage.name, timing.interval
                );
            }
            _ => interval = interval.max(timing.interval),
        }
    }
    format!("One beat every {interval} cycle(s).{loops}")
}

fn latency(hardware: &Hardware) -> String {
    let cycles = match hardware.stage_cycles() {
        (least, most) if least == most => format!("{least} cycles through the stages"),
        (least, most) => format!(
            "{least} cycles through the stages with one pass, and {most} with the most. A beat also \
             waits for its turn in the loop and for earlier beats"
        ),
    };
    match hardware.design().lookahead_lines() {
        0 => format!("{cycles}."),
        lines => format!(
            "{cycles}, after the {lines} lines that must follow. A frame's last lines drain \
             before the next frame is taken, so one that is offered at once waits about as long again."
        ),
    }
}

fn stages(hardware: &Hardware) -> String {
    let stages = hardware.design().stages().iter().zip(hardware.stages());
    lines(stages, |(stage, timing)| {
        let passes = match &stage.kind {
            StageKind::Iterate(body) => format!(" a pass, for at most {} passes", body.cap),
            _ => String::new(),
        };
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
    let singles = hardware
        .design()
        .tables()
        .iter()
        .filter(|table| table.banks == 1);
    match Vec::from_iter(singles.map(|table| format!("`{}`", table.name))).join(" and ") {
        names if names.is_empty() => names,
        names => format!(
            ", apart from {names}.\nA write to those takes effect at once, so make it only while no beat is in flight"
        ),
    }
}
