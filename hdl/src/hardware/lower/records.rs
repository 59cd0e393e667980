//! Deep tables as wide records in UltraRAM, where a memory for each word would waste most of every row.

use itertools::Itertools;

use crate::hardware::netlist::{MemoryId, NetId, Netlist, RamStyle};
use crate::{Design, Source, Table, TableKind, Width};

/// With its banks. A shallower table costs few RAM blocks.
const DEEP_ROWS: usize = 1 << 15;
/// Words that fill less of a record stay in RAM blocks.
const FEWEST_BITS: u32 = 48;
/// The widest unsigned net.
const MOST_BITS: u32 = 63;

/// Where a word lies.
#[derive(Clone, Copy)]
pub(super) struct Home {
    pub memory: MemoryId,
    /// Its lowest bit, if it shares the memory.
    pub low: Option<u32>,
}

/// The words of each of a table's records. An UltraRAM has one port to spare, so all of a record must be read at one row.
pub(super) fn records(design: &Design, index: usize) -> Vec<Vec<usize>> {
    let table = &design.tables[index];
    if table.kind != TableKind::Indexed || table.banks * table.rows < DEEP_ROWS {
        return Vec::new();
    }
    let rows_of = |word: usize| {
        let source = Source::Read { table: index, word };
        let reads = design.nodes.iter().filter(|node| node.source == source);
        Vec::from_iter(reads.map(|node| (node.stage, &node.operands)))
    };
    let bits = |word: &usize| table.words[*word].format.width.bits;
    let filled = |record: &[usize]| record.iter().map(bits).sum::<u32>();
    let words = (0..table.words.len()).filter(|&word| rows_of(word).len() == 1);
    let words = words.sorted_by_key(|word| std::cmp::Reverse(bits(word)));
    let mut records = Vec::<Vec<usize>>::new();
    for word in words {
        match records.iter_mut().find(|record| {
            filled(record) + bits(&word) <= MOST_BITS && rows_of(record[0]) == rows_of(word)
        }) {
            Some(record) => record.push(word),
            None => records.push(vec![word]),
        }
    }
    records.retain(|record| filled(record) >= FEWEST_BITS);
    records
}

/// A write to a table, one cycle after it was checked.
pub(super) struct Store<'a> {
    /// For each word.
    pub enables: &'a [NetId],
    pub row: NetId,
    pub data: NetId,
    /// The bank that the datapath reads, if there are two.
    pub bank: Option<NetId>,
}

/// A word is written by reading its record and writing that back, three cycles later. The control port takes no write sooner.
pub(super) fn add_record(
    netlist: &mut Netlist,
    name: &str,
    table: &Table,
    words: &[usize],
    store: &Store,
) -> Vec<Home> {
    let bits = |word: usize| table.words[word].format.width.bits;
    let width = Width::unsigned(words.iter().map(|&word| bits(word)).sum());
    let memory = netlist.memory(name, width, table.banks * table.rows);
    let enables = Vec::from_iter(words.iter().map(|&word| store.enables[word]));
    let begins = netlist.any(&format!("{name}_write"), &enables);
    let mut hold = |part: &str, net| netlist.register(&format!("{name}_{part}"), net, Some(begins));
    let (row, data) = (hold("row", store.row), hold("data", store.data));
    let takes =
        |(&word, enable): (&usize, _)| hold(&format!("takes_{}", table.words[word].name), enable);
    let chosen = Vec::from_iter(words.iter().zip(enables).map(takes));
    let ends = (1..=3).fold(begins, |net, n| {
        netlist.control(&format!("{name}_write_d{n}"), net, None)
    });
    // A port cannot read in the cycle in which it writes.
    let reads = netlist.not(&format!("{name}_reads"), ends);
    let read = netlist.read(&format!("{name}_read"), memory, row, Some(reads));
    let before = netlist.register(&format!("{name}_before"), read, None);

    let (mut homes, mut low, mut after) = (Vec::new(), 0, None);
    for (&word, is_chosen) in words.iter().zip(chosen) {
        let own = &table.words[word].name;
        let (new, old) = (
            netlist.slice(&format!("{own}_new"), data, 0, bits(word)),
            netlist.slice(&format!("{own}_old"), before, low, bits(word)),
        );
        let field = netlist.select(&format!("{own}_next"), is_chosen, new, old);
        after = Some(after.map_or(field, |lower| {
            netlist.concatenate(&format!("{name}_to_{own}"), field, lower, low)
        }));
        homes.push(Home {
            memory,
            low: Some(low),
        });
        low += bits(word);
    }
    netlist.write(memory, ends, row, after.expect("a record has a word"));
    netlist.memories[memory.0].bank = store.bank;
    netlist.memories[memory.0].style = RamStyle::Ultra;
    homes
}
