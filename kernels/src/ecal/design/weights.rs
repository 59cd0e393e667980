//! Both weights methods on one bank of multipliers: their table and their graph.
//!
//! The bank has 16 multipliers for the amplitude and 16 for the time. Phase 1 has ten samples, and
//! weighs its pedestal on those that are spare.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Column, Format, Graph, Scaled, Value};

use super::front_end::{Frame, PEAK, SAMPLE};
use super::input::{Signed, Uncalibrated};
use super::tables::Shared;
use super::{MANTISSA_FRACTION, Parameters, Setting, complement_if};
use crate::design::{DesignError, Loader, SHARED_EXPONENT, in_use, shared_exponent};
use crate::ecal::{Crystal, Mode, PHASE1_SAMPLES, PHASE2_SAMPLES, Settings, Weights};

const SPARE: usize = PHASE2_SAMPLES - PHASE1_SAMPLES;
/// CMSSW multiplies a Phase 2 sample by the amplifier's gain, where one would divide. That
/// sets the scale of the usual gain.
const PHASE2_GAIN: f64 = 10.0;
/// The fraction bits of a sample that fit a multiplier's narrow operand.
const COARSE_FRACTION: i32 = 1;
/// The rest of a sample is so small that it needs only this much of the amplitude's and of the
/// time's weight. Both then fit one wide operand, far enough apart for the sums of their products.
const SHORT_WEIGHTS: [Format; 2] = [Format::spanning(9, 0), Format::spanning(8, 0)];
const APART: u32 = 18;
/// After a gain switch an amplitude is in the thousands. Below 2^this it has too few bits.
const LEAST_SWITCHED_EXPONENT: i64 = 5;
/// Float32 does not define an amplitude to 0.01% that is this many powers of two below its terms.
const CANCELLED_AMPLITUDE_BITS: i64 = 10;

pub(super) struct WeightTables {
    /// For the amplitude and for the time.
    banks: [[Column; PHASE2_SAMPLES]; 2],
    /// Of the amplitude, the time and the pedestal.
    exponents: [Column; 3],
    /// In the order of [`fine_samples`].
    short_pairs: Vec<Column>,
    groups: usize,
}

pub(super) struct Weighted<'g> {
    pub hit: Uncalibrated<'g>,
    pub pedestal: Value<'g>,
    /// In `portable` a Phase 2 jitter is a sum of terms up to 2^this.
    pub jitter_terms: Value<'g>,
}

impl WeightTables {
    pub fn declare(graph: &Builder, parameters: &Parameters) -> Self {
        let table = graph.table("weights", 2 * parameters.weight_groups);
        let weight = |bank: usize, name: &str, n: usize| {
            let mut text = format!(
                "The {name} weight of sample {n} / 2^{name}_exponent. Phase 2: x 10 in row 0, and x 1 in row 1; `corrected` has x 100 there, and divides the time weights by 6.25"
            );
            if let Some(sample) = pedestal_sample(bank, n) {
                text += &format!(
                    ". Phase 1: the pedestal weight of sample {sample} / 2^pedestal_exponent"
                );
            }
            let format = Format::spanning(parameters.weight_bits, 0);
            graph.column(table, &format!("{name}{n}"), format, &text)
        };
        let exponent = |name| {
            let text = format!("The {name} weights' power of two");
            graph.column(table, &format!("{name}_exponent"), SHARED_EXPONENT, &text)
        };
        let short_pair = |n| {
            let text =
                format!("Phase 1: round(amplitude{n} x 256) x 2^{APART} + round(time{n} x 128)");
            let format = Format::signed(APART + SHORT_WEIGHTS[0].width.bits, 0);
            graph.column(table, &format!("short_pair{n}"), format, &text)
        };
        let fine = fine_samples().filter(|_| parameters.fine_samples);
        Self {
            banks: [(0, "amplitude"), (1, "time")]
                .map(|(bank, name)| from_fn(|n| weight(bank, name, n))),
            exponents: ["amplitude", "time", "pedestal"].map(exponent),
            short_pairs: fine.map(short_pair).collect(),
            groups: parameters.weight_groups,
        }
    }

