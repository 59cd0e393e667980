//! The C++ struct that holds a design's tables.

use itertools::Itertools;

use crate::template::{indent, lines};
use crate::{Contents, Design, Hardware, Table, TableKind, Width};

/// The member of `Tables`, or for a constant table the function, that has a word.
pub(crate) fn member(design: &Design, table: usize, word: usize) -> String {
    let table = &design.tables()[table];
    format!("{}_{}", table.name, table.words[word].name)
}

/// The arguments of a template that takes a width.
pub(super) fn parameters(width: Width) -> String {
    format!("{}, {}", width.bits, width.signed)
}

/// For each word: its table with its index, its own index, and its name.
fn words(design: &Design) -> impl Iterator<Item = (usize, &Table, usize, String)> {
    let tables = design.tables().iter().enumerate();
    tables.flat_map(move |(index, table)| {
        (0..table.words.len()).map(move |word| (index, table, word, member(design, index, word)))
    })
}

pub(super) fn members(design: &Design) -> String {
    let (lanes, constants) = (design.layout().lanes(), Contents::new(design));
    indent(&lines(words(design), |(index, table, word, name)| {
        let integer = format!("Word<{}>", parameters(table.words[word].format.width));
        match table.kind {
            TableKind::Settings => format!("{integer} {name};"),
            TableKind::Indexed => format!("{integer} {name}[{}];", table.rows),
            TableKind::PerCell => format!("{integer} {name}[{}][LANES];", table.rows / lanes),
            TableKind::Constant => {
                let rows = lines(constants.word(index, word).chunks(8), |values| {
                    format!("        {},", values.iter().join(", "))
                });
                format!(
                    "static int64_t {name}(int row) {{\n    \
                         static const int64_t rows[] = {{\n{rows}\n    }};\n    \
                         return rows[row];\n}}"
                )
            }
        }
    }))
}

/// The body of `Tables::write`, which decodes the control port's addresses.
pub(super) fn writes(hardware: &Hardware) -> String {
    let design = hardware.design();
    let tables = design.tables().iter().enumerate();
    let mapped = tables.filter_map(|(index, table)| Some((index, table, hardware.region(index)?)));
    indent(&indent(&lines(mapped, |(index, table, region)| {
        let field =
            |shift: u32, bits: u32| format!("address >> {shift} & {:#x}u", (1u64 << bits) - 1);
        let row = field(region.row_shift(), region.row_bits);
        let lane = field(region.word_bits + 2, region.lane_bits);
        let rows = table.rows / region.lanes;
        let (check, place) = match table.kind {
            TableKind::Indexed => (
                format!("    const uint32_t row = {row};\n    if (row >= {rows}) return false;\n"),
                "[row]",
            ),
            TableKind::PerCell => (
                format!(
                    "    const uint32_t beat = {row}, lane = {lane};\n    \
                         if (beat >= {rows} || lane >= LANES) return false;\n"
                ),
                "[beat][lane]",
            ),
            TableKind::Settings | TableKind::Constant => (String::new(), ""),
        };
        let cases = lines(table.words.iter().enumerate(), |(word, own)| {
            let (width, name) = (parameters(own.format.width), member(design, index, word));
            format!("    case {word}: return store<{width}>({name}{place}, data);")
        });
        let size = region.size_bits();
        format!(
            "if (address >> {size} == {:#x}u) {{\n{check}    switch ({}) {{\n{cases}\n    }}\n}}",
            region.base >> size,
            field(2, region.word_bits)
        )
    })))
}

/// The directives that give every table as many read ports as the pipeline needs.
pub(super) fn storage(design: &Design) -> String {
    let directive = |(_, table, _, name): (_, &Table, _, String)| match table.kind {
        TableKind::Indexed => Some(format!("bind_storage variable=tables.{name} type=ram_1wnr")),
        TableKind::PerCell => Some(format!(
            "array_partition variable=tables.{name} type=complete dim=2"
        )),
        TableKind::Settings | TableKind::Constant => None,
    };
    lines(words(design).filter_map(directive), |text| {
        format!("#pragma HLS {text}")
    })
}
