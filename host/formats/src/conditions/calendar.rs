//! Which conditions hold for which event.

use std::sync::Arc;

use pulsegate_kernels::Event;

use super::{Catalogue, Folder, Role};
use crate::Result;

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

impl<T> Set<T> {
    /// Whether results under both have the same values and the same name.
    pub fn is_same(one: Option<&Self>, other: Option<&Self>) -> bool {
        let identity = |set: &'_ Self| (Arc::as_ptr(&set.tables), set.name.clone());
        one.map(identity) == other.map(identity)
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
        let catalogue = Catalogue::open(folder, Role::Calibration, read)?;
        catalogue.first()?;
        let listed = catalogue.clone();
        Ok(Self {
            varies: folder.varies(),
            sets: Box::new(move || listed.all()),
            lookup: Box::new(move |event| catalogue.covering(event)),
        })
    }

    /// With other tables in its sets. It shares this one's.
    pub fn with_tables(
        self: Arc<Self>,
        tables: impl Fn(&Set<T>) -> Result<Arc<T>> + Clone + Send + Sync + 'static,
    ) -> Self {
        let replace = move |set: Set<T>| tables(&set).map(|tables| Set { tables, ..set });
        let (listed, replace_listed) = (self.clone(), replace.clone());
        Self {
            varies: self.varies,
            sets: Box::new(move || listed.sets()?.into_iter().map(&replace_listed).collect()),
            lookup: Box::new(move |event| self.covering(event)?.map(&replace).transpose()),
        }
    }

    /// Another handle on the same sets.
    pub fn share(self: Arc<Self>) -> Self {
        self.with_tables(|set| Ok(set.tables.clone()))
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
