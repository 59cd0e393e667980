//! A digi's samples in counts of the highest gain: the front end's tables and their graph.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Scaled, Stored, Value, record};

use super::calibration::Entry;
use super::input::Ports;
use super::{MANTISSA_FRACTION, Parameters};
use crate::design::{Loader, SHARED_EXPONENT, shared_exponent};
use crate::ecal::{Conditions, PHASE1_SAMPLES, PHASE2_SAMPLES, UncalibratedHit};

/// The Phase 1 samples in which a gain switch chooses the other weights.
pub(super) const PEAK: std::ops::RangeInclusive<usize> = 4..=6;
const FULL_SCALE: f64 = 4095.0;
/// A sample after a gain switch.
pub(super) const SAMPLE: Format = Format::signed(25, 8);
const OFFSET: Format = Format::unsigned(SAMPLE.width.bits - 1, SAMPLE.fraction);
const RATIO: Format = Format::unsigned(26, 22);

record! {
    pub struct Amplifiers(groups: usize) {
        /// mean_x12
        offset_x12: i64 = OFFSET,
        /// mean_x6 x ratio_x6
        offset_x6: i64 = OFFSET,
        /// mean_x1 x ratio_x1
        offset_x1: i64 = OFFSET,
        /// gain12_over6
        ratio_x6: i64 = RATIO,
        /// gain6_over1 x gain12_over6
        ratio_x1: i64 = RATIO,
        /// (4095 - mean_x1) x ratio_x1: mantissa
        full_scale: i64 = Format::spanning(MANTISSA_FRACTION as u32 + 1, 0),
        /// Its power of two
        full_scale_exponent: i8 = SHARED_EXPONENT,
        /// Half the crystal's first row in `weights`; the second is for a gain switch
        group: u32 = Format::to_index(groups),
        /// The front end and its weights are known
        has_weights: bool,
    }
}

pub(super) struct FrontEndTables(pub Stored<Amplifiers>);

