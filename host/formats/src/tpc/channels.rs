//! From the masks of a block's links to its pads. No branch depends on a mask, since few would be
//! predicted.

use super::cabling::{FECS, LINK_CHANNELS, UNCONNECTED, Wiring};
use super::page::Flaw;

/// A link's mask has a byte for each group of channels.
pub(super) const GROUPS: usize = LINK_CHANNELS / 8;
/// In one block.
const MOST_LINKS: usize = 15;
/// More than a link needs, so that no position in it has to be checked.
const ROOM: usize = 128 + 8;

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
    listed: [u16; MOST_LINKS * LINK_CHANNELS + ROOM],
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

    /// `mask` gives the byte of each group in turn.
    #[inline(always)]
    pub fn add_link(&mut self, fec: u8, mut mask: impl FnMut(usize) -> u8) -> Result<(), Flaw> {
        if usize::from(fec) >= FECS {
            return Err(Flaw::NO_PAD);
        }
        let (mut starts, mut added) = ([0; GROUPS], 0);
        let bytes: [_; GROUPS] = std::array::from_fn(|group| {
            let byte = usize::from(mask(group));
            starts[group] = added;
            added += usize::from(SET_BITS.1[byte]);
            byte
        });
        let room = &mut self.listed[self.count..][..ROOM];
        for group in 0..GROUPS {
            let first = (usize::from(fec) * LINK_CHANNELS + 8 * group) as u16;
            let channels = SET_BITS.0[bytes[group]].map(|bit| first + bit);
            room[starts[group] % 128..][..8].copy_from_slice(&channels);
        }
        self.count += added;
        Ok(())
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
        match pads[first..].contains(&UNCONNECTED) {
            true => Err(Flaw::NO_PAD),
            false => Ok(()),
        }
    }
}
