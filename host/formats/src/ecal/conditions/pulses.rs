//! The multifit's tables, with each crystal's noise and groups.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use pulsegate_kernels::ecal::{
    COVARIANCE_ENTRIES, CrystalPulse, PEAK, PHASE1_SAMPLES, Position, PulseTables, SHAPE_SAMPLES,
};

use super::exports;
use super::parts::{PARTS, part};
use super::quantity::{Quantity, read_position};
use crate::conditions::Keyed;
use crate::text::{Table, each};
use crate::{Error, Folder, Result, Source};

pub(super) const RMS: [&str; 3] = ["rms_x12", "rms_x6", "rms_x1"];
pub(super) const GROUPS: [&str; 2] = ["shape_group", "covariance_group"];
const GAINS: [u32; 3] = [12, 6, 1];

/// The experiment's exports that are not read, each with the file that takes its place.
const UNREAD: [(&str, &str); 3] = [
    ("EcalSamplesCorrelation", "noise_correlations.csv"),
    ("EcalTimeBiasCorrections", "time_bias.csv"),
    ("EcalSampleMask", "the column sample_mask of global.csv"),
];

pub(super) struct Pulses {
    pub tables: Arc<PulseTables>,
    rms: BTreeMap<Position, [f32; 3]>,
    /// Of the shapes and of the covariances. `None` where every crystal has its part's.
    groups: [Option<BTreeMap<Position, u32>>; 2],
}

fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|n| format!("{prefix}{n}")).collect()
}

fn triangle() -> impl Iterator<Item = (usize, usize)> {
    (0..SHAPE_SAMPLES).flat_map(|row| (0..=row).map(move |column| (row, column)))
}

/// A table with these keys and values, and the positions of both.
fn open(source: Source, keys: &[&str], values: &[String]) -> Result<(Table, Vec<usize>)> {
    let names = Vec::from_iter(
        keys.iter()
            .copied()
            .chain(values.iter().map(String::as_str)),
    );
    let table = Table::with_header(source, &names)?;
    let column = |name: &&str| {
        table
            .optional(name)?
            .ok_or_else(|| table.header_error(table.header().lacks(name, &names)))
    };
    let columns = names.iter().map(column).collect::<Result<_>>()?;
    Ok((table, columns))
}

fn shape(row: &Table, column: impl Fn(usize) -> usize) -> Result<[f32; SHAPE_SAMPLES]> {
    let shape = each(|n| row.finite(column(n)))?;
    match shape[PEAK] > 0.0 {
        true => Ok(shape),
        false => Err(row.field_error(column(PEAK), "is the peak, h2, and must be above 0")),
    }
}

fn by_group<const N: usize>(
    source: Source,
    (key, names): (&str, &[String]),
    read: impl Fn(&Table, &[usize]) -> Result<[f32; N]>,
) -> Result<BTreeMap<u32, [f32; N]>> {
    let (mut table, columns) = open(source, &[key], names)?;
    let entry = |row: &Table| Ok((row.integer(columns[0])?, read(row, &columns[1..])?));
    Keyed::of(&mut table, entry).map(Keyed::into_map)
}

impl Pulses {
    pub fn read(folder: &Folder) -> Result<Self> {
        if let Some((entry, instead)) = UNREAD
            .iter()
            .find_map(|(name, instead)| Some((folder.entry(name)?, instead)))
        {
            let cause = format!(
                "is not read, and the multifit would go without it; give its numbers as {instead}, and --ignore it"
            );
            return Err(Error::in_file(entry.path.display(), cause));
        }
        let mut tables = PulseTables::default();
        if let Some(source) = folder.find("pulse_shapes.csv")? {
            let names = numbered("h", SHAPE_SAMPLES);
            tables.shapes = by_group(source, (GROUPS[0], &names), |row, columns| {
                shape(row, |n| columns[n])
            })?;
        }
        if let Some(source) = folder.find("pulse_covariances.csv")? {
            let names = Vec::from_iter(triangle().map(|(row, column)| format!("v{row}_{column}")));
            tables.covariances = by_group(source, (GROUPS[1], &names), |row, columns| {
                each(|n| row.finite(columns[n]))
            })?;
        }
        if let Some(source) = folder.find("noise_correlations.csv")? {
            read_correlations(source, &mut tables)?;
        }
        if let Some(source) = folder.find("time_bias.csv")? {
            read_time_bias(source, &mut tables)?;
        }
        if let Some(source) = folder.find("global.csv")? {
            read_masks(source, &mut tables)?;
        }

        let mut pulses = Self {
            tables: Arc::default(),
            rms: BTreeMap::new(),
            groups: [None, None],
        };
        let mut gap = None;
        for layer in folder.layers() {
            if let Some(source) = layer.find("frontend.csv")? {
                gap = pulses.read_front_ends(source)?;
            }
            for file in layer.files("EcalPedestals") {
                let mut rows = Keyed::default();
                exports::read_file(file, Quantity::Noise, &mut rows)?;
                pulses.rms.extend(rows.into_map());
            }
            for file in layer.files("EcalPulseShapes") {
                let rows = exports::read_wide(file, SHAPE_SAMPLES, |row, first| {
                    shape(row, |n| first + n)
                })?;
                regroup(&rows, &mut tables.shapes, &mut pulses.groups[0]);
            }
            for file in layer.files("EcalPulseCovariances") {
                let places =
                    Vec::from_iter(triangle().map(|(row, column)| row * SHAPE_SAMPLES + column));
                let read = |row: &Table, first| {
                    each::<f32, COVARIANCE_ENTRIES>(|n| row.finite(first + places[n]))
                };
                let rows = exports::read_wide(file, SHAPE_SAMPLES * SHAPE_SAMPLES, read)?;
                regroup(&rows, &mut tables.covariances, &mut pulses.groups[1]);
            }
        }
        match gap {
            Some(gap) if pulses.rms.is_empty() => Err(gap),
            _ => Ok(Self {
                tables: Arc::new(tables),
                ..pulses
            }),
        }
    }

