//! What the lane code and the host must agree on. Both compile this file.

pub const SAMPLES: usize = 10;
pub const TRIANGLE: usize = SAMPLES * (SAMPLES + 1) / 2;
pub const TRIANGLE_QUADS: u32 = TRIANGLE.div_ceil(4) as u32;

/// The samples, the noise's variance, and the first quads of the set and of its noise. A variance of 0 asks for no fit.
pub const INPUT_WORDS: usize = SAMPLES + 3;
/// The amplitudes, the chi-square and the iterations.
pub const OUTPUT_WORDS: usize = SAMPLES + 2;
/// Above the iterations.
pub const IMPRECISE: u32 = 1 << 31;

/// A set begins with the inverse by rows and then the tail. Each pulse's spread follows, and then each gain's noise.
pub const INVERSE_WORDS: usize = (SAMPLES + 1) * SAMPLES;
pub const SPREADS_QUAD: u32 = INVERSE_WORDS.div_ceil(4) as u32;
pub const NOISE_QUAD: u32 = SPREADS_QUAD + SAMPLES as u32 * TRIANGLE_QUADS;

/// For the time: a pulse's values and weights, alpha, beta, and the number of usable samples.
pub const PULSE_WORDS: usize = (2 * SAMPLES + 3).next_multiple_of(4);
