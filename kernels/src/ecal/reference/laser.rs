//! The correction for a crystal's loss of transparency.

use crate::ecal::{Crystal, Mode, RegionTimes, Settings};

/// `None` if the measurements give none for this time.
pub fn correction(
    crystal: &Crystal,
    times: &RegionTimes,
    now: u64,
    settings: &Settings,
) -> Option<f32> {
    let laser = Segment::at(now, times.laser, crystal.laser, settings.mode);
    let linear = Segment::at(now, times.linear, crystal.linear, settings.mode);
    let (reference, alpha) = (crystal.laser_ref, crystal.laser_alpha);
    if settings.mode == Mode::Portable {
        if reference == 0.0 || laser.is_empty() || linear.is_empty() {
            return Some(1.0);
        }
        let [laser, linear] = [laser, linear].map(|segment| segment.extended(now, reference));
        return Some(if laser <= 0.0 {
            1.0
        } else {
            power_law(laser, linear, alpha)
        });
    }
    let [laser_ages, linear_ages] = crystal.responses_age(times);
    let response = |segment: Segment, ages: bool| {
        let is_stale = ages && !segment.holds_at(now, settings.laser_max_age);
        Some(segment.held(now, reference))
            .filter(|&response| reference != 0.0 && response > 0.0 && !is_stale)
    };
    Some(power_law(
        response(laser, laser_ages)?,
        response(linear, linear_ages)?,
        alpha,
    ))
}

fn power_law(laser: f32, linear: f32, alpha: f32) -> f32 {
    let linear = if (0.1..=2.0).contains(&linear) {
        linear
    } else {
        1.0
    };
    1.0 / ((laser / linear).powf(alpha) * linear)
}

/// Two measurements in a row.
#[derive(Clone, Copy)]
struct Segment {
    times: [u64; 2],
    values: [f32; 2],
}

impl Segment {
    /// The one that is nearer to `now`.
    fn at(now: u64, times: [u64; 3], values: [f32; 3], mode: Mode) -> Self {
        let is_between_swapped_ends = now > times[2] && now < times[0];
        let early = now < times[1] || (mode == Mode::Portable && is_between_swapped_ends);
        let ends = if early { [0, 1] } else { [1, 2] };
        Self {
            times: ends.map(|end| times[end]),
            values: ends.map(|end| values[end]),
        }
    }

    fn is_empty(self) -> bool {
        self.times[0] == self.times[1]
    }

    fn holds_at(self, now: u64, max_age: u32) -> bool {
        let [start, end] = self.times;
        let [start_second, end_second, second] = [start, end, now].map(|time| time >> 32);
        let age = start_second
            .saturating_sub(second)
            .max(second.saturating_sub(end_second));
        start <= end && age <= u64::from(max_age)
    }

    /// The relative response on the line through both measurements.
    fn extended(self, now: u64, reference: f32) -> f32 {
        // CMSSW subtracts the packed words, so a second counts 2^32 and a microsecond 1.
        let since_start = |time: u64| time.wrapping_sub(self.times[0]) as i64 as f32;
        let rise = since_start(now) * (self.values[1] - self.values[0]);
        self.values[0] / reference + rise / (reference * since_start(self.times[1]))
    }

    /// The same between the measurements, and the nearer one's outside them.
    fn held(self, now: u64, reference: f32) -> f32 {
        match self.times {
            [start, _] if now < start => self.values[0] / reference,
            [_, end] if now >= end => self.values[1] / reference,
            _ => self.extended(now, reference),
        }
    }
}
