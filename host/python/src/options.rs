//! Keyword arguments, which have the names of the command line's options.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, Command};
use pulsegate::args::{BackendArgs, ReadingArgs, complaint, word};
use pulsegate_engine::{BackendName, Job, Purpose};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList};

use crate::columns::stand_in;
use crate::errors::{OrRaise, refused};
use crate::held::Held;
use crate::records::parse;

#[derive(FromPyObject)]
pub struct Options<'py>(Bound<'py, PyDict>);

impl<'py> Options<'py> {
    pub fn py(&self) -> Python<'py> {
        self.0.py()
    }

    /// `None` also if it is given as `None`.
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        let Some(value) = self.0.get_item(name)?.filter(|value| !value.is_none()) else {
            return Ok(None);
        };
        value.extract().map(Some).map_err(|error: T::Error| {
            let (py, error): (_, PyErr) = (value.py(), error.into());
            match error.is_instance_of::<PyTypeError>(py) {
                true => PyTypeError::new_err(format!("{name}: {}", error.value(py))),
                false => refused(format!("{name}={value} is out of range")),
            }
        })
    }

    pub fn require<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        let value = self.get(name)?;
        value.ok_or_else(|| PyTypeError::new_err(format!("{name} cannot be None")))
    }

    pub fn flag(&self, name: &str) -> PyResult<bool> {
        Ok(self.get(name)?.unwrap_or(false))
    }

    pub fn backend(&self) -> PyResult<BackendName> {
        self.require::<String>("backend")?.parse().map_err(refused)
    }

    /// One group of options, as the command line's own parser judges them.
    pub fn group<A: Args>(&self) -> PyResult<A> {
        let command = A::augment_args(Command::new("").no_binary_name(true));
        let mut words = Vec::new();
        for option in command.get_arguments() {
            let Some(name) = option.get_long().map(|name| name.replace('-', "_")) else {
                continue;
            };
            let Some(value) = self.get::<Bound<PyAny>>(&name)? else {
                continue;
            };
            let values = match option
                .get_value_names()
                .and_then(<[_]>::first)
                .map(|kind| kind.as_str())
            {
                _ if !option.get_action().takes_values() => {
                    Vec::from_iter(self.flag(&name)?.then(OsString::new))
                }
                _ if value.is_instance_of::<PyList>() => self.require(&name)?,
                Some("N" | "S" | "SEED") if self.get::<i128>(&name)?.is_some() => {
                    vec![value.str()?.extract()?]
                }
                Some("MHZ" | "NS" | "SHARE" | "X") => {
                    vec![self.require::<f64>(&name)?.to_string().into()]
                }
                Some("FILE" | "DIR" | "NAME|FILE") => vec![self.require::<PathBuf>(&name)?.into()],
                _ if value.is_instance_of::<PyInt>() => vec![value.str()?.extract()?],
                _ => vec![self.require(&name)?],
            };
            words.extend(values.iter().map(|value| word(option, value)));
        }
        let parsed = command
            .try_get_matches_from(words)
            .and_then(|matches| A::from_arg_matches(&matches));
        parsed.map_err(|error| refused(complaint(&error)))
    }

    /// Whether arrays or bytes stand in for a file of this name.
    pub fn holds(&self, path: &Path) -> PyResult<bool> {
        let stand_ins: Option<Vec<(PathBuf, Bound<PyAny>)>> = self.get("in_memory")?;
        Ok(stand_ins.iter().flatten().any(|(name, _)| name == path))
    }

    /// Refuses an option that none of the backends takes.
    pub fn job_for(&self, backends: &[BackendName], purpose: Purpose) -> PyResult<Job> {
        self.group::<BackendArgs>()?
            .apply(self.job()?, backends, purpose)
            .or_raise()
    }

    pub fn job(&self) -> PyResult<Job> {
        let mut job = self
            .group::<ReadingArgs>()?
            .job(self.get("inputs")?.unwrap_or_default());
        (job.log, job.backend_options.design) = (Default::default(), self.group()?);
        job.backend_options.device.binary = self.get("binary")?;
        job.held = self.get::<Held>("held")?.map(|held| held.0);
        (job.truth, job.coordinates) = (self.get("truth")?, self.flag("coordinates")?);
        if let Some(share) = self.get::<String>("share")? {
            job.share = parse(&share)?;
        }
        let input = &mut job.input_options;
        input.all_channels = self.flag("all_channels")?;
        let stand_ins: Option<Vec<(String, Bound<PyAny>)>> = self.get("in_memory")?;
        for (name, data) in stand_ins.unwrap_or_default() {
            let data = stand_in(&name, &data)?;
            input.in_memory.insert(name.into(), data);
        }

        for name in ["against", "tolerance"] {
            job.other_files
                .extend(self.get::<PathBuf>(name)?.filter(|path| path.is_file()));
        }
        // An earlier result may lie among the conditions. A new file is guarded when it is made.
        for name in ["output", "clusters"] {
            if let Some(path) = self.get::<PathBuf>(name)?.filter(|path| path.is_file()) {
                job.claim(&path).or_raise()?;
            }
        }
        Ok(job)
    }
}
