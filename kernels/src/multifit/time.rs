//! The ratio method. Two samples' ratio tells when a pulse of known shape peaks. Times are in sample periods.

use std::array::from_fn;
use std::hint::select_unpredictable;

use super::digi::Digi;
use super::float::layout::LOWEST_RATIO;
use super::float::shapes_in_lanes;
use super::{SAMPLES, SIGNAL};
use crate::Simd;
use crate::ecal::sample::{adc, gain, gain_id};
use crate::ecal::{GAINS, Part, PartTiming, Settings, UncalibratedHit};

pub const SAMPLE_NS: f64 = 25.0;
const PAIRS: usize = SAMPLES * (SAMPLES - 1) / 2;
const NO_TIME_ERROR: f64 = 999.0;
/// Of rounding to a whole count.
const QUANTISATION: f64 = 0.289;
/// A digi with a gain switch and more counts than this has its own limits for being out of time.
const SWITCHED_COUNTS: f64 = 3000.0;

/// What the ratio method adds to an uncalibrated hit.
#[derive(Clone, Copy, Default)]
pub struct Time {
    pub jitter: f32,
    pub error: f32,
    pub flags: u32,
    /// The amplitude is more than ten times the noise.
    pub is_well_timed: bool,
}

/// How the pulse's shape, with its many powers, is evaluated.
#[derive(Clone, Copy)]
pub enum Arithmetic {
    Double,
    Lanes(Simd),
}

/// A digi above its baseline.
pub struct Pulse {
    pub values: [f64; SAMPLES],
    /// One over the error squared, and 0 for a sample that cannot be used.
    pub weights: [f64; SAMPLES],
    pub alpha: f64,
    pub beta: f64,
    errors: [f64; SAMPLES],
    /// Of the largest sample.
    peak_error: f64,
    /// The baseline is the mean of two samples.
    is_double: bool,
}

/// A question about the pulse with this index.
#[derive(Clone, Copy, Default)]
pub struct Question<T> {
    pub pulse: usize,
    pub about: T,
}

/// Two samples, and their ratio.
#[derive(Clone, Copy, Default)]
pub struct Pair {
    pub first: u8,
    pub distance: u8,
    pub ratio: f64,
    pub variance: f64,
    /// No pulse of the shape gives a higher ratio.
    pub top: f64,
}

/// The shape with its peak at some time, fitted to a pulse.
#[derive(Clone, Copy)]
pub struct Trial {
    pub peak: f64,
    pub error: f64,
    /// Not finite if the shape has nothing in any usable sample.
    pub height: f64,
    /// The chi-square for each usable sample.
    pub misfit: f64,
}

/// A mean with weights of one over the error squared.
#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f64,
    weight: f64,
}

impl Mean {
    fn add(&mut self, time: f64, error: f64) {
        let weight = (error * error).recip();
        (self.sum, self.weight) = (self.sum + weight * time, self.weight + weight);
    }

    /// With its error.
    fn get(self) -> Option<[f64; 2]> {
        (self.weight > 0.0).then(|| [self.sum / self.weight, self.weight.sqrt().recip()])
    }
}

