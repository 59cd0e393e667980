//! Both weights methods, on one bank of multipliers: their tables and their graph.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Column, Format, Scaled, Value};

use super::input::Uncalibrated;
use super::{COUNTS, MANTISSA_FRACTION, Parameters};
use crate::design::{DesignError, Loader, ScaledColumns, index_format};
use crate::ecal::{Conditions, Crystal, PHASE1_SAMPLES, PHASE2_SAMPLES, Settings};

/// The Phase 1 samples in which a gain switch counts.
const PEAK: std::ops::RangeInclusive<usize> = 4..=6;
const FULL_SCALE: i64 = 0xfff;
/// A Phase 1 sample, in counts of the highest gain.
const SAMPLE: Format = Format::signed(27, 9);
/// Phase 2 sets this input flag after a gain switch.
const HAS_SWITCH_TO_GAIN1: i64 = 1 << 5;

pub(super) struct WeightTables {
    /// By gain id 1, 2 and 3.
    pedestals: [Column; 3],
    /// By gain id 2 and 3.
    ratios: [Column; 2],
    group: Column,
    pub has_weights: Column,
    /// For the amplitude, the pedestal and the time.
    rows: [ScaledColumns; 3],
    groups: usize,
}

pub(super) struct Weighted<'g> {
    pub hit: Uncalibrated<'g>,
    pub pedestal: Value<'g>,
    /// A Phase 2 jitter is a sum of terms up to 2^this.
    pub jitter_terms: Value<'g>,
}

impl WeightTables {
    pub fn declare(graph: &Builder, parameters: &Parameters) -> Self {
        let front_end = graph.table("front_end", parameters.rows());
        let weights = graph.table("weights", 2 * parameters.weight_groups);
        let column = |name, format, text| graph.column(front_end, name, format, text);
        let (pedestal, ratio) = (Format::signed(26, 12), Format::unsigned(26, 20));
        let rows = [
            ("amplitude", PHASE2_SAMPLES),
            ("pedestal", PHASE1_SAMPLES),
            ("time", PHASE2_SAMPLES),
        ];
        Self {
            pedestals: ["mean_x12", "mean_x6", "mean_x1"].map(|name| column(name, pedestal, name)),
            ratios: [
                column("ratio_x6", ratio, "gain12_over6"),
                column("ratio_x1", ratio, "gain6_over1 x gain12_over6"),
            ],
            group: column(
                "group",
                index_format(parameters.weight_groups),
                "Half the crystal's first row in `weights`; the second is for a gain switch. Phase 2 reads row 0",
            ),
            has_weights: column(
                "has_weights",
                Format::BIT,
                "The front end and its weights are known",
            ),
            rows: rows.map(|(name, count)| {
                ScaledColumns::declare(
                    graph,
                    weights,
                    name,
                    count,
                    parameters.weight_bits,
                    &format!("The {name} weights"),
                )
            }),
            groups: parameters.weight_groups,
        }
    }

