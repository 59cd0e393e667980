//! From an FRD file to one subdetector's items. Decides which unit a failed checksum costs.

use std::num::NonZeroU64;
use std::ops::RangeInclusive;

use pulsegate_kernels::Event;

use super::frd::{FrdReader, Integrity};
use super::slink::{Fragment, Splitter};
use crate::log::Place;
use crate::{Contents, EventReader, Log, Result, Source, Survey};

/// Turns one subdetector's fragments into items.
pub(crate) trait Decoder: Send {
    type Item;
    /// At most 128.
    const FEDS: RangeInclusive<u16>;

    fn begin_event(&mut self, event: &Event) -> Result<()>;

    /// Of a fragment that is not verified, only parts with a good checksum of their own may be kept, and
    /// the loss must be counted.
    fn decode(
        &mut self,
        fragment: Fragment,
        place: Place,
        items: &mut Vec<Self::Item>,
    ) -> Result<()>;

    /// Appends what was held back.
    fn end_event(&mut self, _items: &mut Vec<Self::Item>) {}
}

pub(crate) struct RawEvents<D> {
    frd: FrdReader,
    splitter: Splitter,
    decoder: D,
    log: Log,
}

impl<D> RawEvents<D> {
    pub fn open(source: Source, decoder: D, log: &Log) -> Result<Self> {
        Ok(Self {
            frd: FrdReader::open(source, log)?,
            splitter: Splitter::default(),
            decoder,
            log: log.clone(),
        })
    }
}

impl<D: Decoder> EventReader<D::Item> for RawEvents<D> {
    fn contents(&self) -> Contents {
        Contents {
            runs: true,
            digis: true,
            ..Contents::default()
        }
    }

    fn survey(&mut self, part_bytes: NonZeroU64) -> Result<Survey> {
        self.frd.survey(self.contents(), part_bytes)
    }

    fn read_event(&mut self, items: &mut Vec<D::Item>) -> Result<Option<Event>> {
        let Some(raw) = self.frd.next()? else {
            return Ok(None);
        };
        let (log, payload) = (&self.log, raw.payload.as_chunks().0);
        let pieces = self.splitter.split(payload);
        let is_blamed = raw.integrity == Integrity::ChecksumFailed;
        if is_blamed && pieces.iter().all(|piece| piece.is_verified()) {
            log.damage(
                "event_checksum",
                raw.place,
                "the CRC-32C fails; the event is dropped",
            );
            return Ok(Some(raw.event));
        }
        self.decoder.begin_event(&raw.event)?;
        let (mut seen, mut foreign) = (0_u128, 0);
        for piece in &pieces {
            let place = raw.place.after(piece.offset());
            let is_counted = raw.integrity == Integrity::Partial;
            let Some(fragment) = piece.fragment(payload) else {
                if !is_counted {
                    log.damage(
                        "fragment_header",
                        place,
                        "words that are no fragment are dropped",
                    );
                }
                continue;
            };
            let place = place.of("FED", fragment.fed);
            if !fragment.has_right_length {
                if !is_counted {
                    log.damage("fragment_length", place, "the trailer's length is wrong");
                }
                if !fragment.is_verified {
                    continue;
                }
            }
            if !D::FEDS.contains(&fragment.fed) {
                foreign += 1;
                if is_blamed && !fragment.is_verified {
                    log.damage("fragment_checksum", place, "the CRC-16 fails");
                }
                continue;
            }
            let bit = u128::from(fragment.is_verified) << (fragment.fed - D::FEDS.start());
            if seen & bit != 0 {
                log.damage(
                    "fragment_twice",
                    place,
                    "a second fragment of this FED is dropped",
                );
                continue;
            }
            seen |= bit;
            self.decoder.decode(fragment, place, items)?;
        }
        self.decoder.end_event(items);
        log.skip("other_fragment", foreign);
        Ok(Some(raw.event))
    }
}
