//! The files that hold CMS's events, behind one interface.

use std::num::NonZeroU64;

use pulsegate_kernels::Event;

use super::slink::Piece;
use crate::log::Place;
use crate::{Contents, Result, Survey};

/// How far an event's bytes can be believed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Integrity {
    Verified,
    /// Not yet counted, since a smaller unit may be to blame.
    ChecksumFailed,
    /// Of unknown length, and counted.
    Partial,
    /// Cut short, and counted.
    Cut,
}

pub(super) enum Fragments<'a> {
    /// Back to back.
    Joined(&'a [u8]),
    /// Each with the FED id and the length that the container gives it.
    Apart(Vec<Piece<'a>>),
}

pub(super) struct RawEvent<'a> {
    pub event: Event,
    pub is_simulated: bool,
    pub integrity: Integrity,
    pub fragments: Fragments<'a>,
    /// Of the first fragment.
    pub place: Place<'a>,
}

impl<'a> RawEvent<'a> {
    /// From a container that keeps its fragments apart, and has done its own checks.
    pub fn apart(event: Event, is_simulated: bool, own: Vec<Piece<'a>>, place: Place<'a>) -> Self {
        Self {
            event,
            is_simulated,
            integrity: Integrity::Verified,
            fragments: Fragments::Apart(own),
            place,
        }
    }
}

pub(super) trait Container: Send {
    fn next(&mut self) -> Result<Option<RawEvent<'_>>>;

    /// In place of reading: finds where to cut the file into parts of about `part_bytes`.
    fn survey(&mut self, contents: Contents, part_bytes: NonZeroU64) -> Result<Survey>;

    /// Whether it holds HCAL's fragments alone, under any FED ids.
    fn is_local_run(&self) -> bool {
        false
    }
}