impl Pulse {
    fn new(digi: &Digi, timing: &PartTiming) -> Self {
        let (words, mask) = (digi.words, digi.conditions.sample_mask(digi.part()));
        let is_unmasked = |s: usize| mask >> (SAMPLES - 1 - s) & 1 == 1;
        let is_baseline = |s: usize| gain_id(words[s]) == 1 && is_unmasked(s);
        let [first, second] = [adc(words[0]), adc(words[1])];
        let is_double =
            is_baseline(0) && is_baseline(1) && (second - first).abs() < 3.0 * digi.noise.rms[0];
        let baseline = match is_baseline(0) {
            true if is_double => (first + second) / 2.0,
            true => first,
            false => digi.front_end.mean_x12,
        };
        let ratios = digi.front_end.ratios();
        let by_gain: [f64; GAINS] = from_fn(|gain| (digi.noise.rms[gain] * ratios[gain]).into());
        let weights_by_gain = by_gain.map(|error| (error * error).recip());
        let (mut values, mut errors, mut weights) =
            ([0.0; SAMPLES], [0.0; SAMPLES], [0.0; SAMPLES]);
        let mut largest = None::<(f64, f64)>;
        for (s, &word) in words.iter().enumerate() {
            errors[s] = by_gain[gain(word)];
            values[s] = match gain_id(word) {
                1 => f64::from(adc(word)) - f64::from(baseline),
                _ => digi.samples[s].into(),
            };
            if is_unmasked(s) && gain_id(word) != 0 && errors[s] > 0.0 {
                let own = (values[s], errors[s]);
                let best = largest.unwrap_or((values[s], errors[s]));
                largest = Some(select_unpredictable(own.0 > best.0, own, best));
                weights[s] = weights_by_gain[gain(word)];
            }
        }
        // The barrel's amplifier is too slow in the sample before it changes its gain.
        if digi.is_switched && digi.part() == Part::Barrel {
            for s in (1..SAMPLES)
                .filter(|&s| is_unmasked(s) && gain_id(words[s - 1]) < gain_id(words[s]))
            {
                weights[s - 1] = 0.0;
            }
        }
        let [alpha, beta] = timing.shape.map(f64::from);
        Self {
            weights,
            peak_error: largest.map_or(0.0, |(_, error)| error),
            values,
            errors,
            alpha,
            beta,
            is_double,
        }
    }

    pub fn usable(&self) -> f64 {
        self.weights.iter().filter(|&&weight| weight > 0.0).count() as f64
    }

    /// Lists the pairs that tell a time. Gives their number, and the polynomial's estimate from those that are neighbours.
    fn pairs(
        &self,
        pulse: usize,
        timing: &PartTiming,
        tops: &[f64; SAMPLES],
        kept: &mut [Question<Pair>; PAIRS],
    ) -> (usize, Mean) {
        // What passes a test is as good as random, so all is written, and only what passes is counted.
        let (mut high, mut highs) = ([(0, 0.0, 0.0, 0.0); SAMPLES], 0);
        for s in 0..SAMPLES {
            let inverse = self.values[s].recip();
            high[highs] = (s, self.values[s], inverse, self.errors[s] * inverse);
            highs += usize::from((self.weights[s] > 0.0) & (self.values[s] > 1.0));
        }
        let (mut neighbours, mut count, mut end) = ([(0, 0.0, 0.0); SAMPLES], 0, 0);
        for (position, &(first, early, _, early_share)) in high[..highs].iter().enumerate() {
            for (skipped, &(second, late, inverse, late_share)) in
                high[position + 1..highs].iter().enumerate()
            {
                let (ratio, distance) = (early * inverse, second - first);
                let baseline = late_share * (early - late) * inverse;
                // Upstream adds it without squaring.
                let baseline =
                    select_unpredictable(self.is_double, baseline * baseline / 2.0, baseline);
                let variance =
                    ratio * ratio * (early_share * early_share + late_share * late_share)
                        + baseline
                        + (QUANTISATION * inverse).powi(2);
                let top = tops[distance];
                let is_kept =
                    (0.0..1.0).contains(&variance) & (LOWEST_RATIO < ratio) & (ratio < top);
                let about = Pair {
                    first: first as u8,
                    distance: distance as u8,
                    ratio,
                    variance,
                    top,
                };
                kept[end] = Question { pulse, about };
                end += usize::from(is_kept);
                if skipped == 0 {
                    // Whole counts often meet a limit exactly, so this needs the true quotient.
                    let (ratio, limits) = (early / late, timing.ratio_limits);
                    neighbours[count] = (first, ratio, variance.sqrt());
                    count += usize::from(
                        is_kept & (distance == 1) & (limits[0] <= ratio) & (ratio <= limits[1]),
                    );
                }
            }
        }
        let mut mean = Mean::default();
        for &(first, ratio, error) in &neighbours[..count] {
            let step = |(value, slope): (f64, f64), &p: &f32| {
                (value * ratio + f64::from(p), slope * ratio + value)
            };
            let (lead, slope) = timing.polynomial.iter().rfold((0.0, 0.0), step);
            if error * slope != 0.0 {
                mean.add(first as f64 - lead, error * slope);
            }
        }
        (end, mean)
    }

