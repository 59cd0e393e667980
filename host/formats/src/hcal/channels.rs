//! From uHTR payloads to digis, in order of detid.

use std::ops::Range;

use pulsegate_kernels::hcal::{Digi, SAMPLES, Words};

use super::amc13::{self, Payload};
use super::electronics::ElectronicsMap;
use super::verdict::{Kept, count_repeat, count_strangers};
use crate::Log;
use crate::bits::set_bits;
use crate::cms::Fragment;
use crate::log::Place;

/// Simulation fills a payload's last word with this, which looks like a channel without samples.
const SIMULATED_FILL: u16 = 0xd07f;

/// The words that a digi holds without an allocation.
const INLINE: usize = 12;

/// The words before the next channel header. Looks at four at a time.
#[inline]
fn data_words(words: &[u16]) -> usize {
    // A branch that is always right lets the next channel start before this one is measured.
    if let Some((usual, [next, ..])) = words.split_first_chunk::<SAMPLES>()
        && (usual.iter().fold(!next, |all, word| all | word)) >> 15 == 0
    {
        return SAMPLES;
    }
    let (fours, rest) = words.as_chunks::<4>();
    for (index, four) in fours.iter().enumerate() {
        let packed = four
            .iter()
            .rfold(0, |all, &word| all << 16 | u64::from(word));
        if let headers @ 1.. = packed & 0x8000_8000_8000_8000 {
            return 4 * index + headers.trailing_zeros() as usize / 16;
        }
    }
    4 * fours.len() + rest.iter().take_while(|&word| word >> 15 == 0).count()
}

/// Where a channel's words wait, so that sorting moves nothing.
#[derive(Clone, Copy, Default)]
struct Waiting {
    start: u32,
    /// Up to [`INLINE`].
    length: u8,
    presamples: Option<u8>,
}

/// The channels of one event.
#[derive(Default)]
pub(super) struct Channels {
    /// Also those that Mahi does not fit.
    pub keeps_all: bool,
    /// The channel data of its payloads.
    words: Vec<u16>,
    /// By rank, and valid where `present` has a bit.
    waiting: Vec<Waiting>,
    present: Vec<u64>,
    /// The rank and the further words of each channel with more than [`INLINE`].
    long: Vec<(usize, Range<usize>)>,
}

impl Channels {
    pub fn add(&mut self, map: &ElectronicsMap, fragment: Fragment, place: Place, log: &Log) {
        self.waiting.resize(map.detids().len(), Waiting::default());
        self.present.resize(map.detids().len().div_ceil(64), 0);
        for kept in amc13::examine(fragment).verdict(fragment, place, log) {
            self.add_payload(map, kept, log);
        }
    }

    fn add_payload(
        &mut self,
        map: &ElectronicsMap,
        (card, place, payload): Kept<Payload>,
        log: &Log,
    ) {
        let (inputs, mut end, all_channels) = (map.inputs(card), self.words.len(), self.keeps_all);
        self.words
            .extend(payload.data.iter().map(|&word| u16::from_le_bytes(word)));
        let (mut unmapped, mut foreign) = (0, 0);
        let words = &self.words[..];
        let waiting = &mut self.waiting[..];
        let present = &mut self.present[..];
        while let Some(&header) = words.get(end) {
            let start = end;
            end += 1 + data_words(&words[start + 1..]);
            let flavor = (header >> 12) ^ 8;
            let input = match flavor {
                0..=3 => header & 0xff,
                5 if header != SIMULATED_FILL || end > start + 1 => {
                    (header & 0x7c) << 1 | header & 3
                }
                _ => continue,
            };
            let Some(input) = inputs[usize::from(input)] else {
                unmapped += 1;
                continue;
            };
            let rank = input.rank();
            let (flags, bit) = (&mut present[rank / 64], 1 << (rank % 64));
            if !input.is_fitted(flavor) && !all_channels {
                foreign += 1;
            } else if *flags & bit != 0 {
                count_repeat(map.detids()[rank].0, place, log);
            } else {
                *flags |= bit;
                if end - start > INLINE {
                    self.long.push((rank, start + INLINE..end));
                }
                waiting[rank] = Waiting {
                    start: start as u32,
                    length: INLINE.min(end - start) as u8,
                    presamples: (flavor == 5).then_some(payload.presamples),
                };
            }
        }
        count_strangers(unmapped, foreign, log);
    }

    /// Appends them, and is empty again.
    pub fn finish(&mut self, map: &ElectronicsMap, digis: &mut Vec<Digi>) {
        let detids = map.detids();
        // With this much room behind it, every ordinary digi is one copy of a fixed size.
        self.words.extend([0; INLINE]);
        let (words, waiting, first) = (&self.words[..], &self.waiting[..], digis.len());
        digis.reserve(
            self.present
                .iter()
                .map(|flags| flags.count_ones() as usize)
                .sum(),
        );
        for (block, &flags) in self.present.iter().enumerate() {
            digis.extend(set_bits(flags).map(move |bit| {
                let rank = 64 * block + bit;
                let Waiting {
                    start,
                    length,
                    presamples,
                } = waiting[rank];
                let detid = detids[rank];
                let inline = words[start as usize..]
                    .first_chunk()
                    .expect("room was made");
                let words = Words::from_buf_and_len(*inline, INLINE.min(length.into()));
                Digi {
                    detid,
                    presamples,
                    words,
                }
            }));
        }
        for (rank, rest) in self.long.drain(..) {
            let place = digis[first..].partition_point(|digi| digi.detid < detids[rank]);
            digis[first + place].words.extend_from_slice(&words[rest]);
        }
        self.present.clear();
        self.words.clear();
    }
}
