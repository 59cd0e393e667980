//! A cross-check's result, as it is stored and merged.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use pulsegate_formats::unknown_version;
use pulsegate_sim::compare::{Comparison, Finding};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::{Against, BackendName, Error, Job, Result, Summary};

const VERSION: u32 = 1;

/// A file that was read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    pub name: String,
    /// `None` for a stream.
    pub sha256: Option<String>,
}

impl Fingerprint {
    fn new(path: &Path) -> Result<Self> {
        let hash = || {
            let (mut file, mut hasher, mut buffer) =
                (File::open(path)?, Sha256::new(), [0; 1 << 16]);
            while let count @ 1.. = io::Read::read(&mut file, &mut buffer)? {
                hasher.update(&buffer[..count]);
            }
            Ok(hasher
                .finalize()
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect())
        };
        let sha256 = path.is_file().then(hash).transpose();
        Ok(Self {
            name: path.display().to_string(),
            sha256: sha256.map_err(|error| Error::io(path.display(), error))?,
        })
    }
}

fn options(job: &Job) -> Vec<[String; 2]> {
    let paths = [
        ("--conditions", &job.conditions),
        ("--config", &job.config),
        ("--event-times", &job.input_options.event_times),
        ("--design", &job.backend_options.design.file),
    ];
    let paths = (paths.into_iter())
        .filter_map(|(name, path)| Some((name, path.as_ref()?.display().to_string())));
    let overrides = job.overrides.iter().map(|text| ("--set", text.clone()));
    let lumi = job.lumi.map(|lumi| ("--lumi", lumi.to_string()));
    let options = paths.chain(overrides).chain(lumi);
    options
        .map(|(name, value)| [name.to_owned(), value])
        .collect()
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

/// It prints as a table. It holds no times, so that the same inputs always give the same JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crosscheck {
    version: u32,
    pub(super) program: String,
    pub(super) kernel: String,
    pub(super) backend: BackendName,
    /// A backend's name, or `file`.
    pub(super) against: String,
    passed: bool,
    rows: u64,
    #[serde(skip_deserializing)]
    checks: Vec<Finding>,
    events: u64,
    items: u64,
    pub(super) damaged: BTreeMap<String, u64>,
    pub(super) status: BTreeMap<String, u64>,
    /// What the backends add to a summary.
    pub(super) details: Map<String, Value>,
    pub(super) inputs: Vec<Fingerprint>,
    pub(super) results_files: Vec<Fingerprint>,
    pub(super) settings: Value,
    /// The options that `trace` needs to see the same, each with its value.
    pub(super) options: Vec<[String; 2]>,
    comparison: Comparison,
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
    ) -> Result<Self> {
        let (against, results_files) = match against {
            Against::Backend(name) => (name.to_string(), Vec::new()),
            Against::File(path) => ("file".to_owned(), vec![Fingerprint::new(path)?]),
        };
        let crosscheck = Self {
            version: VERSION,
            program: concat!("pulsegate ", env!("CARGO_PKG_VERSION")).to_owned(),
            kernel: summary.kernel.clone(),
            backend: summary.backend.expect("a backend has run"),
            against,
            passed: false,
            rows: 0,
            checks: Vec::new(),
            events: summary.events,
            items: summary.items,
            damaged: summary.damaged.clone(),
            status: summary.status.clone(),
            details: summary.details.clone(),
            inputs: job
                .inputs
                .iter()
                .map(|path| Fingerprint::new(path))
                .collect::<Result<_>>()?,
            results_files,
            settings,
            options: options(job),
            comparison,
            summary: Some(summary),
        };
        Ok(crosscheck.judged())
    }

    fn judged(mut self) -> Self {
        self.passed = self.comparison.passed();
        self.rows = self.comparison.rows();
        self.checks = self.comparison.findings();
        self.inputs.sort();
        self.results_files.sort();
        self
    }

    /// Reads what was stored as JSON.
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        fn parse<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
            let refuse = |cause: String| Error::refused(format!("{}: {cause}", path.display()));
            let file = File::open(path).map_err(|error| refuse(error.to_string()))?;
            serde_json::from_reader(BufReader::new(file))
                .map_err(|error| refuse(format!("is not a cross-check's result: {error}")))
        }
        match parse::<Versioned>(path)?.version {
            VERSION => parse(path).map(Self::judged),
            other => Err(Error::refused(format!(
                "{}: {}",
                path.display(),
                unknown_version(other, VERSION)
            ))),
        }
    }

    /// The result of one cross-check over the inputs of both.
    pub fn merge(mut self, other: Self) -> Result<Self> {
        let is_known = |input: &&Fingerprint| input.sha256.is_some() && self.inputs.contains(input);
        if let Some(input) = other.inputs.iter().find(is_known) {
            return Err(Error::refused(format!(
                "{} would be counted twice",
                input.name
            )));
        }
        let differences = [
            ("kernel", self.kernel != other.kernel),
            (
                "backends",
                (self.backend, &self.against) != (other.backend, &other.against),
            ),
            ("version of pulsegate", self.program != other.program),
            ("settings", self.settings != other.settings),
            ("tolerance", !self.comparison.merge(&other.comparison)),
        ];
        if let Some((what, _)) = differences.iter().find(|(_, differs)| *differs) {
            return Err(Error::refused(format!(
                "the results differ in their {what}"
            )));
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
        self.results_files.extend(other.results_files);
        self.summary = None;
        Ok(self.judged())
    }

    /// Like [`Self::merge`], for any number of results that were deserialised.
    #[doc(hidden)]
    pub fn merge_all(self, others: impl IntoIterator<Item = Self>) -> Result<Self> {
        others.into_iter().try_fold(self.judged(), Self::merge)
    }

    pub fn passed(&self) -> bool {
        self.passed
    }

    /// Whether nothing was damaged, and no row is `invalid` or `no_conditions`.
    pub fn is_clean(&self) -> bool {
        crate::summary::is_clean(&self.damaged, &self.status)
    }

    pub(super) fn comparison(&self) -> &Comparison {
        &self.comparison
    }

    /// Of the run, unless this result was read or merged.
    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()
    }
}
