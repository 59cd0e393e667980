//! From ADC codes to amplitudes, their noise, and whether to fit.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Graph, Value};

use super::input::Window;
use super::tables::{CHARGE_SUM_EXPONENT, Coder, Constants, RANGES, Tables};
use super::{CHARGE, Vector};
use crate::hcal::failure::PEAK_RISE;
use crate::hcal::{CAPACITORS, QieBins, SAMPLES, SOI};

/// Before the SiPM correction.
const RAW_CHARGE: Format = Format::signed(40, CHARGE.fraction);
/// fC. The charge whose photostatistics count. It is rounded, not cut: an HPD's whole variance is
/// near 1 fC², and one that is always a little low raises the energy.
const COUNTED: Format = Format::unsigned(34, 10);
const VARIANCE_FRACTION: i32 = 14;
/// Enough to compare the samples of a large pulse.
const PEAK_FRACTION: i32 = 4;

pub(super) struct Samples<'g> {
    /// fC, with pedestals subtracted.
    pub amplitudes: Vector<'g>,
    /// Without the common noise.
    pub variances: Vector<'g>,
    /// Between each sample and the one before.
    pub covariances: Vector<'g>,
    /// The standard deviation of the noise that all samples share.
    pub common_noise: Value<'g>,
    /// By each sample's capacitor, over the channel's power of two.
    pub gains: Vector<'g>,
    pub above_threshold: Value<'g>,
}

impl<'g> Samples<'g> {
    pub fn new(graph: &'g Builder, tables: &Tables, row: Value<'g>, window: &Window<'g>) -> Self {
        let channel = tables.channel.read(graph, row);
        let capacitor_rows = window
            .capacitors
            .map(|capacitor| row.concatenate(capacitor, CAPACITORS.ilog2()));
        let capacitors = capacitor_rows.map(|row| tables.capacitor.read(graph, row));
        let is_qie11 = channel.is_qie11;
        let decoded: [_; SAMPLES] = from_fn(|s| {
            let code = window.codes[s];
            let range = is_qie11.select(code.bits(6, 2), code.bits(5, 2));
            let coder_row = capacitor_rows[s].concatenate(range, RANGES.ilog2());
            let hpd_bin = is_qie11.select(0b11, 0b10).concatenate(code.bits(0, 7), 7);
            let coder = tables.coder.read(graph, coder_row);
            decode(graph, coder, window.is_sipm.select(code, hpd_bin))
        });
        let charges: Vector = from_fn(|s| decoded[s].0.named(format!("charge{s}")));

        let excess = window
            .is_sipm
            .select(saturation_excess(graph, tables, &channel, &charges), 0);
        let amplitudes: Vector = from_fn(|s| {
            let shift = window.is_sipm.select(capacitors[s].pedestal_shift, 0);
            let correction = (charges[s].round(10) * excess).floor(CHARGE.fraction + 4);
            graph
                .sum_into(CHARGE, [charges[s], shift, correction])
                .named(format!("y{s}"))
        });

        let widths = capacitors.map(|own| window.is_sipm.select(own.width_sipm, own.width_hpd));
        let variances = from_fn(|s| {
            let counted = amplitudes[s]
                .gt(widths[s])
                .select(amplitudes[s].round(COUNTED.fraction), 0)
                .expect(COUNTED);
            let terms = [
                decoded[s].1,
                counted * channel.photoelectron,
                widths[s] * widths[s],
            ];
            graph
                .sum_to(VARIANCE_FRACTION + 2, terms)
                .named(format!("variance{s}"))
        });
        let covariances = from_fn(|s| match s {
            0 => graph.integer(0),
            _ => ((widths[s - 1] * channel.correlation).floor(16) * widths[s])
                .floor(VARIANCE_FRACTION + 2),
        });

        let (total, threshold) = (graph.sum(amplitudes), channel.threshold);
        let above_threshold = channel.fit_gain.is_negative().select(
            total.is_negative() & amplitudes[SOI].lt(threshold),
            total.gt(0) & amplitudes[SOI].gt(threshold),
        );
        Self {
            amplitudes,
            variances,
            covariances,
            common_noise: window
                .is_sipm
                .select(channel.common_noise_sipm, channel.common_noise_hpd),
            gains: capacitors.map(|own| own.gain),
            above_threshold: above_threshold.named("above_threshold"),
        }
    }

