//! The fields of a digi's word.

/// The highest ADC value.
pub const FULL_SCALE: u16 = 0xfff;

#[inline]
pub fn adc(word: u16) -> f32 {
    f32::from(word & FULL_SCALE)
}

/// In Phase 1: 1, 2 and 3 for the gains 12, 6 and 1, and 0 for a saturated sample.
#[inline]
pub fn gain_id(word: u16) -> u16 {
    word >> 12 & 3
}

/// The same counted from the highest gain, with a saturated sample at the lowest.
#[inline]
pub fn gain(word: u16) -> usize {
    usize::from(gain_id(word).wrapping_sub(1).min(2))
}
