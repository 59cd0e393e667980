//! TPC time frames: overlapping clusters with a long tail in charge, and noise hits.

use super::{
    Cell, Conditions, Digit, GainCode, MAX_ADC, MAX_PADS_IN_ROW, PADS_PER_SECTOR, Pad, SECTORS,
    Settings, TimeFrame,
};
use crate::Event;

use crate::synthetic::{Dice, Events, Recipe, Truth};

/// ADC counts from which a sample is read out.
const THRESHOLD: f32 = 2.0;

/// A frame of more digits than this is made a sector at a time.
const WHOLE_FRAME: f64 = (1 << 24) as f64;
/// What is held in memory at once: the digits of a sector, and the cells of a row.
const SECTOR_DIGITS: usize = 1 << 26;
const ROW_CELLS: usize = 1 << 28;

/// The pads, the time bins and the occupancy.
fn extent(settings: &Settings, recipe: &Recipe) -> (usize, usize, f64) {
    let pads = recipe
        .channels
        .unwrap_or(2400)
        .min(SECTORS * PADS_PER_SECTOR);
    // An orbit has 445.5 bins.
    let bins = settings.orbits_per_frame.unwrap_or(1) as usize * 891 / 2;
    (pads, bins, recipe.occupancy_or(0.02))
}

/// Says why [`synthetic`] could not make such frames.
pub(super) fn check(settings: &Settings, recipe: &Recipe) -> Result<(), String> {
    let (pads, bins, occupancy) = extent(settings, recipe);
    let digits = (occupancy * (pads.min(PADS_PER_SECTOR) * bins) as f64) as usize;
    let scenario = recipe.scenario;
    if let Some(option) = (scenario.pulse_option()).or(scenario.spectrum.map(|_| "--energy")) {
        Err(format!(
            "{option} is for the calorimeters; the TPC takes --occupancy and --noise"
        ))
    } else if pads.min(MAX_PADS_IN_ROW) * bins > ROW_CELLS {
        Err(format!(
            "a synthetic frame has at most {ROW_CELLS} cells in a pad row; lower orbits_per_frame"
        ))
    } else if digits > SECTOR_DIGITS {
        Err(format!(
            "a synthetic frame has at most {SECTOR_DIGITS} digits in a sector, not {digits}; lower \
            --occupancy or orbits_per_frame"
        ))
    } else {
        Ok(())
    }
}

/// The detector's first pads, for `orbits_per_frame` orbits or else one. Each event has one time frame.
pub fn synthetic(settings: &Settings, recipe: &Recipe) -> Events<Conditions, TimeFrame> {
    let (mut dice, (pads, bins, occupancy)) = (Dice::new(recipe.seed), extent(settings, recipe));
    let pads = Vec::from_iter((0..SECTORS).flat_map(Pad::in_sector).take(pads));
    let mut conditions = Conditions::default();
    for &pad in &pads {
        conditions.set_gain(
            pad,
            GainCode::new(dice.near(1.0, 0.2)).expect("the gain is finite"),
        );
        if dice.chance(0.002) {
            conditions.set_noisy(pad);
        }
    }
    let is_large = occupancy * (pads.len() * bins) as f64 > WHOLE_FRAME;
    let (step, mut first) = (
        if is_large {
            PADS_PER_SECTOR
        } else {
            pads.len()
        },
        0,
    );
    let noise = recipe.scenario.noise_factor();
    Events::in_pieces(conditions, move |_, count, truth| {
        let (mut digits, mut charges) = (Vec::new(), Vec::new());
        let end = pads.len().min(first + step);
        for row in pads[first..end].chunk_by(|a, b| a.row() == b.row()) {
            charges.clear();
            charges.resize(row.len() * bins, 0.0);
            let mut image = Image {
                charges: &mut charges,
                pads: row.len(),
                filled: Vec::new(),
            };
            // Rounding at random keeps the mean right however few cells a row gets.
            let wanted = occupancy * image.charges.len() as f64;
            let wanted = wanted as usize + usize::from(dice.chance(wanted.fract()));
            let cell = |index: usize| Cell {
                pad: row[index % row.len()],
                time: (index / row.len()) as u32,
            };
            while image.filled.len() < wanted {
                let cluster = image.add_signal(noise, &mut dice);
                // A row's last cluster may be cut short, and then lose its centre.
                let cut = image.filled.get(wanted..).unwrap_or_default();
                let cluster = cluster.filter(|cluster| !cut.contains(&cluster.centre));
                truth.extend(cluster.map(|cluster| Truth {
                    place: cell(cluster.centre).into(),
                    size: cluster.height,
                    shifts: cluster.shifts,
                }));
            }
            digits.extend(image.filled[..wanted].iter().map(|&index| Digit {
                cell: cell(index),
                adc: ((4.0 * image.charges[index]) as u16).min(MAX_ADC),
            }));
        }
        let frame = TimeFrame::new(digits).expect("each cell is listed once");
        first = if end == pads.len() { 0 } else { end };
        (Event::numbered(count), vec![frame], first == 0)
    })
}

struct Cluster {
    centre: usize,
    height: f32,
    /// In pads and in time bins.
    shifts: [f32; 2],
}

/// One pad row over time.
struct Image<'a> {
    charges: &'a mut [f32],
    pads: usize,
    /// The cells at or above the threshold.
    filled: Vec<usize>,
}

impl Image<'_> {
    fn add(&mut self, index: usize, charge: f32) {
        let before = self.charges[index];
        self.charges[index] += charge.max(0.0);
        if before < THRESHOLD && self.charges[index] >= THRESHOLD {
            self.filled.push(index);
        }
    }

    /// A noise hit, or a cluster, which it then describes.
    fn add_signal(&mut self, noise: f32, dice: &mut Dice) -> Option<Cluster> {
        let centre = dice.below(self.charges.len());
        if dice.chance(0.3) {
            let highest = THRESHOLD + 3.0 * noise.max(0.01);
            self.add(centre, dice.uniform(THRESHOLD, highest));
            return None;
        }
        let height = if dice.chance(0.05) {
            dice.log_uniform(60.0, 1500.0)
        } else {
            dice.log_uniform(5.0, 60.0)
        };
        let (pad, time) = (centre % self.pads, centre / self.pads);
        let [pad_shift, time_shift] = [0; 2].map(|_| dice.uniform(-0.5, 0.5));
        let [pad_width, time_width] = [0; 2].map(|_| dice.uniform(0.45, 0.9));
        for t in time.saturating_sub(3)..(time + 4).min(self.charges.len() / self.pads) {
            for p in pad.saturating_sub(3)..(pad + 4).min(self.pads) {
                let across = (p as f32 - pad as f32 - pad_shift) / pad_width;
                let along = (t as f32 - time as f32 - time_shift) / time_width;
                let charge = height * (-0.5 * (across * across + along * along)).exp();
                if charge > 0.5 {
                    self.add(t * self.pads + p, dice.normal(charge, noise));
                }
            }
        }
        Some(Cluster {
            centre,
            height,
            shifts: [pad_shift, time_shift],
        })
    }
}
