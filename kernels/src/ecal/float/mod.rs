//! ECAL with one crystal in each lane, for the CPU's vectors and for OpenCL.

mod kinds;
#[allow(dead_code)]
mod layout;
mod lookup;
mod processors;
mod segments;
mod tables;

use std::sync::Arc;

use pulsegate_hdl::opencl::{Executor, Program};

use super::{Conditions, Hit, Input, RecoFlag, Settings, Signal};
use crate::lanes::{Tables, generated};
use crate::{Batch, FloatKernel, SettingsError, Simd, Status};
use kinds::{Hits, Kind, Phase2Digis};
use processors::{Cpu, Device, Processor};

pub(crate) use kinds::{Phase1Digis, hit};
pub(crate) use lookup::{Lookup, Packer};
pub(crate) use tables::{build_tables, push_noises};

generated!("ecal");

/// Raise it when the kernels' results or the meaning of a word in their buffers change.
const REVISION: u64 = 4;

const _: () = assert!(
    layout::PHASE1_SAMPLES == super::PHASE1_SAMPLES
        && layout::PHASE2_SAMPLES == super::PHASE2_SAMPLES
        && layout::REGIONS == super::LASER_REGIONS + 1
        && layout::GOOD == RecoFlag::GOOD.bit()
        && layout::POOR_CALIB == RecoFlag::POOR_CALIB.bit()
        && layout::DROPPED_STATUS == Status::DROPPED.bits() as u32
        && layout::INVALID_STATUS == Status::INVALID.bits() as u32
        && layout::NO_CONDITIONS_STATUS == Status::NO_CONDITIONS.bits() as u32
        && layout::IMPRECISE_STATUS == Status::IMPRECISE.bits() as u32
);

const _: () = {
    let mut flag = 0;
    while flag < RecoFlag::FROM_INPUT.len() {
        assert!(layout::FROM_INPUT[flag] == RecoFlag::FROM_INPUT[flag].bit());
        flag += 1;
    }
};

/// The tuned float algorithm.
#[derive(Clone, Debug)]
pub struct Float {
    simd: Simd,
    tables: Tables,
    lookup: Lookup,
}

impl FloatKernel for Float {
    type Settings = Settings;
    type Conditions = Conditions;
    type Item = Input;
    type Outcome = Hit;

    fn new(
        settings: &Settings,
        conditions: Arc<Conditions>,
        simd: Simd,
    ) -> Result<Self, SettingsError> {
        settings.require_weights()?;
        Ok(Self {
            simd,
            tables: build_tables(settings, &conditions),
            lookup: Lookup::new(settings, conditions),
        })
    }

    fn reconstruct(&self, batch: &Batch<Input>) -> Vec<Hit> {
        let Ok(hits) = self.run_on(Cpu(self), batch);
        hits
    }

    fn offload<E: Executor>(
        &self,
        executor: &mut E,
        batch: &Batch<Input>,
        spent: Vec<Hit>,
    ) -> Result<Vec<Hit>, E::Error> {
        self.run_on(Device(executor, spent), batch)
    }

    fn tables(&self) -> &[u32] {
        self.tables.quads().as_flattened()
    }

    fn program() -> Program {
        let routines = vec![
            Hits::DEVICE.routine(Hits::NAME),
            Phase1Digis::DEVICE.routine(Phase1Digis::NAME),
            Phase2Digis::DEVICE.routine(Phase2Digis::NAME),
        ];
        Program::new("ecal_float", REVISION, routines)
    }
}

impl Float {
    /// A batch is rarely of hits and digis both. One that is goes through the code for each, and
    /// each input takes the result for its own kind.
    fn run_on<P: Processor>(
        &self,
        mut processor: P,
        batch: &Batch<Input>,
    ) -> Result<Vec<Hit>, P::Error> {
        let is_hit = |input: &Input| matches!(input.signal, Signal::Hit(_));
        let (starts_with_hit, packer) = (
            batch.items().first().is_none_or(is_hit),
            self.lookup.packer(batch),
        );
        let mut run = |hits| match (hits, self.lookup.is_phase2()) {
            (true, _) => processor.run::<Hits, _, _>(&packer),
            (false, false) => processor.run::<Phase1Digis, _, _>(&packer),
            (false, true) => processor.run::<Phase2Digis, _, _>(&packer),
        };
        let mut hits = run(starts_with_hit)?;
        if packer.has_met_other_kind() {
            let others = hits
                .iter_mut()
                .zip(run(!starts_with_hit)?)
                .zip(batch.items());
            others
                .filter(|(_, input)| is_hit(input) != starts_with_hit)
                .for_each(|((hit, other), _)| *hit = other);
        }
        Ok(hits)
    }
}