    /// Gives the positions, among the conditions' groups, of those that are now in the table.
    pub fn load_groups(
        &self,
        loader: &mut Loader,
        settings: &Settings,
        conditions: &Conditions,
    ) -> Result<Vec<usize>, DesignError> {
        if settings.is_phase2 {
            for (columns, weights) in [&self.rows[0], &self.rows[2]]
                .into_iter()
                .zip(settings.phase2_weights())
            {
                columns.set(loader, 0, &weights.map(f64::from));
            }
            return loader.refuse_misfit("these settings").map(|()| Vec::new());
        }
        let front_ends = conditions
            .crystals()
            .iter()
            .filter_map(|crystal| crystal.front_end);
        let mut used: Vec<_> = front_ends
            .filter_map(|front_end| conditions.weight_group_index(&front_end))
            .collect();
        used.sort_unstable();
        used.dedup();
        if used.len() > self.groups {
            return Err(DesignError::Refused(format!(
                "the {} weight groups in use: `weight_groups` is {} in its design file",
                used.len(),
                self.groups
            )));
        }
        // A digi without conditions reads the first group, which must hold something.
        self.rows[0].set(loader, 1, &[]);
        for (place, &index) in used.iter().enumerate() {
            let group = &conditions.weight_groups()[index];
            for (switched, matrix) in group.matrices.iter().enumerate() {
                for (columns, weights) in
                    self.rows
                        .iter()
                        .zip([matrix.amplitude, matrix.pedestal, matrix.time])
                {
                    columns.set(loader, 2 * place + switched, &weights);
                }
            }
            loader.refuse_misfit(format_args!("weight group {}", group.id))?;
        }
        Ok(used)
    }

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
        let values = [
            front.mean_x12,
            front.mean_x6,
            front.mean_x1,
            front.gain12_over6,
            front.gain6_over1 * front.gain12_over6,
        ];
        for (&column, value) in self.pedestals.iter().chain(&self.ratios).zip(values) {
            loader.set(column, slot, value);
        }
    }

    pub fn weigh<'g>(
        &self,
        graph: &'g Builder,
        parameters: &Parameters,
        row: Value<'g>,
        is_phase2: Value<'g>,
        samples: &[Value<'g>; PHASE2_SAMPLES],
    ) -> Weighted<'g> {
        let adc = samples.map(|sample| sample.bits(0, 12));
        let gain_ids = samples.map(|sample| sample.bits(12, 2));
        let [x12, x6, x1] = self.pedestals.map(|column| graph.read(column, row));
        let [ratio_x6, ratio_x1] = self.ratios.map(|column| graph.read(column, row));
        let switched_by =
            |last: usize| graph.any(PEAK.filter(|&i| i <= last).map(|i| !gain_ids[i].equals(1)));
        let is_low_gain = samples.map(|sample| sample.bits(12, 1));

        let frame: [_; PHASE2_SAMPLES] = from_fn(|i| {
            // CMSSW multiplies by the amplifier's gain, where one would divide.
            let phase2 = is_low_gain[i].select(adc[i], adc[i] * 8 + adc[i] * 2);
            let phase1 = match i {
                PHASE1_SAMPLES.. => graph.integer(0),
                _ if i < *PEAK.start() => adc[i],
                _ => {
                    let by_gain = |x12, x6, x1| {
                        gain_ids[i]
                            .equals(1)
                            .select(x12, gain_ids[i].equals(2).select(x6, x1))
                    };
                    let calibrated = (adc[i] - by_gain(x12, x6, x1))
                        * by_gain(graph.integer(1), ratio_x6, ratio_x1);
                    let applies = switched_by(i) & !is_phase2;
                    applies.select(calibrated, adc[i]).saturate(SAMPLE)
                }
            };
            is_phase2.select(phase2, phase1).named(format!("sample{i}"))
        });
        let group = graph.read(self.group, row).min(self.groups as i64 - 1);
        let weights_row = is_phase2.select(0, group * 2 + switched_by(*PEAK.end()));
        let [amplitude, pedestal, time] = self.rows.each_ref().map(|columns| {
            let (weights, exponent) = columns.read(graph, weights_row);
            let terms = weights
                .into_iter()
                .zip(frame)
                .map(|(weight, sample)| (weight * sample).floor(22));
            Scaled {
                mantissa: graph.sum(terms),
                exponent,
            }
        });
        let normalised = |sum: Scaled<'g>| {
            let own = sum.mantissa.normalise(MANTISSA_FRACTION);
            Scaled {
                exponent: own.exponent + sum.exponent,
                ..own
            }
        };

        let inverse = amplitude.mantissa.abs().reciprocal(parameters.fraction());
        let inverse = Scaled {
            mantissa: amplitude.mantissa.equals(0).select(
                0,
                amplitude
                    .mantissa
                    .is_negative()
                    .select(inverse.mantissa, -inverse.mantissa),
            ),
            exponent: inverse.exponent - amplitude.exponent,
        };
        let jitter = Scaled::select(
            is_phase2,
            normalised(time),
            normalised(time).times(inverse, MANTISSA_FRACTION),
        );

        let is_saturated = !is_phase2 & graph.any(PEAK.map(|i| gain_ids[i].equals(0)));
        let full_scale = Scaled {
            mantissa: ((graph.integer(FULL_SCALE) - x1) * ratio_x1).floor(22),
            exponent: graph.integer(0),
        };
        // Only then can the energy be large and the jitter's divisor all rounding.
        graph.flag(is_saturated & (amplitude.mantissa.exponent() + amplitude.exponent).lt(1));
        let whole = |mantissa| Scaled {
            mantissa,
            exponent: graph.integer(0),
        };
        let hit = Uncalibrated {
            amplitude: normalised(Scaled::select(is_saturated, full_scale, amplitude)),
            amplitude_error: whole(is_phase2),
            jitter,
            chi2: whole(is_phase2 - 1),
            aux: graph.integer(0),
            // CMSSW's Phase 1 code writes the number of kSaturated, not its mask.
            flags: (is_phase2 & graph.any(is_low_gain)).select(HAS_SWITCH_TO_GAIN1, is_saturated),
        };
        Weighted {
            hit,
            pedestal: pedestal.saturate(COUNTS),
            jitter_terms: graph.common_exponent(frame.map(|sample| sample.floor(0)))
                + time.exponent,
        }
    }
}
