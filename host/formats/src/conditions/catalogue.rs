//! Picks the files that hold for an event, and reads each such choice once.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use pulsegate_kernels::Event;

use super::intervals::{self, Interval};
use super::validity::Validity;
use super::{Entry, Folder, Layer, Role, Set};
use crate::{Recent, Result};

/// What the sets that stay loaded may take on disk, where they are larger than in memory.
const KEPT_BYTES: u64 = 256 << 20;
/// The most sets of a resident folder.
const RESIDENT_SETS: usize = 4096;

type Read<T> = Arc<dyn Fn(&Folder) -> Result<T> + Send + Sync>;
/// The addresses of a choice's entries.
type Choice = Vec<usize>;

/// What a conditions folder holds for each event. A set is read when it is first needed, unless the
/// folder is resident.
pub(crate) struct Catalogue<T> {
    base: Folder,
    role: Role,
    read: Read<T>,
    loaded: Arc<Mutex<Recent<Choice, Result<Arc<T>>>>>,
    /// The one set of a folder that has no other, so that no event need choose.
    only: Option<Arc<OnceLock<Result<Set<T>>>>>,
}

impl<T> Clone for Catalogue<T> {
    fn clone(&self) -> Self {
        Self {
            base: self.base.clone(),
            role: self.role,
            read: self.read.clone(),
            loaded: self.loaded.clone(),
            only: self.only.clone(),
        }
    }
}

/// What stands in where none of a table's dumps covers an event.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Otherwise {
    Nothing,
    FirstDump,
}

