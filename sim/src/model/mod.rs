//! The bit-exact CPU model of a design: an interpreter that runs each operation on many items.

mod execute;
mod instruction;
mod memory;
mod neighbours;
mod program;
mod rows;
mod select;
mod vector;

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use execute::{Run, slice_lanes};
use instruction::Place;
use memory::Memory;
use neighbours::Neighbours;
use program::{Body, Compiled, Stage, Visit};
use pulp::Arch;
use pulsegate_hdl::{Cell, Columns, Contents, Design, Error, Framing, Stream};
use pulsegate_kernels::Simd;
use rayon::prelude::*;
use rows::Rows;
use vector::LANES;

/// Gives the same bits as the design's hardware, whatever the threads and instruction set.
pub struct Model {
    design: Arc<Design>,
    compiled: Compiled,
    arch: Arch,
    /// Setting one up costs more than a small stream does.
    idle: Mutex<Vec<Scratch>>,
}

struct Scratch {
    memory: Memory,
    /// For [`Neighbours`].
    grid: Vec<u32>,
}

struct Machine<'a> {
    model: &'a Model,
    contents: &'a Contents,
    memory: &'a mut Memory,
    grid: &'a mut Vec<u32>,
}

impl Model {
    /// Items that go through all stages together: enough to refill the lanes of a loop, and few enough
    /// for what the stages hand on to stay in the cache.
    pub const CHUNK: usize = 1024;

    /// Uses the best instruction set of this machine.
    pub fn new(design: Arc<Design>) -> Self {
        Self::on(design, Simd::default())
    }

    pub fn on(design: Arc<Design>, simd: Simd) -> Self {
        let arch = match simd.name() {
            "scalar" => Arch::Scalar,
            #[cfg(target_arch = "x86_64")]
            "avx2" => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
            _ => Arch::new(),
        };
        Self {
            compiled: Compiled::new(&design),
            design,
            arch,
            idle: Mutex::default(),
        }
    }

    /// One column for each output port. Items are spread over the current `rayon` pool.
    pub fn run(&self, contents: &Contents, stream: &Stream) -> Result<Columns, Error> {
        stream.check(&self.design, contents)?;
        let screened = self.design.screened(contents, stream);
        let contents = screened.as_ref().unwrap_or(contents);
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let (chunk, cells) = match &stream.framing {
            Framing::Image(cells) => (cells.len().max(1), &cells[..]),
            Framing::Items(_) => (Self::CHUNK, &[][..]),
        };
        let mut columns = vec![vec![0; stream.len()]; self.compiled.results.len()];
        let mut parts = Vec::from_iter(columns.iter_mut().map(|column| column.chunks_mut(chunk)));
        let chunks: Vec<(_, Vec<_>)> = (0..stream.len())
            .step_by(chunk)
            .map(|first| (first, parts.iter_mut().filter_map(Iterator::next).collect()))
            .collect();
        chunks.into_par_iter().for_each(|(first, results)| {
            let spare = idle().pop();
            let mut scratch = spare.unwrap_or_else(|| Scratch {
                memory: Memory::new(&self.compiled, slice_lanes(self.arch)),
                grid: Vec::new(),
            });
            let mut machine = Machine {
                model: self,
                contents,
                memory: &mut scratch.memory,
                grid: &mut scratch.grid,
            };
            machine.run(stream, first..first + results[0].len(), cells);
            for (result, &place) in results.into_iter().zip(&self.compiled.results) {
                match place {
                    Place::Store(store) => {
                        result.copy_from_slice(&machine.memory.store(store)[..result.len()])
                    }
                    Place::Register(_) => result.fill(machine.memory.value(place, 0)),
                }
            }
            idle().push(scratch);
        });
        Ok(columns)
    }
}

impl Machine<'_> {
    fn run(&mut self, stream: &Stream, rows: Range<usize>, cells: &[Cell]) {
        let count = rows.len();
        self.memory.make_room(count);
        for (port, column) in (0..).zip(&stream.columns) {
            self.memory.store(port)[..count].copy_from_slice(&column[rows.clone()]);
        }
        let all: Vec<_> = (0..count as u32).collect();
        for stage in &self.model.compiled.stages {
            match &stage.visit {
                Visit::Every => self.visit(stage, &all, cells),
                Visit::Guarded { guard, results } => {
                    let guard = self.memory.store(*guard);
                    let holds = |&item: &u32| guard[item as usize] != 0;
                    let chosen = Vec::from_iter(all.iter().copied().filter(holds));
                    self.visit(stage, &chosen, cells);
                    for &store in results {
                        let values = self.memory.store(store);
                        let packed = values[..chosen.len()].to_vec();
                        values.fill(0);
                        for (&item, value) in chosen.iter().zip(packed) {
                            values[item as usize] = value;
                        }
                    }
                }
                Visit::UntilDone(body) => self.iterate(stage, body, all.clone()),
            }
        }
    }

    /// The results of `items` go to the front of the stage's stores.
    fn visit(&mut self, stage: &Stage, items: &[u32], cells: &[Cell]) {
        let (offsets, lanes) = (&stage.offsets, self.model.design.layout().lanes());
        let mut neighbours = Neighbours::new(cells, offsets, self.contents, lanes, self.grid);
        let rows = |&table| Rows::new(&self.model.design, self.contents, table);
        let mut cursors = Vec::from_iter(stage.cursors.iter().map(rows));
        let mut places = [0; LANES];
        for (block, items) in items.chunks(LANES).enumerate() {
            for (place, &item) in places.iter_mut().zip(items).filter(|_| !cells.is_empty()) {
                *place = cells[item as usize].place;
            }
            let run = Run {
                program: &stage.program,
                memory: self.memory,
                contents: self.contents,
                cursors: &mut cursors,
                block,
                count: items.len(),
                places: &places,
                neighbours: neighbours.of(items),
            };
            run.on(self.model.arch);
        }
    }

    /// `active` names the item at each position of the loop's stores.
    fn iterate(&mut self, stage: &Stage, body: &Body, mut active: Vec<u32>) {
        for &(store, from) in &body.initial {
            self.memory.copy(from, store);
        }
        let mut ended = body.skip;
        loop {
            let has_ended = |&position: &u32| self.memory.value(ended, position as usize) != 0;
            let (gone, staying): (Vec<_>, Vec<_>) = (0..active.len() as u32).partition(has_ended);
            let homecomings = Vec::from_iter(gone.iter().map(|&at| (at, active[at as usize])));
            // The last items fill the gaps, so that few move.
            let moves = staying.iter().rev().copied().zip(gone);
            let moves = Vec::from_iter(moves.take_while(|(from, to)| to < from));
            for &(current, last) in &body.state {
                self.memory.move_items(current, last, &homecomings);
            }
            for &store in &body.moving {
                self.memory.move_items(store, store, &moves);
            }
            moves
                .iter()
                .for_each(|&(from, to)| active[to as usize] = active[from as usize]);
            active.truncate(staying.len());
            if active.is_empty() {
                return;
            }
            self.visit(stage, &active, &[]);
            ended = Place::Store(body.done);
        }
    }
}
