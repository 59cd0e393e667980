//! Compares a backend with another, or with a results file.

mod fingerprint;
mod groups;
mod join;
mod pictures;
mod record;
pub(crate) mod report;
mod table;
mod truth;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pulsegate_formats::{EventReader, TomlFile};
use pulsegate_kernels::{Preset, name_hint};
use pulsegate_sim::compare::{Comparison, Row, Tolerance, ToleranceFile, VALUES};

use crate::{BackendName, Error, Kernel, Part, Result, Session, require_for};
use join::Join;
use truth::Scoring;

pub use record::Crosscheck;

const TOLERANCE_FILE_VERSION: u32 = 1;

/// The other side of a cross-check.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Against {
    Backend(BackendName),
    File(PathBuf),
}

impl Against {
    /// A backend's name, or else a file's.
    pub fn new(name: &Path) -> Result<Self> {
        match name.to_string_lossy().parse() {
            Ok(backend) => Ok(Self::Backend(backend)),
            Err(error) if !name.exists() && name.extension().is_none() && name != "-" => {
                Err(Error::refused(format!("no such file, and {error}")))
            }
            Err(_) => Ok(Self::File(name.to_owned())),
        }
    }
}

/// `default`, `exact`, `edge`, or else the path of a tolerance file.
pub fn tolerance<K: Kernel>(name: &Path) -> Result<Tolerance> {
    const NAMES: [&str; 3] = ["default", "exact", "edge"];
    const PRESETS: [Preset; 3] = [Preset::Default, Preset::Exact, Preset::Edge];
    let text = name.to_string_lossy();
    let is_named = |known: &&str| known.eq_ignore_ascii_case(&text);
    match NAMES.iter().position(is_named) {
        Some(i) => Ok(Tolerance::new(&K::outline(), PRESETS[i])),
        None if !name.exists() && name.extension().is_none() => {
            let hint = name_hint(&text, &NAMES);
            Err(Error::refused(format!(
                "`{text}` is neither a tolerance nor a file; {hint}"
            )))
        }
        None => {
            let file = TomlFile::open(name)?.of_version(TOLERANCE_FILE_VERSION)?;
            let changes: ToleranceFile = file.parse()?;
            (changes.tolerance(&K::outline())).map_err(|cause| Error::in_file(&text, cause))
        }
    }
}

/// Each event's rows from one backend.
fn rows<K: Kernel>(part: &Part<K>, backend: usize) -> impl Iterator<Item = Vec<Row>> {
    part.events(backend)
        .map(|(event, items, outcomes)| K::rows(event, items, outcomes))
}

impl<K: Kernel> Session<K> {
    /// Two fixed-point backends must also agree bit for bit, whatever the tolerance. With the job's
    /// `truth`, both sides are also held against that, which changes no verdict.
    pub fn crosscheck(
        mut self,
        backend: BackendName,
        against: &Against,
        mut tolerance: Tolerance,
    ) -> Result<Crosscheck> {
        if !tolerance.thresholds.iter().all(|energy| energy.is_finite()) {
            return Err(Error::refused("--thresholds must be finite"));
        }
        require_for::<K>("--absent-ok", tolerance.absent_ok, |kernel| {
            kernel.discards.is_some()
        })?;
        if tolerance.absent_ok && matches!(against, Against::Backend(_)) {
            return Err(Error::refused(
                "--absent-ok is for --against a results file",
            ));
        }
        let is_capture = matches!(against, Against::File(path) if crate::capture::is_capture(path));
        let is_fixed_point = matches!(against, Against::Backend(other) if other.is_fixed_point());
        if (is_fixed_point || is_capture) && backend.is_fixed_point() {
            tolerance.demand_identity();
        }
        let mut comparison = Comparison::new(&K::outline(), tolerance);
        let (settings, has_runs) = (self.settings.clone(), self.inputs.contents().runs);
        self.job.backend_options.diagnose = true;
        let mut job = self.job.clone();
        let score = |path| Scoring::<K>::open(path, &job, &settings, has_runs);
        let mut scoring = job.truth.as_deref().map(score).transpose()?;
        let score_part = |scoring: &mut Option<Scoring<K>>, part: &Part<K>| {
            scoring.as_mut().map_or(Ok(()), |own| own.add_part(part))
        };
        let summary = match against {
            Against::Backend(other) => self.reconstruct(&[backend, *other], |part| {
                for (mut ours, mut theirs) in rows(part, 0).zip(rows(part, 1)) {
                    comparison.add_event(&mut ours, &mut theirs, [true; VALUES]);
                }
                pictures::add(&mut comparison, part, &[backend, *other], &settings);
                score_part(&mut scoring, part)
            })?,
            Against::File(path) if is_capture => {
                self.compare_with_capture(backend, path, &mut comparison)?
            }
            Against::File(path) => {
                let mut join = Join::open::<K>(path, has_runs, &job, scoring.as_mut())?;
                let (calendar, design) = (Arc::new(self.calendar()?), &job.backend_options.design);
                self.calendar = Some(calendar.clone().share());
                let is_piped = design.file.as_deref().is_some_and(|file| !file.is_file());
                let again = self.inputs.again().filter(|_| !is_piped);
                let summary = self.reconstruct(&[backend], |part| {
                    rows(part, 0).flatten().try_for_each(|row| join.add(row))?;
                    score_part(&mut scoring, part)
                })?;
                join.finish(&mut comparison)?;
                if let Some(inputs) = again {
                    let (comparison, data) = (&mut comparison, (inputs, &*calendar));
                    (job.pool()?).install(|| {
                        pictures::add_afterwards(comparison, (&job, &settings), data, backend)
                    })?;
                }
                summary
            }
        };
        let finish = |scoring: Scoring<K>| scoring.finish(&job.log, summary.items > 0);
        let truth = scoring.map(finish).transpose()?;
        // Of a file in parts only the first names it, so that the parts merge as one input.
        if !job.share.part.is_first() {
            job.inputs.clear();
        }
        let settings = serde_json::to_value(settings).expect("settings are plain values");
        Crosscheck::new(&job, against, settings, summary, comparison, truth)
    }
}
