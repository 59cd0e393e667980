//! Calibration constants, by crystal, laser region and part.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{
    CRYSTALS, Correlations, CrystalPulse, GAINS, LASER_REGIONS, Mode, Noise, PHASE1_SAMPLES, Part,
    Position, PulseSet, PulseTables, StatusCode,
};
use crate::conditions::{SlotTable, require_finite};
use crate::{ConditionsError, Slot};

/// All that is known of one crystal.
#[derive(Clone, Debug, PartialEq)]
pub struct Crystal {
    pub position: Position,
    pub intercalib: f32,
    /// ns.
    pub time_calib: f32,
    /// The status code in bits 4 to 0.
    pub channel_status: u16,
    /// The response at the region's three laser times.
    pub laser: [f32; 3],
    /// The response at the region's three linear times.
    pub linear: [f32; 3],
    pub laser_ref: f32,
    pub laser_alpha: f32,
    /// Only Phase 1 digis need it.
    pub front_end: Option<FrontEnd>,
}

impl Crystal {
    /// `None` for the undefined codes 16 to 31.
    pub(crate) fn status_code(&self) -> Option<StatusCode> {
        StatusCode::new(self.channel_status as u8 & 31)
    }

    /// ns, from a jitter in sample periods.
    #[inline]
    pub(crate) fn time(&self, jitter: f32, period: f64, part: PartConstants) -> f32 {
        (f64::from(jitter) * period + f64::from(self.time_calib) + f64::from(part.time_offset))
            as f32
    }

    /// Whether the laser and the linear response hold only near their times. A table that has a
    /// constant for either fills the times in with anything.
    pub(crate) fn responses_age(&self, times: &RegionTimes) -> [bool; 2] {
        let is_constant =
            self.linear == [self.linear[0]; 3] || times.linear == [times.linear[0]; 3];
        [times.laser != [0; 3], !is_constant]
    }
}

/// A crystal's Phase 1 amplifiers. Pedestals are in ADC counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FrontEnd {
    pub mean_x12: f32,
    pub mean_x6: f32,
    pub mean_x1: f32,
    pub gain12_over6: f32,
    pub gain6_over1: f32,
    pub weight_group: u32,
}

impl FrontEnd {
    #[inline]
    pub(crate) fn pedestals(&self) -> [f32; GAINS] {
        [self.mean_x12, self.mean_x6, self.mean_x1]
    }

    /// What turns each gain's counts into those of the highest.
    #[inline]
    pub(crate) fn ratios(&self) -> [f32; GAINS] {
        [1.0, self.gain12_over6, self.gain6_over1 * self.gain12_over6]
    }
}

/// One matrix of the Phase 1 weights method.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Weights {
    pub amplitude: [f64; PHASE1_SAMPLES],
    pub pedestal: [f64; PHASE1_SAMPLES],
    pub time: [f64; PHASE1_SAMPLES],
}

#[derive(Clone, Debug, PartialEq)]
pub struct WeightGroup {
    pub id: u32,
    /// For digis without a gain switch, then for those with one.
    pub matrices: [Weights; 2],
}

/// When a region was measured, encoded like an event's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegionTimes {
    pub laser: [u64; 3],
    pub linear: [u64; 3],
}

/// What the barrel's, or the endcaps', crystals share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PartConstants {
    pub adc_to_gev: f32,
    /// ns.
    pub time_offset: f32,
}

/// A checked set of crystals, with the tables that they refer to.
#[derive(Clone, Debug, PartialEq)]
pub struct Conditions {
    crystals: Vec<Crystal>,
    slots: SlotTable,
    regions: [Option<RegionTimes>; LASER_REGIONS],
    parts: [Option<PartConstants>; 2],
    weight_groups: Vec<WeightGroup>,
    pulse_tables: Arc<PulseTables>,
    pulse_sets: Vec<PulseSet>,
    /// By slot. Empty unless the multifit's tables were added.
    noise: Vec<Option<Noise>>,
}

impl Conditions {
    /// `regions` starts with region 1, and `parts` with the barrel. Refuses a crystal or group given
    /// twice, and any number that is not finite.
    pub fn new(
        mut crystals: Vec<Crystal>,
        regions: [Option<RegionTimes>; LASER_REGIONS],
        parts: [Option<PartConstants>; 2],
        mut weight_groups: Vec<WeightGroup>,
    ) -> Result<Self, ConditionsError> {
        crystals.sort_by_key(|crystal| crystal.position);
        let mut slots = SlotTable::new(CRYSTALS);
        for (slot, crystal) in crystals.iter().enumerate() {
            validate(crystal)?;
            if !slots.insert(crystal.position.dense_index(), slot) {
                return Err(ConditionsError::new(crystal.position, "is given twice"));
            }
        }
        for (name, part) in ["EB", "EE"].iter().zip(parts) {
            let Some(part) = part else { continue };
            require_finite(name, &[("adc_to_gev", &[part.adc_to_gev])])?;
            require_finite(name, &[("time_offset", &[part.time_offset])])?;
        }
        weight_groups.sort_by_key(|group| group.id);
        for (position, group) in weight_groups.iter().enumerate() {
            let subject = format!("weight group {}", group.id);
            let rows = group
                .matrices
                .iter()
                .flat_map(|m| [m.amplitude, m.pedestal, m.time]);
            if rows.flatten().any(|weight| !weight.is_finite()) {
                return Err(ConditionsError::new(subject, "a weight is not finite"));
            }
            if position > 0 && weight_groups[position - 1].id == group.id {
                return Err(ConditionsError::new(subject, "is given twice"));
            }
        }
        Ok(Self {
            crystals,
            slots,
            regions,
            parts,
            weight_groups,
            pulse_tables: Arc::default(),
            pulse_sets: Vec::new(),
            noise: Vec::new(),
        })
    }

