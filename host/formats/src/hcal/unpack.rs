//! From uHTR payloads to digis, in order of detid.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use pulsegate_kernels::Event;
use pulsegate_kernels::hcal::{Digi, SAMPLES, Words};

use super::amc13::{self, Payload};
use super::electronics::ElectronicsMap;
use crate::bits::set_bits;
use crate::cms::{Decoder, Fragment, Piece};
use crate::conditions::Catalogue;
use crate::log::Place;
use crate::{Log, Result};

/// Simulation fills a payload's last word with this, which looks like a channel without samples.
const SIMULATED_FILL: u16 = 0xd07f;

const VME: RangeInclusive<u16> = 700..=731;
const VME_BARREL_AND_ENDCAPS: RangeInclusive<u16> = 700..=717;
const UTCA_HF: RangeInclusive<u16> = 1118..=1123;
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

pub(super) struct Unpacker {
    maps: Arc<Catalogue<ElectronicsMap>>,
    event: Event,
    /// The event's, once a fragment has needed it.
    map: Option<Arc<ElectronicsMap>>,
    /// An event has had µTCA data that stands for any VME data beside it.
    has_met_utca: bool,
    all_channels: bool,
    log: Log,
    /// The channel data of this event's payloads.
    words: Vec<u16>,
    /// By rank, and valid where `present` has a bit.
    waiting: Vec<Waiting>,
    present: Vec<u64>,
    /// The rank and the further words of each channel with more than [`INLINE`].
    long: Vec<(usize, Range<usize>)>,
}

impl Unpacker {
    pub fn new(maps: Arc<Catalogue<ElectronicsMap>>, all_channels: bool, log: &Log) -> Self {
        Self {
            maps,
            event: Event::default(),
            map: None,
            has_met_utca: false,
            all_channels,
            log: log.clone(),
            words: Vec::new(),
            waiting: Vec::new(),
            present: Vec::new(),
            long: Vec::new(),
        }
    }

    fn map(&mut self) -> Result<&ElectronicsMap> {
        if self.map.is_none() {
            let channels = self
                .map
                .insert(self.maps.covering_or_base(&self.event)?)
                .detids()
                .len();
            self.waiting.resize(channels, Waiting::default());
            self.present.resize(channels.div_ceil(64), 0);
        }
        Ok(self.map.as_ref().expect("it was just loaded"))
    }

    /// Gives the numbers of unmapped channels and of those that are not Mahi's.
    fn read_channels(&mut self, payload: &Payload, place: Place) -> (u64, u64) {
        let map = self.map.as_ref().expect("decoding loads it");
        let (inputs, mut end) = (map.inputs(payload.card), self.words.len());
        self.words
            .extend(payload.data.iter().map(|&word| u16::from_le_bytes(word)));
        let (mut unmapped, mut foreign) = (0, 0);
        let (words, waiting, present) = (
            &self.words[..],
            &mut self.waiting[..],
            &mut self.present[..],
        );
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
            let rank = input.rank as usize;
            let (flags, bit) = (&mut present[rank / 64], 1 << (rank % 64));
            if input.fitted_flavors >> flavor & 1 == 0 && !self.all_channels {
                foreign += 1;
            } else if *flags & bit != 0 {
                let detid = map.detids()[rank].0;
                let detail = format_args!("channel {detid} comes again; the first is kept");
                self.log
                    .damage("channel_twice", place.after(payload.offset), detail);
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
        (unmapped, foreign)
    }
}

impl Decoder for Unpacker {
    type Item = Digi;
    const FEDS: RangeInclusive<u16> = 1100..=1199;

    fn begin_event(&mut self, event: &Event) {
        (self.event, self.map) = (*event, None);
        self.present.clear();
        self.words.clear();
        self.long.clear();
    }

    fn adopts(&mut self, piece: &Piece) -> Result<bool> {
        let cards = amc13::cards_with_channels(piece.words());
        if cards.is_empty() || piece.fed.is_some_and(|fed| VME.contains(&fed)) {
            return Ok(false);
        }
        let map = self.map()?;
        Ok(cards.into_iter().any(|card| map.has(card)))
    }

    /// HO is read out by VME to this day, and HF changed to µTCA before HB and HE did.
    fn screen(&mut self, own: &[Piece], others: &[Piece]) -> Option<&'static str> {
        let is_in = |feds: RangeInclusive<u16>| {
            move |piece: &Piece| piece.fed.is_some_and(|fed| feds.contains(&fed))
        };
        let is_wanted = |piece: &Piece| self.all_channels || !is_in(UTCA_HF)(piece);
        self.has_met_utca |= own.iter().any(is_wanted);
        let wanted_vme = if own.is_empty() {
            VME
        } else {
            VME_BARREL_AND_ENDCAPS
        };
        (!self.has_met_utca && others.iter().any(is_in(wanted_vme))).then_some(
            "its HCAL data is VME (FEDs 700 to 731), and only µTCA is read; unpack it with CMSSW, and give \
            the digis as a table",
        )
    }

    fn decode(&mut self, fragment: Fragment, place: Place, _: &mut Vec<Digi>) -> Result<()> {
        self.map()?;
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
        let detids = self.map.as_ref().map_or(&[][..], |map| map.detids());
        // With this much room behind it, every ordinary digi is one copy of a fixed size.
        self.words.extend([0; INLINE]);
        let (words, waiting, first) = (&self.words[..], &self.waiting[..], digis.len());
        for (block, &flags) in self.present.iter().enumerate() {
            digis.extend(set_bits(flags).map(move |bit| {
                let rank = 64 * block + bit;
                let (
                    Waiting {
                        start,
                        length,
                        presamples,
                    },
                    detid,
                ) = (waiting[rank], detids[rank]);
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
    }
}
