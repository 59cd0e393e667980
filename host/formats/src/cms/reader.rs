//! From a container's events to one subdetector's items. Decides which unit a failed checksum costs.

use std::num::NonZeroU64;
use std::ops::RangeInclusive;

use pulsegate_kernels::Event;

use super::container::{Container, Fragments, Integrity, RawEvent};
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
        let is_empty = source.peek(1)?.is_empty();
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
        let Self {
            container,
            verifier,
            decoder,
            log,
            ..
        } = self;
        let is_local_run = container.is_local_run();
        let Some(RawEvent {
            mut event,
            is_simulated,
            integrity,
            fragments,
            place,
        }) = container.next()?
        else {
            return Ok(None);
        };
        let pieces = match fragments {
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
            ..place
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
        let own = own
            .iter()
            .map(|piece| (piece, verifier.fragment(piece, is_simulated && is_intact)));
        let own = Vec::from_iter(own);

        let is_sound = |fragment: &Option<Fragment>| {
            fragment.is_some_and(|f| f.is_verified && f.has_right_length)
        };
        if integrity == Integrity::ChecksumFailed
            && own.iter().all(|(_, fragment)| is_sound(fragment))
        {
            if others.iter().all(|piece| verifier.verifies(piece)) {
                log.damage(
                    "event_checksum",
                    place,
                    "the CRC-32C fails; the event is dropped",
                );
                return Ok(Some(event));
            }
            let detail = "the CRC-32C fails; the fragments whose own checksums hold are kept";
            log.damage("event_checksum", place, detail);
        }

        let is_counted = matches!(integrity, Integrity::Partial | Integrity::Cut);
        let mut seen = Vec::new();
        for (piece, fragment) in own {
            let place = place.after(piece.offset);
            let place = piece.fed.map_or(place, |fed| place.of("FED", fed));
            let Some(fragment) = fragment else {
                if !is_counted {
                    log.damage(
                        "fragment_header",
                        place,
                        "words that are no fragment are dropped",
                    );
                }
                continue;
            };
            if !fragment.has_right_length {
                if !is_counted {
                    log.damage("fragment_length", place, "the trailer's length is wrong");
                }
                if !fragment.is_verified {
                    continue;
                }
            }
            if fragment.is_verified || fragment.may_be_unsealed {
                if seen.contains(&fragment.fed) {
                    log.damage(
                        "fragment_twice",
                        place,
                        "a second fragment of this FED is dropped",
                    );
                    continue;
                }
                seen.push(fragment.fed);
            }
            decoder.decode(fragment, place, items)?;
        }
        decoder.end_event(items);
        log.skip("other_fragment", others.len() as u64);
        Ok(Some(event))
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
            take(
                raw.event,
                super::streamer::pack_message(&raw.event, raw.is_simulated, pieces),
            );
        }
    }
    Ok(())
}
