//! Holds the answers of one pass against what is expected.

use std::path::Path;

use pulsegate_engine::Tolerance;
use pulsegate_engine::{Against, BackendName, Error, Kernel, Result, RunOutput, Session};
use pulsegate_formats::{Source, write_file};
use pulsegate_kernels::Preset;

use super::answers::Table;
use super::{Replay, Report};
use crate::protocol::Welcome;

pub(super) fn judge<K: Kernel>(
    replay: &Replay,
    welcome: &Welcome,
    table: &Table,
    report: &mut Report,
) -> Result<()> {
    let job = &replay.job;
    let can_run = job.conditions.is_some() || job.config.is_some() || !job.overrides.is_empty();
    let (against, difference) = match &replay.against {
        Some(path) => (path.display().to_string(), first_difference(table, path)?),
        None if !can_run => return Ok(()),
        None => {
            let against = format!("run --backend {}", welcome.backend.on_cpu());
            (against, difference_from_run::<K>(replay, welcome, table)?)
        }
    };
    if let Some(difference) = difference {
        report.wrong += 1;
        report.first_wrong.get_or_insert(difference);
    }
    report.against = Some(against);
    Ok(())
}

fn difference_from_run<K: Kernel>(
    replay: &Replay,
    welcome: &Welcome,
    table: &Table,
) -> Result<Option<String>> {
    let folder = tempfile::tempdir().map_err(|error| Error::io("a temporary folder", error))?;
    let (path, twin) = (folder.path().join("results.csv"), welcome.backend.on_cpu());
    let mut output = RunOutput::default();
    (output.path, output.amplitudes) = (Some(path.clone()), welcome.amplitudes);
    Session::<K>::open(&replay.job)?.run(twin, &output)?;
    let difference = first_difference(table, &path)?;
    if difference.is_none() || welcome.backend != BackendName::OpenclFloat || !table.is_whole {
        return Ok(difference);
    }
    // A device's division may round otherwise than the CPU's.
    write_file(&path, &table.text)?;
    let tolerance = Tolerance::new(&K::outline(), Preset::Default);
    let check =
        Session::<K>::open(&replay.job)?.crosscheck(twin, &Against::File(path), tolerance)?;
    Ok(difference.filter(|_| !check.passed()))
}

fn first_difference(table: &Table, path: &Path) -> Result<Option<String>> {
    let expected = Source::open(path)?.read_to_end()?;
    let [found, expected] = [&table.text[..], &expected].map(String::from_utf8_lossy);
    let mut found = found.lines();
    let mut expected = expected.trim_start_matches('\u{feff}').trim_end().lines();
    let show = |line: Option<&str>| line.map_or("nothing".into(), |line| format!("`{line:.200}`"));
    let mut number = 0;
    loop {
        number += 1;
        match (found.next(), expected.next()) {
            (None, None) => return Ok(None),
            (None, _) if !table.is_whole && number > 1 => return Ok(None),
            (found, expected) if found == expected => {}
            (found, expected) => {
                let (found, expected) = (show(found), show(expected));
                return Ok(Some(format!(
                    "line {number} is {found}, where {expected} is expected"
                )));
            }
        }
    }
}
