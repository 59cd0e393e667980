//! The running conditions that a study varies: pile-up, noise, timing and the spectrum.

use std::ops::RangeInclusive;

use super::Dice;

/// The chance that one collision leaves energy in a given channel.
const HIT_CHANCE: f64 = 0.01;
/// The crossings whose pulses reach a digi, counted from the triggered one.
const CROSSINGS: RangeInclusive<i32> = -8..=4;

/// What is left out stays as in a plain sample, which is made to exercise the kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scenario {
    /// The mean collisions a crossing. Without it, a few digis have a stray pulse.
    pub pileup: Option<f64>,
    /// A factor on the width of the noise.
    pub noise: Option<f32>,
    /// ns by which every pulse is late.
    pub time_shift: Option<f32>,
    /// The standard deviation of a pulse's time, in ns.
    pub time_spread: Option<f32>,
    pub spectrum: Option<Spectrum>,
}

/// The energies of the triggered crossing, in GeV: dN/dE falls as E to the power of `-index`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spectrum {
    pub lowest: f64,
    pub highest: f64,
    pub index: f64,
}

impl Scenario {
    /// Says which number is out of range, by its option.
    pub fn check(&self) -> Result<(), String> {
        let spectrum = self.spectrum;
        let ranges = [
            ("--pileup", self.pileup, 0.0..=1000.0),
            ("--noise", self.noise.map(f64::from), 0.0..=20.0),
            ("--time-shift", self.time_shift.map(f64::from), -25.0..=25.0),
            ("--time-spread", self.time_spread.map(f64::from), 0.0..=25.0),
            ("--energy", spectrum.map(|s| s.lowest), 0.0..=1e4),
            ("--energy", spectrum.map(|s| s.highest), 0.0..=1e4),
            ("--spectral-index", spectrum.map(|s| s.index), 0.0..=10.0),
        ];
        for (option, value, range) in ranges {
            if let Some(value) = value.filter(|value| !range.contains(value)) {
                let (lowest, highest) = range.into_inner();
                return Err(format!(
                    "{option} must be from {lowest} to {highest}, not {}",
                    value as f32
                ));
            }
        }
        match spectrum.filter(|spectrum| spectrum.lowest != spectrum.highest) {
            Some(range) if range.lowest > range.highest => {
                Err("--energy takes the lower energy first".into())
            }
            Some(range) if range.lowest < 1e-6 && range.index > 0.0 => Err(
                "a falling spectrum cannot start at 0 GeV; raise --energy, or give --spectral-index 0"
                    .into(),
            ),
            _ => Ok(()),
        }
    }

    /// The first option that is given and needs pulses to act on.
    pub(crate) fn pulse_option(&self) -> Option<&'static str> {
        let options = [
            ("--pileup", self.pileup.is_some()),
            ("--time-shift", self.time_shift.is_some()),
            ("--time-spread", self.time_spread.is_some()),
        ];
        let mut given = options.into_iter().filter(|&(_, is_given)| is_given);
        given.next().map(|(option, _)| option)
    }

    pub(crate) fn noise_factor(&self) -> f32 {
        self.noise.unwrap_or(1.0)
    }
}

impl Spectrum {
    pub(crate) fn draw(&self, dice: &mut Dice) -> f32 {
        let (low, high, power) = (self.lowest, self.highest, 1.0 - self.index);
        let share = f64::from(dice.uniform(0.0, 1.0));
        let energy = if low == high {
            low
        } else if power.abs() < 1e-6 {
            low * (high / low).powf(share)
        } else {
            ((1.0 - share) * low.powf(power) + share * high.powf(power)).powf(1.0 / power)
        };
        energy.clamp(low, high) as f32
    }
}

/// What the other crossings leave in a channel. It has dice of its own, so that a seed gives the
/// same signals and the same noise at any pile-up.
pub(crate) struct PileUp {
    pub dice: Dice,
    mean_hits: f64,
    /// GeV.
    mean_energy: f32,
}

impl PileUp {
    pub fn new(collisions: f64, mean_energy: f32, seed: u64) -> Self {
        Self {
            dice: Dice::second(seed),
            mean_hits: collisions * HIT_CHANCE,
            mean_energy,
        }
    }

    /// For one digi: each crossing that has any energy, with that in GeV.
    pub fn deposits(&mut self) -> Vec<(i32, f32)> {
        let deposit = |crossing| {
            let hits = 0..self.dice.poisson(self.mean_hits);
            let energy: f32 = hits.map(|_| self.dice.exponential(self.mean_energy)).sum();
            (energy > 0.0).then_some((crossing, energy))
        };
        let others = CROSSINGS.filter(|&crossing| crossing != 0);
        others.filter_map(deposit).collect()
    }
}
