//! `hits.csv` and `digis.csv`.

use std::cell::Cell;

use pulsegate_kernels::ecal::{DetId, Input, Samples, Signal, UncalibratedHit};

use crate::events::{EventColumns, TableEvents};
use crate::text::Table;
use crate::{EventReader, Result, Source};

pub(super) const HIT: [&str; 6] = [
    "amplitude",
    "amplitude_error",
    "jitter",
    "chi2",
    "aux",
    "flags",
];

/// The column `time` is needed unless the times come from elsewhere.
pub(super) fn open(source: Source, has_times: bool) -> Result<impl EventReader<Input>> {
    let names = ["event", "detid"];
    let table = Table::with_header(source, &names)?;
    let [_, detid] = table.columns(names)?;
    let samples = table.optional("samples")?;
    let hit = match samples {
        Some(_) => Default::default(),
        None if table.is_blank() => Default::default(),
        None if HIT.iter().any(|name| table.header().has(name)) => table.columns(HIT)?,
        None => {
            let cause = format!("ECAL input has the column samples, or {}", HIT.join(", "));
            return Err(table.header_error(cause));
        }
    };
    let time = table.optional("time")?;
    if time.is_none() && !has_times && !table.is_blank() {
        return Err(table.header_error("no column `time`; add it, or give --event-times"));
    }
    let columns = EventColumns::find(&table, time)?;
    let is_surely_hex = Cell::new(false);
    let item = move |row: &Table| {
        let signal = match samples {
            Some(samples) => {
                let words: Samples = row.words(samples)?;
                refuse_decimal(row, samples, &words, &is_surely_hex)?;
                Signal::Digi(words)
            }
            None => Signal::Hit(UncalibratedHit {
                amplitude: row.float(hit[0])?,
                amplitude_error: row.float(hit[1])?,
                jitter: row.float(hit[2])?,
                chi2: row.float(hit[3])?,
                aux: row.integer(hit[4])?,
                flags: row.integer(hit[5])?,
            }),
        };
        let detid = read_detid(row, detid)?;
        Ok(Input { detid, signal })
    };
    TableEvents::new(table, columns, samples.is_some(), item)
}

/// Decimal samples would pass for hex. They have no letter and no leading zero, and are either short or too
/// large for 14 bits.
fn refuse_decimal(
    row: &Table,
    column: usize,
    words: &[u16],
    is_surely_hex: &Cell<bool>,
) -> Result<()> {
    let texts = || row.text(column).split_whitespace();
    if is_surely_hex.get() || texts().next().is_none() {
        return Ok(());
    }
    is_surely_hex.set(texts().any(|text| {
        text.contains(char::is_alphabetic) || (text.len() > 1 && text.starts_with('0'))
    }));
    let is_odd = texts().any(|text| text.len() < 4) || words.iter().all(|word| word >> 14 != 0);
    match is_odd && !is_surely_hex.get() {
        true => Err(row.field_error(
            column,
            "looks decimal; write each sample as four hex digits",
        )),
        false => Ok(()),
    }
}

pub(super) fn read_detid(row: &Table, column: usize) -> Result<DetId> {
    row.detid(column, |id| DetId(id).position().is_some())
        .map(DetId)
}
