//! The settings and conditions tables: their columns, and what the host puts in them.

use fixed::types::{I8F24, I12F20, I16F16, U8F24};
use pulsegate_hdl::{Builder, Column, Format};

use super::{CHARGE, Parameters};
use crate::design::{DesignError, Loader, Placement, index_format, shared_exponent};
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

pub(super) struct Tables {
    pub channels: Column,
    pub saturation_samples: Column,
    pub is_corrected: Column,

    pub inverse_slope: Column,
    pub bias: Column,

    pub pedestal_shift: Column,
    pub width: BySensor,
    pub gain: Column,

    pub saturation: [Column; 3],
    pub photoelectron: Column,
    pub correlation: Column,
    pub common_noise: BySensor,
    pub fit_gain: Column,
    pub gain_exponent: Column,
    pub threshold: Column,
    pub method0_samples: Column,
    pub method0_from_soi: Column,
    pub shape: Column,
    pub is_qie11: Column,
    pub is_bad: Column,
    pub reads_sipm: Column,
    pub knows_sipm: Column,
    pub knows_shape: Column,
    pub out_of_range: Column,
}

#[derive(Clone, Copy)]
pub(super) struct BySensor {
    pub sipm: Column,
    pub hpd: Column,
}

impl Tables {
    pub fn declare(graph: &Builder, parameters: &Parameters) -> Self {
        let rows = parameters.rows();
        let [settings, coder, capacitor, channel] = [
            graph.settings("settings"),
            graph.table("coder", rows * CAPACITORS * RANGES),
            graph.table("capacitor", rows * CAPACITORS),
            graph.table("channel", rows),
        ];
        let of_channel = |name, format, text| graph.column(channel, name, format, text);
        let flag = |name, text| of_channel(name, Format::BIT, text);
        let by_sensor = |table, name, text| {
            let column = |sensor: &str| {
                let name = format!("{name}_{}", sensor.to_lowercase());
                graph.column(
                    table,
                    &name,
                    WIDTH,
                    &format!("{text} for {sensor} digis, fC"),
                )
            };
            BySensor {
                sipm: column("SiPM"),
                hpd: column("HPD"),
            }
        };
        let samples = Format::unsigned(SAMPLES as u32, 0);
        let polynomial = Format::of::<I12F20>();
        Self {
            channels: graph.column(
                settings,
                "channels",
                Format::unsigned(24, 0),
                "Channels loaded",
            ),
            saturation_samples: graph.column(
                settings,
                "saturation_samples",
                samples,
                "One bit for each sample of the SiPM saturation sum",
            ),
            is_corrected: graph.column(
                settings,
                "is_corrected",
                Format::BIT,
                "mode is `corrected`: a readout error forbids the fit, and a lost pulse fails it",
            ),
            inverse_slope: graph.column(
                coder,
                "inverse_slope",
                Format::of::<U8F24>(),
                "1 / QIE slope",
            ),
            bias: graph.column(
                coder,
                "bias",
                Format::of::<I16F16>(),
                "-QIE offset / slope - pedestal, fC",
            ),
            pedestal_shift: graph.column(
                capacitor,
                "pedestal_shift",
                Format::of::<I16F16>(),
                "Pedestal - the pedestal that a SiPM fit subtracts, fC",
            ),
            width: by_sensor(capacitor, "width", "Pedestal width"),
            gain: graph.column(
                capacitor,
                "gain",
                METHOD0_GAIN,
                "Gain x response correction / 2^gain_exponent, GeV/fC",
            ),
            saturation: [
                of_channel("saturation_0", Format::of::<I8F24>(), "SiPM c1 - 1"),
                of_channel(
                    "saturation_1",
                    polynomial,
                    "SiPM c2 x 2^24 / fC per photoelectron",
                ),
                of_channel(
                    "saturation_2",
                    polynomial,
                    "SiPM c3 x (2^24 / fC per photoelectron)^2",
                ),
            ],
            photoelectron: of_channel(
                "photoelectron",
                Format::unsigned(24, 16),
                "fC per photoelectron",
            ),
            correlation: of_channel("correlation", Format::spanning(18, 0), "Noise correlation"),
            common_noise: by_sensor(channel, "common_noise", "Noise common to all samples"),
            fit_gain: of_channel("fit_gain", GAIN, "`gain` of capacitor 0, with more bits"),
            gain_exponent: of_channel(
                "gain_exponent",
                Format::signed(6, 0),
                "The gains' power of two",
            ),
            threshold: of_channel(
                "threshold",
                Format::signed(CHARGE.width.bits + 1, CHARGE.fraction),
                "ts4_thresh as a charge, fC",
            ),
            method0_samples: of_channel(
                "method0_samples",
                samples,
                "One bit for each sample of the method 0 sum",
            ),
            method0_from_soi: flag(
                "method0_from_soi",
                "Method 0 times count from the sample of interest",
            ),
            shape: of_channel(
                "shape",
                index_format(parameters.shapes),
                "The pulse shape's place in `template`",
            ),
            is_qie11: flag("is_qie11", "The QIE type is above 0"),
            is_bad: flag("is_bad", "The quality word forbids the fit"),
            reads_sipm: flag("reads_sipm", "SiPM digis are defined for this channel"),
            knows_sipm: flag("knows_sipm", "The SiPM type is known"),
            knows_shape: flag("knows_shape", "The pulse shape is known"),
            out_of_range: flag(
                "out_of_range",
                "Some value did not fit: every result is imprecise",
            ),
        }
    }

