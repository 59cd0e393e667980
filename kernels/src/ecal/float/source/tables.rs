//! Reads the rows of settings and conditions that the host has laid out.

use super::layout::{
    CORRECTED, FRONT_ENDS_WORD, HALF_RECORD_WORDS, PHASE2_WEIGHTS_GIVE_TIME, RECORD_QUADS,
    REGION_WORD, RULE_WORD, SETTINGS,
};
use crate::lanes::{F32, Mask, U32, gather, uniform};

pub struct Shared {
    pub period: F32,
    pub is_corrected: Mask,
    pub phase2_weights_give_time: Mask,
}

impl Shared {
    pub fn read() -> Self {
        let [period, switches] = uniform(SETTINGS);
        Self {
            period: period.float(),
            is_corrected: switches.has(CORRECTED),
            phase2_weights_give_time: switches.has(PHASE2_WEIGHTS_GIVE_TIME),
        }
    }
}

pub struct Record {
    pub laser: [F32; 3],
    pub linear: [F32; 3],
    pub reference: F32,
    /// The laser region's number.
    pub region: U32,
    pub alpha: F32,
    pub limits: [F32; 2],
    pub rule: U32,
    pub adc_to_gev: F32,
    pub intercalib: F32,
    pub time_calib: F32,
    pub time_offset: F32,
}

impl Record {
    pub fn read(start: U32) -> Self {
        let words: [_; 4 * RECORD_QUADS as usize] = gather(start);
        Self {
            laser: [words[0].float(), words[1].float(), words[2].float()],
            reference: words[3].float(),
            linear: [words[4].float(), words[5].float(), words[6].float()],
            region: words[REGION_WORD],
            alpha: words[8].float(),
            limits: [words[9].float(), words[10].float()],
            rule: words[RULE_WORD],
            adc_to_gev: words[12].float(),
            intercalib: words[13].float(),
            time_calib: words[14].float(),
            time_offset: words[15].float(),
        }
    }
}

/// A crystal's row among those that this `word` of the settings leads to.
pub fn half_record(word: usize, record: U32) -> [U32; HALF_RECORD_WORDS] {
    gather(uniform::<4>(SETTINGS)[word] + (record >> 1))
}

pub struct Amplifiers {
    /// The pedestal and the gain ratio, for each of the gains 12, 6 and 1.
    pub gains: [[F32; 2]; 3],
    /// The first quad of the weight group.
    pub matrices: U32,
}

impl Amplifiers {
    pub fn read(record: U32) -> Self {
        let words = half_record(FRONT_ENDS_WORD, record);
        Self {
            gains: [
                [words[0].float(), F32::from(1.0)],
                [words[1].float(), words[3].float()],
                [words[2].float(), words[4].float()],
            ],
            matrices: words[5],
        }
    }
}
