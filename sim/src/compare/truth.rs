//! How close both sides come to what was really there.

use std::collections::BTreeMap;

use pulsegate_kernels::{Place, Status};
use serde::{Deserialize, Serialize};

use super::residuals::Moments;
use super::row::Row;

/// Where the bins of true energy, or of charge, begin.
const EDGES: [f64; 16] = [
    0.0, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0, 1e3, 2e3, 5e3,
];
/// An error counts as at most this many times the true energy.
const LARGEST_ERROR: f64 = 100.0;

fn bin(size: f64) -> u8 {
    // An edge that has been through a single still belongs to the bin above it.
    let above = EDGES.partition_point(|&edge| edge as f32 <= size as f32);
    above.saturating_sub(1) as u8
}

fn edges(bin: u8) -> (f64, Option<f64>) {
    let bin = usize::from(bin).min(EDGES.len() - 1);
    (EDGES[bin], EDGES.get(bin + 1).copied())
}

/// Sums that merge exactly. Pairs have the backend first, and then the other side.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TruthSums {
    pub method: String,
    pub simple_method: Option<String>,
    /// The backend's hits that the truth lacks.
    pub without_truth: u64,
    /// Hits that a side lacks, or does not measure because of the channel or its readout.
    pub unmeasured: u64,
    energies: BTreeMap<u8, Errors>,
    clusters: BTreeMap<u8, Matches>,
}

/// Shares of the true energy; in the first bin, which has too little for that, GeV.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Errors {
    method: [Moments; 2],
    simple: [Moments; 2],
    /// Between the sides.
    difference: Moments,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Matches {
    /// By their true charge.
    clusters: u64,
    found: [u64; 2],
    /// By the charge that was found.
    peaks: [u64; 2],
    fakes: [u64; 2],
}

/// The hits in one bin of true energy. Without a suffix, a figure is the backend's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct EnergyBin {
    pub low: f64,
    pub high: Option<f64>,
    pub rows: u64,
    /// The mean of the energy over the true one.
    pub response: f64,
    /// The standard deviation of that ratio.
    pub resolution: Option<f64>,
    pub response_against: f64,
    pub resolution_against: Option<f64>,
    pub response_simple: Option<f64>,
    pub resolution_simple: Option<f64>,
    pub response_simple_against: Option<f64>,
    pub resolution_simple_against: Option<f64>,
    /// The root mean square of the two sides' difference, over the true energy.
    pub difference: f64,
}

/// The hits with almost no true energy: the mean and the standard deviation of their errors, in GeV.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct EmptyChannels {
    pub below: f64,
    pub rows: u64,
    pub offset: f64,
    pub width: f64,
    pub offset_against: f64,
    pub width_against: f64,
}

/// The true clusters, and the peaks, in one bin of charge.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ChargeBin {
    pub low: f64,
    pub high: Option<f64>,
    pub clusters: u64,
    pub efficiency: Option<f64>,
    pub efficiency_against: Option<f64>,
    pub peaks: u64,
    pub fakes: u64,
    pub peaks_against: u64,
    pub fakes_against: u64,
}

impl TruthSums {
    pub fn new(method: &str) -> Self {
        Self {
            method: method.to_owned(),
            ..Self::default()
        }
    }

    /// Takes one event's hits. A row's first value is its energy, and its second that of the simple
    /// method. The error is a channel that the truth has twice.
    pub fn add_hits(&mut self, mut sides: [&mut [Row]; 3]) -> Result<(), Place> {
        (sides.iter_mut()).for_each(|rows| rows.sort_by_key(|row| row.place));
        let [ours, theirs, truth] = sides;
        if let Some([twice, _]) = truth.array_windows().find(|[a, b]| a.place == b.place) {
            return Err(twice.place);
        }
        let mut theirs = theirs.iter().peekable();
        for own in ours.iter() {
            while theirs.next_if(|other| other.place < own.place).is_some() {}
            let other = theirs.next_if(|other| other.place == own.place);
            let Ok(position) = truth.binary_search_by_key(&own.place, |row| row.place) else {
                self.without_truth += 1;
                continue;
            };
            match other.filter(|other| is_measured(own) && is_measured(other)) {
                Some(other) => self.add_hit([own, other], truth[position].size()),
                None => self.unmeasured += 1,
            }
        }
        Ok(())
    }

    fn add_hit(&mut self, pair: [&Row; 2], truth: f64) {
        let bin = bin(truth);
        let (errors, scale) = (
            self.energies.entry(bin).or_default(),
            if bin == 0 { 1.0 } else { truth },
        );
        for (side, row) in pair.into_iter().enumerate() {
            errors.method[side].add_within((row.size() - truth) / scale, LARGEST_ERROR);
            if let Some(simple) = row.values[1] {
                errors.simple[side].add_within((simple - truth) / scale, LARGEST_ERROR);
            }
        }
        let difference = (pair[0].size() - pair[1].size()) / scale;
        errors.difference.add_within(difference, LARGEST_ERROR);
    }

