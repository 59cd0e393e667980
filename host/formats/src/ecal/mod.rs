//! CMS ECAL's files.

mod conditions;
mod dcc;
mod electronics;
mod inputs;
mod pack;
mod times;
mod unpack;

use std::path::Path;
use std::sync::Arc;

use pulsegate_kernels::Event;
use pulsegate_kernels::ecal::{Conditions, Hit, Input, Settings, Signal};

use crate::cms::RawEvents;
use crate::intervals::Catalogue;
use crate::{
    Calendar, Case, Contents, Csv, Detector, Error, EventReader, Folder, InputOptions, Layout,
    Opener, Packer, Result, Source,
};
use electronics::ElectronicsMap;
use times::{EventTimes, Timed};
use unpack::Unpacker;

pub use conditions::read_conditions;

/// Reads a folder with `hits.csv` or `digis.csv`.
pub fn read_case(path: &Path) -> Result<Case<Settings, Conditions, Input>> {
    Case::read(path, read_conditions, |folder, _| {
        let hits = folder.find("hits.csv")?;
        let source = hits.map_or_else(|| folder.require("digis.csv"), Ok)?;
        inputs::open(source, false)?.read_all()
    })
}

/// The CMS electromagnetic calorimeter.
#[derive(Clone, Copy, Debug)]
pub struct Ecal;

impl Detector for Ecal {
    const NAME: &str = "ecal";
    const RESULT_KEY: (&str, &[&str]) = ("event", &["detid"]);

    type Settings = Settings;
    type Conditions = Conditions;
    type Item = Input;
    type Outcome = Hit;

    fn opener(folder: &Folder, _: &Settings, options: &InputOptions) -> Result<Opener<Input>> {
        let maps = Arc::new(Catalogue::open(folder, ElectronicsMap::read)?);
        let read_times = |path| EventTimes::read(Source::open(path)?).map(Arc::new);
        let times = options.event_times.as_deref().map(read_times).transpose()?;
        let log = folder.log().clone();
        Ok(Box::new(move |mut source| {
            let events: Box<dyn EventReader<Input>> = match source.is_text()? {
                true => Box::new(inputs::open(source, times.is_some())?),
                false => Box::new(RawEvents::open(
                    source,
                    Unpacker::new(maps.clone(), &log),
                    &log,
                )?),
            };
            Ok(match times.clone() {
                Some(times) => Box::new(Timed { events, times }),
                None => events,
            })
        }))
    }

    fn calendar(
        folder: &Folder,
        settings: &Settings,
        contents: Contents,
    ) -> Result<Calendar<Conditions>> {
        conditions::calendar(folder, contents.digis && !settings.is_phase2)
    }

    fn item_columns(layout: Layout) -> Vec<&'static str> {
        let signal: &[&str] = if layout.amplitudes {
            &["samples"]
        } else {
            &inputs::HIT
        };
        [&["event", "time", "detid"], signal].concat()
    }

    fn write_item(csv: &mut Csv, event: &Event, input: &Input) -> Result<()> {
        csv.integer(event.number)
            .optional(event.time)
            .integer(input.detid.0);
        match (&input.signal, csv.layout().amplitudes) {
            (Signal::Digi(samples), true) => csv.words(samples),
            (Signal::Hit(hit), false) => {
                csv.reals([hit.amplitude, hit.amplitude_error, hit.jitter, hit.chi2]);
                csv.integer(hit.aux).integer(hit.flags)
            }
            _ => return Err(Error::refused("digis and hits cannot share one table")),
        }
        .end_row()
    }

    fn outcome_columns(layout: Layout) -> Vec<&'static str> {
        let mut columns = vec![
            "event",
            "detid",
            "energy",
            "time",
            "flag_bits",
            "extra",
            "status",
        ];
        if layout.amplitudes {
            columns.extend(["amplitude", "pedestal", "jitter", "flags"]);
        }
        columns
    }

    fn write_outcome(csv: &mut Csv, event: &Event, input: &Input, hit: &Hit) -> Result<()> {
        csv.integer(event.number)
            .integer(input.detid.0)
            .real(hit.energy);
        match hit.time {
            Some(time) => csv.real(time),
            None => csv.text(""),
        };
        csv.integer(hit.flag_bits)
            .integer(hit.extra)
            .status(hit.status);
        match hit.amplitude {
            _ if !csv.layout().amplitudes => csv,
            Some(a) => csv
                .reals([a.amplitude, a.pedestal, a.jitter])
                .integer(a.flags),
            None => csv.text("").text("").text("").text(""),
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
