//! Pulse templates as piecewise linear functions of the arrival time.

use super::layout::{PIECE_WORDS, STEPS_PER_NS, first_line, words_of_line};
use crate::hcal::{PulseShape, SAMPLES, SHAPE_BINS};

/// Nanoseconds in a sample.
const SLICE: usize = 25;
/// A pulse at time 0 starts this long after the first of the slices that CMSSW counts.
const START: f64 = 92.5;

/// Where in a step the second and the third piece start.
pub fn cuts(sigma: f32) -> [f32; 2] {
    let cut = (sigma * STEPS_PER_NS).fract();
    [cut.min(1.0 - cut), cut.max(1.0 - cut)]
}

/// The pieces of one step. Steps count back from `latest`, since a piece includes its later end.
pub fn pieces(
    shape: &PulseShape,
    sigma: f32,
    latest: f32,
    step: u32,
) -> impl Iterator<Item = [f32; PIECE_WORDS]> {
    let [first, second] = cuts(sigma).map(f64::from);
    let (sigma, per_ns) = (f64::from(sigma), f64::from(STEPS_PER_NS));
    [first / 2.0, (first + second) / 2.0, (second + 1.0) / 2.0]
        .into_iter()
        .map(move |middle| {
            let time = f64::from(latest) - (f64::from(step) + middle) / per_ns;
            let mut piece = [0.0; PIECE_WORDS];
            for sample in 0..SAMPLES {
                let line = |time| {
                    let (value, per_ns_earlier) = share(shape, time, sample + 1);
                    let slope = per_ns_earlier / per_ns;
                    [value - slope * middle, slope]
                };
                let [nominal, late, early] = [time, time + sigma, time - sigma].map(line);
                let odd = [0, 1].map(|k| (late[k] - early[k]) / 2.0);
                let even = [0, 1].map(|k| (late[k] + early[k]) / 2.0 - nominal[k]);
                for (line, numbers) in (first_line(sample)..).zip([nominal, odd, even]) {
                    for (word, number) in words_of_line(line).into_iter().zip(numbers) {
                        piece[word] = number as f32;
                    }
                }
            }
            piece
        })
}

/// The share of a pulse that falls in a slice, and its growth for each ns that the pulse is earlier.
fn share(shape: &PulseShape, time: f64, slice: usize) -> (f64, f64) {
    let bin = |index: usize| f64::from(shape.bins[index.min(SHAPE_BINS - 1)]);
    let start = if time < -START {
        0.0
    } else {
        (START + time).ceil()
    };
    let centred = start - START - time - 0.5;
    let (whole, phase) = (centred.floor(), centred - centred.floor());
    let (first_slice, rest) = (start as usize / SLICE, SLICE - 1 - start as usize % SLICE);
    let (sum, slope) = if slice < first_slice {
        (0.0, 0.0)
    } else if slice > first_slice {
        let from = rest + 1 + SLICE * (slice - first_slice - 1);
        let from = from.saturating_add_signed(whole as isize);
        (
            (from..from + SLICE).map(bin).sum(),
            bin(from + SLICE) - bin(from),
        )
    } else if whole < 0.0 {
        (bin(0) + (0..rest).map(bin).sum::<f64>(), bin(rest) - bin(0))
    } else {
        ((0..=rest).map(bin).sum(), bin(rest + 1) - bin(0))
    };
    (sum + phase * slope, slope)
}
