//! What an image may pass besides its stages: a screen, a shuffle, and a last stage for few cells.

use super::{Builder, Value};
use crate::design::{Layout, Offset, Source, Sparse};
use crate::{Column, Format, Screen, Shuffle, Verdict};

/// The lanes that one unit chooses among are the bits of one net.
const MOST_LANES_OF_A_UNIT: usize = 48;

impl Builder {
    /// Declares the tables of a screen for up to `lines` lines, on the low `sample_bits` bits of the
    /// first input. [`Builder::get_screened`] gives its verdict.
    #[track_caller]
    pub fn screen(&self, verdict: Verdict, lines: usize, sample_bits: u32) -> Screen {
        self.require(lines > 0 && (1..32).contains(&sample_bits), || {
            "a screen needs a line, and samples of 1 to 31 bits".into()
        });
        let (limits, levels) = (self.settings("screen"), self.cell_table("level"));
        let count = Format::to_index(lines + 1);
        let limit = |name, text| self.column(limits, name, count, text);
        let level = |name, text| self.column(levels, name, Format::unsigned(sample_bits, 0), text);
        let screen = Screen {
            verdict,
            lines,
            sample_bits,
            last_line: limit("last_line", "The last line of a frame that is looked at"),
            last_count: limit(
                "last_count",
                "A cell that fires in more of those lines is noisy",
            ),
            last_run: limit("last_run", "So is one that fires in more of them in a row"),
            firing: level(
                "firing",
                "In input order: a cell fires if its raw sample is above this",
            ),
            sparing: level(
                "sparing",
                "In input order: a raw sample above this clears the cell",
            ),
            mask: None,
        };
        self.design_mut().screen = Some(screen);
        screen
    }

    /// In the first stage: this cell's bit of `mask`, or else the screen's verdict on its column.
    #[track_caller]
    pub fn get_screened(&self, mask: Column) -> Value<'_> {
        let screen = self.design().screen;
        self.design_mut().screen = screen.map(|own| Screen {
            mask: Some(mask),
            ..own
        });
        let is_possible = screen.is_some() && self.stage() == 0;
        self.require(is_possible && mask.format == Format::BIT, || {
            "a screen's mask is one bit, which the first stage reads".into()
        });
        self.get(mask)
    }

    /// Lets the cells of a line arrive in any order that the host loads.
    #[track_caller]
    pub fn shuffle(&self) -> Shuffle {
        let table = self.cell_table("order");
        let (lanes, beats) = match self.layout() {
            Layout::Image { lanes, beats } => (lanes, beats),
            Layout::Items { .. } => (1, 1),
        };
        let column = |name, count, text| self.column(table, name, Format::to_index(count), text);
        let shuffle = Shuffle {
            lanes,
            give_beat: column(
                "give_beat",
                beats,
                "The input beat whose cell this lane gives in this turn",
            ),
            take_lane: column("take_lane", lanes, "The lane from which it takes one"),
            put_beat: column("put_beat", beats, "The beat in which that cell belongs"),
        };
        self.design_mut().shuffle = Some(shuffle);
        shuffle
    }

    /// Starts the last stage, a window that gives nothing but zeros where `guard` does not hold.
    /// Hardware queues the other cells for `units` copies of the stage, and gives a list of their results.
    #[track_caller]
    pub fn sparse_window(&self, name: &str, guard: Value, units: usize) {
        self.window(name);
        let guard = self.here(guard.bit().node);
        self.design_mut().sparse = Some(Sparse { guard, units });
        let (source, lanes) = (self.design().node(guard).source, self.layout().lanes());
        self.require(source == Source::Neighbour(Offset::NONE), || {
            "a guard cannot be constant".into()
        });
        let fewest = lanes.div_ceil(MOST_LANES_OF_A_UNIT);
        self.require(lanes > 1, || "a sparse stage needs two lanes".into());
        self.require((fewest..=lanes).contains(&units), || {
            format!("{lanes} lanes need {fewest} to {lanes} units, not {units}")
        });
    }
}
