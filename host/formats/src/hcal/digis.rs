//! `digis.csv`.

use pulsegate_kernels::hcal::{DetId, Digi, Words};

use crate::events::{EventColumns, TableEvents};
use crate::text::Table;
use crate::{EventReader, Result, Source};

pub(super) fn open(source: Source) -> Result<impl EventReader<Digi>> {
    let names = ["event", "detid", "words"];
    let table = Table::with_header(source, &names)?;
    let [_, detid, words] = table.columns(names)?;
    let flavor = table.optional("flavor")?.or(table.optional("flavour")?);
    let presamples = table.optional("presamples")?;
    let columns = EventColumns::find(&table, None)?;
    TableEvents::new(table, columns, true, move |row: &Table| {
        let mut digi = Digi {
            detid: DetId(row.detid(detid, |id| DetId(id).cell().is_some())?),
            presamples: row.optional_integer(presamples)?,
            words: row.words::<Words>(words)?,
        };
        match (digi.flavor(), row.optional_integer::<u8>(flavor)?) {
            (Some(own), Some(stated)) if own != stated => {
                let cause = format!("flavor is {stated}, but the first word has flavor {own}");
                return Err(row.error(cause));
            }
            (Some(5), _) if presamples.is_none() => {
                return Err(row.error("a digi of flavor 5 needs the column `presamples`"));
            }
            (Some(5), _) => {}
            _ => digi.presamples = None,
        }
        Ok(digi)
    })
}
