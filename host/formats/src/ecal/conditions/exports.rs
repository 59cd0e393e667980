//! The tables of `conddb_dumper` and their kin, which have no header and are known by their file names.

use std::collections::BTreeMap;
use std::path::Path;

use pulsegate_kernels::ecal::Position;

use super::crystals::{Quantity, Values, read_position};
use crate::folder::{Keyed, Layer, about};
use crate::text::{Table, each, folded};
use crate::{Result, Source};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Export {
    Crystals(Quantity),
    AdcToGev,
    TimeOffset,
    LaserDump,
}

/// The first of these words in a file's name, without case and punctuation, tells what it holds.
const WORDS: [(&str, Export); 15] = [
    ("intercalib", Export::Crystals(Quantity::Intercalib)),
    ("timecalib", Export::Crystals(Quantity::TimeCalib)),
    ("channelstatus", Export::Crystals(Quantity::Status)),
    ("laseralpha", Export::Crystals(Quantity::LaserAlpha)),
    ("laserref", Export::Crystals(Quantity::LaserRef)),
    ("apdpnratiosref", Export::Crystals(Quantity::LaserRef)),
    ("laserratios", Export::Crystals(Quantity::Laser)),
    ("apdpnratios", Export::Crystals(Quantity::Laser)),
    ("linearcorrections", Export::Crystals(Quantity::Linear)),
    ("pedestals", Export::Crystals(Quantity::Pedestals)),
    ("gainratios", Export::Crystals(Quantity::GainRatios)),
    ("adctogev", Export::AdcToGev),
    ("timeoffset", Export::TimeOffset),
    ("laserdump", Export::LaserDump),
    ("lava", Export::LaserDump),
];

pub(super) fn files(layer: &Layer) -> impl Iterator<Item = (Export, &Path)> {
    layer.files.iter().filter_map(|(name, path)| {
        let is_table = [".txt", ".dat", ".csv", ".tsv"]
            .iter()
            .any(|end| name.ends_with(end));
        let name = folded(name);
        let (_, export) = WORDS
            .iter()
            .find(|(word, _)| is_table && name.contains(word))?;
        Some((*export, path.as_path()))
    })
}

pub(super) fn read_crystals(layer: &Layer) -> Result<BTreeMap<Quantity, Keyed<Position, Values>>> {
    let mut tables = BTreeMap::<_, Keyed<_, _>>::new();
    for (export, path) in files(layer) {
        let Export::Crystals(quantity) = export else {
            continue;
        };
        // Pedestals alternate with their RMS.
        let step = if quantity == Quantity::Pedestals {
            2
        } else {
            1
        };
        let width = step * quantity.columns().len();
        let (rows, mut table) = (
            tables.entry(quantity).or_default(),
            Table::dump(Source::open_table(path)?),
        );
        // `1 50 1` is a crystal with z first and with z last, so only the file's name can tell.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let z_first = folded(&name).starts_with("eelaseralpha");
        let mut fields = None;
        while table.advance()? {
            // The layout is told from the number of fields, so a short row must not pass for another.
            let expected = *fields.get_or_insert(table.len());
            if table.len() != expected {
                let count = table.len();
                return Err(
                    table.error(format!("{count} fields, but the first row has {expected}"))
                );
            }
            let (position, first) = locate(&table, width, z_first)?;
            let values = quantity.read(&table, (first..first + width).step_by(step));
            about(
                position,
                values.and_then(|v| rows.insert(&table, position, v)),
            )?;
        }
    }
    Ok(tables)
}

/// A row's crystal, and where its `width` values begin.
fn locate(row: &Table, width: usize, z_first: bool) -> Result<(Position, usize)> {
    let (position, first) = match row.len().saturating_sub(width) {
        1 => (Some(read_position(row, 0)?), 1),
        2 => (Position::barrel(row.integer(0)?, row.integer(1)?), 2),
        3 if z_first => {
            let [z, x, y] = each(|column| row.integer(column))?;
            (Position::endcap(x, y, z), 3)
        }
        3 | 4 => (at_coordinates(each(|column| row.integer(column))?), 3),
        _ => return Err(row.error(format!("expected x, y, z, {width} values and the detid"))),
    };
    let position = position.ok_or_else(|| row.error("there is no crystal at these coordinates"))?;
    if row.len() == width + 4 && read_position(row, width + 3)? != position {
        return Err(row.field_error(width + 3, &format!("is not {position}")));
    }
    Ok((position, first))
}

/// `ieta iphi 0`, or `ix iy z`.
fn at_coordinates([x, y, z]: [i32; 3]) -> Option<Position> {
    match z {
        0 => Position::barrel(x, y),
        _ => Position::endcap(x, y, z),
    }
}
