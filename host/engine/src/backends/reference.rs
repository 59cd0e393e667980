//! The `reference` backend: the kernels' plain float code, one item to a task.

use std::sync::Arc;

use pulsegate_kernels::{Batch, Event, SettingsError, ecal, hcal, tpc};
use rayon::prelude::*;

use super::prepared::Prepared;
use super::{Backend, Provider, Setup};
use crate::{Ecal, Error, Hcal, Kernel, Result, Tpc};

pub(crate) struct Reference;

type Algorithm<I, O> = Box<dyn Fn(&Event, &I) -> O + Sync>;
type Prepare<S, C, I, O> = fn(&S, Arc<C>) -> Result<Algorithm<I, O>, SettingsError>;

struct Plain<K: Kernel> {
    settings: K::Settings,
    prepare: Prepare<K::Settings, K::Conditions, K::Item, K::Outcome>,
    algorithm: Prepared<K::Conditions, Algorithm<K::Item, K::Outcome>>,
}

fn plain<K: Kernel>(
    setup: &Setup<K>,
    prepare: Prepare<K::Settings, K::Conditions, K::Item, K::Outcome>,
) -> Result<Box<dyn Backend<K>>> {
    Ok(Box::new(Plain {
        settings: setup.settings.clone(),
        prepare,
        algorithm: Prepared::default(),
    }))
}

impl<K: Kernel> Backend<K> for Plain<K> {
    fn load(&mut self, conditions: &Arc<K::Conditions>) -> Result<()> {
        let prepare = || (self.prepare)(&self.settings, conditions.clone()).map_err(Error::refused);
        self.algorithm.load(conditions, prepare).map(drop)
    }

    fn reconstruct(&mut self, batch: &Batch<K::Item>) -> Result<Vec<K::Outcome>> {
        let algorithm = self.algorithm.current()?;
        let items = Vec::from_iter(batch.iter()).into_par_iter();
        Ok(items.map(|(event, item)| algorithm(event, item)).collect())
    }

    /// It gains nothing from long batches, and short ones keep memory low.
    fn batch_items(&self) -> usize {
        4096
    }
}

impl Provider<Hcal> for Reference {
    fn create(setup: &Setup<Hcal>) -> Result<Box<dyn Backend<Hcal>>> {
        plain(setup, |settings, conditions| {
            let reference = hcal::Reference::new(settings, conditions)?;
            Ok(Box::new(move |_, digi| reference.reconstruct(digi)))
        })
    }
}

impl Provider<Ecal> for Reference {
    fn create(setup: &Setup<Ecal>) -> Result<Box<dyn Backend<Ecal>>> {
        plain(setup, |settings, conditions| {
            let reference = ecal::Reference::new(settings, conditions)?;
            Ok(Box::new(move |event, input| {
                reference.reconstruct(input, event.time)
            }))
        })
    }
}

impl Provider<Tpc> for Reference {
    fn create(setup: &Setup<Tpc>) -> Result<Box<dyn Backend<Tpc>>> {
        plain(setup, |settings, conditions| {
            let reference = tpc::Reference::new(settings, conditions.clone())?;
            let settings = settings.clone();
            Ok(Box::new(move |_, frame| {
                reference.find_peaks(frame, &tpc::noisy_pads(frame, &conditions, &settings))
            }))
        })
    }
}
