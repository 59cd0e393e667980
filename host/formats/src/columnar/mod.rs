//! Reads tables that are stored by column: Parquet, and ROOT's trees and RNTuples.

mod ntuple;
mod parquet;
mod tree;

use std::cell::Cell as Flag;

use crate::cell::Cell;
use crate::kind::Kind;
use crate::limits::DIGI_WORDS;
use crate::root::{Key, RootFile};
use crate::seekable::Seekable;
use crate::text::excerpt;
use crate::{Error, Result, Source, unknown_version};

/// The version of the columns' names and types, which our own files carry under this name.
pub(crate) const FORMAT: (&str, u32) = ("pulsegate.format", 1);
pub(crate) const TREE: &str = "pulsegate";

/// One row's value of one column.
#[derive(Default)]
pub(crate) struct Slot {
    /// Text and words lie beside it, so that their memory is used again.
    value: Cell<'static>,
    text: String,
    words: Vec<u16>,
}

impl Slot {
    fn set_text(&mut self, text: &[u8]) {
        self.text.clear();
        self.text.push_str(&String::from_utf8_lossy(text));
        self.value = Cell::Text("");
    }

    fn begin_words(&mut self) {
        self.words.clear();
        self.value = Cell::Words(&[]);
    }

    fn push_word(&mut self, value: Cell) -> Result<(), Fault> {
        let word = value.whole().ok().and_then(|word| u16::try_from(word).ok());
        let word = word.ok_or_else(|| format!("`{value}` is not a 16-bit word"))?;
        self.words.push(word);
        match self.words.len() > DIGI_WORDS {
            true => Err(format!("a digi has at most {DIGI_WORDS} words").into()),
            false => Ok(()),
        }
    }
}

/// Why a column gives no next value.
#[derive(derive_more::From)]
enum Fault {
    #[from]
    File(Error),
    /// A clause about the column.
    #[from(String, &str)]
    Data(String),
}

impl Fault {
    fn into_error(self, of_data: impl FnOnce(String) -> Error) -> Error {
        match self {
            Self::File(error) => error,
            Self::Data(cause) => of_data(cause),
        }
    }
}

const ENDS_EARLY: &str = "it ends before the table does";

trait ColumnReader: Send {
    fn read_next(&mut self, slot: &mut Slot) -> Result<(), Fault>;
}

/// A column's name, and its reader or what completes a sentence about why it has none.
type Declared = (String, Result<Box<dyn ColumnReader>, String>);

/// How a number is stored. Integers have their size in bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Signed(usize),
    Unsigned(usize),
    Single,
    Double,
}

impl Number {
    fn bytes(self) -> usize {
        match self {
            Self::Signed(bytes) | Self::Unsigned(bytes) => bytes,
            Self::Single => 4,
            Self::Double => 8,
        }
    }

    fn decode(self, bits: u64) -> Cell<'static> {
        let spare = 64 - 8 * self.bytes();
        match self {
            Self::Signed(_) => Cell::Integer(((bits << spare).cast_signed() >> spare).into()),
            Self::Unsigned(_) => Cell::Integer((bits << spare >> spare).into()),
            Self::Single => Cell::Single(f32::from_bits(bits as u32)),
            Self::Double => Cell::Double(f64::from_bits(bits)),
        }
    }
}

struct Column {
    reader: Result<Box<dyn ColumnReader>, String>,
    /// Only such columns are read.
    is_wanted: Flag<bool>,
    slot: Slot,
}

/// A cursor over a stored table's rows.
pub(crate) struct StoredTable {
    file: Seekable,
    names: Vec<String>,
    columns: Vec<Column>,
    rows: u64,
    kind: Kind,
}

impl StoredTable {
    /// `None` if the source is stored otherwise.
    pub fn open(source: &mut Source) -> Result<Option<Self>> {
        let kind @ (Kind::Parquet | Kind::Root) = Kind::of(source)? else {
            return Ok(None);
        };
        let file = source.seekable()?;
        if let Some(flaw) = file.flaw() {
            return Err(file.error(flaw));
        }
        let (rows, declared) = match kind {
            Kind::Parquet => parquet::open(&file)?,
            _ => open_root(RootFile::open(file.clone())?)?,
        };
        let column = |reader| Column {
            reader,
            is_wanted: Flag::new(false),
            slot: Slot::default(),
        };
        let (names, columns) = declared
            .into_iter()
            .map(|(name, reader)| (name, column(reader)))
            .unzip();
        Ok(Some(Self {
            file,
            names,
            columns,
            rows,
            kind,
        }))
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn bytes(&self) -> u64 {
        self.file.size()
    }

    /// Then a field without a value holds 0 or NaN.
    pub fn is_root(&self) -> bool {
        self.kind == Kind::Root
    }

    /// Has a column read from the first row on. Gives what completes a sentence about why it cannot be.
    pub fn want(&self, column: usize) -> Option<&str> {
        let column = &self.columns[column];
        column.is_wanted.set(true);
        column.reader.as_ref().err().map(String::as_str)
    }

    /// Rows must be read in order, and count from 0.
    pub fn read_row(&mut self, row: u64) -> Result<()> {
        for (name, column) in self.names.iter().zip(&mut self.columns) {
            if let Ok(reader) = &mut column.reader
                && column.is_wanted.get()
                && let Err(fault) = reader.read_next(&mut column.slot)
            {
                return Err(fault.into_error(|cause| {
                    let place = format!("{}, row {row}", self.file.name());
                    Error::in_file(place, format!("column {}: {cause}", excerpt(name)))
                }));
            }
        }
        Ok(())
    }

    #[inline]
    pub fn cell(&self, column: usize) -> Cell<'_> {
        let slot = &self.columns[column].slot;
        match slot.value {
            Cell::Text(_) => Cell::Text(slot.text.trim()),
            Cell::Words(_) => Cell::Words(&slot.words),
            value => value,
        }
    }
}

/// A file without a version is another program's, or of version 1.
fn check_version(file: &Seekable, version: Option<&str>) -> Result<()> {
    match version
        .map(str::trim)
        .filter(|version| version.parse() != Ok(FORMAT.1))
    {
        Some(other) => Err(file.error(unknown_version(other.escape_debug(), FORMAT.1))),
        None => Ok(()),
    }
}

fn open_root(file: RootFile) -> Result<(u64, Vec<Declared>)> {
    let own_name = file.first_key()?.map_or(String::new(), |key| key.name);
    let rest = own_name.strip_prefix(FORMAT.0);
    let version = rest.and_then(|rest| rest.strip_prefix('=')?.split(' ').next());
    check_version(&file.file, version)?;
    let is_table = |key: &Key| ["TTree", "ROOT::RNTuple"].contains(&key.class.as_str());
    let mut tables = Vec::from_iter(file.objects()?.into_iter().filter(is_table));
    if tables.iter().any(|key| key.name == TREE) {
        tables.retain(|key| key.name == TREE);
    }
    match &tables[..] {
        [key] if key.class == "TTree" => tree::open(&file, key),
        [key] => ntuple::open(&file, key),
        [] => Err(file
            .file
            .error("the ROOT file has no raw collection, no tree and no RNTuple")),
        several => {
            let names = Vec::from_iter(several.iter().take(8).map(|key| excerpt(&key.name)));
            Err(file.file.error(format!(
                "the ROOT file has no raw collection, and several tables ({}); name the one to read `{TREE}`",
                names.join(", ")
            )))
        }
    }
}
