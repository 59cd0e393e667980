//! Where a channel lies, in the numbers that physicists use.

use std::fmt::Write;

/// How a detector numbers its channels.
#[derive(Debug)]
pub struct Coordinates {
    /// They follow `subdetector`.
    pub columns: &'static [&'static str],
    /// Each set of columns that names a channel.
    pub sets: &'static [&'static [&'static str]],
    pub subdetectors: &'static [&'static str],
    /// `None` for an id that names no channel.
    pub locate: fn(u32) -> Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub subdetector: &'static str,
    /// By column. `None` for those of other subdetectors.
    pub values: [Option<i32>; 5],
}

impl Coordinates {
    /// Those that a channel has, by name.
    pub fn named(&self, location: Location) -> impl Iterator<Item = (&'static str, i32)> {
        let values = self.columns.iter().zip(location.values);
        values.filter_map(|(&name, value)| Some((name, value?)))
    }

    /// Such as `HB ieta -3, iphi 12, depth 1`.
    pub fn describe(&self, detid: u32) -> Option<String> {
        let location = (self.locate)(detid)?;
        let mut text = location.subdetector.to_owned();
        for (name, value) in self.named(location) {
            _ = write!(text, " {name} {value},");
        }
        Some(text.trim_end_matches(',').to_owned())
    }
}

impl PartialEq for Coordinates {
    fn eq(&self, other: &Self) -> bool {
        self.subdetectors == other.subdetectors
    }
}

impl Eq for Coordinates {}
