//! The multifit with one digi in each lane, for the CPU's vectors and for OpenCL. The time and the energy stage run on the CPU.

#[allow(dead_code)]
mod layout;
mod shapes;

use std::array::from_fn;
use std::ops::Range;
use std::sync::Arc;

use pulsegate_hdl::opencl::{Executor, Program};

use super::digi::Digi;
use super::dual::Dual;
use super::hit::Solution;
use super::time::{Arithmetic, times};
use super::{Hit, SAMPLES};
use crate::chunks::{Sink, in_chunks};
use crate::ecal::{self, Conditions, Input, Settings, Signal, UncalibratedHit};
use crate::lanes::{Tables, generated, offload};
use crate::{Batch, FloatKernel, KernelSettings, SettingsError, Simd, Status};
use layout::{IMPRECISE, INPUT_WORDS, NOISE_QUAD, OUTPUT_WORDS, TRIANGLE_QUADS};
pub(super) use shapes::shapes_in_lanes;

generated!("multifit");

const _: () = assert!(layout::SAMPLES == SAMPLES);

/// Raise it when the kernel's results or the meaning of a word in its buffers change.
const REVISION: u64 = 1;
/// Enough digis to sort into vectors of like effort, and few enough to stay in the cache.
const CHUNK: usize = 512;

/// The tuned float algorithm.
pub struct Float {
    settings: Settings,
    conditions: Arc<Conditions>,
    simd: Simd,
    tables: Tables,
    /// The first quad of each set.
    sets: Vec<u32>,
    energy: ecal::Float,
}

type Checked<'a> = Result<Digi<'a>, Status>;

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
        settings.for_multifit().validate()?;
        let (mut tables, mut sets) = (Tables::default(), Vec::new());
        for set in conditions.pulse_sets() {
            let dual = Dual::new(set, &conditions, settings.mode);
            let mut push =
                |row: &[f64]| tables.push(&Vec::from_iter(row.iter().map(|&number| number as f32)));
            sets.push(push(&[dual.inverse.as_flattened(), &dual.tail].concat()));
            dual.spreads
                .iter()
                .chain(&dual.noise)
                .for_each(|triangle| _ = push(triangle));
        }
        // A digi that is not fitted reads a set from quad 0, even if there is none.
        tables.push(&vec![
            0.0;
            4 * NOISE_QUAD.saturating_sub(tables.end()) as usize
        ]);
        let energy = ecal::Float::new(&settings.for_weights(), conditions.clone(), simd)?;
        Ok(Self {
            settings: settings.clone(),
            conditions,
            simd,
            tables,
            sets,
            energy,
        })
    }

    fn reconstruct(&self, batch: &Batch<Input>) -> Vec<Hit> {
        self.in_chunks(batch, |_, digis| self.fit(digis))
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
        _: Vec<Hit>,
    ) -> Result<Vec<Hit>, E::Error> {
        let pack = |first: usize, mut columns: [&mut [u32]; INPUT_WORDS]| {
            for (row, digi) in self
                .digis(batch, first..first + columns[0].len())
                .iter()
                .enumerate()
            {
                columns
                    .iter_mut()
                    .zip(self.words(digi))
                    .for_each(|(column, word)| column[row] = word);
            }
        };
        let solutions = offload(
            executor,
            0,
            (batch.items().len(), Vec::new()),
            pack,
            solution,
        )?;
        Ok(self.in_chunks(batch, |rows, _| solutions[rows].to_vec()))
    }
}

fn solution(words: &[u32; OUTPUT_WORDS]) -> Solution {
    let [.., chi2, iterations] = *words;
    Solution {
        amplitudes: from_fn(|j| f32::from_bits(words[j])),
        chi2: f32::from_bits(chi2),
        iterations: iterations & !IMPRECISE,
        is_imprecise: iterations & IMPRECISE != 0,
    }
}

impl Float {
    fn digis<'a>(&'a self, batch: &'a Batch<Input>, rows: Range<usize>) -> Vec<Checked<'a>> {
        let mut digis = Vec::with_capacity(rows.len());
        for (event, span) in batch.spans_in(rows) {
            let digi = |input| Digi::new(input, event.time, &self.conditions, &self.settings);
            digis.extend(batch.items()[span].iter().map(digi));
        }
        digis
    }

