//! From the masks of a block's links to its pads. No branch depends on a mask's bits, since few would be
//! predicted.

use super::cabling::{FECS, LINK_CHANNELS, UNCONNECTED, Wiring};
use super::page::Flaw;

/// A link's mask has a byte for each group of channels.
pub(super) const GROUPS: usize = LINK_CHANNELS / 8;
/// In one block.
const MOST_LINKS: usize = 15;
pub(super) const ALL_GROUPS: usize = (1 << GROUPS) - 1;
/// A link of a quiet detector seldom names more groups.
const FEW_GROUPS: usize = 3;
/// More than a block needs, and a power of two, so that no position has to be checked.
const ROOM: usize = (MOST_LINKS * LINK_CHANNELS + 1).next_power_of_two();

/// For each byte, the positions of its set bits, and how many there are.
static SET_BITS: ([[u16; 8]; 256], [u8; 256]) = {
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

/// The channels with a sample, as positions in their region's [`Wiring`].
pub(super) struct Channels<'a> {
    wiring: &'a Wiring,
    listed: [u16; ROOM + 8],
    count: usize,
}

impl<'a> Channels<'a> {
    pub fn new(wiring: &'a Wiring) -> Self {
        let (listed, count) = ([0; _], 0);
        Self {
            wiring,
            listed,
            count,
        }
    }

    /// `masks` starts with a byte for each bit of `groups`. Gives how many those are.
    #[inline(always)]
    pub fn add_link(&mut self, fec: u8, groups: usize, masks: [u8; GROUPS]) -> Result<usize, Flaw> {
        if usize::from(fec) >= FECS {
            return Err(Flaw::NO_PAD);
        }
        let named = usize::from(SET_BITS.1[groups & 0xff] + SET_BITS.1[groups >> 8 & 0xff]);
        match named {
            ..=FEW_GROUPS => self.add_groups::<FEW_GROUPS>(fec, groups, masks),
            _ => self.add_groups::<GROUPS>(fec, groups, masks),
        }
        Ok(named)
    }

    #[inline(always)]
    fn add_groups<const MOST: usize>(&mut self, fec: u8, mut groups: usize, masks: [u8; GROUPS]) {
        let mut count = self.count;
        for &mask in &masks[..MOST] {
            let first = u16::from(fec) * LINK_CHANNELS as u16 + 8 * groups.trailing_zeros() as u16;
            let channels = SET_BITS.0[usize::from(mask)].map(|bit| first + bit);
            self.listed[count % ROOM..][..8].copy_from_slice(&channels);
            count += usize::from(groups != 0) * usize::from(SET_BITS.1[usize::from(mask)]);
            groups &= groups.wrapping_sub(1);
        }
        self.count = count;
    }

    /// Ends a block.
    #[inline(always)]
    pub fn move_to(&mut self, pads: &mut Vec<u16>) -> Result<(), Flaw> {
        let (listed, first) = (&self.listed[..std::mem::take(&mut self.count)], pads.len());
        pads.extend(
            listed
                .iter()
                .map(|&channel| self.wiring[usize::from(channel)]),
        );
        match pads[first..]
            .iter()
            .fold(false, |any, &pad| any | (pad == UNCONNECTED))
        {
            true => Err(Flaw::NO_PAD),
            false => Ok(()),
        }
    }
}
