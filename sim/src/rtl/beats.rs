//! How a stream's rows map to the beats of the hardware.

use std::ops::Range;

use pulsegate_hdl::{Contents, Design, Framing, Stream};

/// A longer run of empty lines is shortened to this. It changes no result, and keeps a stray late
/// cell from costing hours of simulation.
const LONGEST_GAP: u32 = 4096;

pub(super) struct Beats {
    /// For each row of the stream, its beat and lane.
    places: Vec<(u64, usize)>,
    ends: Vec<bool>,
    pub count: u64,
    /// The lines of an image that the hardware runs, with those that drain it.
    pub lines: u64,
}

impl Beats {
    pub fn new(design: &Design, contents: &Contents, stream: &Stream) -> Self {
        match &stream.framing {
            Framing::Items(ends) => {
                let count = ends.len() as u64;
                Self {
                    places: (0..count).map(|beat| (beat, 0)).collect(),
                    ends: ends.clone(),
                    count,
                    lines: 0,
                }
            }
            Framing::Image(cells) => {
                let (lanes, line_beats) =
                    (design.layout().lanes(), contents.row_starts().len() as u64);
                let (mut places, mut line, mut previous) = (Vec::new(), 0, 0);
                for cell in cells {
                    line += u64::from((cell.line - previous).min(LONGEST_GAP));
                    previous = cell.line;
                    let place = cell.place as usize;
                    places.push((line * line_beats + (place / lanes) as u64, place % lanes));
                }
                let (sent, drained) = if cells.is_empty() {
                    (0, 0)
                } else {
                    (line + 1, design.lookahead_lines())
                };
                Self {
                    places,
                    ends: Vec::new(),
                    count: sent * line_beats,
                    lines: sent + drained as u64,
                }
            }
        }
    }

    pub fn is_last(&self, beat: u64) -> bool {
        self.ends
            .get(beat as usize)
            .copied()
            .unwrap_or(beat + 1 == self.count)
    }

    /// The stream's rows in `beat`, given that the first is not before `from`.
    pub fn rows(&self, beat: u64, from: usize) -> Range<usize> {
        from..from
            + self.places[from..]
                .iter()
                .take_while(|place| place.0 == beat)
                .count()
    }

    pub fn lane(&self, row: usize) -> usize {
        self.places[row].1
    }
}
