//! The ALICE TPC's files.

mod cabling;
mod ccdb;
mod channels;
mod conditions;
mod decode;
mod digits;
mod framing;
mod links;
mod pack;
mod page;
mod pages;
mod samples;
mod sorted;
mod store;
mod streams;
mod tables;
mod tf;
mod unpack;

use std::path::Path;

use pulsegate_kernels::tpc::{Conditions, Cutter, Readout, Settings, TimeFrame};
use pulsegate_kernels::{Event, Place};

use crate::conditions::{Catalogue, Role, Tables};
use crate::kind::Kind;
use crate::limits::HELD_DIGITS;
use crate::{
    Calendar, Contents, Cut, Error, Field, Files, Folder, InputOptions, Layout, Opener, Packer,
    Result, TableWriter,
};
use cabling::Cabling;
use conditions::read_conditions;
use digits::Digits;
pub(crate) use page::cut_frames;
pub(crate) use tables::TABLES;
pub(crate) use tf::excerpts;
use unpack::RawFrames;

/// Bunch crossings.
const BC_PER_ORBIT: u64 = 3564;
const BC_PER_BIN: u64 = 8;

const DIGIT: [Field; 6] = [
    Field::long("time_frame"),
    Field::integer("sector"),
    Field::integer("row"),
    Field::integer("pad"),
    Field::integer("time"),
    Field::real("charge"),
];

fn next_piece(cutter: &mut Cutter, file: &str) -> Result<Option<TimeFrame>> {
    if cutter.held() > HELD_DIGITS {
        let cause = format!(
            "a sector has more than {HELD_DIGITS} digits within fragment_length; lower that"
        );
        return Err(Error::in_file(file, cause));
    }
    cutter.cut().map_err(|error| Error::in_file(file, error))
}

impl Files for Readout {
    const TABLES: &Tables = &TABLES;

    fn opener(folder: &Folder, settings: &Settings, _: &InputOptions) -> Result<Opener<TimeFrame>> {
        let cabling = Catalogue::open(folder, Role::Map, Cabling::read)?;
        let (settings, log) = (settings.clone(), folder.log().clone());
        Ok(Box::new(move |mut source| {
            let kind = Kind::of(&mut source)?;
            if matches!(kind, Kind::Text | Kind::Parquet | Kind::Root) {
                return Ok(Box::new(Digits::open(source, &settings)?));
            }
            let (log, is_container) = (source.log_or(&log), kind == Kind::TimeFrames);
            Ok(Box::new(RawFrames::open(
                source,
                is_container,
                cabling.clone(),
                &settings,
                &log,
            )?))
        }))
    }

    fn calendar(folder: &Folder, _: &Settings, _: Contents) -> Result<Calendar<Conditions>> {
        Calendar::by_run(folder, read_conditions)
    }

    fn item_columns(layout: Layout) -> Vec<Field> {
        DIGIT[usize::from(!layout.frames)..].to_vec()
    }

    fn write_item(table: &mut TableWriter, event: &Event, frame: &TimeFrame) -> Result<()> {
        frame.own_digits().iter().try_for_each(|digit| {
            if table.layout().frames {
                table.integer(event.number);
            }
            table
                .integers(&Place::from(digit.cell))
                .real(f64::from(digit.adc) / 4.0)
                .end_row()
        })
    }

    fn cut(settings: &Settings) -> Cut {
        match settings.first_orbit.zip(settings.orbits_per_frame) {
            Some((first_orbit, orbits_per_frame)) => Cut::Orbit {
                first_orbit,
                orbits_per_frame,
            },
            None => Cut::File,
        }
    }

    fn write_conditions(conditions: &Conditions, folder: &Path) -> Result<()> {
        conditions::write(conditions, folder)
    }

    fn packer(settings: &Settings, _: &Conditions) -> Result<Box<dyn Packer<TimeFrame>>> {
        Ok(Box::new(pack::TpcPacker::new(settings)))
    }
}
