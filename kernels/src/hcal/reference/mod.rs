//! Mahi in scalar floats, with CMSSW's operations in CMSSW's order, so that it gives the same bits.

mod fit;
mod samples;
mod templates;
mod workings;

use std::sync::Arc;

use super::failure::PEAK_RISE;
use super::{Channel, Conditions, Digi, Fit, Hit, Prepared, SAMPLES, SOI, Settings, prepare};
use crate::solve::plain::sum;
use crate::{KernelSettings, SettingsError, Status};
use samples::Samples;
use templates::{ShapeTables, Templates};
pub(super) use workings::Workings;

type Vector = [f32; SAMPLES];
type Matrix = [Vector; SAMPLES];

/// The float algorithm that judges every other backend.
#[derive(Clone, Debug)]
pub struct Reference {
    settings: Settings,
    conditions: Arc<Conditions>,
    shapes: Vec<ShapeTables>,
}

impl Reference {
    pub fn new(settings: &Settings, conditions: Arc<Conditions>) -> Result<Self, SettingsError> {
        settings.validate()?;
        let shapes = conditions.shapes().iter().map(ShapeTables::new).collect();
        Ok(Self {
            settings: settings.clone(),
            conditions,
            shapes,
        })
    }

    pub fn reconstruct(&self, digi: &Digi) -> Hit {
        match prepare(digi, &self.conditions, self.settings.mode) {
            Err(status) => Hit::unfitted(status),
            Ok(prepared) => self.reconstruct_window(&prepared),
        }
    }

    fn reconstruct_window(&self, window: &Prepared) -> Hit {
        let channel = &self.conditions.channels()[window.slot.index()];
        let saturation = self.conditions.saturation(channel);
        let samples = Samples::new(window, channel, saturation, &self.settings);
        let (energy_m0, time_m0) = self.method0(window, channel, &samples.amplitudes);
        let unfitted = |status| Hit {
            energy_m0: energy_m0.into(),
            time_m0: time_m0.into(),
            ..Hit::unfitted(status)
        };
        if channel.is_bad(self.settings.mode) {
            return unfitted(Status::BAD_CHANNEL);
        }
        let energies = samples
            .amplitudes
            .map(|y| channel.gains[0] * (y * channel.response_correction));
        if !(sum(energies) > 0.0 && energies[SOI] > self.settings.ts4_thresh) {
            return unfitted(Status::BELOW_THRESHOLD);
        }
        let shape = self
            .conditions
            .shape_index(channel)
            .expect("`prepare` found the shape");
        let templates = Templates::new(
            &self.shapes[shape],
            &samples.amplitudes,
            window.sensor,
            &self.settings,
        );
        let solution = fit::fit(&samples, &templates, |_, _| {});
        let amplitudes = solution.amplitudes;
        let status = if solution.is_stuck {
            Status::IMPRECISE
        } else {
            Status::OK
        };
        let hit = Hit {
            energy: (channel.gains[0] * amplitudes[SOI] * channel.response_correction).into(),
            chi2: solution.chi2.into(),
            fit: Some(Fit {
                amplitudes: amplitudes.map(Into::into),
                iterations: solution.iterations,
            }),
            ..unfitted(status)
        };
        let y = samples.amplitudes;
        let peaks_in_time =
            y.iter().all(|&other| other <= y[SOI]) && y[SOI] > PEAK_RISE as f32 * y[SOI - 1];
        hit.or_method0(peaks_in_time && self.settings.mode.is_corrected())
    }

    /// The plain sum of a few samples, and the time from its largest sample and the next.
    fn method0(&self, window: &Prepared, channel: &Channel, amplitudes: &Vector) -> (f32, f32) {
        let energies: Vector = std::array::from_fn(|s| {
            let gain = channel.gains[usize::from(window.capacitors[s])];
            gain * (amplitudes[s] * channel.response_correction)
        });
        let first = from_soi(self.settings.first_sample_shift);
        let span = first
            ..first
                .saturating_add(channel.samples_to_add as usize)
                .min(SAMPLES);
        let (mut peak, mut largest) = (0, f32::MIN_POSITIVE);
        for s in span.clone() {
            if energies[s] > largest {
                (peak, largest) = (s, energies[s]);
            }
        }
        let next = energies.get(peak + 1).copied().unwrap_or(0.0);
        let mut position = peak as f32;
        if channel.samples_to_add < SAMPLES as u32 {
            position -= SOI as f32;
        }
        if next > 0.0 {
            position += next / (largest + next);
        }
        (sum(span.map(|s| energies[s])), 25.0 * position)
    }
}

/// The sample at an offset from the sample of interest, held within the window's two ends.
fn from_soi(offset: i8) -> usize {
    SOI.saturating_add_signed(offset.into()).min(SAMPLES)
}
