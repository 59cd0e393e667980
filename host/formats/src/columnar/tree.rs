//! A flat ROOT tree's branches: numbers, text, and lists of numbers.

use nom::Parser;
use nom::bytes::complete::{take, take_until};
use nom::combinator::cond;
use nom::number::complete::{be_u8, be_u32, be_u64};

use super::{ColumnReader, Declared, ENDS_EARLY, Fault, Number, Slot};
use crate::Result;
use crate::root::{Basket, Key, Parsed, RootFile, record, string, versioned_record};

/// Stands before a class's name where that is first given.
const NEW_CLASS: u32 = u32::MAX;
/// The count, the version and the length of a `vector`.
const VECTOR_HEADER: usize = 10;

#[derive(Clone, Copy)]
enum Shape {
    Scalar(Number),
    /// With the bytes before the first number.
    List(Number, usize),
    Text,
}

/// A tree's bytes, in which objects point at the classes of earlier ones.
#[derive(Clone, Copy)]
struct Buffer<'a> {
    bytes: &'a [u8],
    key_length: usize,
}

/// A class and its record.
type Object<'a> = (&'a [u8], &'a [u8]);

pub(super) fn open(file: &RootFile, key: &Key) -> Result<(u64, Vec<Declared>)> {
    let bytes = file.object(key)?;
    let buffer = Buffer {
        bytes: &bytes,
        key_length: key.length.into(),
    };
    let damaged = |_| file.damaged(key, "the tree is damaged, or older than ROOT 5.30");
    let (_, (rows, branches)) = buffer.tree().map_err(damaged)?;
    let mut declared = Vec::new();
    for object in branches {
        let (_, (name, shape, mut baskets)) = buffer.branch(object).map_err(damaged)?;
        baskets.reverse();
        let reader = |shape| -> Box<dyn ColumnReader> {
            Box::new(Entries {
                file: file.clone(),
                shape,
                baskets,
                basket: Basket::default(),
                next: 0,
            })
        };
        let unread = || "is not a number, a text or a list of numbers".to_owned();
        declared.push((
            String::from_utf8_lossy(name).into_owned(),
            shape.map(reader).ok_or_else(unread),
        ));
    }
    Ok((rows, declared))
}

/// Steps over a `TObject`.
fn named(input: &[u8]) -> Parsed<'_, &[u8]> {
    (take(10_u8), string).map(|(_, name)| name).parse(input)
}

impl<'a> Buffer<'a> {
    /// `None` for a null pointer, or one to an earlier object.
    fn object(self, input: &'a [u8]) -> Parsed<'a, Option<Object<'a>>> {
        let (rest, count) = be_u32(input)?;
        if count >> 30 != 1 {
            return Ok((rest, None));
        }
        let (rest, body) = take(count ^ 1 << 30).parse(rest)?;
        let class = |input| {
            (take_until("\0"), take(1_u8))
                .map(|(name, _)| name)
                .parse(input)
        };
        let (body, name) = match be_u32(body)? {
            (body, NEW_CLASS) => class(body)?,
            // It counts from 2 before the key, and the name follows its mark.
            (body, pointer) => {
                let at = ((pointer & !(1 << 31)) as usize + 2).checked_sub(self.key_length);
                (
                    body,
                    class(at.and_then(|at| self.bytes.get(at..)).unwrap_or_default())?.1,
                )
            }
        };
        Ok((rest, Some((name, body))))
    }

    /// A `TObjArray`.
    fn objects(self, input: &'a [u8]) -> Parsed<'a, Vec<Object<'a>>> {
        let (rest, body) = record(input)?;
        let (mut body, (_, count, _)) = (named, be_u32, be_u32).parse(body)?;
        let mut objects = Vec::new();
        for _ in 0..count {
            let object;
            (body, object) = self.object(body)?;
            objects.extend(object);
        }
        Ok((rest, objects))
    }

