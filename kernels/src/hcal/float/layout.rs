//! What the lane code and the host must agree on. Both compile this file.

pub const SAMPLES: usize = 8;
pub const SOI: usize = 3;
pub const CAPACITORS: usize = 4;
/// The bits of these two statuses.
pub const BELOW_THRESHOLD: u32 = 1;
pub const BAD_CHANNEL: u32 = 2;

/// Four words of samples, and the channel's record below the status of a rejected digi. Each sample
/// is a half word as in flavour 3, with its code in the low byte.
pub const INPUT_WORDS: usize = SAMPLES / 2 + 1;
pub const STATUS_SHIFT: u32 = 24;
pub const CAPACITOR_SHIFT: u32 = 10;

/// Method 0's energy and time, the status, and a group of digis that take about as many passes.
pub const VERDICT_WORDS: usize = 4;
pub const STATUS_WORD: usize = 2;
pub const GROUP_WORD: usize = 3;
/// The last group is of the digis that are not fitted.
pub const GROUPS: usize = 64;
/// A verdict, and then what the fit needs.
pub const MEASURED_WORDS: usize = VERDICT_WORDS + 3 * SAMPLES + 4;

/// The amplitudes, energy, chi-square and iterations. With 0 iterations the fit is still to be made.
pub const FIT_WORDS: usize = SAMPLES + 3;
pub const ITERATIONS_WORD: usize = SAMPLES + 2;
/// Above the iterations of a fit that has failed, by the rule and with the figures of `failure.rs`.
pub const FAILED: u32 = 1 << 31;
pub const PEAK_RISE: u32 = 4;
pub const LARGE_PULSE: u32 = 4;
pub const LOST_BITS: u32 = 3;
pub const FIT_ROW: usize = FIT_WORDS.next_multiple_of(4);

/// Templates bend twice in a nanosecond.
pub const STEPS_PER_NS: f32 = 2.0;
/// The templates one uncertainty earlier and later bend elsewhere, which cuts a step in three.
pub const PIECES_PER_STEP: u32 = 3;
/// A sample has a straight line each for the template and for its odd and even change with time.
pub const LINES_PER_SAMPLE: usize = 3;
/// From three samples before the pulse's own to four after it. A line has a value and a slope.
pub const PIECE_WORDS: usize = 2 * SAMPLES * LINES_PER_SAMPLE;
pub const PIECE_QUADS: u32 = PIECE_WORDS as u32 / 4;
/// A piece starts with the values of so many lines, and their slopes. The others follow line by line.
pub const LEADING_LINES: usize = 16;

/// The number of a sample's first line. Those from the sample before the pulse's own are used most, and lead.
pub const fn first_line(sample: usize) -> usize {
    (sample + SAMPLES + 1 - SOI) % SAMPLES * LINES_PER_SAMPLE
}

/// Where a piece has a line's value and its slope.
pub const fn words_of_line(line: usize) -> [usize; 2] {
    match line {
        ..LEADING_LINES => [line, LEADING_LINES + line],
        _ => [2 * line, 2 * line + 1],
    }
}

/// The first quad of the settings.
pub const SETTINGS: u32 = 0;
/// Among them, a switch: no pulse reaches further back than one sample.
pub const BANDED: u32 = 1;
pub const CORRECTED: u32 = 2;
/// The first quad of the piece that stands in for a pulse which cannot be fitted.
pub const DEAD_PIECE: u32 = 4;

/// A channel's record has its constants, and then for each range a row for each capacitor.
pub const CONSTANT_QUADS: u32 = 4;
pub const CALIBRATION_QUADS: u32 = 2;
pub const RANGE_QUADS: u32 = CAPACITORS as u32 * CALIBRATION_QUADS;
