//! The commands, each with its options in a dictionary.

use std::path::PathBuf;

use pulsegate_engine::compare::Subject;
use pulsegate_engine::{
    Against, BackendName, Column, Generation, Kernel, OpenclGeneration, RunOutput, Summary,
    Synthetic, Target, Vendor, tolerance,
};
use pyo3::prelude::*;

use crate::columns::{Exported, export};
use crate::errors::{OrRaise, refused};
use crate::options::Options;
use crate::records::to_json;
use crate::task::{Task, with_kernel};

/// The tables that went to no file, and the summary.
type Tables<'py> = (Vec<Vec<Exported<'py>>>, String);
type Outcome = (Vec<Vec<Column>>, Summary);

fn written(summary: Summary) -> Outcome {
    (Vec::new(), summary)
}

fn held((columns, summary): (Vec<Column>, Summary)) -> Outcome {
    (vec![columns], summary)
}

fn hand_over(py: Python, (tables, summary): Outcome) -> PyResult<Tables> {
    let table = |columns: Vec<Column>| columns.into_iter().map(|c| export(py, c)).collect();
    let tables = tables.into_iter().map(table).collect::<PyResult<_>>()?;
    Ok((tables, to_json(&summary)))
}

#[pyfunction]
pub fn run<'py>(py: Python<'py>, options: Options) -> PyResult<Tables<'py>> {
    hand_over(py, with_kernel!(options, K => reconstruct::<K>(&options))?)
}

fn reconstruct<K: Kernel>(options: &Options) -> PyResult<Outcome> {
    let backend = options.parsed("backend")?.unwrap_or(BackendName::Float);
    let mut output = RunOutput::default();
    (output.path, output.amplitudes) = (options.get("output")?, options.flag("amplitudes")?);
    let clusters: Option<PathBuf> = options.get("clusters")?;
    let holds_clusters = options.flag("holds_clusters")?;
    if output.amplitudes && K::SUBJECT != Subject::Hcal {
        return Err(refused("--amplitudes is for hcal"));
    }
    if (holds_clusters || clusters.is_some()) && K::SUBJECT != Subject::Tpc {
        return Err(refused("--clusters is for tpc"));
    }
    Task::perform(options, move |task| {
        let device = &task.job.backend_options.device;
        let is_opencl = matches!(backend, BackendName::OpenclFixed | BackendName::OpenclFloat);
        if !is_opencl && (device.device.is_some() || device.driver.binary.is_some()) {
            task.job.log.warn_once(format_args!(
                "the {backend} backend uses no device; --backend opencl-float or opencl-fixed does"
            ));
        }
        if let Some(path) = clusters {
            let summary = task.open()?.run_with_clusters(backend, &output, &path);
            summary.map(written)
        } else if holds_clusters {
            let (tables, summary) = task.open()?.run_with_clusters_to_columns(backend)?;
            Ok((tables.into(), summary))
        } else if output.path.is_some() {
            task.open::<K>()?.run(backend, &output).map(written)
        } else {
            let session = task.open::<K>()?;
            session.run_to_columns(backend, output.amplitudes).map(held)
        }
    })
}

#[pyfunction]
pub fn unpack<'py>(py: Python<'py>, options: Options) -> PyResult<Tables<'py>> {
    let output: Option<PathBuf> = options.get("output")?;
    let outcome = with_kernel!(options, K => Task::perform(&options, move |task| match output {
        Some(path) => task.open::<K>()?.unpack(Some(&path)).map(written),
        None => task.open::<K>()?.unpack_to_columns().map(held),
    }));
    hand_over(py, outcome?)
}

#[pyfunction]
pub fn survey(options: Options) -> PyResult<String> {
    let part_bytes = options.require("part_bytes")?;
    let survey = with_kernel!(options, K => {
        Task::perform(&options, move |task| task.open::<K>()?.survey(part_bytes))
    });
    Ok(to_json(&survey?))
}

/// Gives the result and the summary.
#[pyfunction]
pub fn crosscheck(options: Options) -> PyResult<(String, String)> {
    with_kernel!(options, K => check::<K>(&options))
}

fn check<K: Kernel>(options: &Options) -> PyResult<(String, String)> {
    let backend = options.parsed("backend")?.unwrap_or(BackendName::Fixed);
    let against: PathBuf = options.require("against")?;
    let mut tolerance =
        tolerance(K::SUBJECT, &options.require::<PathBuf>("tolerance")?).or_raise()?;
    tolerance.absent_ok = options.flag("absent_ok")?;
    if let Some(thresholds) = options.get::<Vec<f64>>("thresholds")? {
        if !thresholds.iter().all(|threshold| threshold.is_finite()) {
            return Err(refused("--thresholds must be finite"));
        }
        tolerance.thresholds = thresholds;
    }
    Task::perform(options, move |task| {
        let against = match task.job.input_options.in_memory.contains_key(&against) {
            true => Against::File(against),
            false => Against::new(&against)?,
        };
        let result = task.open::<K>()?.crosscheck(backend, &against, tolerance)?;
        Ok((to_json(&result), to_json(&result.summary())))
    })
}

/// Gives a few lines about what was written.
#[pyfunction]
pub fn generate(options: Options) -> PyResult<String> {
    with_kernel!(options, K => write_design::<K>(&options))
}

fn write_design<K: Synthetic>(options: &Options) -> PyResult<String> {
    const TARGETS: [(&str, Option<Target>); 3] = [
        ("verilog", Some(Target::Verilog)),
        ("hls", Some(Target::Hls)),
        ("opencl", None),
    ];
    const VENDORS: [(&str, Vendor); 4] = [
        ("amd", Vendor::Amd),
        ("xilinx", Vendor::Amd),
        ("intel", Vendor::Intel),
        ("altera", Vendor::Intel),
    ];
    let folder: PathBuf = options.require("output")?;
    let target = options.choice("target", &TARGETS)?.unwrap_or(TARGETS[0].1);
    let (mut hardware, mut opencl) = (Generation::default(), OpenclGeneration::default());
    (hardware.name, hardware.bench_beats) = (options.get("name")?, options.get("bench_beats")?);
    (opencl.vendor, opencl.device) = (options.choice("vendor", &VENDORS)?, options.device()?);
    if target.is_some() && (opencl.vendor.is_some() || opencl.device.is_some()) {
        return Err(refused("--vendor and --device are for --target opencl"));
    }
    Task::perform(options, move |Task { job, .. }| {
        let Some(target) = target else {
            if job.conditions.is_some() || !job.inputs.is_empty() || hardware.name.is_some() {
                let unused = "an OpenCL program takes no name, conditions or input";
                job.log
                    .warn_once(format_args!("{unused}; --capacity sizes its tables"));
            }
            return opencl.write::<K>(job, &folder);
        };
        hardware.target = target;
        hardware.write::<K>(job, &folder)
    })
}
