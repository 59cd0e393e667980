//! The correction for a crystal's loss of transparency.

use crate::ecal::{Crystal, RegionTimes};

pub fn correction(crystal: &Crystal, times: &RegionTimes, now: u64) -> f32 {
    let laser = response(times.laser, crystal.laser, crystal.laser_ref, now);
    let linear = response(times.linear, crystal.linear, crystal.laser_ref, now);
    let (Some(laser), Some(mut linear)) = (laser, linear) else {
        return 1.0;
    };
    if laser <= 0.0 {
        return 1.0;
    }
    if !(0.1..=2.0).contains(&linear) {
        linear = 1.0;
    }
    1.0 / ((laser / linear).powf(crystal.laser_alpha) * linear)
}

/// The relative response on the line through the two nearer measurements, if there is such a line.
fn response(times: [u64; 3], values: [f32; 3], reference: f32, now: u64) -> Option<f32> {
    let early = now < times[1] || (now > times[2] && now < times[0]);
    let (a, b) = if early { (0, 1) } else { (1, 2) };
    // CMSSW subtracts the packed words, so a second counts 2^32 and a microsecond 1.
    let since_start = |time: u64| time.wrapping_sub(times[a]) as i64 as f32;
    (reference != 0.0 && times[a] != times[b]).then(|| {
        let rise = since_start(now) * (values[b] - values[a]);
        values[a] / reference + rise / (reference * since_start(times[b]))
    })
}
