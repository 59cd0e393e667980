//! Gain, peak finder and noise suppression: their tables and their graph.

use fixed::types::U12F4;
use pulsegate_hdl::{Builder, Format, Stored, Value, Width, record};

use super::{NoisyPads, Parameters, screen};
use crate::design::Loader;
use crate::tpc::{CutoffRule, GainCode, Settings};

/// ADC counts, before and after the gain.
pub(super) const SAMPLE: Format = Format::unsigned(12, 2);
pub(super) const CHARGE: Format = Format::unsigned(14, 4);
/// A gain is a float32: this many bits, over a power of two.
const GAIN_BITS: i32 = f32::MANTISSA_DIGITS as i32;
/// Rounded to the step below, a share is off by less than 1/255 of a step at any charge. So a
/// charge is below the exact share of another if it is no higher than this share of it.
const SHARE: Format = Format::unsigned(23, 23);

/// A cluster's flags count its members, and a digit of no charge is one. This sample stands for it.
const EMPTY_DIGIT: i64 = 1 << SAMPLE.width.bits;

record! {
    pub struct Output {
        /// A peak's charge after the gain, ADC counts; 0 for no peak
        charge: U12F4 = CHARGE,
        /// The peak survives noise suppression
        kept: bool,
    }

    struct Shared {
        /// A peak is above this: cf_qmax_cutoff, plus 15/16 under the integer rule
        cutoff: U12F4 = CHARGE,
        /// A dip is at least this deep: cf_noise_suppression_epsilon + 1/16, or 1024 if the share is 0
        dip_depth: U12F4 = Format::unsigned(CHARGE.width.bits + 1, CHARGE.fraction),
        /// 1 - cf_noise_suppression_epsilon_relative / 255, rounded to the step below
        dip_share: i64 = SHARE,
    }

    struct Pad {
        /// The float32 gain x 2^gain_shift, from 2 up to 4, or 0
        gain: i64 = Format::unsigned(GAIN_BITS as u32, GAIN_BITS - 2),
        /// See `gain`
        gain_shift: u8 = Format::unsigned(5, 0),
        /// The pad holds no peak
        is_noisy: bool,
    }
}

pub(super) struct Tables {
    shared: Stored<Shared>,
    pad: Stored<Pad>,
}

impl Tables {
    pub fn declare(graph: &Builder, parameters: &Parameters) -> Self {
        let shared = graph.columns(graph.settings("settings"), Shared::fields());
        // Its tables fit the gap before the pads', so that they move no address.
        screen::declare(graph, parameters);
        Self {
            shared,
            pad: graph.columns(graph.cell_table("pad"), Pad::fields()),
        }
    }

    pub fn load_settings(&self, loader: &mut Loader, settings: &Settings) {
        let fraction = match settings.qmax_cutoff_rule {
            CutoffRule::Integer => 1.0 - CHARGE.decode(1),
            CutoffRule::Fractional => 0.0,
        };
        let share =
            (255 - i64::from(settings.cf_noise_suppression_epsilon_relative)) << SHARE.fraction;
        let cutoff = f64::from(settings.cf_qmax_cutoff) + fraction;
        loader.set(self.shared.cutoff, 0, cutoff);
        let depth = match share {
            0 => CHARGE.decode(CHARGE.width.max()),
            _ => settings.cf_noise_suppression_epsilon.into(),
        };
        loader.set(self.shared.dip_depth, 0, depth + CHARGE.decode(1));
        let share = SHARE.decode((share - 1).max(0) / 255);
        loader.set(self.shared.dip_share, 0, share);
    }

    pub fn load_pad(&self, loader: &mut Loader, place: usize, gain: GainCode, is_noisy: bool) {
        let gain = f64::from(gain.factor());
        let shift = if gain == 0.0 {
            0.0
        } else {
            1.0 - gain.log2().floor()
        };
        loader.set(self.pad.gain, place, gain * shift.exp2());
        loader.set(self.pad.gain_shift, place, shift);
        loader.set(self.pad.is_noisy, place, is_noisy);
    }
}

/// What is known of a cell after noise suppression.
pub(super) struct Verdicts<'g> {
    pub is_digit: Value<'g>,
    pub is_noisy: Value<'g>,
    pub charge: Value<'g>,
    pub is_peak: Value<'g>,
    pub kept: Value<'g>,
}

impl<'g> Verdicts<'g> {
    pub fn output(&self, graph: &'g Builder) {
        let (charge, kept) = (self.is_peak.select(self.charge, 0), self.kept);
        graph.outputs(Output::fields(), Output { charge, kept });
    }
}

