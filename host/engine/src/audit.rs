//! Checks a backend that is at work, by doing some of that work again on the CPU.

use std::sync::Arc;

use pulsegate_kernels::Batch;
use pulsegate_kernels::Preset;
use pulsegate_kernels::design::DesignParameters;
use pulsegate_sim::compare::{Comparison, Tolerance};

use crate::backends::questions;
use crate::{Backend, BackendName, BackendOptions, Error, Kernel, Log, Result, Simd};

/// How a backend's outcomes differ from the CPU's.
pub struct Mismatch<K: Kernel> {
    /// The CPU's outcomes.
    pub expected: Vec<K::Outcome>,
    /// The worst row, in words.
    pub detail: String,
}

/// A backend's twin on the CPU.
pub struct Auditor<K: Kernel> {
    twin: Box<dyn Backend<K>>,
    loaded: Option<Arc<K::Conditions>>,
    tolerance: Tolerance,
}

impl<K: Kernel> Auditor<K> {
    /// Every backend must give its twin's bits, except `opencl-float`, whose division may round otherwise.
    pub fn new(
        audited: BackendName,
        settings: &K::Settings,
        options: &BackendOptions,
        log: &Log,
    ) -> Result<Self> {
        let mut options = options.clone();
        if audited == audited.on_cpu() {
            // So that the check does not run the code that it checks.
            options.simd = Simd::available().pop().unwrap_or_default();
        }
        let mut tolerance = Tolerance::of_one_event(&K::outline());
        if audited != BackendName::OpenclFloat {
            tolerance.demand_identity();
        }
        Ok(Self {
            twin: options.create(audited.on_cpu(), settings, log)?,
            loaded: None,
            tolerance,
        })
    }

    /// Refuses the conditions that the audited backend would refuse.
    pub fn load(&mut self, conditions: &Arc<K::Conditions>) -> Result<()> {
        if !(self.loaded.as_ref()).is_some_and(|loaded| Arc::ptr_eq(loaded, conditions)) {
            self.twin.load(conditions)?;
            self.loaded = Some(conditions.clone());
        }
        Ok(())
    }

    /// The hash of a fixed-point twin's design, once conditions are loaded.
    pub fn design(&self) -> Option<serde_json::Value> {
        self.twin.summary().remove("design")
    }

    /// `found` has one outcome for each item, and there is at least one.
    pub fn check(
        &mut self,
        conditions: &Arc<K::Conditions>,
        batch: &Batch<K::Item>,
        found: &[K::Outcome],
    ) -> Result<Option<Mismatch<K>>> {
        self.load(conditions)?;
        let expected = self.twin.reconstruct(batch)?;
        let comparison = K::compare(self.tolerance.clone(), batch, [found, &expected]);
        let agrees = comparison.findings().iter().all(|finding| finding.passed);
        Ok((!agrees).then(|| Mismatch {
            detail: worst_row(&comparison),
            expected,
        }))
    }
}

/// Runs built-in events through a backend and its twin on the CPU, and holds the twin against `reference`.
/// An OpenCL backend tests its own device, when it is first given conditions.
pub fn known_answer_test<K: Kernel>(name: BackendName, options: &BackendOptions) -> Result<()> {
    let (log, plain) = (Log::default(), BackendOptions::default());
    let fails = |name, other, detail: String| {
        Err(Error::refused(format!(
            "the {name} backend fails the known-answer test against {other}: {detail}"
        )))
    };
    let twin = match name.on_cpu() {
        BackendName::Reference => BackendName::Float,
        twin => twin,
    };
    for recipe in questions::<K>(options.design.read::<K>()?.parameters.capacity()) {
        let mut settings = K::Settings::default();
        let mut events = K::synthetic(&mut settings, &recipe);
        let (conditions, batch) = (events.conditions().clone(), events.batch(recipe.count));
        let answer = |name, options: &BackendOptions| {
            let mut backend = options.create::<K>(name, &settings, &log)?;
            backend.load(&conditions)?;
            backend.reconstruct(&batch)
        };
        let found = answer(twin, &plain)?;
        let known = answer(BackendName::Reference, &plain)?;
        let tolerance = Tolerance::new(&K::outline(), Preset::Default);
        let comparison = K::compare(tolerance, &batch, [&found, &known]);
        if !comparison.passed() {
            return fails(twin, "reference", worst_row(&comparison));
        }
        if !name.uses_device() {
            let mut auditor = Auditor::<K>::new(name, &settings, options, &log)?;
            if let Some(mismatch) = auditor.check(&conditions, &batch, &answer(name, options)?)? {
                return fails(name, "its twin on the CPU", mismatch.detail);
            }
        }
    }
    Ok(())
}

fn worst_row(comparison: &Comparison) -> String {
    let Some(row) = comparison.found().worst.first() else {
        return "no row was compared".into();
    };
    let place = comparison.kernel().detector.describe(row.place);
    let (found, expected) = (row.found.join(", "), row.expected.join(", "));
    format!("{place} gave [{found}] in place of [{expected}]")
}

#[cfg(test)]
mod tests {
    use pulsegate_kernels::Real;

    use super::*;
    use crate::Hcal;
    use pulsegate_kernels::Kernel as _;

    #[test]
    fn one_wrong_energy_is_a_mismatch_for_every_kind_of_backend() {
        let (log, options) = (Log::default(), BackendOptions::default());
        let mut settings = Default::default();
        let recipe = questions::<Hcal>(None).next().unwrap();
        let mut events = Hcal::synthetic(&mut settings, &recipe);
        let (conditions, batch) = (events.conditions().clone(), events.batch(1));
        for name in [
            BackendName::Float,
            BackendName::OpenclFloat,
            BackendName::OpenclFixed,
        ] {
            let mut backend = options
                .create::<Hcal>(name.on_cpu(), &settings, &log)
                .unwrap();
            backend.load(&conditions).unwrap();
            let mut hits = backend.reconstruct(&batch).unwrap();
            let mut auditor = Auditor::<Hcal>::new(name, &settings, &options, &log).unwrap();
            assert!(auditor.check(&conditions, &batch, &hits).unwrap().is_none());

            let fitted = hits.iter().position(|hit| hit.fit.is_some()).unwrap();
            hits[fitted].energy = Real::from(-7f32);
            let mismatch = auditor.check(&conditions, &batch, &hits).unwrap().unwrap();
            let place = format!("detid {} gave [-7,", batch.items()[fitted].detid.0);
            assert!(mismatch.detail.starts_with(&place), "{}", mismatch.detail);
        }
    }
}
