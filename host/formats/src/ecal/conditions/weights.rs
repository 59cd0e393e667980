//! The Phase 1 weights: `weights.csv`, or CMSSW's six text files.

use pulsegate_kernels::ecal::{PHASE1_SAMPLES, WeightGroup, Weights};
use pulsegate_kernels::find_name;

use crate::conditions::{Keyed, Layer};
use crate::text::{Table, each};
use crate::{Error, Folder, Result, Source};

pub(super) const WEIGHT_COLUMNS: [&str; 13] = [
    "weight_group",
    "gain_switch",
    "quantity",
    "w0",
    "w1",
    "w2",
    "w3",
    "w4",
    "w5",
    "w6",
    "w7",
    "w8",
    "w9",
];
pub(super) const QUANTITIES: [&str; 3] = ["amplitude", "pedestal", "time"];

/// By group, gain switch and quantity.
type Rows = Keyed<(u32, usize, usize), [f64; PHASE1_SAMPLES]>;

/// No groups if the folder has no weights, which only Phase 1 digis need.
pub(super) fn read(folder: &Folder) -> Result<Vec<WeightGroup>> {
    for layer in folder.layers().iter().rev() {
        if let Some(source) = layer.find("weights.csv")? {
            let file = source.name().to_owned();
            return groups(&read_csv(source)?, &file);
        }
        for set in ["CMS", "TB"] {
            let first = format!("ampWeights_{set}.txt");
            if layer.files(&first).next().is_some() {
                return groups(&read_texts(layer, set)?, &layer.path.display().to_string());
            }
        }
    }
    Ok(Vec::new())
}

fn read_csv(source: Source) -> Result<Rows> {
    Rows::read(source, WEIGHT_COLUMNS, |row, columns| {
        let [group, switch, quantity, weights @ ..] = columns;
        let quantity = find_name("quantity", row.text(quantity), &QUANTITIES);
        let quantity = quantity.map_err(|cause| row.error(cause))?;
        let key = match row.integer(switch)? {
            switched @ 0..2 => (row.integer(group)?, switched, quantity),
            _ => return Err(row.field_error(switch, "is neither 0 nor 1")),
        };
        Ok((key, each(|i| row.finite(weights[i]))?))
    })
}

/// Each file holds one row of one matrix, with a line for each group from 1.
fn read_texts(layer: &Layer, set: &str) -> Result<Rows> {
    let mut rows = Rows::default();
    for (switched, infix) in ["", "AfterGainSwitch"].iter().enumerate() {
        for (quantity, prefix) in ["amp", "ped", "time"].iter().enumerate() {
            let name = format!("{prefix}Weights{infix}_{set}.txt");
            let missing = || Error::in_file(layer.path.display(), format!("{name} is missing"));
            let mut table = Table::dump(layer.find(&name)?.ok_or_else(missing)?);
            let mut group = 0;
            while table.advance()? {
                group += 1;
                let weights = each(|i| table.finite(i))?;
                rows.insert(&table, (group, switched, quantity), weights)?;
            }
        }
    }
    Ok(rows)
}

fn groups(rows: &Rows, file: &str) -> Result<Vec<WeightGroup>> {
    let mut ids: Vec<u32> = rows.iter().map(|(&(id, ..), _)| id).collect();
    ids.dedup();
    let matrix = |id, switched| {
        let [amplitude, pedestal, time] = each(|quantity| {
            rows.get(&(id, switched, quantity)).copied().ok_or_else(|| {
                let row = format!("{} row for gain_switch {switched}", QUANTITIES[quantity]);
                Error::in_file(file, format!("weight group {id} has no {row}"))
            })
        })?;
        Ok(Weights {
            amplitude,
            pedestal,
            time,
        })
    };
    let group =
        |id| each(|switched| matrix(id, switched)).map(|matrices| WeightGroup { id, matrices });
    ids.into_iter().map(group).collect()
}
