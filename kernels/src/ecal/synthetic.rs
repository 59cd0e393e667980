//! ECAL digis of either phase, with gain switches and saturation, or uncalibrated hits.

use std::array::from_fn;
use std::sync::Arc;

use super::{
    Conditions, Crystal, CrystalPulse, FrontEnd, GAINS, Input, PEAK, PHASE1_SAMPLES,
    PHASE2_SAMPLES, Part, PartConstants, Position, PulseTables, Reference, RegionTimes, Samples,
    Settings, Signal, UncalibratedHit, WeightGroup, Weights, stock,
};

use crate::synthetic::{Dice, Events, PileUp, Recipe, Scenario, Truth, cms_event};

/// Unix seconds of the first laser measurement, and between measurements.
const START: u64 = 1_700_000_000;
const LASER_PERIOD: u64 = 2400;
const FULL_SCALE: f32 = 4095.0;
/// The noise that rounding to whole counts adds.
const ROUNDING: f32 = 0.289;
pub(super) const PEAK_SAMPLE: f32 = 5.0;
pub(super) const PHASE1_SHAPE: Shape = Shape::Formula {
    rise: 1.88,
    fall: 1.65,
    sample_ns: 25.0,
};
pub(super) const PHASE2_SHAPE: Shape = Shape::Formula {
    rise: 2.2,
    fall: 0.8,
    sample_ns: 6.25,
};
/// ADC counts, from the highest gain to the lowest.
pub(super) const PHASE1_NOISE: [f32; 3] = [1.8, 1.2, 0.7];
pub(super) const PHASE2_NOISE: f32 = 2.0;
/// The Phase 2 weights multiply the samples of the high gain by this.
const PHASE2_SCALE: f32 = 10.0;
/// GeV: the mean of what a collision leaves in a crystal that it hits.
const PILE_UP_ENERGY: f32 = 0.2;

/// A pulse of height 1.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// `rise` and `fall` are in samples.
    Formula {
        rise: f32,
        fall: f32,
        sample_ns: f32,
    },
    /// The multifit's, with cubic curves between its samples.
    Stock(Part),
}

impl Shape {
    /// `late` counts samples from the peak.
    pub fn at(self, late: f32) -> f32 {
        match self {
            Self::Formula { rise, fall, .. } => {
                // Long before the pulse, the exponential would overflow.
                let late = late.max(-rise);
                (1.0 + late / rise).max(0.0).powf(rise / fall) * (-late / fall).exp()
            }
            Self::Stock(part) => {
                let (table, whole) = (&stock::SHAPES[part as usize], late.floor());
                let [a, b, c, d] = from_fn(|n| {
                    let at = whole + (PEAK + n) as f32 - 1.0;
                    table
                        .get(at as usize)
                        .filter(|_| at >= 0.0)
                        .map_or(0.0, |&share| share)
                });
                let t = late - whole;
                let bend = 2.0 * a - 5.0 * b + 4.0 * c - d + t * (3.0 * (b - c) + d - a);
                (b + t / 2.0 * (c - a + t * bend)).max(0.0)
            }
        }
    }

    fn sample_ns(self) -> f32 {
        match self {
            Self::Formula { sample_ns, .. } => sample_ns,
            Self::Stock(_) => 25.0,
        }
    }
}

/// CMSSW's stock weights.
#[rustfmt::skip]
const WEIGHTS: Weights = Weights {
    amplitude: [-0.3812788, -0.3812788, -0.3812788, 0.0, 0.235699, 0.4228363, 0.3298652, 0.1575187, -0.002082776, 0.0],
    pedestal: [0.305792, 0.305792, 0.305792, 0.0, 0.01323796, -0.07549743, -0.03141308, 0.05030892, 0.1259876, 0.0],
    time: [0.04066309, 0.04066309, 0.04066309, 0.0, 1.325176, -0.04997078, -0.504338, -0.5024844, -0.3903718, 0.0],
};

