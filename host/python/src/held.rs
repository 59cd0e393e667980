//! Conditions in memory.

use numpy::{IntoPyArray, PyArray1, PyArrayMethods};
use pulsegate_engine::{HeldConditions, Kernel};
use pyo3::prelude::*;

use crate::errors::OrRaise;
use crate::options::Options;
use crate::task::{Task, with_kernel};

/// A constant's name, values and width, and whether it is whole and whether it names the channel.
type Constant<'py> = (&'static str, Bound<'py, PyArray1<f64>>, usize, bool, bool);

#[pyclass(frozen, from_py_object, module = "pulsegate._native")]
#[derive(Clone)]
pub struct Held(pub HeldConditions);

#[pymethods]
impl Held {
    #[new]
    fn new(options: Options) -> PyResult<Self> {
        with_kernel!(options, read -> Held)
    }

    fn constants<'py>(&self, py: Python<'py>) -> PyResult<Vec<Constant<'py>>> {
        let columns = py.detach(|| self.0.constants()).or_raise()?.into_iter();
        Ok(columns
            .map(|c| {
                (
                    c.name,
                    c.values.into_pyarray(py),
                    c.width,
                    c.is_whole,
                    c.is_key,
                )
            })
            .collect())
    }

    fn with_changes(
        &self,
        py: Python,
        changes: Vec<(String, Bound<PyArray1<f64>>)>,
    ) -> PyResult<Self> {
        let copy = |(name, values): (String, Bound<PyArray1<f64>>)| Ok((name, values.to_vec()?));
        let changes = changes.into_iter().map(copy).collect::<PyResult<_>>()?;
        py.detach(|| self.0.with_changes(&changes))
            .map(Self)
            .or_raise()
    }
}

fn read<K: Kernel>(options: &Options) -> PyResult<Held> {
    let seconds = options.get("time")?;
    Task::perform(options, options.job()?, move |task| {
        HeldConditions::read::<K>(&task.job, seconds).map(Held)
    })
}
