//! The host's pass over the start of a time frame that finds pads which fire too often.

use rayon::prelude::*;

use super::types::count_before;
use super::{Conditions, Digit, PADS_PER_SECTOR, PadMask, Settings, TimeFrame};

/// The digits that one thread counts at a time.
const COUNTED_TOGETHER: usize = 1 << 17;

#[derive(Clone, Copy, Default)]
struct Activity {
    bins: u32,
    run: u32,
    longest_run: u32,
    /// The bin that would continue the run.
    next_time: u32,
    largest_charge: u16,
}

impl Activity {
    fn fire(&mut self, time: u32) {
        self.bins += 1;
        self.run = if time == self.next_time {
            self.run + 1
        } else {
            1
        };
        self.longest_run = self.longest_run.max(self.run);
        self.next_time = time + 1;
    }

    fn is_busy(&self, (_, max_bins, max_run): (u32, u64, u32)) -> bool {
        (max_bins > 0 && u64::from(self.bins) >= max_bins)
            || (max_run > 0 && self.longest_run >= max_run)
    }
}

/// The bins at a frame's start that are looked at.
pub(super) fn window(settings: &Settings) -> u32 {
    settings.fragment_length.saturating_sub(8)
}

/// Of one sector's digits, those in the window whose pad is noisy under some gain.
pub(super) fn suspects(digits: &[Digit], settings: &Settings) -> Vec<Digit> {
    let limits = limits(settings);
    let Some(is_frequent) = frequent_pads(digits, limits, digits_by_pad) else {
        return Vec::new();
    };
    let digits = digits.iter().take_while(|digit| digit.cell.time < limits.0);
    let mut digits = Vec::from_iter(
        digits
            .filter(|digit| is_frequent[digit.cell.pad.index_in_sector()])
            .copied(),
    );
    let mut pads = vec![Activity::default(); PADS_PER_SECTOR];
    for digit in &digits {
        pads[digit.cell.pad.index_in_sector()].fire(digit.cell.time);
    }
    digits.retain(|digit| pads[digit.cell.pad.index_in_sector()].is_busy(limits));
    digits
}

/// The bins that are looked at, and the digits in them and in a row that make a pad busy. 0 is no limit.
pub(super) fn limits(settings: &Settings) -> (u32, u64, u32) {
    let window = window(settings);
    let max_bins =
        u64::from(settings.max_time_bin_above_threshold_in_1000_bin) * u64::from(window) / 1000;
    (
        window,
        max_bins,
        settings.max_consec_time_bin_above_threshold.into(),
    )
}

/// The pads that cannot hold a peak in this frame: those of the conditions, and those found noisy.
pub fn noisy_pads(frame: &TimeFrame, conditions: &Conditions, settings: &Settings) -> PadMask {
    let limits @ (window, ..) = limits(settings);
    let saturation = 16 * u32::from(settings.noisy_pad_saturation_threshold);
    let is_noisy = |pad: Activity| {
        // The tail of a very large signal is not noise.
        pad.is_busy(limits) && !(saturation > 0 && u32::from(pad.largest_charge) >= saturation)
    };

    let mut mask = conditions.noisy().clone();
    let mut pads = vec![Activity::default(); PADS_PER_SECTOR];
    for digits in frame.openings() {
        let digits = &digits[..digits.partition_point(|digit| digit.cell.time < window)];
        for digit in digits {
            let charge = conditions.gain(digit.cell.pad).apply(digit.adc);
            if charge > 0 {
                let pad = &mut pads[digit.cell.pad.index_in_sector()];
                pad.fire(digit.cell.time);
                pad.largest_charge = pad.largest_charge.max(charge);
            }
        }
        for pad in digits.iter().map(|digit| digit.cell.pad) {
            if is_noisy(std::mem::take(&mut pads[pad.index_in_sector()])) {
                mask.insert(pad);
            }
        }
    }
    mask
}

