//! Finds the columns of an image that fire too often in a frame's first lines, and masks them.
//!
//! The graph only reads a mask. Hardware adds its verdicts to that mask as the frame goes by, and
//! software finds the same verdicts here, before it runs the graph.

use std::sync::Arc;

use crate::{Column, Contents, Design, Framing, Stream};

/// The frame to which a verdict applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Hardware holds the frame back until its first lines are judged.
    SameFrame,
    /// Nothing is held back. A reset or a swap of the tables forgets the verdict.
    NextFrame,
}

/// [`crate::Builder::screen`] makes one. It looks at the low bits of the first input.
#[derive(Clone, Copy, Debug)]
pub struct Screen {
    pub verdict: Verdict,
    /// The most lines that it can look at.
    pub lines: usize,
    pub(crate) sample_bits: u32,
    pub(crate) last_line: Column,
    pub(crate) last_count: Column,
    pub(crate) last_run: Column,
    /// These two are in the order of the input, which a [`crate::Shuffle`] may change.
    pub(crate) firing: Column,
    pub(crate) sparing: Column,
    pub(crate) mask: Option<Column>,
}

#[derive(Clone, Copy, Default)]
struct Activity {
    count: u32,
    run: u32,
    /// The line that would continue the run.
    next_line: u32,
    is_busy: bool,
    is_spared: bool,
}

impl Screen {
    /// A column is busy once it has fired in `count` of the first `lines` lines, or in `run` of them in
    /// a row. 0 is no limit. Says whether it can look at so many lines.
    #[must_use = "too many lines have been changed to the most"]
    pub fn load_limits(&self, contents: &mut Contents, lines: usize, count: u64, run: u64) -> bool {
        let never = self.lines as u64;
        let before_last = |limit: u64| limit.checked_sub(1).map_or(never, |last| last.min(never));
        contents.put(self.last_line, 0, lines.clamp(1, self.lines) as i64 - 1);
        contents.put(self.last_count, 0, before_last(count) as i64);
        contents.put(self.last_run, 0, before_last(run) as i64);
        (1..=self.lines).contains(&lines)
    }

    /// From now on it flags nothing, and holds back only one line.
    pub fn switch_off(&self, contents: &mut Contents) {
        _ = self.load_limits(contents, 1, 0, 0);
    }

    /// The least sample that fires at this place of the input, and the least that clears it of being
    /// busy. Without one, no sample does. 0 never does.
    pub fn load_levels(&self, contents: &mut Contents, place: usize, levels: [Option<u32>; 2]) {
        let highest = (1 << self.sample_bits) - 1;
        for (column, least) in [self.firing, self.sparing].into_iter().zip(levels) {
            let below = least.map_or(highest, |least| least.saturating_sub(1).min(highest));
            contents.put(column, place, below.into());
        }
    }

    /// The places of the columns that this frame shows to be busy.
    fn flagged(&self, design: &Design, contents: &Contents, stream: &Stream) -> Vec<usize> {
        let Framing::Image(cells) = &stream.framing else {
            return Vec::new();
        };
        let [last_line, last_count, last_run] = [self.last_line, self.last_count, self.last_run]
            .map(|column| contents.column(column)[0] as u32);
        let cells = &cells[..cells.partition_point(|cell| cell.line <= last_line)];
        let span = cells.first().zip(cells.last());
        if span.is_none_or(|(first, last)| last.line - first.line < last_count.min(last_run)) {
            return Vec::new();
        }
        let (firing, sparing) = (contents.column(self.firing), contents.column(self.sparing));
        let sources = design.sources(contents);
        let mut columns = vec![Activity::default(); sources.len()];
        for (cell, sample) in cells.iter().zip(&stream.columns[0]) {
            let (place, sample) = (cell.place as usize, sample & ((1 << self.sample_bits) - 1));
            let (column, source) = (&mut columns[place], sources[place]);
            column.is_spared |= sample > sparing[source];
            if sample > firing[source] {
                let run = column.run * u32::from(column.next_line == cell.line);
                column.is_busy |= column.count == last_count || run == last_run;
                (column.count, column.run) = (column.count + 1, run + 1);
                column.next_line = cell.line + 1;
            }
        }
        let is_flagged = |&place: &usize| columns[place].is_busy && !columns[place].is_spared;
        (0..columns.len()).filter(is_flagged).collect()
    }

    fn masked(&self, contents: &Contents, places: &[usize]) -> Option<Contents> {
        let mask = self.mask.filter(|_| !places.is_empty())?;
        let mut masked = contents.clone();
        places.iter().for_each(|&place| masked.put(mask, place, 1));
        Some(masked)
    }
}

impl Design {
    pub fn screen(&self) -> Option<&Screen> {
        self.screen.as_ref()
    }

    /// The tables as the graph sees them during this frame, if its own verdict adds to their mask.
    /// The stream must have passed [`Stream::check`].
    pub fn screened(&self, contents: &Contents, stream: &Stream) -> Option<Contents> {
        let screen = self
            .screen
            .filter(|own| own.verdict == Verdict::SameFrame)?;
        screen.masked(contents, &screen.flagged(self, contents, stream))
    }
}

/// Carries a [`Verdict::NextFrame`] from one frame to the next, as the hardware does.
#[derive(Default)]
pub struct Carry(Option<(Arc<Contents>, Vec<usize>)>);

impl Carry {
    /// The tables as the graph sees them during this frame, if the last one adds to their mask.
    pub fn next(
        &mut self,
        design: &Design,
        contents: &Arc<Contents>,
        stream: &Stream,
    ) -> Option<Contents> {
        let screen = design
            .screen
            .filter(|own| own.verdict == Verdict::NextFrame)?;
        let places = screen.flagged(design, contents, stream);
        let (earlier, places) = self.0.replace((contents.clone(), places))?;
        let is_carried = !places.is_empty() && earlier == *contents;
        is_carried.then(|| screen.masked(contents, &places))?
    }
}
