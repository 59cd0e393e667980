//! The one place that decides whether an input is defined and calibrated. Every backend starts here.

use super::{
    AmplitudeMethod, Conditions, Input, PHASE1_SAMPLES, PHASE2_SAMPLES, Part, Settings, Signal,
};
use crate::{Slot, Status};

/// An input with all the conditions that it needs known to exist: its status code, region and
/// part, and for a Phase 1 digi its front end, and its weight group or its noise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prepared<'a> {
    pub slot: Slot,
    /// The event's time.
    pub time: u64,
    /// A finite hit, or a digi of the length that `is_phase2` asks for.
    pub signal: &'a Signal,
}

/// Checks an input and finds its crystal, or gives `Status::INVALID` or `Status::NO_CONDITIONS`.
pub fn prepare<'a>(
    input: &'a Input,
    event_time: Option<u64>,
    conditions: &Conditions,
    settings: &Settings,
    method: AmplitudeMethod,
) -> Result<Prepared<'a>, Status> {
    let position = input.detid.position().ok_or(Status::INVALID)?;
    let is_multifit = method == AmplitudeMethod::Multifit;
    let defined = match &input.signal {
        Signal::Hit(_) if is_multifit => false,
        Signal::Hit(hit) => [hit.amplitude, hit.amplitude_error, hit.jitter, hit.chi2]
            .iter()
            .all(|x| x.is_finite()),
        Signal::Digi(samples) => {
            samples.len()
                == if settings.is_phase2 {
                    PHASE2_SAMPLES
                } else {
                    PHASE1_SAMPLES
                }
        }
    };
    if !defined || (settings.is_phase2 && position.part() == Part::Endcap) {
        return Err(Status::INVALID);
    }
    let slot = conditions.slot(position).ok_or(Status::NO_CONDITIONS)?;
    let crystal = &conditions.crystals()[slot.index()];
    crystal.status_code().ok_or(Status::INVALID)?;

    let needs_front_end = matches!(input.signal, Signal::Digi(_)) && !settings.is_phase2;
    let suits_method = |front_end| match method {
        AmplitudeMethod::Weights => conditions.weight_group_index(front_end).is_some(),
        AmplitudeMethod::Multifit => conditions.noise(slot.index()).is_some(),
    };
    let calibrated = conditions
        .region(position.laser_region(settings.mode))
        .is_some()
        && conditions.part(position.part()).is_some()
        && (!needs_front_end || crystal.front_end.as_ref().is_some_and(suits_method));
    let time = event_time
        .filter(|_| calibrated)
        .ok_or(Status::NO_CONDITIONS)?;
    Ok(Prepared {
        slot,
        time,
        signal: &input.signal,
    })
}
