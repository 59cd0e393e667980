//! Asks the lanes how well the ratio method's shape fits.

use std::array::from_fn;

use super::generated;
use super::layout::{PULSE_WORDS, SAMPLES};
use crate::Simd;
use crate::multifit::time::{Pair, Pulse, Question, Trial};

pub struct Shapes {
    simd: Simd,
    rows: Vec<[f32; PULSE_WORDS]>,
}

pub fn shapes_in_lanes(simd: Simd, pulses: &[Pulse]) -> Shapes {
    let row = |pulse: &Pulse| {
        let rest = [pulse.alpha, pulse.beta, pulse.usable(), 0.0];
        from_fn(|word| {
            [&pulse.values[..], &pulse.weights, &rest][word / SAMPLES][word % SAMPLES] as f32
        })
    };
    Shapes {
        simd,
        rows: pulses.iter().map(row).collect(),
    }
}

type Function<const IN: usize> =
    fn(Simd, &[crate::lanes::Quad], &[u16], [&[u32]; IN], &mut [[u32; 4]]);

impl Shapes {
    fn ask<T, const IN: usize>(
        &self,
        function: Function<IN>,
        questions: &[T],
        words: impl Fn(&T) -> [u32; IN],
    ) -> Vec<Trial> {
        let columns: [Vec<u32>; IN] = from_fn(|word| {
            questions
                .iter()
                .map(|question| words(question)[word])
                .collect()
        });
        let mut rows = vec![[0; 4]; questions.len()];
        function(
            self.simd,
            &[],
            bytemuck::cast_slice(&self.rows),
            columns.each_ref().map(Vec::as_slice),
            &mut rows,
        );
        let trial = |row: [u32; 4]| {
            let [peak, error, height, misfit] = row.map(|word| f64::from(f32::from_bits(word)));
            Trial {
                peak,
                error,
                height,
                misfit,
            }
        };
        rows.into_iter().map(trial).collect()
    }

    pub fn at_pairs(&self, pairs: &[Question<Pair>]) -> Vec<Trial> {
        self.ask(
            generated::at_pair,
            pairs,
            |&Question {
                 pulse,
                 about:
                     Pair {
                         first,
                         distance,
                         low,
                         high,
                     },
             }| {
                [
                    pulse as u32,
                    first as u32,
                    distance as u32,
                    (low as f32).to_bits(),
                    (high as f32).to_bits(),
                ]
            },
        )
    }

    pub fn at_peaks(&self, peaks: &[Question<f64>]) -> Vec<Trial> {
        self.ask(generated::at_peak, peaks, |peak| {
            [peak.pulse as u32, (peak.about as f32).to_bits()]
        })
    }
}
