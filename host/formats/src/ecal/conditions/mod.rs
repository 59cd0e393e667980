//! ECAL's calibration tables: this project's CSV files, and the experiment's exports over them.

mod crystals;
mod exports;
mod laser;
mod parts;
mod pulses;
mod quantity;
mod weights;
mod write;
mod xml;

use std::sync::{Arc, Mutex, PoisonError};

use pulsegate_kernels::Event;
use pulsegate_kernels::ecal::{
    Conditions, Crystal, FrontEnd, LASER_REGIONS, PartConstants, Position, RegionTimes, Settings,
    WeightGroup,
};

use crate::conditions::{Catalogue, Role};
use crate::{Calendar, Contents, Error, Folder, Recent, Result, Set};
use crystals::{Column, CrystalTables};
use laser::LaserInterval;
use pulses::Pulses;
use quantity::Quantity;

pub(super) use crystals::DeadCrystals;
pub(super) use quantity::read_position;
pub(super) use write::write;

type Regions = [Option<RegionTimes>; LASER_REGIONS];

/// One folder's tables. With a laser dump, they give other conditions in each of the dump's intervals.
struct Tables {
    folder: Folder,
    crystals: CrystalTables,
    regions: Option<Regions>,
    parts: [Option<PartConstants>; 2],
    weights: Vec<WeightGroup>,
    /// For the multifit.
    pulses: Option<Pulses>,
    laser: Vec<LaserInterval>,
    /// By laser interval.
    assembled: Mutex<Recent<usize, Result<Arc<Conditions>>>>,
}

/// The crystals of all the laser intervals that stay assembled.
const KEPT_CRYSTALS: u64 = 1 << 20;

pub(super) fn calendar(
    folder: &Folder,
    settings: &Settings,
    contents: Contents,
) -> Result<Calendar<Conditions>> {
    let needs_front_ends = contents.digis && !settings.is_phase2;
    let needs_linear = !settings.linear_corrections_optional;
    let is_multifit = settings.is_multifit();
    if is_multifit && contents.hits {
        return Err(Error::refused(
            "the multifit takes digis, and the input has hits; for those, set amplitude_method=weights",
        ));
    }
    let catalogue = Catalogue::open(folder, Role::Calibration, move |folder| {
        let tables = Tables::read(folder, needs_linear, is_multifit)?;
        if needs_front_ends || is_multifit {
            tables.with_front_ends()
        } else {
            Ok(tables)
        }
    })?;
    let listed = catalogue.clone();
    Ok(Calendar {
        sets: Box::new(move || {
            let sets = listed.all()?;
            sets.iter().map(|set| Tables::during(set, 0)).collect()
        }),
        varies: !catalogue.first()?.tables.laser.is_empty() || folder.varies(),
        lookup: Box::new(move |event| match catalogue.covering(event)? {
            Some(set) => Tables::covering(&set, event),
            None => Ok(None),
        }),
    })
}

impl Tables {
    fn read(folder: &Folder, needs_linear: bool, is_multifit: bool) -> Result<Self> {
        let laser = laser::read_dump(folder)?;
        let regions = folder.find("regions.csv")?.map(laser::read_regions);
        if regions.is_none() && laser.is_empty() {
            return Err(folder.lacks("regions.csv, or a laser dump,"));
        }
        let weights = weights::read(folder)?;
        Ok(Self {
            folder: folder.clone(),
            crystals: CrystalTables::read(
                folder,
                !laser.is_empty(),
                if is_multifit { 0 } else { weights.len() },
                needs_linear,
            )?,
            regions: regions.transpose()?,
            parts: parts::read(folder)?,
            weights,
            pulses: is_multifit.then(|| Pulses::read(folder)).transpose()?,
            laser,
            assembled: Mutex::new(Recent::new(KEPT_CRYSTALS)),
        })
    }

    /// Refuses tables that can serve no Phase 1 digi.
    fn with_front_ends(self) -> Result<Self> {
        if self.crystals.column(Quantity::Pedestals).is_none() {
            return Err(self.folder.lacks("frontend.csv, which digis need,"));
        }
        match self.weights.is_empty() && self.pulses.is_none() {
            true => Err(self.folder.lacks("weights.csv, which digis need,")),
            false => Ok(self),
        }
    }

    /// The conditions for an event, named after `set`. `None` if no laser interval covers it.
    fn covering(set: &Set<Self>, event: &Event) -> Result<Option<Set<Conditions>>> {
        let tables = &set.tables;
        let index = match event.time {
            _ if tables.laser.is_empty() => Some(0),
            time => time.and_then(|time| laser::covering(&tables.laser, time)),
        };
        index.map(|index| Self::during(set, index)).transpose()
    }

    /// The conditions in one of the laser's intervals.
    fn during(set: &Set<Self>, index: usize) -> Result<Set<Conditions>> {
        let tables = &set.tables;
        let mut assembled = (tables.assembled.lock()).unwrap_or_else(PoisonError::into_inner);
        let assembled = assembled.get_or_insert_with(index, || {
            let conditions = tables.assemble(index);
            let crystals = conditions
                .as_ref()
                .map_or(0, |conditions| conditions.crystals().len());
            (conditions.map(Arc::new), crystals.max(4096) as u64)
        });
        let name = match tables.laser.get(index) {
            Some(interval) => format!("{}@{}", set.name, interval.begin).into(),
            None => set.name.clone(),
        };
        Ok(Set {
            name,
            tables: assembled.clone()?,
        })
    }

    fn assemble(&self, interval: usize) -> Result<Conditions> {
        let interval = self.laser.get(interval);
        let laser = interval.map(|i| &i.responses);
        let laser = laser.or(self.crystals.column(Quantity::Laser));
        let positions = laser.into_iter().flat_map(Column::positions);
        let crystals = positions.filter_map(|position| self.crystal(position, laser?));
        let listed = self.regions.unwrap_or([None; LASER_REGIONS]);
        let regions = interval.map_or(listed, |interval| interval.regions(&listed));
        Conditions::new(
            crystals.collect(),
            regions,
            self.parts,
            self.weights.clone(),
        )
        .and_then(|conditions| match &self.pulses {
            Some(pulses) => {
                conditions.with_pulses(pulses.tables.clone(), |position| pulses.of(position))
            }
            None => Ok(conditions),
        })
        .map_err(|error| self.folder.error(error))
    }

    fn crystal(&self, position: Position, laser: &Column) -> Option<Crystal> {
        let get = |quantity| self.crystals.column(quantity)?.get(position);
        let front_end = || {
            let [mean_x12, mean_x6, mean_x1] = get(Quantity::Pedestals)?;
            let [gain12_over6, gain6_over1, _] = get(Quantity::GainRatios)?;
            Some(FrontEnd {
                mean_x12,
                mean_x6,
                mean_x1,
                gain12_over6,
                gain6_over1,
                weight_group: match self.crystals.column(Quantity::WeightGroup) {
                    Some(groups) => groups.get(position)?[0] as u32,
                    None => self.weights.first().map_or(0, |group| group.id),
                },
            })
        };
        let laser_ref = get(Quantity::LaserRef)?[0];
        Some(Crystal {
            position,
            intercalib: get(Quantity::Intercalib)?[0],
            time_calib: get(Quantity::TimeCalib)?[0],
            channel_status: get(Quantity::Status)?[0] as u16,
            laser: laser.get(position)?,
            linear: match self.crystals.column(Quantity::Linear) {
                Some(responses) => responses.get(position)?,
                None => [laser_ref; 3],
            },
            laser_ref,
            laser_alpha: get(Quantity::LaserAlpha)?[0],
            front_end: front_end(),
        })
    }
}
