//! The register map as an address table for uHAL, the software of IPbus. Its addresses count words.

use quick_xml::escape::escape;

use crate::design::address_map::{
    CHECKSUM, SNAPSHOT, SPARE_CHECKSUM, STATE, SWAP, counter_address, counters,
};
use crate::template::{banner, indent, lines};
use crate::{Hardware, SourceFile, TableKind};

/// `attributes` are ours, and need no escaping.
fn node(id: &str, attributes: &str, description: &str, children: &str) -> String {
    let start = format!(
        "<node id=\"{}\" {attributes} description=\"{}\"",
        escape(id),
        escape(description)
    );
    match children {
        "" => start + "/>",
        _ => format!("{start}>\n{}\n</node>", indent(children)),
    }
}

fn at(bytes: u32) -> String {
    format!("address=\"{:#x}\"", bytes / 4)
}

fn register(id: &str, bytes: u32, permission: &str, description: &str) -> String {
    let attributes = format!("{} permission=\"{permission}\"", at(bytes));
    node(id, &attributes, description, "")
}

/// Its children's addresses count from its own.
fn group(id: &str, bytes: u32, description: &str, children: &str) -> String {
    node(id, &at(bytes), description, children)
}

pub(super) fn address_table(hardware: &Hardware, top: &str) -> SourceFile {
    let design = hardware.design();
    let identity = ["magic", "version", "hash_low", "hash_high"]
        .into_iter()
        .zip(hardware.identity());
    let mut nodes =
        Vec::from_iter((0..).step_by(4).zip(identity).map(|(address, (id, word))| {
            register(id, address, "r", &format!("Must read {word:#x}"))
        }));
    let bits = [
        ("is_loaded", 1, "A bank has been swapped in"),
        ("bank", 2, "The bank in use"),
    ];
    let bits = lines(bits, |(id, mask, text)| {
        let attributes = format!("mask=\"{mask:#x}\" permission=\"r\"");
        node(id, &attributes, text, "")
    });
    let state = format!("{} permission=\"r\"", at(STATE));
    nodes.extend([
        register(
            "swap",
            SWAP,
            "rw",
            "Write 1 to use the loaded tables. Reads 1 until then",
        ),
        register(
            "snapshot",
            SNAPSHOT,
            "w",
            "Write 1 to make the counters readable",
        ),
        node("state", &state, "The banks", &bits),
    ]);
    if design.interface().monitoring {
        nodes.extend([
            register("checksum", CHECKSUM, "r", "Of the tables in use"),
            register(
                "spare_checksum",
                SPARE_CHECKSUM,
                "rw",
                "Of the spare bank. Write 1 to start it afresh",
            ),
        ]);
    }
    let counters = lines(counters(design).enumerate(), |(index, (id, meaning))| {
        let halves = [
            register("low", 0, "r", "Bits 31 to 0"),
            register("high", 4, "r", "The bits above"),
        ];
        group(id, counter_address(index), meaning, &halves.join("\n"))
    });
    nodes.push(group("counters", 0, "As of the last snapshot", &counters));
    let tables = tables(hardware);
    nodes.push(group("tables", 0, "Writes go to the spare bank", &tables));
    let endpoint = format!("fwinfo=\"endpoint;width={}\"", hardware.address_bits() - 2);
    let root = node(top, &endpoint, &banner(design), &nodes.join("\n"));
    let text = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{root}\n");
    SourceFile::new(format!("ipbus/{top}.xml"), text)
}

fn tables(hardware: &Hardware) -> String {
    lines(hardware.mapped_tables(), |(table, region)| {
        let base = at(region.address(0, 0));
        if table.kind == TableKind::Settings {
            let words = lines(table.words.iter().zip(0..), |(word, index)| {
                let text = format!("{}: {}", word.format, word.description);
                register(&word.name, 4 * index, "rw", &text)
            });
            return node(&table.name, &base, "One row", &words);
        }
        let (stride, words) = (1u64 << (region.row_shift() - 2), table.words.len());
        let size = stride * (table.rows / region.lanes) as u64;
        let attributes = format!("{base} mode=\"block\" size=\"{size:#x}\" permission=\"w\"");
        let text = match region.lanes {
            1 => format!("A row has {words} word(s), and the next starts {stride} on"),
            lanes => format!(
                "Each of {lanes} lanes has {words} word(s). The next lane starts {} on, and the next beat {stride}",
                1 << region.word_bits
            ),
        };
        let text = text + ". The gaps refuse a write";
        node(&table.name, &attributes, &text, "")
    })
}
