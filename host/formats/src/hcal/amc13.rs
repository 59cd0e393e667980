//! The AMC13 block in a fragment, and the uHTR payloads in that block.

use nom::Parser;
use nom::multi::count;

use super::electronics::Card;
use crate::Log;
use crate::cms::{Fragment, Trigger, Word, bits, crc32, word};
use crate::log::Place;

/// A descriptor's top byte when all is well: enabled, present, valid and with a good CRC.
const HEALTHY: u8 = 0x0f;
const ENABLED: u8 = 0x08;
const PRESENT: u8 = 0x04;
const SEGMENTED: u8 = 0x30;
/// The payload format that holds channels.
const CHANNELS: u32 = 1;

struct Descriptor {
    flags: u8,
    words: usize,
    card: Card,
}

/// The descriptors, and all from the first payload on.
fn block(input: &[u8]) -> nom::IResult<&[u8], Vec<Descriptor>> {
    let (input, (_, header)) = (word, word).parse(input)?;
    let descriptor = word.map(|word| Descriptor {
        flags: bits(word, 56, 7) as u8,
        words: bits(word, 32, 24) as usize,
        card: Card {
            crate_id: word as u8,
            slot: bits(word, 16, 4) as u8,
        },
    });
    count(descriptor, bits(header, 52, 4) as usize).parse(input)
}

/// One card's data.
pub(super) struct Payload<'a> {
    pub card: Card,
    pub presamples: u8,
    pub has_channels: bool,
    /// Between the two header words and the trailer.
    pub data: &'a [[u8; 2]],
    /// In bytes, from the start of the fragment.
    pub offset: usize,
    /// `None` in simulated data, which has no CRC.
    crc_holds: Option<bool>,
    /// Its own header names the card of its descriptor.
    is_in_place: bool,
}

/// `None` for a CRC of 0. The CRC is the upper half of the last word, and covers all before it.
fn crc_holds(words: &[Word]) -> Option<bool> {
    let (covered, stored) = words.as_flattened().split_last_chunk()?;
    Some(u32::from_le_bytes(*stored))
        .filter(|&crc| crc != 0)
        .map(|crc| crc == crc32(covered))
}

impl<'a> Payload<'a> {
    fn new(words: &'a [Word], card: Card, offset: usize) -> Option<Self> {
        let [_, header, data @ .., _] = words else {
            return None;
        };
        let header = u64::from_le_bytes(*header);
        Some(Self {
            card,
            presamples: bits(header, 12, 4) as u8,
            has_channels: bits(header, 44, 4) == CHANNELS,
            data: data.as_flattened().as_chunks().0,
            offset,
            crc_holds: crc_holds(words),
            is_in_place: names(header, card),
        })
    }

    /// Needs no outer checksum or length to be believed.
    fn proves_itself(&self) -> bool {
        self.crc_holds == Some(true) && self.is_in_place
    }
}

/// The cards whose payloads lie where the descriptors say, and hold channels.
pub(super) fn cards_with_channels(fragment: &[Word]) -> Vec<Card> {
    let (rest, descriptors) = block(fragment.as_flattened()).unwrap_or_default();
    let mut rest = rest.as_chunks().0;
    let card = |Descriptor { words, card, .. }| match rest.split_off(..words)? {
        [_, header, _, ..] => Some(u64::from_le_bytes(*header))
            .filter(|&header| names(header, card) && bits(header, 44, 4) == CHANNELS)
            .map(|_| card),
        _ => None,
    };
    descriptors.into_iter().filter_map(card).collect()
}

/// Whether a payload's second word is that of this card.
fn names(header: u64, card: Card) -> bool {
    bits(header, 0, 12) == u32::from(card.slot) << 8 | u32::from(card.crate_id)
}

/// CMSSW's simulation writes no AMC13 trailer, and lays the S-Link trailer over the last card's. It seals
/// no card. `None` for any other layout.
fn simulated_payloads<'a>(fragment: Fragment<'a>) -> Option<Vec<Payload<'a>>> {
    let (rest, descriptors) = block(fragment.words.as_flattened()).ok()?;
    let mut rest = rest.as_chunks().0;
    let mut payloads = Vec::new();
    for Descriptor { flags, words, card } in descriptors {
        let offset = 8 * (fragment.words.len() - rest.len());
        let payload = Payload::new(rest.split_off(..words)?, card, offset)?;
        let is_unsealed = payload.crc_holds.is_none() || rest.is_empty();
        payloads
            .push((is_unsealed && flags & (HEALTHY | SEGMENTED) == HEALTHY).then_some(payload)?);
    }
    rest.is_empty().then_some(payloads)
}