    fn at_pair(&self, pair: Pair) -> Trial {
        let Pair { ratio, top, .. } = pair;
        let (k, Self { alpha, beta, .. }) = (f64::from(pair.distance), self);
        let peak = |ratio: f64| {
            f64::from(pair.first) + alpha * beta
                - k / (((k / beta - ratio.ln()) / alpha).exp() - 1.0)
        };
        let error = pair.variance.sqrt();
        let [one, other] = [(ratio - error).max(LOWEST_RATIO), (ratio + error).min(top)].map(peak);
        Trial {
            error: (one - other).abs() / 2.0,
            ..self.at_peak((one + other) / 2.0)
        }
    }

    fn at_peak(&self, peak: f64) -> Trial {
        let shape: [f64; SAMPLES] =
            from_fn(|s| match (s as f64 - peak) / (self.alpha * self.beta) {
                z if 1.0 + z > 1e-6 && self.weights[s] > 0.0 => {
                    (1.0 + z).powf(self.alpha) * (-self.alpha * z).exp()
                }
                _ => 0.0,
            });
        let (height, misfit) = self.fitted_with(&shape);
        Trial {
            peak,
            error: 0.0,
            height,
            misfit,
        }
    }

    /// The best height of a shape, and its misfit.
    fn fitted_with(&self, shape: &[f64; SAMPLES]) -> (f64, f64) {
        let dot = |a: &[f64; SAMPLES], b: &[f64; SAMPLES]| {
            (0..SAMPLES)
                .map(|s| self.weights[s] * a[s] * b[s])
                .sum::<f64>()
        };
        let height = dot(&self.values, shape) / dot(shape, shape);
        let rest = from_fn(|s| {
            self.values[s]
                - if height.is_finite() {
                    height * shape[s]
                } else {
                    0.0
                }
        });
        (height, dot(&rest, &rest) / self.usable())
    }
}

