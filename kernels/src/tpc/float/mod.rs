//! The TPC chain with one digit in each lane, for the CPU's vectors and for OpenCL.

mod device;
#[allow(dead_code)]
mod layout;
mod passes;
mod sweep;

use std::sync::{Arc, Mutex, PoisonError};

use pulsegate_hdl::opencl::{Executor, Program};
use rayon::prelude::*;

use super::noisy::more_noisy_pads;
use super::types::sectors;
use super::{
    Cluster, Conditions, CutoffRule, Digit, Found, Pad, PadMask, Peak, SECTORS, Settings, TimeFrame,
};
use crate::lanes::{Tables, generated};
use crate::{Batch, FloatKernel, KernelSettings, SettingsError, Simd};
use layout::{NOISE_REACH, PEAK_REACH, WIDTH};
use passes::{ClusterPasses, PeakPasses};
use sweep::{Passes, Sweep, place};

generated!("tpc");

/// A peak's verdict depends on charges this many time bins away.
const REACH: u32 = (PEAK_REACH.1 + NOISE_REACH.1) as u32;
/// The word of the tables at which the scales start: four times each pad's gain, negated if it is noisy.
const SCALES: usize = 12;
const SECTOR_SHIFT: u32 = 25;
/// The most digits that one of several threads takes at a time, and the fewest that are worth a thread.
const LONGEST_PIECE: usize = 1 << 19;
const SHORTEST_PIECE: usize = 1 << 15;
/// The fewest peaks or clusters that are worth a thread.
const COPIED_TOGETHER: usize = 1 << 12;

/// Rises with a digit's sector and time, and leaves room for [`REACH`] around each sector.
fn line(digit: &Digit) -> u32 {
    (digit.cell.pad.sector() as u32) << SECTOR_SHIFT | (digit.cell.time + REACH)
}

/// Gives every thread as many pieces, and few of them, since each also sweeps the bins around it.
fn piece_length(digits: usize) -> usize {
    let threads = rayon::current_num_threads();
    let pieces = match threads {
        1 => 1,
        _ => digits.div_ceil(LONGEST_PIECE).next_multiple_of(threads),
    };
    let pieces = pieces.min(digits / SHORTEST_PIECE).max(1);
    digits.div_ceil(pieces).max(1)
}

/// The tuned algorithm.
pub struct Float {
    settings: Settings,
    conditions: Arc<Conditions>,
    simd: Simd,
    tables: Tables,
    idle_sweeps: Mutex<Vec<Sweep>>,
}

impl FloatKernel for Float {
    type Settings = Settings;
    type Conditions = Conditions;
    type Item = TimeFrame;
    type Outcome = Found;

    fn new(
        settings: &Settings,
        conditions: Arc<Conditions>,
        simd: Simd,
    ) -> Result<Self, SettingsError> {
        settings.validate()?;
        Ok(Self {
            settings: settings.clone(),
            tables: tables(settings, &conditions),
            conditions,
            simd,
            idle_sweeps: Mutex::default(),
        })
    }

    fn reconstruct(&self, frames: &Batch<TimeFrame>) -> Vec<Found> {
        frames
            .items()
            .par_iter()
            .map(|frame| self.find_peaks(frame).into())
            .collect()
    }

    fn program() -> Program {
        device::program()
    }

    fn tables(&self) -> &[u32] {
        self.tables.quads().as_flattened()
    }

    fn offload<E: Executor>(
        &self,
        executor: &mut E,
        frames: &Batch<TimeFrame>,
        _: Vec<Found>,
    ) -> Result<Vec<Found>, E::Error> {
        let peaks = device::find_peaks(self, executor, frames.items())?;
        Ok(peaks.into_iter().map(Found::from).collect())
    }
}

impl Float {
    fn noisy_pads(&self, frame: &TimeFrame) -> Option<PadMask> {
        more_noisy_pads(frame, &self.conditions, &self.settings)
    }

    fn find_peaks(&self, frame: &TimeFrame) -> Vec<Peak> {
        let (digits, found_noisy) = (frame.digits(), self.noisy_pads(frame));
        let before = |limit: u32| digits.partition_point(|digit| line(digit) < limit);
        let of_pieces = digits.par_chunks(piece_length(digits.len())).map(|piece| {
            let (first, last) = (&piece[0], &piece[piece.len() - 1]);
            let seen = &digits[before(line(first) - REACH)..before(line(last) + REACH + 1)];
            let mut passes = PeakPasses::new(self, found_noisy.as_ref(), seen.len());
            sectors(seen).for_each(|digits| self.sweep(digits, &mut passes));
            let mut peaks = passes.peaks;
            peaks.truncate(peaks.partition_point(|peak| peak.cell <= last.cell));
            peaks.drain(..peaks.partition_point(|peak| peak.cell < first.cell));
            peaks
        });
        joined(of_pieces.collect())
    }