impl<T: Send + Sync + 'static> Catalogue<T> {
    /// `read` sees only the tables of this role.
    pub fn open(
        folder: &Folder,
        role: Role,
        read: impl Fn(&Folder) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Self> {
        folder.remember(|base| {
            let budget = if folder.is_resident() {
                u64::MAX
            } else {
                KEPT_BYTES
            };
            let loaded = Arc::new(Mutex::new(Recent::new(budget)));
            let catalogue = Self {
                base: base.clone(),
                role,
                read: Arc::new(read),
                only: (!base.varies()).then(Arc::default),
                loaded,
            };
            if folder.is_resident() {
                for (name, layers) in catalogue.choices()? {
                    catalogue
                        .load(name, layers)
                        .err()
                        .map_or(Ok(()), |error| folder.excuse_lack(&error))?;
                }
                // With intervals, the base need not be whole on its own.
                _ = catalogue.fallback(&Event::default());
            }
            Ok(catalogue)
        })
    }

    /// Every set that an event can be given.
    pub fn all(&self) -> Result<Vec<Set<T>>> {
        self.choices()?
            .into_iter()
            .map(|(name, layers)| self.load(name, layers))
            .collect()
    }

    /// Reads one set before any event asks, so that bad tables are refused whatever the input.
    pub fn first(&self) -> Result<Set<T>> {
        self.load_nearest(
            self.base.intervals.as_ref().and_then(|all| all.first()),
            &Event::default(),
        )
    }

    pub fn covering(&self, event: &Event) -> Result<Option<Set<T>>> {
        if let Some(only) = &self.only {
            return only.get_or_init(|| self.first()).clone().map(Some);
        }
        let chosen = self.choose_for(event);
        chosen
            .map(|(name, layers)| self.load(name, layers))
            .transpose()
    }

    /// For electronics maps, since the rows of an event without conditions still need their ids.
    pub fn covering_or_base(&self, event: &Event) -> Result<Arc<T>> {
        let set = self
            .covering(event)?
            .map_or_else(|| self.fallback(event), Ok)?;
        Ok(set.tables)
    }

    fn fallback(&self, event: &Event) -> Result<Set<T>> {
        self.load_nearest(None, event)
    }

    fn load_nearest(&self, interval: Option<&Interval>, event: &Event) -> Result<Set<T>> {
        let (name, layers) = self
            .choose(interval, event, Otherwise::FirstDump)
            .expect("a dump stands in");
        self.load(name, layers)
    }

    fn choose_for(&self, event: &Event) -> Option<(Arc<str>, Vec<Layer>)> {
        let interval = match &self.base.intervals {
            Some(all) => Some(intervals::covering(all, event)?),
            None => None,
        };
        self.choose(interval, event, Otherwise::Nothing)
    }

    /// The set's name, and the layers with only the files that hold. `None` if a table has dumps, and none
    /// of them does.
    fn choose(
        &self,
        interval: Option<&Interval>,
        event: &Event,
        otherwise: Otherwise,
    ) -> Option<(Arc<str>, Vec<Layer>)> {
        let layers = self
            .base
            .layers
            .iter()
            .chain(interval.and_then(|interval| interval.layer.as_ref()));
        let mut layers = Vec::from_iter(layers.cloned());
        let (mut overridden, mut latest) = (Vec::new(), [None; 2]);
        for layer in layers.iter_mut().rev() {
            let mut kept = Vec::new();
            for files in layer.entries.chunk_by(|a, b| a.table.name == b.table.name) {
                let (table, start) = (files[0].table, kept.len());
                let is_overridden = overridden.contains(&table.name);
                overridden.push(table.name);
                let first = files.iter().find_map(|entry| entry.validity);
                let is_only = files[files.len() - 1].validity == first;
                let holds = |validity: Validity| {
                    let covers = validity.covers(event);
                    if covers.is_none()
                        && is_only
                        && otherwise == Otherwise::Nothing
                        && !is_overridden
                    {
                        let (path, log) = (files[files.len() - 1].path.display(), self.base.log());
                        log.warn_once(format_args!(
                            "{path} holds {validity}, and is used for events that do not say"
                        ));
                    }
                    covers.unwrap_or(is_only)
                };
                kept.extend(
                    files
                        .iter()
                        .filter(|entry| entry.validity.is_none_or(holds))
                        .cloned(),
                );
                if first.is_some()
                    && kept[start..].iter().all(|entry| entry.validity.is_none())
                    && !is_overridden
                {
                    // Results need every table, and maps only their own.
                    if otherwise == Otherwise::Nothing
                        && (self.role != Role::Map || table.role == Role::Map)
                    {
                        return None;
                    }
                    kept.extend(
                        files
                            .iter()
                            .filter(|entry| entry.validity == first)
                            .cloned(),
                    );
                }
                for validity in kept[start..].iter().filter_map(|entry| entry.validity) {
                    let known = &mut latest[usize::from(matches!(validity, Validity::Times(..)))];
                    *known = Some(validity).max(*known);
                }
                if table.role != self.role {
                    kept.truncate(start);
                }
            }
            layer.entries = kept;
        }
        let labels: String = latest.into_iter().flatten().map(Validity::label).collect();
        let name = match interval {
            Some(interval) => format!("{}{labels}", interval.name),
            None if labels.is_empty() => labels,
            None => format!("base{labels}"),
        };
        Some((name.into(), layers))
    }

    /// One for each place at which an interval or a dump begins.
    fn choices(&self) -> Result<Vec<(Arc<str>, Vec<Layer>)>> {
        let (mut runs, mut times) = (BTreeSet::from([(0, 0)]), BTreeSet::from([0]));
        let intervals = self.base.intervals.as_deref().unwrap_or_default();
        runs.extend(intervals.iter().map(|interval| *interval.span.start()));
        for validity in self.base.entries().filter_map(|entry| entry.validity) {
            match validity {
                Validity::Runs(first, last) => {
                    runs.extend(
                        [first, last.saturating_add(1)]
                            .into_iter()
                            .filter_map(|run| Some((run.try_into().ok()?, 0))),
                    );
                }
                Validity::Times(first, last) => times.extend([first, last.saturating_add(1)]),
            }
        }
        let mut choices = Vec::new();
        for (&(run, lumi), &time) in runs
            .iter()
            .flat_map(|run| times.iter().map(move |time| (run, time)))
        {
            choices.extend(self.choose_for(&Event {
                run: Some(run),
                lumi: Some(lumi),
                number: 0,
                time: Some(time),
            }));
            choices.dedup_by(|a, b| a.0 == b.0 && identity(&a.1) == identity(&b.1));
            if choices.len() > RESIDENT_SETS {
                return Err(self.base.error(format!(
                    "its intervals and dumps make more than {RESIDENT_SETS} sets"
                )));
            }
        }
        Ok(choices)
    }

    fn load(&self, name: Arc<str>, layers: Vec<Layer>) -> Result<Set<T>> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let tables = loaded.get_or_insert_with(identity(&layers), || {
            let bytes = layers
                .iter()
                .flat_map(|layer| &layer.entries)
                .map(|entry| unzipped_size(entry))
                .sum::<u64>();
            (
                (self.read)(&self.base.of_layers(layers)).map(Arc::new),
                bytes.max(1 << 20),
            )
        });
        Ok(Set {
            name,
            tables: tables.clone()?,
        })
    }
}

fn identity(layers: &[Layer]) -> Choice {
    let entries = layers.iter().flat_map(|layer| &layer.entries);
    entries.map(|entry| Arc::as_ptr(entry).addr()).collect()
}

/// An estimate.
fn unzipped_size(entry: &Entry) -> u64 {
    let is_zipped = entry.path.extension().is_some_and(|ending| ending == "gz");
    entry.path.metadata().map_or(0, |metadata| metadata.len()) * if is_zipped { 4 } else { 1 }
}
