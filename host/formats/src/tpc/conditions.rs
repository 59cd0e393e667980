//! The pads' gains, and the noisy pads.

use std::path::Path;

use pulsegate_kernels::tpc::{Conditions, GainCode, PADS_PER_SECTOR, Pad, SECTORS};

use super::ccdb;
use super::tables::{GAINS, NOISY_PADS};
use crate::conditions::about;
use crate::kind::Kind;
use crate::root::RootFile;
use crate::text::{Table, each};
use crate::{Error, Folder, Log, Result, Source, TableWriter};

/// Every table is optional.
pub(super) fn read_conditions(folder: &Folder) -> Result<Conditions> {
    let mut conditions = Conditions::default();
    if let Some(source) = folder.find(GAINS)? {
        let file = source.name().to_owned();
        let gains = read_gains(source)?;
        judge_gains(&gains, &file, folder.log())?;
        for (pad, gain) in gains {
            // A measured gain of 0 gives an infinite factor, which is held like any other above 2.
            let code = GainCode::new(gain.clamp(0.0, 2.0));
            let unfit = || Error::in_file(&file, format!("the gain of {pad} is not a number"));
            conditions.set_gain(pad, code.ok_or_else(unfit)?);
        }
    }
    if let Some(file) = folder.entry(NOISY_PADS) {
        let names = ["sector", "row", "pad"];
        let mut table = Table::with_header(file.open_even_if_empty()?, &names)?;
        let columns = table.columns(names)?;
        while table.advance()? {
            conditions.set_noisy(read_pad(&table, columns)?);
        }
    }
    super::links::read(folder, &mut conditions)?;
    Ok(conditions)
}

/// The factor of each pad that has one.
fn read_gains(mut source: Source) -> Result<Vec<(Pad, f32)>> {
    if Kind::of(&mut source)? == Kind::Root
        && let Some(measured) = ccdb::read_gains(&RootFile::open(source.seekable()?)?)?
    {
        source.row_counter().set(measured.len() as u64);
        return Ok(measured
            .into_iter()
            .map(|(pad, gain)| (pad, gain.recip()))
            .collect());
    }
    let names = ["sector", "row", "pad", "gain"];
    let mut table = Table::with_header(source, &names)?;
    let [place @ .., gain] = table.columns(names)?;
    let (mut gains, mut codes) = (Vec::new(), vec![None; SECTORS * PADS_PER_SECTOR]);
    while table.advance()? {
        let pad = read_pad(&table, place)?;
        let gain = about(pad, table.finite(gain))?;
        match codes[pad.sector() * PADS_PER_SECTOR + pad.index_in_sector()]
            .replace(GainCode::new(gain))
        {
            None => gains.push((pad, gain)),
            Some(earlier) if earlier == GainCode::new(gain) => {}
            Some(_) => return Err(table.error(format!("an earlier line gave {pad} another gain"))),
        }
    }
    Ok(gains)
}

/// A real map has a few factors above 2, and none above 5.
fn judge_gains(gains: &[(Pad, f32)], file: &str, log: &Log) -> Result<()> {
    const FEW: usize = 100;
    let outside = |limit: f32| {
        gains
            .iter()
            .filter(move |(_, gain)| gain.is_finite() && !(0.0..=limit).contains(gain))
    };
    let (odd, absurd) = (outside(2.0).count(), outside(20.0).count());
    let is_slip = absurd > FEW || 2 * absurd > gains.len() || (odd > FEW && 10 * odd > gains.len());
    if let Some((pad, gain)) = outside(2.0).next().filter(|_| is_slip) {
        let cause = format!(
            "{odd} gains lie outside 0 to 2, such as {gain} for {pad}; a gain is a factor, not a percentage"
        );
        return Err(Error::in_file(file, cause));
    }
    if let held @ 1.. = odd + gains.iter().filter(|(_, gain)| gain.is_infinite()).count() {
        log.warn_once(format_args!(
            "{file}: {held} gain(s) lie outside 0 to 2, and are held there as in O2"
        ));
    }
    Ok(())
}

pub(super) fn read_pad(table: &Table, columns: [usize; 3]) -> Result<Pad> {
    let [sector, row, pad] = each(|i| table.integer(columns[i]))?;
    Pad::new(sector, row, pad)
        .ok_or_else(|| table.error(format!("there is no sector {sector}, row {row}, pad {pad}")))
}

pub(super) fn write(conditions: &Conditions, folder: &Path) -> Result<()> {
    fn place(csv: &mut TableWriter, pad: Pad) -> &mut TableWriter {
        csv.integer(pad.sector())
            .integer(pad.row())
            .integer(pad.pad())
    }
    let mut gains = TableWriter::plain(
        &folder.join("pad_gain.csv"),
        &["sector", "row", "pad", "gain"],
    )?;
    let pads = (0..SECTORS).flat_map(Pad::in_sector);
    for pad in pads.filter(|&pad| conditions.gain(pad) != GainCode::UNIT) {
        place(&mut gains, pad)
            .real(conditions.gain(pad).factor())
            .end_row()?;
    }
    let mut noisy = TableWriter::plain(&folder.join("noisy_pads.csv"), &["sector", "row", "pad"])?;
    for pad in conditions.noisy().iter() {
        place(&mut noisy, pad).end_row()?;
    }
    gains.finish().and(noisy.finish())
}
