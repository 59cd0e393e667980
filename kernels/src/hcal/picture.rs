//! A digi's charges, and the pulses that a fit found in them.

use std::sync::Arc;

use super::{Conditions, Digi, Hit, Reference, SOI, Settings};
use crate::{FittedPulse, Picture, Pulses};

/// The charges and the templates are the reference's, and the amplitudes the hit's.
pub(super) fn draw(
    settings: &Settings,
    conditions: &Arc<Conditions>,
    digi: &Digi,
    hit: &Hit,
) -> Option<Picture> {
    let reference = Reference::new(settings, conditions.clone()).ok()?;
    let workings = reference.workings(digi)?;
    let amplitudes = hit.fit.iter().flat_map(|fit| fit.amplitudes);
    let pulses = (-(SOI as i32)..).zip(amplitudes.zip(workings.templates));
    let pulses = pulses.map(|(crossing, (amplitude, template))| FittedPulse {
        crossing,
        samples: template.map(|share| share * amplitude.to_f32()).into(),
    });
    Some(Picture::Pulses(Pulses {
        quantity: "charge above pedestal / fC".into(),
        samples: workings.amplitudes.into(),
        errors: workings.variances.map(f32::sqrt).into(),
        errors_are_nominal: false,
        pulses: pulses.collect(),
    }))
}
