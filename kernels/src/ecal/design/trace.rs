//! Which of the design's values the reference has too.

use super::Setting;
use crate::design::{Margin, Step, Subject};
use crate::ecal::{Input, Reference};

/// The default tolerance's.
const ENERGY: Margin = Margin(1e-3, 1e-4);
const TIME: Margin = Margin(1e-2, 1e-3);

pub(super) fn annotate(setting: &Setting, subject: &Subject<Input>, step: &mut Step) {
    let reference = Reference::new(&setting.settings, setting.conditions.clone());
    let reference = reference.expect("the design has loaded these settings");
    let time = subject.event.time;
    let hit = reference.reconstruct(subject.item, time);
    if let Some(correction) = reference.correction(subject.item, time) {
        let logarithm = f64::from(correction).log2();
        step.pair("log_correction", logarithm, Margin(1e-4, 0.0));
    }
    if let Some(weighed) = hit.amplitude {
        step.pair("amplitude", weighed.amplitude.to_f64(), Margin(1e-2, 1e-4));
        step.pair("pedestal", weighed.pedestal.to_f64(), Margin(1e-2, 1e-4));
        step.pair("jitter", weighed.jitter.to_f64(), Margin(4e-4, 1e-3));
        step.pair("flags", weighed.flags, Margin::NONE);
    }
    step.pair("energy", hit.energy.to_f64(), ENERGY);
    step.pair("time", hit.time.map_or(0.0, |time| time.to_f64()), TIME);
    step.pair("flag_bits", hit.flag_bits, Margin::NONE);
    step.pair("extra", hit.extra, Margin::NONE);
    step.pair("status", hit.status.bits(), Margin::NONE);
}
