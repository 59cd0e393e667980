//! Conditions that change with the run and the luminosity section.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use pulsegate_kernels::Event;
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use crate::folder::Layer;
use crate::text::TomlFile;
use crate::{Folder, Result};

pub(crate) const FILE: &str = "intervals.toml";
const VERSION: u32 = 1;
/// Events of neighbouring intervals may alternate, so a few sets stay loaded.
const KEPT: usize = 4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listing {
    /// It must be there. [`TomlFile::of_version`] has judged it.
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(default)]
    interval: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: Option<String>,
    folder: Option<PathBuf>,
    first_run: u32,
    first_lumi: Option<u32>,
    last_run: Option<u32>,
    last_lumi: Option<u32>,
}

struct Interval {
    name: Arc<str>,
    /// Of run and luminosity section.
    span: RangeInclusive<(u32, u32)>,
    folder: Folder,
}

impl Interval {
    fn overrides(&self) -> Option<&Layer> {
        self.folder.layers().get(1)
    }
}

/// Tables that were read together.
#[derive(Debug)]
#[non_exhaustive]
pub struct Set<T> {
    /// Empty if the folder has only this one.
    pub name: Arc<str>,
    pub tables: Arc<T>,
}

impl<T> Clone for Set<T> {
    fn clone(&self) -> Self {
        Self {
            name: self.name.clone(),
            tables: self.tables.clone(),
        }
    }
}

type Lookup<T> = Box<dyn Fn(&Event) -> Result<Option<Set<T>>> + Send + Sync>;
type AllSets<T> = Box<dyn Fn() -> Result<Vec<Set<T>>> + Send + Sync>;

/// Which conditions hold for which event.
pub struct Calendar<T> {
    pub(crate) varies: bool,
    pub(crate) lookup: Lookup<T>,
    pub(crate) sets: AllSets<T>,
}

impl<T: Send + Sync + 'static> Calendar<T> {
    /// The same conditions for every event.
    pub fn constant(tables: Arc<T>) -> Self {
        let name = Arc::default();
        let set = Set { name, tables };
        let all = vec![set.clone()];
        Self {
            varies: false,
            sets: Box::new(move || Ok(all.clone())),
            lookup: Box::new(move |_| Ok(Some(set.clone()))),
        }
    }

    pub(crate) fn by_run(folder: &Folder, read: fn(&Folder) -> Result<T>) -> Result<Self> {
        let catalogue = Catalogue::open(folder, read)?;
        catalogue.first()?;
        let listed = catalogue.clone();
        Ok(Self {
            varies: catalogue.has_intervals(),
            sets: Box::new(move || listed.all()),
            lookup: Box::new(move |event| catalogue.covering(event)),
        })
    }

    /// Whether events may differ in their conditions.
    pub fn varies(&self) -> bool {
        self.varies
    }

    /// `None` if no interval covers the event.
    pub fn covering(&self, event: &Event) -> Result<Option<Set<T>>> {
        (self.lookup)(event)
    }

    /// The set with which each interval begins.
    pub fn sets(&self) -> Result<Vec<Set<T>>> {
        (self.sets)()
    }
}

/// What a conditions folder holds for each event. A set is read when it is first needed, unless the
/// folder is resident.
pub(crate) struct Catalogue<T> {
    base: Folder,
    /// In order and disjoint. `None` if the base serves every event.
    intervals: Option<Arc<[Interval]>>,
    read: fn(&Folder) -> Result<T>,
    loaded: Arc<Mutex<Loaded<T>>>,
    /// The base's tables, and then each interval's.
    resident: Option<Arc<[Result<Arc<T>>]>>,
}

type Loaded<T> = VecDeque<(Option<usize>, Set<T>)>;

impl<T> Clone for Catalogue<T> {
    fn clone(&self) -> Self {
        Self {
            base: self.base.clone(),
            intervals: self.intervals.clone(),
            read: self.read,
            loaded: self.loaded.clone(),
            resident: self.resident.clone(),
        }
    }
}

