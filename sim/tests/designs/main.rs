//! The kernels' fixed-point designs against their references, on input that no vector has.

mod ecal;
mod hashes;
mod hcal;
mod solver;
mod tpc;
mod tpc_chain;

use std::sync::Arc;

use pulsegate_hdl::Hardware;
use pulsegate_kernels::Batch;
use pulsegate_kernels::design::{DesignError, FixedPointKernel};
use pulsegate_sim::{Bench, Model, Simulator};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

fn random(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// A design with its tables loaded.
struct Loaded<K: FixedPointKernel> {
    kernel: K,
    tables: K::Loaded,
    warnings: Vec<String>,
}

impl<K: FixedPointKernel<Outcome: PartialEq>> Loaded<K> {
    fn new(
        parameters: &K::Parameters,
        settings: &K::Settings,
        conditions: &Arc<K::Conditions>,
    ) -> Result<Self, DesignError> {
        let kernel = K::new(parameters)?;
        let (tables, warnings) = kernel.load(settings, conditions.clone(), &Default::default())?;
        Ok(Self {
            kernel,
            tables,
            warnings,
        })
    }

    fn on_model(&self, batch: &Batch<K::Item>) -> Vec<K::Outcome> {
        let model = Model::new(self.kernel.design().clone());
        let run = |jobs: &[_]| {
            jobs.iter()
                .map(|job: &pulsegate_kernels::design::Job| model.run(&job.contents, &job.stream))
                .collect()
        };
        self.kernel.reconstruct(&self.tables, batch, run).unwrap()
    }

    /// The model's outcomes, once the hardware has given the same under stalls, and its counters.
    fn on_both(
        &self,
        batch: &Batch<K::Item>,
        simulator: Simulator,
    ) -> (Vec<K::Outcome>, Vec<(String, u64)>) {
        let hardware = Hardware::new(self.kernel.design().clone()).unwrap();
        let mut bench = Bench::new(hardware, simulator).unwrap();
        bench.stall_at_random(1);
        let clocked = self.kernel.reconstruct(&self.tables, batch, |jobs| {
            jobs.iter()
                .map(|job| {
                    bench
                        .load(&job.contents)
                        .and_then(|()| bench.run(&job.stream))
                })
                .collect()
        });
        let outcomes = self.on_model(batch);
        assert!(
            clocked.unwrap() == outcomes,
            "{simulator} differs from the model"
        );
        (outcomes, bench.counters().unwrap())
    }
}

/// Each item with `spoil` applied.
fn spoiled<T: Clone>(batch: &Batch<T>, mut spoil: impl FnMut(&mut T)) -> Batch<T> {
    let mut result = Batch::default();
    for (event, items) in batch.events() {
        let mut items = items.to_vec();
        items.iter_mut().for_each(&mut spoil);
        result.push_event(*event, items);
    }
    result
}
