//! How a stream's rows map to the beats of the hardware, on both sides.

use pulsegate_hdl::{BeatLayout, Columns, Contents, Design, Framing, Hardware, Stream};

/// A longer run of empty lines is shortened to this, or to the lines that a screen looks at. It changes
/// no result, and keeps a stray late cell from costing hours of simulation.
const LONGEST_GAP: u32 = 4096;

/// TDATA with TUSER above it, as [`BeatLayout`] lays them out, and TLAST.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Beat {
    pub words: Vec<u64>,
    pub last: bool,
}

/// What the benches put into TUSER. Neighbouring beats and bits differ.
pub(super) fn user_bit(beat: u64, bit: u32) -> bool {
    const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;
    (beat + 1 + u64::from(bit / 64)).wrapping_mul(SCATTER) >> (63 - bit % 64) & 1 == 1
}

pub(super) struct Beats {
    /// For each row of the stream, its beat and lane in the order of the rows. They rise.
    places: Vec<(u64, usize)>,
    /// For each place of an image's line, its place in the input.
    sources: Vec<usize>,
    ends: Vec<bool>,
    line_beats: u64,
    pub count: u64,
    pub lines: u64,
}

impl Beats {
    pub fn new(design: &Design, contents: &Contents, stream: &Stream) -> Self {
        match &stream.framing {
            Framing::Items(ends) => Self {
                places: (0..ends.len() as u64).map(|beat| (beat, 0)).collect(),
                sources: vec![0],
                ends: ends.clone(),
                line_beats: 1,
                count: ends.len() as u64,
                lines: 0,
            },
            Framing::Image(cells) => {
                let (lanes, line_beats) =
                    (design.layout().lanes(), contents.row_starts().len() as u64);
                let gap = LONGEST_GAP.max(design.screen().map_or(0, |screen| screen.lines as u32));
                let (mut places, mut line, mut previous) = (Vec::new(), 0, 0);
                for cell in cells {
                    line += u64::from((cell.line - previous).min(gap));
                    previous = cell.line;
                    let place = cell.place as usize;
                    places.push((line * line_beats + (place / lanes) as u64, place % lanes));
                }
                let lines = if cells.is_empty() { 0 } else { line + 1 };
                Self {
                    places,
                    sources: design.sources(contents),
                    ends: Vec::new(),
                    line_beats,
                    count: lines * line_beats,
                    lines,
                }
            }
        }
    }

    fn is_last(&self, beat: u64) -> bool {
        self.ends
            .get(beat as usize)
            .copied()
            .unwrap_or(beat + 1 == self.count)
    }

    /// The stream's rows in a beat, each with its lane.
    fn rows(&self, beat: u64) -> impl Iterator<Item = (usize, usize)> {
        let first = self.places.partition_point(|place| place.0 < beat);
        let own = self.places[first..]
            .iter()
            .take_while(move |place| place.0 == beat);
        (first..).zip(own.map(|place| place.1))
    }

    /// A beat with nothing but the benches' TUSER for this one of the input.
    fn blank(&self, layout: &BeatLayout, user_bits: u32, beat: u64) -> Beat {
        let mut words = layout.empty();
        (0..user_bits).for_each(|bit| layout.put_user_bit(&mut words, bit, user_bit(beat, bit)));
        let last = self.is_last(beat);
        Beat { words, last }
    }

    pub fn inputs<'a>(
        &'a self,
        hardware: &'a Hardware,
        stream: &'a Stream,
    ) -> impl Iterator<Item = Beat> {
        let (layout, lanes) = (hardware.input(), hardware.input().lanes());
        let line = move |first: u64| {
            let own = first..first + self.line_beats;
            let blank = |beat| self.blank(layout, layout.user_bits(), beat);
            let mut beats = Vec::from_iter(own.clone().map(blank));
            for (at, beat) in own.enumerate() {
                for (row, lane) in self.rows(beat) {
                    let source = self.sources[at * lanes + lane];
                    let words = &mut beats[source / lanes].words;
                    for (port, column) in stream.columns.iter().enumerate() {
                        layout.put(words, source % lanes, port, column[row]);
                    }
                }
            }
            beats
        };
        (0..self.count)
            .step_by(self.line_beats as usize)
            .flat_map(line)
    }

    /// What the hardware must give under this bank. `results` are those of [`Design::showing_guard`].
    pub fn outputs(&self, hardware: &Hardware, results: &Columns, bank: bool) -> Vec<Beat> {
        let (design, layout, mut beats) = (hardware.design(), hardware.output(), Vec::new());
        let (interface, (results, guard)) =
            (design.interface(), results.split_at(design.outputs().len()));
        for beat in 0..self.count {
            let mut blank = self.blank(layout, interface.tuser_bits, beat);
            if interface.tuser_bank {
                layout.put_user_bit(&mut blank.words, interface.tuser_bits, bank);
            }
            let (first, mut turns) = (beats.len(), vec![0; layout.lanes()]);
            beats.extend((guard.is_empty() || blank.last).then(|| blank.clone()));
            let is_listed = |&(row, _): &(usize, _)| guard.iter().all(|own| own[row] != 0);
            for (row, lane) in self.rows(beat).filter(is_listed) {
                let unit = lane % layout.lanes();
                beats.resize(beats.len().max(first + turns[unit] + 1), blank.clone());
                let (line, place) = (beat / self.line_beats, beat % self.line_beats);
                let position = [line, place, lane as u64, 1].map(|own| own as i64);
                let fields = results.iter().map(|column| column[row]).chain(position);
                for (port, value) in fields.enumerate().take(hardware.output_ports().len()) {
                    layout.put(&mut beats[first + turns[unit]].words, unit, port, value);
                }
                turns[unit] += 1;
            }
            for earlier in beats[first..].iter_mut().rev().skip(1) {
                earlier.last = false;
            }
        }
        beats
    }
}