    /// Gives the positions, among the conditions' groups, of those that are now in the table.
    pub fn load_groups(
        &self,
        loader: &mut Loader,
        setting: &Setting,
    ) -> Result<Vec<usize>, DesignError> {
        let (settings, conditions) = (&setting.settings, &setting.conditions);
        if settings.is_phase2 {
            self.load_phase2(loader, settings);
            return loader.refuse_misfit("these settings").map(|()| Vec::new());
        }
        let group = |crystal: &Crystal| conditions.weight_group_index(&crystal.front_end?);
        let used = conditions.crystals().iter().filter_map(group);
        let used = in_use(used, "weight groups", "weight_groups", self.groups)?;
        // A digi without conditions reads the first group, which must hold something.
        loader.set(self.exponents[0], 1, 0);
        for (place, &index) in used.iter().enumerate() {
            let group = &conditions.weight_groups()[index];
            for (switched, matrix) in group.matrices.iter().enumerate() {
                self.load_phase1(loader, 2 * place + switched, matrix);
            }
            loader.refuse_misfit(format_args!("weight group {}", group.id))?;
        }
        Ok(used)
    }

    fn load_phase2(&self, loader: &mut Loader, settings: &Settings) {
        let (low_gain, units) = match settings.mode {
            Mode::Portable => (1.0, [1.0; 2]),
            Mode::Corrected => (PHASE2_GAIN * PHASE2_GAIN, [1.0, settings.sample_period()]),
        };
        for (bank, weights) in settings.phase2_weights().into_iter().enumerate() {
            let rows = [PHASE2_GAIN, low_gain]
                .map(|gain| weights.map(|weight| gain * f64::from(weight) / units[bank]));
            let exponent = shared_exponent(rows.as_flattened());
            for (row, weights) in rows.into_iter().enumerate() {
                loader.set(self.exponents[bank], row, exponent);
                let mantissas = weights.map(|weight| weight / exponent.exp2());
                loader.set_each(&self.banks[bank], row, mantissas);
            }
        }
    }

    fn load_phase1(&self, loader: &mut Loader, row: usize, matrix: &Weights) {
        let quantities = [matrix.amplitude, matrix.time, matrix.pedestal];
        let mantissas: [_; 3] = from_fn(|quantity| {
            let exponent = shared_exponent(&quantities[quantity]);
            loader.set(self.exponents[quantity], row, exponent);
            quantities[quantity].map(|weight| weight / exponent.exp2())
        });
        for (bank, columns) in self.banks.iter().enumerate() {
            for (n, &column) in columns.iter().enumerate() {
                let spare = pedestal_sample(bank, n).map(|sample| &mantissas[2][sample]);
                let mantissa = mantissas[bank].get(n).or(spare).unwrap_or(&0.0);
                loader.set(column, row, *mantissa);
            }
        }
        for (&column, n) in self.short_pairs.iter().zip(fine_samples()) {
            let [amplitude, time] = from_fn(|bank| {
                let (Ok(short) | Err(short)) = SHORT_WEIGHTS[bank].encode(mantissas[bank][n]);
                short
            });
            loader.set(column, row, ((amplitude << APART) + time) as f64);
        }
    }

