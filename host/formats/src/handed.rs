//! One event's raw data, as an experiment's framework holds it.

use std::ops::Range;

use pulsegate_kernels::Event;

/// What a caller says of its bytes, where a file would have headers.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Handed {
    pub event: Event,
    /// CMS: simulation may have left out the checksums.
    pub is_simulated: bool,
    /// TPC: the orbit at which the time frame starts.
    pub first_orbit: Option<u32>,
    pub(crate) bytes: Vec<u8>,
    /// Each fragment's FED id, and its bytes.
    pub(crate) fragments: Vec<(u16, Range<usize>)>,
}

impl Handed {
    /// Copies a fragment. One without bytes is not there.
    pub fn add_fragment(&mut self, fed: u16, bytes: &[u8]) {
        let span = self.bytes.len()..self.bytes.len() + bytes.len();
        self.fragments
            .extend((!bytes.is_empty()).then_some((fed, span)));
        self.add_pages(bytes);
    }

    /// Copies whole pages.
    pub fn add_pages(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }
}
