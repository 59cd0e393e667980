//! Reads the rows of conditions and settings that the host has laid out.

use super::layout::{BANDED, CALIBRATION_QUADS, CONSTANT_QUADS, CORRECTED, RANGE_QUADS, SETTINGS};
use crate::lanes::{F32, Mask, Row, U32, gather, uniform};

pub struct Shared {
    pub threshold: F32,
    pub slew_at_one: F32,
    pub slew_per_octave: F32,
    pub longest_slew: F32,
    pub mean_time: F32,
    /// The time at which the templates' first step begins.
    pub latest: F32,
    pub is_banded: Mask,
    pub is_corrected: Mask,
    pub saturation_span: U32,
}

impl Shared {
    pub fn read() -> Self {
        let words: [_; 8] = uniform(SETTINGS);
        Self {
            threshold: words[0].float(),
            slew_at_one: words[1].float(),
            slew_per_octave: words[2].float(),
            longest_slew: words[3].float(),
            mean_time: words[4].float(),
            latest: words[5].float(),
            is_banded: words[6].has(BANDED),
            is_corrected: words[6].has(CORRECTED),
            saturation_span: words[7],
        }
    }
}

pub struct Record {
    start: U32,
    scale: U32,
    mantissa_bits: U32,
    /// A bit for each sample of the method 0 sum, and above them one for a bad channel.
    pub span_and_bad: U32,
    /// The sample from which the method 0 time counts.
    pub time_origin: F32,
    pub saturation: [F32; 3],
    pub fc_per_pixel: F32,
    pub fc_per_photoelectron: F32,
    pub correlation: F32,
    pub common_variance: F32,
    pub response: F32,
    pub first_gain: F32,
    pub templates: U32,
    pub cuts: [F32; 2],
}

/// What one sample's code and capacitor select.
#[derive(Clone, Copy)]
pub struct Calibration {
    pub centre: F32,
    pub bin_deviation: F32,
    pub negated_offset: F32,
    pub slope: F32,
    pub inverse_slope: F32,
    /// The pedestal about which the saturation factor scales.
    pub pivot: F32,
    pub pedestal: F32,
    pub width: F32,
    pub gain: F32,
}

impl Record {
    pub fn read(start: U32) -> Self {
        let words: [_; 16] = gather(start);
        Self {
            start,
            scale: words[0],
            mantissa_bits: words[1],
            span_and_bad: words[2],
            time_origin: words[3].float(),
            saturation: [words[4].float(), words[5].float(), words[6].float()],
            fc_per_pixel: words[7].float(),
            fc_per_photoelectron: words[8].float(),
            correlation: words[9].float(),
            common_variance: words[10].float(),
            response: words[11].float(),
            first_gain: words[12].float(),
            templates: words[13],
            cuts: [words[14].float(), words[15].float()],
        }
    }

    /// Those of a sample's bin and of its calibration.
    pub fn rows(&self, code: U32, capacitor: U32) -> [Row; 2] {
        let own = (code >> self.mantissa_bits) * RANGE_QUADS + capacitor * CALIBRATION_QUADS;
        [self.scale + code, self.start + CONSTANT_QUADS + own].map(Row::at)
    }
}

impl Calibration {
    pub fn read([bin, own]: [Row; 2]) -> Self {
        let [centre, bin_deviation] = bin.words().map(U32::float);
        let [
            pivot,
            pedestal,
            width,
            gain,
            negated_offset,
            slope,
            inverse_slope,
        ] = own.words().map(U32::float);
        Self {
            centre,
            bin_deviation,
            negated_offset,
            slope,
            inverse_slope,
            pivot,
            pedestal,
            width,
            gain,
        }
    }
}