/// `is_phase2` picks the phase, which has no endcaps. For the multifit, pulses and noise follow its stock tables.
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
    let groups = vec![WeightGroup { id: 1, matrices }];
    let conditions = Conditions::new(crystals, regions, parts, groups);
    let is_multifit = settings.is_multifit();
    let widths = PHASE1_NOISE.map(|width| recipe.scenario.noise_factor() * width);
    let pulse = |position: Position| {
        let group = PulseTables::usual_group(position.part());
        Some(CrystalPulse {
            rms: widths.map(|width| width.hypot(ROUNDING)),
            shape_group: group,
            covariance_group: group,
        })
    };
    let conditions = conditions.and_then(|plain| match is_multifit {
        true => plain.with_pulses(Arc::default(), pulse),
        false => Ok(plain),
    });
    let conditions = conditions.expect("the invented numbers are finite");
    let mixes = stock::CORRELATIONS.map(|gains| {
        gains.map(|own| PulseTables::factor(&own).expect("the stock tables are valid"))
    });
    // The true transparency does not depend on how a job is set to correct for it.
    let laser = Reference::new(&Settings::default(), Arc::new(conditions.clone()));
    let laser = laser.expect("the default settings are valid");
    let (occupancy, gives_hits, scenario) =
        (recipe.occupancy_or(0.25), recipe.hits, recipe.scenario);
    let mut source = Source {
        dice,
        pile_up: (scenario.pileup).map(|mean| PileUp::new(mean, PILE_UP_ENERGY, recipe.seed)),
        scenario,
    };
    Events::new(conditions, move |conditions, count, truth| {
        let (mut inputs, seconds) = (Vec::new(), START + 97 * count % (2 * LASER_PERIOD));
        for crystal in conditions.crystals() {
            if !source.dice.chance(occupancy) {
                continue;
            }
            let mut gev = gev_per_count(conditions, &laser, crystal, seconds << 32);
            if is_phase2 && !gives_hits {
                gev *= PHASE2_SCALE;
            }
            let (energy, height) = source.deposit(gev);
            let front_end = crystal.front_end.expect("every crystal has one");
            let noise = scenario.noise_factor();
            let signal = if gives_hits {
                Signal::Hit(hit(height, noise, &mut source.dice))
            } else if is_phase2 {
                let signals = source.trace(PHASE2_SHAPE, height, gev);
                Signal::Digi(phase2(signals, noise, &mut source.dice))
            } else if is_multifit {
                let part = crystal.position.part();
                let signals = source.trace(Shape::Stock(part), height, gev);
                let white: [f32; PHASE1_SAMPLES] = from_fn(|_| source.dice.normal(0.0, 1.0));
                Signal::Digi(phase1(signals, &front_end, |sample, gain, level| {
                    let shares = mixes[part as usize][gain][sample].iter().zip(white);
                    level
                        + widths[gain] * shares.map(|(&share, own)| share as f32 * own).sum::<f32>()
                }))
            } else {
                let signals = source.trace(PHASE1_SHAPE, height, gev);
                Signal::Digi(phase1(signals, &front_end, |_, gain, level| {
                    source.dice.normal(level, widths[gain])
                }))
            };
            let detid = crystal.position.detid();
            truth.push(Truth::of_channel(detid.0, energy));
            inputs.push(Input { detid, signal });
        }
        let mut event = cms_event(count);
        event.time = Some(seconds << 32 | source.dice.below(1_000_000) as u64);
        (event, inputs)
    })
}

