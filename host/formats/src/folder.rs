//! Finds tables in a conditions folder.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::text::{Table, folded};
use crate::{Error, Log, Result, Source, intervals};

const MISSING: &str = "is missing";
const NEEDED: &str = "is needed; give its folder with --conditions";

/// A folder of tables, perhaps under another whose tables override its own.
#[derive(Clone, Debug, Default)]
pub struct Folder {
    /// The base first.
    layers: Vec<Layer>,
    log: Log,
    /// Only a resident folder has one.
    memory: Option<Arc<Mutex<Memory>>>,
}

#[derive(Debug, Default)]
struct Memory {
    kept: BTreeMap<TypeId, Box<dyn Any + Send>>,
    lacking: Option<Error>,
}

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub path: PathBuf,
    /// Each file's name in lower case and without `.gz`, with its path. Sorted.
    pub files: Vec<(String, PathBuf)>,
}

impl Layer {
    pub fn open(path: &Path) -> Result<Self> {
        let refuse = |error| Error::in_file(path.display(), error);
        let mut files = Vec::new();
        for entry in path.read_dir().map_err(refuse)? {
            let entry = entry.map_err(refuse)?;
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if !name.starts_with('.') && !entry.path().is_dir() {
                files.push((name.trim_end_matches(".gz").to_owned(), entry.path()));
            }
        }
        files.sort();
        let path = path.to_owned();
        Ok(Self { path, files })
    }

    /// A table by its usual name, in any letter case, gzipped or not, and as `.csv`, `.tsv` or `.txt`.
    pub fn find(&self, name: &str) -> Result<Option<&Path>> {
        let stem = |name: &str| {
            let endings = [".csv", ".tsv", ".txt"].iter();
            let mut stems = endings.filter_map(|ending| name.strip_suffix(ending));
            stems.next().unwrap_or(name).to_lowercase()
        };
        only(
            self.files
                .iter()
                .filter(|(file, _)| stem(file) == stem(name)),
        )
    }
}

fn only<'a>(mut files: impl Iterator<Item = &'a (String, PathBuf)>) -> Result<Option<&'a Path>> {
    match (files.next(), files.next()) {
        (Some((_, one)), Some((_, other))) => {
            let cause = format!("{} is the same table; keep one", other.display());
            Err(Error::in_file(one.display(), cause))
        }
        (one, _) => Ok(one.map(|(_, path)| path.as_path())),
    }
}

impl Folder {
    /// With no path, a folder that holds nothing. `log` hears the warnings of whatever reads it.
    pub fn open(path: Option<&Path>, log: &Log) -> Result<Self> {
        Ok(Self {
            layers: Vec::from_iter(path.map(Layer::open).transpose()?),
            log: log.clone(),
            memory: None,
        })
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

    /// Every file that may be read, in the folders of the intervals too.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let mut layers = self.layers.clone();
        layers.extend(intervals::overrides(self)?);
        let below = |layer: &Layer| Layer::open(&layer.path.join("weights")).ok();
        layers.extend(Vec::from_iter(layers.iter().filter_map(below)));
        let files = layers.into_iter().flat_map(|layer| layer.files);
        let may_be_table = |(name, _): &(String, _)| match name.rsplit_once('.') {
            Some((_, "txt" | "csv" | "tsv" | "dat" | "toml")) | None => true,
            Some(_) => name.contains("emap"),
        };
        Ok(files.filter(may_be_table).map(|(_, path)| path).collect())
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
        let message = error.to_string();
        match self.memory() {
            Some(mut memory) if message.ends_with(MISSING) || message.ends_with(NEEDED) => {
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

    /// Whether it lists intervals of validity.
    pub fn has_intervals(&self) -> Result<bool> {
        Ok(self.find(intervals::FILE)?.is_some())
    }

    pub(crate) fn under(&self, overrides: Layer) -> Self {
        let mut folder = self.clone();
        folder.layers.push(overrides);
        folder
    }

    pub(crate) fn layers(&self) -> &[Layer] {
        &self.layers
    }

    pub(crate) fn log(&self) -> &Log {
        &self.log
    }

    pub(crate) fn find(&self, name: &str) -> Result<Option<Source>> {
        for layer in self.layers.iter().rev() {
            if let Some(path) = layer.find(name)? {
                return Source::open_table(path).map(Some);
            }
        }
        Ok(None)
    }

    /// An optional CSV table, by its name or else by the start of its name. A slip in that name would
    /// pass for a table left out, so a file named nearly so is refused.
    pub(crate) fn find_starting(&self, stem: &str) -> Result<Option<&Path>> {
        for layer in self.layers.iter().rev() {
            if let Some(path) = layer.find(stem)? {
                return Ok(Some(path));
            }
            let tables = || {
                layer
                    .files
                    .iter()
                    .filter(|(name, _)| name.ends_with(".csv"))
            };
            let starts = |(name, _): &&(String, _)| folded(name).starts_with(&folded(stem));
            if let Some(path) = only(tables().filter(starts))? {
                return Ok(Some(path));
            }
            let is_slip = |name: &str| strsim::osa_distance(name, &format!("{stem}.csv")) <= 2;
            if let Some((_, path)) = tables().find(|(name, _)| is_slip(name)) {
                let cause = format!("is not a known table; did you mean `{stem}.csv`?");
                return Err(Error::in_file(path.display(), cause));
            }
        }
        Ok(None)
    }

    pub(crate) fn require(&self, name: &str) -> Result<Source> {
        self.find(name)?.ok_or_else(|| self.lacks(name))
    }

    /// The one file with `word` in its name, which stands in for the table `name`.
    pub(crate) fn require_containing(&self, word: &str, name: &str) -> Result<Source> {
        for layer in self.layers.iter().rev() {
            if let Some(path) = only(layer.files.iter().filter(|(file, _)| file.contains(word)))? {
                return Source::open_table(path);
            }
        }
        Err(self.lacks(name))
    }

    pub(crate) fn lacks(&self, what: impl Display) -> Error {
        match self.layers.last() {
            Some(_) => self.error(format!("{what} {MISSING}")),
            None => Error::refused(format!("{what} {NEEDED}")),
        }
    }

    pub(crate) fn error(&self, cause: impl Display) -> Error {
        let path = self.layers.last().map(|layer| layer.path.as_path());
        Error::in_file(path.unwrap_or(Path::new("conditions")).display(), cause)
    }
}

/// A table's values by key. A row may be repeated, but not contradicted.
pub(crate) struct Keyed<K, V>(BTreeMap<K, (V, u64)>);

impl<K, V> Default for Keyed<K, V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord, V: PartialEq> Keyed<K, V> {
    pub fn insert(&mut self, row: &Table, key: K, value: V) -> Result<()> {
        match self.0.entry(key) {
            Entry::Vacant(slot) => _ = slot.insert((value, row.line())),
            Entry::Occupied(slot) if slot.get().0 == value => {}
            Entry::Occupied(slot) => {
                let line = slot.get().1;
                return Err(row.error(format!("line {line} gave this entry another value")));
            }
        }
        Ok(())
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.0.get(key).map(|(value, _)| value)
    }

    pub fn line(&self, key: &K) -> u64 {
        self.0.get(key).map_or(0, |&(_, line)| line)
    }

    /// In ascending order of key.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.iter().map(|(key, (value, _))| (key, value))
    }
}

/// Adds the channel that a row is about to the row's error.
pub(crate) fn about<T>(subject: impl Display, result: Result<T>) -> Result<T> {
    result.map_err(|error| match error {
        Error::Refused(message) => Error::Refused(format!("{message}, for {subject}")),
        other => other,
    })
}
