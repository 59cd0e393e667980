//! Puts one time bin's samples in cell order.
//!
//! A comparison sort would cost more than unpacking them. So they pass through an array of the sector's
//! pads, and no branch depends on where they lie, since few would be predicted.

use super::{Cell, Digit, MAX_ADC, PADS_PER_SECTOR, Pad, SECTORS};

/// A power of two, so that an index needs no check.
const PLACES: usize = PADS_PER_SECTOR.next_power_of_two();
const EIGHTS: usize = PLACES / 8;

/// For each byte, the positions of its set bits, and how many there are.
pub static SET_BITS: ([[u16; 8]; 256], [u8; 256]) = {
    let (mut positions, mut counts, mut step) = ([[0; 8]; 256], [0; 256], 0);
    while step < 256 * 8 {
        let (byte, bit) = (step / 8, step % 8);
        if byte >> bit & 1 == 1 {
            positions[byte][counts[byte] as usize] = bit as u16;
            counts[byte] += 1;
        }
        step += 1;
    }
    (positions, counts)
};

/// A digit within its sector and its time bin.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(4))]
pub struct Sample {
    /// [`Pad::index_in_sector`].
    pub pad: u16,
    /// Quarters of an ADC count, up to [`MAX_ADC`].
    pub adc: u16,
}

/// Flags are bytes, since setting a bit would wait for the bit before it.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Places {
    adcs: [u16; PLACES],
    has_sample: [[u8; 8]; EIGHTS],
    /// For each eight pads.
    has_any: [[u8; 8]; EIGHTS / 8],
    /// Those with their flag, in order, and room to write beyond them.
    eights: [u16; EIGHTS + 8],
    pads: [u16; PLACES + 8],
}

/// The room in which a bin is sorted.
pub struct BinSorter {
    places: Box<Places>,
    /// By sector, once it has had a sample.
    pads: [Option<Box<[Pad; PLACES]>>; SECTORS],
}

impl Default for BinSorter {
    fn default() -> Self {
        Self {
            places: bytemuck::zeroed_box(),
            pads: [const { None }; SECTORS],
        }
    }
}

impl BinSorter {
    /// Appends the digits. A cell keeps its first sample.
    pub(super) fn sort(
        &mut self,
        (sector, time): (usize, u32),
        samples: &[Sample],
        digits: &mut Vec<Digit>,
    ) {
        let places = &mut *self.places;
        for &Sample { pad, adc } in samples.iter().rev() {
            let index = usize::from(pad) % PLACES;
            places.adcs[index] = adc;
            places.has_sample.as_flattened_mut()[index] = 1;
            places.has_any.as_flattened_mut()[index / 8] = 1;
        }
        let (mut all_adcs, mut last_pad) = (0, 0);
        for sample in samples {
            (all_adcs, last_pad) = (all_adcs | sample.adc, last_pad.max(sample.pad));
        }
        assert!(all_adcs <= MAX_ADC && usize::from(last_pad) < PADS_PER_SECTOR);
        let groups = 0..=last_pad / 64;
        let eights = take_flagged(&mut places.has_any, groups, &mut places.eights);
        let eights = eights.iter().copied();
        let listed = take_flagged(&mut places.has_sample, eights, &mut places.pads);

        let pads = &**self.pads[sector].get_or_insert_with(|| {
            let pads = Vec::from_iter(Pad::in_sector(sector));
            Box::new(std::array::from_fn(|index| pads[index % PADS_PER_SECTOR]))
        });
        let adcs = &places.adcs;
        digits.extend(listed.iter().map(move |&index| {
            let index = usize::from(index) % PLACES;
            Digit {
                cell: Cell {
                    pad: pads[index],
                    time,
                },
                adc: adcs[index],
            }
        }));
    }
}

/// Each flag is 0 or 1, and the first gives the lowest bit.
#[inline(always)]
pub(super) fn as_bits(flags: [u8; 8]) -> u8 {
    /// Shifts the lowest bit of each byte into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    (u64::from_le_bytes(flags).wrapping_mul(GATHER) >> 56) as u8
}

/// Clears these groups of flags, and lists the positions of those that were set.
#[inline(always)]
fn take_flagged<'a, const GROUPS: usize, const ROOM: usize>(
    flags: &mut [[u8; 8]; GROUPS],
    groups: impl Iterator<Item = u16>,
    list: &'a mut [u16; ROOM],
) -> &'a [u16] {
    let mut count = 0;
    groups.for_each(|group| {
        let eight = std::mem::take(&mut flags[usize::from(group) % GROUPS]);
        let mask = usize::from(as_bits(eight));
        let positions = SET_BITS.0[mask].map(|bit| group << 3 | bit);
        list[count % (8 * GROUPS)..][..8].copy_from_slice(&positions);
        count += usize::from(SET_BITS.1[mask]);
    });
    &list[..count]
}
