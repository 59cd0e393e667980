//! What the lane code and the host must agree on. Both compile this file.

pub const SAMPLES: usize = 10;
/// The pulse of the triggered crossing.
pub const SIGNAL: usize = 5;
/// This many samples in a row with gain id 0 are a saturated pulse, if they start at one of these.
pub const SATURATED_RUN: usize = 5;
pub const SATURATION_STARTS: std::ops::RangeInclusive<usize> = 3..=5;
pub const TRIANGLE: usize = SAMPLES * (SAMPLES + 1) / 2;
pub const TRIANGLE_QUADS: u32 = TRIANGLE.div_ceil(4) as u32;

/// As those of the weights method.
pub const INPUT_WORDS: usize = 8;
pub const HIT_WORDS: usize = 8;
/// After the hit: the amplitudes, the chi-square and the iterations.
pub const OUTPUT_WORDS: usize = HIT_WORDS + SAMPLES + 2;
/// Of digis that take about as many passes.
pub const GROUPS: usize = 32;
/// Above the iterations.
pub const IMPRECISE: u32 = 1 << 31;

/// A set begins with the inverse by rows and then the tail. Each pulse's spread follows, and then each gain's noise.
pub const INVERSE_WORDS: usize = (SAMPLES + 1) * SAMPLES;
pub const SPREADS_QUAD: u32 = INVERSE_WORDS.div_ceil(4) as u32;
pub const NOISE_QUAD: u32 = SPREADS_QUAD + SAMPLES as u32 * TRIANGLE_QUADS;

/// Of two samples that tell a time.
pub const LOWEST_RATIO: f64 = 0.001;
/// For the time: a pulse's values and weights, alpha, beta, and the number of usable samples.
pub const PULSE_WORDS: usize = (2 * SAMPLES + 3).next_multiple_of(4);
