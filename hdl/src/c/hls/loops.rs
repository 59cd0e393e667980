//! The function `run`: the pipelined loops that take one event through the stages.

use std::fmt::Write;

use super::tables::member;
use crate::table::{LINE_BEATS, ROW_STARTS};
use crate::template::indent;
use crate::{Design, Hardware, Layout, Screen};

/// More items at a time gain nothing, and cost an emulator its stack.
const LARGEST_BLOCK: usize = 512;

pub(super) fn run(hardware: &Hardware) -> String {
    let design = hardware.design();
    let body = match design.layout() {
        Layout::Items { .. } => items(design, hardware.slots().min(LARGEST_BLOCK)),
        Layout::Image { beats, .. } => image(design, beats),
    };
    format!(
        "// Takes beats from `input` up to one that is the last of its event, and writes one result for each.\n\
         template <class Source, class Sink>\n\
         void run(const Tables &tables, Source &input, Sink &output) {{\n{}\n}}",
        indent(&body)
    )
}

fn pipelined(head: &str, interval: u32, body: &str) -> String {
    let body = indent(&format!("@MACRO@_HLS(pipeline II={interval})\n{body}"));
    format!("{head} {{\n{body}\n}}\n")
}

/// Without an iterate stage, one loop. With one, items go in blocks: each round of passes is a loop
/// over those that are not done, so that a pass exists once in hardware and none is wasted.
fn items(design: &Design, block: usize) -> String {
    const READ: &str =
        "const Beat<Input> beat = input.read();\nhas_ended = item.is_last = beat.last;\n";
    const WRITE: &str = "output.write(Beat<Output>{{item.output}, item.is_last});";
    let (mut text, mut body, mut interval) = (String::new(), String::from(READ), 1);
    let mut head = "for (; count < BLOCK && !has_ended; count++)";
    let mut item = "Item &item = items[count];\n";
    for (index, stage) in design.stages().iter().enumerate() {
        if stage.body().is_none() {
            let input = if index == 0 { "beat.lane[0], " } else { "" };
            _ = writeln!(body, "stage{index}(tables, {input}item);");
            interval = interval.max(stage.interval);
            continue;
        }
        let enlist = |slot: &str| format!("if (!item.is_done) waiting[left++] = {slot};");
        let slot = if text.is_empty() { "count" } else { "slot" };
        let entry = format!("{item}{body}enter{index}(item);\n{}", enlist(slot));
        text += &pipelined(head, interval, &entry);
        let pass = pipelined(
            "for (int turn = 0; turn < turns; turn++)",
            stage.interval,
            &format!(
                "@MACRO@_HLS(dependence variable=items type=inter dependent=false)\n\
                 @MACRO@_HLS(dependence variable=waiting type=inter dependent=false)\n\
                 const int slot = waiting[turn];\nItem &item = items[slot];\n\
                 stage{index}(tables, item);\n{}",
                enlist("slot")
            ),
        );
        let round = indent(&format!("const int turns = left;\nleft = 0;\n{pass}"));
        _ = writeln!(text, "while (left > 0) {{\n{round}\n}}");
        head = "for (int slot = 0; slot < count; slot++)";
        (item, body, interval) = ("Item &item = items[slot];\n", String::new(), 1);
    }
    if text.is_empty() {
        let body = format!("Item item = {{}};\n{body}{WRITE}");
        return pipelined("for (bool has_ended = false; !has_ended;)", interval, &body);
    }
    text += &pipelined(head, interval, &format!("{item}{body}{WRITE}"));
    format!(
        "constexpr int BLOCK = {block};\nItem items[BLOCK];\nint waiting[BLOCK];\n\
         for (bool has_ended = false; !has_ended;) {{\n{}\n}}",
        indent(&format!("int count = 0, left = 0;\n{text}"))
    )
}

/// One loop, in which each window stage takes a beat and gives one.
fn image(design: &Design, beats: usize) -> String {
    let (last_beat, starts) = (member(design, LINE_BEATS, 0), member(design, ROW_STARTS, 0));
    let mut text = format!(
        "const int beats = tables.{last_beat} < {beats} ? int(tables.{last_beat}) + 1 : {beats};\n\
         Place place0;\n"
    );
    let (mut read, mut first) = ("input.read()", "beat.lane[lane]");
    if let Some(screen) = design.screen() {
        text += &open_screen(design, screen, beats);
        (read, first) = (
            "screen.read(input)",
            "beat.lane[lane], screen.is_flagged(place0.beat, lane)",
        );
    }
    let mut body = format!(
        "Beat<Input> beat = {{}};\nconst bool has0 = !has_ended;\nif (has0) beat = {read};\n\
         has_ended |= beat.last;\n",
    );
    for stage in 0..design.stages().len() {
        let (mut source, mut last) = (first.to_owned(), "beat.last".to_owned());
        if let Some(before) = stage.checked_sub(1) {
            let [behind, ahead, aside] = reach(design, stage);
            _ = writeln!(
                text,
                "Window<Cell{before}, {beats}, {behind}, {ahead}, {aside}> window{stage};\nPlace place{stage};"
            );
            _ = writeln!(
                body,
                "const bool has{stage} = window{stage}.step(has{before}, cells{before}, tables.{starts}, beats);"
            );
            (source, last) = (format!("window{stage}"), format!("window{stage}.is_last()"));
        }
        _ = writeln!(
            body,
            "Beat<Cell{stage}> cells{stage} = {{}};\n\
             if (has{stage}) {{\n    \
                 for (int lane = 0; lane < LANES; lane++) {{\n        \
                     stage{stage}(tables, place{stage}.beat, lane, {source}, cells{stage}.lane[lane]);\n    \
                 }}\n    \
                 cells{stage}.last = {last};\n    \
                 place{stage}.advance(beats);\n\
             }}"
        );
    }
    let end = design.stages().len() - 1;
    _ = write!(
        body,
        "if (has{end}) output.write(cells{end});\nis_done = cells{end}.last;"
    );
    let head = "for (bool has_ended = false, is_done = false; !is_done;)";
    text + &pipelined(head, 1, &body)
}

/// Reads the frame's first lines, and judges them.
fn open_screen(design: &Design, screen: &Screen, beats: usize) -> String {
    let [line, count, run, firing, sparing] = [
        screen.last_line,
        screen.last_count,
        screen.last_run,
        screen.firing,
        screen.sparing,
    ]
    .map(|column| format!("tables.{}", member(design, column.table, column.word)));
    let (lines, bits, sample) = (screen.lines, screen.sample_bits, &design.inputs()[0].name);
    format!(
        "Screen<{beats}, {lines}> screen(beats, int({line}), int({count}), int({run}));\n\
         screen.open(input, {firing}, {sparing},\n    \
             [](const Input &cell) {{ return int(wrap<{bits}, false>(cell.{sample})); }});\n"
    )
}

/// How many lines behind, lines ahead and cells aside a stage looks.
fn reach(design: &Design, stage: usize) -> [i32; 3] {
    let neighbours = design.neighbours(stage);
    neighbours.fold([0; 3], |[behind, ahead, aside], (_, at)| {
        [
            behind.max(-at.lines),
            ahead.max(at.lines),
            aside.max(at.cells.abs()),
        ]
    })
}
