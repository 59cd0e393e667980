//! One folder of tables, with every file in it accounted for.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::names::{Known, Meaning, Tables};
use super::validity::Validity;
use crate::kind::Kind;
use crate::source::RowCounter;
use crate::{Error, Result, Source};

/// Files in a conditions folder that are no tables.
#[derive(Clone, Debug, Default)]
pub struct Exceptions {
    /// Names that are passed over, whatever they are. One may begin with its folders.
    pub ignored: Vec<PathBuf>,
    /// What the job reads or writes by name.
    pub named: Vec<PathBuf>,
}

impl Exceptions {
    pub(super) fn ignores(&self, path: &Path) -> bool {
        self.ignored.iter().any(|name| path.ends_with(name))
    }

    fn names(&self, path: &Path) -> bool {
        let path = path.canonicalize().ok();
        path.is_some()
            && self
                .named
                .iter()
                .any(|named| named.canonicalize().ok() == path)
    }
}

/// A file that is one of the kernel's tables.
#[derive(Debug)]
pub(crate) struct Entry {
    pub path: PathBuf,
    pub table: &'static Known,
    pub(super) validity: Option<Validity>,
    was_opened: AtomicBool,
    rows: RowCounter,
}

impl Entry {
    /// A file of nothing but blanks is a failed export, and not a table without rows.
    pub fn open(&self) -> Result<Source> {
        let source = self.open_even_if_empty()?;
        source.refuse_if_blank()
    }

    pub fn open_even_if_empty(&self) -> Result<Source> {
        self.was_opened.store(true, Relaxed);
        let mut source = Source::open(&self.path)?.counting_rows_in(self.rows.clone());
        Kind::of(&mut source).map(|_| source)
    }

    /// `None` if it has not been read.
    pub(super) fn rows(&self) -> Option<u64> {
        self.was_opened.load(Relaxed).then(|| self.rows.get())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub path: PathBuf,
    /// By table, then by validity.
    pub(super) entries: Vec<Arc<Entry>>,
    /// The other files and folders, each with the reason.
    pub(super) passed_over: Arc<[(PathBuf, &'static str)]>,
}

/// Without the hidden ones, and in order.
fn names_in(folder: &Path) -> Result<Vec<String>> {
    let refuse = |error| Error::in_file(folder.display(), error);
    let name = |entry: std::fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
    let names = folder
        .read_dir()
        .map_err(refuse)?
        .map(|entry| entry.map(name).map_err(refuse));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}

impl Layer {
    /// Refuses a file that is not known, and two that are the same table for the same events.
    pub(super) fn open(
        path: &Path,
        tables: &'static Tables,
        exceptions: &Exceptions,
    ) -> Result<Self> {
        if path.is_file() {
            Kind::of(&mut Source::open(path)?)?;
        }
        let below = tables
            .subfolders
            .iter()
            .map(|&(name, table)| (path.join(name), table));
        let below = Vec::from_iter(below.filter(|(folder, _)| folder.is_dir()));
        let (mut entries, mut passed_over) = (Vec::new(), Vec::new());
        for (folder, table) in [(path.to_owned(), None)].iter().chain(&below) {
            let names = names_in(folder)?;
            for name in &names {
                let file = folder.join(name);
                let meaning = match tables.meaning(name, &names) {
                    _ if exceptions.ignores(&file) => Meaning::PassedOver("ignored"),
                    _ if below.iter().any(|(read, _)| read.starts_with(&file)) => continue,
                    _ if file.is_dir() => Meaning::PassedOver("a folder that is not used"),
                    Some(meaning) => meaning,
                    None if let Some(table) = table.filter(|_| name.contains(".root")) => {
                        Meaning::Table(tables.get(table))
                    }
                    None if exceptions.names(&file) => Meaning::PassedOver("named by an option"),
                    None if folder != path => Meaning::PassedOver("not used"),
                    None => return Err(unknown(&file, name, tables)),
                };
                match meaning {
                    Meaning::PassedOver(why) => passed_over.push((file, why)),
                    Meaning::Table(table) => entries.push(Arc::new(Entry {
                        validity: Validity::of(name)
                            .map_err(|cause| Error::in_file(file.display(), cause))?,
                        path: file,
                        table,
                        was_opened: AtomicBool::default(),
                        rows: RowCounter::default(),
                    })),
                }
            }
        }
        entries.sort_by_key(|entry| (entry.table.name, entry.validity));
        let layer = Self {
            path: path.to_owned(),
            entries,
            passed_over: passed_over.into(),
        };
        layer
            .refuse_rivals()
            .and_then(|()| layer.refuse_if_barren(tables))
            .map(|()| layer)
    }

    fn refuse_rivals(&self) -> Result<()> {
        let are_rivals = |[a, b]: &&[Arc<Entry>; 2]| {
            let overlap = a
                .validity
                .zip(b.validity)
                .is_none_or(|(a, b)| a.overlaps(b));
            a.table.name == b.table.name && !a.table.is_partial && overlap
        };
        self.entries
            .array_windows()
            .find(are_rivals)
            .map_or(Ok(()), |[one, other]| {
                let cause = format!(
                    "{} is the same table; keep one, or pass one over with --ignore",
                    other.path.display()
                );
                Err(Error::in_file(one.path.display(), cause))
            })
    }

    fn refuse_if_barren(&self, tables: &Tables) -> Result<()> {
        let holds_files = |path: &PathBuf| {
            path.read_dir()
                .map_or(true, |mut entries| entries.next().is_some())
        };
        let is_meant = |why: &str| ["ignored", "named by an option"].contains(&why);
        match self
            .passed_over
            .iter()
            .find(|(path, why)| !is_meant(why) && holds_files(path))
        {
            Some((path, why)) if self.entries.is_empty() => {
                let kernel = tables.prefixes[0];
                let name = path.file_name().unwrap_or_default().display();
                let cause = format!("holds no table of {kernel}'s conditions; `{name}` is {why}");
                Err(Error::in_file(self.path.display(), cause))
            }
            _ => Ok(()),
        }
    }

    /// The files of a table.
    pub fn files(&self, table: &str) -> impl Iterator<Item = &Entry> {
        self.entries
            .iter()
            .map(Arc::as_ref)
            .filter(move |entry| entry.table.name == table)
    }

    /// A table that one file holds.
    pub fn find(&self, table: &str) -> Result<Option<Source>> {
        self.files(table).next().map(Entry::open).transpose()
    }
}

fn unknown(path: &Path, name: &str, tables: &Tables) -> Error {
    let kind = path.is_file().then(|| Kind::of(&mut Source::open(path)?));
    if let Some(Err(refusal)) = kind {
        return refusal;
    }
    let hint = tables
        .nearest(name)
        .map_or(String::new(), |table| format!(" (did you mean `{table}`?)"));
    let cause =
        format!("is not a known table{hint}; rename it, or pass it over with --ignore {name}");
    Error::in_file(path.display(), cause)
}
