//! Pages that wait for their turn to be decoded.

use std::borrow::Cow;
use std::io::Read;

use bytes::Bytes;
use crc_fast::crc32_iscsi;
use nom::Parser;
use nom::combinator::cond;
use nom::multi::length_data;
use nom::number::complete::{le_u8, le_u16, le_u32, le_u64};

use crate::seekable::Seekable;
use crate::{Error, Result, Source, Spool};

/// A shorter page is copied sooner than it is read again.
const SHORT_PAGE: usize = 1024;

/// An orbit and a sector.
type Key = (u32, usize);

/// What can be read again.
pub(super) enum Input {
    File(Seekable),
    Memory(Bytes),
}

impl Input {
    pub fn of(source: &Source) -> Option<Self> {
        let memory = source.memory().cloned().map(Self::Memory);
        memory.or_else(|| source.to_read_again().map(Self::File))
    }
}

/// A page of a plain file or of memory stays there, and only its place is noted. Others are copied to a temporary file.
#[derive(Default)]
pub(super) struct Store {
    pub spool: Spool<Key>,
    pub input: Option<Input>,
}

/// What the spool holds of a page.
pub(super) struct Kept<'a> {
    /// In the input.
    pub offset: u64,
    /// Empty if it has a `print`.
    copy: &'a [u8],
    /// Its length, and its checksum if it is in a file.
    print: Option<(u16, u32)>,
    /// The rest of its last block, if that was found.
    pub tail: Option<&'a [u8]>,
}

impl<'a> Kept<'a> {
    pub fn parse(input: &'a [u8]) -> nom::IResult<&'a [u8], Self> {
        let (input, (offset, has_tail, copy)) =
            (le_u64, le_u8, length_data(le_u16)).parse(input)?;
        let (input, print) = cond(copy.is_empty(), (le_u16, le_u32)).parse(input)?;
        let (input, tail) = cond(has_tail == 1, length_data(le_u16)).parse(input)?;
        let kept = Self {
            offset,
            copy,
            print,
            tail,
        };
        Ok((input, kept))
    }
}

impl Store {
    pub fn keep(&mut self, key: Key, offset: u64, page: &[u8], tail: Option<&[u8]>) -> Result<()> {
        let checksum = match self.input {
            Some(Input::Memory(_)) => Some(0),
            Some(Input::File(_)) if page.len() >= SHORT_PAGE => Some(crc32_iscsi(page)),
            _ => None,
        };
        let length = |part: &[u8]| (part.len() as u16).to_le_bytes();
        self.spool.append_with(key, |record| {
            record.extend(offset.to_le_bytes());
            record.push(tail.is_some().into());
            let copy = if checksum.is_some() { &[] } else { page };
            record.extend(length(copy));
            record.extend(copy);
            if let Some(checksum) = checksum {
                record.extend(length(page));
                record.extend(checksum.to_le_bytes());
            }
            if let Some(tail) = tail {
                record.extend(length(tail));
                record.extend(tail);
            }
        })
    }

    /// The bytes that were kept, and so have been checked.
    pub fn page<'a>(&'a self, kept: &Kept<'a>) -> Result<Cow<'a, [u8]>> {
        let (input, (length, checksum)) = match (&self.input, kept.print) {
            (Some(Input::File(file)), Some(print)) => (file, print),
            (Some(Input::Memory(bytes)), Some((length, _))) => {
                return Ok(bytes[kept.offset as usize..][..length.into()].into());
            }
            _ => return Ok(kept.copy.into()),
        };
        let mut page = Vec::with_capacity(length.into());
        let mut reader = input.reader(kept.offset).take(length.into());
        (reader.read_to_end(&mut page)).map_err(|error| Error::io(input.name(), error))?;
        match crc32_iscsi(&page) == checksum {
            true => Ok(page.into()),
            false => Err(input.error(format!(
                "the page at byte {} changed while the file was read",
                kept.offset
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[test]
    fn pages_in_memory_stay_there_unless_they_are_zipped() {
        let stays = |source: Source| matches!(Input::of(&source), Some(Input::Memory(_)));
        let of_bytes = |bytes: &[u8]| {
            Source::in_memory("pages", &crate::InMemory::Bytes(bytes.into())).unwrap()
        };
        assert!(stays(Source::handed(Default::default())));
        assert!(stays(of_bytes(&[7, 64, 0])));
        assert!(!stays(of_bytes(&[0x1f, 0x8b, 8])));
    }

    #[test]
    fn a_page_comes_back_as_it_was_kept_or_not_at_all() {
        let bytes = Vec::from_iter((0..9000_u32).map(|index| (index % 251) as u8));
        let pages = [(0, 100, None), (100, 8192, Some(&b"tail"[..]))];
        let (file, counted) = (
            Arc::new(tempfile::tempfile().unwrap()),
            Arc::new(AtomicUsize::new(0)),
        );
        file.write_all_at(&bytes, 0).unwrap();
        let counter = counted.clone();
        let watch = move |read: std::io::Result<usize>| {
            read.inspect(|&count| _ = counter.fetch_add(count, Relaxed))
        };
        let input = Seekable::new("pages.raw", file.clone(), Arc::new(watch)).unwrap();
        let memory = Input::Memory(bytes.clone().into());
        for input in [None, Some(memory), Some(Input::File(input.uncounted()))] {
            let (stays, is_file) = (input.is_some(), matches!(input, Some(Input::File(_))));
            let mut store = Store {
                input,
                ..Store::default()
            };
            for (offset, length, tail) in pages {
                store
                    .keep((7, 3), offset as u64, &bytes[offset..][..length], tail)
                    .unwrap();
            }
            let records = store.spool.take((7, 3)).unwrap();
            assert_eq!(records.len() < 200, stays);
            let kept = Vec::from_iter(nom::combinator::iterator(&records[..], Kept::parse));
            assert_eq!(kept.len(), pages.len());
            for (kept, (offset, length, tail)) in kept.iter().zip(pages) {
                assert_eq!((kept.offset, kept.tail), (offset as u64, tail));
                assert!(store.page(kept).unwrap() == &bytes[offset..][..length]);
            }
            if is_file {
                let message = "pages.raw: the page at byte 100 changed while the file was read";
                file.write_all_at(&[255], 5000).unwrap();
                assert_eq!(store.page(&kept[1]).unwrap_err().to_string(), message);
                file.set_len(4000).unwrap();
                assert_eq!(store.page(&kept[1]).unwrap_err().to_string(), message);
            }
        }
        assert_eq!(counted.load(Relaxed), 0);
    }
}
