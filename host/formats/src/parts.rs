//! Inputs cut between events, into parts that can be read apart.
//!
//! Reading every part of a file gives the events, the damage and the refusals of reading it whole.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::Contents;

/// The most parts of an input that every part must read from its start.
const REREAD_PARTS: usize = 4;

/// A place between two events, with what a reader knows there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cut {
    /// A byte of the unzipped data, a row, an entry, or the number of a time frame.
    pub position: u64,
    /// The lines of a table before it, or the end that an FRD file header promises.
    pub context: u64,
    /// The events that an FRD file header promises after it.
    pub awaited: u32,
}

impl Cut {
    /// One at which a reader needs to know nothing else.
    pub fn at(position: u64) -> Self {
        Self {
            position,
            ..Self::default()
        }
    }
}

/// A stretch of one input. By default all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub(crate) start: Option<Cut>,
    pub(crate) end: Option<Cut>,
}

impl Part {
    pub fn is_first(&self) -> bool {
        self.start.is_none()
    }

    pub fn is_whole(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn positions(&self) -> RangeInclusive<u64> {
        let last = self
            .end
            .map_or(u64::MAX, |cut| cut.position.saturating_sub(1));
        self.start.map_or(0, |cut| cut.position)..=last
    }
}

/// Where an input can be cut.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survey {
    contents: Contents,
    cuts: Vec<Cut>,
    /// The numbers of time frames that it takes up.
    frames: u64,
    /// They are its own, and do not count on from the inputs before it.
    is_numbered: bool,
}

impl Survey {
    /// Of an input that is not cut.
    pub(crate) fn whole(contents: Contents) -> Self {
        Self::of_bytes(contents, Vec::new(), true)
    }

    pub(crate) fn of_bytes(contents: Contents, cuts: Vec<Cut>, can_seek: bool) -> Self {
        let parts = if can_seek { usize::MAX } else { REREAD_PARTS };
        Self {
            contents,
            cuts: thinned(&cuts, parts),
            frames: 0,
            is_numbered: false,
        }
    }

    /// Of an input with these time frames, in order, and enough bytes for so many parts.
    pub(crate) fn of_frames(contents: Contents, numbers: &[u64], parts: u64) -> Self {
        let cuts: Vec<Cut> = numbers.iter().skip(1).copied().map(Cut::at).collect();
        Self {
            contents,
            cuts: thinned(&cuts, parts.min(REREAD_PARTS as u64) as usize),
            frames: numbers.last().map_or(1, |last| last + 1),
            is_numbered: false,
        }
    }

    /// Of an input that numbers its time frames itself.
    pub(crate) fn numbered_up_to(self, last: Option<u64>) -> Self {
        Self {
            frames: last.map_or(0, |last| last + 1),
            is_numbered: true,
            ..self
        }
    }
}

/// Evenly chosen cuts, for at most this many parts.
fn thinned(cuts: &[Cut], parts: usize) -> Vec<Cut> {
    let pieces = cuts.len() + 1;
    let parts = parts.min(pieces);
    (1..parts).map(|i| cuts[i * pieces / parts - 1]).collect()
}

/// A part, with what it must know of the other inputs to give its rows as one job over all would.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Share {
    pub part: Part,
    /// The number of its input's first time frame.
    pub first_frame: u64,
    /// Of all the inputs, since that decides the columns.
    pub contents: Contents,
}

impl Share {
    /// The shares of each of these inputs, in order.
    pub fn divide(surveys: &[Survey]) -> Vec<Vec<Self>> {
        let contents = surveys.iter().map(|survey| survey.contents);
        let contents = contents.fold(Contents::default(), Contents::union);
        let mut first_frame = 0;
        let of_input = |survey: &Survey| {
            let cuts = || survey.cuts.iter().copied().map(Some);
            let ends = [None].into_iter().chain(cuts()).zip(cuts().chain([None]));
            let share = |(start, end)| Self {
                part: Part { start, end },
                first_frame,
                contents,
            };
            let shares = ends.map(share).collect();
            first_frame =
                first_frame.max(survey.frames + if survey.is_numbered { 0 } else { first_frame });
            shares
        };
        surveys.iter().map(of_input).collect()
    }
}
