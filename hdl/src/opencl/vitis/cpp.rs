//! The HLS kernel. Its movers are a template; what is made here is where each field lies.

use super::Kernel;
use crate::c::hls::member;
use crate::table::{LINE_BEATS, ROW_STARTS};
use crate::template::{Blanks, indent, lines};
use crate::{SourceFile, TableKind};

const TEMPLATES: [(&str, &str); 2] = [
    ("src/@TOP@_kernel.cpp", include_str!("templates/kernel.cpp")),
    ("tb/kernel_tb.cpp", include_str!("templates/kernel_tb.cpp")),
];

const COMPILE: &str = r#"v++ --compile "${options[@]}" --kernel @KERNEL@ --output @KERNEL@.xo \
    --define @MACRO@_AP_INT --include "$here/../include" "$here/../src/@TOP@_kernel.cpp""#;

const EACH_CELL: &str = "for (Walk walk(line_of(tables)); walk.is_inside(); walk.to_next_cell())";

impl Kernel<'_> {
    /// `blanks` are those of [`Self::blanks`], with the directives for the tables' `STORAGE`.
    pub fn cpp(&self, blanks: &Blanks) -> Vec<SourceFile> {
        let (design, buffers) = (self.design, &self.buffers);
        let inputs = design.inputs().iter().zip(&buffers.inputs.fields);
        let unpack = lines(inputs, |(port, field)| {
            let value = field.read(|word| format!("item.word[{}]", buffers.first_port() + word));
            format!("    lane.{} = {value};", port.name)
        });
        let results = design
            .outputs()
            .iter()
            .map(|port| format!("lane.{}", port.name));
        let words = buffers.outputs.join(&results.collect::<Vec<_>>());
        let pack = lines(words.iter().enumerate(), |(word, value)| {
            format!("    item.word[{word}] = {value};")
        });
        let (beats, line) = match buffers.image {
            None => (include_str!("templates/item_beats.cpp"), String::new()),
            Some(_) => (
                include_str!("templates/image_beats.cpp"),
                format!(
                    "    line.beats = int(tables.{}) + 1;\n    \
                         for (int beat = 0; beat < line.beats; beat++) line.starts_row[beat] = tables.{}[beat];",
                    member(design, LINE_BEATS, 0),
                    member(design, ROW_STARTS, 0)
                ),
            ),
        };
        let beats = blanks.clone().with("LINE", line).fill(beats.trim_end());
        let blanks = blanks
            .clone()
            .with("UNPACK", unpack)
            .with("PACK", pack)
            .with("FRAMING", beats)
            .with("LOADS", indent(&self.loads()));
        self.files(blanks, COMPILE, &TEMPLATES)
    }

    /// Copies each table from the buffer.
    fn loads(&self) -> String {
        let design = self.design;
        let tables = design.tables().iter().zip(&self.buffers.tables).enumerate();
        let loaded = tables.filter(|(_, (table, _))| table.kind != TableKind::Constant);
        lines(loaded, |(index, (table, layout))| {
            let (head, row) = match table.kind {
                TableKind::PerCell => (EACH_CELL.into(), "walk.column()"),
                _ => (
                    format!("for (int row = 0; row < {}; row++)", table.rows),
                    "row",
                ),
            };
            let place = match table.kind {
                TableKind::PerCell => "[walk.beat][walk.lane]",
                TableKind::Indexed => "[row]",
                _ => "",
            };
            let (start, words) = (layout.start, layout.row.words);
            let stores = lines(layout.row.fields.iter().enumerate(), |(word, field)| {
                let value = field.read(|word| format!("own.word[{word}]"));
                let name = member(design, index, word);
                format!("    tables.{name}{place} = {value};")
            });
            format!(
                "{head} {{\n    const auto own = fetch<{words}>(memory + {start} + {row} * {words});\n{stores}\n}}"
            )
        })
    }
}