    /// The clusters of the kept ones among the frame's `peaks`, in their order.
    pub fn find_clusters(&self, frame: &TimeFrame, peaks: &[Peak]) -> Vec<Cluster> {
        let found = self.noisy_pads(frame);
        let noisy = found.as_ref().unwrap_or(self.conditions.noisy());
        let sectors: Vec<_> = sectors(frame.digits()).collect();
        let of_sectors = sectors.into_par_iter().map(|digits| {
            let mut passes = ClusterPasses {
                float: self,
                noisy,
                peaks: &peaks[peaks.partition_point(|peak| peak.cell < digits[0].cell)..],
                clusters: Vec::new(),
            };
            self.sweep(digits, &mut passes);
            passes.clusters
        });
        joined(of_sectors.collect())
    }

    /// Those of the sector that these digits are in.
    fn scales(&self, digits: &[Digit]) -> &[u32; WIDTH] {
        &self.tables()[SCALES..].as_chunks().0[digits[0].cell.pad.sector()]
    }

    fn sweep(&self, digits: &[Digit], passes: &mut impl Passes) {
        let idle = || {
            self.idle_sweeps
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let spare = idle().pop();
        let mut sweep = spare.unwrap_or_default();
        sweep.run(self, digits, passes);
        idle().push(sweep);
    }
}

fn tables(settings: &Settings, conditions: &Conditions) -> Tables {
    let mut tables = Tables::default();
    tables.push(&settings_rows(settings).map(f32::from_bits));
    tables.reserve(SECTORS * WIDTH / 4);
    let (mut scales, mut noisy) = (vec![0.0; WIDTH], conditions.noisy().iter().peekable());
    for sector in 0..SECTORS {
        for first in (0..).map_while(|row| Pad::new(sector, row, 0)) {
            let pairs = scales[place(first)..]
                .iter_mut()
                .zip(conditions.gains_of_row(first));
            pairs.for_each(|(scale, gain)| *scale = 4.0 * gain.factor());
        }
        while let Some(pad) = noisy.next_if(|pad| pad.sector() == sector) {
            scales[place(pad)] *= -1.0;
        }
        tables.push(&scales);
    }
    tables
}

/// The rows for peaks and for clusters, with charges in sixteenths of an ADC count.
fn settings_rows(settings: &Settings) -> [u32; SCALES] {
    let sixteenths = |counts: u8| 16 * u32::from(counts);
    let fraction = if settings.qmax_cutoff_rule == CutoffRule::Integer {
        15
    } else {
        0
    };
    [
        sixteenths(settings.cf_qmax_cutoff) + fraction,
        sixteenths(settings.cf_noise_suppression_epsilon),
        255 - u32::from(settings.cf_noise_suppression_epsilon_relative),
        0,
        sixteenths(settings.cf_inner_threshold),
        settings.cf_qtot_cutoff.into(),
        sixteenths(settings.cf_qmax_cutoff_single_time),
        sixteenths(settings.cf_qmax_cutoff_single_pad),
        settings.cf_min_split_num.into(),
        0,
        0,
        0,
    ]
}

/// Every thread of the pool helps, since one alone would copy for as long as a GPU takes over the rest.
fn joined<T: Clone + Send + Sync>(mut parts: Vec<Vec<T>>) -> Vec<T> {
    if parts.len() == 1 {
        return parts.swap_remove(0);
    }
    let first = parts.iter().flatten().next();
    let Some(blank) = first.filter(|_| rayon::current_num_threads() > 1) else {
        return parts.concat();
    };
    let blanks = rayon::iter::repeat_n(blank.clone(), parts.iter().map(Vec::len).sum());
    let mut all: Vec<_> = blanks.with_min_len(COPIED_TOGETHER).collect();
    let mut rest = &mut all[..];
    let places = parts
        .iter()
        .filter_map(|part| rest.split_off_mut(..part.len()));
    (Vec::from_iter(places).into_par_iter().zip(parts))
        .for_each(|(place, part)| place.clone_from_slice(&part));
    all
}
