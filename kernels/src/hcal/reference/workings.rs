//! The values on the way to a hit, for traces.

use super::templates::slew;
use super::{Matrix, Reference, Samples, Templates, Vector, fit};
use crate::hcal::{Digi, prepare};

pub(crate) struct Workings {
    /// GeV per fC.
    pub gain: f32,
    pub amplitudes: Vector,
    pub variances: Vector,
    pub slews: Vector,
    /// By pulse, then sample.
    pub templates: Matrix,
    /// The fitted amplitudes and the chi-square of each.
    pub iterations: Vec<(Vector, f32)>,
}

impl Reference {
    /// `None` for a digi that has no usable window.
    pub(crate) fn workings(&self, digi: &Digi) -> Option<Workings> {
        let window = prepare(digi, &self.conditions, self.settings.mode).ok()?;
        let channel = &self.conditions.channels()[window.slot.index()];
        let saturation = self.conditions.saturation(channel);
        let samples = Samples::new(&window, channel, saturation, &self.settings);
        let shape = &self.shapes[self.conditions.shape_index(channel)?];
        let templates = Templates::new(shape, &samples.amplitudes, window.sensor, &self.settings);
        let mut iterations = Vec::new();
        if self.reconstruct(digi).is_fitted() {
            fit::fit(&samples, &templates, |&x, chi2| iterations.push((x, chi2)));
        }
        Some(Workings {
            gain: channel.gains[0] * channel.response_correction,
            amplitudes: samples.amplitudes,
            variances: samples.variances,
            slews: samples.amplitudes.map(|y| slew(y, &self.settings)),
            templates: templates.nominal,
            iterations,
        })
    }
}
