//! Gain, peaks and noise suppression.

use super::Around;
use super::layout::{CHARGE, CREST, KEPT, NOISY, PEAK, PEAK_SETTINGS};
use crate::lanes::{Mask, U32, uniform};

/// A digit's cell, from its quarters of an ADC count and four times its pad's gain. That is
/// negated for a noisy pad.
pub fn quantise(adc: U32, scale: U32) -> U32 {
    (adc.convert() * scale.float().abs()).truncate().min(CHARGE) | scale.has(1 << 31).then(NOISY)
}

/// The part of [`find`] that needs only the digits before and after one, and no image. Most fail it.
pub fn crest([before, position, after]: [U32; 3], cells: [U32; 3]) -> U32 {
    let [cutoff] = uniform(PEAK_SETTINGS);
    let [left, own, right] = cells.map(|cell| cell & CHARGE);
    let left = left.only(position.equals(before + 1));
    let right = right.only(after.equals(position + 1));
    (own.above(right.max(cutoff)) & own.at_least(left)).then(CREST)
}

/// The cell with `PEAK` in place of `NOISY`. Of two equal neighbours the higher pad wins, and on one
/// pad the later time.
pub fn find(cells: impl Around) -> U32 {
    let [cutoff] = uniform(PEAK_SETTINGS);
    let charge = |dp, dt| cells(dp, dt) & CHARGE;
    let ahead = [(0, 1), (1, -1), (1, 0), (1, 1)];
    let highest = |sign: i32| {
        ahead.into_iter().fold(cutoff, |most, (dp, dt)| {
            most.max(charge(sign * dp, sign * dt))
        })
    };
    let own = charge(0, 0);
    own | (own.above(highest(1)) & own.at_least(highest(-1)) & !cells(0, 0).has(NOISY)).then(PEAK)
}

/// A peak's cell, with `KEPT` if the charge dips between it and every higher peak nearby.
pub fn suppress(cells: impl Around) -> U32 {
    // A dip lies `depth` below the peak, and under `level` 255ths of it.
    let [_, depth, level] = uniform(PEAK_SETTINGS);
    let peak = cells(0, 0);
    let stays_high = |dp, dt| {
        let (peak, cell) = (peak & CHARGE, cells(dp, dt) & CHARGE);
        (cell + depth).at_least(peak) | (cell * 255).at_least(peak * level)
    };
    let mut dropped = Mask::from(false);
    // Only a peak can be higher than `peak` with its mark, and no peak is next to another.
    for (p, t) in [
        (-1, -1),
        (-1, 0),
        (-1, 1),
        (0, -1),
        (0, 1),
        (1, -1),
        (1, 0),
        (1, 1),
    ] {
        let near = cells(2 * p, t)
            .max(cells(p, 2 * t))
            .max(cells(2 * p, 2 * t));
        dropped = dropped | (stays_high(p, t) & near.above(peak));
        if t != 0 {
            let far = cells(p, 3 * t).max(cells(2 * p, 3 * t));
            dropped = dropped | (stays_high(p, t) & stays_high(p, 2 * t) & far.above(peak));
        }
    }
    peak | (!dropped).then(KEPT)
}
