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

/// The items that one thread packs at a time.
const SHARE: usize = 4096;

/// A design as an OpenCL program, and the tables that its device holds.
pub struct Offload {
    design: Arc<Design>,
    pub(super) buffers: Buffers,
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
            let sets = Vec::from_iter(jobs.iter().map(|&(contents, _)| contents));
            self.make_resident(executor, &sets, most)?;
            results.extend(self.launch(executor, jobs)?);
        }
        Ok(results)
    }

    fn position(&self, contents: &Arc<Contents>) -> Option<usize> {
        self.resident
            .iter()
            .position(|resident| Arc::ptr_eq(&resident.contents, contents))
    }

    pub(super) fn make_resident<E: Executor>(
        &mut self,
        executor: &mut E,
        sets: &[&Arc<Contents>],
        most: usize,
    ) -> Result<(), E::Error> {
        let missing = sets
            .iter()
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
        for &contents in sets {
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
        let Some(image) = self.buffers.image else {
            return Vec::new();
        };
        let count = jobs.iter().map(|(_, stream)| stream.len()).sum();
        let mut addresses: Vec<_> = rayon::iter::repeat_n([0; 2], count)
            .with_min_len(SHARE)
            .collect();
        let mut rest = &mut addresses[..];
        let parts = jobs
            .iter()
            .filter_map(|(_, stream)| rest.split_off_mut(..stream.len()));
        let mut parts = Vec::from_iter(parts);
        parts
            .par_iter_mut()
            .zip(jobs)
            .for_each(|(part, (contents, stream))| {
                let Framing::Image(cells) = &stream.framing else {
                    return;
                };
                let set = self.position(contents).expect("it was made resident");
                let (columns, mut previous, mut line) = (&self.resident[set].columns, None, 0_u32);
                for (address, cell) in part.iter_mut().zip(cells) {
                    let step = previous
                        .replace(cell.line)
                        .map_or(u32::MAX, |last| cell.line - last);
                    line = line.strict_add(step.min(image.reach + 1));
                    let column = columns[cell.place as usize];
                    *address = [line, column << image.column_shift | set as u32];
                }
            });
        let mut end = 0_u32;
        let starts = Vec::from_iter(parts.iter().map(|part| {
            let lines = part.last().map_or(0, |&[line, _]| line);
            end = end.strict_add(lines);
            end - lines
        }));
        (parts.into_par_iter().zip(starts))
            .for_each(|(part, start)| part.iter_mut().for_each(|[line, _]| *line += start));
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
                let fill = |word: usize, items: Range<usize>, share: &mut [u32]| {
                    let Some(word) = word.checked_sub(self.buffers.first_port()) else {
                        let pairs = share.iter_mut().zip(&addresses[items]);
                        return pairs.for_each(|(own, address)| *own = address[word]);
                    };
                    for (job, shared) in overlaps(&spans, &items) {
                        let words = &mut share[shared.start - items.start..][..shared.len()];
                        let first = shared.start - spans[job].start;
                        inputs.put_word(&jobs[job].1.columns, first, word, words);
                    }
                };
                columns
                    .par_iter_mut()
                    .enumerate()
                    .for_each(|(word, column)| {
                        let shares = column
                            .par_chunks_mut(SHARE)
                            .zip(items.clone().into_par_iter().step_by(SHARE));
                        shares.for_each(|(share, first)| {
                            fill(word, first..first + share.len(), share)
                        });
                    });
            },
            |Piece { items, core }, columns| {
                let shared = Vec::from_iter(overlaps(&spans, core));
                let first = shared.first().map_or(0, |&(job, _)| job);
                results[first..]
                    .par_iter_mut()
                    .zip(shared)
                    .for_each(|(results, (_, shared))| {
                        let rows = shared.start - items.start..shared.end - items.start;
                        (outputs.fields.par_iter().zip(results)).for_each(|(field, values)| {
                            field.get_all(columns, rows.clone(), values)
                        });
                    });
            },
        )?;
        Ok(results)
    }
}

/// The jobs from the first that has some of these items to the last, and which each has.
fn overlaps(
    spans: &[Range<usize>],
    items: &Range<usize>,
) -> impl Iterator<Item = (usize, Range<usize>)> {
    let first = spans.partition_point(|span| span.end <= items.start);
    let met = spans[first..]
        .iter()
        .take_while(|span| span.start < items.end);
    (first..).zip(met.map(|span| span.start.max(items.start)..span.end.min(items.end)))
}