impl<T: Send + Sync + 'static> Catalogue<T> {
    pub fn open(folder: &Folder, read: fn(&Folder) -> Result<T>) -> Result<Self> {
        folder.remember(|base| {
            let mut catalogue = Self {
                base: base.clone(),
                intervals: listed(base)?.map(Arc::from),
                read,
                loaded: Arc::default(),
                resident: None,
            };
            if folder.is_resident() {
                let tables = catalogue.read_all();
                // With intervals, the base need not be whole on its own.
                let needed = &tables[usize::from(catalogue.has_intervals())..];
                let mut errors = needed.iter().filter_map(|tables| tables.as_ref().err());
                errors.try_for_each(|error| folder.excuse_lack(error))?;
                catalogue.resident = Some(tables.into());
            }
            Ok(catalogue)
        })
    }

    fn read_all(&self) -> Vec<Result<Arc<T>>> {
        let base = (self.read)(&self.base).map(Arc::new);
        let intervals = self.intervals.as_deref().unwrap_or_default();
        let own = intervals.iter().map(|interval| match interval.overrides() {
            Some(_) => (self.read)(&interval.folder).map(Arc::new),
            None => base.clone(),
        });
        [base.clone()].into_iter().chain(own).collect()
    }

    /// Every set that an event can be given.
    pub fn all(&self) -> Result<Vec<Set<T>>> {
        match &self.intervals {
            Some(intervals) => (0..intervals.len()).map(|i| self.load(Some(i))).collect(),
            None => Ok(vec![self.load(None)?]),
        }
    }

    pub fn has_intervals(&self) -> bool {
        self.intervals.is_some()
    }

    /// Reads one set before any event asks, so that bad tables are refused whatever the input.
    pub fn first(&self) -> Result<Set<T>> {
        self.load(self.intervals.as_ref().map(|_| 0))
    }

    pub fn covering(&self, event: &Event) -> Result<Option<Set<T>>> {
        let Some(intervals) = &self.intervals else {
            return self.load(None).map(Some);
        };
        let Some(run) = event.run else {
            return Ok(None);
        };
        // An event of unknown section is covered only if its whole run is.
        let (first, last) = event.lumi.map_or((0, u32::MAX), |lumi| (lumi, lumi));
        let index = intervals.partition_point(|interval| *interval.span.end() < (run, last));
        let covers = |interval: &Interval| interval.span.contains(&(run, first));
        let index = intervals.get(index).is_some_and(covers).then_some(index);
        index.map(|index| self.load(Some(index))).transpose()
    }

    /// For electronics maps, since the rows of an event without conditions still need their ids.
    pub fn covering_or_base(&self, event: &Event) -> Result<Arc<T>> {
        let set = self.covering(event)?.map_or_else(|| self.load(None), Ok)?;
        Ok(set.tables)
    }

    fn load(&self, index: Option<usize>) -> Result<Set<T>> {
        let interval = index.and_then(|index| self.intervals.as_ref()?.get(index));
        let name = interval.map_or_else(Arc::default, |interval| interval.name.clone());
        if let Some(resident) = &self.resident {
            let tables = resident[interval.and(index).map_or(0, |index| index + 1)].clone()?;
            return Ok(Set { name, tables });
        }
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, set)) = loaded.iter().find(|(known, _)| *known == index) {
            return Ok(set.clone());
        }
        let tables = Arc::new((self.read)(interval.map_or(&self.base, |i| &i.folder))?);
        let set = Set { name, tables };
        loaded.truncate(KEPT - 1);
        loaded.push_front((index, set.clone()));
        Ok(set)
    }
}

/// The folders that the intervals lay over the base.
pub(crate) fn overrides(base: &Folder) -> Result<Vec<Layer>> {
    let intervals = listed(base)?.unwrap_or_default();
    Ok(intervals
        .iter()
        .filter_map(Interval::overrides)
        .cloned()
        .collect())
}

fn listed(base: &Folder) -> Result<Option<Vec<Interval>>> {
    let listing = base.find(FILE)?.map(TomlFile::read).transpose()?;
    listing.map(|file| read_intervals(file, base)).transpose()
}

fn read_intervals(file: TomlFile, base: &Folder) -> Result<Vec<Interval>> {
    let file = file
        .of_version(VERSION)?
        .with_bare_literals(&["name", "folder"]);
    let mut entries = file.parse::<Listing>()?.interval;
    entries.sort_by_key(|entry| (entry.get_ref().first_run, entry.get_ref().first_lumi));
    let mut intervals: Vec<Interval> = Vec::new();
    for entry in &entries {
        let refuse = |cause: &str| file.error(entry.span().start, cause);
        let entry = entry.get_ref();
        let first = (entry.first_run, entry.first_lumi.unwrap_or(0));
        let last = match (entry.last_run, entry.last_lumi) {
            (None, Some(_)) => return Err(refuse("last_lumi needs last_run")),
            (run, lumi) => (run.unwrap_or(u32::MAX), lumi.unwrap_or(u32::MAX)),
        };
        if last < first {
            return Err(refuse("the interval ends before it begins"));
        }
        if let Some(earlier) = intervals.last().filter(|i| *i.span.end() >= first) {
            return Err(refuse(&format!("the interval overlaps `{}`", earlier.name)));
        }
        let folder = match &entry.folder {
            Some(path) => Layer::open(&base.layers()[0].path.join(path))
                .map(|layer| base.under(layer))
                .map_err(|error| refuse(&error.to_string()))?,
            None => base.clone(),
        };
        let folder_name = entry.folder.as_ref().map(|path| path.display().to_string());
        let name = entry.name.clone().or(folder_name);
        intervals.push(Interval {
            name: name.as_deref().unwrap_or("base").into(),
            span: first..=last,
            folder,
        });
    }
    Ok(intervals)
}
