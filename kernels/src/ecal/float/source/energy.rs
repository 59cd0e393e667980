//! From an uncalibrated hit to energy, time, flags and the packed extras.

use super::laser;
use super::layout::{
    DROPPED, DROPPED_STATUS, IMPRECISE_STATUS, INITIAL_FLAGS, NO_CONDITIONS_STATUS, NO_TIME,
    STATUS_SHIFT, ZEROED,
};
use super::segments::Clock;
use super::tables::{Record, Shared};
use crate::lanes::{F32, Mask, U32};

/// How far the correction may be from CMSSW's, whose power is rounded differently.
const POWER_ROUNDING: f32 = 1e-6;
/// From this energy error on, the packed field overflows and shows that rounding.
const OVERFLOWING_ERROR: f32 = 1e5;

pub struct Uncalibrated {
    pub amplitude: F32,
    /// `None` is 0, and spares the work.
    pub amplitude_error: Option<F32>,
    pub jitter: F32,
    pub chi2: F32,
    /// The input flags in the low bits, and the encoded time error in the top byte.
    pub flags: U32,
    pub has_time: Mask,
}

/// The energy, the time, the flag bits with the status, and the extras.
pub fn calibrate(record: U32, clock: Clock, now: [U32; 2], hit: &Uncalibrated) -> [U32; 4] {
    let (shared, record) = (Shared::read(), Record::read(record));
    let laser = laser::correction(&record, clock(record.region, now), shared.is_corrected);
    let correction = laser.value;
    let energy = hit.amplitude * record.adc_to_gev * record.intercalib * correction;
    let error = (hit.amplitude_error)
        .map(|error| error * record.adc_to_gev * record.intercalib * correction);
    let time = hit.jitter.mul_add(shared.period, record.time_calib) + record.time_offset;

    let [lowest, highest] = record.limits;
    let initial = record.rule & INITIAL_FLAGS;
    let mut flags = initial
        | (!hit.flags.has(0xf)).then(shared.good)
        | (correction.below(lowest) | correction.above(highest)).then(shared.poor_calib)
        | (!hit.has_time).then(NO_TIME);
    for (bit, flag) in shared.from_input.into_iter().enumerate() {
        flags = flags | hit.flags.has(1 << bit).then(flag);
    }
    let margin = (correction - lowest)
        .abs()
        .min((correction - highest).abs());
    let overflows = error.map_or(false.into(), |error| error.at_least(OVERFLOWING_ERROR));
    let is_marginal = margin.below(correction * POWER_ROUNDING) | overflows;
    let imprecise = (laser.is_rounded & is_marginal).then(IMPRECISE_STATUS << STATUS_SHIFT);
    // A method that has no chi-square gives -1.
    let chi2 = hit.chi2.only(!(shared.is_corrected & hit.chi2.below(0.0)));
    let extra = chi2_field(chi2)
        | (error.map_or(U32::zero(), error_field) << 8)
        | (hit.flags & 0xff00_0000);

    let energy = energy.only(!record.rule.has(ZEROED));
    let is_dropped = record.rule.has(DROPPED);
    let reason = is_dropped.select(
        initial | (DROPPED_STATUS << STATUS_SHIFT),
        U32::from(NO_CONDITIONS_STATUS << STATUS_SHIFT),
    );
    (is_dropped | laser.is_unknown).select(
        dropped(reason),
        [energy.bits(), time.bits(), flags | imprecise, extra],
    )
}

pub fn dropped(flags_and_status: U32) -> [U32; 4] {
    [
        F32::from(-1.0).bits(),
        U32::zero(),
        flags_and_status | NO_TIME,
        U32::zero(),
    ]
}

/// Beyond 2^30, where rounding stops, a float's low bits are 0 anyway.
fn chi2_field(chi2: F32) -> U32 {
    let size = (chi2.min(64.0) * (127.0 / 64.0)).abs().round();
    chi2.below(0.0).select(U32::zero() - size, size) & 0x7f
}

/// A decimal exponent above three significant digits.
fn error_field(error: F32) -> U32 {
    const DECADES: [f32; 9] = [1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6];
    const SCALES: [f32; 9] = [1e4, 1e3, 1e2, 1e1, 1.0, 1e-1, 1e-2, 1e-3, 1e-4];
    const MODULUS: f32 = 8192.0;
    let (mut exponent, mut scale) = (U32::zero(), F32::from(1e5));
    for i in 0..DECADES.len() {
        let reached = error.at_least(DECADES[i]);
        exponent = reached.select(exponent + (1 << 10), exponent);
        scale = reached.select(F32::from(SCALES[i]), scale);
    }
    // From 2^36 on a float is a multiple of the modulus.
    let digits = (error * scale).min(68_719_476_736.0);
    let low = (digits * MODULUS.recip())
        .truncate()
        .convert()
        .mul_add(-MODULUS, digits);
    ((exponent | low.round()) & (MODULUS as u32 - 1)).only(error.at_least(0.001))
}
