//! Conditions that are read once, and then serve many jobs, as they are or with other constants.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use pulsegate_formats::{Calendar, Contents, Folder, InputOptions, Set};
use pulsegate_kernels::{ConstantChanges, ConstantColumn, Detector, Event};

use crate::{Error, Job, Kernel, Result};

type Tables = Arc<dyn Any + Send + Sync>;

/// A conditions folder in memory, for [`Job::held`]. Jobs may differ in their settings.
#[derive(Clone)]
pub struct HeldConditions {
    pub(crate) folder: Folder,
    /// Why the tables can serve only hits, if that is so.
    lack_for_digis: Option<Error>,
    /// The set whose constants are shown and changed, or why none is chosen.
    chosen: Result<Arc<dyn Chosen>>,
    changed: Option<Tables>,
    pub(crate) changed_names: Vec<String>,
}

trait Chosen: Send + Sync {
    fn name(&self) -> Arc<str>;
    fn constants(&self) -> Vec<ConstantColumn>;
    fn changed(&self, changes: &ConstantChanges) -> Result<Tables>;
}

struct ChosenSet<D: Detector>(Set<D::Conditions>);

impl<D: Detector> Chosen for ChosenSet<D> {
    fn name(&self) -> Arc<str> {
        self.0.name.clone()
    }

    fn constants(&self) -> Vec<ConstantColumn> {
        D::constants(&self.0.tables)
    }

    fn changed(&self, changes: &ConstantChanges) -> Result<Tables> {
        match D::with_constants(&self.0.tables, changes) {
            Ok(tables) => Ok(Arc::new(tables)),
            Err(cause) => Err(Error::refused(format!("the changed conditions: {cause}"))),
        }
    }
}

impl HeldConditions {
    /// Reads every table of the job's conditions. Where they vary, the job's run and luminosity
    /// section, and this time in Unix seconds, choose the set whose constants can be changed.
    pub fn read<K: Kernel>(job: &Job, seconds: Option<u32>) -> Result<Self> {
        let settings = job.settings()?;
        let read = |digis| -> Result<_> {
            let (folder, mut contents) = (job.folder::<K>()?.resident(), Contents::default());
            contents.digis = digis;
            let calendar = K::calendar(&folder, &settings, contents)?;
            Ok((folder, calendar))
        };
        let ((folder, calendar), lack_for_digis) = match read(true) {
            Err(lack @ Error::Lacking(_)) if K::DETECTOR.takes_hits => (read(false)?, Some(lack)),
            other => (other?, None),
        };
        drop(K::opener(&folder, &settings, &InputOptions::default())?);
        let event = Event {
            run: job.run,
            lumi: job.lumi,
            time: seconds.map(|seconds| u64::from(seconds) << 32),
            ..Event::default()
        };
        let is_asked = event != Event::default();
        let set = match calendar.covering(&event)? {
            None if is_asked => {
                return Err(Error::refused(
                    "no interval of validity covers this run or time",
                ));
            }
            None if !K::DETECTOR.needs_time => {
                let mut sets = calendar.sets()?;
                sets.pop().filter(|_| sets.is_empty())
            }
            set => set,
        };
        let unchosen = "these conditions change with the run or the time; load them with `run`, \
            `lumi` or `time` to choose the constants";
        Ok(Self {
            folder,
            lack_for_digis,
            chosen: match set {
                Some(set) => Ok(Arc::new(ChosenSet::<K::Detector>(set))),
                None => Err(Error::refused(unchosen)),
            },
            changed: None,
            changed_names: Vec::new(),
        })
    }

    /// As they were read.
    pub fn constants(&self) -> Result<Vec<ConstantColumn>> {
        Ok(self.chosen.clone()?.constants())
    }

    /// With these columns in place of those that were read.
    pub fn with_changes(&self, changes: &ConstantChanges) -> Result<Self> {
        let change = || self.chosen.clone()?.changed(changes);
        Ok(Self {
            changed: (!changes.is_empty()).then(change).transpose()?,
            changed_names: changes.keys().cloned().collect(),
            ..self.clone()
        })
    }

    /// `calendar` is that of the folder.
    pub(crate) fn apply<T: Send + Sync + 'static>(
        &self,
        calendar: Calendar<T>,
        contents: Contents,
    ) -> Result<Calendar<T>> {
        if let Some(lack) = self.lack_for_digis.as_ref().filter(|_| contents.digis) {
            return Err(lack.clone());
        }
        let Some(changed) = self.changed.clone() else {
            return Ok(calendar);
        };
        let tables = (changed.downcast::<T>())
            .map_err(|_| Error::refused("the conditions are another detector's"))?;
        let chosen = self.chosen.clone()?.name();
        Ok(Arc::new(calendar).with_tables(move |set| match set.name == chosen {
            true => Ok(tables.clone()),
            false => Err(Error::refused(format!(
                "the constants that were changed are those of `{chosen}`, and the job also needs `{}`",
                set.name
            ))),
        }))
    }
}

impl fmt::Debug for HeldConditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("HeldConditions"))
            .field("changed", &self.changed_names)
            .finish_non_exhaustive()
    }
}
