//! Where each setting and table word sits on the control bus.

use crate::{Contents, Design, Table, TableKind, Verdict};

pub(super) const VERSION: u32 = 1;
/// Writing 1 swaps the banks at the end of the event. It reads as 1 until then.
pub(crate) const SWAP: u32 = 0x10;
/// Writing 1 copies every counter to where it can be read.
pub(crate) const SNAPSHOT: u32 = 0x14;
/// Bit 0: a bank was ever swapped in. Bit 1: which one is in use.
pub(crate) const STATE: u32 = 0x18;
/// With monitoring: the CRC-32 of the writes that filled the bank in use.
pub(crate) const CHECKSUM: u32 = 0x1c;
/// The same of the spare bank. Writing 1 starts it afresh.
pub(crate) const SPARE_CHECKSUM: u32 = 0x20;
pub(crate) const COUNTER_BITS: u32 = 48;
pub(crate) const MAX_COUNTERS: usize = 24;

/// The low word of a counter. The beats and the events come before the design's own.
pub(crate) fn counter_address(index: usize) -> u32 {
    0x40 + 8 * index as u32
}

type Named = (&'static str, &'static str);
pub(crate) const NOISY_CELLS: Named = (
    "noisy",
    "Cells of a line that were masked as noisy, summed over the frames",
);
pub(crate) const CHANGED_CELLS: Named = (
    "noisy_changes",
    "Those whose verdict differs from the frame before",
);
pub(crate) const INPUT_STALLS: Named = (
    "input_stalls",
    "Cycles with `s_axis_tvalid` and without `s_axis_tready`",
);
pub(crate) const OUTPUT_STALLS: Named = (
    "output_stalls",
    "Cycles with `m_axis_tvalid` and without `m_axis_tready`",
);
pub(crate) const OVERRUNS: Named = (
    "overruns",
    "Beats that were answered with the mark of an overrun, and no result",
);

/// Each counter's name and meaning.
pub(crate) fn counters(design: &Design) -> impl Iterator<Item = (&str, &str)> {
    let (interface, verdict) = (&design.interface, design.screen.map(|own| own.verdict));
    let may_stall = interface.monitoring && !interface.never_stall;
    let first = [
        Some(("beats", "Beats that have left the datapath")),
        Some(("events", "Those with `tlast`")),
        verdict.map(|_| NOISY_CELLS),
        (verdict == Some(Verdict::NextFrame)).then_some(CHANGED_CELLS),
    ];
    let own = design
        .counters
        .iter()
        .map(|counter| Some((&*counter.name, &*counter.description)));
    let last = [
        may_stall.then_some(INPUT_STALLS),
        may_stall.then_some(OUTPUT_STALLS),
        interface.never_stall.then_some(OVERRUNS),
    ];
    first.into_iter().chain(own).chain(last).flatten()
}

/// Adds a write to a checksum that starts at 0. It is zlib's CRC-32, of the address and then the data,
/// each with its lowest byte first.
pub(crate) fn crc_step(checksum: u32, address: u32, data: u32) -> u32 {
    const POLYNOMIAL: u32 = 0xedb8_8320;
    let shift = |state: u32, _| (state >> 1) ^ ((state & 1) * POLYNOMIAL);
    ![address, data]
        .iter()
        .fold(!checksum, |state, word| (0..32).fold(state ^ word, shift))
}

/// The shell keeps this many bytes for itself, from address 0.
const RESERVED_BYTES: u64 = 0x100;

/// A table's addresses: from the top, its base, the row, the lane if it has any, the word, and two
/// bits for the byte.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    pub base: u64,
    pub row_bits: u32,
    pub lane_bits: u32,
    pub word_bits: u32,
    pub lanes: usize,
}

impl Region {
    pub fn row_shift(self) -> u32 {
        self.lane_bits + self.word_bits + 2
    }

    pub fn size_bits(self) -> u32 {
        self.row_bits + self.row_shift()
    }

    pub fn address(self, row: usize, word: usize) -> u32 {
        let place = (row / self.lanes) << self.lane_bits | (row % self.lanes);
        (self.base + ((place << self.word_bits | word) as u64) * 4) as u32
    }
}

/// The byte addresses of a design's tables, each aligned to its size.
#[derive(Clone, Debug)]
pub(crate) struct AddressMap {
    /// By table. Constant tables have none.
    pub regions: Vec<Option<Region>>,
    pub bits: u32,
}

impl AddressMap {
    pub fn new(design: &Design) -> Self {
        let bits_for = |count: usize| count.next_power_of_two().ilog2();
        let mut end = RESERVED_BYTES;
        let place = |table: &Table| {
            let lanes = match table.kind {
                TableKind::Constant => return None,
                TableKind::PerCell => design.layout.lanes(),
                TableKind::Settings | TableKind::Indexed => 1,
            };
            let (row_bits, word_bits) = (bits_for(table.rows / lanes), bits_for(table.words.len()));
            let mut region = Region {
                base: 0,
                row_bits,
                lane_bits: bits_for(lanes),
                word_bits,
                lanes,
            };
            region.base = end.next_multiple_of(1 << region.size_bits());
            end = region.base + (1 << region.size_bits());
            Some(region)
        };
        let regions = design.tables.iter().map(place).collect();
        Self {
            regions,
            bits: end.next_power_of_two().ilog2(),
        }
    }

    /// The (address, data) writes that load `contents`.
    pub fn writes(&self, design: &Design, contents: &Contents) -> Vec<(u32, u32)> {
        let mut writes = Vec::new();
        for (table, region) in self.regions.iter().enumerate() {
            let Some(region) = region else { continue };
            for row in 0..contents.word(table, 0).len() {
                for word in 0..design.tables[table].words.len() {
                    let data = contents.word(table, word)[row] as u32;
                    writes.push((region.address(row, word), data));
                }
            }
        }
        writes
    }
}
