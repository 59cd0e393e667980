//! The example on the CPU's vectors and on OpenCL, from the code that `lanes.rs` makes.

use std::sync::Arc;

use pulsegate_hdl::opencl::{Executor, Program};

use super::{Hit, Settings, prepare};
use crate::ecal::{Conditions, Input};
use crate::lanes::{Tables, generated, offload};
use crate::{Batch, FloatKernel, SettingsError, Simd, Status};

generated!("example");

/// Raise it when the kernel's results or the meaning of a word in its buffers change.
const REVISION: u64 = 1;

pub struct Float {
    simd: Simd,
    tables: Tables,
    conditions: Arc<Conditions>,
}

impl Float {
    fn pack(&self, inputs: &[Input], [first, peak, gain, status]: [&mut [u32]; 4]) {
        for (row, input) in inputs[..first.len()].iter().enumerate() {
            [first[row], peak[row], gain[row], status[row]] = match prepare(&self.conditions, input)
            {
                Ok(([first, peak], gain)) => [first.into(), peak.into(), gain.to_bits(), 0],
                Err(status) => [0, 0, 0, status.bits().into()],
            };
        }
    }
}

fn hit(&[energy, status, ..]: &[u32; 4]) -> Hit {
    Hit {
        energy: f32::from_bits(energy).into(),
        status: Status::from_bits_truncate(status as u8),
    }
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
        let mut tables = Tables::default();
        tables.push(&[settings.offset]);
        Ok(Self {
            simd,
            tables,
            conditions,
        })
    }

    fn reconstruct(&self, batch: &Batch<Input>) -> Vec<Hit> {
        let count = batch.items().len();
        let (mut columns, mut rows) = ([(); 4].map(|()| vec![0; count]), vec![[0; 4]; count]);
        self.pack(batch.items(), columns.each_mut().map(Vec::as_mut_slice));
        generated::energy(
            self.simd,
            self.tables.quads(),
            &[],
            columns.each_ref().map(Vec::as_slice),
            &mut rows,
        );
        rows.iter().map(hit).collect()
    }

    fn program() -> Program {
        Program::new(
            "example_float",
            REVISION,
            vec![generated::ENERGY.routine("example_energy")],
        )
    }

    fn tables(&self) -> &[u32] {
        self.tables.quads().as_flattened()
    }

    fn offload<E: Executor>(
        &self,
        executor: &mut E,
        batch: &Batch<Input>,
        spent: Vec<Hit>,
    ) -> Result<Vec<Hit>, E::Error> {
        let pack =
            |first: usize, columns: [&mut [u32]; 4]| self.pack(&batch.items()[first..], columns);
        offload(executor, 0, (batch.items().len(), spent), pack, hit)
    }
}
