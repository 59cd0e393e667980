//! Seeded random numbers, in the few distributions that the generators need.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Exp1, Poisson, StandardNormal};

pub(crate) struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    /// Other numbers from the same seed.
    pub fn second(seed: u64) -> Self {
        let mut dice = Self::new(seed);
        dice.0.set_stream(1);
        dice
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    pub fn uniform(&mut self, low: f32, high: f32) -> f32 {
        self.0.random_range(low..high)
    }

    pub fn log_uniform(&mut self, low: f32, high: f32) -> f32 {
        self.uniform(low.ln(), high.ln()).exp()
    }

    pub fn normal(&mut self, mean: f32, width: f32) -> f32 {
        mean + width * self.0.sample::<f32, _>(StandardNormal)
    }

    pub fn exponential(&mut self, mean: f32) -> f32 {
        mean * self.0.sample::<f32, _>(Exp1)
    }

    /// A mean of 0 gives 0.
    pub fn poisson(&mut self, mean: f64) -> u32 {
        Poisson::new(mean).map_or(0, |counts| self.0.sample(counts) as u32)
    }

    /// Within a share of `value`, either way.
    pub fn near(&mut self, value: f32, share: f32) -> f32 {
        value * self.uniform(1.0 - share, 1.0 + share)
    }

    /// At most `count` of them.
    pub fn choose<T>(&mut self, mut all: Vec<T>, count: usize) -> Vec<T> {
        all.shuffle(&mut self.0);
        all.truncate(count);
        all
    }
}
