//! What happens when the device is missing or lost.

use std::sync::Arc;

use pulsegate_kernels::Batch;
use serde_json::{Map, Value};

use super::{Target, failure};
use crate::backends::{Backend, Setup};
use crate::{BackendName, Error, Kernel, Log, Result};

pub(crate) struct Guarded<K: Kernel> {
    active: Box<dyn Backend<K>>,
    /// The CPU's backend, if it was asked for and is not yet in use.
    spare: Option<Box<dyn Backend<K>>>,
    spare_name: BackendName,
    conditions: Option<Arc<K::Conditions>>,
    /// The device's summary and why it was given up, once it has been.
    account: Map<String, Value>,
    log: Log,
}

impl<K: Kernel> Guarded<K> {
    pub fn create(
        setup: &Setup<K>,
        spare_name: BackendName,
        on_device: impl FnOnce(Target) -> Result<Box<dyn Backend<K>>>,
    ) -> Result<Box<dyn Backend<K>>> {
        let choose_spare = |_| crate::backends::choose(spare_name, setup);
        let fallback = setup.options.device.fallback;
        let mut spare = fallback.map(choose_spare).transpose()?;
        let (active, missing) = match Target::find(setup) {
            Ok(target) => (on_device(target)?, None),
            Err(error) if let Some(spare) = spare.take() => (spare, Some(error)),
            Err(error) => return Err(failure(error)),
        };
        let mut guarded = Self {
            active,
            spare,
            spare_name,
            conditions: None,
            account: Map::new(),
            log: setup.log.clone(),
        };
        missing.inspect(|error| guarded.announce(error.to_string()));
        Ok(Box::new(guarded))
    }

    fn announce(&mut self, cause: String) {
        self.log.warn_once(format_args!(
            "{cause}; falling back to the CPU, with the {} backend",
            self.spare_name
        ));
        self.account.insert("fallback".into(), cause.into());
    }

    /// Hands the work to the spare, which takes over the conditions.
    fn give_up(&mut self, cause: String) -> Result<()> {
        let Some(spare) = self.spare.take() else {
            return Err(Error::Stopped(format!(
                "{cause}; --fallback cpu would go on without it"
            )));
        };
        self.account = std::mem::replace(&mut self.active, spare).summary();
        self.announce(cause);
        self.conditions
            .iter()
            .try_for_each(|conditions| self.active.load(conditions))
    }
}

impl<K: Kernel> Backend<K> for Guarded<K> {
    fn load(&mut self, conditions: &Arc<K::Conditions>) -> Result<()> {
        let loaded = self.active.load(conditions);
        if !matches!(loaded, Err(Error::Refused(_))) {
            self.conditions = Some(conditions.clone());
        }
        match loaded {
            Err(Error::Stopped(cause)) => self.give_up(cause),
            loaded => loaded,
        }
    }

    /// A batch has results only if the device gave all of them, so the CPU does the whole batch again.
    fn reconstruct(&mut self, batch: &Batch<K::Item>) -> Result<Vec<K::Outcome>> {
        match self.active.reconstruct(batch) {
            Err(Error::Stopped(cause)) => {
                let first = batch.spans().first().map_or(0, |(event, _)| event.number);
                self.give_up(format!("{cause}, before event {first} was done"))?;
                self.active.reconstruct(batch)
            }
            outcomes => outcomes,
        }
    }

    fn reuse(&mut self, spent: Vec<K::Outcome>) {
        self.active.reuse(spent);
    }

    fn batch_items(&self) -> usize {
        self.active.batch_items()
    }

    fn has_fallen_back(&self) -> bool {
        self.account.contains_key("fallback")
    }

    fn summary(&self) -> Map<String, Value> {
        let mut summary = self.active.summary();
        summary.extend(self.account.clone());
        summary
    }
}
