//! The order in which a readout card's links bring the pads of a time bin.

use std::collections::HashMap;

use pulsegate_kernels::tpc::{Conditions, Link, Pad, region_of_row};

use super::tables::LINK_ORDER;
use crate::text::{Table, each};
use crate::{Folder, Result};

pub(super) fn read(folder: &Folder, conditions: &mut Conditions) -> Result<()> {
    let Some(file) = folder.entry(LINK_ORDER) else {
        return Ok(());
    };
    let names = ["row", "pad", "beat", "lane"];
    let mut table = Table::with_header(file.open_even_if_empty()?, &names)?;
    let (columns, mut owners) = (table.columns(names)?, HashMap::new());
    while table.advance()? {
        let [row, number, beat, lane]: [u16; 4] = each(|i| table.integer(columns[i]))?;
        let (place, link) = (format!("row {row}, pad {number}"), Link { beat, lane });
        let pad = Pad::new(0, row.into(), number.into());
        let pad = pad.ok_or_else(|| table.error(format!("there is no {place}")))?;
        if conditions.link(pad).is_some_and(|earlier| earlier != link) {
            return Err(table.error(format!("an earlier line gave {place} another beat or lane")));
        }
        let owner = *owners
            .entry((region_of_row(pad.row()), link))
            .or_insert(pad);
        if owner != pad {
            let (row, pad) = (owner.row(), owner.pad());
            return Err(table.error(format!(
                "beat {beat}, lane {lane} of this region already has row {row}, pad {pad}"
            )));
        }
        conditions.set_link(pad, link);
    }
    Ok(())
}
