//! CMS ECAL's files.

mod conditions;
mod dcc;
mod electronics;
mod inputs;
mod pack;
mod tables;
mod times;
mod unpack;

use std::path::Path;

use pulsegate_kernels::Event;
use pulsegate_kernels::ecal::{Conditions, Input, Readout, Settings, Signal};

use crate::cms::{Opened, RawEvents};
use crate::conditions::{Catalogue, Role, Tables};
use crate::{
    Calendar, Contents, Error, EventReader, Field, Files, Folder, InputOptions, Layout, Opener,
    Packer, Result, Source, TableWriter,
};
use electronics::ElectronicsMap;
pub(crate) use tables::TABLES;
use times::{Clock, Timed};
use unpack::Unpacker;

pub use times::EventTimes;

impl Files for Readout {
    const TABLES: &Tables = &TABLES;

    fn opener(folder: &Folder, _: &Settings, options: &InputOptions) -> Result<Opener<Input>> {
        let maps = Catalogue::open(folder, Role::Map, ElectronicsMap::read)?;
        let dead = Catalogue::open(folder, Role::Calibration, conditions::DeadCrystals::read)?;
        let open = |path| options.stand_in(path).unwrap_or_else(|| Source::open(path));
        let read_times = |path| EventTimes::read(open(path)?);
        let times = options.event_times.as_deref().map(read_times).transpose()?;
        let times = Clock::open(times, folder)?;
        let (options, log) = (options.clone(), folder.log().clone());
        Ok(Box::new(move |source| {
            let log = source.log_or(&log);
            let unpacker = Unpacker::new(maps.clone(), dead.clone(), &log);
            let opened = RawEvents::open(source, unpacker, &options, &log)?;
            let is_raw = matches!(opened, Opened::Events(_));
            let events: Box<dyn EventReader<Input>> = match opened {
                Opened::Events(events) => Box::new(events),
                Opened::Table(source) => Box::new(inputs::open(*source, times.is_some())?),
            };
            Ok(match times.clone() {
                Some(times) => Box::new(Timed {
                    events,
                    times,
                    is_raw,
                }),
                None => events,
            })
        }))
    }

    fn calendar(
        folder: &Folder,
        settings: &Settings,
        contents: Contents,
    ) -> Result<Calendar<Conditions>> {
        conditions::calendar(folder, settings, contents)
    }

    fn item_columns(layout: Layout) -> Vec<Field> {
        let mut columns = vec![
            Field::long("event"),
            Field::long("time"),
            Field::word("detid"),
        ];
        if layout.amplitudes {
            columns.push(Field::samples("samples"));
        } else {
            let [reals @ .., aux, flags] = inputs::HIT;
            columns.extend(reals.map(Field::real));
            columns.extend([aux, flags].map(Field::word));
        }
        columns
    }

    fn write_item(table: &mut TableWriter, event: &Event, input: &Input) -> Result<()> {
        table
            .integer(event.number)
            .optional(event.time)
            .integer(input.detid.0);
        match (&input.signal, table.layout().amplitudes) {
            (Signal::Digi(samples), true) => table.words(samples),
            (Signal::Hit(hit), false) => {
                table.reals([hit.amplitude, hit.amplitude_error, hit.jitter, hit.chi2]);
                table.integer(hit.aux).integer(hit.flags)
            }
            _ => return Err(Error::refused("digis and hits cannot share one table")),
        }
        .end_row()
    }

    fn write_conditions(conditions: &Conditions, folder: &Path) -> Result<()> {
        conditions::write(conditions, folder)
    }

    fn packer(settings: &Settings, conditions: &Conditions) -> Result<Box<dyn Packer<Input>>> {
        match settings.is_phase2 {
            true => Err(Error::refused("Phase 2 has no raw format")),
            false => Ok(Box::new(pack::EcalPacker::new(conditions))),
        }
    }
}
