//! What the fixed-point backends share: the design and its tables. Only the executor differs.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use pulsegate_hdl::{Carry, Columns, Design};
use pulsegate_kernels::Batch;
use pulsegate_kernels::design::{DesignParameters, FixedPointKernel, Job};
use rayon::prelude::*;
use serde_json::{Map, Value};

use super::diagnosis::Diagnosis;
use super::prepared::Prepared;
use super::{BATCH_ITEMS, Backend, Setup};
use crate::design::{DesignFile, Fitted, Parameters, Pipelining, load_tables};
use crate::{DesignOptions, Error, Kernel, Log, Result};

/// Runs any design on raw integers.
pub(crate) trait Executor: 'static {
    /// It keeps a screen's verdict from one job to the next, as hardware does.
    const CARRIES_VERDICTS: bool = false;

    /// Called before the first job, and again if the conditions outgrow the design.
    fn prepare(&mut self, design: &Arc<Design>, pipelining: &Pipelining) -> Result<()>;

    /// Called after [`Self::prepare`], for an executor that must prove itself on known answers.
    fn test<K: Kernel>(&mut self, _kernel: &K::FixedPoint, _capacity: Option<usize>) -> Result<()> {
        Ok(())
    }

    /// The output columns of each job.
    fn execute(&mut self, jobs: &[Job]) -> Result<Vec<Columns>>;

    /// Runs independent items, with a row for each of `results`, and may ask for a few rows at a time.
    /// `decode` gets those rows, their output columns and their results.
    fn execute_rows<T: Send>(
        &mut self,
        results: &mut [T],
        job: impl Fn(Range<usize>) -> Job + Sync,
        decode: impl Fn(Range<usize>, Columns, &mut [T]) + Sync,
    ) -> Result<()> {
        let rows = 0..results.len();
        let columns = self.execute(&[job(rows.clone())])?.swap_remove(0);
        decode(rows, columns, results);
        Ok(())
    }

    fn batch_items(&self) -> usize {
        BATCH_ITEMS
    }

    fn summary(&self) -> Map<String, Value> {
        Map::new()
    }
}

/// Of a job that has a batch's rows from `first` on.
pub(super) fn in_rows(first: usize, error: pulsegate_hdl::Error) -> Error {
    Error::Stopped(format!("{error}, counting from row {first}"))
}

struct FixedPoint<K: Kernel, E> {
    settings: K::Settings,
    options: DesignOptions,
    design: DesignFile<Parameters<K>>,
    log: Log,
    executor: E,
    diagnosis: Option<Diagnosis>,
    /// The design, with its sizes.
    built: Option<(Parameters<K>, K::FixedPoint, Fitted)>,
    carry: Carry,
    spent: Vec<K::Outcome>,
    loaded: Prepared<K::Conditions, <K::FixedPoint as FixedPointKernel>::Loaded>,
}

pub(crate) fn backend<K: Kernel>(
    setup: &Setup<K>,
    executor: impl Executor,
) -> Result<Box<dyn Backend<K>>> {
    let mut design = setup.options.design.read::<K>()?;
    K::FixedPoint::suit(&mut design.parameters, setup.settings);
    Ok(Box::new(FixedPoint::<K, _> {
        settings: setup.settings.clone(),
        log: setup.log.clone(),
        executor,
        diagnosis: (setup.options.diagnose).then(|| Diagnosis::new(design.pipelining())),
        options: setup.options.design.clone(),
        design,
        built: None,
        carry: Carry::default(),
        spent: Vec::new(),
        loaded: Prepared::default(),
    }))
}

impl<K: Kernel, E: Executor> Backend<K> for FixedPoint<K, E> {
    fn load(&mut self, conditions: &Arc<K::Conditions>) -> Result<()> {
        let parameters = self.design.sized_for::<K::FixedPoint>(conditions)?;
        // Refused conditions leave the backend as it was, and cost no compiling.
        let prepare = |kernel: &K::FixedPoint| {
            let pinned = self.design.channels();
            load_tables(kernel, &self.settings, conditions, pinned, &self.log)
        };
        if let Some((built, kernel, _)) = &self.built
            && built.capacity() >= parameters.capacity()
            && K::FixedPoint::holds(built, &parameters)
        {
            return self.loaded.load(conditions, || prepare(kernel)).map(drop);
        }
        let kernel = K::FixedPoint::new(&parameters).map_err(Error::refused)?;
        // What was prepared for a smaller design does not fit this one.
        let mut loaded = Prepared::default();
        loaded.load(conditions, || prepare(&kernel))?;
        let fitted = self.options.fit(&self.design, kernel.design())?;
        fitted.warn_of_omissions(&self.log);
        self.executor
            .prepare(&fitted.design, &self.design.pipelining())?;
        self.executor.test::<K>(&kernel, parameters.capacity())?;
        (self.built, self.loaded) = (Some((parameters, kernel, fitted)), loaded);
        Ok(())
    }

    fn reconstruct(&mut self, batch: &Batch<K::Item>) -> Result<Vec<K::Outcome>> {
        let (Some((_, kernel, fitted)), loaded) = (&self.built, self.loaded.current()?) else {
            return Err(Error::refused("no conditions are loaded"));
        };
        let spent = std::mem::take(&mut self.spent);
        // A diagnosis needs every column.
        if let Some(steps) = kernel.row_wise().filter(|_| self.diagnosis.is_none()) {
            let (items, mut outcomes) = (batch.items(), spent);
            outcomes.truncate(items.len());
            outcomes.par_extend(
                items[outcomes.len()..]
                    .par_iter()
                    .with_min_len(1024)
                    .map(K::uncovered),
            );
            self.executor.execute_rows(
                &mut outcomes,
                |rows| steps.job(loaded, batch, rows),
                |rows, columns, outcomes| {
                    steps.decode(&fitted.widen(columns), &items[rows], outcomes)
                },
            )?;
            steps.complete(loaded, batch, &mut outcomes);
            return Ok(outcomes);
        }
        kernel.reconstruct(loaded, batch, |jobs| {
            let mut jobs = Cow::Borrowed(jobs);
            for at in (0..jobs.len()).filter(|_| !E::CARRIES_VERDICTS) {
                if let Some(masked) =
                    self.carry
                        .next(&fitted.design, &jobs[at].contents, &jobs[at].stream)
                {
                    jobs.to_mut()[at].contents = masked.into();
                }
            }
            let outputs = self.executor.execute(&jobs)?.into_iter();
            let outputs = Vec::from_iter(outputs.map(|columns| fitted.widen(columns)));
            if let Some(diagnosis) = &mut self.diagnosis {
                diagnosis.add(kernel.design(), &jobs, &outputs)?;
            }
            Ok(outputs)
        })
    }

    fn reuse(&mut self, spent: Vec<K::Outcome>) {
        self.spent = spent;
    }

    fn batch_items(&self) -> usize {
        self.executor.batch_items()
    }

    fn summary(&self) -> Map<String, Value> {
        let mut summary = self.executor.summary();
        if let Some((_, kernel, fitted)) = &self.built {
            let hash = format!("{:016x}", fitted.design.hash());
            summary.insert("design".into(), hash.into());
            let diagnoses = self.diagnosis.iter();
            summary.extend(diagnoses.flat_map(|own| own.summary(kernel.design())));
        }
        summary
    }
}
