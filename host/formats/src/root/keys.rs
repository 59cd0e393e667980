//! A ROOT file as a chain of keys, each with its data behind it.

use nom::Parser;
use nom::bytes::complete::{tag, take};
use nom::combinator::verify;
use nom::number::complete::{be_i32, be_u16, be_u32, be_u64};

use super::{Parsed, string, unpack};
use crate::limits::UNPACKED_BYTES;
use crate::seekable::Seekable;
use crate::{Error, Result};

/// Bytes that hold nearly any key.
const USUAL_KEY: usize = 256;
const SEARCHED_AT_ONCE: usize = 1 << 20;
const BASKET_CLASS: &[u8] = b"\x07TBasket";
/// Where the class begins in a key with 64-bit offsets, and in one with 32-bit offsets.
const CLASS_OFFSETS: [u64; 2] = [34, 26];

#[derive(Clone, Debug)]
pub(crate) struct Key {
    pub offset: u64,
    /// Of the key and its data.
    pub bytes: u32,
    /// Of the key alone.
    pub length: u16,
    pub unpacked: u32,
    /// A basket's number in its branch, or an object's edition.
    pub cycle: u16,
    pub class: String,
    pub name: String,
    pub title: String,
    /// A basket's entries, and the bytes that they take.
    pub entries: Option<(u32, u32)>,
}

fn offset<'a>(is_wide: bool) -> impl Fn(&'a [u8]) -> Parsed<'a, u64> {
    move |input| match is_wide {
        true => be_u64(input),
        false => be_u32.map(u64::from).parse(input),
    }
}

/// The key, and the offset that it gives as its own.
fn key(input: &[u8], at: u64) -> Parsed<'_, (Key, u64)> {
    let sizes = (be_u32, be_u16, be_u32, be_u32, be_u16, be_u16);
    let (rest, (bytes, version, unpacked, _, length, cycle)) =
        verify(sizes, |sizes| (sizes.4.into()..1 << 31).contains(&sizes.0)).parse(input)?;
    let text = || string.map(|text| String::from_utf8_lossy(text).into_owned());
    let offset = offset(version > 1000);
    let (rest, (own, _, class, name, title)) =
        (&offset, &offset, text(), text(), text()).parse(rest)?;
    let used = input.len() - rest.len();
    let surplus = usize::from(length)
        .checked_sub(used)
        .ok_or(nom::Err::Error(()))?;
    let (rest, entries) = match class == "TBasket" {
        true => {
            let before = surplus.checked_sub(9).ok_or(nom::Err::Error(()))?;
            let (rest, (_, count, last, _)) =
                (take(before), be_u32, be_u32, take(1_u8)).parse(rest)?;
            let filled = last.checked_sub(length.into());
            let filled = filled.filter(|&filled| can_hold(unpacked, filled, count));
            (rest, Some((count, filled.ok_or(nom::Err::Error(()))?)))
        }
        false => (rest, None),
    };
    let key = Key {
        offset: at,
        bytes,
        length,
        unpacked,
        cycle,
        class,
        name,
        title,
        entries,
    };
    Ok((rest, (key, own)))
}

/// Entries have equal sizes, or a table of their starts follows them.
fn can_hold(unpacked: u32, filled: u32, entries: u32) -> bool {
    match unpacked.checked_sub(filled) {
        Some(0) => entries <= filled && filled.is_multiple_of(entries),
        Some(table) => table / 4 > entries,
        None => false,
    }
}

/// A stretch that may have held baskets, of a branch that cannot be told.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hole {
    pub offset: u64,
    pub entries: Option<u32>,
}

/// What is wrong with the chain of keys.
#[derive(Default)]
pub(crate) struct Scan {
    pub holes: Vec<Hole>,
    /// Why the file ends before its header says.
    pub cut: Option<String>,
}

#[derive(Clone)]
pub(crate) struct RootFile {
    pub file: Seekable,
    first_key: u64,
    end: u64,
    /// Where the top directory's record lies.
    directory: u64,
}

