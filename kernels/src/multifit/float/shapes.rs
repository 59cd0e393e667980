//! Asks the lanes how well the ratio method's shape fits.

use std::array::from_fn;

use super::generated;
use super::layout::{PULSE_WORDS, SAMPLES};
use crate::Simd;
use crate::lanes::Quad;
use crate::multifit::time::{Pair, Pulse, Question, Trial};

pub struct Shapes {
    simd: Simd,
    rows: Vec<[f32; PULSE_WORDS]>,
}

pub fn shapes_in_lanes(simd: Simd, pulses: &[Pulse]) -> Shapes {
    let mut rows = vec![[0.0; PULSE_WORDS]; pulses.len()];
    for (row, pulse) in rows.iter_mut().zip(pulses) {
        for s in 0..SAMPLES {
            (row[s], row[SAMPLES + s]) = (pulse.values[s] as f32, pulse.weights[s] as f32);
        }
        row[2 * SAMPLES..][..3].copy_from_slice(&[
            pulse.alpha as f32,
            pulse.beta as f32,
            pulse.usable() as f32,
        ]);
    }
    Shapes { simd, rows }
}

type Function<const IN: usize> = fn(Simd, &[Quad], &[u16], [&[u32]; IN], &mut [[u32; 4]]);

fn word(number: f64) -> u32 {
    (number as f32).to_bits()
}

impl Shapes {
    #[inline(always)]
    fn ask<const IN: usize>(
        &self,
        function: Function<IN>,
        questions: impl ExactSizeIterator<Item = [u32; IN]>,
    ) -> impl Iterator<Item = [f64; 4]> {
        let count = questions.len();
        let (mut columns, mut rows) = (vec![0; IN * count], vec![[0; 4]; count]);
        for (row, words) in questions.enumerate() {
            (0..IN).for_each(|column| columns[column * count + row] = words[column]);
        }
        let columns = from_fn(|column| &columns[column * count..][..count]);
        function(
            self.simd,
            &[],
            bytemuck::cast_slice(&self.rows),
            columns,
            &mut rows,
        );
        rows.into_iter()
            .map(|row| from_fn(|word| f32::from_bits(row[word]).into()))
    }

    pub fn at_pairs(&self, pairs: &[Question<Pair>]) -> Vec<Trial> {
        let words = |&Question::<Pair> { pulse, about }: &_| {
            let place = u32::from(about.distance) << 8 | u32::from(about.first);
            [
                pulse as u32,
                place,
                word(about.ratio),
                word(about.variance),
                word(about.top),
            ]
        };
        let trial = |[peak, error, height, misfit]: [f64; 4]| Trial {
            peak,
            error,
            height,
            misfit,
        };
        self.ask(generated::at_pair, pairs.iter().map(words))
            .map(trial)
            .collect()
    }

    /// Each with the misfit of a flat line.
    pub fn at_peaks(&self, peaks: &[Question<f64>]) -> Vec<(Trial, f64)> {
        let words = peaks
            .iter()
            .map(|peak| [peak.pulse as u32, word(peak.about)]);
        let trial = |[peak, height, misfit, flat]: [f64; 4]| {
            (
                Trial {
                    peak,
                    error: 0.0,
                    height,
                    misfit,
                },
                flat,
            )
        };
        self.ask(generated::at_peak, words).map(trial).collect()
    }
}