    #[inline]
    fn words(&self, digi: &Checked) -> [u32; INPUT_WORDS] {
        let Some(digi) = digi
            .as_ref()
            .ok()
            .filter(|digi| digi.unfitted_amplitude().is_none())
        else {
            return [0; INPUT_WORDS];
        };
        let set = self.sets[digi.noise.set];
        let rest = [
            digi.variance().to_bits(),
            set,
            set + NOISE_QUAD + digi.noise_gain() as u32 * TRIANGLE_QUADS,
        ];
        from_fn(|word| {
            digi.samples
                .get(word)
                .map_or_else(|| rest[word - SAMPLES], |sample| sample.to_bits())
        })
    }

    /// A vector runs until its slowest lane is done, and larger pulses take more passes, so digis go in order of size.
    fn fit(&self, digis: &[Checked]) -> Vec<Solution> {
        const GROUPS: usize = 64;
        let group = |digi: &Checked| match digi {
            Ok(digi) if digi.unfitted_amplitude().is_none() => {
                let largest = digi
                    .samples
                    .iter()
                    .fold(1.0, |largest, &y| if y > largest { y } else { largest });
                (((largest.to_bits() - 1f32.to_bits()) >> 22) as usize).min(GROUPS - 1)
            }
            _ => GROUPS,
        };
        let (groups, mut starts) = (Vec::from_iter(digis.iter().map(group)), [0; GROUPS + 2]);
        groups.iter().for_each(|&group| starts[group + 1] += 1);
        (1..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
        let (fitted, mut columns) = (starts[GROUPS], vec![[0; CHUNK + 16]; INPUT_WORDS]);
        let rank = |(digi, group): (&Checked, usize)| {
            starts[group] += 1;
            columns
                .iter_mut()
                .zip(self.words(digi))
                .for_each(|(column, word)| column[starts[group] - 1] = word);
            starts[group] - 1
        };
        let ranks = Vec::from_iter(digis.iter().zip(groups).map(rank));
        let mut rows = vec![[0; OUTPUT_WORDS]; digis.len()];
        generated::fit(
            self.simd,
            self.tables.quads(),
            &[],
            from_fn(|word| &columns[word][..fitted]),
            &mut rows[..fitted],
        );
        ranks
            .into_iter()
            .map(|rank| solution(&rows[rank]))
            .collect()
    }

    /// Adds the time and the energy to what `solve` gives.
    fn in_chunks(
        &self,
        batch: &Batch<Input>,
        solve: impl Fn(Range<usize>, &[Checked]) -> Vec<Solution> + Sync,
    ) -> Vec<Hit> {
        in_chunks(
            batch.items().len(),
            CHUNK,
            Hit::dropped(Status::INVALID),
            |rows: Range<usize>, sink: Sink<Hit>| {
                let digis = self.digis(batch, rows.clone());
                let solutions = solve(rows.clone(), &digis);
                let sound = digis
                    .iter()
                    .zip(&solutions)
                    .filter_map(|(digi, solution)| Some((digi.as_ref().ok()?, solution)));
                let sound =
                    Vec::from_iter(sound.map(|(digi, solution)| (digi, solution.amplitude(digi))));
                let mut times =
                    times(&sound, &self.settings, Arithmetic::Lanes(self.simd)).into_iter();
                let hits = Vec::from_iter(digis.iter().zip(&solutions).map(|(digi, solution)| {
                    let Ok(digi) = digi else {
                        return Default::default();
                    };
                    let time = times.next().unwrap_or_default();
                    let hit = solution.uncalibrated(digi, time);
                    // Without noise there is no chi-square.
                    let is_defined = digi.variance() > 0.0 || digi.unfitted_amplitude().is_some();
                    (
                        UncalibratedHit {
                            chi2: if is_defined { hit.chi2 } else { f32::NAN },
                            ..hit
                        },
                        time,
                    )
                }));
                let mut uncalibrated = Batch::default();
                for (event, span) in batch.spans_in(rows.clone()) {
                    let input = |row: usize| Input {
                        detid: batch.items()[row].detid,
                        signal: Signal::Hit(hits[row - rows.start].0),
                    };
                    uncalibrated.push_event(*event, span.map(input));
                }
                let calibrated = self
                    .energy
                    .reconstruct(&uncalibrated)
                    .into_iter()
                    .enumerate();
                sink.put(calibrated.map(|(row, calibrated)| match &digis[row] {
                    Ok(digi) => Hit::new(
                        calibrated,
                        &hits[row].0,
                        digi.pedestal(),
                        &solutions[row],
                        hits[row].1,
                    ),
                    Err(status) => Hit::dropped(*status),
                }));
            },
        )
    }
}
