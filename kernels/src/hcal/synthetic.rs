//! HCAL digis: photostatistics, SiPM saturation, correlated noise, time slew and out-of-time pulses.

use std::array::from_fn;
use std::collections::BTreeMap;

use super::{
    CAPACITORS, Cell, Channel, Conditions, Digi, Pedestals, PulseShape, QieBins, QieCoder, SAMPLES,
    SOI, Saturation, Settings, Subdetector, Words,
};

use crate::synthetic::{Dice, Events, PileUp, Recipe, Scenario, Truth, cms_event};

/// GeV: the mean of what a collision leaves in a channel that it hits.
const PILE_UP_ENERGY: f32 = 2.5;
const SIPM_TYPE: i32 = 1;
const HPD_TYPE: i32 = 2;
const SATURATION: Saturation = Saturation {
    c1: 1.005,
    c2: 6.4e-6,
    c3: 1.3e-10,
};
const LINEAR: Saturation = Saturation {
    c1: 1.0,
    c2: 0.0,
    c3: 0.0,
};

/// SiPM channels of flavours 0 and 3, and a few barrel HPDs of flavour 5.
pub fn synthetic(settings: &Settings, recipe: &Recipe) -> Events<Conditions, Digi> {
    let mut dice = Dice::new(recipe.seed);
    let cells = dice.choose(all_cells().collect(), recipe.channels.unwrap_or(2000));
    let channels = cells
        .into_iter()
        .map(|cell| channel(cell, recipe.scenario.noise_factor(), &mut dice))
        .collect();
    let types = BTreeMap::from([(SIPM_TYPE, SATURATION), (HPD_TYPE, LINEAR)]);
    let conditions = Conditions::new(channels, types, PulseShape::built_in());
    let conditions = conditions.expect("the invented numbers are finite");
    let integrals: Vec<Integral> = conditions.shapes().iter().map(Integral::new).collect();
    let (scenario, occupancy) = (recipe.scenario, recipe.occupancy_or(0.25));
    let mut pile_up = (scenario.pileup).map(|mean| PileUp::new(mean, PILE_UP_ENERGY, recipe.seed));
    let settings = settings.clone();
    Events::new(conditions, move |conditions, count, truth| {
        let mut digis = Vec::new();
        for channel in conditions.channels() {
            if dice.chance(occupancy) {
                let shape = &integrals[conditions.shape_index(channel).expect("a built-in shape")];
                let mut light = Light {
                    channel,
                    shape,
                    settings: &settings,
                    scenario: &scenario,
                    charges: [0.0; SAMPLES],
                };
                let energy = light.add_crossings(pile_up.as_mut(), &mut dice);
                truth.push(Truth::of_channel(channel.cell.detid().0, energy));
                let charges = measure(channel, light.charges, &mut dice);
                digis.push(digitise(channel, charges, &mut dice));
            }
        }
        (cms_event(count), digis)
    })
}

fn all_cells() -> impl Iterator<Item = Cell> {
    let towers = (-29..=29).flat_map(|ieta| (1..=72).map(move |iphi| (ieta, iphi)));
    let places = towers.flat_map(|(ieta, iphi)| (1..=7).map(move |depth| (ieta, iphi, depth)));
    let parts = [Subdetector::Barrel, Subdetector::Endcap];
    places
        .flat_map(move |(ieta, iphi, depth)| parts.map(|part| Cell::new(part, ieta, iphi, depth)))
        .flatten()
}

/// `noise` is a factor on every width.
fn channel(cell: Cell, noise: f32, dice: &mut Dice) -> Channel {
    let is_hpd = cell.subdetector() == Subdetector::Barrel && dice.chance(0.05);
    let [slope, pedestal, width, gain, photoelectron] = match is_hpd {
        true => [0.92, 3.5, 0.8, 0.18, 0.305],
        false => [0.054, 72.0, 8.0, 0.0006, 42.0],
    }
    .map(|usual| dice.near(usual, 0.08));
    // An HPD has no dark current to lift its noise above the first code.
    let pedestal = pedestal * if is_hpd { noise.max(1.0) } else { 1.0 };
    let pedestals = Pedestals {
        means: from_fn(|_| dice.near(pedestal, 0.05)),
        widths: from_fn(|_| noise * dice.near(width, 0.05)),
    };
    // Dark counts in a sample.
    let dark = if is_hpd {
        0.0
    } else {
        noise * noise * dice.uniform(0.15, 0.8)
    };
    Channel {
        cell,
        qie_type: if is_hpd { 0 } else { 2 },
        coder: QieCoder {
            offsets: from_fn(|_| [0.2, 0.5, 3.0, 20.0].map(|spread| dice.uniform(-spread, spread))),
            slopes: from_fn(|_| from_fn(|_| dice.near(slope, 0.01))),
        },
        pedestals,
        effective_pedestals: Pedestals {
            means: pedestals.means.map(|mean| mean + dark * photoelectron),
            widths: pedestals
                .widths
                .map(|width| width.hypot(dark.sqrt() * photoelectron)),
        },
        gains: from_fn(|_| dice.near(gain, 0.003)),
        response_correction: dice.near(1.05, 0.2),
        sipm_type: if is_hpd { HPD_TYPE } else { SIPM_TYPE },
        fc_per_photoelectron: photoelectron,
        noise_correlation: if is_hpd { 0.0 } else { dice.near(0.14, 0.1) },
        quality: if dice.chance(0.005) { 0x8002 } else { 0 },
        samples_to_add: 2,
        shape_id: if is_hpd { 105 } else { 207 },
    }
}

/// The share of a pulse that has arrived by the end of each nanosecond.
struct Integral(Vec<f32>);

