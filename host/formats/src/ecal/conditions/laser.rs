//! When the laser measured: `regions.csv`, and the dumps of `lava_db2txt`.

use pulsegate_kernels::ecal::{LASER_REGIONS, RegionTimes};

use super::Regions;
use super::crystals::Column;
use super::quantity::{Quantity, read_position};
use crate::conditions::Keyed;
use crate::text::{Table, each};
use crate::{Error, Folder, Result, Source};

pub(super) const REGION_COLUMNS: [&str; 7] = [
    "region",
    "laser_t1",
    "laser_t2",
    "laser_t3",
    "linear_t1",
    "linear_t2",
    "linear_t3",
];

pub(super) fn read_regions(source: Source) -> Result<Regions> {
    let rows = Keyed::read(source, REGION_COLUMNS, |row, [region, times @ ..]| {
        let number: usize = row.integer(region)?;
        if !(1..=LASER_REGIONS).contains(&number) {
            return Err(row.field_error(region, "is not from 1 to 92"));
        }
        let laser = each(|i| row.time(times[i]))?;
        let linear = each(|i| row.time(times[3 + i]))?;
        Ok((number, RegionTimes { laser, linear }))
    })?;
    Ok(std::array::from_fn(|index| rows.get(&(index + 1)).copied()))
}

/// One measurement of every crystal. Times are Unix seconds.
pub(super) struct LaserInterval {
    pub begin: u32,
    end: u32,
    middles: Vec<u32>,
    pub responses: Column,
}

impl LaserInterval {
    /// A dump has no linear times. They are the listed ones, or else the laser's.
    pub fn regions(&self, listed: &Regions) -> Regions {
        std::array::from_fn(|index| {
            let laser = [self.begin, self.middles[index], self.end].map(|t| u64::from(t) << 32);
            let linear = listed[index].map_or(laser, |times| times.linear);
            Some(RegionTimes { laser, linear })
        })
    }
}

/// Where one interval ends as the next begins, the later one holds.
pub(super) fn covering(intervals: &[LaserInterval], time: u64) -> Option<usize> {
    let seconds = (time >> 32) as u32;
    let begun = intervals.partition_point(|interval| interval.begin <= seconds);
    (begun.checked_sub(1)).filter(|&index| seconds <= intervals[index].end)
}

/// The intervals of the dumps in the topmost layer that has any, in order.
pub(super) fn read_dump(folder: &Folder) -> Result<Vec<LaserInterval>> {
    let mut intervals = Vec::new();
    for layer in folder.layers().iter().rev() {
        for file in layer.files("lava_db2txt") {
            read_intervals(Table::dump(file.open()?), &mut intervals)?;
        }
        if !intervals.is_empty() {
            break;
        }
    }
    intervals.sort_by_key(|interval| interval.begin);
    match intervals
        .windows(2)
        .find(|pair| pair[0].end > pair[1].begin)
    {
        Some(pair) => Err(folder.error(format!("laser intervals overlap at {}", pair[1].begin))),
        None => Ok(intervals),
    }
}

fn read_intervals(mut table: Table, intervals: &mut Vec<LaserInterval>) -> Result<()> {
    let is_marked = |table: &Table, mark: &str| table.text(0).eq_ignore_ascii_case(mark);
    let mut has_row = table.advance()?;
    while has_row {
        if !is_marked(&table, "T") {
            return Err(table.field_error(0, "is neither T nor P"));
        }
        let (line, mut times, mut first) = (table.line(), Vec::new(), 1);
        while has_row && times.len() <= 2 + LASER_REGIONS && (first == 1 || table.is_number(0)) {
            for column in std::mem::take(&mut first)..table.len() {
                times.push(table.integer::<u32>(column)?);
            }
            has_row = table.advance()?;
        }
        if times.len() != 2 + LASER_REGIONS || times[0] >= times[1] {
            let cause = "expected T, a begin, a later end and the times of 92 regions";
            return Err(Error::at_line(table.file(), line, cause));
        }
        let (mut rows, mut responses) = (Keyed::default(), Column::default());
        while has_row && is_marked(&table, "P") {
            let position = read_position(&table, 1)?;
            rows.insert_channel(&table, position, Quantity::Laser.read(&table, 2..5))?;
            has_row = table.advance()?;
        }
        responses.overlay(&rows);
        intervals.push(LaserInterval {
            begin: times[0],
            end: times[1],
            middles: times.split_off(2),
            responses,
        });
    }
    Ok(())
}
