//! From ADC codes to amplitudes and their noise, method 0, and the decision to fit.

use std::array::from_fn;

use super::layout::{BAD_CHANNEL, BELOW_THRESHOLD, CAPACITOR_SHIFT, PEAK_RISE, SAMPLES, SOI};
use super::tables::{Calibration, Record, Shared};
use super::{Column, Matrix};
use crate::lanes::{F32, Mask, U32};

/// All that the fit needs of a digi.
#[derive(Clone, Copy)]
pub struct Window {
    pub amplitudes: Column,
    /// The diagonal of the noise covariance, without its common part.
    pub variances: Column,
    /// Entry 0 is the part that is common to all samples, and entry `s` couples `s` with `s - 1`.
    pub couplings: Column,
    pub templates: U32,
    pub cuts: [F32; 2],
    pub gev_per_fc: F32,
}

impl Window {
    /// 0, since no table is that long, but not to a compiler. What depends on it and on a loop's state stays in the loop,
    /// and so needs no register between its uses. Each `occasion`, up to 2, gives one that seems another.
    pub fn hidden_zero(&self, occasion: u32) -> U32 {
        self.templates >> (31 - occasion)
    }

    pub fn to_words(self) -> impl Iterator<Item = U32> {
        let columns = [self.amplitudes, self.variances, self.couplings]
            .into_iter()
            .flatten();
        columns
            .chain(self.cuts)
            .chain([self.gev_per_fc])
            .map(F32::bits)
            .chain([self.templates])
    }

    pub fn from_words(words: &[U32]) -> Self {
        let (columns, rest) = words.as_chunks();
        Self {
            amplitudes: columns[0].map(U32::float),
            variances: columns[1].map(U32::float),
            couplings: columns[2].map(U32::float),
            cuts: [rest[0].float(), rest[1].float()],
            gev_per_fc: rest[2].float(),
            templates: rest[3],
        }
    }

    pub fn peaks_in_time(&self) -> Mask {
        let y = self.amplitudes;
        let largest = y
            .into_iter()
            .fold(y[SOI], |largest, other| other.max(largest));
        y[SOI].at_least(largest) & y[SOI].above(y[SOI - 1] * PEAK_RISE as f32)
    }

    /// The noise covariance.
    pub fn noise(&self) -> Matrix {
        let common = self.couplings[0];
        from_fn(|row| {
            from_fn(|column| match row.abs_diff(column) {
                0 => common + self.variances[row],
                1 => common + self.couplings[row.max(column)],
                _ => common,
            })
        })
    }
}

/// What every digi gets, fitted or not.
pub struct Method0 {
    pub energy: F32,
    pub time: F32,
    /// The bits of a status: 0 if the fit is to run.
    pub status: U32,
}

/// `words` hold two samples each.
pub fn measure(record: U32, words: [U32; SAMPLES / 2]) -> (Window, Method0) {
    let (shared, record) = (Shared::read(), Record::read(record));
    let rows: [_; SAMPLES] = from_fn(|s| {
        let word = words[s / 2] >> (16 * (s as u32 % 2));
        record.rows(word & 0xff, (word >> CAPACITOR_SHIFT) & 3)
    });
    let samples = rows.map(Calibration::read);
    let charges: Column = from_fn(|s| charge(&samples[s]));

    let signal = sum((0..SAMPLES)
        .map(|s| (charges[s] - samples[s].pivot).only(shared.saturation_span.has(1 << s))));
    let (fired, [c1, c2, c3]) = (signal / record.fc_per_pixel, record.saturation);
    let factor = (c3 * fired * fired + c2 * fired) + c1;
    let amplitudes: Column =
        from_fn(|s| scale_about(charges[s], samples[s].pivot, factor) - samples[s].pedestal);

    let window = Window {
        amplitudes,
        variances: from_fn(|s| {
            let (y, width) = (amplitudes[s], samples[s].width);
            let quantisation = samples[s].bin_deviation * samples[s].inverse_slope;
            let photons = (y * record.fc_per_photoelectron).only(y.above(width));
            quantisation.mul_add(quantisation, width.mul_add(width, photons))
        }),
        couplings: from_fn(|s| match s {
            0 => record.common_variance,
            _ => record.correlation * samples[s - 1].width * samples[s].width,
        }),
        templates: record.templates,
        cuts: record.cuts,
        gev_per_fc: record.first_gain * record.response,
    };

    let corrected: Column = from_fn(|s| amplitudes[s] * record.response);
    let total = sum(corrected.map(|y| record.first_gain * y));
    let passes = total.above(0.0) & (record.first_gain * corrected[SOI]).above(shared.threshold);
    let status = record
        .span_and_bad
        .has(1 << SAMPLES)
        .select(U32::from(BAD_CHANNEL), (!passes).then(BELOW_THRESHOLD));
    let (energy, time) = method0(&record, from_fn(|s| samples[s].gain * corrected[s]));
    (
        window,
        Method0 {
            energy,
            time,
            status,
        },
    )
}

fn sum(terms: impl IntoIterator<Item = F32>) -> F32 {
    terms
        .into_iter()
        .fold(F32::zero(), |total, term| total + term)
}

/// CMSSW rounds this and `scale_about` once, from doubles. Carrying each rounding error along gives
/// the same float, so that the hard switches which follow fall on the same side.
fn charge(sample: &Calibration) -> F32 {
    let (counts, error) = sample.centre.sum_and_error(sample.negated_offset);
    let rough = counts * sample.inverse_slope;
    (counts.less_product(rough, sample.slope) + error).mul_add(sample.inverse_slope, rough)
}

fn scale_about(charge: F32, pivot: F32, factor: F32) -> F32 {
    let (signal, signal_error) = charge.sum_and_error(-pivot);
    let scaled = signal * factor;
    let scaled_error = signal_error.mul_add(factor, signal.mul_add(factor, -scaled));
    let (sum, sum_error) = scaled.sum_and_error(pivot);
    sum + (sum_error + scaled_error)
}

/// The sum over the channel's span, and the time from its largest sample and the next.
fn method0(record: &Record, energies: Column) -> (F32, F32) {
    let spanned: Column = from_fn(|s| energies[s].only(record.span_and_bad.has(1 << s)));
    let mut peak = [F32::zero(), F32::from(f32::MIN_POSITIVE), energies[1]];
    for s in 0..SAMPLES {
        let next = energies.get(s + 1).copied().unwrap_or(F32::zero());
        peak = spanned[s]
            .above(peak[1])
            .select([F32::from(s as f32), spanned[s], next], peak);
    }
    let [position, largest, next] = peak;
    let share = (next / (largest + next)).only(next.above(0.0));
    (sum(spanned), (position - record.time_origin + share) * 25.0)
}
