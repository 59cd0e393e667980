//! The energy stage's settings, status rules and crystal constants.

use fixed::types::I12F20;
use pulsegate_hdl::{Builder, Format, Stored, record};

use super::{LOGARITHM, Parameters, Setting};
use crate::design::{Identity, Loader};
use crate::ecal::{Crystal, Part, STATUS_CODES};

const PARTS: [Part; 2] = [Part::Barrel, Part::Endcap];
const RULES: usize = PARTS.len() * STATUS_CODES;
/// One bit more than a correction has, so that a limit can lie beyond them all.
const LIMIT: Format = Format::signed(LOGARITHM.width.bits + 1, LOGARITHM.fraction);

record! {
    pub struct Shared {
        /// Crystals loaded
        channels: u32 = Identity::FORMAT,
        /// is_phase2
        is_phase2: bool,
        /// mode is `corrected`
        is_corrected: bool,
        /// Phase 2, corrected: neither list of weights is 0 or weighs the pedestal
        weights_give_time: bool,
    }

    pub struct Rule {
        /// The hit is excluded or killed
        dropped: bool,
        /// The energy becomes 0
        zeroed: bool,
        /// The flags that the hit starts with
        flag_bits: u32 = Format::unsigned(19, 0),
        /// log2 of the lowest good laser correction
        log_laser_min: i64 = LIMIT,
        /// log2 of the highest
        log_laser_max: i64 = LIMIT,
    }

    pub struct Constants {
        /// The status code, plus 16 in the endcaps
        rule: u8 = Format::to_index(RULES),
        /// log2 of |adc_to_gev x intercalib|
        log_gain: i64 = LOGARITHM,
        /// That product's sign: -1, 0 or 1
        gain_sign: i8 = Format::signed(2, 0),
        /// time_calib + time_offset, ns
        time_offset: I12F20,
        /// The status code is below 16
        is_defined: bool,
        /// The laser region and the part are known
        is_calibrated: bool,
        /// Some value did not fit: every result is imprecise
        out_of_range: bool,
    }
}

pub(super) struct Tables {
    pub shared: Stored<Shared>,
    pub rule: Stored<Rule>,
    pub crystal: Stored<Constants>,
}

impl Tables {
    pub fn declare(graph: &Builder, parameters: &Parameters) -> Self {
        Self {
            shared: graph.columns(graph.settings("settings"), Shared::fields()),
            rule: graph.columns(graph.table("rule", RULES), Rule::fields()),
            crystal: graph.columns(
                parameters.crystal_table(graph, "crystal"),
                Constants::fields(),
            ),
        }
    }

    pub fn load_settings(&self, loader: &mut Loader, setting: &Setting) {
        let (own, settings) = (&self.shared, &setting.settings);
        loader.set(own.channels, 0, setting.placement.rows() as u32);
        loader.set(own.is_phase2, 0, settings.is_phase2);
        loader.set(own.is_corrected, 0, settings.mode.is_corrected());
        let give_time = settings.phase2_weights_give_time();
        loader.set(own.weights_give_time, 0, give_time);
        for part in PARTS {
            let limits: [f32; 2] = settings.laser_limits(part).into();
            let [lowest, highest] = limits.map(|limit| f64::from(limit).max(0.0).log2());
            for (code, rule) in settings.status_table(part).into_iter().enumerate() {
                let row = part as usize * STATUS_CODES + code;
                loader.set(self.rule.dropped, row, rule.dropped);
                loader.set(self.rule.zeroed, row, rule.zeroed);
                loader.set(self.rule.flag_bits, row, rule.flag_bits);
                loader.set_clipped(self.rule.log_laser_min, row, lowest);
                loader.set_clipped(self.rule.log_laser_max, row, highest);
            }
        }
    }

    pub fn load_crystal(
        &self,
        loader: &mut Loader,
        slot: usize,
        crystal: &Crystal,
        setting: &Setting,
    ) {
        let (own, conditions) = (&self.crystal, &setting.conditions);
        let (part, code) = (crystal.position.part(), crystal.status_code());
        let region = conditions.region(crystal.position.laser_region(setting.settings.mode));
        let constants = region.and(conditions.part(part));
        let rule = part as usize * STATUS_CODES + code.map_or(0, |code| code.index());
        loader.set(own.rule, slot, rule as u32);
        loader.set(own.is_defined, slot, code.is_some());
        loader.set(own.is_calibrated, slot, constants.is_some());
        let Some(constants) = constants else { return };
        let gain = f64::from(constants.adc_to_gev) * f64::from(crystal.intercalib);
        if gain != 0.0 {
            loader.set(own.log_gain, slot, gain.abs().log2());
            loader.set(own.gain_sign, slot, gain.signum());
        }
        let offset = f64::from(crystal.time_calib) + f64::from(constants.time_offset);
        loader.set(own.time_offset, slot, offset);
    }
}
