//! CMS HCAL's files.

mod amc13;
pub mod card;
mod channels;
mod conditions;
mod digis;
mod electronics;
mod pack;
mod tables;
mod unpack;
mod verdict;

use std::path::Path;

use pulsegate_kernels::Event;
use pulsegate_kernels::hcal::{Conditions, Digi, Readout, Settings};

use crate::cms::{Opened, RawEvents};
use crate::conditions::{Catalogue, Role, Tables};
use crate::{
    Calendar, Contents, Field, Files, Folder, InputOptions, Layout, Opener, Packer, Result,
    TableWriter,
};
use electronics::ElectronicsMap;
pub(crate) use tables::TABLES;
use unpack::Unpacker;

impl Files for Readout {
    const TABLES: &Tables = &TABLES;

    fn opener(folder: &Folder, _: &Settings, options: &InputOptions) -> Result<Opener<Digi>> {
        let maps = Catalogue::open(folder, Role::Map, ElectronicsMap::read)?;
        let (options, log) = (options.clone(), folder.log().clone());
        Ok(Box::new(move |source| {
            let log = source.log_or(&log);
            let unpacker = Unpacker::new(maps.clone(), options.all_channels, &log);
            Ok(match RawEvents::open(source, unpacker, &options, &log)? {
                Opened::Events(events) => Box::new(events),
                Opened::Table(source) => Box::new(digis::open(*source)?),
            })
        }))
    }

    fn calendar(folder: &Folder, _: &Settings, _: Contents) -> Result<Calendar<Conditions>> {
        Calendar::by_run(folder, conditions::read)
    }

    fn item_columns(_: Layout) -> Vec<Field> {
        vec![
            Field::long("event"),
            Field::word("detid"),
            Field::integer("flavor"),
            Field::integer("presamples"),
            Field::samples("words"),
        ]
    }

    fn write_item(table: &mut TableWriter, event: &Event, digi: &Digi) -> Result<()> {
        table.integer(event.number).integer(digi.detid.0);
        table.optional(digi.flavor()).optional(digi.presamples);
        table.words(&digi.words).end_row()
    }

    fn write_conditions(conditions: &Conditions, folder: &Path) -> Result<()> {
        conditions::write(conditions, folder)
    }

    fn packer(_: &Settings, conditions: &Conditions) -> Result<Box<dyn Packer<Digi>>> {
        Ok(Box::new(pack::HcalPacker::new(conditions)))
    }
}