    pub fn weigh<'g>(
        &self,
        graph: &'g Builder,
        parameters: &Parameters,
        shared: &Shared<Graph<'g>>,
        frame: &Frame<'g>,
    ) -> Weighted<'g> {
        let (is_phase2, is_corrected) = (shared.is_phase2, shared.is_corrected);
        let coarse = |n: usize| match frame.samples[n] {
            sample if sample.format().fraction == 0 => sample,
            sample if parameters.fine_samples => sample.floor(COARSE_FRACTION),
            sample => sample
                .round(COARSE_FRACTION)
                .clip(Format::signed(18, COARSE_FRACTION)),
        };
        // The bits below these are less than the weights' own rounding. The amplitude needs more,
        // since a Phase 2 sample at gain 10 fills only a tenth of its weight's range.
        let kept = [2, 5].map(|dropped| parameters.weight_bits as i32 - dropped);
        let product = |bank: usize, n: usize| {
            let spare =
                pedestal_sample(bank, n).map(|other| is_phase2.select(frame.adc[n], coarse(other)));
            let weight = graph.read(self.banks[bank][n], frame.rows[n]);
            (weight * spare.unwrap_or(coarse(n))).floor(kept[bank])
        };
        let tails: [_; 2] =
            from_fn(|bank| graph.sum((PHASE1_SAMPLES..PHASE2_SAMPLES).map(|n| product(bank, n))));
        let fractions = self.weigh_fractions(graph, frame);
        let exponents = self
            .exponents
            .map(|column| graph.read(column, frame.rows[0]));
        let [amplitude, time] = from_fn(|bank| {
            let terms = (0..PHASE1_SAMPLES).map(|n| product(bank, n));
            let sum = graph.sum(terms.chain([is_phase2.select(tails[bank], fractions[bank])]));
            let own = sum
                .named(["amplitude_sum", "time_sum"][bank])
                .normalise(MANTISSA_FRACTION);
            Scaled {
                exponent: own.exponent + exponents[bank],
                ..own
            }
        });
        let pedestal = Scaled {
            mantissa: is_phase2.select(0, tails[0].floor(12) + tails[1].floor(12)),
            exponent: exponents[2],
        };
        let (pedestal, is_limited) = pedestal.limit_quietly(Format::signed(36, 12));
        graph.flag(is_limited.named("large_pedestal"));
        let is_small = frame.is_converted & amplitude.exponent.lt(LEAST_SWITCHED_EXPONENT);
        graph.flag(is_small.named("small_after_switch"));
        let largest_sample = graph.any(frame.adc).exponent();
        let is_cancelled = amplitude
            .exponent
            .le(largest_sample + exponents[0] - CANCELLED_AMPLITUDE_BITS);
        graph.flag((is_corrected & frame.has_low_gain & is_cancelled).named("cancelled_amplitude"));

        let zero = graph.integer(0);
        Weighted {
            hit: Uncalibrated {
                amplitude: Scaled::select(frame.is_saturated, frame.full_scale, amplitude),
                amplitude_error: Signed::unit(is_phase2, zero),
                jitter: jitter(
                    graph,
                    parameters,
                    is_phase2 & !is_corrected,
                    amplitude,
                    time,
                ),
                chi2: Signed::unit(!is_phase2, !is_phase2),
                aux: zero,
                flags: frame.flags,
            },
            pedestal,
            jitter_terms: largest_sample + exponents[1]
                - frame.is_all_low_gain.select(PHASE2_GAIN.log2() as i64, 0),
        }
    }

    /// What the samples' last bits add to the amplitude and to the time.
    fn weigh_fractions<'g>(&self, graph: &'g Builder, frame: &Frame<'g>) -> [Value<'g>; 2] {
        let bits = (SAMPLE.fraction - COARSE_FRACTION) as u32;
        let product = |(&column, n): (&Column, usize)| {
            graph.read(column, frame.rows[n]) * frame.samples[n].bits(0, bits)
        };
        let both = graph.sum(self.short_pairs.iter().zip(fine_samples()).map(product));
        let time = both.wrap(Format::signed(APART, 0));
        let amplitude = both.times_power_of_two(-(APART as i32)).floor(0);
        from_fn(|bank| {
            [amplitude, time][bank]
                .times_power_of_two(-SAMPLE.fraction - SHORT_WEIGHTS[bank].fraction)
        })
    }
}

/// The Phase 1 samples, from the peak on, since `portable` converts none before it.
fn fine_samples() -> impl Iterator<Item = usize> {
    (*PEAK.start()..PHASE1_SAMPLES).chain(0..*PEAK.start())
}

/// The sample whose pedestal weight a spare multiplier takes in Phase 1.
fn pedestal_sample(bank: usize, n: usize) -> Option<usize> {
    let sample = bank * SPARE + n.checked_sub(PHASE1_SAMPLES)?;
    (sample < PHASE1_SAMPLES).then_some(sample)
}

/// -time / amplitude, or 0 without an amplitude. CMSSW's Phase 2 code leaves the time undivided.
fn jitter<'g>(
    graph: &'g Builder,
    parameters: &Parameters,
    is_undivided: Value<'g>,
    amplitude: Scaled<'g>,
    time: Scaled<'g>,
) -> Scaled<'g> {
    let is_negative = amplitude.mantissa.is_negative();
    let size = Scaled {
        mantissa: complement_if(graph, is_negative, amplitude.mantissa),
        ..amplitude
    };
    let inverse = size.reciprocal(parameters.fraction());
    let is_zero = amplitude.mantissa.floor(1).equals(0);
    let factor = Scaled {
        mantissa: is_undivided.select(
            1,
            is_zero.select(0, complement_if(graph, !is_negative, inverse.mantissa)),
        ),
        exponent: (is_undivided | is_zero).select(0, inverse.exponent),
    };
    Scaled {
        mantissa: (time.mantissa * factor.mantissa).floor(MANTISSA_FRACTION),
        exponent: time.exponent + factor.exponent,
    }
}
