//! What Python holds as JSON, so that it can be pickled and stored.

use std::path::PathBuf;

use pulsegate_engine::{Crosscheck, Job};
use pulsegate_formats::{Share, Survey};
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::errors::{OrRaise, refused};

pub fn parse<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).map_err(|error| refused(format!("a record is damaged: {error}")))
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("records are plain values")
}

#[pyfunction]
pub fn describe(crosscheck: &str) -> PyResult<String> {
    Ok(parse::<Crosscheck>(crosscheck)?.to_string())
}

#[pyfunction]
pub fn report(py: Python, crosscheck: &str) -> PyResult<String> {
    py.detach(|| Ok(parse::<Crosscheck>(crosscheck)?.report()))
}

#[pyfunction]
pub fn merge(
    py: Python,
    first: &str,
    others: Vec<String>,
    left_out: Vec<String>,
) -> PyResult<String> {
    py.detach(|| {
        let others: PyResult<Vec<_>> = others.iter().map(|other| parse(other)).collect();
        let whole = parse::<Crosscheck>(first)?.join_parts(others?, left_out);
        Ok(to_json(&whole.or_raise()?))
    })
}

/// As the command does. Each result has a name, and is read from that file unless its record is given.
#[pyfunction]
pub fn merge_results(py: Python, results: Vec<(PathBuf, Option<String>)>) -> PyResult<String> {
    py.detach(|| {
        let mut whole: Option<Crosscheck> = None;
        for (name, record) in results {
            let next = match record {
                Some(record) => parse::<Crosscheck>(&record)?.join_parts([], Vec::new()),
                None => Crosscheck::read(&name),
            };
            let named = |error| refused(format!("{}: {error}", name.display()));
            whole = Some(match whole {
                Some(whole) => whole.merge(next.or_raise()?).map_err(named)?,
                None => next.or_raise()?,
            });
        }
        Ok(to_json(
            &whole.ok_or_else(|| refused("no result is given"))?,
        ))
    })
}

#[pyfunction]
pub fn divide(surveys: Vec<String>) -> PyResult<Vec<Vec<String>>> {
    let surveys = surveys.iter().map(|survey| parse(survey));
    let shares = Share::divide(&surveys.collect::<PyResult<Vec<Survey>>>()?);
    let of_input = |shares: &Vec<Share>| shares.iter().map(to_json).collect();
    Ok(shares.iter().map(of_input).collect())
}

/// Refuses a path that is one of the cross-check's own files, or holds raw data.
#[pyfunction]
pub fn check_output(crosscheck: &str, path: PathBuf) -> PyResult<()> {
    parse::<Crosscheck>(crosscheck)?
        .job()
        .claim(&path)
        .or_raise()
}

/// The same for another job, which has read these files and conditions.
#[pyfunction]
pub fn spare_inputs(
    path: PathBuf,
    files: Vec<PathBuf>,
    conditions: Option<PathBuf>,
) -> PyResult<()> {
    let mut job = Job::new(files);
    job.conditions = conditions;
    job.claim(&path).or_raise()
}

#[pyfunction]
pub fn write_file(py: Python, path: PathBuf, data: &[u8]) -> PyResult<()> {
    py.detach(|| pulsegate_formats::write_file(&path, data))
        .or_raise()
}
