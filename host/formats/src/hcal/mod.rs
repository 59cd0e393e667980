//! CMS HCAL's files.

mod amc13;
mod conditions;
mod digis;
mod electronics;
mod pack;
mod tables;
mod unpack;

use std::path::Path;
use std::sync::Arc;

use pulsegate_kernels::hcal::{Conditions, Digi, Hit, SAMPLES, Settings};
use pulsegate_kernels::{Event, Real};

use crate::cms::{Opened, RawEvents};
use crate::conditions::{Catalogue, Role, Tables};
use crate::{
    Calendar, Contents, Detector, Field, Folder, InputOptions, Layout, Opener, Packer, Result,
    TableWriter,
};
use electronics::ElectronicsMap;
pub(crate) use tables::TABLES;
use unpack::Unpacker;

/// The barrel and endcaps of the CMS hadron calorimeter.
#[derive(Clone, Copy, Debug)]
pub struct Hcal;

impl Detector for Hcal {
    const NAME: &str = "hcal";
    const RESULT_KEY: (&str, &[&str]) = ("event", &["detid"]);

    const TABLES: &Tables = &TABLES;

    type Settings = Settings;
    type Conditions = Conditions;
    type Item = Digi;
    type Outcome = Hit;

    fn opener(folder: &Folder, _: &Settings, options: &InputOptions) -> Result<Opener<Digi>> {
        let maps = Arc::new(Catalogue::open(folder, Role::Map, ElectronicsMap::read)?);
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

    fn outcome_columns(layout: Layout) -> Vec<Field> {
        let mut columns = vec![Field::long("event"), Field::word("detid")];
        columns.extend(["energy", "chi2", "energy_m0", "time_m0"].map(Field::real));
        columns.push(Field::label("status"));
        if layout.amplitudes {
            columns.extend(
                [
                    "amp0", "amp1", "amp2", "amp3", "amp4", "amp5", "amp6", "amp7",
                ]
                .map(Field::real),
            );
            columns.push(Field::integer("iterations"));
        }
        columns
    }

    fn write_outcome(table: &mut TableWriter, event: &Event, digi: &Digi, hit: &Hit) -> Result<()> {
        table.integer(event.number).integer(digi.detid.0);
        table
            .real(hit.energy)
            .real(hit.chi2)
            .real(hit.energy_m0)
            .real(hit.time_m0);
        table.status(hit.status);
        if table.layout().amplitudes {
            for amplitude in hit.fit.map_or([Real::ZERO; SAMPLES], |fit| fit.amplitudes) {
                table.real(amplitude);
            }
            table.integer(hit.fit.map_or(0, |fit| fit.iterations));
        }
        table.end_row()
    }

    fn write_conditions(conditions: &Conditions, folder: &Path) -> Result<()> {
        conditions::write(conditions, folder)
    }

    fn packer(_: &Settings, conditions: &Conditions) -> Result<Box<dyn Packer<Digi>>> {
        Ok(Box::new(pack::HcalPacker::new(conditions)))
    }
}
