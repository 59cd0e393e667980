//! Jobs and the CPU model's results for them, as the text that a generated test bench reads.

use std::fmt::Write;
use std::sync::Arc;

use pulsegate_hdl::opencl::Offload;
use pulsegate_hdl::{BeatLayout, Carry, Cell, Columns, Contents, Error, Framing, Hardware, Stream};
use pulsegate_kernels::design::Job;

use super::beats::{Beat, Beats};
use super::hex;
use crate::Model;

/// An image of fewer lines than this hardly fills its windows.
const FEWEST_LINES: usize = 16;

/// In the digit before a beat. Bit 0 is TLAST.
const STARTS_SET: u8 = 2;

/// The three files of a generated test bench.
#[derive(Clone, Debug, Default)]
pub struct Vectors {
    pub control: String,
    pub input: String,
    pub expected: String,
    pub beats: usize,
    /// Some of the jobs' data was left out.
    pub is_shortened: bool,
    /// The first set of tables, with the beats that go in and come out under it.
    pub first_set: Option<(Arc<Contents>, [Vec<Beat>; 2])>,
    /// What was taken of each job, with its results.
    parts: Vec<(Arc<Contents>, Stream, Columns)>,
}

impl Vectors {
    /// Takes up to `most` beats from the start of the jobs; of an image, whole lines.
    pub fn new(hardware: &Hardware, jobs: &[Job], most: usize) -> Result<Self, Error> {
        let design = hardware.design();
        let model = Model::new(Arc::new(design.showing_guard()));
        let (mut vectors, mut loaded, mut sets, mut carry) =
            (Self::default(), None, 0, Carry::default());
        let jobs: Vec<_> = jobs.iter().filter(|job| !job.stream.is_empty()).collect();
        for (index, job) in jobs.iter().enumerate() {
            let (contents, stream) = (&job.contents, &job.stream);
            let room = most.saturating_sub(vectors.beats);
            if room == 0 {
                vectors.is_shortened = true;
                break;
            }
            let part = beginning(stream, contents, room, jobs.len() - index);
            vectors.is_shortened |= part.len() < stream.len();
            let is_new = loaded.replace(contents) != Some(contents);
            if is_new {
                sets += 1;
                let writes = hardware.writes(contents).into_iter();
                for (address, data) in writes.chain([(Hardware::SWAP, 1)]) {
                    _ = writeln!(vectors.control, "{address:08x} {data:08x}");
                }
            }
            let masked = carry
                .next(design, contents, &part)
                .map_or(contents.clone(), Arc::new);
            let (beats, mut results) = (
                Beats::new(design, contents, &part),
                model.run(&masked, &part)?,
            );
            // The first swap after configuration brings bank 1 into use.
            let sides = [
                beats.inputs(hardware, &part).collect(),
                beats.outputs(hardware, &results, sets % 2 == 1),
            ];
            let flags = if is_new { STARTS_SET } else { 0 };
            vectors.input += &text(hardware.input(), &sides[0], flags);
            vectors.expected += &text(hardware.output(), &sides[1], 0);
            if sets == 1 {
                let (_, all) = (vectors.first_set)
                    .get_or_insert_with(|| (contents.clone(), Default::default()));
                all.iter_mut()
                    .zip(sides)
                    .for_each(|(all, own)| all.extend(own));
            }
            vectors.beats += beats.count as usize;
            results.truncate(design.outputs().len());
            vectors.parts.push((masked, part, results));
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
            // A frame that fits stays as it is, since its first lines decide which cells are noisy.
            let fits = cells
                .last()
                .is_some_and(|last| (last.line as usize) < lines);
            let start = if fits { 0 } else { cells[0].line };
            let moved = cells.iter().map(|&cell| Cell {
                line: cell.line - start,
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

/// A line for each beat: a digit of flags, then TUSER and TDATA.
fn text(layout: &BeatLayout, beats: &[Beat], mut flags: u8) -> String {
    let mut text = String::new();
    for Beat { words, last } in beats {
        let digits = hex(words);
        let unused = digits.len() - layout.whole_bits().div_ceil(4) as usize;
        let flags = std::mem::take(&mut flags) | u8::from(*last);
        _ = writeln!(text, "{flags}{}", &digits[unused..]);
    }
    text
}
