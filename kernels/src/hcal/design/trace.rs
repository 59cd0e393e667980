//! Which of the design's values the reference has too.

use super::Setting;
use crate::design::{Margin, Step, pair_iterations};
use crate::hcal::reference::Workings;
use crate::hcal::{Digi, Reference, SAMPLES};

/// The default tolerance's.
const ENERGY: Margin = Margin(1e-3, 1e-3);
const CHI2: Margin = Margin(1e-2, 1e-2);
const TIME: Margin = Margin(0.05, 0.0);

pub(super) fn annotate(setting: &Setting, digi: &Digi, steps: &mut Vec<Step>) {
    let reference = Reference::new(&setting.settings, setting.conditions.clone());
    let reference = reference.expect("the design has loaded these settings");
    let hit = reference.reconstruct(digi);
    let mut results = steps.split_off(steps.len() - 1);
    results[0].pair("energy", hit.energy.to_f64(), ENERGY);
    results[0].pair("chi2", hit.chi2.to_f64(), CHI2);
    results[0].pair("energy_m0", hit.energy_m0.to_f64(), ENERGY);
    results[0].pair("time_m0", hit.time_m0.to_f64(), TIME);
    results[0].pair("status", hit.status.bits(), Margin::NONE);
    if let Some(workings) = reference.workings(digi) {
        pair_setup(&mut steps[0], &workings);
        pair_passes(steps, &workings);
    }
    steps.append(&mut results);
}

fn pair_setup(setup: &mut Step, workings: &Workings) {
    for j in 0..SAMPLES {
        let (amplitude, variance) = (workings.amplitudes[j], workings.variances[j]);
        setup.pair(&format!("y{j}"), amplitude, Margin(1e-2, 1e-5));
        setup.pair(&format!("variance{j}"), variance, Margin(1e-2, 1e-3));
        if amplitude > 0.0 {
            setup.pair(&format!("slew{j}"), workings.slews[j], Margin(1e-3, 0.0));
            for (s, &share) in workings.templates[j].iter().enumerate() {
                setup.pair(&format!("template{j}_{s}"), share, Margin(1e-5, 0.0));
            }
        }
    }
}

fn pair_passes(steps: &mut Vec<Step>, workings: &Workings) {
    let charge = Margin(ENERGY.0 / f64::from(workings.gain.abs()), ENERGY.1);
    pair_iterations(steps, &workings.iterations, [charge, CHI2], |pass, j| {
        let part = |name| pass.get(&format!("next_{name}{j}"));
        Some(part("mantissa")? * part("exponent")?.exp2())
    });
}
