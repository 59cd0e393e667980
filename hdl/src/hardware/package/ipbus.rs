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
    node(
        id,
        &format!("{} permission=\"{permission}\"", at(bytes)),
        description,
        "",
    )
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
        node(
            id,
            &format!("mask=\"{mask:#x}\" permission=\"r\""),
            text,
            "",
        )
    });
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
        node(
            "state",
            &format!("{} permission=\"r\"", at(STATE)),
            "The banks",
            &bits,
        ),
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
        node(id, &at(counter_address(index)), meaning, &halves.join("\n"))
    });
    nodes.push(node(
        "counters",
        &at(0),
        "As of the last snapshot",
        &counters,
    ));
    nodes.push(node(
        "tables",
        &at(0),
        "Writes go to the spare bank",
        &tables(hardware),
    ));
    let endpoint = format!("fwinfo=\"endpoint;width={}\"", hardware.address_bits() - 2);
    SourceFile {
        name: format!("ipbus/{top}.xml"),
        text: format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n",
            node(top, &endpoint, &banner(design), &nodes.join("\n"))
        ),
    }
}

fn tables(hardware: &Hardware) -> String {
    lines(hardware.mapped_tables(), |(table, region)| {
        let base = at(region.address(0, 0));
        if table.kind == TableKind::Settings {
            let words = lines(
                table.words.iter().zip((0..).step_by(4)),
                |(word, offset)| {
                    register(
                        &word.name,
                        offset,
                        "rw",
                        &format!("{}: {}", word.format, word.description),
                    )
                },
            );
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
        node(
            &table.name,
            &attributes,
            &(text + ". The gaps refuse a write"),
            "",
        )
    })
}