/// The payloads that can be trusted. All others are counted.
pub(super) fn payloads<'a>(fragment: Fragment<'a>, place: Place, log: &Log) -> Vec<Payload<'a>> {
    if let Some(payloads) = fragment
        .may_be_unsealed
        .then(|| simulated_payloads(fragment))
        .flatten()
    {
        return payloads;
    }
    let before_trailers = &fragment.words[..fragment.words.len().saturating_sub(2)];
    let is_verified = fragment.is_verified
        && crc_holds(&fragment.words[..fragment.words.len() - 1]) != Some(false);
    let Ok((rest, descriptors)) = block(before_trailers.as_flattened()) else {
        // A header and a trailer alone are a FED with nothing to say.
        if fragment.words.len() > 2 || !fragment.is_verified {
            log.damage("fragment_length", place, "too short for its AMC13 header");
        }
        return Vec::new();
    };
    let mut rest: &[Word] = rest.as_chunks().0;
    let lengths_add_up = descriptors.iter().map(|d| d.words).sum::<usize>() == rest.len();
    let (mut kept, mut losses) = (Vec::new(), Vec::new());
    for Descriptor { flags, words, card } in descriptors {
        let offset = 8 * (before_trailers.len() - rest.len());
        let take = |words| Payload::new(rest.get(..words)?, card, offset);
        let (mut length, mut payload) = (words, take(words));
        let mut fault = if flags & ENABLED == 0 {
            log.skip("disabled_card", 1);
            payload = None;
            None
        } else if flags & PRESENT == 0 {
            payload = None;
            Some(("card_absent", "is enabled but sent nothing"))
        } else if flags & SEGMENTED != 0 {
            payload = None;
            Some(("card_segmented", "is segmented, and dropped"))
        } else {
            if !lengths_add_up && !payload.as_ref().is_some_and(Payload::proves_itself) {
                let own = rest
                    .first()
                    .map_or(0, |&w| bits(u64::from_le_bytes(w), 0, 20) as usize);
                let is_simulated = |p: &Payload| p.crc_holds.is_none() && p.is_in_place;
                match take(own).filter(Payload::proves_itself) {
                    Some(found) => (length, payload) = (own, Some(found)),
                    // Simulation counts its own length in 16-bit words.
                    None => payload = payload.filter(|p| is_simulated(p) && own == 4 * words),
                }
            }
            judge(&mut payload, flags, length == words)
        };
        if !is_verified && payload.take_if(|p| !p.proves_itself()).is_some() {
            fault = Some((
                "card_unverified",
                "cannot be told from the damage, and is dropped",
            ));
        }
        losses.extend(fault.map(|(cause, what)| (cause, what, card, offset)));
        kept.extend(payload);
        rest = rest.get(length..).unwrap_or_default();
    }
    if !is_verified && !losses.iter().any(|&(cause, ..)| cause == "card_checksum") {
        let detail = "its checksum fails, or the link reports an error; it is dropped";
        log.damage("fragment_checksum", place, detail);
        return Vec::new();
    }
    if !lengths_add_up && !losses.iter().any(|&(cause, ..)| cause == "card_length") {
        log.damage("card_length", place, "the cards' lengths do not add up");
    }
    for (cause, what, Card { crate_id, slot }, offset) in losses {
        let detail = format_args!("the card in crate {crate_id}, slot {slot} {what}");
        log.damage(cause, place.after(offset), detail);
    }
    kept
}

/// Drops a payload that cannot be used, and names its fault.
fn judge(
    payload: &mut Option<Payload>,
    flags: u8,
    has_stated_length: bool,
) -> Option<(&'static str, &'static str)> {
    let (is_kept, fault) = match payload {
        None => (false, ("card_length", "has a wrong length, and is dropped")),
        Some(_) if !has_stated_length => (true, ("card_length", "has a wrong length")),
        Some(p) if p.crc_holds == Some(false) => {
            (false, ("card_checksum", "fails its CRC-32, and is dropped"))
        }
        Some(p) if flags != HEALTHY => (p.proves_itself(), ("card_error", "is marked as in error")),
        Some(_) => return None,
    };
    payload.take_if(|_| !is_kept);
    Some(fault)
}

/// Appends all between a fragment's header and trailer. Each card has its presamples and 16-bit words.
pub(super) fn pack(cards: &[(Card, u8, Vec<u16>)], trigger: Trigger, words: &mut Vec<Word>) {
    const FILL: u16 = 0xf000;
    let (counter, crossing) = (u64::from(trigger.counter), u64::from(trigger.crossing));
    let length = |data: &[u16]| 3 + data.len().div_ceil(4) as u64;
    let seal = |words: &mut Vec<Word>, start: usize, low_half: u64| {
        words.push(low_half.to_le_bytes());
        let bytes = words[start..].as_flattened_mut();
        let (covered, crc) = bytes.split_last_chunk_mut().expect("a word was pushed");
        *crc = crc32(covered).to_le_bytes();
    };
    let total = 4 + cards.iter().map(|(.., data)| 1 + length(data)).sum::<u64>();
    words.push((1 << 60 | (cards.len() as u64) << 52 | (total & 0xffff) << 36).to_le_bytes());
    for (card, _, data) in cards {
        let place = u64::from(card.slot) << 16 | u64::from(card.crate_id);
        words.push((u64::from(HEALTHY) << 56 | length(data) << 32 | place).to_le_bytes());
    }
    for (card, presamples, data) in cards {
        let (start, slot) = (words.len(), u64::from(card.slot));
        let place = u64::from(*presamples) << 12 | slot << 8 | u64::from(card.crate_id);
        words.push((slot << 56 | counter << 32 | crossing << 20 | length(data)).to_le_bytes());
        words.push((u64::from(CHANNELS) << 44 | place).to_le_bytes());
        words.extend(data.chunks(4).map(|halves| {
            let shifted = halves.iter().chain(&[FILL]).zip([0, 16, 32, 48]);
            let word: u64 = shifted.map(|(&half, shift)| u64::from(half) << shift).sum();
            word.to_le_bytes()
        }));
        seal(words, start, (counter & 0xff) << 24 | length(data));
    }
    seal(words, 0, (counter & 0xff) << 12 | crossing);
}
