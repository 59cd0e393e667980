//! `events`, `trace`, `tune`, `synth` and `estimate`, each with its options in a dictionary.

use std::path::PathBuf;
use std::time::Duration;

use pulsegate::study_args::{SelectionArgs, SynthesisArgs};
use pulsegate_engine::synth::{Method, TIME_LIMIT};
use pulsegate_engine::{Kernel, Purpose, TuneOptions, synthesise, tolerance};
use pyo3::prelude::*;

use crate::errors::{OrRaise, refused};
use crate::options::Options;
use crate::records::to_json;
use crate::task::{Task, with_kernel};

/// A result in each of its forms, by name.
type Texts = std::collections::BTreeMap<&'static str, String>;

fn texts<const N: usize>(forms: [(&'static str, Option<String>); N]) -> Texts {
    let forms = forms.into_iter();
    forms
        .filter_map(|(name, text)| Some((name, text?)))
        .collect()
}

/// The number of digis, hits or digits, and the names of their table, raw file and event times.
type Written = (u64, [Option<&'static str>; 3]);

#[pyfunction]
pub fn events(options: Options) -> PyResult<Written> {
    with_kernel!(options, write_events -> Written)
}

fn write_events<K: Kernel>(options: &Options) -> PyResult<Written> {
    let folder: PathBuf = options.require("output")?;
    let synthesis = options.group::<SynthesisArgs>()?.synthesis();
    Task::perform(options, options.job()?, move |task| {
        Ok((
            synthesis.write::<K>(&task.job, &folder)?,
            synthesis.names::<K>(),
        ))
    })
}

#[pyfunction]
pub fn trace(options: Options) -> PyResult<Texts> {
    with_kernel!(options, follow -> Texts)
}

fn follow<K: Kernel>(options: &Options) -> PyResult<Texts> {
    let backend = options.backend()?;
    let selection = options
        .group::<SelectionArgs>()?
        .selection(&K::DETECTOR)
        .or_raise()?;
    let job = options.job_for(&[backend], Purpose::Results)?;
    Task::perform(options, job, move |task| {
        let trace = task.open::<K>()?.trace(backend, &selection)?;
        let waveform = trace.waveform().map(String::from_utf8_lossy);
        Ok(texts([
            ("json", Some(to_json(&trace))),
            ("text", Some(trace.to_string())),
            ("all", Some(format!("{trace:#}"))),
            ("svg", trace.plot().ok()),
            ("vcd", waveform.map(Into::into)),
        ]))
    })
}

#[pyfunction]
pub fn tune(options: Options) -> PyResult<Texts> {
    with_kernel!(options, search -> Texts)
}

fn search<K: Kernel>(options: &Options) -> PyResult<Texts> {
    let bounds = tolerance::<K>(&options.require::<PathBuf>("tolerance")?).or_raise()?;
    let wishes = TuneOptions {
        pins: options.require("pin")?,
        items: options.get("items")?.unwrap_or(TuneOptions::ITEMS),
    };
    Task::perform(options, options.job()?, move |task| {
        let tuning = task.open::<K>()?.tune(&bounds, &wishes)?;
        Ok(texts([
            ("json", Some(to_json(&tuning))),
            ("text", Some(tuning.to_string())),
            ("html", Some(tuning.report())),
            ("toml", tuning.design_file()),
        ]))
    })
}

#[pyfunction]
pub fn synth(options: Options) -> PyResult<Texts> {
    with_kernel!(options, measure -> Texts)
}

fn measure<K: Kernel>(options: &Options) -> PyResult<Texts> {
    let method = if options.flag("whole")? {
        Method::Whole
    } else {
        Method::Parts
    };
    let limit = match options.get::<f64>("time_limit")? {
        None => TIME_LIMIT,
        Some(seconds) => (Duration::try_from_secs_f64(seconds).ok())
            .filter(|limit| !limit.is_zero())
            .ok_or_else(|| refused(format!("time_limit={seconds} is out of range")))?,
    };
    Task::perform(options, options.job()?, move |task| {
        let report = synthesise::<K>(&task.job, method, limit)?;
        Ok(texts([
            ("json", Some(to_json(&report))),
            ("text", Some(report.to_string())),
        ]))
    })
}

/// Gives the counts as JSON.
#[pyfunction]
pub fn estimate(options: Options) -> PyResult<String> {
    with_kernel!(options, count -> String)
}

fn count<K: Kernel>(options: &Options) -> PyResult<String> {
    Task::perform(options, options.job()?, |task| {
        Ok(to_json(&pulsegate_engine::estimate::<K>(&task.job)?))
    })
}
