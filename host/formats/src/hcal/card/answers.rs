//! From a card's entries to an event's hits, in order of detid, and its losses.

use std::convert::Infallible;

use pulsegate_kernels::Status;
use pulsegate_kernels::hcal::card::Uhtr;
use pulsegate_kernels::hcal::card::protocol::{
    BLANK, ENTRY_BYTES, Entry, NOTE, Note, hit, hit_of, note,
};
use pulsegate_kernels::hcal::{DetId, Hit};

use super::Fragments;
use crate::Log;
use crate::hcal::verdict::{Finding, Findings, Trial, count_repeat, count_strangers};

/// A hit as a card gives it. The energies lie as in an entry, so that they are copied as one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct CardHit {
    pub energy: f32,
    pub energy_m0: f32,
    pub detid: DetId,
    pub chi2: f32,
    pub status: Status,
    pub time_m0: f32,
}

impl CardHit {
    #[inline]
    pub fn new(detid: DetId, hit: &Hit) -> Self {
        let [energy, chi2, energy_m0, time_m0] =
            [hit.energy, hit.chi2, hit.energy_m0, hit.time_m0].map(|x| x.to_f32());
        Self {
            detid,
            energy,
            chi2,
            energy_m0,
            time_m0,
            status: hit.status,
        }
    }
}

/// What became of an event's fragments.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub hits: Vec<CardHit>,
    /// For [`Log::absorb`].
    pub losses: Log,
}

/// A payload's hits among blanks, and its note.
type Payload<'a> = (&'a [Entry], u128);

/// Reads the answers of a card that holds these channels.
pub struct Collector<'a> {
    channels: &'a [DetId],
    /// By channel, how far its hit lies from the end of the entries. 0 if it has none.
    distances: Vec<u32>,
}

impl<'a> Collector<'a> {
    pub fn new(channels: &'a [DetId]) -> Self {
        Self {
            channels,
            distances: vec![0; channels.len().next_multiple_of(8)],
        }
    }

    /// Takes an event's entries from the front. `None` if they are not those of a sound card.
    pub fn collect(&mut self, event: &Fragments, entries: &mut &[Entry]) -> Option<Answer> {
        let (cut, losses, all) = (event.cut(), Log::deferred(), *entries);
        u32::try_from(all.len()).ok()?;
        let found = cut
            .own
            .iter()
            .map(|_| findings(entries).map(|(crc_holds, found)| (crc_holds, Some(found))));
        let (crcs_hold, mut found): (Vec<_>, Vec<_>) = found.collect::<Option<_>>()?;
        let (mut are_known, channels, distances) = (true, self.channels, &mut self.distances[..]);
        let Ok(()) = cut.judge::<Infallible>(&crcs_hold, &losses, |index, fragment, place| {
            let kept = found[index]
                .take()
                .map(|found| found.verdict(fragment, place, &losses));
            for (_, place, (hits, counts)) in kept.unwrap_or_default() {
                let bytes_to_end = all.as_ptr_range().end.addr() - hits.as_ptr().addr();
                let repeat = |channel: usize| count_repeat(channels[channel].0, place, &losses);
                are_known &= enter(
                    hits,
                    (bytes_to_end / ENTRY_BYTES) as u32,
                    &mut distances[..channels.len()],
                    repeat,
                );
                count_strangers(note::UNMAPPED.of(counts), note::FOREIGN.of(counts), &losses);
            }
            Ok(())
        });
        let count = close_gaps(distances.as_chunks_mut().0);
        let hits = Vec::from_iter(distances[..count].iter().map(move |&distance| {
            let entry = &all[all.len() - distance as usize];
            CardHit::new(channels[channel_of(entry)], &hit_of(entry))
        }));
        distances[..count].fill(0);
        are_known.then_some(Answer { hits, losses })
    }
}

/// Notes the distance of each channel's first hit, from that of `hits`. False if one is of no channel.
#[inline(never)]
fn enter(hits: &[Entry], distance: u32, distances: &mut [u32], repeat: impl Fn(usize)) -> bool {
    let mut are_known = true;
    for (row, entry) in hits.iter().enumerate() {
        let channel = channel_of(entry);
        let own = distances.get_mut(channel);
        if let Some(own @ 0) = own {
            *own = distance - row as u32;
            continue;
        }
        std::hint::cold_path();
        match own {
            Some(_) => repeat(channel),
            None => are_known &= channel as u64 == BLANK,
        }
    }
    are_known
}

/// Moves those that are not 0 to the front, leaves zeros behind them, and counts them.
/// A branch on each would seldom be predicted.
#[inline(never)]
fn close_gaps(distances: &mut [[u32; 8]]) -> usize {
    let mut count = 0;
    for row in 0..distances.len() {
        let (eight, mut kept) = (std::mem::take(&mut distances[row]), 0);
        // So a small event does not pay for the whole detector.
        if eight == [0; 8] {
            continue;
        }
        let front = &mut distances.as_flattened_mut()[count..][..8];
        for distance in eight {
            front[kept] = distance;
            kept += usize::from(distance != 0);
        }
        count += kept;
    }
    count
}

#[inline]
fn channel_of(entry: &Entry) -> usize {
    hit::CHANNEL.of(u128::from_le_bytes(*entry)) as usize
}

/// Whether the next fragment's CRC-16 holds, and what the card found in it.
fn findings<'a>(entries: &mut &'a [Entry]) -> Option<(bool, Findings<Payload<'a>>)> {
    let mut cards = Vec::<Finding<Payload>>::new();
    loop {
        // A note is the last of its beat.
        let beat = entries
            .as_chunks::<4>()
            .0
            .iter()
            .position(|beat| channel_of(&beat[3]) as u64 == NOTE)?;
        let (last, hits) = entries.split_off(..4 * beat + 4)?.split_last()?;
        let last = u128::from_le_bytes(*last);
        let crc_holds =
            (!note::CRC32_IS_ZERO.is_set(last)).then_some(note::CRC32_HOLDS.is_set(last));
        let trial = note::IS_READ.is_set(last).then_some(Trial {
            is_inside: note::IS_INSIDE.is_set(last),
            is_flush: note::IS_FLUSH.is_set(last),
            crc_holds,
            is_in_place: note::IS_CONFIRMED.is_set(last),
            payload: (hits, last),
        });
        match Note::of(last) {
            Note::Payload => cards.push(Finding {
                flags: note::FLAGS.of(last) as u8,
                card: Uhtr {
                    crate_id: note::CRATE.of(last) as u8,
                    slot: note::SLOT.of(last) as u8,
                },
                offset: 8 * note::OFFSET.of(last) as usize,
                at_stated_length: trial,
                at_own_length: None,
            }),
            Note::AtOwnLength => cards.last_mut()?.at_own_length = Some(trial),
            Note::FragmentEnd => {
                let (is_short, adds_up) = (note::IS_SHORT.is_set(last), note::ADDS_UP.is_set(last));
                return Some((
                    note::IS_CONFIRMED.is_set(last),
                    Findings {
                        is_short,
                        adds_up,
                        block_crc_holds: crc_holds,
                        cards,
                    },
                ));
            }
            Note::Mark => return None,
        }
    }
}
