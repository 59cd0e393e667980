//! From a container's events to one subdetector's items.

use std::num::NonZeroU64;
use std::ops::RangeInclusive;

use pulsegate_kernels::Event;

use super::container::{Container, Fragments, Integrity};
use super::judge::{CutEvent, EventFacts};
use super::open::{Opened, open};
use super::slink::{Fragment, Piece, Verifier};
use super::{split, trigger};
use crate::log::Place;
use crate::{Contents, Error, EventReader, InputOptions, Log, Result, Source, Survey};

/// FED ids that CMS has given to no system, and that test stands use.
const UNASSIGNED: [RangeInclusive<u16>; 2] = [931..=1021, 1500..=2814];

/// Turns one subdetector's fragments into items.
pub(crate) trait Decoder: Send {
    type Item;
    const FEDS: RangeInclusive<u16>;

    fn begin_event(&mut self, event: &Event);

    /// Whether a fragment of a FED outside [`Self::FEDS`] is from a test stand of this subdetector.
    fn adopts(&mut self, _piece: &Piece) -> Result<bool> {
        Ok(false)
    }

    /// Sees each event's own pieces and the others, and may give a cause to refuse the file.
    fn screen(&mut self, _own: &[Piece], _others: &[Piece]) -> Option<&'static str> {
        None
    }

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
    container: Box<dyn Container>,
    verifier: Verifier,
    decoder: D,
    /// The file has no bytes, and so needs none of the conditions of digis.
    is_empty: bool,
    log: Log,
}

impl<D> RawEvents<D> {
    pub fn open(
        mut source: Source,
        decoder: D,
        options: &InputOptions,
        log: &Log,
    ) -> Result<Opened<Self>> {
        let is_empty = !source.is_handed() && source.peek(1)?.is_empty();
        Ok(match open(source, options, log)? {
            Opened::Table(source) => Opened::Table(source),
            Opened::Events(container) => Opened::Events(Self {
                container,
                verifier: Verifier::default(),
                decoder,
                is_empty,
                log: log.clone(),
            }),
        })
    }
}

impl<D: Decoder> EventReader<D::Item> for RawEvents<D> {
    fn contents(&self) -> Contents {
        Contents {
            runs: true,
            digis: !self.is_empty,
            ..Contents::default()
        }
    }

    fn survey(&mut self, part_bytes: NonZeroU64) -> Result<Survey> {
        self.container.survey(self.contents(), part_bytes)
    }

    fn read_event(&mut self, items: &mut Vec<D::Item>) -> Result<Option<Event>> {
        self.cut_next(|decoder, verifier, cut, log| {
            let crcs_hold = Vec::from_iter(cut.own.iter().map(|piece| verifier.crc_holds(piece)));
            cut.judge(&crcs_hold, log, |_, fragment, place| {
                decoder.decode(fragment, place, items)
            })?;
            decoder.end_event(items);
            Ok(())
        })
    }
}

impl<D: Decoder> RawEvents<D> {
    /// Hands `take` the next event's fragments. None of them has been checked.
    pub fn cut_next(
        &mut self,
        take: impl FnOnce(&mut D, &mut Verifier, CutEvent, &Log) -> Result<()>,
    ) -> Result<Option<Event>> {
        let (verifier, decoder) = (&mut self.verifier, &mut self.decoder);
        let is_local_run = self.container.is_local_run();
        let Some(raw) = self.container.next()? else {
            return Ok(None);
        };
        let (mut event, integrity) = (raw.event, raw.integrity);
        let pieces = match raw.fragments {
            Fragments::Joined(payload) => {
                split::split(payload, integrity, |fed| D::FEDS.contains(&fed))
            }
            Fragments::Apart(pieces) => pieces,
        };
        let is_intact = integrity == Integrity::Verified;
        trigger::complete(&mut event, &pieces, |piece| {
            is_intact || verifier.verifies(piece)
        });
        let place = Place {
            event: Some(event.number),
            ..raw.place
        };

        decoder.begin_event(&event);
        let (mut own, mut others) = (Vec::new(), Vec::new());
        for piece in pieces {
            let is_own = match piece.fed {
                Some(fed) if D::FEDS.contains(&fed) => true,
                Some(fed) if is_local_run || UNASSIGNED.iter().any(|ids| ids.contains(&fed)) => {
                    decoder.adopts(&piece)?
                }
                Some(_) => false,
                None => true,
            };
            if is_own { &mut own } else { &mut others }.push(piece);
        }
        if let Some(cause) = decoder.screen(&own, &others) {
            return Err(Error::in_file(place, cause));
        }
        let others_are_sound = integrity == Integrity::ChecksumFailed
            && others.iter().all(|piece| verifier.verifies(piece));
        let facts = EventFacts {
            integrity,
            is_simulated: raw.is_simulated && is_intact,
            others: others.len(),
            others_are_sound,
        };
        take(decoder, verifier, CutEvent { facts, own, place }, &self.log).map(|()| Some(event))
    }
}

/// The events of an EDM, local-run or streamer file, each as bytes that can be read alone.
pub(crate) fn excerpts(
    source: Source,
    options: &InputOptions,
    log: &Log,
    take: &mut dyn FnMut(Event, Vec<u8>),
) -> Result<()> {
    let Opened::Events(mut container) = open(source, options, log)? else {
        return Ok(());
    };
    while let Some(mut raw) = container.next()? {
        if let Fragments::Apart(pieces) = &raw.fragments {
            trigger::complete(&mut raw.event, pieces, |_| true);
            let message = super::streamer::pack_message(&raw.event, raw.is_simulated, pieces);
            take(raw.event, message);
        }
    }
    Ok(())
}
