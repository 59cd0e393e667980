//! Decides which unit a failed checksum costs.

use super::container::Integrity;
use super::slink::{Fragment, Piece};
use crate::log::Place;
use crate::{Log, Result};

/// An event that is cut into pieces.
pub(crate) struct CutEvent<'a> {
    pub facts: EventFacts,
    /// Those of the subdetector.
    pub own: Vec<Piece<'a>>,
    pub place: Place<'a>,
}

/// What is known of an event apart from the subdetector's pieces.
#[derive(Clone, Copy)]
pub(crate) struct EventFacts {
    pub(super) integrity: Integrity,
    /// And intact.
    pub(super) is_simulated: bool,
    pub(super) others: usize,
    /// They are checked only if the event's checksum fails.
    pub(super) others_are_sound: bool,
}

impl EventFacts {
    pub fn may_be_unsealed(self, piece: &Piece) -> bool {
        self.is_simulated && !piece.reports_error()
    }
}

impl<'a> CutEvent<'a> {
    /// Of invented fragments that lie back to back.
    pub fn intact(fragments: &'a [u8]) -> Self {
        let integrity = Integrity::Verified;
        Self {
            facts: EventFacts {
                integrity,
                is_simulated: false,
                others: 0,
                others_are_sound: true,
            },
            own: super::split::split(fragments, integrity, |_| true),
            place: Place::new("simulated data", 0),
        }
    }

    /// Counts the pieces that are lost, and hands `decode` each of the others with its position.
    pub fn judge<E>(
        &self,
        crcs_hold: &[bool],
        log: &Log,
        mut decode: impl FnMut(usize, Fragment<'a>, Place) -> Result<(), E>,
    ) -> Result<(), E> {
        let (integrity, place) = (self.facts.integrity, self.place);
        let own = self.own.iter().zip(crcs_hold).map(|(piece, &crc_holds)| {
            let may_be_unsealed = self.facts.may_be_unsealed(piece);
            (piece, piece.fragment(crc_holds, may_be_unsealed))
        });
        let own = Vec::from_iter(own);

        let is_sound = |fragment: &Option<Fragment>| {
            fragment.is_some_and(|f| f.is_verified && f.has_right_length)
        };
        if integrity == Integrity::ChecksumFailed
            && own.iter().all(|(_, fragment)| is_sound(fragment))
        {
            if self.facts.others_are_sound {
                let detail = "the CRC-32C fails; the event is dropped";
                log.damage("event_checksum", place, detail);
                return Ok(());
            }
            let detail = "the CRC-32C fails; the fragments whose own checksums hold are kept";
            log.damage("event_checksum", place, detail);
        }

        let is_counted = matches!(integrity, Integrity::Partial | Integrity::Cut);
        let mut seen = Vec::new();
        for (index, (piece, fragment)) in own.into_iter().enumerate() {
            let place = place.after(piece.offset);
            let place = piece.fed.map_or(place, |fed| place.of("FED", fed));
            let Some(fragment) = fragment else {
                if !is_counted {
                    let detail = "words that are no fragment are dropped";
                    log.damage("fragment_header", place, detail);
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
                    let detail = "a second fragment of this FED is dropped";
                    log.damage("fragment_twice", place, detail);
                    continue;
                }
                seen.push(fragment.fed);
            }
            decode(index, fragment, place)?;
        }
        log.skip("other_fragment", self.facts.others as u64);
        Ok(())
    }
}
