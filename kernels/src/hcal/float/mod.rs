//! Mahi with one channel in each lane, for the CPU's vectors and for OpenCL.

mod cpu;
#[allow(dead_code)]
mod layout;
mod shapes;
mod tables;
mod words;

use std::sync::Arc;

use pulsegate_hdl::opencl::{Executor, Program, Routine, Step};

use super::{Conditions, Digi, Hit, Settings};
use crate::lanes::{Tables, columns, generated, offload};
use crate::{Batch, FloatKernel, KernelSettings, SettingsError, Simd, Status};
use layout::{FIT_WORDS, GROUP_WORD, INPUT_WORDS, ITERATIONS_WORD, MEASURED_WORDS, STATUS_WORD};
use words::Packer;

generated!("hcal");

const _: () = assert!(
    layout::SAMPLES == super::SAMPLES
        && layout::SOI == super::SOI
        && layout::PEAK_RISE == super::failure::PEAK_RISE
        && layout::LARGE_PULSE == super::failure::LARGE_PULSE
        && layout::LOST_BITS == super::failure::LOST_BITS
        && layout::BELOW_THRESHOLD == Status::BELOW_THRESHOLD.bits() as u32
        && layout::BAD_CHANNEL == Status::BAD_CHANNEL.bits() as u32
);

/// Raise it when the kernels' results or the meaning of a word in their buffers change.
const REVISION: u64 = 3;

/// A device sends back the verdict up to its group, and then the fit.
const FIT_COLUMN: usize = GROUP_WORD;
const OUTPUT_WORDS: usize = FIT_COLUMN + FIT_WORDS;

/// The tuned float algorithm.
#[derive(Clone, Debug)]
pub struct Float {
    simd: Simd,
    tables: Tables,
    packer: Packer,
}

impl FloatKernel for Float {
    type Settings = Settings;
    type Conditions = Conditions;
    type Item = Digi;
    type Outcome = Hit;

    fn new(
        settings: &Settings,
        conditions: Arc<Conditions>,
        simd: Simd,
    ) -> Result<Self, SettingsError> {
        settings.validate()?;
        let (tables, records) = tables::build(settings, &conditions);
        Ok(Self {
            simd,
            tables,
            packer: Packer::new(conditions, settings.mode, records),
        })
    }

    fn reconstruct(&self, batch: &Batch<Digi>) -> Vec<Hit> {
        cpu::reconstruct(self, batch.items())
    }

    fn offload<E: Executor>(
        &self,
        executor: &mut E,
        batch: &Batch<Digi>,
        spent: Vec<Hit>,
    ) -> Result<Vec<Hit>, E::Error> {
        let digis = batch.items();
        let pack =
            |first: usize, columns: [&mut [u32]; _]| self.packer.fill(&digis[first..], columns);
        let unpack = |words: &[u32; OUTPUT_WORDS]| words::hit(words, &words[FIT_COLUMN..]);
        offload(executor, 0, (digis.len(), spent), pack, unpack)
    }

    fn tables(&self) -> &[u32] {
        self.tables.quads().as_flattened()
    }

    /// The direct form has a kernel of its own, so that it costs the dual form no registers.
    fn program() -> Program {
        let measured = || std::array::from_fn(|word| format!("measured[{word}]"));
        let measure = generated::MEASURE.call(columns("input", 0), measured());
        let measure = format!("uint measured[{MEASURED_WORDS}];\n{measure}");
        let output: [_; OUTPUT_WORDS] = columns("output", 0);
        let (status, iterations) = (&output[STATUS_WORD], &output[FIT_COLUMN + ITERATIONS_WORD]);
        let unfitted = output.iter().enumerate().map(|(word, place)| match word {
            ..FIT_COLUMN => format!("{place} = measured[{word}];\n"),
            _ => format!("{place} = 0;\n"),
        });
        let unfitted: String = unfitted.collect();
        let [dual, direct] = [generated::DUAL, generated::DIRECT]
            .map(|form| form.call(measured(), columns("output", FIT_COLUMN)));
        let dual = Step {
            name: "mahi_dual".into(),
            body: format!("{measure}{unfitted}if (measured[{STATUS_WORD}] == 0) {dual}"),
        };
        let direct = Step {
            name: "mahi_direct".into(),
            body: format!("if ({status} == 0 && {iterations} == 0) {{\n{measure}{direct}}}"),
        };
        let routine = Routine {
            inputs: INPUT_WORDS,
            scratch: 0,
            outputs: OUTPUT_WORDS,
            steps: vec![dual, direct],
        };
        Program::new("hcal_float", REVISION, vec![routine])
    }
}
