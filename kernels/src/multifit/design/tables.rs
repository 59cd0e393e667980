//! Each crystal's amplifiers and noise, and each set's dual form.

use pulsegate_hdl::{Builder, Format, Stored, record};

use super::Parameters;
use crate::design::{Loader, SHARED_EXPONENT, shared_exponent};
use crate::ecal::{Conditions, GAINS, PEAK, Part};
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
        let inverse = dual.inverse.into_iter().flatten();
        loader.set_each(&self.inverse.inverse, set, inverse);
        loader.set_each(&self.tail.tail, set, dual.tail);
        let step = f64::from(-TAIL.fraction).exp2();
        let exponents = dual.tail.map(|own| shared_exponent(&[own.abs() + step]));
        loader.set_each(&self.tail.tail_exponent, set, exponents);
        for (gain, noise) in dual.noise.into_iter().enumerate() {
            loader.set_each(&self.noise.entry, set << GAIN_BITS | gain, noise);
        }
        let half = (shared_exponent(dual.spreads.as_flattened()) / 2.0).ceil();
        loader.set(self.tail.spread_exponent, set, half);
        let scale = (-2.0 * half).exp2();
        for (pulse, spread) in dual.spreads.iter().enumerate() {
            let scaled = spread.map(|entry| entry * scale);
            loader.set_each(&self.spread.entry, set * SAMPLES + pulse, scaled);
        }
    }

    pub fn load_crystal(&self, loader: &mut Loader, slot: usize, index: usize, from: &Conditions) {
        let own = &self.amplifiers;
        let known = from.noise(index).zip(from.crystals()[index].front_end);
        loader.set(own.is_known, slot, known.is_some());
        let Some((noise, front_end)) = known else {
            return;
        };
        let set = &from.pulse_sets()[noise.set];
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
