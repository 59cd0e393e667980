//! Keyword arguments, which have the names of the command line's options.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use pulsegate_engine::{BackendName, Family, Job, Purpose, Simulator, refuse_idle_options};
use pulsegate_kernels::find_name;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::columns::stand_in;
use crate::errors::{OrRaise, refused};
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

    pub fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> PyResult<Option<T>> {
        let text = self.get::<String>(name)?;
        text.map(|text| text.parse().map_err(refused)).transpose()
    }

    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> PyResult<Option<T>> {
        let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
        let find = |text: String| find_name(name, &text, &names).map_err(refused);
        let position = self.get(name)?.map(find).transpose()?;
        Ok(position.map(|position| choices[position].1))
    }

    /// An index, or part of a name.
    pub fn device(&self) -> PyResult<Option<String>> {
        let device = self.get::<Bound<PyAny>>("device")?;
        Ok(device.map(|device| device.to_string()))
    }

    /// Whether arrays or bytes stand in for a file of this name.
    pub fn holds(&self, path: &Path) -> PyResult<bool> {
        let stand_ins: Option<Vec<(PathBuf, Bound<PyAny>)>> = self.get("in_memory")?;
        Ok(stand_ins.iter().flatten().any(|(name, _)| name == path))
    }

    /// Refuses an option that none of the backends takes.
    pub fn suit(&self, backends: &[BackendName], purpose: Purpose) -> PyResult<()> {
        let is_given = |name: &str| matches!(self.get::<Bound<PyAny>>(name), Ok(Some(_)));
        refuse_idle_options(backends, purpose, is_given).or_raise()
    }

    pub fn job(&self) -> PyResult<Job> {
        let mut job = Job::new(self.get::<Vec<PathBuf>>("inputs")?.unwrap_or_default());
        (job.conditions, job.config) = (self.get("conditions")?, self.get("config")?);
        job.ignored = self.get("ignore")?.unwrap_or_default();
        job.overrides = self.get("set")?.unwrap_or_default();
        (job.run, job.lumi) = (self.get("run")?, self.get("lumi")?);
        job.threads = self.get("threads")?;
        if let Some(share) = self.get::<String>("share")? {
            job.share = parse(&share)?;
        }

        let input = &mut job.input_options;
        input.all_channels = self.flag("all_channels")?;
        input.event_times = self.get("event_times")?;
        input.collection = self
            .get::<Bound<PyAny>>("collection")?
            .map(|name| name.to_string());
        let stand_ins: Option<Vec<(String, Bound<PyAny>)>> = self.get("in_memory")?;
        for (name, data) in stand_ins.unwrap_or_default() {
            let data = stand_in(&name, &data)?;
            input.in_memory.insert(name.into(), data);
        }

        let backend = &mut job.backend_options;
        let simulators: Vec<_> = Simulator::ALL.iter().map(|&s| (s.name(), s)).collect();
        backend.simulator = self.choice("simulator", &simulators)?.unwrap_or_default();
        backend.simd = self.parsed("simd")?.unwrap_or_default();
        backend.stall_seed = self.get("stalls")?;
        backend.design.file = self.get("design")?;
        backend.design.capacity = self.get("capacity")?;
        backend.design.clock_mhz = self.get("clock")?;
        let families: Vec<_> = Family::ALL.iter().map(|&f| (f.name(), f)).collect();
        backend.design.family = self.choice("family", &families)?;
        backend.device.device = self.device()?;
        backend.device.fall_back = self.choice("fallback", &[("cpu", ())])?.is_some();
        backend.device.driver.binary = self.get("binary")?;
        backend.device.driver.work_group_size = self.get("work_group_size")?;
        backend.device.driver.launch_items = self.get("launch_items")?;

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
