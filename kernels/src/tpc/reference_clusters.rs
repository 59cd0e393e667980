//! Charge sharing and clusters, cell by cell as they are defined.

use std::collections::HashMap;

use super::{
    Cluster, ClusterFlags, Conditions, Digit, PadMask, Peak, Settings, TimeFrame, pads_in_row,
};

/// A row, a pad and a time bin.
type Place = (usize, i64, i64);

#[derive(Clone, Copy, Default)]
struct Charge {
    whole: u32,
    is_active: bool,
    is_kept_peak: bool,
}

#[derive(Clone, Copy, Default)]
struct Share {
    charge: u32,
    is_near: bool,
    is_split: bool,
}

pub fn find(
    frame: &TimeFrame,
    noisy: &PadMask,
    peaks: &[Peak],
    conditions: &Conditions,
    settings: &Settings,
) -> Vec<Cluster> {
    let place = |cell: super::Cell| (cell.pad.row(), cell.pad.pad() as i64, i64::from(cell.time));
    let threshold = 16 * u32::from(settings.cf_inner_threshold);
    let mut clusters = Vec::new();
    for digits in frame.sectors() {
        let sector = digits[0].cell.pad.sector();
        let peaks = || peaks.iter().filter(|peak| peak.cell.pad.sector() == sector);
        let mut charges = HashMap::with_capacity(digits.len());
        for &Digit { cell, adc } in digits {
            let whole = u32::from(conditions.gain(cell.pad).apply(adc));
            let is_active = whole > threshold && !noisy.contains(cell.pad);
            charges.insert(
                place(cell),
                Charge {
                    whole,
                    is_active,
                    is_kept_peak: false,
                },
            );
        }
        for peak in peaks() {
            let charge = charges.entry(place(peak.cell)).or_default();
            (charge.is_active, charge.is_kept_peak) = (true, peak.kept);
        }
        let shares = charges
            .keys()
            .map(|&at| (at, share(around(&charges, at))))
            .collect();
        let kept = peaks().filter(|peak| peak.kept);
        clusters.extend(
            kept.filter_map(|peak| cluster(peak, around(&shares, place(peak.cell)), settings)),
        );
    }
    clusters
}

/// The cells by their offset in pad and time. An empty one has the default.
fn around<T: Copy + Default>(
    cells: &HashMap<Place, T>,
    (row, pad, time): Place,
) -> impl Fn(i64, i64) -> T {
    move |dp, dt| {
        cells
            .get(&(row, pad + dp, time + dt))
            .copied()
            .unwrap_or_default()
    }
}

fn ring(distance: i64) -> impl Iterator<Item = (i64, i64)> {
    let square = (-2..=2_i64).flat_map(|dp| (-2..=2_i64).map(move |dt| (dp, dt)));
    square.filter(move |(dp, dt)| dp.abs().max(dt.abs()) == distance)
}

fn share(at: impl Fn(i64, i64) -> Charge) -> Share {
    let inner = ring(1).filter(|&(dp, dt)| at(dp, dt).is_kept_peak).count();
    let (peaks, is_near) = if at(0, 0).is_kept_peak {
        (1, true)
    } else if inner > 0 {
        (inner, true)
    } else {
        let is_reached = |&(dp, dt): &_| at(dp, dt).is_kept_peak && at(dp / 2, dt / 2).is_active;
        (ring(2).filter(is_reached).count(), false)
    };
    Share {
        charge: at(0, 0).whole / peaks.max(1) as u32,
        is_near,
        is_split: peaks > 1,
    }
}

fn cluster(peak: &Peak, at: impl Fn(i64, i64) -> Share, settings: &Settings) -> Option<Cluster> {
    let threshold = 16 * u32::from(settings.cf_inner_threshold);
    let outer = ring(2)
        .filter(|&(dp, dt)| !at(dp, dt).is_near && at(dp.signum(), dt.signum()).charge > threshold);
    let members: Vec<_> = ring(1)
        .chain(outer)
        .map(|(dp, dt)| ([dp, dt], at(dp, dt)))
        .collect();
    let sum = |axis: usize, power: u32| -> i64 {
        members
            .iter()
            .map(|(offset, share)| i64::from(share.charge) * offset[axis].pow(power))
            .sum()
    };
    let total = i64::from(peak.charge) + sum(0, 0);
    let [(pad_shift, sigma_pad), (time_shift, sigma_time)] = [0, 1].map(|axis| {
        let mean = sum(axis, 1) as f32 / total as f32;
        (
            mean,
            (sum(axis, 2) as f32 / total as f32 - mean * mean).sqrt(),
        )
    });

    let pad = peak.cell.pad.pad();
    let (at_start, at_end) = (pad < 2, pad + 2 >= pads_in_row(peak.cell.pad.row()));
    let mut pad_mean = pad_shift + pad as f32;
    if at_start {
        pad_mean = pad_mean.min(pad as f32);
    } else if at_end {
        pad_mean = pad_mean.max(pad as f32);
    }
    let qtot = (total + 8) / 16;
    let is_small = |cutoff: u8| peak.charge <= 16 * u16::from(cutoff);
    let is_rejected = qtot <= i64::from(settings.cf_qtot_cutoff)
        || (sigma_time == 0.0 && is_small(settings.cf_qmax_cutoff_single_time))
        || (sigma_pad == 0.0 && is_small(settings.cf_qmax_cutoff_single_pad));

    let is_split = |axis: usize| {
        let split = members
            .iter()
            .filter(|(offset, share)| offset[axis] != 0 && share.is_split);
        split.count() >= usize::from(settings.cf_min_split_num)
    };
    let mut flags = ClusterFlags::empty();
    flags.set(ClusterFlags::SPLIT_PAD, is_split(0));
    flags.set(ClusterFlags::SPLIT_TIME, is_split(1));
    flags.set(ClusterFlags::EDGE, at_start || at_end);
    flags.set(ClusterFlags::SINGLE, sigma_pad == 0.0 || sigma_time == 0.0);
    let pack = |value: f32, steps: f64| (f64::from(value) * steps + 0.5).floor() as u32;
    (!is_rejected).then(|| Cluster {
        peak: peak.cell,
        pad_packed: pack(pad_mean, 64.0) as u16,
        time_packed: pack(time_shift + peak.cell.time as f32, 64.0) & 0xff_ffff,
        sigma_pad_packed: pack(sigma_pad, 32.0).min(255) as u8,
        sigma_time_packed: pack(sigma_time, 32.0).min(255) as u8,
        qmax: peak.charge / 16,
        qtot: qtot as u16,
        flags,
    })
}