/// Turns the beats that hardware gives for a stream into one column for each output port.
pub struct Collector<'a> {
    hardware: &'a Hardware,
    beats: Beats,
    results: Columns,
    /// Whether each row has had its result.
    is_answered: Vec<bool>,
    /// The earliest beat of the input that may still have one.
    next: u64,
}

impl<'a> Collector<'a> {
    /// The stream must have passed [`Stream::check`].
    pub fn new(hardware: &'a Hardware, contents: &Contents, stream: &Stream) -> Self {
        Self {
            hardware,
            beats: Beats::new(hardware.design(), contents, stream),
            results: vec![vec![0; stream.len()]; hardware.design().outputs().len()],
            is_answered: vec![false; stream.len()],
            next: 0,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.next == self.beats.count
    }

    pub fn finish(self) -> Columns {
        self.results
    }

    /// Gives the beat of the input that this one answers, or what the hardware did wrong.
    pub fn take(&mut self, words: &[u64], last: bool) -> Result<u64, String> {
        let (design, layout) = (self.hardware.design(), self.hardware.output());
        if design.interface().never_stall && layout.user_bit(words, layout.user_bits() - 1) {
            return Err(format!("marked beat {} as an overrun", self.next));
        }
        let (beat, rows) = match design.sparse() {
            Some(_) => self.listed(words, last)?,
            None if last == self.beats.is_last(self.next) => {
                (self.next, self.beats.rows(self.next).collect())
            }
            None => return Err(format!("gave result beat {} the wrong TLAST", self.next)),
        };
        let mut rest = words.to_vec();
        for (row, lane) in rows {
            if std::mem::replace(&mut self.is_answered[row], true) {
                return Err(format!("gave two results for a cell of beat {beat}"));
            }
            for (port, column) in self.results.iter_mut().enumerate() {
                column[row] = layout.get(words, lane, port);
            }
            (0..self.hardware.output_ports().len())
                .for_each(|port| layout.put(&mut rest, lane, port, 0));
        }
        (0..layout.user_bits()).for_each(|bit| layout.put_user_bit(&mut rest, bit, false));
        if rest.iter().any(|&word| word != 0) {
            return Err(format!(
                "set bits of an empty cell or a gap in the result of beat {beat}"
            ));
        }
        self.next = beat + u64::from(design.sparse().is_none() || last);
        Ok(beat)
    }

    /// Of a beat of a list: the input's beat, and the row in each lane that is used.
    fn listed(&self, words: &[u64], last: bool) -> Result<(u64, Vec<(usize, usize)>), String> {
        let (layout, first) = (self.hardware.output(), self.results.len());
        let (mut source, mut rows) = (last.then(|| self.beats.count - 1), Vec::new());
        for unit in 0..layout.lanes() {
            let [line, beat, lane, is_used] =
                [0, 1, 2, 3].map(|field| layout.get(words, unit, first + field) as u64);
            if is_used == 0 {
                continue;
            }
            let own = line * self.beats.line_beats + beat;
            let is_in_order = beat < self.beats.line_beats
                && own >= self.next
                && *source.get_or_insert(own) == own;
            match self.beats.places.binary_search(&(own, lane as usize)) {
                Ok(row) if is_in_order => rows.push((row, unit)),
                _ => {
                    return Err(format!(
                        "gave a result for line {line}, beat {beat}, lane {lane}, which is empty or out of order"
                    ));
                }
            }
        }
        Ok((source.ok_or("gave an empty beat within a frame")?, rows))
    }
}
