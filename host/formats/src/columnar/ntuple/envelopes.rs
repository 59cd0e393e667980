//! What an RNTuple says of itself: its fields, their columns, and where those have their pages.
//!
//! Unlike the rest of a ROOT file, these envelopes are little-endian.

use nom::Parser;
use nom::bytes::complete::{tag, take};
use nom::combinator::{cond, verify};
use nom::multi::length_data;
use nom::number::complete::{be_u64, le_i32, le_i64, le_u16, le_u32, le_u64};

use crate::root::{Parsed, record};

/// Packed bytes in the file.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub offset: u64,
    pub stored: u64,
    /// Bytes when unpacked; of a page, its elements.
    pub size: u64,
}

pub(super) struct Field {
    /// A field at the top is its own parent.
    pub parent: usize,
    pub is_collection: bool,
    pub name: String,
    pub class: String,
    /// Of an array of fixed length.
    pub length: Option<u64>,
}

pub(super) struct Column {
    pub encoding: u16,
    pub field: usize,
    /// It begins late, or is one of several forms of its field.
    pub is_partial: bool,
}

/// Some consecutive rows.
pub(super) struct Cluster {
    pub rows: u64,
    /// By column.
    pub pages: Vec<Vec<Link>>,
}

/// The header and the footer, of the format's first epoch.
pub(super) fn anchor(input: &[u8]) -> Parsed<'_, [Link; 2]> {
    let link = || {
        (be_u64, be_u64, be_u64).map(|(offset, stored, size)| Link {
            offset,
            stored,
            size,
        })
    };
    (tag(&[0, 1][..]), take(6_u8), link(), link())
        .map(|(.., header, footer)| [header, footer])
        .parse(record(input)?.1)
}

/// A frame's size counts itself, and is negative for a list.
fn frame(input: &[u8]) -> Parsed<'_, &[u8]> {
    length_data(le_i64.map_opt(|size| size.unsigned_abs().checked_sub(8))).parse(input)
}

fn list<'a, T>(
    mut item: impl Parser<&'a [u8], Output = T, Error = ()>,
) -> impl FnMut(&'a [u8]) -> Parsed<'a, Vec<T>> {
    move |input| {
        let (rest, body) = frame(input)?;
        let (mut body, count) = le_u32(body)?;
        let mut items = Vec::new();
        for _ in 0..count {
            let next;
            (body, next) = item.parse(body)?;
            items.push(next);
        }
        Ok((rest, items))
    }
}

fn text(input: &[u8]) -> Parsed<'_, String> {
    length_data(le_u32)
        .map(|text| String::from_utf8_lossy(text).into_owned())
        .parse(input)
}

/// An envelope's kind and length, and then its features, of which none is known.
fn opening(input: &[u8]) -> Parsed<'_, (u64, u64)> {
    (le_u64, verify(le_u64, |&features| features == 0)).parse(input)
}

fn field(input: &[u8]) -> Parsed<'_, Field> {
    let (input, (_, parent, role, flags, name, class, ..)) =
        (le_u64, le_u32, le_u16, le_u16, text, text, text, text).parse(input)?;
    let (input, length) = cond(flags & 1 == 1, le_u64).parse(input)?;
    Ok((
        input,
        Field {
            parent: parent as usize,
            is_collection: role == 1,
            name,
            class,
            length,
        },
    ))
}

fn column(input: &[u8]) -> Parsed<'_, Column> {
    (le_u16, le_u16, le_u32, le_u16, le_u16)
        .map(|(encoding, _, field, flags, form)| Column {
            encoding,
            field: field as usize,
            is_partial: flags & 1 == 1 || form != 0,
        })
        .parse(input)
}

pub(super) fn header(input: &[u8]) -> Parsed<'_, (Vec<Field>, Vec<Column>)> {
    let (input, _) = (opening, text, text, text).parse(input)?;
    (list(frame.and_then(field)), list(frame.and_then(column))).parse(input)
}

/// The stored size and the offset.
fn locator(input: &[u8]) -> Parsed<'_, (u64, u64)> {
    (le_i32.map_opt(|size| u64::try_from(size).ok()), le_u64).parse(input)
}

/// The lists of pages, one for each group of clusters.
pub(super) fn footer(input: &[u8]) -> Parsed<'_, Vec<Link>> {
    let group = (take(20_u8), le_u64, locator).map(|(_, size, (stored, offset))| Link {
        offset,
        stored,
        size,
    });
    (opening, le_u64, frame, list(frame.and_then(group)))
        .map(|(.., groups)| groups)
        .parse(input)
}

pub(super) fn clusters(input: &[u8]) -> Parsed<'_, Vec<Cluster>> {
    // A negative count says that a checksum follows the page.
    let page = (le_i32, locator).map(|(count, (stored, offset))| Link {
        offset,
        stored,
        size: count.unsigned_abs().into(),
    });
    let rows = frame
        .and_then((le_u64, le_u64))
        .map(|(_, rows)| rows & ((1 << 56) - 1));
    verify(
        (take(16_u8), list(rows), list(list(list(page)))),
        |(_, rows, pages): &(_, Vec<_>, Vec<_>)| rows.len() == pages.len(),
    )
    .map(|(_, rows, pages)| {
        rows.into_iter()
            .zip(pages)
            .map(|(rows, pages)| Cluster { rows, pages })
            .collect()
    })
    .parse(input)
}