impl RootFile {
    pub fn open(file: Seekable) -> Result<Self> {
        fn header(input: &[u8]) -> Parsed<'_, [u64; 3]> {
            let (input, (_, version, first)) = (tag("root"), be_u32, be_u32).parse(input)?;
            let (offset, first) = (offset(version >= 1_000_000), u64::from(first));
            (&offset, &offset, take(8_u8), be_u32)
                .map(|(end, _, _, name)| [first, end, first + u64::from(name)])
                .parse(input)
        }
        let Ok((_, [first_key, end, directory])) = header(&file.read(0, 64)?) else {
            return Err(file.error("the ROOT file is cut inside its header"));
        };
        Ok(Self {
            file,
            first_key,
            end,
            directory,
        })
    }

    pub fn name(&self) -> &str {
        self.file.name()
    }

    /// The file's own.
    pub fn first_key(&self) -> Result<Option<Key>> {
        self.key_at(self.first_key)
    }

    /// `None` if no key lies there.
    pub fn key_at(&self, at: u64) -> Result<Option<Key>> {
        let mut bytes = self.file.read(at, USUAL_KEY)?;
        if let Some(&[high, low]) = bytes.get(14..16)
            && let length @ USUAL_KEY.. = u16::from_be_bytes([high, low]).into()
        {
            bytes = self.file.read(at, length)?;
        }
        Ok(key(&bytes, at).ok().map(|(_, (key, _))| key))
    }

    /// The outer error is the file's, and the inner a clause about the damaged data.
    pub fn data(&self, key: &Key) -> Result<Result<Vec<u8>, String>> {
        let stored = key.bytes - u32::from(key.length);
        self.blob(
            key.offset + u64::from(key.length),
            stored.into(),
            key.unpacked.into(),
        )
    }

    /// Like [`Self::data`], for bytes that no key of their own describes.
    pub fn blob(&self, at: u64, stored: u64, size: u64) -> Result<Result<Vec<u8>, String>> {
        if stored.max(size) > UNPACKED_BYTES as u64 {
            return Ok(Err(format!("it has more than {UNPACKED_BYTES} bytes")));
        }
        let bytes = self.file.read(at, stored as usize)?;
        Ok(match bytes.len() as u64 == stored {
            true => unpack(bytes, size as usize),
            false => Err("the file ends inside it".to_owned()),
        })
    }

    /// Refuses the file if the object is damaged.
    pub fn object(&self, key: &Key) -> Result<Vec<u8>> {
        self.data(key)?.map_err(|cause| self.damaged(key, &cause))
    }

    pub fn damaged(&self, key: &Key, cause: &str) -> Error {
        let name = crate::text::excerpt(&key.name);
        self.error_at(key.offset, format!("{name} is not read: {cause}"))
    }

    pub fn error_at(&self, offset: u64, cause: String) -> Error {
        Error::in_file(format!("{}, byte {offset}", self.name()), cause)
    }

    /// Visits every key, and searches past broken ones.
    pub fn scan(&self, mut visit: impl FnMut(Key)) -> Result<Scan> {
        let (size, mut scan) = (self.file.size(), Scan::default());
        let is_cut = size < self.end;
        // A wrong length must not hide the keys that it would step over.
        let (mut at, mut search_from) = (self.first_key, self.first_key);
        while at != size {
            let gap = be_i32::<_, ()>(&self.file.read(at, 4)?[..]).map_or(0, |(_, bytes)| bytes);
            let gap = Some(u64::from(gap.unsigned_abs())).filter(|_| gap <= -4);
            match self.key_at(at)? {
                Some(key) if at + u64::from(key.bytes) <= size => {
                    search_from = at + u64::from(key.length);
                    at += u64::from(key.bytes);
                    visit(key);
                }
                _ if let Some(gap) = gap.filter(|gap| at + gap <= size) => {
                    (search_from, at) = (at + 4, at + gap);
                }
                _ => {
                    let next = self.find_basket(search_from)?;
                    if next.is_some() || (!is_cut && at < self.end) {
                        let offset = next.map_or(at, |next| at.min(next - 1));
                        scan.holes.push(Hole {
                            offset,
                            entries: None,
                        });
                    }
                    at = next.unwrap_or(size);
                }
            }
        }
        let promised = is_cut.then(|| format!("its header gives {} bytes", self.end));
        scan.cut = self.file.flaw().map(str::to_owned).or(promised);
        Ok(scan)
    }

    /// The first whole basket that begins after this offset.
    fn find_basket(&self, after: u64) -> Result<Option<u64>> {
        let (mut start, mut reach) = (after, USUAL_KEY);
        while start < self.file.size() {
            let bytes = self.file.read(start, reach + BASKET_CLASS.len() - 1)?;
            for found in memchr::memmem::find_iter(&bytes, BASKET_CLASS) {
                let starts =
                    CLASS_OFFSETS.map(|class| (start + found as u64).saturating_sub(class));
                for at in starts.into_iter().filter(|&at| at >= after.max(1)) {
                    let is_whole = |key: Key| {
                        key.entries.is_some() && at + u64::from(key.bytes) <= self.file.size()
                    };
                    if self.key_at(at)?.is_some_and(is_whole) {
                        return Ok(Some(at));
                    }
                }
            }
            start += reach as u64;
            reach = SEARCHED_AT_ONCE.min(2 * reach);
        }
        Ok(None)
    }

    /// The latest edition of each object in the top directory and those below it.
    pub fn objects(&self) -> Result<Vec<Key>> {
        fn list_offset(directory: &[u8]) -> Parsed<'_, u64> {
            let (rest, (version, _)) = (be_u16, take(16_u8)).parse(directory)?;
            let offset = offset(version > 1000);
            (&offset, &offset, &offset)
                .map(|(.., keys)| keys)
                .parse(rest)
        }
        let unlisted = || {
            self.file
                .error("the ROOT file has no list of keys: it is cut, or was not closed")
        };
        let (mut waiting, mut objects) = (vec![self.directory], Vec::new());
        let mut seen = std::collections::BTreeSet::new();
        while let Some(directory) = waiting.pop() {
            let (_, at) = list_offset(&self.file.read(directory, 64)?).map_err(|_| unlisted())?;
            if !seen.insert(at) {
                continue;
            }
            let list = self.key_at(at)?.ok_or_else(unlisted)?;
            let length = (list.bytes - u32::from(list.length)) as usize;
            let bytes = self
                .file
                .read(at + u64::from(list.length), length.min(UNPACKED_BYTES))?;
            let (mut rest, count) = be_u32::<_, ()>(&bytes[..]).map_err(|_| unlisted())?;
            let mut keys = Vec::new();
            for _ in 0..count {
                let (after, (key, offset)) = key(rest, 0).map_err(|_| unlisted())?;
                keys.push(Key {
                    offset: offset.min(self.file.size()),
                    ..key
                });
                rest = after;
            }
            keys.sort_by(|a, b| (&a.name, b.cycle).cmp(&(&b.name, a.cycle)));
            keys.dedup_by(|a, b| a.name == b.name);
            let below = keys
                .iter()
                .filter(|key| key.class.starts_with("TDirectory"));
            waiting.extend(below.map(|key| key.offset + u64::from(key.length)));
            objects.extend(keys);
        }
        Ok(objects)
    }
}
