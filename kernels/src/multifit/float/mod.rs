//! The multifit and the energy stage with one digi in each lane, for the CPU's vectors and for OpenCL. The time is added on the CPU.

#[allow(dead_code)]
pub(super) mod layout;
mod shapes;
mod tables;

use std::array::from_fn;
use std::ops::Range;
use std::sync::Arc;

use pulsegate_hdl::opencl::{Executor, Program};

use super::timed::add_times;
use super::{Fit, Hit, SAMPLES};
use crate::chunks::{Sink, in_chunks};
use crate::ecal::float::{Lookup, Packer, Phase1Digis};
use crate::ecal::{self, Conditions, Input, Settings};
use crate::lanes::{Tables, generated, offload, sort_by_group};
use crate::{Batch, FloatKernel, KernelSettings, Real, SettingsError, Simd, Status};
use layout::{GROUPS, HIT_WORDS, IMPRECISE, INPUT_WORDS, OUTPUT_WORDS};
pub(super) use shapes::shapes_in_lanes;

generated!("multifit");

const _: () = assert!(layout::SAMPLES == SAMPLES);

/// Raise it when the kernel's results or the meaning of a word in its buffers change.
const REVISION: u64 = 5;
/// Enough digis to sort into vectors of like effort, and few enough to stay in the cache.
const CHUNK: usize = 512;

/// The tuned float algorithm.
pub struct Float {
    settings: Settings,
    conditions: Arc<Conditions>,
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
        let settings = settings.for_multifit();
        settings.validate()?;
        Ok(Self {
            tables: tables::build(&settings, &conditions),
            lookup: Lookup::new(&settings, conditions.clone()),
            settings,
            conditions,
            simd,
        })
    }

    fn reconstruct(&self, batch: &Batch<Input>) -> Vec<Hit> {
        let (packer, blank) = (self.lookup.packer(batch), Hit::dropped(Status::INVALID));
        let fit = |rows, sink: Sink<Hit>| self.fit_chunk(&packer, rows, sink);
        self.with_times(batch, in_chunks(packer.count(), CHUNK, blank, fit))
    }

    fn program() -> Program {
        Program::new(
            "ecal_float",
            REVISION,
            vec![generated::FIT.routine("ecal_multifit")],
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
        let packer = self.lookup.packer(batch);
        let pack = |first, columns: [&mut [u32]; INPUT_WORDS]| {
            packer.fill::<Phase1Digis, _, _>(first, columns)
        };
        let hits = offload(executor, 0, (packer.count(), spent), pack, hit)?;
        Ok(self.with_times(batch, hits))
    }
}

impl Float {
    fn fit_chunk(&self, packer: &Packer, items: Range<usize>, mut sink: Sink<Hit>) {
        let (tables, count) = (self.tables.quads(), items.len());
        let mut inputs = [[0; CHUNK]; INPUT_WORDS];
        packer.fill::<Phase1Digis, _, _>(
            items.start,
            inputs.each_mut().map(|column| &mut column[..count]),
        );
        let mut groups = [[0]; CHUNK];
        generated::group(
            self.simd,
            tables,
            &[],
            inputs.each_ref().map(|column| &column[..count]),
            &mut groups[..count],
        );

        let (mut order, mut ranks) = ([0; CHUNK], [0; CHUNK]);
        sort_by_group::<GROUPS>(
            groups[..count].iter().map(|&[group]| group),
            &mut order,
            &mut ranks,
        );
        for column in &mut inputs {
            *column = order.map(|row| column[row as usize % CHUNK]);
        }
        let mut rows = [[0; OUTPUT_WORDS]; CHUNK];
        generated::fit(
            self.simd,
            tables,
            &[],
            inputs.each_ref().map(|column| &column[..count]),
            &mut rows[..count],
        );
        sink.put(ranks[..count].iter().map(|&rank| hit(&rows[rank as usize])));
    }

    fn with_times(&self, batch: &Batch<Input>, mut hits: Vec<Hit>) -> Vec<Hit> {
        if self.settings.timing.run_timing {
            add_times(
                &self.settings,
                &self.conditions,
                self.simd,
                batch,
                &mut hits,
            );
        }
        hits
    }
}

#[inline(always)]
fn hit(words: &[u32; OUTPUT_WORDS]) -> Hit {
    let real = |word: u32| Real::single(f32::from_bits(word));
    let mut calibrated = ecal::float::hit::<HIT_WORDS>(&from_fn(|word| words[word]));
    let [.., chi2, iterations] = *words;
    let fit = calibrated.amplitude.map(|_| Fit {
        amplitudes: from_fn(|pulse| real(words[HIT_WORDS + pulse])),
        chi2: real(chi2),
        iterations: iterations & !IMPRECISE,
        jitter_error: Real::ZERO,
        is_well_timed: false,
    });
    if fit.is_some() && iterations & IMPRECISE != 0 {
        calibrated.status |= Status::IMPRECISE;
    }
    Hit { calibrated, fit }
}