/// The frame's noisy pads, if they are more than those of the conditions. The full check runs only if
/// some pad fires often enough to fail it.
pub(super) fn more_noisy_pads(
    frame: &TimeFrame,
    conditions: &Conditions,
    settings: &Settings,
) -> Option<PadMask> {
    let count = |digits: &[Digit]| {
        let counts = digits.par_chunks(COUNTED_TOGETHER).map(digits_by_pad);
        let sums = counts.reduce_with(|mut sums, counts| {
            (sums.iter_mut().zip(counts)).for_each(|(sum, count)| *sum += count);
            sums
        });
        sums.unwrap_or_default()
    };
    let sectors = Vec::from_iter(frame.openings()).into_par_iter();
    let is_doubtful =
        sectors.any(|digits| frequent_pads(digits, limits(settings), count).is_some());
    let mask = is_doubtful.then(|| noisy_pads(frame, conditions, settings));
    mask.filter(|mask| mask != conditions.noisy())
}

/// Which pads of one sector have enough digits to be busy, if any has. Counting is quicker than following each pad's runs.
fn frequent_pads(
    digits: &[Digit],
    (window, max_bins, max_run): (u32, u64, u32),
    count: impl Fn(&[Digit]) -> Vec<u32>,
) -> Option<Vec<bool>> {
    let digits = &digits[..digits.partition_point(|digit| digit.cell.time < window)];
    let bins = (digits.last()).map_or(0, |last| last.cell.time - digits[0].cell.time + 1);
    let can_reach = |limit| (1..=u64::from(bins).min(digits.len() as u64)).contains(&limit);
    let by_run = can_reach(max_run.into()) && (can_reach(max_bins) || may_run(digits, max_run));
    let limits = [
        can_reach(max_bins).then_some(max_bins),
        by_run.then_some(max_run.into()),
    ];
    let fewest = limits.into_iter().flatten().min()?;
    let counts = count(digits).into_iter();
    Some(Vec::from_iter(
        counts.map(|count| u64::from(count) >= fewest),
    ))
    .filter(|pads| pads.contains(&true))
}

/// False if no pad fires in `length` bins in a row, which a look at evenly spaced bins can show.
fn may_run(mut digits: &[Digit], length: u32) -> bool {
    const LOOKS: u32 = 16;
    let stride = (length / LOOKS).max(1);
    let looks = length / stride;
    // The look that would go on with each pad's run, and the run so far.
    let mut pads = vec![(0, 0); PADS_PER_SECTOR];
    while let Some(first) = digits.first() {
        let look = first.cell.time.div_ceil(stride);
        let (time, mut seen) = (look * stride, 0);
        digits = &digits[count_before(digits, time)..];
        for digit in digits.iter().take_while(|digit| digit.cell.time == time) {
            seen += 1;
            let (next, run) = &mut pads[digit.cell.pad.index_in_sector()];
            (*next, *run) = (look + 1, u32::from(*next == look) * *run + 1);
            if *run >= looks {
                return true;
            }
        }
        digits = &digits[seen..];
    }
    false
}

fn digits_by_pad(digits: &[Digit]) -> Vec<u32> {
    let mut counts = vec![0; PADS_PER_SECTOR];
    for digit in digits {
        counts[digit.cell.pad.index_in_sector()] += 1;
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tpc::{Cell, Pad};

    #[test]
    fn a_run_in_a_short_frame_is_found_wherever_it_starts() {
        let (conditions, mut settings) = (Conditions::default(), Settings::default());
        let [noisy, other] = [7, 9].map(|pad| Pad::new(3, 5, pad).unwrap());
        let digit = |pad, time| Digit {
            cell: Cell { pad, time },
            adc: 40,
        };
        for limit in [3, 17, 33, 200] {
            settings.max_consec_time_bin_above_threshold = limit;
            let limit = u32::from(limit);
            for (start, length) in (0..30).flat_map(|start| [(start, limit - 1), (start, limit)]) {
                let run = (start..start + length).map(|time| digit(noisy, time));
                let others = (0..300).step_by(2).map(|time| digit(other, time));
                let frame = TimeFrame::new(run.chain(others).collect()).unwrap();
                let found = more_noisy_pads(&frame, &conditions, &settings);
                let found = found.map(|mask| Vec::from_iter(mask.iter()));
                assert_eq!(found, (length == limit).then(|| vec![noisy]), "{start}");
            }
        }
    }
}