    /// `shapes` are the positions, among the conditions' shapes, of those in the template table.
    pub fn load(
        &self,
        loader: &mut Loader,
        settings: &Settings,
        conditions: &Conditions,
        placement: &Placement,
        shapes: &[usize],
    ) -> Result<(), DesignError> {
        let summed = from_soi(settings.sipm_qts_shift)..from_soi(settings.sipm_qnts_to_sum);
        loader.set(self.channels, 0, placement.rows() as u32);
        loader.set(self.saturation_samples, 0, sample_bits(summed));
        loader.set(self.is_corrected, 0, settings.mode.is_corrected());
        // A digi without conditions reads slot 0, which must hold something.
        loader.set(self.bias, CAPACITORS * RANGES - 1, 0);
        loader.set(self.gain, CAPACITORS - 1, 0);
        loader.refuse_misfit("these settings")?;
        // With no known shape and nothing that makes a digi invalid, these give `no_conditions`.
        placement
            .gaps()
            .for_each(|slot| loader.set(self.reads_sipm, slot, true));
        for (slot, channel) in placement.slots().zip(conditions.channels()) {
            self.load_charges(loader, slot, channel, settings);
            self.load_gains(loader, slot, channel, settings);
            self.load_sipm(loader, slot, channel, conditions);
            let shape = conditions.shape_index(channel);
            let place = shapes.iter().position(|&known| Some(known) == shape);
            loader.set(self.shape, slot, place.unwrap_or(0) as u32);
            loader.set(self.knows_shape, slot, place.is_some());
            loader.set(self.is_bad, slot, channel.is_bad(settings.mode));
            let misfit = loader.warn_of_misfit(channel.cell);
            loader.set(self.out_of_range, slot, misfit);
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
        loader.set(self.is_qie11, slot, channel.bins() == QieBins::Qie11);
        let correlation = channel.noise_correlation;
        loader.set_within(self.correlation, slot, correlation, MAX_CORRELATION);
        for (sensor, width, common) in [
            (Sensor::Sipm, self.width.sipm, self.common_noise.sipm),
            (Sensor::Hpd, self.width.hpd, self.common_noise.hpd),
        ] {
            let widths = channel
                .fit_pedestals(sensor, settings)
                .widths
                .map(f64::from);
            for (capacitor, value) in widths.into_iter().enumerate() {
                loader.set(width, slot * CAPACITORS + capacitor, value);
            }
            // A correlation of exactly 0 stands for fully correlated pedestals.
            let mean_square = widths.iter().map(|width| width * width).sum::<f64>() / 4.0;
            let is_common = correlation == 0.0;
            loader.set(
                common,
                slot,
                if is_common { mean_square.sqrt() } else { 0.0 },
            );
        }
        for capacitor in 0..CAPACITORS {
            let row = slot * CAPACITORS + capacitor;
            let pedestal = f64::from(channel.pedestals.means[capacitor]);
            let subtracted = channel.fit_pedestals(Sensor::Sipm, settings).means[capacitor];
            loader.set(self.pedestal_shift, row, pedestal - f64::from(subtracted));
            for range in 0..RANGES {
                let slope = f64::from(channel.coder.slopes[capacitor][range]);
                let offset = f64::from(channel.coder.offsets[capacitor][range]);
                loader.set(self.inverse_slope, row * RANGES + range, slope.recip());
                loader.set(self.bias, row * RANGES + range, -offset / slope - pedestal);
            }
        }
    }

    fn load_gains(&self, loader: &mut Loader, slot: usize, channel: &Channel, settings: &Settings) {
        let response = f64::from(channel.response_correction);
        let gains = channel.gains.map(|gain| f64::from(gain) * response);
        let exponent = shared_exponent(&gains);
        loader.set(self.gain_exponent, slot, exponent);
        let mantissas = gains.map(|gain| gain / exponent.exp2());
        loader.set(self.fit_gain, slot, mantissas[0]);
        for (capacitor, mantissa) in mantissas.into_iter().enumerate() {
            loader.set(self.gain, slot * CAPACITORS + capacitor, mantissa);
        }
        let threshold = match gains[0] {
            0.0 => f64::INFINITY,
            gain => f64::from(settings.ts4_thresh) / gain,
        };
        loader.set_clipped(self.threshold, slot, threshold);

        let (first, count) = (
            from_soi(settings.first_sample_shift),
            channel.samples_to_add as usize,
        );
        loader.set(
            self.method0_samples,
            slot,
            sample_bits(first..first.saturating_add(count)),
        );
        loader.set(self.method0_from_soi, slot, count < SAMPLES);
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
        loader.set(self.photoelectron, slot, photoelectron);
        loader.set(self.reads_sipm, slot, reads_sipm);
        loader.set(self.knows_sipm, slot, saturation.is_some());
        let unit = f64::from(CHARGE_SUM_EXPONENT).exp2() / photoelectron;
        let polynomial = saturation.filter(|_| reads_sipm).map_or([0.0; 3], |sipm| {
            let [c1, c2, c3] = [sipm.c1, sipm.c2, sipm.c3].map(f64::from);
            [c1 - 1.0, c2 * unit, c3 * unit * unit]
        });
        for (column, coefficient) in self.saturation.into_iter().zip(polynomial) {
            loader.set(column, slot, coefficient);
        }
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
