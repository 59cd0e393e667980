//! ECAL's two XML formats: that of the calibration tools, and that of CMSSW's translators.
//!
//! Both have a `cell` for each crystal, whose place and values are attributes or elements.

use std::collections::BTreeMap;
use std::fmt::Display;

use pulsegate_kernels::ecal::Position;
use quick_xml::Reader;
use quick_xml::events::Event;

use super::quantity::{Quantity, Values};
use crate::conditions::Keyed;
use crate::text::{each, excerpt, folded};
use crate::{Error, Result, Source};

/// The attributes and the texts of the elements in a cell, by their folded names.
struct Cell<'a> {
    file: &'a str,
    line: u64,
    fields: BTreeMap<String, String>,
}

impl Cell<'_> {
    fn error(&self, cause: impl Display) -> Error {
        Error::at_line(self.file, self.line, cause)
    }

    /// The first of these fields that it has.
    fn number(&self, names: &[&str]) -> Result<Option<f32>> {
        let parse = |(name, text): (&String, &String)| {
            let number = text
                .trim()
                .parse()
                .ok()
                .filter(|number: &f32| number.is_finite());
            number.ok_or_else(|| {
                self.error(format!("{name} {} is not a finite number", excerpt(text)))
            })
        };
        names
            .iter()
            .find_map(|&name| self.fields.get_key_value(name))
            .map(parse)
            .transpose()
    }

    /// `None` for a cell of something else, such as a laser region.
    fn position(&self) -> Result<Option<Position>> {
        const NAMES: [[&str; 2]; 5] = [
            ["ieta", "etaindex"],
            ["iphi", "phiindex"],
            ["ix", "xindex"],
            ["iy", "yindex"],
            ["zside", "zindex"],
        ];
        let place: [_; 5] = each(|index| self.number(&NAMES[index]))?;
        let position =
            match place.map(|number| Some(number.filter(|number| number.fract() == 0.0)? as i32)) {
                [Some(ieta), Some(iphi), None, None, _] => Position::barrel(ieta, iphi),
                [None, None, Some(ix), Some(iy), Some(side)] => Position::endcap(ix, iy, side),
                _ if place == [None; 5] => return Ok(None),
                _ => None,
            };
        position
            .map(Some)
            .ok_or_else(|| self.error("there is no crystal at these coordinates"))
    }
}

pub(super) fn is_xml(source: &mut Source) -> Result<bool> {
    let is_mark_or_blank = |byte: &&u8| !byte.is_ascii_graphic();
    Ok(source
        .peek(64)?
        .iter()
        .take(64)
        .find(|byte| !is_mark_or_blank(byte))
        == Some(&b'<'))
}

/// Visits each cell, and then one with what lies outside all of them.
fn read_cells(source: Source, mut visit: impl FnMut(Cell) -> Result<()>) -> Result<()> {
    let (file, text) = (source.name().to_owned(), source.read_text()?);
    let (mut reader, mut line, mut counted) = (Reader::from_str(&text), 1, 0);
    let new_cell = |line| Cell {
        file: &file,
        line,
        fields: BTreeMap::new(),
    };
    let (mut outside, mut cell, mut open) = (new_cell(1), None, Vec::new());
    reader.config_mut().expand_empty_elements = true;
    loop {
        let event = reader.read_event();
        let end = (reader.buffer_position() as usize).clamp(counted, text.len());
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..end]).count() as u64;
        counted = end;
        let broken = |cause: &dyn Display| {
            Error::at_line(&file, line, format!("the XML is broken: {cause}"))
        };
        match event.map_err(|error| broken(&error))? {
            Event::Start(element) => {
                let name = open.push_mut(folded(element.name().as_ref()));
                if name == "cell" {
                    let fields = &mut cell.insert(new_cell(line)).fields;
                    for attribute in element.attributes() {
                        let attribute = attribute.map_err(|error| broken(&error))?;
                        fields.insert(folded(attribute.key.as_ref()), attribute.value.into_owned());
                    }
                }
            }
            Event::Text(content) => {
                let fields = &mut cell.as_mut().unwrap_or(&mut outside).fields;
                if let Some(name) = open.last().filter(|_| !content.trim().is_empty()) {
                    fields.insert(name.clone(), content.to_string());
                }
            }
            Event::End(_) if open.pop().is_some_and(|name| name == "cell") => {
                cell.take().map_or(Ok(()), &mut visit)?
            }
            Event::Eof if open.is_empty() => return visit(outside),
            Event::Eof => return Err(broken(&"it ends inside an element")),
            _ => {}
        }
    }
}

const OTHER_XML: &str = "the XML of `conddb dump` is not read, but conddb_dumper's text is";

pub(super) fn read_crystals(
    source: Source,
    quantity: Quantity,
    rows: &mut Keyed<Position, Values>,
) -> Result<()> {
    let names: &[&[&str]] = match quantity {
        Quantity::Intercalib => &[&["scalefactor", "intercalibconstant", "value"]],
        Quantity::Status => &[&["channelstatuscode", "value"]],
        Quantity::Laser | Quantity::Linear => &[&["p1"], &["p2"], &["p3"]],
        Quantity::Pedestals => &[&["meanx12"], &["meanx6"], &["meanx1"]],
        Quantity::Noise => &[&["rmsx12"], &["rmsx6"], &["rmsx1"]],
        Quantity::GainRatios => &[&["gain12over6"], &["gain6over1"]],
        _ => &[&["value"]],
    };
    let (file, counter, mut count) = (source.name().to_owned(), source.row_counter(), 0);
    read_cells(source, |cell| {
        let Some(position) = cell.position()? else {
            return Ok(());
        };
        let mut values = Values::default();
        for (value, names) in values.iter_mut().zip(names) {
            *value = cell
                .number(names)?
                .ok_or_else(|| cell.error(format!("{position} has no {}", names[0])))?;
        }
        if quantity == Quantity::Status && f32::from(values[0] as u16) != values[0] {
            return Err(cell.error(format!("the status of {position} is no 16-bit word")));
        }
        count += 1;
        rows.insert_at(cell.line, position, values)
            .map_err(|cause| cell.error(cause))
    })?;
    counter.set(count);
    match count {
        0 => Err(Error::in_file(
            file,
            format!("has no `cell` of a crystal; {OTHER_XML}"),
        )),
        _ => Ok(()),
    }
}

/// The barrel's and the endcaps' value.
pub(super) fn read_pair(source: Source) -> Result<[Option<f32>; 2]> {
    let mut pair = [None; 2];
    read_cells(source, |cell| {
        pair = each(|part| cell.number(&[["barrelvalue", "endcapvalue"][part]]))?;
        match pair {
            [None, None] => {
                Err(cell.error(format!("it has no BarrelValue or EndcapValue; {OTHER_XML}")))
            }
            _ => Ok(()),
        }
    })?;
    Ok(pair)
}
