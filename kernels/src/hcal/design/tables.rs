//! The settings and conditions tables: their columns, and what the host puts in them.

use fixed::types::{I8F24, I12F20, I16F16, U8F24};
use pulsegate_hdl::{Builder, Format, Stored, record};

use super::{CHARGE, Parameters, Setting};
use crate::design::{DesignError, DesignParameters, Identity, Loader, shared_exponent};
use crate::hcal::{CAPACITORS, Channel, Conditions, QieBins, SAMPLES, SOI, Sensor, Settings};

pub(super) const RANGES: usize = 4;
/// The SiPM correction is a polynomial in the charge over 2^this fC.
pub(super) const CHARGE_SUM_EXPONENT: i32 = 24;
const GAIN: Format = Format::spanning(22, 0);
const METHOD0_GAIN: Format = Format::spanning(18, 0);
const WIDTH: Format = Format::unsigned(26, 16);
/// Beyond this the noise matrix need not be positive definite. CMSSW's fit then fails, and the dual
/// form, which never factors that matrix, would not notice.
const MAX_CORRELATION: f64 = 0.5;

const EACH_SAMPLE: Format = Format::unsigned(SAMPLES as u32, 0);

record! {
    pub struct Shared {
        /// Channels loaded
        channels: u32 = Identity::FORMAT,
        /// One bit for each sample of the SiPM saturation sum
        saturation_samples: u8 = EACH_SAMPLE,
        /// mode is `corrected`: a readout error forbids the fit, and a lost pulse fails it
        is_corrected: bool,
    }

    pub struct Coder {
        /// 1 / QIE slope
        inverse_slope: U8F24,
        /// -QIE offset / slope - pedestal, fC
        bias: I16F16,
    }

    pub struct Capacitor {
        /// Pedestal - the pedestal that a SiPM fit subtracts, fC
        pedestal_shift: I16F16,
        /// Pedestal width for SiPM digis, fC
        width_sipm: i64 = WIDTH,
        /// Pedestal width for HPD digis, fC
        width_hpd: i64 = WIDTH,
        /// Gain x response correction / 2^gain_exponent, GeV/fC
        gain: i64 = METHOD0_GAIN,
    }

    pub struct Constants(shapes: usize) {
        /// SiPM c1 - 1
        saturation_0: I8F24,
        /// SiPM c2 x 2^24 / fC per photoelectron
        saturation_1: I12F20,
        /// SiPM c3 x (2^24 / fC per photoelectron)^2
        saturation_2: I12F20,
        /// fC per photoelectron
        photoelectron: i64 = Format::unsigned(24, 16),
        /// Noise correlation
        correlation: i64 = Format::spanning(18, 0),
        /// Noise common to all samples for SiPM digis, fC
        common_noise_sipm: i64 = WIDTH,
        /// Noise common to all samples for HPD digis, fC
        common_noise_hpd: i64 = WIDTH,
        /// `gain` of capacitor 0, with more bits
        fit_gain: i64 = GAIN,
        /// The gains' power of two
        gain_exponent: i8 = Format::signed(6, 0),
        /// ts4_thresh as a charge, fC
        threshold: i64 = Format::signed(CHARGE.width.bits + 1, CHARGE.fraction),
        /// One bit for each sample of the method 0 sum
        method0_samples: u8 = EACH_SAMPLE,
        /// Method 0 times count from the sample of interest
        method0_from_soi: bool,
        /// The pulse shape's place in `template`
        shape: u8 = Format::to_index(shapes),
        /// The QIE type is above 0
        is_qie11: bool,
        /// The quality word forbids the fit
        is_bad: bool,
        /// SiPM digis are defined for this channel
        reads_sipm: bool,
        /// The SiPM type is known
        knows_sipm: bool,
        /// The pulse shape is known
        knows_shape: bool,
        /// Some value did not fit: every result is imprecise
        out_of_range: bool,
    }
}

pub(super) struct Tables {
    pub shared: Stored<Shared>,
    /// By channel, capacitor and range.
    pub coder: Stored<Coder>,
    pub capacitor: Stored<Capacitor>,
    pub channel: Stored<Constants>,
}

impl Tables {
    pub fn declare(graph: &Builder, parameters: &Parameters) -> Self {
        let rows = parameters.rows();
        Self {
            shared: graph.columns(graph.settings("settings"), Shared::fields()),
            coder: graph.columns(
                graph.table("coder", rows * CAPACITORS * RANGES),
                Coder::fields(),
            ),
            capacitor: graph.columns(
                graph.table("capacitor", rows * CAPACITORS),
                Capacitor::fields(),
            ),
            channel: graph.columns(
                graph.table("channel", rows),
                Constants::fields(parameters.shapes),
            ),
        }
    }

