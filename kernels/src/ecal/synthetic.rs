//! ECAL digis of either phase, with gain switches and saturation, or uncalibrated hits.

use std::array::from_fn;

use super::{
    Conditions, Crystal, FrontEnd, Input, PHASE1_SAMPLES, PHASE2_SAMPLES, Part, PartConstants,
    Position, RegionTimes, Samples, Settings, Signal, UncalibratedHit, WeightGroup, Weights,
};
use crate::Event;

use crate::synthetic::{Dice, Events, Recipe, cms_event};

/// Unix seconds of the first laser measurement, and between measurements.
const START: u64 = 1_700_000_000;
const LASER_PERIOD: u64 = 2400;
const FULL_SCALE: f32 = 4095.0;
const PEAK_SAMPLE: f32 = 5.0;

/// CMSSW's stock weights.
#[rustfmt::skip]
const WEIGHTS: Weights = Weights {
    amplitude: [-0.3812788, -0.3812788, -0.3812788, 0.0, 0.235699, 0.4228363, 0.3298652, 0.1575187, -0.002082776, 0.0],
    pedestal: [0.305792, 0.305792, 0.305792, 0.0, 0.01323796, -0.07549743, -0.03141308, 0.05030892, 0.1259876, 0.0],
    time: [0.04066309, 0.04066309, 0.04066309, 0.0, 1.325176, -0.04997078, -0.504338, -0.5024844, -0.3903718, 0.0],
};

/// `is_phase2` picks the phase, which has no endcaps.
pub fn synthetic(settings: &Settings, recipe: &Recipe) -> Events<Conditions, Input> {
    let (mut dice, is_phase2) = (Dice::new(recipe.seed), settings.is_phase2);
    let all = Position::all().filter(|position| !is_phase2 || position.part() == Part::Barrel);
    let positions = dice.choose(all.collect(), recipe.channels.unwrap_or(2000));
    let crystals = positions
        .into_iter()
        .map(|position| crystal(position, &mut dice))
        .collect();
    let regions = from_fn(|region| {
        let middle = START + LASER_PERIOD + 10 * region as u64;
        let around =
            |period: u64| [middle - period, middle, middle + period].map(|time| time << 32);
        Some(RegionTimes {
            laser: around(LASER_PERIOD),
            linear: around(36 * LASER_PERIOD),
        })
    });
    let parts = [(0.04, 0.3), (0.07, -0.4)].map(|(adc_to_gev, time_offset)| {
        Some(PartConstants {
            adc_to_gev,
            time_offset,
        })
    });
    let amplitude = from_fn(|sample| f64::from(sample as f32 == PEAK_SAMPLE));
    let matrices = [
        WEIGHTS,
        Weights {
            amplitude,
            ..Weights::default()
        },
    ];
    let conditions = Conditions::new(
        crystals,
        regions,
        parts,
        vec![WeightGroup { id: 1, matrices }],
    );
    let (occupancy, gives_hits) = (recipe.occupancy_or(0.25), recipe.hits);
    Events::new(
        conditions.expect("the invented numbers are finite"),
        move |conditions, count| {
            let mut inputs = Vec::new();
            for crystal in conditions.crystals() {
                if dice.chance(occupancy) {
                    let front_end = crystal.front_end.expect("every crystal has one");
                    let signal = match (gives_hits, is_phase2) {
                        (true, _) => Signal::Hit(hit(&mut dice)),
                        (false, false) => Signal::Digi(phase1(&front_end, &mut dice)),
                        (false, true) => Signal::Digi(phase2(&mut dice)),
                    };
                    inputs.push(Input {
                        detid: crystal.position.detid(),
                        signal,
                    });
                }
            }
            let seconds = START + 97 * count % (2 * LASER_PERIOD);
            let time = Some(seconds << 32 | dice.below(1_000_000) as u64);
            (
                Event {
                    time,
                    ..cms_event(count)
                },
                inputs,
            )
        },
    )
}

