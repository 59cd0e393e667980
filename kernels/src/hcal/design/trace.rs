//! Which of the design's values the reference has too.
//!
//! An accepted pass ends where an iteration of the reference does, so those are paired in order.

use crate::design::{Margin, Step};
use crate::hcal::reference::Workings;
use crate::hcal::{Digi, Reference, SAMPLES};

/// The default tolerance's.
const ENERGY: Margin = Margin(1e-3, 1e-3);
const CHI2: Margin = Margin(1e-2, 1e-2);
const TIME: Margin = Margin(0.05, 0.0);

pub(super) fn annotate(reference: &Reference, digi: &Digi, steps: &mut Vec<Step>) {
    let (hit, mut results) = (
        reference.reconstruct(digi),
        steps.split_off(steps.len() - 1),
    );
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
        setup.pair(&format!("y{j}"), workings.amplitudes[j], Margin(1e-2, 1e-5));
        setup.pair(
            &format!("variance{j}"),
            workings.variances[j],
            Margin(1e-2, 1e-3),
        );
        if workings.amplitudes[j] > 0.0 {
            setup.pair(&format!("slew{j}"), workings.slews[j], Margin(1e-3, 0.0));
            for (s, &share) in workings.templates[j].iter().enumerate() {
                setup.pair(&format!("template{j}_{s}"), share, Margin(1e-5, 0.0));
            }
        }
    }
}

fn pair_passes(steps: &mut Vec<Step>, workings: &Workings) {
    let charge = Margin(ENERGY.0 / f64::from(workings.gain.abs()), ENERGY.1);
    let mut iterations = workings.iterations.iter();
    let mut count = 0;
    for pass in &mut steps[1..] {
        if pass.get("accepted") != Some(1.0) {
            pass.title += ", rejected: it only chooses the pulses to hold at zero";
            continue;
        }
        count += 1;
        let float = iterations.next();
        pass.title += &format!(", iteration {count}");
        pass.title += if float.is_none() {
            ", after the reference has stopped"
        } else {
            ""
        };
        for j in 0..SAMPLES {
            let part = |name| pass.get(&format!("next_{name}{j}"));
            let fixed = part("mantissa")
                .zip(part("exponent"))
                .map(|(m, e)| m * e.exp2());
            pass.derive(
                &format!("amplitude{j}"),
                fixed,
                float.map(|(x, _)| x[j]),
                charge,
            );
        }
        pass.derive(
            "fit_chi2",
            pass.get("next_chi2"),
            float.map(|&(_, chi2)| chi2),
            CHI2,
        );
    }
    for (number, (amplitudes, chi2)) in (count + 1..).zip(iterations) {
        let mut step = Step::new(format!("iteration {number}, after the design has stopped"));
        for (j, &amplitude) in amplitudes.iter().enumerate() {
            step.derive(&format!("amplitude{j}"), None, Some(amplitude), charge);
        }
        step.derive("fit_chi2", None, Some(*chi2), CHI2);
        steps.push(step);
    }
}
