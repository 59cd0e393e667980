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

type Read<T> = Box<dyn Fn(&Folder) -> Result<T> + Send + Sync>;
/// The addresses of a choice's entries.
type Choice = Vec<usize>;

/// What a conditions folder holds for each event. A set is read when it is first needed, unless the
/// folder is resident.
pub(crate) struct Catalogue<T> {
    base: Folder,
    role: Role,
    read: Read<T>,
    loaded: Mutex<Recent<Choice, Result<Arc<T>>>>,
    /// The one set of a folder that has no other, so that no event need choose.
    only: Option<OnceLock<Result<Set<T>>>>,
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
    ) -> Result<Arc<Self>> {
        let is_resident = folder.is_resident();
        folder.remember(|base| {
            let budget = if is_resident { u64::MAX } else { KEPT_BYTES };
            let catalogue = Self {
                base: base.clone(),
                role,
                read: Box::new(read),
                loaded: Mutex::new(Recent::new(budget)),
                only: (!base.varies()).then(OnceLock::new),
            };
            if is_resident {
                for (name, layers) in catalogue.choices()? {
                    if let Err(error) = catalogue.load(name, layers) {
                        folder.excuse_lack(&error)?;
                    }
                }
                // With intervals, the base need not be whole on its own.
                _ = catalogue.fallback(&Event::default());
            }
            Ok(Arc::new(catalogue))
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
        let interval = self.base.intervals.as_ref().and_then(|all| all.first());
        self.load_nearest(interval, &Event::default())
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
        let mut layers = self.base.layers.clone();
        layers.extend(interval.and_then(|interval| interval.layer.clone()));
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
                let valid = files.iter().filter(|own| own.validity.is_none_or(holds));
                kept.extend(valid.cloned());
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
                    kept.extend(files.iter().filter(|own| own.validity == first).cloned());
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
                    let bounds = [first, last.saturating_add(1)].map(u32::try_from);
                    runs.extend(bounds.into_iter().flatten().map(|run| (run, 0)));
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
            let entries = layers.iter().flat_map(|layer| &layer.entries);
            let bytes: u64 = entries.map(|entry| unzipped_size(entry)).sum();
            let tables = (self.read)(&self.base.of_layers(layers));
            (tables.map(Arc::new), bytes.max(1 << 20))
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
