//! The tables of `conddb_dumper` and their kin, which have no header.

use std::collections::BTreeMap;

use pulsegate_kernels::ecal::Position;

use super::quantity::{Quantity, Values, read_position};
use super::xml;
use crate::conditions::{Entry, Keyed, Layer};
use crate::text::{Table, each, folded};
use crate::{Error, Result, Source};

const TABLES: [(&str, Quantity); 9] = [
    ("EcalIntercalibConstants", Quantity::Intercalib),
    ("EcalTimeCalibConstants", Quantity::TimeCalib),
    ("EcalChannelStatus", Quantity::Status),
    ("EcalLaserAlphas", Quantity::LaserAlpha),
    ("EcalLaserAPDPNRatiosRef", Quantity::LaserRef),
    ("EcalLaserAPDPNRatios", Quantity::Laser),
    ("EcalLinearCorrections", Quantity::Linear),
    ("EcalPedestals", Quantity::Pedestals),
    ("EcalGainRatios", Quantity::GainRatios),
];

/// How a row names its crystal.
#[derive(Clone, Copy)]
enum Place {
    Detid,
    Barrel,
    /// `z ix iy`.
    SideFirst,
    /// `x y z`.
    SideLast,
}

/// What the fields of a file's rows are, as its first row shows.
#[derive(Clone, Copy)]
struct Layout {
    fields: usize,
    place: Place,
    /// The first value.
    first: usize,
    ends_with_detid: bool,
    /// The error of a single value follows it.
    has_error: bool,
}

pub(super) fn read_crystals(layer: &Layer) -> Result<BTreeMap<Quantity, Keyed<Position, Values>>> {
    let mut tables = BTreeMap::<_, Keyed<_, _>>::new();
    for (name, quantity) in TABLES {
        for file in layer.files(name) {
            read_file(file, quantity, tables.entry(quantity).or_default())?;
        }
    }
    Ok(tables)
}

pub(super) fn read_file(
    file: &Entry,
    quantity: Quantity,
    rows: &mut Keyed<Position, Values>,
) -> Result<()> {
    let mut source = file.open()?;
    if xml::is_xml(&mut source)? {
        return xml::read_crystals(source, quantity, rows);
    }
    // Pedestals alternate with their RMS.
    let (step, skipped) = match quantity {
        Quantity::Pedestals => (2, 0),
        Quantity::Noise => (2, 1),
        _ => (1, 0),
    };
    let width = step * quantity.columns().len();
    read_rows(file, source, width, rows, |row, first| {
        quantity.read(row, (first + skipped..first + width).step_by(step))
    })
}

/// A table of text with `width` values for each crystal. `read` gets a row and the position of its first value.
pub(super) fn read_wide<V: PartialEq>(
    file: &Entry,
    width: usize,
    read: impl Fn(&Table, usize) -> Result<V>,
) -> Result<Keyed<Position, V>> {
    let (mut source, mut rows) = (file.open()?, Keyed::default());
    if xml::is_xml(&mut source)? {
        return Err(Error::in_file(
            source.name(),
            "is XML, and this table is read only as text",
        ));
    }
    read_rows(file, source, width, &mut rows, read).map(|()| rows)
}

fn read_rows<V: PartialEq>(
    file: &Entry,
    source: Source,
    width: usize,
    rows: &mut Keyed<Position, V>,
    read: impl Fn(&Table, usize) -> Result<V>,
) -> Result<()> {
    // `1 50 1` is a crystal with z first and with z last, so only the file's name can tell.
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    let has_side_first = folded(&name).starts_with("eelaseralpha");
    let (mut table, mut known) = (Table::dump(source), None);
    while table.advance()? {
        let layout =
            *known.insert(known.map_or_else(|| Layout::of(&table, width, has_side_first), Ok)?);
        let position = layout.locate(&table)?;
        rows.insert_channel(&table, position, read(&table, layout.first))?;
    }
    Ok(())
}

impl Layout {
    fn of(row: &Table, width: usize, has_side_first: bool) -> Result<Self> {
        // No coordinate, value or error is so large.
        let is_detid = |column| {
            row.text(column).len() >= 8 && !row.finite::<f64>(column).is_ok_and(|x| x.abs() < 1e6)
        };
        let has_fraction = |column| row.text(column).contains(['.', ',']);
        let fields = row.len();
        let ends_with_detid = fields > width + 3 && is_detid(fields - 1);
        let (place, first) = match fields.saturating_sub(width + usize::from(ends_with_detid)) {
            1 => (Place::Detid, 1),
            2 if is_detid(0) => (Place::Detid, 1),
            2 => (Place::Barrel, 2),
            3 if has_fraction(2) && !has_fraction(0) => (Place::Barrel, 2),
            _ if has_side_first && !ends_with_detid => (Place::SideFirst, 3),
            _ => (Place::SideLast, 3),
        };
        match fields.checked_sub(first + width + usize::from(ends_with_detid)) {
            Some(spare) if spare <= usize::from(width == 1) => Ok(Self {
                fields,
                place,
                first,
                ends_with_detid,
                has_error: spare == 1,
            }),
            _ => Err(row.error(format!("expected x, y, z, {width} values and the detid"))),
        }
    }

    fn locate(self, row: &Table) -> Result<Position> {
        // A short row must not pass for another layout.
        if row.len() != self.fields {
            let (own, first) = (row.len(), self.fields);
            return Err(row.error(format!("{own} fields, but the first row has {first}")));
        }
        let has_point = |column| row.text(column).contains('.');
        if self.has_error
            && row.has_commas_between_fields()
            && !has_point(self.first)
            && !has_point(self.first + 1)
        {
            return Err(row.error("its commas may be decimal marks; write numbers like 1234.5"));
        }
        let coordinates = || each(|column| row.integer(column));
        let position = match self.place {
            Place::Detid => Some(read_position(row, 0)?),
            Place::Barrel => Position::barrel(row.integer(0)?, row.integer(1)?),
            Place::SideFirst => coordinates().map(|[z, x, y]| Position::endcap(x, y, z))?,
            Place::SideLast => at_coordinates(coordinates()?),
        };
        let position =
            position.ok_or_else(|| row.error("there is no crystal at these coordinates"))?;
        if self.ends_with_detid && read_position(row, self.fields - 1)? != position {
            return Err(row.field_error(self.fields - 1, &format!("is not {position}")));
        }
        Ok(position)
    }
}

/// `ieta iphi 0`, or `ix iy z`.
fn at_coordinates([x, y, z]: [i32; 3]) -> Option<Position> {
    match z {
        0 => Position::barrel(x, y),
        _ => Position::endcap(x, y, z),
    }
}
