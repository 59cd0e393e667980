//! A digi's samples in counts of the highest gain: the front end's tables and their graph.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Column, Format, Scaled, Value};

use super::input::Ports;
use super::{MANTISSA_FRACTION, Parameters, Switches};
use crate::design::{Loader, SHARED_EXPONENT, index_format, shared_exponent};
use crate::ecal::{Conditions, Crystal, PHASE1_SAMPLES, PHASE2_SAMPLES, UncalibratedHit};

/// The Phase 1 samples in which a gain switch chooses the other weights.
pub(super) const PEAK: std::ops::RangeInclusive<usize> = 4..=6;
const FULL_SCALE: f64 = 4095.0;
/// A sample after a gain switch.
pub(super) const SAMPLE: Format = Format::signed(25, 8);

pub(super) struct FrontEndTables {
    /// By gain id 1, 2 and 3.
    offsets: [Column; 3],
    /// By gain id 2 and 3.
    ratios: [Column; 2],
    full_scale: Column,
    full_scale_exponent: Column,
    group: Column,
    pub has_weights: Column,
}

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
        let table = graph.table("front_end", parameters.rows());
        let column = |name, format, text| graph.column(table, name, format, text);
        let offset = Format::unsigned(SAMPLE.width.bits - 1, SAMPLE.fraction);
        let ratio = Format::unsigned(26, 22);
        let mantissa = Format::spanning(MANTISSA_FRACTION as u32 + 1, 0);
        Self {
            offsets: [
                column("offset_x12", offset, "mean_x12"),
                column("offset_x6", offset, "mean_x6 x ratio_x6"),
                column("offset_x1", offset, "mean_x1 x ratio_x1"),
            ],
            ratios: [
                column("ratio_x6", ratio, "gain12_over6"),
                column("ratio_x1", ratio, "gain6_over1 x gain12_over6"),
            ],
            full_scale: column(
                "full_scale",
                mantissa,
                "(4095 - mean_x1) x ratio_x1: mantissa",
            ),
            full_scale_exponent: column("full_scale_exponent", SHARED_EXPONENT, "Its power of two"),
            group: column(
                "group",
                index_format(parameters.weight_groups),
                "Half the crystal's first row in `weights`; the second is for a gain switch",
            ),
            has_weights: column(
                "has_weights",
                Format::BIT,
                "The front end and its weights are known",
            ),
        }
    }

    /// `groups` are the positions, among the conditions' groups, of those in the weights table.
    pub fn load_crystal(
        &self,
        loader: &mut Loader,
        slot: usize,
        crystal: &Crystal,
        conditions: &Conditions,
        groups: &[usize],
    ) {
        let known = crystal.front_end.and_then(|front_end| {
            let place = groups
                .binary_search(&conditions.weight_group_index(&front_end)?)
                .ok()?;
            Some((front_end, place))
        });
        loader.set(self.has_weights, slot, known.is_some());
        let Some((front, place)) = known else { return };
        loader.set(self.group, slot, place as u32);
        let ratios = [
            1.0,
            front.gain12_over6,
            front.gain6_over1 * front.gain12_over6,
        ]
        .map(f64::from);
        let means = [front.mean_x12, front.mean_x6, front.mean_x1].map(f64::from);
        for (gain, &column) in self.offsets.iter().enumerate() {
            loader.set(column, slot, means[gain] * ratios[gain]);
        }
        loader.set(self.ratios[0], slot, ratios[1]);
        loader.set(self.ratios[1], slot, ratios[2]);
        let full_scale = (FULL_SCALE - means[2]) * ratios[2];
        let exponent = shared_exponent(&[full_scale]);
        loader.set(self.full_scale, slot, full_scale / exponent.exp2());
        loader.set(self.full_scale_exponent, slot, exponent);
    }

    pub fn frame<'g>(
        &self,
        graph: &'g Builder,
        parameters: &Parameters,
        row: Value<'g>,
        switches: Switches<'g>,
        ports: &Ports<'g>,
    ) -> Frame<'g> {
        let Switches {
            is_phase2,
            is_corrected,
        } = switches;
        let (words, is_phase1) = (ports.samples(), !(is_phase2 | ports.is_hit));
        let read = |column| graph.read(column, row);
        let adc = words.map(|word| word.bits(0, 12));
        let gain_ids = words.map(|word| word.bits(12, 2));
        let is_low_gain = words.map(|word| word.bits(12, 1));
        let switched_by = |last: usize| {
            is_phase1 & graph.any(PEAK.filter(|&i| i <= last).map(|i| !gain_ids[i].equals(1)))
        };
        let has_gain = |id: i64| {
            graph.any(
                gain_ids[..PHASE1_SAMPLES]
                    .iter()
                    .map(|gain| gain.equals(id)),
            )
        };
        let converts_all = is_phase1 & is_corrected & graph.any([0, 2, 3].map(has_gain));
        let is_converted = |i: usize| converts_all | switched_by(i);
        let ([x12, x6, x1], [ratio_x6, ratio_x1]) = (self.offsets.map(read), self.ratios.map(read));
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
        let group = is_phase2.select(0, read(self.group).min(parameters.weight_groups as i64 - 1));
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
                mantissa: read(self.full_scale),
                exponent: read(self.full_scale_exponent),
            },
            flags: graph.any(flags.map(|(holds, flag)| holds.select(i64::from(flag), 0))),
        }
    }
}
