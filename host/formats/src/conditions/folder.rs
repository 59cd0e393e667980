//! A conditions folder, with the folders of its intervals.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::intervals::{self, Interval};
use super::names::INTERVALS;
use super::{Entry, Exceptions, Layer, Role, Tables};
use crate::{Error, Log, Result, Source, TomlFile};

/// A folder of tables, perhaps under another whose tables override its own.
#[derive(Clone, Debug, Default)]
pub struct Folder {
    /// The base first.
    pub(super) layers: Vec<Layer>,
    /// In order and disjoint. `None` if the base serves every event.
    pub(super) intervals: Option<Arc<[Interval]>>,
    optional: Vec<&'static str>,
    log: Log,
    /// Only a resident folder has one.
    memory: Option<Arc<Mutex<Memory>>>,
}

#[derive(Debug, Default)]
struct Memory {
    kept: BTreeMap<TypeId, Box<dyn Any + Send>>,
    lacking: Option<Error>,
}

/// What a folder holds.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// Each file's use, by its path from the folder.
    pub files: BTreeMap<String, String>,
    /// The optional tables that it lacks.
    pub absent: Vec<String>,
}

impl Folder {
    /// With no path, a folder that holds nothing. `log` hears the warnings of whatever reads it.
    pub fn open(
        path: Option<&Path>,
        tables: &'static Tables,
        exceptions: &Exceptions,
        log: &Log,
    ) -> Result<Self> {
        let optional = tables.read.iter().filter(|known| known.is_optional);
        let mut folder = Self {
            optional: optional.map(|known| known.name).collect(),
            log: log.clone(),
            ..Self::default()
        };
        let Some(path) = path else {
            return Ok(folder);
        };
        let base = Layer::open(path, tables, exceptions)?;
        // Intervals that share a folder share its tables.
        let mut opened = BTreeMap::<PathBuf, Layer>::new();
        let open = |name: &Path| match opened.get(name) {
            Some(known) => Ok(known.clone()),
            None => {
                let layer = Layer::open(&path.join(name), tables, exceptions)?;
                Ok(opened.entry(name.to_owned()).or_insert(layer).clone())
            }
        };
        let listing = base.find(INTERVALS.name)?.map(TomlFile::read).transpose()?;
        folder.intervals = listing
            .map(|file| intervals::read(file, open))
            .transpose()?
            .map(Arc::from);
        folder.layers.push(base);
        Ok(folder)
    }

    /// The same folder, for a long life. The first opener and the first calendar that are made from it
    /// read the tables of every interval and keep them, and later ones never go back to the disk.
    pub fn resident(self) -> Self {
        let memory = Some(Arc::default());
        Self { memory, ..self }
    }

    /// A table that a resident folder was found to lack. Some data may do without it.
    pub fn lacking(&self) -> Option<Error> {
        self.memory()?.lacking.clone()
    }

    fn all_layers(&self) -> impl Iterator<Item = &Layer> {
        let intervals = self.intervals.iter().flat_map(|intervals| intervals.iter());
        self.layers
            .iter()
            .chain(intervals.filter_map(|interval| interval.layer.as_ref()))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.all_layers()
            .flat_map(|layer| layer.entries.iter().map(Arc::as_ref))
    }

