//! What a file is, by its first bytes.

use std::path::Path;

use crate::{Error, Result, Source, cms};

const SAMPLE: usize = 4096;

/// Ends the refusal of a file that is nothing that we know.
pub(crate) const TABLES: &str = "a table is Parquet, ROOT, or text in UTF-8 or in UTF-16 with its \
    byte-order mark, and any file may be gzipped";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Also arrays that stand in for a file.
    Text,
    Parquet,
    Root,
    Streamer,
    /// ALICE's `.tf`.
    TimeFrames,
    /// FRD events or TPC pages, which may begin with damage; or a file of no bytes.
    Bare,
}

impl Kind {
    pub fn of(source: &mut Source) -> Result<Self> {
        if source.is_handed() {
            return Ok(Self::Bare);
        }
        // Only its name can tell what a file of no bytes would have held.
        let name = source.name().to_lowercase();
        let is_named_text = [".csv", ".tsv", ".txt"]
            .iter()
            .any(|end| name.trim_end_matches(".gz").ends_with(end));
        if source.arrays().is_some() || (is_named_text && source.peek(1)?.is_empty()) {
            return Ok(Self::Text);
        }
        let ahead = source.peek(SAMPLE)?;
        let sample = &ahead[..ahead.len().min(SAMPLE)];
        let packer = |name| format!("is packed by {name}; unpack it, or pack it with gzip");
        let refusal = match sample {
            [b'r', b'o', b'o', b't', 0, ..] => return Ok(Self::Root),
            [b'P', b'A', b'R', b'1', 0..32, ..] => return Ok(Self::Parquet),
            [b'O', b'2', b'O', b'2', _, 0..9, ..] => return Ok(Self::TimeFrames),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => packer("xz"),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => packer("Zstandard"),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => packer("bzip2"),
            [b'P', b'K', 3, 4, ..] => {
                "is a zip archive or a workbook; take its tables out as CSV".to_owned()
            }
            _ if sample.starts_with(b"SQLite format 3\0") => SQLITE.to_owned(),
            _ if is_text(sample) => return Ok(Self::Text),
            _ => {
                let is_streamer = cms::begins_streamer(source)?;
                return Ok(if is_streamer {
                    Self::Streamer
                } else {
                    Self::Bare
                });
            }
        };
        Err(Error::in_file(source.name(), refusal))
    }
}

/// Whether a file holds raw data, or any other bytes that are neither text nor a table.
pub fn holds_raw_data(path: &Path) -> bool {
    let is_raw = || -> Result<bool> {
        let mut source = Source::open(path)?;
        Ok(match Kind::of(&mut source)? {
            Kind::Text | Kind::Parquet => false,
            // A damaged one may be a result of ours that was cut short.
            Kind::Root => cms::is_raw_root(&mut source).unwrap_or(false),
            _ => !source.peek(1)?.is_empty(),
        })
    };
    path.is_file() && is_raw().unwrap_or(true)
}

pub(crate) const SQLITE: &str = "is an SQLite database, whose conditions are not read; write them as \
    text with CMSSW's HcalDumpConditions, or with conddb_dumper for ECAL";

/// Raw data has control characters all over, and text has next to none.
fn is_text(sample: &[u8]) -> bool {
    let is_mostly_print = |units: &mut dyn ExactSizeIterator<Item = u16>| {
        let count = units.len();
        units
            .filter(|unit| matches!(unit, 0..9 | 14..26 | 0xff | 0xffff))
            .count()
            * 50
            < count
    };
    let pairs = || sample.as_chunks().0.iter().copied();
    match sample {
        _ if b"RAW_000".iter().zip(sample).all(|(a, b)| a == b) => false,
        [0xff, 0xfe, ..] => is_mostly_print(&mut pairs().map(u16::from_le_bytes)),
        [0xfe, 0xff, ..] => is_mostly_print(&mut pairs().map(u16::from_be_bytes)),
        _ => is_mostly_print(&mut sample.iter().map(|&byte| byte.into())),
    }
}
