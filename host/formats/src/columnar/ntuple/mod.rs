//! An RNTuple's fields: numbers, text, and lists of numbers. It is what `uproot` writes by default.

mod envelopes;

use super::{ColumnReader, Declared, ENDS_EARLY, Fault, Number, Slot};
use crate::Result;
use crate::cell::Cell;
use crate::limits::LINE_BYTES;
use crate::root::{Key, RootFile};
use envelopes::{Cluster, Column, Field, Link};

pub(super) fn open(file: &RootFile, key: &Key) -> Result<(u64, Vec<Declared>)> {
    let unread = |_| file.damaged(key, "the RNTuple is damaged, or not of version 1");
    let envelope = |link: Link| {
        let bytes = file.blob(link.offset, link.stored, link.size)?;
        bytes.map_err(|cause| file.damaged(key, &cause))
    };
    let (_, [header, footer]) = envelopes::anchor(&file.object(key)?).map_err(unread)?;
    let (_, (fields, columns)) = envelopes::header(&envelope(header)?).map_err(unread)?;
    let mut clusters = Vec::new();
    for group in envelopes::footer(&envelope(footer)?).map_err(unread)?.1 {
        clusters.extend(envelopes::clusters(&envelope(group)?).map_err(unread)?.1);
    }
    let rows = clusters
        .iter()
        .fold(0, |rows: u64, cluster| rows.saturating_add(cluster.rows));
    let schema = Schema {
        file,
        fields,
        columns,
        clusters,
    };
    let tops = schema
        .fields
        .iter()
        .enumerate()
        .filter(|&(id, field)| field.parent == id);
    let declare = |(id, field): (usize, &Field)| {
        let reader = schema
            .shape(id, 0)
            .map(|shape| Box::new(shape) as Box<dyn ColumnReader>);
        let unread = || "is not a number, a text or a list of numbers".to_owned();
        (field.name.clone(), reader.ok_or_else(unread))
    };
    Ok((rows, tops.map(declare).collect()))
}

struct Schema<'a> {
    file: &'a RootFile,
    fields: Vec<Field>,
    columns: Vec<Column>,
    clusters: Vec<Cluster>,
}

