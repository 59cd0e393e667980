//! The ratio method's shape, with one trial in each lane. Each gives its peak, error, height and misfit.

use std::array::from_fn;
use std::f32::consts::LOG2_E;

use super::layout::{PULSE_WORDS, SAMPLES};
use crate::lanes::{F32, U32, gather_source};
use crate::solve::{Column, dot};

struct Pulse {
    values: Column<SAMPLES>,
    weights: Column<SAMPLES>,
    alpha: F32,
    beta: F32,
    usable: F32,
}

impl Pulse {
    fn read(index: U32) -> Self {
        let words = gather_source::<PULSE_WORDS>(index * (2 * PULSE_WORDS) as u32).map(U32::float);
        let (columns, rest) = words.as_chunks();
        Self {
            values: columns[0],
            weights: columns[1],
            alpha: rest[0],
            beta: rest[1],
            usable: rest[2],
        }
    }

    fn trial(&self, peak: F32, error: F32) -> [U32; 4] {
        let rate = (self.alpha * self.beta).recip();
        let shape: Column<SAMPLES> = from_fn(|s| {
            let z = (F32::from(s as f32) - peak) * rate;
            let rise = z + 1.0;
            (z.mul_add(-LOG2_E, rise.max(1e-6).log2()) * self.alpha)
                .exp2()
                .only(rise.above(1e-6))
        });
        let weighted = from_fn(|s| self.weights[s] * shape[s]);
        let norm = dot(&weighted, &shape);
        let height = dot(&weighted, &self.values) / norm;
        let rest: Column<SAMPLES> =
            from_fn(|s| self.values[s].less_product(height.only(norm.above(0.0)), shape[s]));
        let misfit = dot(&rest, &from_fn(|s| self.weights[s] * rest[s])) / self.usable;
        [peak, error, height, misfit].map(F32::bits)
    }
}

pub fn at_pair([index, first, distance, low, high]: [U32; 5]) -> [U32; 4] {
    let (pulse, k) = (Pulse::read(index), distance.convert());
    let lead = |ratio: U32| {
        let growth = ((k * LOG2_E / pulse.beta - ratio.float().log2()) / pulse.alpha).exp2();
        k / (growth - 1.0).max(f32::EPSILON)
    };
    let (one, other) = (lead(low), lead(high));
    let peak = pulse.alpha.mul_add(pulse.beta, first.convert()) - (one + other) * 0.5;
    pulse.trial(peak, (one - other).abs() * 0.5)
}

pub fn at_peak([index, peak]: [U32; 2]) -> [U32; 4] {
    Pulse::read(index).trial(peak.float(), F32::zero())
}