fn gev_per_count(conditions: &Conditions, laser: &Reference, crystal: &Crystal, time: u64) -> f32 {
    let any_input = Input {
        detid: crystal.position.detid(),
        signal: Signal::Hit(UncalibratedHit::default()),
    };
    let constants = conditions.part(crystal.position.part());
    let known = constants.zip(laser.correction(&any_input, Some(time)));
    let (constants, correction) = known.expect("the invented conditions cover every event");
    constants.adc_to_gev * crystal.intercalib * correction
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

/// What happens in the crystals. `gev` is a crystal's energy for each ADC count at the highest gain.
struct Source {
    dice: Dice,
    pile_up: Option<PileUp>,
    scenario: Scenario,
}

impl Source {
    /// In GeV and in ADC counts. Without a spectrum, from nothing to beyond the lowest gain's scale.
    fn deposit(&mut self, gev: f32) -> (f32, f32) {
        let dice = &mut self.dice;
        if let Some(spectrum) = self.scenario.spectrum {
            let energy = spectrum.draw(dice);
            return (energy, energy / gev);
        }
        let height = match dice.below(10) {
            0..3 => 0.0,
            3..8 => dice.log_uniform(2.0, 200.0),
            _ => dice.log_uniform(200.0, 50_000.0),
        };
        (height * gev, height)
    }

    /// ADC counts in each sample: a pulse of this height, and those of other crossings.
    fn trace<const N: usize>(&mut self, shape: Shape, height: f32, gev: f32) -> [f32; N] {
        let (time_shift, time_spread) = (self.scenario.time_shift, self.scenario.time_spread);
        let peak = |crossing: i32, dice: &mut Dice| {
            let late = 25.0 * crossing as f32 + time_shift.unwrap_or(0.0);
            let spread = time_spread.map_or(0.04, |ns| ns / shape.sample_ns());
            dice.normal(PEAK_SAMPLE + late / shape.sample_ns(), spread)
        };
        let mut signals = [0.0; N];
        let mut add = |height: f32, peak: f32| {
            for (sample, signal) in signals.iter_mut().enumerate() {
                *signal += height * shape.at(sample as f32 - peak);
            }
        };
        let dice = &mut self.dice;
        add(height, peak(0, dice));
        if let Some(pile_up) = &mut self.pile_up {
            for (crossing, energy) in pile_up.deposits() {
                add(energy / gev, peak(crossing, &mut pile_up.dice));
            }
        } else {
            let stray = dice.chance(0.2).then(|| dice.log_uniform(1.0, 30.0));
            add(stray.unwrap_or(0.0), dice.below(N) as f32);
        }
        signals
    }
}

fn adc(level: f32) -> u16 {
    level.round().clamp(0.0, FULL_SCALE) as u16
}

/// The amplifier steps down at once, and up only after five samples. `with_noise` takes a sample, its gain and its level.
fn phase1(
    signals: [f32; PHASE1_SAMPLES],
    front_end: &FrontEnd,
    mut with_noise: impl FnMut(usize, usize, f32) -> f32,
) -> Samples {
    let (pedestals, ratios) = (front_end.pedestals(), front_end.ratios());
    let (mut gain, mut held) = (0, 0);
    let word = |(sample, signal): (usize, f32)| {
        let levels: [f32; GAINS] = from_fn(|gain| pedestals[gain] + signal / ratios[gain]);
        let needed = levels
            .iter()
            .position(|&level| level < FULL_SCALE - 16.0)
            .unwrap_or(GAINS);
        if needed > gain || (needed < gain && held >= 5) {
            (gain, held) = (needed, 0);
        }
        held += 1;
        levels.get(gain).map_or(adc(FULL_SCALE), |&level| {
            (gain as u16 + 1) << 12 | adc(with_noise(sample, gain, level))
        })
    };
    signals.into_iter().enumerate().map(word).collect()
}

fn phase2(signals: [f32; PHASE2_SAMPLES], noise: f32, dice: &mut Dice) -> Samples {
    // High enough that the noise is not cut off at 0.
    let pedestal = 12.0 * noise.max(1.0);
    let is_low = signals.iter().any(|signal| pedestal + signal > FULL_SCALE);
    let ratio = if is_low { 10.0 } else { 1.0 };
    let sample = |signal: f32| {
        u16::from(is_low) << 12 | adc(dice.normal(pedestal + signal / ratio, noise * PHASE2_NOISE))
    };
    signals.into_iter().map(sample).collect()
}

fn hit(amplitude: f32, noise: f32, dice: &mut Dice) -> UncalibratedHit {
    UncalibratedHit {
        amplitude: dice.normal(amplitude, 2.0 * noise),
        amplitude_error: (noise * dice.near(2.0, 0.4)).hypot(0.004 * amplitude),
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
