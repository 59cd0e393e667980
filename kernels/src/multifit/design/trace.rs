//! Which of the design's values the reference has too.

use crate::design::{Margin, Step, Subject, pair_iterations};
use crate::ecal::Input;
use crate::ecal::design::Setting;
use crate::multifit::Reference;

/// The default tolerance's.
const AMPLITUDE: Margin = Margin(0.05, 1e-3);
const CHI2: Margin = Margin(1e-2, 1e-2);

pub fn annotate(setting: &Setting, subject: &Subject<Input>, steps: &mut Vec<Step>) {
    let reference = Reference::new(&setting.settings, setting.conditions.clone());
    let reference = reference.expect("the design has loaded these settings");
    let mut iterations = Vec::new();
    let hit = reference.witnessed(subject.item, subject.event.time, |&amplitudes, chi2| {
        iterations.push((amplitudes, chi2))
    });
    let mut results = steps.split_off(steps.len() - 1);
    if let Some((found, fit)) = hit.calibrated.amplitude.zip(hit.fit) {
        let (amplitude, energy) = (found.amplitude.to_f64(), hit.calibrated.energy.to_f64());
        let gev_per_count = if amplitude == 0.0 {
            1.0
        } else {
            (energy / amplitude).abs()
        };
        results[0].pair("amplitude", amplitude, AMPLITUDE);
        results[0].pair("chi2", fit.chi2.to_f64(), CHI2);
        let in_gev = Margin(AMPLITUDE.0 * gev_per_count, AMPLITUDE.1);
        results[0].pair("energy", energy, in_gev);
    }
    results[0].pair("status", hit.calibrated.status.bits(), Margin::NONE);
    pair_iterations(steps, &iterations, [AMPLITUDE, CHI2], |pass, j| {
        pass.get(&format!("next_amplitude{j}"))
    });
    steps.append(&mut results);
}