fn crystal(position: Position, dice: &mut Dice) -> Crystal {
    let is_barrel = position.part() == Part::Barrel;
    let laser_ref = dice.near(1.0, 0.1);
    let transparency = if is_barrel {
        dice.uniform(0.8, 0.98)
    } else {
        dice.uniform(0.2, 0.9)
    };
    Crystal {
        position,
        intercalib: dice.near(1.0, 0.25),
        time_calib: dice.normal(0.0, 0.8),
        channel_status: if dice.chance(0.02) {
            1 + dice.below(14) as u16
        } else {
            0
        },
        laser: from_fn(|_| dice.near(transparency * laser_ref, 0.004)),
        linear: from_fn(|_| dice.near(laser_ref, 0.005)),
        laser_ref,
        laser_alpha: dice.near(if is_barrel { 1.52 } else { 1.1 }, 0.05),
        front_end: Some(FrontEnd {
            mean_x12: dice.near(200.0, 0.05),
            mean_x6: dice.near(200.0, 0.05),
            mean_x1: dice.near(200.0, 0.05),
            gain12_over6: dice.near(1.95, 0.03),
            gain6_over1: dice.near(5.5, 0.03),
            weight_group: 1,
        }),
    }
}

/// ADC counts at the highest gain, from nothing to beyond full scale at the lowest.
fn amplitude(dice: &mut Dice) -> f32 {
    match dice.below(10) {
        0..3 => 0.0,
        3..8 => dice.log_uniform(2.0, 200.0),
        _ => dice.log_uniform(200.0, 50_000.0),
    }
}

/// The pulse and some pile-up. `rise` and `fall` shape it, in samples.
fn trace<const N: usize>(rise: f32, fall: f32, dice: &mut Dice) -> [f32; N] {
    let pulse = |late: f32| (1.0 + late / rise).max(0.0).powf(rise / fall) * (-late / fall).exp();
    let (height, peak) = (amplitude(dice), dice.normal(PEAK_SAMPLE, 0.04));
    let pile_up = if dice.chance(0.2) {
        dice.log_uniform(1.0, 30.0)
    } else {
        0.0
    };
    let pile_up_peak = dice.below(N) as f32;
    from_fn(|i| height * pulse(i as f32 - peak) + pile_up * pulse(i as f32 - pile_up_peak))
}

fn adc(level: f32) -> u16 {
    level.round().clamp(0.0, FULL_SCALE) as u16
}

/// The amplifier steps down at once, and up only after five samples.
fn phase1(front_end: &FrontEnd, dice: &mut Dice) -> Samples {
    let ranges = [
        (front_end.mean_x12, 1.0, 1.8),
        (front_end.mean_x6, front_end.gain12_over6, 1.2),
        (
            front_end.mean_x1,
            front_end.gain12_over6 * front_end.gain6_over1,
            0.7,
        ),
    ];
    let signals = trace::<PHASE1_SAMPLES>(1.88, 1.65, dice);
    let (mut range, mut held) = (0, 0);
    let sample = |signal: f32| {
        let fits = |&(mean, ratio, _): &(f32, f32, f32)| mean + signal / ratio < FULL_SCALE - 16.0;
        let needed = ranges.iter().position(fits).unwrap_or(ranges.len());
        if needed > range || (needed < range && held >= 5) {
            (range, held) = (needed, 0);
        }
        held += 1;
        ranges
            .get(range)
            .map_or(adc(FULL_SCALE), |&(mean, ratio, noise)| {
                (range as u16 + 1) << 12 | adc(dice.normal(mean + signal / ratio, noise))
            })
    };
    signals.into_iter().map(sample).collect()
}

fn phase2(dice: &mut Dice) -> Samples {
    const PEDESTAL: f32 = 12.0;
    let signals = trace::<PHASE2_SAMPLES>(2.2, 0.8, dice);
    let is_low = signals.iter().any(|signal| PEDESTAL + signal > FULL_SCALE);
    let ratio = if is_low { 10.0 } else { 1.0 };
    let sample =
        |signal: f32| u16::from(is_low) << 12 | adc(dice.normal(PEDESTAL + signal / ratio, 2.0));
    signals.into_iter().map(sample).collect()
}

fn hit(dice: &mut Dice) -> UncalibratedHit {
    let amplitude = amplitude(dice);
    UncalibratedHit {
        amplitude: dice.normal(amplitude, 2.0),
        amplitude_error: dice.near(2.0, 0.4).hypot(0.004 * amplitude),
        jitter: dice.normal(0.0, 0.01 + 1.0 / (2.0 + amplitude)),
        chi2: dice.log_uniform(0.5, 80.0),
        aux: dice.below(256) as u32,
        flags: if dice.chance(0.1) {
            1 << dice.below(6)
        } else {
            0
        },
    }
}
