//! Which of a fragment's payloads can be trusted, from what the host's parser or a card found in it.

use pulsegate_kernels::hcal::card::Uhtr;

use crate::Log;
use crate::cms::Fragment;
use crate::log::Place;

/// A descriptor's top byte when all is well: enabled, present, valid and with a good CRC.
pub(super) const HEALTHY: u8 = 0x0f;
const ENABLED: u8 = 0x08;
const PRESENT: u8 = 0x04;
const SEGMENTED: u8 = 0x30;

pub(super) fn is_usable(flags: u8) -> bool {
    flags & (ENABLED | PRESENT | SEGMENTED) == ENABLED | PRESENT
}

/// A payload, read at one length.
pub(super) struct Trial<P> {
    /// It ends before the fragment's two trailers.
    pub is_inside: bool,
    /// It ends with the fragment.
    pub is_flush: bool,
    /// `None` in simulated data, which has no CRC.
    pub crc_holds: Option<bool>,
    /// Its own header names the card of its descriptor.
    pub is_in_place: bool,
    pub payload: P,
}

impl<P> Trial<P> {
    /// Needs no outer checksum or length to be believed.
    pub fn proves_itself(&self) -> bool {
        self.is_inside && self.crc_holds == Some(true) && self.is_in_place
    }
}

/// What lies behind one descriptor. A payload that cannot be read at a length is `None`.
pub(super) struct Finding<P> {
    pub flags: u8,
    pub card: Uhtr,
    /// In bytes, from the start of the fragment.
    pub offset: usize,
    pub at_stated_length: Option<Trial<P>>,
    /// It is tried only if the first cannot be believed.
    pub at_own_length: Option<Option<Trial<P>>>,
}

pub(super) struct Findings<P> {
    /// Too short for its descriptors.
    pub is_short: bool,
    /// The descriptors' lengths fill it.
    pub adds_up: bool,
    pub block_crc_holds: Option<bool>,
    pub cards: Vec<Finding<P>>,
}

/// A payload that is kept, with its card and its place.
pub(super) type Kept<'a, P> = (Uhtr, Place<'a>, P);

impl<P> Findings<P> {
    pub fn short() -> Self {
        Self {
            is_short: true,
            adds_up: false,
            block_crc_holds: None,
            cards: Vec::new(),
        }
    }

    /// CMSSW's simulation writes no AMC13 trailer, and lays the S-Link trailer over the last card's. It
    /// seals no card.
    fn is_simulated(&self) -> bool {
        let fits = |(position, card): (usize, &Finding<P>)| {
            let is_unsealed = |t: &Trial<P>| {
                if position == 0 {
                    t.is_flush
                } else {
                    t.is_inside && t.crc_holds.is_none()
                }
            };
            card.flags & HEALTHY == HEALTHY
                && card.at_stated_length.as_ref().is_some_and(is_unsealed)
                && !card
                    .at_own_length
                    .iter()
                    .flatten()
                    .any(Trial::proves_itself)
        };
        !self.cards.is_empty() && self.cards.iter().rev().enumerate().all(fits)
    }

    /// The payloads that can be trusted. All others are counted.
    pub fn verdict<'a>(self, fragment: Fragment, place: Place<'a>, log: &Log) -> Vec<Kept<'a, P>> {
        if self.is_short {
            // A header and a trailer alone are a FED with nothing to say.
            if fragment.words.len() > 2 || !(fragment.is_verified || fragment.may_be_unsealed) {
                log.damage("fragment_length", place, "too short for its AMC13 header");
            }
            return Vec::new();
        }
        if fragment.may_be_unsealed && self.is_simulated() {
            let keep = |card: Finding<P>| {
                Some((
                    card.card,
                    place.after(card.offset),
                    card.at_stated_length?.payload,
                ))
            };
            return self.cards.into_iter().filter_map(keep).collect();
        }
        let is_verified = fragment.is_verified && self.block_crc_holds != Some(false);
        let (mut kept, mut losses) = (Vec::new(), Vec::new());
        for Finding {
            flags,
            card,
            offset,
            at_stated_length,
            at_own_length,
        } in self.cards
        {
            let has_stated_length = at_own_length.is_none();
            let mut trial = match at_own_length {
                Some(trial) => trial.filter(Trial::proves_itself),
                None => at_stated_length.filter(|trial| trial.is_inside),
            };
            let mut fault = if flags & ENABLED == 0 {
                log.skip("disabled_card", 1);
                None
            } else if flags & PRESENT == 0 {
                Some(("card_absent", "is enabled but sent nothing"))
            } else if flags & SEGMENTED != 0 {
                Some(("card_segmented", "is segmented, and dropped"))
            } else {
                judge(&mut trial, flags, has_stated_length)
            };
            if !is_verified && trial.take_if(|trial| !trial.proves_itself()).is_some() {
                fault = Some((
                    "card_unverified",
                    "cannot be told from the damage, and is dropped",
                ));
            }
            losses.extend(fault.map(|(cause, what)| (cause, what, card, offset)));
            kept.extend(trial.map(|trial| (card, place.after(offset), trial.payload)));
        }
        if !is_verified && !losses.iter().any(|&(cause, ..)| cause == "card_checksum") {
            let detail = "its checksum fails, or the link reports an error; it is dropped";
            log.damage("fragment_checksum", place, detail);
            return Vec::new();
        }
        if !self.adds_up && !losses.iter().any(|&(cause, ..)| cause == "card_length") {
            log.damage("card_length", place, "the cards' lengths do not add up");
        }
        for (cause, what, Uhtr { crate_id, slot }, offset) in losses {
            let detail = format_args!("the card in crate {crate_id}, slot {slot} {what}");
            log.damage(cause, place.after(offset), detail);
        }
        kept
    }
}

/// Drops a payload that cannot be used, and names its fault.
fn judge<P>(
    trial: &mut Option<Trial<P>>,
    flags: u8,
    has_stated_length: bool,
) -> Option<(&'static str, &'static str)> {
    let (is_kept, fault) = match trial {
        None => (false, ("card_length", "has a wrong length, and is dropped")),
        Some(_) if !has_stated_length => (true, ("card_length", "has a wrong length")),
        Some(t) if t.crc_holds == Some(false) => {
            (false, ("card_checksum", "fails its CRC-32, and is dropped"))
        }
        Some(t) if flags != HEALTHY => (t.proves_itself(), ("card_error", "is marked as in error")),
        Some(_) => return None,
    };
    trial.take_if(|_| !is_kept);
    Some(fault)
}

pub(super) fn count_repeat(detid: u32, place: Place, log: &Log) {
    log.damage(
        "channel_twice",
        place,
        format_args!("channel {detid} comes again; the first is kept"),
    );
}

/// Of one payload: the channels that the map lacks, and those that are not Mahi's.
pub(super) fn count_strangers(unmapped: u64, foreign: u64, log: &Log) {
    log.skip("unmapped_channel", unmapped);
    log.skip("other_channel", foreign);
}