    /// Every file that may be read, in the folders of the intervals too.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::from_iter(self.entries().map(|entry| entry.path.clone()));
        files.sort();
        files.dedup();
        files
    }

    /// The first of these names that passes no file over.
    pub fn unmatched<'a>(&self, ignored: &'a [PathBuf]) -> Option<&'a PathBuf> {
        let passed_over = || self.all_layers().flat_map(|layer| layer.passed_over.iter());
        ignored
            .iter()
            .find(|name| !passed_over().any(|(path, _)| path.ends_with(name)))
    }

    fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.layers[0].path)
            .unwrap_or(path)
            .display()
            .to_string()
    }

    pub fn inventory(&self) -> Inventory {
        let passed_over = self.all_layers().flat_map(|layer| layer.passed_over.iter());
        let passed_over = passed_over
            .filter(|(path, _)| !self.all_layers().any(|layer| layer.path.starts_with(path)));
        let tables = self.entries().map(|entry| {
            let validity = entry
                .validity
                .map_or(String::new(), |validity| format!(" {validity}"));
            // Other tables are read only when the input needs them.
            let is_read_at_once = entry.table.role != Role::Map && !self.varies();
            let is_unread = is_read_at_once && entry.rows().is_none();
            let unread = if is_unread { ", not read" } else { "" };
            (
                self.relative(&entry.path),
                format!("{}{validity}{unread}", entry.table.name),
            )
        });
        let is_absent = |name: &&&str| self.entries().all(|entry| entry.table.name != **name);
        Inventory {
            files: passed_over
                .map(|(path, why)| (self.relative(path), why.to_string()))
                .chain(tables)
                .collect(),
            absent: self
                .optional
                .iter()
                .filter(is_absent)
                .map(|&name| name.to_owned())
                .collect(),
        }
    }

    /// The rows of each table of channels that has been read, in the file that has fewest. A partial table
    /// counts only in the base folder, whose files for the same events add up.
    pub fn channels(&self) -> BTreeMap<&'static str, u64> {
        let mut fewest = BTreeMap::new();
        for (index, layer) in self.all_layers().enumerate() {
            let together = |a: &Arc<Entry>, b: &Arc<Entry>| {
                (a.table.name, a.validity) == (b.table.name, b.validity)
            };
            for files in layer.entries.chunk_by(together) {
                let table = files[0].table;
                let rows = files.iter().map(|entry| entry.rows()).sum::<Option<u64>>();
                if let Some(rows) =
                    rows.filter(|_| table.has_channels && (index == 0 || !table.is_partial))
                {
                    let known = fewest.entry(table.name).or_insert(rows);
                    *known = rows.min(*known);
                }
            }
        }
        fewest
    }

    /// Whether events may differ in their tables.
    pub(crate) fn varies(&self) -> bool {
        self.intervals.is_some() || self.entries().any(|entry| entry.validity.is_some())
    }

    pub(crate) fn is_resident(&self) -> bool {
        self.memory.is_some()
    }

    /// What `read` gives. A resident folder calls it once for each type.
    pub(crate) fn remember<T: Clone + Send + 'static>(
        &self,
        read: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let key = TypeId::of::<T>();
        let recall = |memory: MutexGuard<Memory>| memory.kept.get(&key)?.downcast_ref().cloned();
        if let Some(known) = self.memory().and_then(recall) {
            return Ok(known);
        }
        // What is kept may hold its folder, which must not hold it in turn.
        let value = read(&Self {
            memory: None,
            ..self.clone()
        })?;
        if let Some(mut memory) = self.memory() {
            memory.kept.insert(key, Box::new(value.clone()));
        }
        Ok(value)
    }

    /// Notes an error that only says that a table is absent, and passes any other on.
    pub(crate) fn excuse_lack(&self, error: &Error) -> Result<()> {
        match self.memory() {
            Some(mut memory) if matches!(error, Error::Lacking(_)) => {
                memory.lacking.get_or_insert_with(|| error.clone());
                Ok(())
            }
            _ => Err(error.clone()),
        }
    }

    fn memory(&self) -> Option<MutexGuard<'_, Memory>> {
        let memory = self.memory.as_ref()?;
        Some(memory.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// A folder of just these layers.
    pub(super) fn of_layers(&self, layers: Vec<Layer>) -> Self {
        Self {
            layers,
            log: self.log.clone(),
            ..Self::default()
        }
    }

    pub(crate) fn layers(&self) -> &[Layer] {
        &self.layers
    }

    pub(crate) fn log(&self) -> &Log {
        &self.log
    }

    /// The topmost file of a table.
    pub(crate) fn entry(&self, table: &str) -> Option<&Entry> {
        self.layers
            .iter()
            .rev()
            .find_map(|layer| layer.files(table).next())
    }

    pub(crate) fn find(&self, table: &str) -> Result<Option<Source>> {
        self.entry(table).map(Entry::open).transpose()
    }

    pub(crate) fn require(&self, table: &str) -> Result<Source> {
        self.find(table)?.ok_or_else(|| self.lacks(table))
    }

    pub(crate) fn lacks(&self, what: impl Display) -> Error {
        Error::Lacking(match self.layers.last() {
            Some(layer) => format!("{}: {what} is missing", layer.path.display()),
            None => format!("{what} is needed; give its folder with --conditions"),
        })
    }

    pub(crate) fn error(&self, cause: impl Display) -> Error {
        let path = self.layers.last().map(|layer| layer.path.as_path());
        Error::in_file(path.unwrap_or(Path::new("conditions")).display(), cause)
    }
}