    /// Gives what to say if the file has no noise, and nothing else has either.
    fn read_front_ends(&mut self, source: Source) -> Result<Option<Error>> {
        let names = [&["detid"][..], &RMS, &GROUPS].concat();
        let mut table = Table::with_header(source, &names)?;
        let [detid] = table.columns(["detid"])?;
        let groups = each::<_, 2>(|n| table.optional(GROUPS[n]))?;
        let rms = match table.columns(RMS) {
            Err(gap) if RMS.iter().any(|name| table.header().has(name)) => return Err(gap),
            rms => rms,
        };
        let mut rows = Keyed::default();
        while table.advance()? {
            let position = read_position(&table, detid)?;
            let read = || {
                let noise = |columns: &[usize; 3]| Quantity::Noise.read(&table, *columns);
                let noise = rms.as_ref().ok().map(noise).transpose()?;
                let group = |column| table.integer::<u32>(column);
                Ok((noise, each::<_, 2>(|n| groups[n].map(group).transpose())?))
            };
            rows.insert_channel(&table, position, read())?;
        }
        self.rms = rows
            .iter()
            .filter_map(|(&position, (rms, _))| Some((position, (*rms)?)))
            .collect();
        let column = |n: usize| {
            rows.iter()
                .filter_map(move |(&position, (_, groups))| Some((position, groups[n]?)))
        };
        self.groups = [0, 1].map(|n| groups[n].map(|_| column(n).collect()));
        Ok(rms.err())
    }

    pub fn of(&self, position: Position) -> Option<CrystalPulse> {
        let [shape_group, covariance_group] = self.groups.each_ref().map(|groups| match groups {
            Some(groups) => groups.get(&position).copied(),
            None => Some(PulseTables::usual_group(position.part())),
        });
        Some(CrystalPulse {
            rms: *self.rms.get(&position)?,
            shape_group: shape_group?,
            covariance_group: covariance_group?,
        })
    }
}

/// Crystals with equal values share a new group, so that they share a design's tables too.
fn regroup<const N: usize>(
    rows: &Keyed<Position, [f32; N]>,
    table: &mut BTreeMap<u32, [f32; N]>,
    groups: &mut Option<BTreeMap<Position, u32>>,
) {
    let groups = groups.get_or_insert_default();
    let (mut known, mut unused) = (HashMap::new(), 1..);
    let taken = std::collections::BTreeSet::from_iter(table.keys().chain(groups.values()).copied());
    for (&position, values) in rows.iter() {
        let new = || {
            unused
                .find(|group| !taken.contains(group))
                .unwrap_or_default()
        };
        let group = *known.entry(values.map(f32::to_bits)).or_insert_with(new);
        table.insert(group, *values);
        groups.insert(position, group);
    }
}

fn read_correlations(source: Source, tables: &mut PulseTables) -> Result<()> {
    let values = numbered("r", PHASE1_SAMPLES);
    let (mut table, columns) = open(source, &["subdet", "gain"], &values)?;
    let rows = Keyed::of(&mut table, |row| {
        let gain: u32 = row.integer(columns[1])?;
        let gain = GAINS.iter().position(|&known| known == gain);
        let gain = gain.ok_or_else(|| row.field_error(columns[1], "is not 12, 6 or 1"))?;
        let correlations = each(|n| row.finite(columns[2 + n]))?;
        if PulseTables::factor(&correlations).is_none() {
            let cause = "no noise has these correlations: their matrix is not positive definite";
            return Err(row.error(cause));
        }
        Ok(((part(row, columns[0])?, gain), correlations))
    })?;
    let row = |part: usize, gain: usize| {
        let cause = || format!("has no row for {} at gain {}", PARTS[part], GAINS[gain]);
        let found = rows.get(&(part, gain)).copied();
        found.ok_or_else(|| Error::in_file(table.file(), cause()))
    };
    tables.correlations = each(|part| each(|gain| row(part, gain)))?;
    Ok(())
}

fn read_time_bias(source: Source, tables: &mut PulseTables) -> Result<()> {
    let (mut table, columns) = open(source, &["subdet", "amplitude", "shift"], &[])?;
    while table.advance()? {
        let points = &mut tables.time_bias[part(&table, columns[0])?];
        let point = each(|n| table.finite(columns[1 + n]))?;
        match points.last() {
            Some(&last) if last == point => {}
            Some(&[last, _]) if last >= point[0] => {
                return Err(table.field_error(
                    columns[1],
                    &format!("is not above {last}; the amplitudes must ascend"),
                ));
            }
            _ => points.push(point),
        }
    }
    match tables.time_bias.iter().all(Vec::is_empty) {
        true => Err(Error::in_file(
            table.file(),
            "has no rows; for no shift, remove it",
        )),
        false => Ok(()),
    }
}

fn read_masks(source: Source, tables: &mut PulseTables) -> Result<()> {
    let (mut table, columns) = open(source, &["subdet"], &[])?;
    let Some(column) = table.optional("sample_mask")? else {
        return Ok(());
    };
    let rows = Keyed::of(&mut table, |row| match row.integer(column)? {
        mask @ ..=PulseTables::ALL_SAMPLES => Ok((part(row, columns[0])?, mask)),
        _ => Err(row.field_error(column, "has more than ten bits")),
    })?;
    rows.iter()
        .for_each(|(&part, &mask)| tables.sample_masks[part] = mask);
    Ok(())
}
