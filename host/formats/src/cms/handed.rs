//! The fragments of one event, from a caller's memory.

use std::num::NonZeroU64;

use super::container::{Container, RawEvent};
use super::slink::Piece;
use crate::log::Place;
use crate::{Contents, Handed, Result, Source, Survey};

pub(super) struct OneEvent {
    pub source: Source,
    /// Until it has been given.
    pub handed: Option<Handed>,
}

impl Container for OneEvent {
    fn next(&mut self) -> Result<Option<RawEvent<'_>>> {
        let bytes = self.source.memory().expect("handed bytes are in memory");
        let piece = |(fed, span): (u16, std::ops::Range<usize>)| Piece::of_fed(fed, &bytes[span]);
        Ok(self.handed.take().map(|handed| {
            let pieces = handed.fragments.into_iter().map(piece).collect();
            let place = Place::new(self.source.name(), 0);
            RawEvent::apart(handed.event, handed.is_simulated, pieces, place)
        }))
    }

    fn survey(&mut self, contents: Contents, _: NonZeroU64) -> Result<Survey> {
        Ok(Survey::whole(contents))
    }
}
