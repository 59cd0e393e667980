//! From uHTR payloads to digis, in order of detid.

use std::ops::RangeInclusive;
use std::sync::Arc;

use pulsegate_kernels::Event;
use pulsegate_kernels::hcal::{Digi, Words};

use super::amc13::{self, Payload};
use super::electronics::ElectronicsMap;
use crate::bits::set_bits;
use crate::cms::{Decoder, Fragment};
use crate::intervals::Catalogue;
use crate::log::Place;
use crate::{Log, Result};

/// Simulation fills a payload's last word with this, which looks like a channel without samples.
const SIMULATED_FILL: u16 = 0xd07f;

/// The words before the next channel header. Looks at four at a time.
#[inline]
fn data_words(words: &[u16]) -> usize {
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
    end: u32,
    presamples: Option<u8>,
}

pub(super) struct Unpacker {
    maps: Arc<Catalogue<ElectronicsMap>>,
    map: Option<Arc<ElectronicsMap>>,
    all_channels: bool,
    log: Log,
    /// The channel data of this event's payloads.
    words: Vec<u16>,
    /// By rank, and valid where `present` has a bit.
    waiting: Vec<Waiting>,
    present: Vec<u64>,
}

impl Unpacker {
    pub fn new(maps: Arc<Catalogue<ElectronicsMap>>, all_channels: bool, log: &Log) -> Self {
        Self {
            maps,
            map: None,
            all_channels,
            log: log.clone(),
            words: Vec::new(),
            waiting: Vec::new(),
            present: Vec::new(),
        }
    }

    /// Gives the numbers of unmapped channels and of those that are not Mahi's.
    fn read_channels(&mut self, payload: &Payload, place: Place) -> (u64, u64) {
        let map = self.map.as_ref().expect("an event has begun");
        let (inputs, mut end) = (map.inputs(payload.card), self.words.len());
        self.words
            .extend(payload.data.iter().map(|&word| u16::from_le_bytes(word)));
        let (mut unmapped, mut foreign) = (0, 0);
        while let Some(&header) = self.words.get(end) {
            let start = end;
            end += 1 + data_words(&self.words[start + 1..]);
            let flavor = (header >> 12) ^ 8;
            let input = match flavor {
                0..=3 => header & 0xff,
                5 if header != SIMULATED_FILL || end > start + 1 => {
                    (header & 0x7c) << 1 | header & 3
                }
                _ => continue,
            };
            let Some(rank) = inputs[usize::from(input)].map(|rank| rank as usize) else {
                unmapped += 1;
                continue;
            };
            let detid = map.detids()[rank].0;
            let is_mahis = matches!((flavor, detid >> 25 & 7), (3 | 5, 1) | (0 | 1 | 5, 2));
            let (flags, bit) = (&mut self.present[rank / 64], 1 << (rank % 64));
            if !is_mahis && !self.all_channels {
                foreign += 1;
            } else if *flags & bit != 0 {
                let detail = format_args!("channel {detid} comes again; the first is kept");
                self.log
                    .damage("channel_twice", place.after(payload.offset), detail);
            } else {
                *flags |= bit;
                self.waiting[rank] = Waiting {
                    start: start as u32,
                    end: end as u32,
                    presamples: (flavor == 5).then_some(payload.presamples),
                };
            }
        }
        (unmapped, foreign)
    }
}

impl Decoder for Unpacker {
    type Item = Digi;
    const FEDS: RangeInclusive<u16> = 1100..=1199;

    fn begin_event(&mut self, event: &Event) -> Result<()> {
        let channels = self
            .map
            .insert(self.maps.covering_or_base(event)?)
            .detids()
            .len();
        self.waiting.resize(channels, Waiting::default());
        self.present.clear();
        self.present.resize(channels.div_ceil(64), 0);
        self.words.clear();
        Ok(())
    }

    fn decode(&mut self, fragment: Fragment, place: Place, _: &mut Vec<Digi>) -> Result<()> {
        for payload in amc13::payloads(fragment, place, &self.log) {
            if payload.has_channels {
                let (unmapped, foreign) = self.read_channels(&payload, place);
                self.log.skip("unmapped_channel", unmapped);
                self.log.skip("other_channel", foreign);
            }
        }
        Ok(())
    }

    fn end_event(&mut self, digis: &mut Vec<Digi>) {
        let detids = self.map.as_ref().expect("an event has begun").detids();
        // With this much room behind it, every ordinary digi is one copy of a fixed size.
        self.words.extend([0; 12]);
        for (block, &flags) in self.present.iter().enumerate() {
            // An exact count lets each digi be built in its place.
            let mut bits = set_bits(flags);
            digis.extend((0..flags.count_ones()).map(|_| {
                let rank = 64 * block + bits.next().unwrap_or(0);
                let waiting = self.waiting[rank];
                let (start, end) = (waiting.start as usize, waiting.end as usize);
                let words = match self.words[start..].first_chunk() {
                    Some(&inline) if end - start <= 12 => {
                        Words::from_buf_and_len(inline, end - start)
                    }
                    _ => Words::from_slice(&self.words[start..end]),
                };
                Digi {
                    detid: detids[rank],
                    presamples: waiting.presamples,
                    words,
                }
            }));
        }
    }
}
