//! The constants of the barrel and of the endcaps.

use pulsegate_kernels::ecal::PartConstants;
use pulsegate_kernels::find_name;

use super::xml;
use crate::conditions::Keyed;
use crate::text::{Table, each};
use crate::{Error, Folder, Result, Source};

pub(super) const PARTS: [&str; 2] = ["EB", "EE"];
pub(super) const PART_COLUMNS: [&str; 3] = ["subdet", "adc_to_gev", "time_offset"];

/// One constant of the two parts.
type Pair = [Option<f32>; 2];

pub(super) fn read(folder: &Folder) -> Result<[Option<PartConstants>; 2]> {
    let (mut scales, mut offsets) = (None, None);
    for layer in folder.layers() {
        if let Some(source) = layer.find("global.csv")? {
            [scales, offsets] = read_csv(source)?.map(Some);
        }
        for (table, pair) in [
            ("EcalADCToGeVConstant", &mut scales),
            ("EcalTimeOffsetConstant", &mut offsets),
        ] {
            *pair = layer.find(table)?.map(read_export).transpose()?.or(*pair);
        }
    }
    let lacks = |name| folder.lacks(format!("global.csv, or an export of {name},"));
    let scales = scales.ok_or_else(|| lacks("adc_to_gev"))?;
    let offsets = offsets.ok_or_else(|| lacks("time_offset"))?;
    Ok([0, 1].map(|part| {
        Some(PartConstants {
            adc_to_gev: scales[part]?,
            time_offset: offsets[part]?,
        })
    }))
}

pub(super) fn part(row: &Table, column: usize) -> Result<usize> {
    find_name("subdet", row.text(column), &PARTS).map_err(|cause| row.error(cause))
}

fn read_csv(source: Source) -> Result<[Pair; 2]> {
    let rows = Keyed::read(source, PART_COLUMNS, |row, [subdet, constants @ ..]| {
        Ok((
            part(row, subdet)?,
            each::<f32, 2>(|i| row.finite(constants[i]))?,
        ))
    })?;
    Ok([0, 1].map(|i| [0, 1].map(|part| rows.get(&part).map(|row| row[i]))))
}

/// `EB= value  EE= value`.
fn read_export(mut source: Source) -> Result<Pair> {
    if xml::is_xml(&mut source)? {
        return xml::read_pair(source);
    }
    let mut table = Table::dump(source).with_equals_as_blanks();
    let mut values = Keyed::default();
    while table.advance()? {
        for column in (0..table.len()).step_by(2) {
            let part = find_name("part", table.text(column), &PARTS).map_err(|e| table.error(e))?;
            values.insert(&table, part, table.finite::<f32>(column + 1)?)?;
        }
    }
    match [0, 1].map(|part| values.get(&part).copied()) {
        [None, None] => Err(Error::in_file(
            table.file(),
            "expected `EB= value  EE= value`",
        )),
        pair => Ok(pair),
    }
}
