//! Writes conditions as this project's CSV files. The multifit's tables are taken to be the stock ones.

use std::path::Path;

use pulsegate_kernels::ecal::{Conditions, LASER_REGIONS, Part};

use super::laser::REGION_COLUMNS;
use super::parts::{PART_COLUMNS, PARTS};
use super::pulses::RMS;
use super::quantity::{FILES, Quantity};
use super::weights::{QUANTITIES, WEIGHT_COLUMNS};
use crate::{Result, TableWriter};

pub(in crate::ecal) fn write(conditions: &Conditions, folder: &Path) -> Result<()> {
    let [crystals, front_ends] = FILES.map(|(file, quantities)| {
        let names = quantities.iter().flat_map(|quantity| quantity.columns());
        let has_noise =
            quantities.contains(&Quantity::Pedestals) && !conditions.pulse_sets().is_empty();
        let names = names.chain(RMS.iter().filter(|_| has_noise));
        let names: Vec<&str> = ["detid"].iter().chain(names).copied().collect();
        TableWriter::plain(&folder.join(file), &names)
    });
    let (mut crystals, mut front_ends) = (crystals?, front_ends?);
    for (slot, crystal) in conditions.crystals().iter().enumerate() {
        let detid = crystal.position.detid().0;
        crystals
            .integer(detid)
            .reals([crystal.intercalib, crystal.time_calib]);
        crystals
            .integer(crystal.channel_status)
            .reals(crystal.laser);
        crystals
            .reals([crystal.laser_ref, crystal.laser_alpha])
            .reals(crystal.linear)
            .end_row()?;
        if let Some(end) = crystal.front_end {
            front_ends
                .integer(detid)
                .reals([end.mean_x12, end.mean_x6, end.mean_x1]);
            front_ends.reals([end.gain12_over6, end.gain6_over1]);
            let rms = conditions.noise(slot).into_iter().flat_map(|own| own.rms);
            front_ends.integer(end.weight_group).reals(rms).end_row()?;
        }
    }

    let mut regions = TableWriter::plain(&folder.join("regions.csv"), &REGION_COLUMNS)?;
    for (region, times) in (1..=LASER_REGIONS).filter_map(|r| Some((r, conditions.region(r)?))) {
        regions.integer(region);
        for &time in times.laser.iter().chain(&times.linear) {
            regions.integer(time);
        }
        regions.end_row()?;
    }

    let mut parts = TableWriter::plain(&folder.join("global.csv"), &PART_COLUMNS)?;
    for (name, part) in PARTS.into_iter().zip([Part::Barrel, Part::Endcap]) {
        if let Some(constants) = conditions.part(part) {
            parts
                .text(name)
                .reals([constants.adc_to_gev, constants.time_offset])
                .end_row()?;
        }
    }

    let mut weights = TableWriter::plain(&folder.join("weights.csv"), &WEIGHT_COLUMNS)?;
    for group in conditions.weight_groups() {
        for (switched, m) in group.matrices.iter().enumerate() {
            let rows = [m.amplitude, m.pedestal, m.time];
            for (name, row) in QUANTITIES.into_iter().zip(rows) {
                weights.integer(group.id).integer(switched).text(name);
                weights.reals(row).end_row()?;
            }
        }
    }
    [crystals, front_ends, regions, parts, weights]
        .into_iter()
        .try_for_each(TableWriter::finish)
}
