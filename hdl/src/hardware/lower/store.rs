//! Fields that are read and written at the same rows, side by side in as few memories as hold them.
//! A memory of its own would cost a narrow field as much as a wide one.

use crate::hardware::netlist::{MemoryId, NetId, Netlist, RamStyle};
use crate::{Op, Width};

/// The width of a small RAM block.
const BLOCK_BITS: u32 = 36;
/// Five of the memories of seven bits that look-up tables make.
const OTHER_BITS: u32 = 35;
/// A narrower word is not worth a block.
const FEWEST_BLOCK_BITS: u32 = 14;

/// The fields of each word, from its lowest bits. A field that is wider than a word has one to itself.
pub(super) fn pack(
    widths: impl IntoIterator<Item = Width>,
    style: RamStyle,
) -> Vec<Vec<(usize, Width)>> {
    let most = if style == RamStyle::Block {
        BLOCK_BITS
    } else {
        OTHER_BITS
    };
    let mut fields = Vec::from_iter(widths.into_iter().enumerate());
    fields.sort_by_key(|(_, width)| std::cmp::Reverse(width.bits));
    let mut words = Vec::<Vec<_>>::new();
    for field in fields {
        match words
            .iter_mut()
            .find(|word| bits(word) + field.1.bits <= most)
        {
            Some(word) => word.push(field),
            None => words.push(vec![field]),
        }
    }
    words
}

fn bits(word: &[(usize, Width)]) -> u32 {
    word.iter().map(|(_, width)| width.bits).sum()
}

/// Some nets as one, with the first lowest.
pub(super) fn join(netlist: &mut Netlist, name: &str, nets: &[NetId]) -> NetId {
    if let [only] = *nets {
        return only;
    }
    let plain = |&net: &NetId| netlist.resize(name, net, Width::unsigned(netlist.width(net).bits));
    let fields = Vec::from_iter(nets.iter().map(plain));
    let above =
        |low: NetId, &high: &NetId| netlist.concatenate(name, high, low, netlist.width(low).bits);
    fields[1..].iter().fold(fields[0], above)
}

/// A field of a word.
pub(super) fn part(
    netlist: &mut Netlist,
    name: &str,
    word: NetId,
    low: u32,
    width: Width,
) -> NetId {
    let above = format!("{name}_and_above");
    let lowered = match low {
        0 => word,
        _ => netlist.logic_with(&above, Op::ShiftRight, word, low.into()),
    };
    netlist.resize(name, lowered, width)
}

/// What is written may follow from what is read.
pub(super) struct Store {
    /// The fields of the row that was read in the cycle before.
    pub values: Vec<NetId>,
    words: Vec<(MemoryId, Vec<usize>)>,
}

impl Store {
    pub fn read(
        netlist: &mut Netlist,
        (name, rows, style): (&str, usize, RamStyle),
        fields: &[(String, Width)],
        row: NetId,
    ) -> Self {
        let (mut values, mut words) = (vec![row; fields.len()], Vec::new());
        let packed = pack(fields.iter().map(|field| field.1), style);
        for (number, word) in packed.into_iter().enumerate() {
            let width = match word[..] {
                [(_, only)] => only,
                _ => Width::unsigned(bits(&word)),
            };
            let memory = netlist.memory(&format!("{name}{number}"), width, rows);
            if width.bits >= FEWEST_BLOCK_BITS {
                netlist.memories[memory.0].style = style;
            }
            let (whole, mut low) = (
                netlist.read(&format!("{name}{number}_q"), memory, row, None),
                0,
            );
            for &(field, width) in &word {
                values[field] = part(netlist, &fields[field].0, whole, low, width);
                low += width.bits;
            }
            words.push((memory, word.into_iter().map(|(field, _)| field).collect()));
        }
        Self { values, words }
    }

    pub fn write(&self, netlist: &mut Netlist, [enable, row]: [NetId; 2], values: &[NetId]) {
        for (memory, fields) in &self.words {
            let name = format!("{}_d", netlist.memories[memory.0].name);
            let own = Vec::from_iter(fields.iter().map(|&field| values[field]));
            let word = join(netlist, &name, &own);
            netlist.write(*memory, enable, row, word);
        }
    }
}
