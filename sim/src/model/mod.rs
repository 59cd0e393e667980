//! The bit-exact CPU model of a design: an interpreter that runs each operation on many items.

mod execute;
mod neighbours;
mod program;

use std::ops::Range;
use std::sync::Arc;

use execute::{Batch, LANES, Machine};
use neighbours::Neighbours;
use program::{Compiled, Origin};
use pulsegate_hdl::{Cell, Columns, Contents, Design, Error, Framing, Stream};
use rayon::prelude::*;

/// Items that go through all stages together: enough to refill the lanes of a loop, and few enough
/// for what the stages hand on to stay in the cache.
const CHUNK: usize = 512;

/// Gives the same bits as the design's hardware, whatever the threads and instruction set.
pub struct Model {
    design: Arc<Design>,
    compiled: Compiled,
}

impl Model {
    pub fn new(design: Arc<Design>) -> Self {
        Self {
            compiled: Compiled::new(&design),
            design,
        }
    }

    /// One column for each output port. Items are spread over the current `rayon` pool.
    pub fn run(&self, contents: &Contents, stream: &Stream) -> Result<Columns, Error> {
        stream.check(&self.design, contents)?;
        let machine = || Machine::new(&self.compiled, contents);
        if let Framing::Image(cells) = &stream.framing {
            return Ok(self.run_rows(&mut machine(), stream, 0..cells.len(), cells));
        }
        let chunks: Vec<_> = (0..stream.len().div_ceil(CHUNK))
            .into_par_iter()
            .map_init(machine, |machine, chunk| {
                self.run_rows(
                    machine,
                    stream,
                    chunk * CHUNK..stream.len().min((chunk + 1) * CHUNK),
                    &[],
                )
            })
            .collect();
        let column = |port: usize| {
            chunks
                .iter()
                .flat_map(|chunk| &chunk[port])
                .copied()
                .collect()
        };
        Ok((0..self.design.outputs().len()).map(column).collect())
    }

    fn run_rows(
        &self,
        machine: &mut Machine,
        stream: &Stream,
        rows: Range<usize>,
        cells: &[Cell],
    ) -> Columns {
        let count = rows.len();
        machine.start(
            stream.columns.iter().map(|column| &column[rows.clone()]),
            count,
        );
        let all: Vec<_> = (0..count as u32).collect();
        for stage in &self.compiled.stages {
            let mut neighbours = Neighbours::new(
                cells,
                &stage.offsets,
                machine.contents,
                self.design.layout().lanes(),
            );
            let mut run = |machine: &mut Machine, items: &[u32]| {
                for items in items.chunks(LANES) {
                    machine.run(
                        &stage.program,
                        &Batch::new(items, cells, neighbours.of(items)),
                    );
                }
            };
            let Some(body) = &stage.body else {
                run(machine, &all);
                continue;
            };
            for &(store, origin) in &body.initial {
                machine.stores[store] = machine.column(origin, count + 1);
            }
            let mut active = all.clone();
            let mut ended = body.skip;
            loop {
                active.retain(|&item| machine.value(ended, item) == 0);
                if active.is_empty() {
                    break;
                }
                run(machine, &active);
                ended = Origin::Store(body.done);
            }
        }
        self.compiled
            .results
            .iter()
            .map(|&origin| machine.column(origin, count))
            .collect()
    }
}
