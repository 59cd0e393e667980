//! The energy stage's settings, status rules and crystal constants.

use fixed::types::I12F20;
use pulsegate_hdl::{Builder, Column, Format};

use super::{LOGARITHM, Parameters};
use crate::design::{Loader, index_format};
use crate::ecal::{Conditions, Crystal, Part, STATUS_CODES, Settings};

const PARTS: [Part; 2] = [Part::Barrel, Part::Endcap];

pub(super) struct Tables {
    pub channels: Column,
    pub is_phase2: Column,
    pub is_corrected: Column,
    pub weights_give_time: Column,

    pub dropped: Column,
    pub zeroed: Column,
    pub flag_bits: Column,
    pub log_laser_limits: [Column; 2],

    pub rule: Column,
    pub log_gain: Column,
    pub gain_sign: Column,
    pub time_offset: Column,
    pub is_defined: Column,
    pub is_calibrated: Column,
    pub out_of_range: Column,
}

impl Tables {
    pub fn declare(graph: &Builder, parameters: &Parameters) -> Self {
        let rules = PARTS.len() * STATUS_CODES;
        let [settings, rule, crystal] = [
            graph.settings("settings"),
            graph.table("rule", rules),
            graph.table("crystal", parameters.rows()),
        ];
        let flag = |table, name, text| graph.column(table, name, Format::BIT, text);
        // One bit more than a correction has, so that a limit can lie beyond them all.
        let limit = Format::signed(LOGARITHM.width.bits + 1, LOGARITHM.fraction);
        Self {
            channels: graph.column(
                settings,
                "channels",
                Format::unsigned(24, 0),
                "Crystals loaded",
            ),
            is_phase2: flag(settings, "is_phase2", "is_phase2"),
            is_corrected: flag(settings, "is_corrected", "mode is `corrected`"),
            weights_give_time: flag(
                settings,
                "weights_give_time",
                "Phase 2, corrected: neither list of weights is 0 or weighs the pedestal",
            ),
            dropped: flag(rule, "dropped", "The hit is excluded or killed"),
            zeroed: flag(rule, "zeroed", "The energy becomes 0"),
            flag_bits: graph.column(
                rule,
                "flag_bits",
                Format::unsigned(19, 0),
                "The flags that the hit starts with",
            ),
            log_laser_limits: [
                graph.column(
                    rule,
                    "log_laser_min",
                    limit,
                    "log2 of the lowest good laser correction",
                ),
                graph.column(rule, "log_laser_max", limit, "log2 of the highest"),
            ],
            rule: graph.column(
                crystal,
                "rule",
                index_format(rules),
                "The status code, plus 16 in the endcaps",
            ),
            log_gain: graph.column(
                crystal,
                "log_gain",
                LOGARITHM,
                "log2 of |adc_to_gev x intercalib|",
            ),
            gain_sign: graph.column(
                crystal,
                "gain_sign",
                Format::signed(2, 0),
                "That product's sign: -1, 0 or 1",
            ),
            time_offset: graph.column(
                crystal,
                "time_offset",
                Format::of::<I12F20>(),
                "time_calib + time_offset, ns",
            ),
            is_defined: flag(crystal, "is_defined", "The status code is below 16"),
            is_calibrated: flag(
                crystal,
                "is_calibrated",
                "The laser region and the part are known",
            ),
            out_of_range: flag(
                crystal,
                "out_of_range",
                "Some value did not fit: every result is imprecise",
            ),
        }
    }

    pub fn load_settings(&self, loader: &mut Loader, settings: &Settings, crystals: usize) {
        loader.set(self.channels, 0, crystals as u32);
        loader.set(self.is_phase2, 0, settings.is_phase2);
        loader.set(self.is_corrected, 0, settings.mode.is_corrected());
        loader.set(
            self.weights_give_time,
            0,
            settings.phase2_weights_give_time(),
        );
        for part in PARTS {
            let limits: [f32; 2] = settings.laser_limits(part).into();
            for (code, rule) in settings.status_table(part).into_iter().enumerate() {
                let row = part as usize * STATUS_CODES + code;
                loader.set(self.dropped, row, rule.dropped);
                loader.set(self.zeroed, row, rule.zeroed);
                loader.set(self.flag_bits, row, rule.flag_bits);
                for (column, limit) in self.log_laser_limits.into_iter().zip(limits) {
                    loader.set_clipped(column, row, f64::from(limit).max(0.0).log2());
                }
            }
        }
    }

    pub fn load_crystal(
        &self,
        loader: &mut Loader,
        slot: usize,
        crystal: &Crystal,
        settings: &Settings,
        conditions: &Conditions,
    ) {
        let (part, code) = (crystal.position.part(), crystal.status_code());
        let has_region = conditions
            .region(crystal.position.laser_region(settings.mode))
            .is_some();
        let constants = conditions.part(part).filter(|_| has_region);
        loader.set(
            self.rule,
            slot,
            (part as usize * STATUS_CODES + code.map_or(0, |code| code.index())) as u32,
        );
        loader.set(self.is_defined, slot, code.is_some());
        loader.set(self.is_calibrated, slot, constants.is_some());
        let Some(constants) = constants else { return };
        let gain = f64::from(constants.adc_to_gev) * f64::from(crystal.intercalib);
        if gain != 0.0 {
            loader.set(self.log_gain, slot, gain.abs().log2());
            loader.set(self.gain_sign, slot, gain.signum());
        }
        loader.set(
            self.time_offset,
            slot,
            f64::from(crystal.time_calib) + f64::from(constants.time_offset),
        );
    }
}