pub(super) struct Frame<'g> {
    /// Phase 2 samples are as they came, and their gain is in the weights.
    pub samples: [Value<'g>; PHASE2_SAMPLES],
    pub adc: [Value<'g>; PHASE2_SAMPLES],
    /// Each sample's row of the weights.
    pub rows: [Value<'g>; PHASE2_SAMPLES],
    pub is_all_low_gain: Value<'g>,
    pub has_low_gain: Value<'g>,
    /// Phase 1 samples have had their pedestals and gains undone.
    pub is_converted: Value<'g>,
    /// In the peak of a Phase 1 digi.
    pub is_saturated: Value<'g>,
    /// A Phase 2 sample is at the lower gain's full scale.
    pub is_clipped: Value<'g>,
    /// The amplitude of a saturated digi.
    pub full_scale: Scaled<'g>,
    pub flags: Value<'g>,
}

impl FrontEndTables {
    pub fn declare(graph: &Builder, parameters: &Parameters) -> Self {
        let table = parameters.crystal_table(graph, "front_end");
        Self(graph.columns(table, Amplifiers::fields(parameters.weight_groups)))
    }

    /// `groups` are the positions, among the conditions' groups, of those in the weights table.
    pub fn load_crystal(
        &self,
        loader: &mut Loader,
        slot: usize,
        index: usize,
        conditions: &Conditions,
        groups: &[usize],
    ) {
        let own = &self.0;
        let known = conditions.crystals()[index]
            .front_end
            .and_then(|front_end| {
                let group = conditions.weight_group_index(&front_end)?;
                Some((front_end, groups.binary_search(&group).ok()?))
            });
        loader.set(own.has_weights, slot, known.is_some());
        let Some((front, place)) = known else { return };
        loader.set(own.group, slot, place as u32);
        let ratios = front.ratios().map(f64::from);
        let means = front.pedestals().map(f64::from);
        loader.set(own.offset_x12, slot, means[0]);
        loader.set(own.offset_x6, slot, means[1] * ratios[1]);
        loader.set(own.offset_x1, slot, means[2] * ratios[2]);
        loader.set(own.ratio_x6, slot, ratios[1]);
        loader.set(own.ratio_x1, slot, ratios[2]);
        let full_scale = (FULL_SCALE - means[2]) * ratios[2];
        let exponent = shared_exponent(&[full_scale]);
        loader.set(own.full_scale, slot, full_scale / exponent.exp2());
        loader.set(own.full_scale_exponent, slot, exponent);
    }

    pub fn frame<'g>(
        &self,
        graph: &'g Builder,
        parameters: &Parameters,
        entry: &Entry<'g>,
        ports: &Ports<'g>,
    ) -> Frame<'g> {
        let (is_phase2, is_corrected) = (entry.shared.is_phase2, entry.shared.is_corrected);
        let (words, is_phase1) = (ports.samples(), !(is_phase2 | ports.is_hit));
        let own = self.0.read(graph, entry.identity.row);
        let adc = words.map(|word| word.bits(0, 12));
        let gain_ids = words.map(|word| word.bits(12, 2));
        let is_low_gain = words.map(|word| word.bits(12, 1));
        let switched_by = |last: usize| {
            is_phase1 & graph.any(PEAK.filter(|&i| i <= last).map(|i| !gain_ids[i].equals(1)))
        };
        let has_gain = |id: i64| graph.any((0..PHASE1_SAMPLES).map(|i| gain_ids[i].equals(id)));
        let converts_all = is_phase1 & is_corrected & graph.any([0, 2, 3].map(has_gain));
        let is_converted = |i: usize| converts_all | switched_by(i);
        let [x12, x6, x1] = [own.offset_x12, own.offset_x6, own.offset_x1];
        let [ratio_x6, ratio_x1] = [own.ratio_x6, own.ratio_x1];
        let sample = |i: usize| {
            if i >= PHASE1_SAMPLES {
                return adc[i];
            }
            let (is_x12, is_x6) = (gain_ids[i].equals(1), gain_ids[i].equals(2));
            let ratio = (is_converted(i) & !is_x12).select(is_x6.select(ratio_x6, ratio_x1), 1);
            let offset = is_converted(i).select(is_x12.select(x12, is_x6.select(x6, x1)), 0);
            ((adc[i] * ratio).floor(SAMPLE.fraction) - offset)
                .fit(SAMPLE)
                .named(format!("sample{i}"))
        };
        let is_switched = switched_by(*PEAK.end());
        let group = is_phase2.select(0, own.group.min(parameters.weight_groups as i64 - 1));
        let is_saturated = is_phase1 & graph.any(PEAK.map(|i| gain_ids[i].equals(0)));
        let has_low_gain = is_phase2 & graph.any(is_low_gain);
        let is_clipped = is_phase2 & graph.any(words.map(|word| word.bits(0, 13).equals(0x1fff)));
        let is_mended = is_phase1 & is_corrected;
        let flags = [
            // CMSSW's Phase 1 code writes the number of kSaturated, not its mask.
            (!is_corrected & is_saturated, UncalibratedHit::POOR_RECO),
            (
                (is_mended & has_gain(0)) | (is_corrected & is_clipped),
                UncalibratedHit::SATURATED,
            ),
            (
                is_mended & has_gain(2),
                UncalibratedHit::HAS_SWITCH_TO_GAIN6,
            ),
            (
                (is_mended & has_gain(3)) | has_low_gain,
                UncalibratedHit::HAS_SWITCH_TO_GAIN1,
            ),
        ];
        Frame {
            samples: from_fn(sample),
            adc,
            rows: is_low_gain
                .map(|is_low| group.concatenate(is_phase2.select(is_low, is_switched), 1)),
            is_all_low_gain: graph.all(is_low_gain),
            has_low_gain,
            is_converted: is_converted(*PEAK.end()),
            is_saturated,
            is_clipped,
            full_scale: Scaled {
                mantissa: own.full_scale,
                exponent: own.full_scale_exponent,
            },
            flags: graph.any(flags.map(|(holds, flag)| holds.select(i64::from(flag), 0))),
        }
    }
}
