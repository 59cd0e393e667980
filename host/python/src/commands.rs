//! The commands, each with its options in a dictionary.

use std::path::PathBuf;

use arrow_array::RecordBatch;
use pulsegate_engine::{Against, Generation, Kernel, Purpose, RunOutput, Summary, tolerance};
use pyo3::prelude::*;

use crate::columns::{Exported, export};
use crate::errors::OrRaise;
use crate::options::Options;
use crate::records::to_json;
use crate::task::{Task, with_kernel};

/// The tables that went to no file, and the summary.
type Tables<'py> = (Vec<Vec<Exported<'py>>>, String);
type Outcome = (Vec<RecordBatch>, Summary);

fn written(summary: Summary) -> Outcome {
    (Vec::new(), summary)
}

fn held((columns, summary): (RecordBatch, Summary)) -> Outcome {
    (vec![columns], summary)
}

fn hand_over(py: Python, (tables, summary): Outcome) -> PyResult<Tables> {
    let tables = tables
        .into_iter()
        .map(|table| export(py, table))
        .collect::<PyResult<_>>()?;
    Ok((tables, to_json(&summary)))
}

#[pyfunction]
pub fn run<'py>(py: Python<'py>, options: Options) -> PyResult<Tables<'py>> {
    hand_over(
        py,
        with_kernel!(options, reconstruct -> Outcome, on &[options.backend()?])?,
    )
}

fn reconstruct<K: Kernel>(options: &Options) -> PyResult<Outcome> {
    let backend = options.backend()?;
    let job = options.job_for(&[backend], Purpose::Results)?;
    let mut output = RunOutput::default();
    (output.path, output.amplitudes) = (options.get("output")?, options.flag("amplitudes")?);
    output.clusters = options.get("clusters")?;
    let holds_clusters = options.flag("holds_clusters")?;
    Task::perform(options, job, move |task| match output.path {
        Some(_) => task.open::<K>()?.run(backend, &output).map(written),
        None => (task.open::<K>()?).run_to_columns(backend, output.amplitudes, holds_clusters),
    })
}

#[pyfunction]
pub fn unpack<'py>(py: Python<'py>, options: Options) -> PyResult<Tables<'py>> {
    hand_over(py, with_kernel!(options, write_items -> Outcome)?)
}

fn write_items<K: Kernel>(options: &Options) -> PyResult<Outcome> {
    let output: Option<PathBuf> = options.get("output")?;
    Task::perform(options, options.job()?, move |task| match output {
        Some(path) => task.open::<K>()?.unpack(Some(&path)).map(written),
        None => task.open::<K>()?.unpack_to_columns().map(held),
    })
}

#[pyfunction]
pub fn survey(options: Options) -> PyResult<String> {
    with_kernel!(options, find_cuts -> String)
}

fn find_cuts<K: Kernel>(options: &Options) -> PyResult<String> {
    let part_bytes = options.require("part_bytes")?;
    Task::perform(options, options.job()?, move |task| {
        Ok(to_json(&task.open::<K>()?.survey(part_bytes)?))
    })
}

#[pyfunction]
pub fn conditions_files(options: Options) -> PyResult<Vec<PathBuf>> {
    with_kernel!(options, list_tables -> Vec<PathBuf>)
}

fn list_tables<K: Kernel>(options: &Options) -> PyResult<Vec<PathBuf>> {
    let job = options.job()?;
    Ok(job.look_at_folder::<K>(&job.log).or_raise()?.files())
}

/// Gives the result and the summary.
#[pyfunction]
pub fn crosscheck(options: Options) -> PyResult<(String, String)> {
    let against = options
        .require::<PathBuf>("against")?
        .to_string_lossy()
        .parse();
    let backends = Vec::from_iter([options.backend()?].into_iter().chain(against));
    with_kernel!(options, check -> (String, String), on &backends)
}

fn check<K: Kernel>(options: &Options) -> PyResult<(String, String)> {
    let backend = options.backend()?;
    let against: PathBuf = options.require("against")?;
    let mut tolerance = tolerance::<K>(&options.require::<PathBuf>("tolerance")?).or_raise()?;
    tolerance.absent_ok = options.flag("absent_ok")?;
    if let Some(thresholds) = options.get("thresholds")? {
        tolerance.thresholds = thresholds;
    }
    let against = match options.holds(&against)? {
        true => Against::File(against),
        false => Against::new(&against).or_raise()?,
    };
    let job = match against {
        Against::Backend(other) => options.job_for(&[backend, other], Purpose::Crosscheck)?,
        _ => options.job_for(&[backend], Purpose::Crosscheck)?,
    };
    Task::perform(options, job, move |task| {
        let result = task.open::<K>()?.crosscheck(backend, &against, tolerance)?;
        Ok((to_json(&result), to_json(&result.summary())))
    })
}

/// Gives a few lines about what was written.
#[pyfunction]
pub fn generate(options: Options) -> PyResult<String> {
    with_kernel!(options, write_design -> String)
}

fn write_design<K: Kernel>(options: &Options) -> PyResult<String> {
    let folder: PathBuf = options.require("output")?;
    let generation = options.group::<Generation>()?;
    Task::perform(options, options.job()?, move |task| {
        generation.write::<K>(&task.job, &folder)
    })
}