    /// The entries and the branches.
    fn tree(self) -> Parsed<'a, (u64, Vec<Object<'a>>)> {
        let (_, (version @ 19.., body)) = versioned_record(self.bytes)? else {
            return Err(nom::Err::Error(()));
        };
        let (body, (.., entries, _, ranges)) =
            (record, record, record, record, be_u64, take(56_u8), be_u32).parse(body)?;
        let limits_and_ranges = take(48 + 2 * (1 + 8 * ranges as usize));
        let (body, _) = (limits_and_ranges, cond(version >= 20, record)).parse(body)?;
        self.objects(body)
            .map(|(rest, branches)| (rest, (entries, branches)))
    }

    /// The name, the shape if it is one that is read, and the baskets' offsets.
    fn branch(
        self,
        (class, object): Object<'a>,
    ) -> Parsed<'a, (&'a [u8], Option<Shape>, Vec<u64>)> {
        let (own, (version, body)) = match class {
            b"TBranch" => versioned_record(object)?,
            _ => versioned_record(record(object)?.1)?,
        };
        let (body, (name, _, _, filled, _)) =
            (record, record, take(12_u8), be_u32, be_u64).parse(body)?;
        let (body, (_, _, room, _)) =
            (cond(version >= 13, record), be_u32, be_u32, take(36_u8)).parse(body)?;
        let objects = |input| self.objects(input);
        let array = |bytes: usize| {
            (be_u8, take(bytes * room as usize)).map(|(_, array): (_, &'a [u8])| array)
        };
        let (rest, (below, leaves, _, _, _, offsets)) =
            (objects, objects, record, array(4), array(8), array(8)).parse(body)?;
        let shape = match (class, &leaves[..]) {
            _ if !below.is_empty() => None,
            (b"TBranch", &[leaf]) => leaf_shape(leaf)?.1,
            (b"TBranchElement", _) => class_shape(string(own)?.1),
            _ => None,
        };
        let offsets = offsets.as_chunks().0.iter().take(filled as usize);
        let offsets = offsets.map(|&offset| u64::from_be_bytes(offset));
        Ok((rest, (named(name)?.1, shape, offsets.collect())))
    }
}

fn leaf_shape<'a>((class, object): Object<'a>) -> Parsed<'a, Option<Shape>> {
    let (rest, (_, length, _, is_unsigned, counter)) =
        (record, be_u32, take(9_u8), be_u8, be_u32).parse(record(record(object)?.1)?.1)?;
    let integer = if is_unsigned == 0 {
        Number::Signed
    } else {
        Number::Unsigned
    };
    let number = match class {
        b"TLeafO" | b"TLeafB" => integer(1),
        b"TLeafS" => integer(2),
        b"TLeafI" => integer(4),
        b"TLeafL" | b"TLeafG" => integer(8),
        b"TLeafF" => Number::Single,
        b"TLeafD" => Number::Double,
        _ => return Ok((rest, (class == b"TLeafC").then_some(Shape::Text))),
    };
    let is_scalar = length == 1 && counter == 0;
    Ok((
        rest,
        Some(if is_scalar {
            Shape::Scalar(number)
        } else {
            Shape::List(number, 0)
        }),
    ))
}

fn class_shape(class: &[u8]) -> Option<Shape> {
    if class == b"string" || class == b"TString" {
        return Some(Shape::Text);
    }
    let number = match class.strip_prefix(b"vector<")?.strip_suffix(b">")? {
        b"short" => Number::Signed(2),
        b"unsigned short" => Number::Unsigned(2),
        b"int" => Number::Signed(4),
        b"unsigned int" => Number::Unsigned(4),
        b"long" | b"Long64_t" => Number::Signed(8),
        b"unsigned long" | b"ULong64_t" => Number::Unsigned(8),
        b"float" => Number::Single,
        b"double" => Number::Double,
        _ => return None,
    };
    Some(Shape::List(number, VECTOR_HEADER))
}

struct Entries {
    file: RootFile,
    shape: Shape,
    /// Those that are left, the last first.
    baskets: Vec<u64>,
    basket: Basket,
    next: usize,
}

impl ColumnReader for Entries {
    fn read_next(&mut self, slot: &mut Slot) -> Result<(), Fault> {
        const MISFIT: &str = "an entry does not fit its branch's type";
        while self.next == self.basket.entries() {
            let offset = self.baskets.pop().ok_or(ENDS_EARLY)?;
            let damaged = |cause| format!("the basket at byte {offset} is not read: {cause}");
            (self.basket, self.next) = (Basket::read(&self.file, offset)?.map_err(damaged)?, 0);
        }
        let entry = self.basket.entry(self.next);
        self.next += 1;
        let decode = |number: Number, bytes: &[u8]| {
            let bits = bytes
                .iter()
                .fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            (bytes.len() == number.bytes())
                .then(|| number.decode(bits))
                .ok_or(MISFIT)
        };
        match self.shape {
            Shape::Scalar(number) => slot.value = decode(number, entry)?,
            Shape::Text => slot.set_text(string(entry).or(Err(MISFIT))?.1),
            Shape::List(number, header) => {
                slot.begin_words();
                for bytes in entry.get(header..).ok_or(MISFIT)?.chunks(number.bytes()) {
                    slot.push_word(decode(number, bytes)?)?;
                }
            }
        }
        Ok(())
    }
}
