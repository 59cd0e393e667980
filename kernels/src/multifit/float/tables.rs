//! Adds each set's dual form and each crystal's noise to the energy stage's rows.

use super::layout::NOISE_QUAD;
use crate::ecal::float::{build_tables, push_noises};
use crate::ecal::{Conditions, PEAK, Part, Settings};
use crate::lanes::Tables;
use crate::multifit::dual::Dual;

pub fn build(settings: &Settings, conditions: &Conditions) -> Tables {
    let (mut tables, mut sets) = (build_tables(settings, conditions), Vec::new());
    // A digi that is not fitted reads a set from quad 0, even if there is none.
    tables.push(&[0.0; 4 * NOISE_QUAD as usize]);
    for set in conditions.pulse_sets() {
        tables.align();
        let dual = Dual::new(set, conditions, settings.mode);
        let mut push =
            |row: &[f64]| tables.push(&Vec::from_iter(row.iter().map(|&number| number as f32)));
        sets.push(push(&[dual.inverse.as_flattened(), &dual.tail].concat()));
        dual.spreads
            .iter()
            .chain(&dual.noise)
            .for_each(|triangle| _ = push(triangle));
    }
    push_noises(&mut tables, conditions.crystals().len(), |slot| {
        let noise = conditions.noise(slot)?;
        let ([high, middle, low], set) = (noise.rms, &conditions.pulse_sets()[noise.set]);
        let barrel_peak = if set.part == Part::Barrel {
            set.shape[PEAK]
        } else {
            0.0
        };
        let set = f32::from_bits(sets[noise.set]);
        Some([high, middle, low, set, barrel_peak, 0.0, 0.0, 0.0])
    });
    tables
}
