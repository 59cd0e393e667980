//! The `rtl` backend: the generated hardware, clock by clock, through its ports.

use std::sync::Arc;

use pulsegate_hdl::{Columns, Contents, Design, Layout};
use pulsegate_kernels::design::Job;
use pulsegate_sim::{Bench, Cycles, Simulator};
use serde_json::{Map, Value};

use super::BackendOptions;
use super::fixed_point::Executor;
use crate::design::{Pipelining, tool_error};
use crate::{Error, Result};

/// The pipeline drains after each batch, so batches are long.
const BATCH_ITEMS: usize = 200_000;

#[derive(Default)]
pub(crate) struct Simulation {
    simulator: Simulator,
    stall_seed: Option<u64>,
    bench: Option<Bench>,
    contents: Option<Arc<Contents>>,
    is_image: bool,
    /// Of the designs that the conditions have outgrown.
    earlier: Vec<Cycles>,
}

impl Simulation {
    pub fn new(options: &BackendOptions) -> Self {
        Self {
            simulator: options.simulator,
            stall_seed: options.stall_seed,
            ..Self::default()
        }
    }
}

impl Executor for Simulation {
    const CARRIES_VERDICTS: bool = true;

    fn prepare(&mut self, design: &Arc<Design>, pipelining: &Pipelining) -> Result<()> {
        let hardware = pipelining.hardware(design)?;
        let mut bench = Bench::new(hardware, self.simulator).map_err(tool_error)?;
        if let Some(seed) = self.stall_seed {
            bench.stall_at_random(seed);
        }
        self.earlier
            .extend(self.bench.replace(bench).map(|bench| bench.cycles()));
        (self.contents, self.is_image) = (None, matches!(design.layout(), Layout::Image { .. }));
        Ok(())
    }

    fn execute(&mut self, jobs: &[Job]) -> Result<Vec<Columns>> {
        let bench = self.bench.as_mut().expect("it is prepared first");
        let mut results = Vec::new();
        // Frames under the same tables go back to back.
        for jobs in jobs.chunk_by(|one, next| one.contents == next.contents) {
            let contents = &jobs[0].contents;
            if self.contents.as_ref() != Some(contents) {
                bench.load(contents).map_err(Error::stopped)?;
                self.contents = Some(contents.clone());
            }
            let streams = Vec::from_iter(jobs.iter().map(|job| &job.stream));
            results.extend(bench.run_all(&streams).map_err(Error::stopped)?);
        }
        Ok(results)
    }

    fn batch_items(&self) -> usize {
        BATCH_ITEMS
    }

    fn summary(&self) -> Map<String, Value> {
        let mut summary = Map::from_iter([("simulator".into(), self.simulator.name().into())]);
        let current = self.bench.as_ref().map(Bench::cycles);
        let runs = || self.earlier.iter().copied().chain(current);
        let total = |count: fn(Cycles) -> u64| Value::from(runs().map(count).sum::<u64>());
        if self.is_image {
            summary.insert("region_bins".into(), total(|cycles| cycles.lines));
        }
        // Under stalls, times say nothing about the design.
        if self.stall_seed.is_none() {
            summary.insert("cycles".into(), total(|cycles| cycles.total));
            let longest = runs().map(|cycles| cycles.latency_max).max();
            summary.insert("latency_max".into(), longest.unwrap_or(0).into());
        }
        summary
    }
}
