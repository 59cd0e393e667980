//! `intervals.toml`: conditions that change with the run and the luminosity section.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pulsegate_kernels::Event;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_with::{As, DisplayFromStr, PickFirst, Same};
use toml::Spanned;

use super::Layer;
use crate::Result;
use crate::text::TomlFile;

const VERSION: u32 = 1;

/// A number that may stand in quotes.
type Quoted = PickFirst<(Same, DisplayFromStr)>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listing {
    /// It must be there. [`TomlFile::of_version`] has judged it.
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(default)]
    interval: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: Option<String>,
    folder: Option<PathBuf>,
    #[serde(with = "As::<Quoted>")]
    first_run: u32,
    #[serde(default, with = "As::<Option<Quoted>>")]
    first_lumi: Option<u32>,
    #[serde(default, with = "As::<Option<Quoted>>")]
    last_run: Option<u32>,
    #[serde(default, with = "As::<Option<Quoted>>")]
    last_lumi: Option<u32>,
}

#[derive(Debug)]
pub(super) struct Interval {
    pub name: Arc<str>,
    /// Of run and luminosity section.
    pub span: RangeInclusive<(u32, u32)>,
    /// The tables that override the base's.
    pub layer: Option<Layer>,
}

/// Of intervals that are in order and disjoint.
pub(super) fn covering<'a>(intervals: &'a [Interval], event: &Event) -> Option<&'a Interval> {
    let run = event.run?;
    // An event of unknown section is covered only if its whole run is.
    let (first, last) = event.lumi.map_or((0, u32::MAX), |lumi| (lumi, lumi));
    let index = intervals.partition_point(|interval| *interval.span.end() < (run, last));
    intervals
        .get(index)
        .filter(|interval| interval.span.contains(&(run, first)))
}

/// In order. `open` takes a folder as the file names it.
pub(super) fn read(
    file: TomlFile,
    mut open: impl FnMut(&Path) -> Result<Layer>,
) -> Result<Vec<Interval>> {
    let file = file.of_version(VERSION)?;
    let mut entries = file.parse::<Listing>()?.interval;
    entries.sort_by_key(|entry| (entry.get_ref().first_run, entry.get_ref().first_lumi));
    let mut intervals: Vec<Interval> = Vec::new();
    for entry in &entries {
        let refuse = |cause: &str| file.error(entry.span().start, cause);
        let entry = entry.get_ref();
        let first = (entry.first_run, entry.first_lumi.unwrap_or(0));
        let last = match (entry.last_run, entry.last_lumi) {
            (None, Some(_)) => return Err(refuse("last_lumi needs last_run")),
            (run, lumi) => (run.unwrap_or(u32::MAX), lumi.unwrap_or(u32::MAX)),
        };
        if last < first {
            return Err(refuse("the interval ends before it begins"));
        }
        if let Some(earlier) = intervals.last().filter(|i| *i.span.end() >= first) {
            return Err(refuse(&format!("the interval overlaps `{}`", earlier.name)));
        }
        let layer = entry.folder.as_deref().map(&mut open).transpose();
        let folder_name = entry.folder.as_ref().map(|path| path.display().to_string());
        let name = entry.name.clone().or(folder_name);
        intervals.push(Interval {
            name: name.as_deref().unwrap_or("base").into(),
            span: first..=last,
            layer: layer.map_err(|error| refuse(&error.to_string()))?,
        });
    }
    Ok(intervals)
}
