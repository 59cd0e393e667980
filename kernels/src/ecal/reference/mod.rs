//! ECAL in scalar floats, with CMSSW's operations in CMSSW's order, so that it gives the same bits.

mod laser;
mod weights;

use std::sync::Arc;

use super::{
    Amplitude, AmplitudeMethod, Conditions, Crystal, Hit, Input, PHASE2_SAMPLES, Part, RecoFlag,
    STATUS_CODES, Settings, Signal, StatusRule, UncalibratedHit, prepare,
};
use crate::{SettingsError, Status};

const PREPARED: &str = "`prepare` found it";

/// The float algorithm that judges every other backend.
#[derive(Clone, Debug)]
pub struct Reference {
    settings: Settings,
    conditions: Arc<Conditions>,
    rules: [[StatusRule; STATUS_CODES]; 2],
    phase2_weights: [[f32; PHASE2_SAMPLES]; 2],
    phase2_weights_give_time: bool,
}

impl Reference {
    pub fn new(settings: &Settings, conditions: Arc<Conditions>) -> Result<Self, SettingsError> {
        settings.require_weights()?;
        Ok(Self {
            settings: settings.clone(),
            conditions,
            rules: [Part::Barrel, Part::Endcap].map(|part| settings.status_table(part)),
            phase2_weights: settings.phase2_weights(),
            phase2_weights_give_time: settings.phase2_weights_give_time(),
        })
    }

    pub fn reconstruct(&self, input: &Input, event_time: Option<u64>) -> Hit {
        let prepared = match prepare(
            input,
            event_time,
            &self.conditions,
            &self.settings,
            AmplitudeMethod::Weights,
        ) {
            Ok(prepared) => prepared,
            Err(status) => return Hit::dropped(status),
        };
        let crystal = &self.conditions.crystals()[prepared.slot.index()];
        let mode = self.settings.mode;
        let (hit, pedestal) = match prepared.signal {
            Signal::Hit(hit) => return self.calibrate(hit, crystal, prepared.time),
            Signal::Digi(samples) if self.settings.is_phase2 => {
                (weights::phase2(samples, &self.phase2_weights, mode), 0.0)
            }
            Signal::Digi(samples) => {
                let front_end = crystal.front_end.as_ref().expect(PREPARED);
                let group = self
                    .conditions
                    .weight_group_index(front_end)
                    .expect(PREPARED);
                weights::phase1(
                    samples,
                    front_end,
                    &self.conditions.weight_groups()[group],
                    mode,
                )
            }
        };
        let amplitude = Amplitude {
            amplitude: hit.amplitude.into(),
            pedestal: pedestal.into(),
            jitter: hit.jitter.into(),
            flags: hit.flags,
        };
        // A clipped pulse has another shape than the weights are made for.
        let is_timed = self.phase2_weights_give_time && hit.flags & UncalibratedHit::SATURATED == 0;
        let has_time = is_timed || !(self.settings.is_phase2 && mode.is_corrected());
        let calibrated = self.calibrate(&hit, crystal, prepared.time);
        Hit {
            time: calibrated.time.filter(|_| has_time),
            amplitude: Some(amplitude).filter(|_| calibrated.status != Status::NO_CONDITIONS),
            ..calibrated
        }
    }

    /// The laser correction of an input that has its conditions.
    pub(super) fn correction(&self, input: &Input, event_time: Option<u64>) -> Option<f32> {
        let prepared = prepare(
            input,
            event_time,
            &self.conditions,
            &self.settings,
            AmplitudeMethod::Weights,
        )
        .ok()?;
        let crystal = &self.conditions.crystals()[prepared.slot.index()];
        let region = crystal.position.laser_region(self.settings.mode);
        laser::correction(
            crystal,
            self.conditions.region(region)?,
            prepared.time,
            &self.settings,
        )
    }

    fn calibrate(&self, hit: &UncalibratedHit, crystal: &Crystal, event_time: u64) -> Hit {
        let part = crystal.position.part();
        let rule = self.rules[part as usize][crystal.status_code().expect(PREPARED).index()];
        if rule.dropped {
            return Hit {
                flag_bits: rule.flag_bits,
                ..Hit::dropped(Status::DROPPED)
            };
        }
        let constants = self.conditions.part(part).expect(PREPARED);
        let region = crystal.position.laser_region(self.settings.mode);
        let times = self.conditions.region(region).expect(PREPARED);
        let Some(correction) = laser::correction(crystal, times, event_time, &self.settings) else {
            return Hit::dropped(Status::NO_CONDITIONS);
        };
        let to_gev = |counts: f32| counts * constants.adc_to_gev * crystal.intercalib * correction;

        let mut flag_bits = rule.flag_bits;
        for (bit, flag) in RecoFlag::FROM_INPUT.iter().enumerate() {
            flag_bits |= (hit.flags >> bit & 1) << flag.bit();
        }
        if hit.flags & 0xf == 0 {
            flag_bits |= RecoFlag::GOOD.mask();
        }
        let (lowest, highest) = self.settings.laser_limits(part);
        if correction < lowest || correction > highest {
            flag_bits |= RecoFlag::POOR_CALIB.mask();
        }
        // A method that has no chi-square gives -1.
        let chi2 = if self.settings.mode.is_corrected() {
            hit.chi2.max(0.0)
        } else {
            hit.chi2
        };
        Hit {
            energy: if rule.zeroed {
                0.0
            } else {
                to_gev(hit.amplitude)
            }
            .into(),
            time: Some(
                crystal
                    .time(hit.jitter, self.settings.sample_period(), constants)
                    .into(),
            ),
            flag_bits,
            extra: chi2_field(chi2) | error_field(to_gev(hit.amplitude_error)) << 8 | hit.aux << 24,
            status: Status::OK,
            amplitude: None,
        }
    }
}

/// The low bits of a whole number's two's complement, however large it is.
fn low_bits(value: f32, bits: u32) -> u32 {
    (value as i64 as u32 & ((1 << bits) - 1)) * u32::from(value.abs() < 1e18)
}

fn chi2_field(chi2: f32) -> u32 {
    low_bits((chi2.min(64.0) / 64.0 * 127.0).round(), 7)
}

/// A decimal exponent above three significant digits.
fn error_field(error: f32) -> u32 {
    const DECADES: [f32; 9] = [1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6];
    const SCALES: [f32; 10] = [1e5, 1e4, 1e3, 1e2, 1e1, 1.0, 1e-1, 1e-2, 1e-3, 1e-4];
    if f64::from(error) <= 0.001 {
        return 0;
    }
    let exponent = DECADES.iter().filter(|&&decade| decade <= error).count();
    ((exponent as u32) << 10 | low_bits((error * SCALES[exponent]).round(), 16)) & 0x1fff
}
