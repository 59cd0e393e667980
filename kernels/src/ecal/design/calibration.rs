//! The energy stage, which any amplitude can go through: a crystal's status, its gain and its laser correction.

use pulsegate_hdl::{Builder, Format, Graph, Scaled, Value};

use super::input::Time;
use super::laser::LaserTables;
use super::tables::{Constants, Rule, Shared, Tables};
use super::{MANTISSA_FRACTION, Parameters, Setting, complement_if};
use crate::Status;
use crate::design::{DesignError, DesignParameters, Identity, Loader, status_bit};
use crate::ecal::RecoFlag;

const ENERGY: Format = Format::spanning(48, 23);

pub struct Calibration {
    energy: Tables,
    laser: LaserTables,
}

/// What the tables say of a slot.
pub struct Entry<'g> {
    pub identity: Identity<'g>,
    pub shared: Shared<Graph<'g>>,
    pub crystal: Constants<Graph<'g>>,
    pub rule: Rule<Graph<'g>>,
}

/// GeV for each ADC count, at an event's time.
pub struct Gain<'g> {
    /// The laser's measurements give none.
    pub is_unknown: Value<'g>,
    /// The laser correction is beyond its limits.
    pub is_poor: Value<'g>,
    pub magnitude: Scaled<'g>,
    /// With its sign, and 0 for a crystal whose energy is to be.
    mantissa: Value<'g>,
}

impl Calibration {
    pub fn declare(graph: &Builder, parameters: &Parameters) -> Self {
        Self {
            energy: Tables::declare(graph, parameters),
            laser: LaserTables::declare(graph, parameters),
        }
    }

    /// All but the crystals.
    pub fn load_shared(&self, loader: &mut Loader, setting: &Setting) -> Result<(), DesignError> {
        self.energy.load_settings(loader, setting);
        self.laser.load_regions(loader, setting);
        // Valid but not calibrated, these give `no_conditions`.
        for slot in setting.placement.gaps() {
            loader.set(self.energy.crystal.is_defined, slot, true);
        }
        loader.refuse_misfit("these settings")
    }

    /// `load_more` gets a crystal's slot and its position in the conditions. It loads the amplitude's own tables,
    /// and says whether something that the crystal shares did not fit.
    pub fn load_crystals(
        &self,
        loader: &mut Loader,
        setting: &Setting,
        load_more: impl Fn(&mut Loader, usize, usize) -> bool,
    ) {
        for (index, slot) in setting.placement.slots().enumerate() {
            let crystal = &setting.conditions.crystals()[index];
            self.energy.load_crystal(loader, slot, crystal, setting);
            self.laser.load_crystal(loader, slot, crystal, setting);
            let misfit = load_more(loader, slot, index) | loader.warn_of_misfit(crystal.position);
            loader.set(self.energy.crystal.out_of_range, slot, misfit);
        }
    }

    pub fn look_up<'g>(
        &self,
        graph: &'g Builder,
        parameters: &Parameters,
        slot: Value<'g>,
    ) -> Entry<'g> {
        let shared = self.energy.shared.get(graph);
        let identity = Identity::new(slot, shared.channels, parameters.rows());
        let crystal = self.energy.crystal.read(graph, identity.row);
        Entry {
            identity,
            shared,
            crystal,
            rule: self.energy.rule.read(graph, crystal.rule),
        }
    }

    pub fn gain<'g>(
        &self,
        graph: &'g Builder,
        parameters: &Parameters,
        entry: &Entry<'g>,
        time: Time<'g>,
    ) -> Gain<'g> {
        let Entry { crystal, rule, .. } = entry;
        let (row, is_corrected) = (entry.identity.row, entry.shared.is_corrected);
        let correction = graph.block(
            "laser",
            "The laser correction at the event's time, as a logarithm",
            || {
                self.laser
                    .correction(graph, parameters, row, time, is_corrected)
            },
        );
        let [lowest, highest] =
            [rule.log_laser_min, rule.log_laser_max].map(|limit| correction.logarithm - limit);
        let rounding = Format::signed(1, parameters.fraction() - 4);
        let is_near = graph.any([lowest, highest].map(|distance| !distance.overflows(rounding)));
        graph.flag((!correction.is_exact & is_near).named("correction_near_limit"));

        let magnitude = (correction.logarithm + crystal.log_gain).exp2(parameters.fraction());
        let signed = complement_if(graph, crystal.gain_sign.is_negative(), magnitude.mantissa);
        Gain {
            is_unknown: correction.is_unknown,
            is_poor: lowest.is_negative() | highest.gt(0),
            magnitude,
            mantissa: (crystal.gain_sign.equals(0) | rule.zeroed).select(0, signed),
        }
    }
}

impl<'g> Gain<'g> {
    pub fn energy(&self, graph: &'g Builder, amplitude: Scaled<'g>) -> Value<'g> {
        let product = Scaled {
            mantissa: (amplitude.mantissa * self.mantissa).floor(MANTISSA_FRACTION + 1),
            exponent: amplitude.exponent + self.magnitude.exponent,
        };
        let (energy, is_limited) = product.limit_quietly(ENERGY);
        graph.flag(is_limited.named("large_energy"));
        energy
    }
}

/// What has become of an input.
pub struct Verdict<'g> {
    pub is_invalid: Value<'g>,
    /// It is valid, and has all its conditions.
    pub is_usable: Value<'g>,
    /// Nor does its crystal's status drop it.
    pub is_kept: Value<'g>,
    pub imprecise: Value<'g>,
}

impl<'g> Verdict<'g> {
    /// The status and the flag bits, for an uncalibrated hit with these flags.
    pub fn words(
        &self,
        graph: &'g Builder,
        entry: &Entry<'g>,
        gain: &Gain<'g>,
        flags: Value<'g>,
    ) -> [Value<'g>; 2] {
        let status = graph.any([
            status_bit(self.is_invalid, Status::INVALID),
            status_bit(!self.is_invalid & !self.is_usable, Status::NO_CONDITIONS),
            status_bit(self.is_usable & !self.is_kept, Status::DROPPED),
            status_bit(self.imprecise, Status::IMPRECISE),
        ]);
        let flag_bits = self.is_usable.select(entry.rule.flag_bits, 0)
            | self
                .is_kept
                .select(hit_flags(graph, flags, gain.is_poor), 0);
        [status, flag_bits]
    }
}

/// CMSSW's flags, from those of an uncalibrated hit.
fn hit_flags<'g>(graph: &'g Builder, flags: Value<'g>, is_poor: Value<'g>) -> Value<'g> {
    let copied = (0..)
        .zip(RecoFlag::FROM_INPUT)
        .map(|(bit, flag)| (flags.bits(bit, 1), flag));
    let derived = [
        (flags.bits(0, 4).equals(0), RecoFlag::GOOD),
        (is_poor, RecoFlag::POOR_CALIB),
    ];
    let flags = copied.chain(derived);
    graph.any(flags.map(|(holds, flag)| holds.select(i64::from(flag.mask()), 0)))
}
