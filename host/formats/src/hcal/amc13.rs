//! The AMC13 block in a fragment, and the uHTR payloads in that block.

use nom::Parser;
use nom::multi::count;
use pulsegate_kernels::hcal::card::Uhtr;
use pulsegate_kernels::hcal::card::protocol::MOST_DOUBTFUL_WORDS;

use super::verdict::{Finding, Findings, HEALTHY, Trial, is_usable};
use crate::cms::{Fragment, Trigger, Word, bits, crc32, word};

/// The payload format that holds channels.
const CHANNELS: u32 = 1;

struct Descriptor {
    flags: u8,
    words: usize,
    card: Uhtr,
}

/// The descriptors, and all from the first payload on.
fn block(input: &[u8]) -> nom::IResult<&[u8], Vec<Descriptor>> {
    let (input, (_, header)) = (word, word).parse(input)?;
    let descriptor = word.map(|word| Descriptor {
        flags: bits(word, 56, 7) as u8,
        words: bits(word, 32, 24) as usize,
        card: Uhtr {
            crate_id: word as u8,
            slot: bits(word, 16, 4) as u8,
        },
    });
    count(descriptor, bits(header, 52, 4) as usize).parse(input)
}

/// One card's data.
pub(super) struct Payload<'a> {
    pub presamples: u8,
    /// Its channels, between the two header words and the trailer.
    pub data: &'a [[u8; 2]],
}

/// `None` for a CRC of 0. The CRC is the upper half of the last word, and covers all before it.
fn crc_holds(words: &[Word]) -> Option<bool> {
    let (covered, stored) = words.as_flattened().split_last_chunk()?;
    Some(u32::from_le_bytes(*stored))
        .filter(|&crc| crc != 0)
        .map(|crc| crc == crc32(covered))
}

/// The cards whose payloads lie where the descriptors say, and hold channels.
pub(super) fn cards_with_channels(fragment: &[Word]) -> Vec<Uhtr> {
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
fn names(header: u64, card: Uhtr) -> bool {
    bits(header, 0, 12) == u32::from(card.slot) << 8 | u32::from(card.crate_id)
}

/// Finds each payload and checks it, step for step as a card's splitter does.
pub(super) fn examine<'a>(fragment: Fragment<'a>) -> Findings<Payload<'a>> {
    let (words, limit) = (fragment.words, fragment.words.len().saturating_sub(2));
    let Ok((rest, descriptors)) = block(words[..limit].as_flattened()) else {
        return Findings::short();
    };
    let adds_up = descriptors.iter().map(|d| 8 * d.words).sum::<usize>() == rest.len();
    let mut place = limit - rest.len() / 8;
    let finding = |Descriptor {
                       flags,
                       words: stated,
                       card,
                   }| {
        let (start, is_usable) = (place, is_usable(flags));
        let trial = |length: usize, reach: usize| {
            let payload = words[..reach]
                .get(start..start + length)
                .filter(|_| is_usable && (adds_up || length <= MOST_DOUBTFUL_WORDS))?;
            let [_, header, data @ .., _] = payload else {
                return None;
            };
            let header = u64::from_le_bytes(*header);
            let data = if bits(header, 44, 4) == CHANNELS {
                data
            } else {
                &[]
            };
            Some(Trial {
                is_inside: start + length <= limit,
                is_flush: start + length == words.len(),
                crc_holds: crc_holds(payload),
                is_in_place: names(header, card),
                payload: Payload {
                    presamples: bits(header, 12, 4) as u8,
                    data: data.as_flattened().as_chunks().0,
                },
            })
        };
        let first = trial(
            stated,
            if fragment.may_be_unsealed {
                words.len()
            } else {
                limit
            },
        );
        let own = bits(u64::from_le_bytes(words[start]), 0, 20) as usize;
        // Simulation seals nothing, and counts its own length in 16-bit words.
        let is_believed = |t: &Trial<_>| {
            t.proves_itself() || (t.crc_holds.is_none() && t.is_in_place && own == 4 * stated)
        };
        let is_doubted = is_usable && !adds_up && !first.as_ref().is_some_and(is_believed);
        let second = is_doubted.then(|| trial(own, limit));
        let has_own_length = second.iter().flatten().any(Trial::proves_itself);
        place = limit.min(start + if has_own_length { own } else { stated });
        Finding {
            flags,
            card,
            offset: 8 * start,
            at_stated_length: first,
            at_own_length: second,
        }
    };
    Findings {
        is_short: false,
        adds_up,
        block_crc_holds: crc_holds(&words[..words.len() - 1]),
        cards: descriptors.into_iter().map(finding).collect(),
    }
}

/// Appends all between a fragment's header and trailer. Each card has its presamples and 16-bit words.
pub(super) fn pack(cards: &[(Uhtr, u8, Vec<u16>)], trigger: Trigger, words: &mut Vec<Word>) {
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
