//! The host's pass over the start of a time frame that finds pads which fire too often.

use super::{Conditions, PADS_PER_SECTOR, PadMask, Settings, TimeFrame};

#[derive(Clone, Copy, Default)]
struct Activity {
    bins: u32,
    run: u32,
    longest_run: u32,
    /// The bin that would continue the run.
    next_time: u32,
    largest_charge: u16,
}

/// The pads that cannot hold a peak in this frame: those of the conditions, and those found noisy.
pub fn noisy_pads(frame: &TimeFrame, conditions: &Conditions, settings: &Settings) -> PadMask {
    let window = settings.fragment_length.saturating_sub(8);
    let max_bins =
        u64::from(settings.max_time_bin_above_threshold_in_1000_bin) * u64::from(window) / 1000;
    let max_run = u32::from(settings.max_consec_time_bin_above_threshold);
    let saturation = 16 * u32::from(settings.noisy_pad_saturation_threshold);
    let is_noisy = |pad: Activity| {
        let busy = (max_bins > 0 && u64::from(pad.bins) >= max_bins)
            || (max_run > 0 && pad.longest_run >= max_run);
        // The tail of a very large signal is not noise.
        busy && !(saturation > 0 && u32::from(pad.largest_charge) >= saturation)
    };

    let mut mask = conditions.noisy().clone();
    let mut pads = vec![Activity::default(); PADS_PER_SECTOR];
    for digits in frame.sectors() {
        let digits = &digits[..digits.partition_point(|digit| digit.cell.time < window)];
        for digit in digits {
            let charge = conditions.gain(digit.cell.pad).apply(digit.adc);
            if charge > 0 {
                let pad = &mut pads[digit.cell.pad.index_in_sector()];
                pad.bins += 1;
                pad.run = if digit.cell.time == pad.next_time {
                    pad.run + 1
                } else {
                    1
                };
                pad.longest_run = pad.longest_run.max(pad.run);
                pad.next_time = digit.cell.time + 1;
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
