//! Which orbits of a file of bare pages make which time frame.

use std::collections::BTreeMap;

use pulsegate_kernels::Event;
use pulsegate_kernels::tpc::Settings;

use super::sorted::Sorted;

pub(super) struct Frame {
    pub event: Event,
    pub first_orbit: u32,
    /// Those with samples, counted from the first, in order. Negative ones are counted as damage.
    pub orbits: Vec<i32>,
}

impl Frame {
    pub fn new(event: Event, first_orbit: u32, orbits: impl IntoIterator<Item = u32>) -> Self {
        let since = |orbit: u32| orbit.wrapping_sub(first_orbit).cast_signed();
        let mut orbits = Vec::from_iter(orbits.into_iter().map(since));
        orbits.sort_unstable();
        Self {
            event,
            first_orbit,
            orbits,
        }
    }
}

/// A frame starts at each orbit that the pages mark, and else a frame's length after the last start.
pub(super) fn frames(sorted: &Sorted, settings: &Settings) -> Vec<Frame> {
    let origin = settings
        .first_orbit
        .unwrap_or_else(|| sorted.streams.first_orbit());
    let since = |orbit: u32| i64::from(orbit.wrapping_sub(origin).cast_signed());
    let mut starts = Vec::from_iter(
        sorted
            .streams
            .frame_starts()
            .map(since)
            .filter(|&start| start >= 0),
    );
    starts.sort_unstable();
    let length = settings
        .orbits_per_frame
        .map(i64::from)
        .or_else(|| common_step(&starts));
    let first = match (starts.first(), length) {
        (Some(&mark), Some(length)) if settings.first_orbit.is_none() => {
            -(-mark).rem_euclid(length)
        }
        (Some(&mark), None) if settings.first_orbit.is_none() => mark,
        _ => 0,
    };
    starts.insert(0, first);
    starts.dedup();
    let frames_in = |orbits: i64| length.map_or(1, |length| (orbits + length - 1) / length);
    let mut numbers = vec![0];
    for pair in starts.windows(2) {
        numbers.push(numbers[numbers.len() - 1] + frames_in(pair[1] - pair[0]));
    }

    let mut frames = BTreeMap::from([((0, first), Vec::new())]);
    for &orbit in &sorted.orbits {
        // Pages from before the first start go with frame 0, where they are counted.
        let index = starts
            .partition_point(|&start| start <= since(orbit))
            .saturating_sub(1);
        let later = length.map_or(0, |length| (since(orbit) - starts[index]).max(0) / length);
        let start = starts[index] + later * length.unwrap_or(0);
        frames
            .entry((numbers[index] + later, start))
            .or_default()
            .push(orbit);
    }
    let frame = |((number, start), orbits): ((i64, i64), _)| {
        Frame::new(
            Event::numbered(number as u64),
            origin.wrapping_add(start as u32),
            orbits,
        )
    };
    frames.into_iter().map(frame).collect()
}

/// The shortest step between the marks, if all are multiples of it.
fn common_step(marks: &[i64]) -> Option<i64> {
    let steps = || marks.windows(2).map(|pair| pair[1] - pair[0]);
    steps()
        .min()
        .filter(|shortest| steps().all(|step| step % shortest == 0))
}
