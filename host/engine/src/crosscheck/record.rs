//! A cross-check's result, as it is stored and merged.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use pulsegate_formats::unknown_version;
use pulsegate_kernels::Mode;
use pulsegate_sim::compare::{Comparison, Finding, Statistics, TruthSums};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::fingerprint::Fingerprint;
use super::truth::TruthRecord;
use crate::{Against, AnyKernel, BackendName, Error, Job, Result, Summary};

const VERSION: u32 = 1;

fn options(job: &Job) -> Vec<[String; 2]> {
    let shown = |path: &PathBuf| path.display().to_string();
    let path = |path: &Option<PathBuf>| Vec::from_iter(path.iter().map(shown));
    let input = &job.input_options;
    let options = [
        ("--conditions", path(&job.conditions)),
        ("--config", path(&job.config)),
        ("--event-times", path(&input.event_times)),
        ("--design", path(&job.backend_options.design.file)),
        ("--set", job.overrides.clone()),
        ("--lumi", job.lumi.iter().map(u32::to_string).collect()),
        ("--ignore", job.ignored.iter().map(shown).collect()),
        ("--collection", Vec::from_iter(input.collection.clone())),
    ];
    let mut pairs = Vec::new();
    for (name, values) in options {
        pairs.extend(values.into_iter().map(|value| [name.to_owned(), value]));
    }
    pairs
}

/// Counts add up, also those in tables, and a name that ends in `_max` keeps the largest.
fn merge_details(details: &mut Map<String, Value>, more: Map<String, Value>) {
    for (name, more) in more {
        let known = details.entry(&name).or_insert(Value::Null);
        match (known.as_u64().zip(more.as_u64()), known, more) {
            (Some((one, other)), known, _) if name.ends_with("_max") => {
                *known = one.max(other).into()
            }
            (Some((one, other)), known, _) => *known = one.saturating_add(other).into(),
            (_, Value::Object(table), Value::Object(more)) => merge_details(table, more),
            (_, known, more) => *known = more,
        }
    }
}

fn resume<'de, D: Deserializer<'de>>(input: D) -> Result<Comparison, D::Error> {
    let found = Statistics::deserialize(input)?;
    let mut kernel = AnyKernel::named(&found.kernel).map_err(serde::de::Error::custom)?;
    if let Some(name) = &found.variant {
        let own = kernel.variants().find(|(_, variant)| variant.value == name);
        let unknown =
            || serde::de::Error::custom(format!("{} has no method `{name}`", kernel.name));
        (kernel, _) = own.ok_or_else(unknown)?;
    }
    Ok(Comparison::resume(&kernel, found))
}

/// It prints as a table. It holds no times, so that the same inputs always give the same JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crosscheck {
    version: u32,
    pub(super) program: String,
    pub(super) kernel: String,
    pub(super) backend: BackendName,
    /// A backend's name, or `file`.
    pub(super) against: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) mode: Option<Mode>,
    passed: bool,
    rows: u64,
    #[serde(skip_deserializing)]
    checks: Vec<Finding>,
    pub(super) events: u64,
    items: u64,
    pub(super) damaged: BTreeMap<String, u64>,
    pub(super) status: BTreeMap<String, u64>,
    /// What the backends add to a summary.
    pub(super) details: Map<String, Value>,
    pub(super) inputs: Vec<Fingerprint>,
    /// Why inputs that were asked for could not be read, each with its name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) left_out: Vec<String>,
    pub(super) results_files: Vec<Fingerprint>,
    pub(super) settings: Value,
    /// The options that `trace` needs to see the same, each with its value.
    pub(super) options: Vec<[String; 2]>,
    /// The constants that were not those of the conditions' files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) changed_constants: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) truth: Option<TruthRecord>,
    #[serde(deserialize_with = "resume")]
    pub(super) comparison: Comparison,
    #[serde(skip)]
    summary: Option<Summary>,
}

impl Crosscheck {
    pub(super) fn new(
        job: &Job,
        against: &Against,
        settings: Value,
        summary: Summary,
        comparison: Comparison,
        truth: Option<TruthSums>,
    ) -> Result<Self> {
        let truth = match job.truth.as_deref().zip(truth) {
            Some((path, sums)) => Some(TruthRecord::new(Fingerprint::new(path, job)?, sums)),
            None => None,
        };
        let (against, results_files) = match against {
            Against::Backend(name) => (name.to_string(), Vec::new()),
            Against::File(path) => ("file".to_owned(), vec![Fingerprint::new(path, job)?]),
        };
        let inputs = job.inputs.iter().map(|path| Fingerprint::new(path, job));
        let crosscheck = Self {
            version: VERSION,
            program: concat!("pulsegate ", env!("CARGO_PKG_VERSION")).to_owned(),
            kernel: summary.kernel.clone(),
            backend: summary.backend.expect("a backend has run"),
            against,
            mode: summary.mode,
            passed: false,
            rows: 0,
            checks: Vec::new(),
            events: summary.events,
            items: summary.items,
            damaged: summary.damaged.clone(),
            status: summary.status.clone(),
            details: summary.details.clone(),
            inputs: inputs.collect::<Result<_>>()?,
            left_out: Vec::new(),
            results_files,
            settings,
            options: options(job),
            changed_constants: Vec::from_iter(
                job.held.iter().flat_map(|held| held.changed_names.clone()),
            ),
            truth,
            comparison,
            summary: Some(summary),
        };
        Ok(crosscheck.judged())
    }

