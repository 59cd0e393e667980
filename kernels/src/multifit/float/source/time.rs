//! The ratio method's shape, with one trial in each lane.

use std::array::from_fn;
use std::f32::consts::LOG2_E;

use super::layout::{LOWEST_RATIO, PULSE_WORDS, SAMPLES};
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

    fn shape(&self, peak: F32) -> Column<SAMPLES> {
        let rate = (self.alpha * self.beta).recip();
        from_fn(|s| {
            let z = (F32::from(s as f32) - peak) * rate;
            let rise = z + 1.0;
            (z.mul_add(-LOG2_E, rise.max(1e-6).log2()) * self.alpha)
                .fraction_exp2()
                .only(rise.above(1e-6))
        })
    }

    /// The best height of a shape, and its misfit.
    fn fitted_with(&self, shape: Column<SAMPLES>) -> [F32; 2] {
        let weighted = from_fn(|s| self.weights[s] * shape[s]);
        let norm = dot(&weighted, &shape);
        let height = dot(&weighted, &self.values) / norm;
        let rest: Column<SAMPLES> =
            from_fn(|s| self.values[s].less_product(height.only(norm.above(0.0)), shape[s]));
        let misfit = dot(&rest, &from_fn(|s| self.weights[s] * rest[s])) / self.usable;
        [height, misfit]
    }
}

/// The peak, its error, the height and the misfit. `place` has the distance above the first sample's byte.
pub fn at_pair([index, place, ratio, variance, top]: [U32; 5]) -> [U32; 4] {
    let (pulse, first, k) = (
        Pulse::read(index),
        (place & 0xff).convert(),
        (place >> 8).convert(),
    );
    let lead = |ratio: F32| {
        let growth = ((k * LOG2_E / pulse.beta - ratio.log2()) / pulse.alpha).exp2();
        k / (growth - 1.0).max(f32::EPSILON)
    };
    let (ratio, error) = (ratio.float(), variance.float().sqrt());
    let one = lead((ratio - error).max(LOWEST_RATIO as f32));
    let other = lead((ratio + error).min(top.float()));
    let peak = pulse.alpha.mul_add(pulse.beta, first) - (one + other) * 0.5;
    let [height, misfit] = pulse.fitted_with(pulse.shape(peak));
    [peak, (one - other).abs() * 0.5, height, misfit].map(F32::bits)
}

/// The peak, the height, the misfit, and the misfit of a flat line.
pub fn at_peak([index, peak]: [U32; 2]) -> [U32; 4] {
    let (pulse, peak) = (Pulse::read(index), peak.float());
    let [height, misfit] = pulse.fitted_with(pulse.shape(peak));
    let [_, flat] = pulse.fitted_with([1.0.into(); SAMPLES]);
    [peak, height, misfit, flat].map(F32::bits)
}