    /// Takes the kept peaks and the true clusters of whole pad rows. From the highest cluster down,
    /// each takes the peak in its own cell, or else one in a neighbouring cell.
    pub fn add_peaks(&mut self, [ours, theirs, truth]: [&mut [Row]; 3]) {
        truth.sort_by(|a, b| b.size().total_cmp(&a.size()).then(a.place.cmp(&b.place)));
        for cluster in truth.iter() {
            self.matches(cluster).clusters += 1;
        }
        for (side, peaks) in [ours, theirs].into_iter().enumerate() {
            let mut free = BTreeMap::from_iter(peaks.iter().map(|peak| (peak.place, peak)));
            (free.values()).for_each(|peak| self.matches(peak).peaks[side] += 1);
            for cluster in truth.iter() {
                if nearby(cluster.place).any(|place| free.remove(&place).is_some()) {
                    self.matches(cluster).found[side] += 1;
                }
            }
            (free.values()).for_each(|peak| self.matches(peak).fakes[side] += 1);
        }
    }

    fn matches(&mut self, row: &Row) -> &mut Matches {
        self.clusters.entry(bin(row.size())).or_default()
    }

    /// The hits or clusters that were scored.
    pub fn rows(&self) -> u64 {
        let hits = self.energies.values().map(|bin| bin.difference.count());
        hits.chain(self.clusters.values().map(|bin| bin.clusters))
            .sum()
    }

    pub fn merge(&mut self, other: &Self) {
        self.simple_method = self.simple_method.take().or(other.simple_method.clone());
        self.without_truth += other.without_truth;
        self.unmeasured += other.unmeasured;
        for (&bin, more) in &other.energies {
            let errors = self.energies.entry(bin).or_default();
            errors.difference.merge(&more.difference);
            for side in 0..2 {
                errors.method[side].merge(&more.method[side]);
                errors.simple[side].merge(&more.simple[side]);
            }
        }
        for (&bin, more) in &other.clusters {
            let matches = self.clusters.entry(bin).or_default();
            matches.clusters += more.clusters;
            for side in 0..2 {
                matches.found[side] += more.found[side];
                matches.peaks[side] += more.peaks[side];
                matches.fakes[side] += more.fakes[side];
            }
        }
    }

    pub fn by_energy(&self) -> Vec<EnergyBin> {
        let response = |errors: Moments| 1.0 + errors.mean();
        let known = |errors: Moments| (errors.count() > 0).then(|| response(errors));
        let resolution = |errors: Moments| (errors.count() > 1).then(|| errors.width());
        let figures = |(&bin, errors): (&u8, &Errors)| EnergyBin {
            low: edges(bin).0,
            high: edges(bin).1,
            rows: errors.difference.count(),
            response: response(errors.method[0]),
            resolution: resolution(errors.method[0]),
            response_against: response(errors.method[1]),
            resolution_against: resolution(errors.method[1]),
            response_simple: known(errors.simple[0]),
            resolution_simple: resolution(errors.simple[0]),
            response_simple_against: known(errors.simple[1]),
            resolution_simple_against: resolution(errors.simple[1]),
            difference: errors.difference.mean().hypot(errors.difference.width()),
        };
        self.energies.range(1..).map(figures).collect()
    }

    pub fn empty_channels(&self) -> Option<EmptyChannels> {
        let [ours, theirs] = self.energies.get(&0)?.method;
        Some(EmptyChannels {
            below: EDGES[1],
            rows: ours.count(),
            offset: ours.mean(),
            width: ours.width(),
            offset_against: theirs.mean(),
            width_against: theirs.width(),
        })
    }

    pub fn by_charge(&self) -> Vec<ChargeBin> {
        let figures = |(&bin, matches): (&u8, &Matches)| {
            let share =
                |found: u64| (matches.clusters > 0).then(|| found as f64 / matches.clusters as f64);
            ChargeBin {
                low: edges(bin).0,
                high: edges(bin).1,
                clusters: matches.clusters,
                efficiency: share(matches.found[0]),
                efficiency_against: share(matches.found[1]),
                peaks: matches.peaks[0],
                fakes: matches.fakes[0],
                peaks_against: matches.peaks[1],
                fakes_against: matches.fakes[1],
            }
        };
        self.clusters.iter().map(figures).collect()
    }
}

/// A hit below the fit's threshold counts, with its energy of 0, and so does one that is flagged.
fn is_measured(row: &Row) -> bool {
    let harmless = Status::BELOW_THRESHOLD | Status::IMPRECISE;
    row.size().is_finite() && row.status().is_none_or(|status| harmless.contains(status))
}

/// A cell and its eight neighbours, the nearest first.
fn nearby([sector, row, pad, time]: Place) -> impl Iterator<Item = Place> {
    #[rustfmt::skip]
    const STEPS: [(i32, i32); 9] =
        [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)];
    STEPS.into_iter().filter_map(move |(across, along)| {
        let pad = pad.checked_add_signed(across)?;
        Some([sector, row, pad, time.checked_add_signed(along)?])
    })
}
