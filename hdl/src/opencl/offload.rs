//! Runs a design's streams on a device.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::layout::Buffers;
use super::{Executor, Piece, Program, kernels};
use crate::{Columns, Contents, Design, Framing, Stream};

/// The most sets of contents that an image design keeps on the device.
const MOST_RESIDENT: usize = 1024;

/// A design as an OpenCL program, and the tables that its device holds.
pub struct Offload {
    design: Arc<Design>,
    buffers: Buffers,
    program: Program,
    resident: Vec<Resident>,
}

struct Resident {
    contents: Arc<Contents>,
    /// By place, for an image.
    columns: Vec<u32>,
    words: Vec<u32>,
}

impl Offload {
    pub fn new(design: Arc<Design>) -> Self {
        let buffers = Buffers::new(&design);
        Self {
            program: kernels::program(&design, &buffers),
            design,
            buffers,
            resident: Vec::new(),
        }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The output columns of each stream, which must have passed [`Stream::check`]. The executor must
    /// always be the same. Images share their launches, each with its own contents.
    pub fn run<E: Executor>(
        &mut self,
        executor: &mut E,
        jobs: &[(&Arc<Contents>, &Stream)],
    ) -> Result<Vec<Columns>, E::Error> {
        let image = self.buffers.image;
        let most = image.map_or(1, |image| MOST_RESIDENT.min(1 << image.column_shift));
        // A device sees a frame in pieces, so the host finds the screen's verdict.
        let design = &self.design;
        let screened = |(contents, stream): &(&Arc<Contents>, &Stream)| {
            design.screened(contents, stream).map(Arc::new)
        };
        let masked: Vec<_> = match design.screen() {
            Some(_) => jobs.par_iter().map(screened).collect(),
            None => vec![None; jobs.len()],
        };
        let jobs = jobs.iter().zip(&masked);
        let jobs = Vec::from_iter(
            jobs.map(|(&(own, stream), masked)| (masked.as_ref().unwrap_or(own), stream)),
        );
        let mut results = Vec::with_capacity(jobs.len());
        for jobs in jobs.chunks(most) {
            self.make_resident(executor, jobs, most)?;
            results.extend(self.launch(executor, jobs)?);
        }
        Ok(results)
    }

    fn position(&self, contents: &Arc<Contents>) -> Option<usize> {
        self.resident
            .iter()
            .position(|resident| Arc::ptr_eq(&resident.contents, contents))
    }

    fn make_resident<E: Executor>(
        &mut self,
        executor: &mut E,
        jobs: &[(&Arc<Contents>, &Stream)],
        most: usize,
    ) -> Result<(), E::Error> {
        let sets = jobs.iter().map(|&(contents, _)| contents);
        let missing = sets
            .clone()
            .filter(|set| self.position(set).is_none())
            .count();
        if missing == 0 {
            return Ok(());
        }
        self.resident
            .retain(|resident| Arc::strong_count(&resident.contents) > 1);
        if self.resident.len() + missing > most {
            self.resident.clear();
        }
        for contents in sets {
            if self.position(contents).is_none() {
                let columns = self
                    .buffers
                    .image
                    .map_or(Vec::new(), |image| image.columns(contents));
                let mut own = Cow::Borrowed(&**contents);
                if let Some(screen) = self.design.screen() {
                    screen.switch_off(own.to_mut());
                }
                let words = self.buffers.words(&self.design, &own, &columns);
                self.resident.push(Resident {
                    contents: contents.clone(),
                    columns,
                    words,
                });
            }
        }
        let words = Vec::from_iter(self.resident.iter().map(|own| &own.words[..])).concat();
        executor.load(&words).inspect_err(|_| self.resident.clear())
    }

    /// The first two words of every cell. The images follow one another as one, with no more empty
    /// lines anywhere than keep cells out of each other's reach.
    fn addresses(&self, jobs: &[(&Arc<Contents>, &Stream)]) -> Vec<[u32; 2]> {
        let (mut addresses, mut line) = (Vec::new(), 0_u32);
        for (contents, stream) in jobs {
            let (Some(image), Framing::Image(cells)) = (self.buffers.image, &stream.framing) else {
                continue;
            };
            let set = self.position(contents).expect("it was made resident");
            let (columns, mut previous) = (&self.resident[set].columns, None);
            addresses.extend(cells.iter().map(|cell| {
                let step = previous
                    .replace(cell.line)
                    .map_or(u32::MAX, |last| cell.line - last);
                line = line.strict_add(step.min(image.reach + 1));
                let column = columns[cell.place as usize];
                [line, column << image.column_shift | set as u32]
            }));
        }
        addresses
    }

    fn launch<E: Executor>(
        &self,
        executor: &mut E,
        jobs: &[(&Arc<Contents>, &Stream)],
    ) -> Result<Vec<Columns>, E::Error> {
        let (inputs, outputs) = (&self.buffers.inputs, &self.buffers.outputs);
        let addresses = self.addresses(jobs);
        let mut count = 0;
        let span = |(_, stream): &(_, &Stream)| {
            count += stream.len();
            count - stream.len()..count
        };
        let spans: Vec<_> = jobs.iter().map(span).collect();
        let capacity = executor.capacity(0);
        let pieces = match self.buffers.image {
            None => Piece::of_items(count, capacity),
            Some(image) => Piece::of_image(&addresses, |&[line, _]| line, image.reach, capacity),
        };
        let empty = |span: &Range<usize>| {
            let columns = outputs.fields.iter();
            columns.map(|_| Vec::with_capacity(span.len())).collect()
        };
        let mut results: Vec<Columns> = spans.iter().map(empty).collect();
        executor.run(
            0,
            &pieces,
            |Piece { items, .. }, columns| {
                let (head, ports) = columns.split_at_mut(self.buffers.first_port());
                for (word, column) in head.iter_mut().enumerate() {
                    for (own, address) in column.iter_mut().zip(&addresses[items.clone()]) {
                        *own = address[word];
                    }
                }
                ports.par_iter_mut().enumerate().for_each(|(word, column)| {
                    column.fill(0);
                    for (job, shared) in overlaps(&spans, items) {
                        let words = &mut column[shared.start - items.start..][..shared.len()];
                        for (field, values) in inputs.fields.iter().zip(&jobs[job].1.columns) {
                            field.put_all(&values[shared.start - spans[job].start..], word, words);
                        }
                    }
                });
            },
            |Piece { items, core }, columns| {
                for (job, shared) in overlaps(&spans, core) {
                    let rows = shared.start - items.start..shared.end - items.start;
                    (outputs.fields.par_iter().zip(&mut results[job]))
                        .for_each(|(field, values)| field.get_all(columns, rows.clone(), values));
                }
            },
        )?;
        Ok(results)
    }
}

/// Each job that has some of these items, and which.
fn overlaps(
    spans: &[Range<usize>],
    items: &Range<usize>,
) -> impl Iterator<Item = (usize, Range<usize>)> {
    let shared = spans
        .iter()
        .map(|span| span.start.max(items.start)..span.end.min(items.end));
    shared.enumerate().filter(|(_, shared)| !shared.is_empty())
}
