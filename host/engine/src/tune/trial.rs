//! Tries one design on a sample.

use pulsegate_hdl::Resources;
use pulsegate_kernels::design::{DesignParameters, FixedPointKernel, Job as Work};
use pulsegate_sim::compare::{Comparison, Tolerance, VALUES};
use pulsegate_sim::search::Verdict;
use pulsegate_sim::{Model, Profile, SignalRange};
use serde::Serialize;
use serde_json::{Map, Value};

use super::knobs::values;
use super::sample::Part;
use crate::backends::{interpret, passes};
use crate::design::{DesignFile, Parameters, with_room};
use crate::{Error, Job, Kernel, Result};

/// A large UltraScale+ device has this many look-up tables for each DSP slice.
const LUTS_PER_DSP: u64 = 140;
/// A design may take this many times the passes of the first, and still has its rate.
const SAME_RATE: f64 = 1.05;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Trial {
    pub parameters: Map<String, Value>,
    /// In the order of a design file.
    #[serde(skip)]
    pub keys: Vec<&'static str>,
    pub estimate: Resources,
    /// The 99th percentile of |ΔE| / max(E, 1).
    pub error: f64,
    pub mean_passes: f64,
    pub passed: bool,
    /// The checks that it failed, and `rate` if it takes more passes.
    pub failed: Vec<String>,
}

impl Verdict for Trial {
    fn cost(&self) -> Option<u64> {
        (self.passed).then(|| self.estimate.lut + LUTS_PER_DSP * self.estimate.dsp)
    }
}

pub(super) struct Judge<'a, K: Kernel> {
    job: &'a Job,
    settings: &'a K::Settings,
    /// For its clock, family and slots.
    start: &'a DesignFile<Parameters<K>>,
    /// The capacity that every sample's conditions need.
    channels: usize,
    conditions: Vec<&'a K::Conditions>,
    most_passes: f64,
}

impl<'a, K: Kernel> Judge<'a, K> {
    pub fn new(
        job: &'a Job,
        settings: &'a K::Settings,
        start: &'a DesignFile<Parameters<K>>,
        samples: [&'a [Part<K>]; 2],
    ) -> Self {
        let parts = samples.into_iter().flatten();
        let conditions = Vec::from_iter(parts.map(|part| &*part.conditions));
        let channels = |own: &&K::Conditions| start.rows_with::<K::FixedPoint>(own);
        Self {
            job,
            settings,
            start,
            channels: conditions.iter().map(channels).fold(0, usize::max),
            conditions,
            most_passes: f64::INFINITY,
        }
    }

    pub fn keep_the_rate_of(&mut self, trial: &Trial) {
        self.most_passes = SAME_RATE * trial.mean_passes;
    }

    fn build(&self, parameters: &Parameters<K>) -> Result<K::FixedPoint> {
        let sized = K::FixedPoint::sized_for(parameters, &self.conditions);
        K::FixedPoint::new(&with_room(&sized, self.channels)?).map_err(Error::refused)
    }

    /// `see` gets each job with its outputs.
    fn run(
        &self,
        kernel: &K::FixedPoint,
        part: &Part<K>,
        mut see: impl FnMut(&Work, &Vec<Vec<i64>>) -> Result<()>,
    ) -> Result<Vec<K::Outcome>> {
        let model = Model::on(kernel.design().clone(), self.job.backend_options.simd);
        let pinned = self.start.channels();
        let (loaded, _) = kernel
            .load(self.settings, part.conditions.clone(), pinned)
            .map_err(Error::refused)?;
        let run = |job: &Work| {
            let outputs = interpret(&model, job)?;
            see(job, &outputs).map(|()| outputs)
        };
        kernel.reconstruct(&loaded, &part.batch, |jobs| jobs.iter().map(run).collect())
    }

    pub fn profile(
        &self,
        parameters: &Parameters<K>,
        sample: &[Part<K>],
    ) -> Result<Vec<SignalRange>> {
        let kernel = self.build(parameters)?;
        let mut profile = Profile::new(kernel.design());
        for part in sample {
            self.run(&kernel, part, |job, _| {
                profile
                    .add(&job.contents, &job.stream)
                    .map_err(Error::stopped)
            })?;
        }
        Ok(profile.ranges())
    }

    pub fn trial(
        &self,
        parameters: &Parameters<K>,
        sample: &[Part<K>],
        tolerance: &Tolerance,
    ) -> Result<Trial> {
        let kernel = self.build(parameters)?;
        let mut comparison = Comparison::new(&K::outline(), tolerance.clone());
        let (mut errors, mut all_passes, mut items) = (Vec::new(), 0, 0);
        for part in sample {
            let outcomes = self.run(&kernel, part, |job, outputs| {
                all_passes += passes(kernel.design(), outputs).iter().sum::<i64>();
                items += job.stream.len();
                Ok(())
            })?;
            for ((event, span), expected) in part.batch.spans().iter().zip(&part.expected) {
                let own = &part.batch.items()[span.clone()];
                let mut rows = K::rows(event, own, &outcomes[span.clone()]);
                let energies = rows
                    .iter()
                    .zip(expected)
                    .filter_map(|(a, b)| a.values[0].zip(b.values[0]));
                errors
                    .extend(energies.map(|(found, due)| (found - due).abs() / due.abs().max(1.0)));
                comparison.add_event(&mut rows, &mut expected.clone(), [true; VALUES]);
            }
        }
        errors.retain(|error| error.is_finite());
        errors.sort_unstable_by(f64::total_cmp);
        let mean_passes = all_passes as f64 / items.max(1) as f64;
        let findings = comparison
            .findings()
            .into_iter()
            .filter(|finding| !finding.passed);
        let mut failed: Vec<_> = findings.map(|finding| finding.check.to_string()).collect();
        failed.extend((mean_passes > self.most_passes).then(|| "rate".to_owned()));
        let keys = Parameters::<K>::keys().into_iter();
        let hardware = self.start.pipelining().hardware(kernel.design())?;
        Ok(Trial {
            parameters: values(parameters),
            keys: keys.map(|key| key.name).collect(),
            estimate: hardware.estimate(),
            error: errors.get(errors.len() * 99 / 100).copied().unwrap_or(0.0),
            mean_passes,
            passed: comparison.passed() && failed.is_empty(),
            failed,
        })
    }
}
