//! Puts digits in cell order in linear time, since a comparison sort costs more than unpacking them.

use super::{Digit, PADS_PER_SECTOR, SECTORS};

/// Up to this many digits in a bin, comparing them beats a pass over the sector's pads.
const FEW: usize = 48;

/// Digits of one cell keep their order.
pub(super) fn sort_by_cell(digits: &mut Vec<Digit>) {
    if digits.is_sorted_by_key(|digit| digit.cell) {
        return;
    }
    let mut lengths = [0; SECTORS];
    for digit in digits.iter() {
        let length = &mut lengths[digit.cell.pad.sector()];
        *length = (*length).max(digit.cell.time as usize + 1);
    }
    let mut bins = 0;
    let firsts = lengths.map(|length| {
        bins += length;
        bins - length
    });
    if bins > 4 * digits.len() {
        return digits.sort_by_key(|digit| digit.cell);
    }
    let bin = |digit: &Digit| firsts[digit.cell.pad.sector()] + digit.cell.time as usize;
    let mut ends = vec![0; bins];
    digits.iter().for_each(|digit| ends[bin(digit)] += 1);
    let mut start = 0;
    for end in &mut ends {
        start += std::mem::replace(end, start);
    }
    let mut sorted = vec![digits[0]; digits.len()];
    for digit in digits.iter() {
        let end = &mut ends[bin(digit)];
        sorted[*end] = *digit;
        *end += 1;
    }
    let (mut start, mut by_pad) = (0, vec![digits[0]; PADS_PER_SECTOR]);
    for end in ends {
        sort_bin(
            &mut sorted[std::mem::replace(&mut start, end)..end],
            &mut by_pad,
        );
    }
    *digits = sorted;
}

fn sort_bin(digits: &mut [Digit], by_pad: &mut [Digit]) {
    if digits.len() <= FEW || !sort_through(digits, by_pad) {
        digits.sort_by_key(|digit| digit.cell.pad.row() << 8 | digit.cell.pad.pad());
    }
}

/// False, with the digits as they were, if a pad has two.
fn sort_through(digits: &mut [Digit], by_pad: &mut [Digit]) -> bool {
    let mut present = [0_u64; PADS_PER_SECTOR.div_ceil(64)];
    for digit in digits.iter() {
        let index = digit.cell.pad.index_in_sector();
        if present[index / 64] >> (index % 64) & 1 == 1 {
            return false;
        }
        present[index / 64] |= 1 << (index % 64);
        by_pad[index] = *digit;
    }
    let mut next = 0;
    for (word, mut bits) in present.into_iter().enumerate() {
        while bits != 0 {
            digits[next] = by_pad[64 * word + bits.trailing_zeros() as usize];
            next += 1;
            bits &= bits - 1;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tpc::{Cell, Pad};

    #[test]
    fn it_equals_a_stable_comparison_sort() {
        let pads: Vec<Pad> = [0, 35].into_iter().flat_map(Pad::in_sector).collect();
        // Sparse, a few to a bin, many to a bin, and so many that cells repeat.
        for (count, bins) in [(50, 100_000), (900, 100), (20_000, 7), (70_000, 2)] {
            let digit = |i: usize| Digit {
                cell: Cell {
                    pad: pads[i * 7919 % pads.len()],
                    time: (i * 104_729 % bins) as u32,
                },
                adc: (i % 4093) as u16,
            };
            let mut digits: Vec<Digit> = (0..count).map(digit).collect();
            let mut expected = digits.clone();
            expected.sort_by_key(|digit| digit.cell);
            sort_by_cell(&mut digits);
            assert!(digits == expected, "{count} digits");
        }
    }
}
