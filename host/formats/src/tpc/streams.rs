//! Follows each stream's page headers: where it begins, which pages it lacks, and where frames start.

use std::collections::BTreeMap;

use super::page::{FeeId, Rdh};
use super::{BC_PER_BIN, BC_PER_ORBIT};
use crate::Log;
use crate::log::Place;
use pulsegate_kernels::tpc::MAX_TIME_BIN;

/// Orbits in the longest time frame.
const LONGEST_FRAME: u32 = (MAX_TIME_BIN as u64 * BC_PER_BIN / BC_PER_ORBIT) as u32;
const MISSING: &str = "page_missing";

struct Stream {
    first_orbit: u32,
    /// Of its latest page.
    orbit: u32,
    counter: u16,
}

#[derive(Default)]
pub(super) struct Streams {
    streams: BTreeMap<FeeId, Stream>,
    /// By orbit: the streams that mark it as a frame's first, less those that do not.
    votes: BTreeMap<u32, i32>,
    /// Streams' orbits that began with page 0.
    restarts: u64,
    /// Those that began by counting on, which is a gap only where counters restart; and the first one's offset.
    sequels: (u64, u64),
}

impl Streams {
    pub fn follow(&mut self, rdh: &Rdh, place: Place, log: &Log) {
        let (orbit, counter) = (rdh.orbit, rdh.counter);
        let known = self.streams.get(&rdh.fee);
        // A stream's other pages count too, so that they leave no gap.
        if known.is_none() && !rdh.is_zero_suppressed() {
            return;
        }
        let next = known.map(|stream| stream.counter.wrapping_add(1));
        let begins_orbit = known.is_none_or(|stream| stream.orbit != orbit);
        let missing = match next {
            Some(next) if !begins_orbit => counter.saturating_sub(next),
            Some(next) if counter == next && counter > 0 => {
                let (count, first) = self.sequels;
                self.sequels = (count + 1, if count == 0 { place.offset } else { first });
                0
            }
            Some(_) => counter,
            // O2's encoder begins a stream with any count.
            None => 0,
        };
        if missing > 0 {
            log.damage(
                MISSING,
                place,
                format_args!("its counter skips {missing} page(s) of its stream"),
            );
        }
        if begins_orbit {
            self.restarts += u64::from(counter == 0);
            *self.votes.entry(orbit).or_default() += if rdh.begins_frame() { 1 } else { -1 };
        }
        let first_orbit = known.map_or(orbit, |stream| stream.first_orbit);
        self.streams.insert(
            rdh.fee,
            Stream {
                first_orbit,
                orbit,
                counter,
            },
        );
    }

    pub fn close(&self, file: &str, log: &Log) {
        let (count, first) = self.sequels;
        for _ in (0..count).filter(|_| self.restarts > count) {
            log.damage(
                MISSING,
                Place::new(file, first),
                "an orbit's first pages are missing from a stream",
            );
        }
    }

    /// The orbits that most of their streams mark as a frame's first.
    pub fn frame_starts(&self) -> impl Iterator<Item = u32> {
        self.votes
            .iter()
            .filter(|&(_, &votes)| votes > 0)
            .map(|(&orbit, _)| orbit)
    }

    /// The earliest orbit at which a stream begins, but for any too far from the others to be believed.
    pub fn first_orbit(&self) -> u32 {
        let mut orbits = Vec::from_iter(self.streams.values().map(|stream| stream.first_orbit));
        orbits.sort_unstable();
        let middle = orbits.get(orbits.len() / 2).copied().unwrap_or(0);
        let leads = orbits.iter().map(|&orbit| middle.wrapping_sub(orbit));
        middle.wrapping_sub(
            leads
                .filter(|&lead| lead <= LONGEST_FRAME)
                .max()
                .unwrap_or(0),
        )
    }
}