    pub fn peaks_in_time(&self, graph: &'g Builder) -> Value<'g> {
        let y = self.amplitudes.map(|y| y.floor(PEAK_FRACTION));
        let others = (0..SAMPLES).filter(|s| !(SOI - 1..=SOI).contains(s));
        let rises = y[SOI].gt(y[SOI - 1].times_power_of_two(PEAK_RISE.ilog2() as i32));
        graph.all(others.map(|s| y[s].le(y[SOI])).chain([rises]))
    }
}

/// A code's charge above the pedestal, and the variance of its quantisation.
fn decode<'g>(
    graph: &'g Builder,
    coder: Coder<Graph<'g>>,
    bin: Value<'g>,
) -> (Value<'g>, Value<'g>) {
    let (centres, deviations): (Vec<_>, Vec<_>) = bins().unzip();

    let scaled = graph.lookup("bin_centre", &centres, 2, bin) * coder.inverse_slope;
    let charge = graph.sum_into(RAW_CHARGE, [scaled, coder.bias]);
    let deviation =
        graph.lookup("bin_deviation", &deviations, 18, bin) * coder.inverse_slope.floor(18);
    let deviation = deviation.expect(Format::unsigned(31, VARIANCE_FRACTION));
    // In two parts, the square takes two multipliers and not four.
    let low = deviation.wrap(Format::unsigned(17, VARIANCE_FRACTION));
    let high = deviation.floor(VARIANCE_FRACTION - 17);
    let rest = high * (deviation + low).round(8).wrap(Format::unsigned(26, 8));
    (charge, (low * low).floor(VARIANCE_FRACTION + 5) + rest)
}

/// Each bin's centre and its width over √12: SiPM codes, then HPD codes on QIE8 and on QIE11.
fn bins() -> impl Iterator<Item = (f64, f64)> {
    let scales = [
        (QieBins::Qie11, 64),
        (QieBins::Qie8, 32),
        (QieBins::Qie11, 32),
    ];
    scales.into_iter().flat_map(|(bins, per_range)| {
        (0..RANGES * per_range).map(move |code| {
            let centre = |code: usize| f64::from(bins.centres()[code]);
            // Where the width changes, the step is taken on the side where it does not.
            let step = |from: usize| centre(from + 1) - centre(from);
            let width = match code % per_range {
                m if m == 0 || m == per_range - 2 => step(code),
                m if m == 1 || m == per_range - 1 => step(code - 1),
                _ if (step(code) / step(code - 1) - 1.0).abs() < 0.01 => {
                    step(code).midpoint(step(code - 1))
                }
                _ if (step(code + 1) - step(code)).abs()
                    < (step(code - 1) - step(code - 2)).abs() =>
                {
                    step(code)
                }
                _ => step(code - 1),
            };
            (centre(code), width / 12f64.sqrt())
        })
    })
}

/// The factor that undoes the SiPM's saturation, less 1.
fn saturation_excess<'g>(
    graph: &'g Builder,
    tables: &Tables,
    channel: &Constants<Graph<'g>>,
    charges: &Vector<'g>,
) -> Value<'g> {
    let summed = graph.get(tables.shared.saturation_samples);
    let terms = (0..SAMPLES).map(|s| summed.bits(s as u32, 1).select(charges[s].floor(6), 0));
    let total = graph
        .sum_into(Format::spanning(27, CHARGE_SUM_EXPONENT), terms)
        .times_power_of_two(-CHARGE_SUM_EXPONENT);
    let (linear, square) = (channel.saturation_1, channel.saturation_2);
    let slope = graph.sum_into(linear.format(), [square * total, linear]);
    let terms = [slope * total, channel.saturation_0];
    graph
        .sum_into(Format::spanning(27, 6), terms)
        .named("saturation_excess")
}
