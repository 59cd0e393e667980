//! Pauses at random on each side of a port.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Each side pauses at a rate of its own that changes now and then, so buffers both fill and drain.
pub(super) struct Stalls {
    /// Without it nothing pauses.
    random: Option<ChaCha8Rng>,
    chances: [f64; 3],
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    Source,
    Sink,
    Data,
}

impl Stalls {
    pub fn new(seed: Option<u64>) -> Self {
        Self {
            random: seed.map(ChaCha8Rng::seed_from_u64),
            chances: [0.3; 3],
        }
    }

    pub fn goes(&mut self, side: Side) -> bool {
        let Some(random) = &mut self.random else {
            return true;
        };
        let chance = &mut self.chances[side as usize];
        if random.random_ratio(1, 500) {
            *chance = [0.0, 0.0, 0.1, 0.5, 0.97][random.random_range(0..5)];
        }
        !random.random_bool(*chance)
    }
}