impl Integral {
    fn new(shape: &PulseShape) -> Self {
        let sums = shape.bins.iter().scan(0.0, |sum, bin| {
            *sum += bin;
            Some(*sum)
        });
        Self([0.0].into_iter().chain(sums).collect())
    }

    fn at(&self, time: f32) -> f32 {
        let time = time.clamp(0.0, (self.0.len() - 2) as f32);
        let (below, above) = (self.0[time as usize], self.0[time as usize + 1]);
        below + time.fract() * (above - below)
    }
}

/// The pulses in one digi.
struct Light<'a> {
    channel: &'a Channel,
    shape: &'a Integral,
    settings: &'a Settings,
    scenario: &'a Scenario,
    /// fC in each sample.
    charges: [f32; SAMPLES],
}

impl Light<'_> {
    /// Gives the energy of the triggered one.
    fn add_crossings(&mut self, pile_up: Option<&mut PileUp>, dice: &mut Dice) -> f32 {
        let mut triggered = 0.0;
        for crossing in (0..SAMPLES).map(|sample| sample as i32 - SOI as i32) {
            let energy = match (crossing, self.scenario.spectrum) {
                (0, Some(spectrum)) => spectrum.draw(dice),
                (0, _) if dice.chance(0.15) => dice.log_uniform(1.0, 1500.0),
                (0, _) if dice.chance(0.7) => dice.log_uniform(0.02, 3.0),
                _ if crossing != 0 && pile_up.is_none() && dice.chance(0.1) => {
                    dice.log_uniform(0.02, 3.0)
                }
                _ => continue,
            };
            self.add(crossing, energy, dice);
            if crossing == 0 {
                triggered = energy;
            }
        }
        if let Some(pile_up) = pile_up {
            for (crossing, energy) in pile_up.deposits() {
                self.add(crossing, energy, &mut pile_up.dice);
            }
        }
        triggered
    }

    fn add(&mut self, crossing: i32, energy: f32, dice: &mut Dice) {
        let (channel, settings, scenario) = (self.channel, self.settings, self.scenario);
        let charge = energy / (channel.gains[0] * channel.response_correction);
        let mut time = dice.normal(
            settings.mean_time + scenario.time_shift.unwrap_or(0.0),
            scenario.time_spread.unwrap_or(1.0),
        );
        if settings.apply_time_slew {
            let slew =
                settings.tzero_time_slew + settings.slope_time_slew * (0.6 * charge).max(1.0).ln();
            time += slew.min(settings.tmax_time_slew).max(0.0);
        }
        for (sample, total) in (-(SOI as i32)..).zip(&mut self.charges) {
            let end = 25.0 * (sample - crossing) as f32 + 32.0 - time;
            *total += charge * (self.shape.at(end) - self.shape.at(end - 25.0));
        }
    }
}

/// fC in each sample after photostatistics and saturation, without pedestal.
fn measure(channel: &Channel, charges: [f32; SAMPLES], dice: &mut Dice) -> [f32; SAMPLES] {
    let photoelectron = channel.fc_per_photoelectron;
    let Saturation { c1, c2, c3 } = if channel.sipm_type == HPD_TYPE {
        LINEAR
    } else {
        SATURATION
    };
    let factor = |fired: f32| (c3 * fired + c2) * fired + c1;
    let arrived = charges[SOI..SOI + 3].iter().sum::<f32>() / photoelectron;
    let fired = (0..8).fold(arrived, |fired, _| 0.5 * (fired + arrived / factor(fired)));
    charges
        .map(|charge| dice.normal(charge, (charge.max(0.0) * photoelectron).sqrt()) / factor(fired))
}

fn digitise(channel: &Channel, charges: [f32; SAMPLES], dice: &mut Dice) -> Digi {
    let first = dice.below(CAPACITORS);
    let capacitor = |sample: usize| (first + sample) % CAPACITORS;
    let noise: [f32; SAMPLES + 1] = from_fn(|_| dice.normal(0.0, 1.0));
    let codes: [u16; SAMPLES] = from_fn(|s| {
        let (c, pedestals) = (capacitor(s), &channel.effective_pedestals);
        let noise = noise[s + 1] + channel.noise_correlation * noise[s];
        code(
            channel,
            c,
            charges[s] + pedestals.means[c] + noise * pedestals.widths[c],
        )
    });
    let (is_hpd, first) = (channel.bins() == QieBins::Qie8, (first as u16) << 8);
    let marked = (0..SAMPLES).map(|s| (s, codes[s] | u16::from(s == SOI) << 14));
    let (header, data): (u16, Words) = match channel.cell.subdetector() {
        _ if is_hpd => (
            0xd000 | first,
            codes.chunks(2).map(|two| two[1] << 8 | two[0]).collect(),
        ),
        Subdetector::Barrel => (
            0xb000,
            marked
                .map(|(s, word)| word | (capacitor(s) as u16) << 10)
                .collect(),
        ),
        Subdetector::Endcap => (0x8000 | first, marked.map(|(_, word)| word).collect()),
    };
    Digi {
        detid: channel.cell.detid(),
        presamples: is_hpd.then_some(SOI as u8),
        words: [header].into_iter().chain(data).collect(),
    }
}

/// The nearest bin of the finest range that holds the charge.
fn code(channel: &Channel, capacitor: usize, charge: f32) -> u16 {
    let all = channel.bins().centres();
    let size = all.len() / 4;
    for (range, centres) in all.chunks(size).enumerate() {
        let level = charge * channel.coder.slopes[capacitor][range]
            + channel.coder.offsets[capacitor][range];
        if let Some(bin) = centres
            .windows(2)
            .position(|two| level < 0.5 * (two[0] + two[1]))
        {
            return (range * size + bin) as u16;
        }
    }
    all.len() as u16 - 1
}
