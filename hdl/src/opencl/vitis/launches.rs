//! Test vectors for the kernels: the buffers that the host packs, and those that it must get back.

use std::convert::Infallible;
use std::fmt::Write;
use std::sync::Arc;

use crate::opencl::layout::Buffers;
use crate::opencl::{Executor, Offload, Piece, Routine};
use crate::{Columns, Contents, Design, Stream};

/// The host starts each column at a multiple of this many words, and the movers count on it.
const TILE: usize = 32;

/// Stands where a device would, and answers with results that are already known.
struct Recorder {
    routine: Routine,
    tables: Vec<u32>,
    /// The output columns of all items that are still to come.
    answers: Vec<Vec<u32>>,
    text: String,
}

impl Offload {
    /// The launches that run these jobs, as text, given each job's results. A launch is a line with its
    /// count and stride, then one line for each of `tables`, `input` and `output`, then an empty one.
    /// A buffer is its size, then the index and value of each word that is not 0, all hexadecimal.
    pub fn launches(design: Arc<Design>, jobs: &[(Arc<Contents>, Stream, Columns)]) -> String {
        let outputs = Buffers::new(&design).outputs;
        let mut answers = vec![Vec::new(); outputs.words];
        for (_, stream, results) in jobs {
            let first = answers[0].len();
            answers
                .iter_mut()
                .for_each(|column| column.resize(first + stream.len(), 0));
            for (field, values) in outputs.fields.iter().zip(results) {
                for (item, &value) in (first..).zip(values) {
                    field.put(value, |word, bits| answers[word][item] |= bits);
                }
            }
        }
        let mut offload = Self::new(design);
        let mut recorder = Recorder {
            routine: offload.program().routines()[0].clone(),
            tables: Vec::new(),
            answers,
            text: String::new(),
        };
        let streams: Vec<_> = jobs
            .iter()
            .map(|(contents, stream, _)| (contents, stream))
            .collect();
        let Ok(unpacked) = offload.run(&mut recorder, &streams);
        debug_assert!(unpacked.iter().eq(jobs.iter().map(|(.., results)| results)));
        recorder.text
    }
}

impl Executor for Recorder {
    type Error = Infallible;

    fn load(&mut self, tables: &[u32]) -> Result<(), Infallible> {
        self.tables = tables.into();
        Ok(())
    }

    /// All items go in one piece, so each is answered once and in order.
    fn capacity(&self, _: usize) -> usize {
        usize::MAX / 2
    }

    fn run(
        &mut self,
        _: usize,
        pieces: &[Piece],
        mut pack: impl FnMut(&Piece, &mut [&mut [u32]]),
        mut unpack: impl FnMut(&Piece, &[&[u32]]),
    ) -> Result<(), Infallible> {
        for piece in pieces {
            let count = piece.items.len();
            let stride = count.next_multiple_of(TILE);
            let (mut input, mut output) = (vec![0; self.routine.inputs * stride], Vec::new());
            let columns = input.chunks_mut(stride).map(|column| &mut column[..count]);
            pack(piece, &mut columns.collect::<Vec<_>>());
            for column in &mut self.answers {
                output.extend(column.drain(..count));
                output.resize(output.len().next_multiple_of(stride), 0);
            }
            let columns = output.chunks(stride).map(|column| &column[..count]);
            unpack(piece, &columns.collect::<Vec<_>>());

            _ = writeln!(self.text, "{count:x} {stride:x}");
            for buffer in [&self.tables, &input, &output] {
                _ = write!(self.text, "{:x}", buffer.len());
                for (index, word) in buffer.iter().enumerate().filter(|&(_, &word)| word != 0) {
                    _ = write!(self.text, " {index:x} {word:x}");
                }
                self.text.push('\n');
            }
            self.text.push('\n');
        }
        Ok(())
    }
}
