//! Jobs and the CPU model's results for them, as the text that a generated test bench reads.

use std::fmt::Write;
use std::sync::Arc;

use pulsegate_hdl::opencl::Offload;
use pulsegate_hdl::{BeatLayout, Cell, Columns, Contents, Error, Framing, Hardware, Stream};
use pulsegate_kernels::design::Job;

use super::beats::Beats;
use crate::Model;

/// An image of fewer lines than this hardly fills its windows.
const FEWEST_LINES: usize = 16;

/// In the digit before a beat. Bit 0 is TLAST.
const STARTS_SET: u8 = 2;

/// The three files of a generated test bench.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Vectors {
    pub control: String,
    pub input: String,
    pub expected: String,
    pub beats: usize,
    /// Some of the jobs' data was left out.
    pub is_shortened: bool,
    /// What was taken of each job, with its results.
    parts: Vec<(Arc<Contents>, Stream, Columns)>,
}

impl Vectors {
    /// Takes up to `most` beats from the start of the jobs; of an image, whole lines.
    pub fn new(hardware: &Hardware, jobs: &[Job], most: usize) -> Result<Self, Error> {
        let design = hardware.design();
        let model = Model::new(Arc::new(design.clone()));
        let (mut vectors, mut loaded) = (Self::default(), None);
        let jobs: Vec<_> = jobs.iter().filter(|job| !job.stream.is_empty()).collect();
        for (
            index,
            Job {
                contents, stream, ..
            },
        ) in jobs.iter().enumerate()
        {
            let room = most.saturating_sub(vectors.beats);
            if room == 0 {
                vectors.is_shortened = true;
                break;
            }
            let part = beginning(stream, contents, room, jobs.len() - index);
            vectors.is_shortened |= part.len() < stream.len();
            let is_new = loaded.replace(contents) != Some(contents);
            if is_new {
                for (address, data) in hardware
                    .writes(contents)
                    .into_iter()
                    .chain([(Hardware::SWAP, 1)])
                {
                    _ = writeln!(vectors.control, "{address:08x} {data:08x}");
                }
            }
            let (beats, results) = (
                Beats::new(design, contents, &part),
                model.run(contents, &part)?,
            );
            let first_flags = if is_new { STARTS_SET } else { 0 };
            vectors.input += &text(hardware.input(), &beats, &part.columns, first_flags);
            vectors.expected += &text(hardware.output(), &beats, &results, 0);
            vectors.beats += beats.count as usize;
            vectors.parts.push((contents.clone(), part, results));
        }
        Ok(vectors)
    }

    /// The same data in the buffers of the design's OpenCL program.
    pub fn launches(&self, hardware: &Hardware) -> String {
        Offload::launches(Arc::new(hardware.design().clone()), &self.parts)
    }
}

/// The first rows of a stream, as a whole event. Images share the room with the `jobs` that are left.
fn beginning(stream: &Stream, contents: &Contents, room: usize, jobs: usize) -> Stream {
    let (rows, framing) = match &stream.framing {
        Framing::Items(ends) => {
            let rows = ends.len().min(room);
            (rows, Framing::Items([&ends[..rows - 1], &[true]].concat()))
        }
        Framing::Image(cells) => {
            let fitting = (room / contents.row_starts().len()).max(1);
            let lines = (fitting / jobs).max(FEWEST_LINES).min(fitting);
            let moved = cells.iter().map(|&cell| Cell {
                line: cell.line - cells[0].line,
                ..cell
            });
            let kept: Vec<_> = moved
                .take_while(|cell| (cell.line as usize) < lines)
                .collect();
            (kept.len(), Framing::Image(kept))
        }
    };
    let columns = stream.columns.iter().map(|column| column[..rows].into());
    Stream {
        columns: columns.collect(),
        framing,
    }
}

/// A line for each beat: a digit of flags, then TDATA.
fn text(layout: &BeatLayout, beats: &Beats, columns: &Columns, first_flags: u8) -> String {
    let (mut text, mut next_row) = (String::new(), 0);
    for beat in 0..beats.count {
        let mut data = layout.empty();
        for row in beats.rows(beat, next_row) {
            for (port, column) in columns.iter().enumerate() {
                layout.put(&mut data, beats.lane(row), port, column[row]);
            }
            next_row += 1;
        }
        let flags = u8::from(beats.is_last(beat)) | if beat == 0 { first_flags } else { 0 };
        let digits: String = data
            .iter()
            .rev()
            .map(|word| format!("{word:016x}"))
            .collect();
        let unused = digits.len() - layout.bits() as usize / 4;
        _ = writeln!(text, "{flags}{}", &digits[unused..]);
    }
    text
}
