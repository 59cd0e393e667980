//! `pad_gain.csv` and `noisy_pads.csv`.

use std::path::Path;

use pulsegate_kernels::tpc::{Conditions, GainCode, Pad, PadMask, SECTORS};

use crate::folder::about;
use crate::text::{Table, each};
use crate::{Folder, Result, Source, TableWriter};

/// Both tables are optional. Their names may go on, as in `pad_gain_krypton2021.csv.gz`.
pub(super) fn read_conditions(folder: &Folder) -> Result<Conditions> {
    let mut conditions = Conditions::default();
    if let Some(path) = folder.find_starting("pad_gain")? {
        read_gains(Source::open_table(path)?, &mut conditions)?;
    }
    if let Some(path) = folder.find_starting("noisy_pads")? {
        let names = ["sector", "row", "pad"];
        let mut table = Table::with_header(Source::open(path)?, &names)?;
        let columns = table.columns(names)?;
        while table.advance()? {
            conditions.set_noisy(read_pad(&table, columns)?);
        }
    }
    Ok(conditions)
}

fn read_gains(source: Source, conditions: &mut Conditions) -> Result<()> {
    let names = ["sector", "row", "pad", "gain"];
    let mut table = Table::with_header(source, &names)?;
    let [place @ .., gain] = table.columns(names)?;
    let mut listed = PadMask::default();
    while table.advance()? {
        let pad = read_pad(&table, place)?;
        let code = GainCode::new(about(pad, table.finite(gain))?).expect("the gain is finite");
        if listed.contains(pad) && conditions.gain(pad) != code {
            return Err(table.error(format!("an earlier line gave {pad} another gain")));
        }
        listed.insert(pad);
        conditions.set_gain(pad, code);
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