/// A digit's value at the input port.
pub(super) fn encode(adc: u16, parameters: &Parameters) -> i64 {
    match adc {
        0 if parameters.clusters => EMPTY_DIGIT,
        _ => adc.into(),
    }
}

pub(super) fn find_peaks<'g>(
    graph: &'g Builder,
    tables: &Tables,
    parameters: &Parameters,
) -> Verdicts<'g> {
    let text = "ADC counts above the pedestal; 0 for no digit";
    let sample = match parameters.clusters {
        true => {
            let format = Format::unsigned(SAMPLE.width.bits + 1, SAMPLE.fraction);
            let text = format!("{text}, and 1024 for a digit of no charge");
            graph.input("sample", format, &text)
        }
        false => graph.input("sample", SAMPLE, text),
    };
    let is_digit = sample.gt(0).named("is_digit");
    let charge = apply_gain(graph, tables, sample.wrap(SAMPLE)).named("charge");
    let is_screened = parameters.noisy_pads != NoisyPads::Mask;
    let is_noisy = is_screened.then(|| graph.get_screened(tables.pad.is_noisy));

    graph.window("peaks");
    // Of two equal neighbours the higher pad wins, and on one pad the later time.
    let beats_neighbours = [(0, 1), (1, -1), (1, 0), (1, 1)]
        .map(|(pads, bins)| charge.at(pads, bins).lt(charge) & charge.at(-pads, -bins).le(charge));
    let is_noisy = is_noisy.unwrap_or_else(|| graph.get(tables.pad.is_noisy));
    let may_peak = charge.gt(graph.get(tables.shared.cutoff)) & !is_noisy;
    let is_peak = (may_peak & graph.all(beats_neighbours)).named("is_peak");

    graph.window("noise_suppression");
    let by_share = (charge * graph.get(tables.shared.dip_share))
        .floor(CHARGE.fraction)
        .fit(CHARGE);
    let by_depth = charge - graph.get(tables.shared.dip_depth);
    let highest_dip = by_share.min(by_depth.wrap(CHARGE)).named("highest_dip");
    let dips =
        |pads: i32, bins: i32| charge.at(pads, bins).le(highest_dip) & !by_depth.is_negative();
    let window = (-2..=2).flat_map(|pads: i32| (-3..=3).map(move |bins: i32| (pads, bins)));
    let suppressors = window
        .filter(|(pads, bins)| pads.abs() > 1 || bins.abs() > 1)
        .map(|(pads, bins)| {
            let rival = match bins.abs() {
                ..2 => charge.at(pads, bins),
                _ => peak_in_square(charge, is_peak, (pads & !1).min(1), bins.signum()),
            };
            let is_rival = is_peak.at(pads, bins) & rival.gt(charge);
            let between =
                (1..bins.abs().max(2)).map(|steps| dips(pads.signum(), steps * bins.signum()));
            is_rival & !graph.any(between)
        });
    Verdicts {
        is_digit,
        is_noisy,
        charge,
        is_peak,
        kept: (is_peak & !graph.any(suppressors)).named("kept"),
    }
}

/// The charge of the peak among two pads, two and three bins to one `side`, if there is one. Peaks
/// never touch, so one comparison serves all four cells, and the lanes share the squares.
fn peak_in_square<'g>(charge: Value<'g>, is_peak: Value<'g>, low: i32, side: i32) -> Value<'g> {
    let (high, near, far) = (low + 1, 2 * side, 3 * side);
    let is_high = is_peak.at(high, near) | is_peak.at(high, far);
    let is_far = is_peak.at(low, far) | is_peak.at(high, far);
    let in_bin = |bins| is_high.select(charge.at(high, bins), charge.at(low, bins));
    is_far.select(in_bin(far), in_bin(near))
}

/// O2 rounds the product to a float32 before it truncates it, which now and then carries it up a step.
fn apply_gain<'g>(graph: &'g Builder, tables: &Tables, sample: Value<'g>) -> Value<'g> {
    let product = sample * graph.get(tables.pad.gain);
    let Format { width, fraction } = product.format();
    let extra_bits = width.bits - GAIN_BITS as u32;
    let rounded_away = product
        .raw()
        .times_power_of_two(-GAIN_BITS)
        .floor(0)
        .exponent();
    let unit = graph
        .integer(1)
        .shift_left_wrapping(rounded_away, Width::unsigned(extra_bits + 1));
    let half_unit = unit
        .times_power_of_two(-1)
        .floor(0)
        .times_power_of_two(-fraction);
    (product + half_unit)
        .floor(CHARGE.fraction)
        .shift_right(graph.get(tables.pad.gain_shift))
        .clip(CHARGE)
}
