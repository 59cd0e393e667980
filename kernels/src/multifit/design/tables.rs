//! Each crystal's amplifiers and noise, and each set's dual form.

use pulsegate_hdl::{Builder, Format, Stored, record};

use super::Parameters;
use crate::design::{Loader, SHARED_EXPONENT, shared_exponent};
use crate::ecal::{Crystal, GAINS, Noise, PEAK, Part, PulseSet};
use crate::multifit::SAMPLES;
use crate::multifit::dual::{Dual, TRIANGLE};

/// Rows of `noise` for each set, so that a gain is the low bits of a row.
pub const GAIN_BITS: u32 = 2;
/// The noise is above 2^-this counts.
pub const FINEST_NOISE: i32 = 4;
const TAIL: Format = Format::spanning(24, 2);

record! {
    pub struct Amplifiers(sets: usize) {
        /// The pedestal at gain {n}, of the gains 12, 6 and 1
        pedestal: [u32; GAINS] = Format::unsigned(24, 12),
        /// What turns counts at gain {n} after the first into counts at gain 12
        ratio: [u32; GAINS - 1] = Format::unsigned(25, 21),
        /// One over the noise at gain {n}, in counts at gain 12: mantissa, or 0 if there is no noise
        inverse_noise: [u32; GAINS] = Format::unsigned(17, 17),
        /// That noise's power of two, at gain {n}
        noise_exponent: [i8; GAINS] = Format::signed(5, 0),
        /// One over the shape's peak
        inverse_peak: u32 = Format::unsigned(17, 15),
        /// The crystal's row in `inverse`
        set: u32 = Format::to_index(sets),
        /// It is in the barrel
        is_barrel: bool,
        /// Its amplifiers, noise, shape and covariance are known
        is_known: bool,
    }

    pub struct Inverse {
        /// Entry {n} of the inverse of the pulses, by rows
        inverse: [i64; SAMPLES * SAMPLES] = Format::spanning(27, 3),
    }

    pub struct Tail {
        /// How much of row {n} the earliest pulse makes
        tail: [i64; SAMPLES] = TAIL,
        /// The power of two above `tail{n}`
        tail_exponent: [i8; SAMPLES] = Format::signed(6, 0),
        /// Half the power of two of the set's rows in `spread`
        spread_exponent: i8 = SHARED_EXPONENT,
    }

    pub struct Triangle(format: Format) {
        /// Entry {n} at and below the diagonal, by rows
        entry: [i64; TRIANGLE] = format,
    }
}

pub struct Tables {
    pub amplifiers: Stored<Amplifiers>,
    pub inverse: Stored<Inverse>,
    pub tail: Stored<Tail>,
    /// By set and gain.
    pub noise: Stored<Triangle>,
    /// By set and pulse.
    pub spread: Stored<Triangle>,
}

impl Tables {
    pub fn declare(graph: &Builder, parameters: &Parameters) -> Self {
        let (sets, precision) = (parameters.sets(), parameters.precision());
        Self {
            amplifiers: graph.columns(
                parameters.energy().crystal_table(graph, "amplifiers"),
                Amplifiers::fields(sets),
            ),
            inverse: graph.columns(graph.table("inverse", sets), Inverse::fields()),
            tail: graph.columns(graph.table("tail", sets), Tail::fields()),
            noise: graph.columns(
                graph.table("noise", sets << GAIN_BITS),
                Triangle::fields(precision.wide(5)),
            ),
            spread: graph.columns(
                graph.table("spread", sets * SAMPLES),
                Triangle::fields(precision.wide(0)),
            ),
        }
    }

    pub fn load_set(&self, loader: &mut Loader, set: usize, dual: &Dual) {
        let mut put = |columns: &[_], row: usize, numbers: &[f64], scale: f64| {
            columns
                .iter()
                .zip(numbers)
                .for_each(|(&column, number)| loader.set(column, row, number * scale))
        };
        put(&self.inverse.inverse, set, dual.inverse.as_flattened(), 1.0);
        put(&self.tail.tail, set, &dual.tail, 1.0);
        let step = f64::from(-TAIL.fraction).exp2();
        put(
            &self.tail.tail_exponent,
            set,
            &dual
                .tail
                .map(|entry| shared_exponent(&[entry.abs() + step])),
            1.0,
        );
        for (gain, noise) in dual.noise.iter().enumerate() {
            put(&self.noise.entry, set << GAIN_BITS | gain, noise, 1.0);
        }
        let half = (shared_exponent(dual.spreads.as_flattened()) / 2.0).ceil();
        put(&[self.tail.spread_exponent], set, &[half], 1.0);
        for (pulse, spread) in dual.spreads.iter().enumerate() {
            put(
                &self.spread.entry,
                set * SAMPLES + pulse,
                spread,
                (-2.0 * half).exp2(),
            );
        }
    }

    pub fn load_crystal(
        &self,
        loader: &mut Loader,
        slot: usize,
        crystal: &Crystal,
        known: Option<(&Noise, &PulseSet)>,
    ) {
        let (own, known) = (&self.amplifiers, known.zip(crystal.front_end));
        loader.set(own.is_known, slot, known.is_some());
        let Some(((noise, set), front_end)) = known else {
            return;
        };
        loader.set(own.set, slot, noise.set as u32);
        loader.set(own.is_barrel, slot, set.part == Part::Barrel);
        loader.set(own.inverse_peak, slot, f64::from(set.shape[PEAK]).recip());
        for (gain, ratio) in front_end.ratios().into_iter().enumerate() {
            loader.set(own.pedestal[gain], slot, front_end.pedestals()[gain]);
            if gain > 0 {
                loader.set(own.ratio[gain - 1], slot, ratio);
            }
            let size = f64::from(ratio * noise.rms[gain]).abs();
            if size > 0.0 {
                let exponent = (-shared_exponent(&[size.recip()])).max(f64::from(-FINEST_NOISE));
                loader.set(own.inverse_noise[gain], slot, exponent.exp2() / size);
                loader.set(own.noise_exponent[gain], slot, exponent);
            }
        }
    }
}