    /// Adds what the multifit needs. A crystal whose group is not in its table has no noise.
    pub fn with_pulses(
        mut self,
        tables: Arc<PulseTables>,
        mut of: impl FnMut(Position) -> Option<CrystalPulse>,
    ) -> Result<Self, ConditionsError> {
        let (mut known, mut sets) = (BTreeMap::new(), Vec::new());
        let noise = self.crystals.iter().map(|&Crystal { position, .. }| {
            let (own, part) = (of(position)?, position.part());
            let (rms, groups) = (own.rms, [own.shape_group, own.covariance_group]);
            let set = *known.entry((part as usize, groups)).or_insert_with(|| {
                sets.push(tables.set(part, groups)?);
                Some(sets.len() - 1)
            });
            Some(Noise { rms, set: set? })
        });
        self.noise = noise.collect();
        sets.iter().try_for_each(PulseSet::validate)?;
        let is_valid = |rms: &f32| (0.0..f32::INFINITY).contains(rms);
        for (crystal, noise) in self.crystals.iter().zip(&self.noise) {
            if noise.is_some_and(|own| !own.rms.iter().all(is_valid)) {
                let problem = "an RMS is negative or not finite";
                return Err(ConditionsError::new(crystal.position, problem));
            }
        }
        (self.pulse_tables, self.pulse_sets) = (tables, sets);
        Ok(self)
    }

    /// Those in use.
    pub fn pulse_sets(&self) -> &[PulseSet] {
        &self.pulse_sets
    }

    /// Of the crystal at this position in [`Self::crystals`].
    #[inline]
    pub fn noise(&self, slot: usize) -> Option<&Noise> {
        self.noise.get(slot)?.as_ref()
    }

    /// CMSSW gives the endcaps the barrel's at gain 6.
    pub(crate) fn correlations(&self, part: Part, gain: usize, mode: Mode) -> &Correlations {
        let part = if gain == 1 && !mode.is_corrected() {
            Part::Barrel
        } else {
            part
        };
        &self.pulse_tables.correlations[part as usize][gain]
    }

    pub(crate) fn sample_mask(&self, part: Part) -> u16 {
        self.pulse_tables.sample_masks[part as usize]
    }

    /// ns. It is constant beyond the table's ends.
    pub(crate) fn time_shift(&self, part: Part, amplitude: f64) -> f64 {
        let points = &self.pulse_tables.time_bias[part as usize];
        let next = points.partition_point(|&[known, _]| f64::from(known) <= amplitude);
        match [points.get(next.wrapping_sub(1)), points.get(next)]
            .map(|point| point.map(|point| point.map(f64::from)))
        {
            [Some([from, early]), Some([to, late])] => {
                early + (late - early) * (amplitude - from) / (to - from)
            }
            [Some([_, shift]), None] | [None, Some([_, shift])] => shift,
            [None, None] => 0.0,
        }
    }

    /// By slot.
    pub fn crystals(&self) -> &[Crystal] {
        &self.crystals
    }

    /// With the same crystals in the same order, whose numbers are other finite ones.
    pub(super) fn with_crystals(&self, crystals: Vec<Crystal>) -> Self {
        Self {
            crystals,
            ..self.clone()
        }
    }

    pub(crate) fn detids(&self) -> Vec<u32> {
        let crystals = self.crystals.iter();
        crystals.map(|crystal| crystal.position.detid().0).collect()
    }

    pub(crate) fn slot(&self, position: Position) -> Option<Slot> {
        self.slots.get(position.dense_index())
    }

    /// The times of a region, numbered from 1.
    pub fn region(&self, region: usize) -> Option<&RegionTimes> {
        self.regions.get(region.checked_sub(1)?)?.as_ref()
    }

    pub fn part(&self, part: Part) -> Option<PartConstants> {
        self.parts[part as usize]
    }

    /// In ascending order of id. Some may be unused.
    pub fn weight_groups(&self) -> &[WeightGroup] {
        &self.weight_groups
    }

    /// The position of a front end's group in [`Self::weight_groups`], if that group is known.
    pub(crate) fn weight_group_index(&self, front_end: &FrontEnd) -> Option<usize> {
        self.weight_groups
            .binary_search_by_key(&front_end.weight_group, |group| group.id)
            .ok()
    }
}

fn validate(crystal: &Crystal) -> Result<(), ConditionsError> {
    let front_end = crystal.front_end.map_or([0.0; 5], |f| {
        [
            f.mean_x12,
            f.mean_x6,
            f.mean_x1,
            f.gain12_over6,
            f.gain6_over1,
        ]
    });
    require_finite(
        crystal.position,
        &[
            ("intercalib", &[crystal.intercalib]),
            ("time_calib", &[crystal.time_calib]),
            ("a laser response", &crystal.laser),
            ("a linear response", &crystal.linear),
            ("laser_ref", &[crystal.laser_ref]),
            ("laser_alpha", &[crystal.laser_alpha]),
            ("a pedestal or gain ratio", &front_end),
        ],
    )
}