impl Schema<'_> {
    fn shape(&self, id: usize, depth: usize) -> Option<Shape> {
        let field = &self.fields[id];
        let own = self
            .columns
            .iter()
            .enumerate()
            .filter(|(_, column)| column.field == id);
        let mut own = own.map(|(index, column)| self.elements(index, column));
        let inner = || {
            let mut below = (0..self.fields.len())
                .filter(|&other| other != id && self.fields[other].parent == id);
            let only = below
                .next()
                .filter(|_| below.next().is_none() && depth < 3)?;
            self.shape(only, depth + 1).map(Box::new)
        };
        let is_optional = field.class.starts_with("std::optional<");
        Some(match (own.next(), own.next(), field.length) {
            (None, _, Some(length)) => Shape::Array(length, inner()?),
            (Some(ends), None, None) if is_optional => Shape::Optional(ends?, inner()?),
            (Some(ends), None, None) if field.is_collection => Shape::List(ends?, inner()?),
            (Some(values), None, None) => Shape::Scalar(values?),
            (Some(ends), Some(bytes), None) if field.class == "std::string" => {
                Shape::Text(ends?, bytes?)
            }
            _ => return None,
        })
    }

    fn elements(&self, index: usize, column: &Column) -> Option<Elements> {
        use Number::*;
        let (number, coding) = match column.encoding {
            _ if column.is_partial => return None,
            0x00 => (Unsigned(1), Coding::Bits),
            0x01 | 0x02 => (Unsigned(1), Coding::Plain),
            code @ (0x03 | 0x05 | 0x07 | 0x09) => (Signed(1 << ((code - 3) / 2)), Coding::Plain),
            code @ (0x04 | 0x06 | 0x08 | 0x0a) => (Unsigned(1 << ((code - 4) / 2)), Coding::Plain),
            0x0c => (Single, Coding::Plain),
            0x0d => (Double, Coding::Plain),
            0x0e => (Unsigned(4), Coding::Plain),
            0x0f => (Unsigned(8), Coding::Plain),
            code @ (0x11 | 0x13 | 0x15) => (Signed(2 << ((code - 0x11) / 2)), Coding::Zigzag),
            code @ (0x12 | 0x14 | 0x16) => (Unsigned(2 << ((code - 0x12) / 2)), Coding::Split),
            0x18 => (Single, Coding::Split),
            0x19 => (Double, Coding::Split),
            0x1a => (Unsigned(4), Coding::Steps),
            0x1b => (Unsigned(8), Coding::Steps),
            _ => return None,
        };
        let mut pages = Vec::new();
        for cluster in &self.clusters {
            let own = cluster
                .pages
                .get(index)?
                .iter()
                .filter(|link| link.size > 0);
            pages.extend(
                own.enumerate()
                    .map(|(position, &link)| (link, position == 0)),
            );
        }
        pages.reverse();
        let (file, page) = (self.file.clone(), Vec::new());
        Some(Elements {
            file,
            number,
            coding,
            pages,
            page,
            count: 0,
            next: 0,
            last: 0,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Coding {
    Plain,
    Bits,
    /// A page has every element's first byte, then every second one, and so on.
    Split,
    /// Split, with the sign in the lowest bit.
    Zigzag,
    /// Split, as differences within a page.
    Steps,
}

/// One column, page by page.
struct Elements {
    file: RootFile,
    number: Number,
    coding: Coding,
    /// Those that are left, the last first, each with whether it begins a cluster.
    pages: Vec<(Link, bool)>,
    page: Vec<u8>,
    count: usize,
    next: usize,
    /// The element before, or 0 at the start of a cluster.
    last: u64,
}

impl Elements {
    /// The bits of the element before, and of this one.
    fn advance(&mut self) -> Result<(u64, u64), Fault> {
        let bytes = self.number.bytes();
        if self.next == self.count {
            let (link, is_first) = self.pages.pop().ok_or(ENDS_EARLY)?;
            let size = if self.coding == Coding::Bits {
                link.size.div_ceil(8)
            } else {
                link.size * bytes as u64
            };
            let damaged = |cause| format!("the page at byte {} is not read: {cause}", link.offset);
            self.page = self
                .file
                .blob(link.offset, link.stored, size)?
                .map_err(damaged)?;
            (self.count, self.next) = (link.size as usize, 0);
            self.last = if is_first { 0 } else { self.last };
        }
        let gather = |first: usize, step: usize| {
            (0..bytes).rfold(0, |bits, byte| {
                bits << 8 | u64::from(self.page[first + byte * step])
            })
        };
        let split = || gather(self.next, self.count);
        let bits = match self.coding {
            Coding::Plain => gather(self.next * bytes, 1),
            Coding::Bits => (self.page[self.next / 8] >> (self.next % 8) & 1).into(),
            Coding::Zigzag => split() >> 1 ^ (split() & 1).wrapping_neg(),
            Coding::Steps if self.next > 0 => self.last.wrapping_add(split()),
            Coding::Split | Coding::Steps => split(),
        };
        self.next += 1;
        Ok((std::mem::replace(&mut self.last, bits), bits))
    }

    /// Of a column that holds where each row's list ends.
    fn length(&mut self) -> Result<u64, Fault> {
        let (start, end) = self.advance()?;
        let length = end
            .checked_sub(start)
            .filter(|&length| length <= LINE_BYTES as u64);
        Ok(length.ok_or_else(|| format!("a list has no length from 0 to {LINE_BYTES}"))?)
    }
}

enum Shape {
    Scalar(Elements),
    /// The ends and the bytes.
    Text(Elements, Elements),
    List(Elements, Box<Shape>),
    Optional(Elements, Box<Shape>),
    Array(u64, Box<Shape>),
}

impl Shape {
    fn read_words(&mut self, count: u64, slot: &mut Slot) -> Result<(), Fault> {
        slot.begin_words();
        for _ in 0..count {
            self.read_next(slot)?;
            slot.push_word(slot.value)?;
        }
        slot.value = Cell::Words(&[]);
        Ok(())
    }
}

impl ColumnReader for Shape {
    fn read_next(&mut self, slot: &mut Slot) -> Result<(), Fault> {
        match self {
            Self::Scalar(values) => slot.value = values.number.decode(values.advance()?.1),
            Self::Text(ends, bytes) => {
                let text = (0..ends.length()?).map(|_| bytes.advance().map(|(_, byte)| byte as u8));
                slot.set_text(&text.collect::<Result<Vec<_>, _>>()?);
            }
            Self::List(ends, inner) => inner.read_words(ends.length()?, slot)?,
            Self::Array(length, inner) => inner.read_words(*length, slot)?,
            Self::Optional(ends, inner) => match ends.length()? {
                0 => slot.value = Cell::Empty,
                _ => inner.read_next(slot)?,
            },
        }
        Ok(())
    }
}
