//! What the lane code and the host must agree on. Both compile this file.

pub const PHASE1_SAMPLES: usize = 10;
pub const PHASE2_SAMPLES: usize = 16;
/// The bits of these statuses.
pub const DROPPED_STATUS: u32 = 1 << 3;
pub const NO_CONDITIONS_STATUS: u32 = 1 << 4;
pub const INVALID_STATUS: u32 = 1 << 5;
pub const IMPRECISE_STATUS: u32 = 1 << 6;

/// An input starts with its record, then the low and the high word of the event's time.
pub const HEADER_WORDS: usize = 3;
/// A rejected input has its status above its record, and a result has it above its flag bits.
pub const STATUS_SHIFT: u32 = 24;
pub const BELOW_STATUS: u32 = (1 << STATUS_SHIFT) - 1;

/// In a result, between the flag bits and the status.
pub const NO_TIME: u32 = 1 << 23;

/// The first quad of: the sample period; the switches; the flags `kGood` and `kPoorCalib`; those
/// for each input flag.
pub const SETTINGS: u32 = 0;
pub const INPUT_FLAGS: usize = 6;
/// The switches.
pub const CORRECTED: u32 = 1;
pub const PHASE2_WEIGHTS_GIVE_TIME: u32 = 2;
/// Some of the input flags.
pub const POOR_RECO: u32 = 1;
pub const SATURATED: u32 = 1 << 1;
pub const HAS_SWITCH_TO_GAIN6: u32 = 1 << 4;
pub const HAS_SWITCH_TO_GAIN1: u32 = 1 << 5;
/// The first quad of the Phase 2 amplitude weights, which the time weights follow.
pub const PHASE2_WEIGHTS: u32 = 3;

/// Of one response in one region: three times, two lengths and a lifetime.
pub const STAMP_WORDS: usize = 10;
/// The first quad of each laser region's stamps, for the laser and the linear response.
pub const STAMPS: u32 = PHASE2_WEIGHTS + 2 * PHASE2_SAMPLES as u32 / 4;
pub const REGION_QUADS: u32 = 2 * STAMP_WORDS as u32 / 4;
/// Of one response in one region at one time.
pub const SEGMENT_WORDS: usize = 4;

pub const RECORD_WORDS: usize = 16;
pub const REGION_WORD: usize = 7;
/// These follow a record.
pub const FRONT_END_WORDS: usize = 8;
/// A matrix: each row's weights, and then their sum.
pub const MATRIX_WORDS: usize = (3 * (PHASE1_SAMPLES + 1)).next_multiple_of(4);

/// In a record's rule, above the flags that a hit starts with.
pub const DROPPED: u32 = 1 << 31;
pub const ZEROED: u32 = 1 << 30;
/// The laser response, and the linear one, holds only for its lifetime.
pub const AGES: [u32; 2] = [1 << 29, 1 << 28];
pub const INITIAL_FLAGS: u32 = NO_TIME - 1;