    /// Rows without a result agree on every backend, and show nothing.
    pub(super) fn has_results(&self) -> bool {
        self.items > crate::summary::without_result(&self.status)
    }

    fn judged(mut self) -> Self {
        self.passed = self.comparison.passed() && self.has_results() && self.left_out.is_empty();
        self.left_out.sort();
        self.rows = self.comparison.found().rows;
        self.checks = self.comparison.findings();
        self.inputs.sort();
        self.results_files.sort();
        self.truth.iter_mut().for_each(TruthRecord::complete);
        self
    }

    /// Reads what was stored as JSON.
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        fn parse<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
            let refuse = |cause: String| Error::in_file(path.display(), cause);
            let file = File::open(path).map_err(|error| refuse(error.to_string()))?;
            serde_json::from_reader(BufReader::new(file))
                .map_err(|error| refuse(format!("is not a cross-check's result: {error}")))
        }
        match parse::<Versioned>(path)?.version {
            VERSION => parse(path).map(Self::judged),
            other => Err(Error::in_file(
                path.display(),
                unknown_version(other, VERSION),
            )),
        }
    }

    /// The result of one cross-check over the inputs of both.
    pub fn merge(self, other: Self) -> Result<Self> {
        let designs = self.details.get("design").zip(other.details.get("design"));
        let is_alike = self.kernel == other.kernel && self.backend == other.backend;
        match designs.filter(|(one, other)| is_alike && one != other) {
            Some((one, other)) => Err(Error::refused(format!(
                "the results differ in their design: {one} and {other}"
            ))),
            None => self.join(other),
        }
    }

    fn join(mut self, other: Self) -> Result<Self> {
        let named = |input| Fingerprint::contents(input).map(move |content| (content, input));
        let known = BTreeMap::from_iter(other.inputs.iter().flat_map(named));
        let twins = (self.inputs.iter().flat_map(named))
            .find_map(|(content, input)| Some((input, known.get(content)?)));
        if let Some((first, second)) = twins.filter(|_| self.items > 0 && other.items > 0) {
            let twin = match first.name == second.name {
                true => String::new(),
                false => format!(": it has the content of {}", first.name),
            };
            return Err(Error::refused(format!(
                "{} would be counted twice{twin}",
                second.name
            )));
        }
        let has_same_sides = self.backend == other.backend && self.against == other.against;
        let has_same_constants = self.changed_constants == other.changed_constants;
        let has_same_truth = self.truth.is_some() == other.truth.is_some();
        let differences = [
            ("kernel", self.kernel != other.kernel),
            ("backends", !has_same_sides),
            ("version of pulsegate", self.program != other.program),
            ("mode", self.mode != other.mode),
            ("settings", self.settings != other.settings),
            ("changed constants", !has_same_constants),
            ("use of --truth", !has_same_truth),
            ("tolerance", !self.comparison.merge(&other.comparison)),
        ];
        if let Some((what, _)) = differences.iter().find(|(_, differs)| *differs) {
            return Err(Error::refused(format!(
                "the results differ in their {what}"
            )));
        }
        if let Some((truth, more)) = self.truth.as_mut().zip(other.truth) {
            truth.merge(more);
        }
        self.events += other.events;
        self.items += other.items;
        for (counts, more) in [
            (&mut self.damaged, other.damaged),
            (&mut self.status, other.status),
        ] {
            more.into_iter()
                .for_each(|(name, count)| *counts.entry(name).or_default() += count);
        }
        merge_details(&mut self.details, other.details);
        self.options.retain(|option| other.options.contains(option));
        self.inputs.extend(other.inputs);
        self.left_out.extend(other.left_out);
        self.results_files.extend(other.results_files);
        self.summary = None;
        Ok(self.judged())
    }

    /// Joins the parts of one job, which were deserialised. Their designs may differ in the capacity
    /// that their conditions needed. `left_out` says why other inputs gave no part.
    pub fn join_parts(
        mut self,
        others: impl IntoIterator<Item = Self>,
        left_out: Vec<String>,
    ) -> Result<Self> {
        self.left_out.extend(left_out);
        others.into_iter().try_fold(self.judged(), Self::join)
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Fingerprint> {
        let truths = self.truth.iter().flat_map(|truth| &truth.files);
        self.inputs.iter().chain(&self.results_files).chain(truths)
    }

    /// A job that names the files that were read, so that no output replaces them.
    pub fn job(&self) -> Job {
        let mut job = Job::new(self.files().map(|file| &file.name));
        for [name, value] in &self.options {
            match name.as_str() {
                "--conditions" => job.conditions = Some(value.into()),
                "--config" | "--event-times" | "--design" => job.other_files.push(value.into()),
                _ => {}
            }
        }
        job
    }

    /// Whether rows were compared and are within the tolerance, and no input was left out.
    pub fn passed(&self) -> bool {
        self.passed
    }

    /// Whether nothing was damaged, and no row is `invalid` or `no_conditions`.
    pub fn is_clean(&self) -> bool {
        crate::summary::is_clean(&self.damaged, &self.status)
    }

    /// Of the run, unless this result was read or merged.
    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()
    }
}
