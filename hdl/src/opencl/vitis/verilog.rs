//! The RTL kernel. Its movers are templates; what is made here is where each field lies.

use super::arguments::PROGRAM;
use super::{CONTROL, Kernel, PACKAGE};
use crate::opencl::packing::Packing;
use crate::table::{LINE_BEATS, ROW_STARTS};
use crate::template::{Blanks, indent, lines};
use crate::{BeatLayout, Port, SourceFile, TableKind, Width};

const TEMPLATES: [(&str, &str); 6] = [
    PACKAGE,
    ("vitis/rtl/@KERNEL@.v", include_str!("templates/kernel.v")),
    CONTROL,
    (
        "vitis/rtl/@TOP@_kernel_loader.v",
        include_str!("templates/loader.v"),
    ),
    (
        "vitis/rtl/@TOP@_kernel_reader.v",
        include_str!("templates/reader.v"),
    ),
    (
        "vitis/rtl/@TOP@_kernel_writer.v",
        include_str!("templates/writer.v"),
    ),
];

const COMPILE: &str = r#"vivado -mode batch -source "$here/package.tcl""#;

/// Some bits of a vector, extended by their sign to `bits`.
fn extended(vector: &str, low: u32, width: Width, bits: u32) -> String {
    let top = low + width.bits - 1;
    let slice = format!("{vector}[{top}:{low}]");
    match (bits - width.bits, width.signed) {
        (0, _) => slice,
        (spare, true) => format!("{{{{{spare}{{{vector}[{top}]}}}}, {slice}}}"),
        (spare, false) => format!("{{{spare}'d0, {slice}}}"),
    }
}

impl Kernel<'_> {
    /// `blanks` are those of [`Self::blanks`].
    pub fn rtl(&self, blanks: &Blanks) -> Vec<SourceFile> {
        let (hardware, design) = (self.hardware, self.design);
        let first_port = 32 * self.buffers.first_port() as u32;
        let unpack = fields(
            hardware.input(),
            design.inputs(),
            &self.buffers.inputs,
            |lane, words| format!("item_lane[{lane}] = item[{first_port} + {words}];"),
        );
        let pack = fields(
            hardware.output(),
            design.outputs(),
            &self.buffers.outputs,
            |lane, words| format!("result[{words}] = result_lane[{lane}];"),
        );
        let blanks = PROGRAM
            .blanks(blanks.clone())
            .with("UNPACK", unpack)
            .with("PACK", pack)
            .with("TABLE_COUNT", design.tables().len())
            .with("LINE_BEATS_TABLE", LINE_BEATS)
            .with("ROW_STARTS_TABLE", ROW_STARTS)
            .with("FIELDS", self.table_fields());
        let beats = match self.buffers.image {
            Some(_) => include_str!("templates/image_beats.v"),
            None => include_str!("templates/item_beats.v"),
        };
        let own = [&TEMPLATES[..], &[("vitis/rtl/@TOP@_kernel_beats.v", beats)]].concat();
        let mut files = self.files(blanks, COMPILE, &own);
        files.push(PROGRAM.kernel_xml(self.names().0));
        files
    }

    /// The loader's cases: each table's shape, and its fields in the order in which the buffer has them.
    fn table_fields(&self) -> String {
        let tables = self.design.tables().iter().zip(&self.buffers.tables);
        let cases = lines(tables.enumerate(), |(index, (table, layout))| {
            let (name, rows) = (&table.name, layout.rows);
            let Some(region) = self.hardware.region(index) else {
                let words = rows * layout.row.words;
                return format!(
                    "{index}: {{rows, is_stored}} = {{32'd{words}, 1'b0}}; // {name} is a constant."
                );
            };
            let places = layout.row.fields.iter().map(|field| field.position());
            let mut places: Vec<_> = places.zip(0..).collect();
            places.sort_unstable();
            let fields = lines(places.iter().enumerate(), |(turn, &(place, word))| {
                let own = &table.words[word];
                let next = places.get(turn + 1).map(|next| next.0 / 32);
                format!(
                    "    {turn}: {{base, data, ends_word, ends_row}} = {{32'h{:x}, {}, 2'b{}{}}}; // {}",
                    region.address(0, word),
                    extended("word", place % 32, own.format.width, 32),
                    u8::from(next != Some(place / 32)),
                    u8::from(next.is_none()),
                    own.name
                )
            });
            format!(
                "{index}: begin // {name}\n    \
                     {{rows, is_per_cell, row_shift, lane_shift}} = {{32'd{rows}, 1'b{}, 5'd{}, 5'd{}}};\n    \
                     case (field)\n{}\n        default: ;\n    endcase\nend",
                u8::from(table.kind == TableKind::PerCell),
                region.row_shift(),
                region.word_bits + 2,
                indent(&fields)
            )
        });
        indent(&indent(&indent(&cases)))
    }
}

/// A statement for each port, from its bits in a lane and its bits in an item's words.
fn fields(
    beat: &BeatLayout,
    ports: &[Port],
    packing: &Packing,
    statement: impl Fn(&str, &str) -> String,
) -> String {
    let fields = ports.iter().zip(&packing.fields).enumerate();
    lines(fields, |(index, (port, field))| {
        let range = |low: u32| format!("{low} +: {}", port.format.width.bits);
        let text = statement(&range(beat.offset(0, index)), &range(field.position()));
        format!("        {text} // {}", port.name)
    })
}
