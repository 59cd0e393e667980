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
/// A result has its status above its flag bits.
pub const STATUS_SHIFT: u32 = 24;
/// In a result, between the flag bits and the status.
pub const NO_TIME: u32 = 1 << 23;
/// The numbers of the flags `kGood` and `kPoorCalib`, and of those that the input flags become.
pub const GOOD: u32 = 0;
pub const POOR_CALIB: u32 = 5;
pub const FROM_INPUT: [u32; 6] = [1, 6, 2, 7, 16, 17];

/// The quad of the sample period, the switches and the next two words.
pub const SETTINGS: u32 = 0;
/// Half of a record's first quad, added to these, is that of its crystal's front end, and of its noise for the multifit.
pub const FRONT_ENDS_WORD: usize = 2;
pub const NOISES_WORD: usize = 3;
/// The switches.
pub const CORRECTED: u32 = 1;
pub const PHASE2_WEIGHTS_GIVE_TIME: u32 = 2;
/// Some of the input flags.
pub const POOR_RECO: u32 = 1;
pub const SATURATED: u32 = 1 << 1;
pub const HAS_SWITCH_TO_GAIN6: u32 = 1 << 4;
pub const HAS_SWITCH_TO_GAIN1: u32 = 1 << 5;
/// The first quad of the Phase 2 amplitude weights, which the time weights follow.
pub const PHASE2_WEIGHTS: u32 = 1;

/// With region 0, which stands for none.
pub const REGIONS: usize = 93;
/// Of one response in one region: three times, two lengths and a lifetime.
pub const STAMP_WORDS: usize = 10;
/// The first quad of each laser region's stamps, for the laser and the linear response.
pub const STAMPS: u32 = PHASE2_WEIGHTS + 2 * PHASE2_SAMPLES as u32 / 4;
pub const REGION_QUADS: u32 = 2 * STAMP_WORDS as u32 / 4;
/// Of one response in one region at one time.
pub const SEGMENT_WORDS: usize = 4;

/// A record is one cache line, and has all that the energy stage needs of a crystal.
pub const RECORD_QUADS: u32 = 4;
pub const REGION_WORD: usize = 7;
pub const RULE_WORD: usize = 11;
/// The first records are for rejected inputs, and have nothing but their status. The crystals' follow by slot.
pub const INVALID_RECORD: u32 =
    (STAMPS + REGIONS as u32 * REGION_QUADS).next_multiple_of(RECORD_QUADS);
pub const NO_CONDITIONS_RECORD: u32 = INVALID_RECORD + RECORD_QUADS;
pub const FIRST_RECORD: u32 = NO_CONDITIONS_RECORD + RECORD_QUADS;
/// Of a front end, and of a noise.
pub const HALF_RECORD_WORDS: usize = 2 * RECORD_QUADS as usize;
/// A matrix: each row's weights, and then their sum.
pub const MATRIX_WORDS: usize = (3 * (PHASE1_SAMPLES + 1)).next_multiple_of(4);

/// A record's rule has the flags that a hit starts with, and above them these bits.
pub const ZEROED: u32 = 1 << 20;
/// The laser response, and the linear one, holds only for its lifetime.
pub const AGES: [u32; 2] = [1 << 21, 1 << 22];
pub const INITIAL_FLAGS: u32 = ZEROED - 1;

/// The flags and status of a result without an energy. They are the whole rule of a record that gives none.
pub const fn dropped(flags: u32, status: u32) -> u32 {
    flags | NO_TIME | status << STATUS_SHIFT
}