    /// `shapes` are the positions, among the conditions' shapes, of those in the template table.
    pub fn load(
        &self,
        loader: &mut Loader,
        setting: &Setting,
        shapes: &[usize],
    ) -> Result<(), DesignError> {
        let (settings, conditions) = (&setting.settings, &setting.conditions);
        let placement = &setting.placement;
        let summed = from_soi(settings.sipm_qts_shift)..from_soi(settings.sipm_qnts_to_sum);
        loader.set(self.shared.channels, 0, placement.rows() as u32);
        loader.set(self.shared.saturation_samples, 0, sample_bits(summed));
        loader.set(self.shared.is_corrected, 0, settings.mode.is_corrected());
        // A digi without conditions reads slot 0, which must hold something.
        loader.set(self.coder.bias, CAPACITORS * RANGES - 1, 0);
        loader.set(self.capacitor.gain, CAPACITORS - 1, 0);
        loader.refuse_misfit("these settings")?;
        // With no known shape and nothing that makes a digi invalid, these give `no_conditions`.
        placement
            .gaps()
            .for_each(|slot| loader.set(self.channel.reads_sipm, slot, true));
        for (slot, channel) in placement.slots().zip(conditions.channels()) {
            self.load_charges(loader, slot, channel, settings);
            self.load_gains(loader, slot, channel, settings);
            self.load_sipm(loader, slot, channel, conditions);
            let shape = conditions.shape_index(channel);
            let place = shapes.iter().position(|&known| Some(known) == shape);
            loader.set(self.channel.shape, slot, place.unwrap_or(0) as u32);
            loader.set(self.channel.knows_shape, slot, place.is_some());
            loader.set(self.channel.is_bad, slot, channel.is_bad(settings.mode));
            let misfit = loader.warn_of_misfit(channel.cell);
            loader.set(self.channel.out_of_range, slot, misfit);
        }
        Ok(())
    }

    fn load_charges(
        &self,
        loader: &mut Loader,
        slot: usize,
        channel: &Channel,
        settings: &Settings,
    ) {
        let (own, by_capacitor) = (&self.channel, &self.capacitor);
        loader.set(own.is_qie11, slot, channel.bins() == QieBins::Qie11);
        let correlation = channel.noise_correlation;
        loader.set_within(own.correlation, slot, correlation, MAX_CORRELATION);
        for (sensor, width, common) in [
            (Sensor::Sipm, by_capacitor.width_sipm, own.common_noise_sipm),
            (Sensor::Hpd, by_capacitor.width_hpd, own.common_noise_hpd),
        ] {
            let pedestals = channel.fit_pedestals(sensor, settings);
            let widths = pedestals.widths.map(f64::from);
            for (capacitor, value) in widths.into_iter().enumerate() {
                loader.set(width, slot * CAPACITORS + capacitor, value);
            }
            // A correlation of exactly 0 stands for fully correlated pedestals.
            let mean_square = widths.iter().map(|width| width * width).sum::<f64>() / 4.0;
            let is_common = correlation == 0.0;
            let noise = if is_common { mean_square.sqrt() } else { 0.0 };
            loader.set(common, slot, noise);
        }
        for capacitor in 0..CAPACITORS {
            let row = slot * CAPACITORS + capacitor;
            let pedestal = f64::from(channel.pedestals.means[capacitor]);
            let subtracted = channel.fit_pedestals(Sensor::Sipm, settings).means[capacitor];
            let shift = pedestal - f64::from(subtracted);
            loader.set(by_capacitor.pedestal_shift, row, shift);
            for range in 0..RANGES {
                let slope = f64::from(channel.coder.slopes[capacitor][range]);
                let offset = f64::from(channel.coder.offsets[capacitor][range]);
                let row = row * RANGES + range;
                loader.set(self.coder.inverse_slope, row, slope.recip());
                loader.set(self.coder.bias, row, -offset / slope - pedestal);
            }
        }
    }

    fn load_gains(&self, loader: &mut Loader, slot: usize, channel: &Channel, settings: &Settings) {
        let response = f64::from(channel.response_correction);
        let gains = channel.gains.map(|gain| f64::from(gain) * response);
        let exponent = shared_exponent(&gains);
        loader.set(self.channel.gain_exponent, slot, exponent);
        let mantissas = gains.map(|gain| gain / exponent.exp2());
        loader.set(self.channel.fit_gain, slot, mantissas[0]);
        for (capacitor, mantissa) in mantissas.into_iter().enumerate() {
            loader.set(self.capacitor.gain, slot * CAPACITORS + capacitor, mantissa);
        }
        let threshold = match gains[0] {
            0.0 => f64::INFINITY,
            gain => f64::from(settings.ts4_thresh) / gain,
        };
        loader.set_clipped(self.channel.threshold, slot, threshold);

        let first = from_soi(settings.first_sample_shift);
        let count = channel.samples_to_add as usize;
        let summed = sample_bits(first..first.saturating_add(count));
        loader.set(self.channel.method0_samples, slot, summed);
        loader.set(self.channel.method0_from_soi, slot, count < SAMPLES);
    }

    fn load_sipm(
        &self,
        loader: &mut Loader,
        slot: usize,
        channel: &Channel,
        conditions: &Conditions,
    ) {
        let photoelectron = f64::from(channel.fc_per_photoelectron);
        let reads_sipm = channel.bins() == QieBins::Qie11 && photoelectron != 0.0;
        let saturation = conditions.saturation(channel);
        loader.set(self.channel.photoelectron, slot, photoelectron);
        loader.set(self.channel.reads_sipm, slot, reads_sipm);
        loader.set(self.channel.knows_sipm, slot, saturation.is_some());
        let unit = f64::from(CHARGE_SUM_EXPONENT).exp2() / photoelectron;
        let polynomial = saturation.filter(|_| reads_sipm).map_or([0.0; 3], |sipm| {
            let [c1, c2, c3] = [sipm.c1, sipm.c2, sipm.c3].map(f64::from);
            [c1 - 1.0, c2 * unit, c3 * unit * unit]
        });
        loader.set(self.channel.saturation_0, slot, polynomial[0]);
        loader.set(self.channel.saturation_1, slot, polynomial[1]);
        loader.set(self.channel.saturation_2, slot, polynomial[2]);
    }
}

fn from_soi(offset: i8) -> usize {
    SOI.saturating_add_signed(offset.into())
}

fn sample_bits(span: std::ops::Range<usize>) -> u32 {
    (0..SAMPLES)
        .filter(|s| span.contains(s))
        .map(|s| 1 << s)
        .sum()
}
