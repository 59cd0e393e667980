//! From ADC codes to amplitudes and their noise.

use std::array::from_fn;

use super::{Vector, from_soi, sum};
use crate::hcal::{Channel, Prepared, Saturation, Sensor, Settings};

/// A window in fC, with pedestals subtracted.
pub struct Samples {
    pub amplitudes: Vector,
    /// From quantisation, photostatistics and the pedestal.
    pub variances: Vector,
    pub pedestal_widths: Vector,
    pub noise_correlation: f32,
    /// The mean over the four capacitors.
    pub pedestal_variance: f32,
}

impl Samples {
    pub fn new(
        window: &Prepared,
        channel: &Channel,
        saturation: Option<Saturation>,
        settings: &Settings,
    ) -> Self {
        let codes = window.adc.map(usize::from);
        let capacitors = window.capacitors.map(usize::from);
        let mut charges: Vector = from_fn(|s| charge(channel, codes[s], capacitors[s]));
        if let (Sensor::Sipm, Some(Saturation { c1, c2, c3 })) = (window.sensor, saturation) {
            let pedestals = capacitors.map(|c| channel.pedestals.means[c]);
            let span = from_soi(settings.sipm_qts_shift)..from_soi(settings.sipm_qnts_to_sum);
            let fired = sum(span.map(|s| charges[s] - pedestals[s])) / channel.fc_per_photoelectron;
            let factor = f64::from((c3 * fired * fired + c2 * fired) + c1);
            for (charge, pedestal) in charges.iter_mut().zip(pedestals.map(f64::from)) {
                *charge = ((f64::from(*charge) - pedestal) * factor + pedestal) as f32;
            }
        }

        let pedestals = channel.fit_pedestals(window.sensor, settings);
        let amplitudes: Vector = from_fn(|s| charges[s] - pedestals.means[capacitors[s]]);
        let pedestal_widths = capacitors.map(|c| pedestals.widths[c]);
        let variances = from_fn(|s| {
            let (amplitude, width) = (amplitudes[s], pedestal_widths[s]);
            let bin = bin_width(channel, window.sensor, codes[s], capacitors[s]);
            let quantisation = 1.0 / 12f64.sqrt() * f64::from(bin);
            let photons = if amplitude > width {
                amplitude * channel.fc_per_photoelectron
            } else {
                0.0
            };
            (quantisation * quantisation + f64::from(photons) + f64::from(width * width)) as f32
        });
        Self {
            amplitudes,
            variances,
            pedestal_widths,
            noise_correlation: channel.noise_correlation,
            pedestal_variance: 0.25 * sum(pedestals.widths.map(|width| width * width)),
        }
    }
}

fn charge(channel: &Channel, code: usize, capacitor: usize) -> f32 {
    let bins = channel.bins();
    let range = bins.range(code);
    let offset = f64::from(channel.coder.offsets[capacitor][range]);
    let slope = f64::from(channel.coder.slopes[capacitor][range]);
    ((f64::from(bins.centres()[code]) - offset) / slope) as f32
}

/// The width of a code's bin, from the neighbouring codes on the side where the width does not change.
fn bin_width(channel: &Channel, sensor: Sensor, code: usize, capacitor: usize) -> f32 {
    let q = |code| charge(channel, code, capacitor);
    let last = if sensor == Sensor::Sipm { 63 } else { 31 };
    let mantissa = code & last;
    if mantissa == 0 || mantissa == last - 1 {
        return q(code + 1) - q(code);
    }
    if mantissa == 1 || mantissa == last {
        return q(code) - q(code - 1);
    }
    let (below, here, above) = (q(code - 1), q(code), q(code + 1));
    let (up, down, middle) = (above - here, here - below, (above - below) / 2.0);
    if (up - down).abs() < 0.01 * middle {
        middle
    } else if (q(code + 2) - above - up).abs() < (below - q(code - 2) - down).abs() {
        up
    } else {
        down
    }
}
