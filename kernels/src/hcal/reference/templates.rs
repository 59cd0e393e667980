//! The share of each pulse that falls in each sample.

use std::array::from_fn;

use super::{Matrix, Vector, sum};
use crate::hcal::{PulseShape, SAMPLES, SHAPE_BINS, SOI, Sensor, Settings};

/// Nanoseconds in a sample.
const SLICE: usize = 25;

/// A sum over bins of a shape, and how it changes when the pulse comes 1 ns earlier.
#[derive(Clone, Copy, Debug)]
struct Integral {
    value: f32,
    slope: f32,
}

/// A shape's sums over a whole sample, and over the part of the sample in which the pulse starts.
#[derive(Clone, Debug)]
pub struct ShapeTables {
    whole: [Integral; SHAPE_BINS],
    leading: [Integral; SLICE],
    /// Like `leading`, for a pulse that starts early within its nanosecond.
    leading_early: [Integral; SLICE],
}

impl ShapeTables {
    pub fn new(shape: &PulseShape) -> Self {
        let h = |bin: usize| shape.bins[bin.min(SHAPE_BINS - 1)];
        Self {
            whole: from_fn(|i| Integral {
                value: sum((i..i + SLICE).map(h)),
                slope: h(i + SLICE) - h(i),
            }),
            leading: from_fn(|d| Integral {
                value: sum((0..=d).map(h)),
                slope: h(d + 1) - h(0),
            }),
            leading_early: from_fn(|d| Integral {
                value: (0..d).fold(h(0), |total, bin| total + h(bin)),
                slope: h(d) - h(0),
            }),
        }
    }

    /// The samples of the pulse in `column`, when it arrives `time` ns late.
    fn column(&self, column: usize, time: f32) -> Vector {
        let lead = -92.5 - time;
        let mut start = if lead > 0.0 {
            0
        } else {
            (lead.abs() + 1.0) as usize
        };
        let mut offset = (start as f32 - 92.5) - time;
        if offset == 1.0 {
            offset = 0.0;
            start = start.saturating_sub(1);
        }
        let bin = offset as isize - isize::from(offset < offset.trunc() + 0.5);
        let phase = f64::from(offset - bin as f32) - 0.5;
        let (first_slice, rest) = (start / SLICE, SLICE - 1 - start % SLICE);
        from_fn(|sample| {
            let slice = match (sample + SOI).checked_sub(column) {
                Some(k @ 0..SAMPLES) if k + 1 >= first_slice => k + 1,
                _ => return 0.0,
            };
            let integral = if slice > first_slice {
                self.whole
                    [(rest + 1 + SLICE * (slice - first_slice - 1)).saturating_add_signed(bin)]
            } else if bin == -1 {
                self.leading_early[rest]
            } else {
                self.leading[rest]
            };
            (f64::from(integral.value) + phase * f64::from(integral.slope)) as f32
        })
    }
}

/// One row per pulse, over the samples.
#[derive(Default)]
pub struct Templates {
    pub nominal: Matrix,
    /// What changes if the pulse is one time uncertainty later.
    pub late: Matrix,
    /// What changes if it is as much earlier.
    pub early: Matrix,
}

/// The delay of a pulse of this measured amplitude, in ns.
pub fn slew(amplitude: f32, settings: &Settings) -> f32 {
    if !settings.apply_time_slew {
        return 0.0;
    }
    let delay = settings.tzero_time_slew + settings.slope_time_slew * amplitude.max(1.0).ln();
    delay.clamp(0.0, settings.tmax_time_slew)
}

impl Templates {
    pub fn new(
        shape: &ShapeTables,
        amplitudes: &Vector,
        sensor: Sensor,
        settings: &Settings,
    ) -> Self {
        let sigma = match sensor {
            Sensor::Sipm => settings.time_sigma_sipm,
            Sensor::Hpd => settings.time_sigma_hpd,
        };
        let mut templates = Self::default();
        for (pulse, &amplitude) in amplitudes.iter().enumerate().filter(|&(_, &y)| y > 0.0) {
            let time = settings.mean_time + slew(amplitude, settings);
            let [nominal, late, early] =
                [time, time + sigma, time - sigma].map(|time| shape.column(pulse, time));
            templates.nominal[pulse] = nominal;
            templates.late[pulse] = from_fn(|s| late[s] - nominal[s]);
            templates.early[pulse] = from_fn(|s| early[s] - nominal[s]);
        }
        templates
    }
}
