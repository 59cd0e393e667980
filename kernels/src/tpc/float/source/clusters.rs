//! Shares charge among kept peaks, and sums it into clusters.

use super::Around;
use super::layout::{ACTIVE, CHARGE, CLUSTER_SETTINGS, PEAK};
use crate::lanes::{F32, U32, uniform};

/// Above a share.
const NEAR: u32 = 1 << 15;
const SPLIT: u32 = 1 << 14;

/// A digit's charge, divided among the kept peaks that are nearest to it.
pub fn share(cells: impl Around) -> U32 {
    let centre = cells(0, 0);
    let zero = U32::zero();
    let (mut inner, mut outer) = (zero, zero);
    for dp in -2..=2_i32 {
        for dt in -2..=2_i32 {
            let is_kept = cells(dp, dt).has(PEAK);
            if dp.abs() == 2 || dt.abs() == 2 {
                outer = outer + (is_kept & cells(dp / 2, dt / 2).has(ACTIVE)).then(1);
            } else {
                inner = inner + is_kept.then(1);
            }
        }
    }
    // Peaks are never adjacent, so a kept peak has counted itself and no other.
    let is_near = inner.above(0);
    let peaks = is_near.select(inner, outer).max(1);
    let share = ((centre & CHARGE).convert() / peaks.convert()).truncate();
    share | is_near.then(NEAR) | peaks.above(1).then(SPLIT)
}

/// A cluster's sums along the pads or along time.
#[derive(Clone, Copy)]
struct Axis {
    first_moment: U32,
    second_moment: U32,
    split: U32,
}

impl Axis {
    /// The mean's distance from the peak, and the standard deviation.
    fn spread(self, total: U32) -> (F32, F32) {
        let mean = self.first_moment.convert() / total.convert();
        (
            mean,
            (self.second_moment.convert() / total.convert() - mean * mean).sqrt(),
        )
    }
}

/// A cluster's fields in their order, and then 1 if it passes the cuts.
pub fn cluster(shares: impl Around, pad: U32, time: U32, pads: U32) -> [U32; 8] {
    let [
        inner_threshold,
        qtot_cutoff,
        one_bin_cutoff,
        one_pad_cutoff,
        least_split,
    ] = uniform(CLUSTER_SETTINGS);
    let (zero, peak) = (U32::zero(), shares(0, 0) & CHARGE);
    let mut total = zero;
    let mut axes = [Axis {
        first_moment: zero,
        second_moment: zero,
        split: zero,
    }; 2];
    for dp in -2..=2_i32 {
        for dt in -2..=2_i32 {
            let mut member = shares(dp, dt);
            if dp.abs() == 2 || dt.abs() == 2 {
                let bridge = shares(dp.signum(), dt.signum()) & CHARGE;
                member = member.only(!member.has(NEAR) & bridge.above(inner_threshold));
            }
            total = total + (member & CHARGE);
            for (axis, offset) in axes.iter_mut().zip([dp, dt]) {
                axis.first_moment = axis.first_moment + (member & CHARGE) * offset as u32;
                axis.second_moment =
                    axis.second_moment + (member & CHARGE) * (offset * offset) as u32;
                axis.split = axis.split + member.has(SPLIT).then(u32::from(offset != 0));
            }
        }
    }
    let ((pad_shift, sigma_pad), (time_shift, sigma_time)) =
        (axes[0].spread(total), axes[1].spread(total));
    let (at_start, at_end) = (pad.below(2), (pad + 3).above(pads));
    let is_held = (at_start & pad_shift.above(0.0)) | (at_end & pad_shift.below(0.0));
    let (one_pad, one_bin) = (sigma_pad.equals(0.0), sigma_time.equals(0.0));
    let [split_pad, split_time] = axes.map(|axis| axis.split.at_least(least_split));
    let qtot = (total + 8) >> 4;
    let accepted = qtot.above(qtot_cutoff)
        & (!one_bin | peak.above(one_bin_cutoff))
        & (!one_pad | peak.above(one_pad_cutoff));
    [
        ((pad_shift.only(!is_held) + pad.convert()) * 64.0).round(),
        ((time_shift + time.convert()) * 64.0).round() & 0xff_ffff,
        (sigma_pad * 32.0).round().min(255),
        (sigma_time * 32.0).round().min(255),
        peak >> 4,
        qtot,
        U32::from_masks([split_pad, split_time, at_start | at_end, one_pad | one_bin]),
        accepted.then(1),
    ]
}