/// The time of each digi, which comes with its amplitude.
pub fn times(digis: &[(Digi, f32)], settings: &Settings, arithmetic: Arithmetic) -> Vec<Time> {
    if !settings.timing.run_timing {
        return vec![Time::default(); digis.len()];
    }
    let timings = [Part::Barrel, Part::Endcap].map(|part| settings.timing.of(part));
    let longest = |timing: &PartTiming| {
        let step = f64::from(timing.shape[1]).recip().exp();
        from_fn(|distance| step.powi(distance as i32) - LOWEST_RATIO)
    };
    let tops = timings.each_ref().map(longest);
    let pulses = Vec::from_iter(
        digis
            .iter()
            .map(|(digi, _)| Pulse::new(digi, &timings[digi.part() as usize])),
    );

    let mut pairs = Vec::with_capacity(24 * digis.len());
    let mut found = Vec::with_capacity(digis.len());
    let mut own_pairs = [Question::default(); PAIRS];
    for (pulse, ((digi, _), own)) in digis.iter().zip(&pulses).enumerate() {
        let (part, start) = (digi.part() as usize, pairs.len());
        let (count, polynomial) = own.pairs(pulse, &timings[part], &tops[part], &mut own_pairs);
        pairs.extend_from_slice(&own_pairs[..count]);
        found.push((start..pairs.len(), polynomial.get()));
    }
    let lanes = match arithmetic {
        Arithmetic::Double => None,
        Arithmetic::Lanes(simd) => Some(shapes_in_lanes(simd, &pulses)),
    };
    let trials = match &lanes {
        Some(lanes) => lanes.at_pairs(&pairs),
        None => pairs
            .iter()
            .map(|pair| pulses[pair.pulse].at_pair(pair.about))
            .collect(),
    };
    let by_shape = Vec::from_iter(found.iter().map(|(span, _)| best(&trials[span.clone()])));
    let peaks = by_shape.iter().enumerate().map(|(pulse, mean)| Question {
        pulse,
        about: mean.map_or(0.0, |[peak, _]| peak),
    });
    let fits = match &lanes {
        Some(lanes) => lanes.at_peaks(&Vec::from_iter(peaks)),
        None => peaks
            .zip(&pulses)
            .map(|(peak, pulse)| {
                (
                    pulse.at_peak(peak.about),
                    pulse.fitted_with(&[1.0; SAMPLES]).1,
                )
            })
            .collect(),
    };
    let time = |index: usize| {
        let (&(ref digi, amplitude), pulse, (fit, flat_misfit)) =
            (&digis[index], &pulses[index], fits[index]);
        let is_pulse = fit.height.is_finite() && fit.misfit <= flat_misfit;
        let chosen = match (by_shape[index].filter(|_| is_pulse), found[index].1) {
            (None, _) => [SIGNAL as f64, NO_TIME_ERROR],
            (Some(shape), None) => shape,
            (Some(shape), Some(polynomial)) => {
                let share = ((fit.height / pulse.peak_error - 5.0) / 5.0).clamp(0.0, 1.0);
                from_fn(|n| (1.0 - share) * shape[n] + share * polynomial[n])
            }
        };
        let timing = &timings[digi.part() as usize];
        finish(digi, amplitude.into(), timing, chosen)
    };
    (0..digis.len()).map(time).collect()
}

/// The mean of the trials that fit about as well as the best.
fn best(trials: &[Trial]) -> Option<[f64; 2]> {
    let misfit = |trial: &Trial| {
        let is_good = (trial.peak > 0.0) & (trial.error > 0.0) & (trial.misfit > 0.0);
        select_unpredictable(is_good, trial.misfit, f64::INFINITY)
    };
    let limit = trials.iter().map(misfit).fold(f64::INFINITY, f64::min) + 1.0;
    let mut mean = Mean::default();
    for trial in trials {
        let (peak, error) = select_unpredictable(
            misfit(trial) < limit,
            (trial.peak, trial.error),
            (0.0, f64::INFINITY),
        );
        mean.add(peak, error);
    }
    mean.get()
}

fn finish(digi: &Digi, amplitude: f64, timing: &PartTiming, [peak, error]: [f64; 2]) -> Time {
    let (late, rms) = (peak - SIGNAL as f64, f64::from(digi.noise.rms[0]));
    let is_out = amplitude > timing.threshold * rms && {
        let offset = digi
            .conditions
            .part(digi.part())
            .map_or(0.0, |part| part.time_offset);
        let ns = SAMPLE_NS * late + f64::from(digi.crystal.time_calib) + f64::from(offset);
        let width =
            ((timing.noise_term * rms / amplitude).powi(2) + timing.constant_term.powi(2)).sqrt();
        let is_switched =
            amplitude > SWITCHED_COUNTS && digi.words.iter().any(|&word| gain_id(word) != 1);
        let limits = &timing.out_of_time[2 * usize::from(is_switched)..];
        ns > limits[0] * width || ns < -limits[1] * width
    };
    Time {
        jitter: (late + digi.conditions.time_shift(digi.part(), amplitude) / SAMPLE_NS) as f32,
        error: (error * error + (timing.constant_term / SAMPLE_NS).powi(2)).sqrt() as f32,
        flags: u32::from(is_out) * UncalibratedHit::OUT_OF_TIME,
        is_well_timed: amplitude > 10.0 * rms,
    }
}
