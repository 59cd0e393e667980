//! One line for each file that is finished.
//!
//! A result is first written whole under the number of its line, then the line is appended, and then the
//! result is renamed into the output folder. The line decides: after a kill, a result that has one is
//! renamed, and any other is removed. No file is thus done twice, even if its result has been taken away.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pulsegate_engine::{Error, Result};
use serde::{Deserialize, Serialize};

use super::finished::{Finished, Known, MEMORY, now};
use super::input::Input;
use crate::Folders;
use crate::accounts::{Books, DamagedEvents, Tally};
use crate::stamp::Stamp;
use crate::state::{self, PRIVATE, open_alone};

const VERSION: u32 = 1;

/// What became of a file.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Entry {
    /// Its name in the output folder.
    pub output: Option<String>,
    /// Why it could not be read.
    pub error: Option<String>,
    pub counts: Tally,
    /// The events of which the result has only the intact part, by cause.
    #[serde(default)]
    pub damaged_events: DamagedEvents,
    /// Of the input.
    pub sha256: Option<String>,
    /// Names the record of its settings, conditions and design.
    pub provenance: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    kernel: String,
    /// Unix seconds.
    finished: u64,
    input: String,
    #[serde(flatten)]
    entry: Entry,
    stamp: Stamp,
    times_stamp: Option<Stamp>,
    born: Option<SystemTime>,
}

pub(crate) struct Ledger {
    file: File,
    path: PathBuf,
    kernel: &'static str,
    output: PathBuf,
    staging: PathBuf,
    bytes: u64,
    lines: u64,
    /// The last line's result, if it may still need its rename.
    unpublished: Option<String>,
    pub(super) finished: Finished,
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::io(path.display(), error)
}

impl Ledger {
    /// Enters the files of earlier services into the books.
    pub fn open(folders: &Folders, kernel: &'static str, books: &Books) -> Result<Self> {
        let private = folders.output.join(PRIVATE);
        let path = private.join("ledger.jsonl");
        let mut ledger = Self {
            file: open_alone(&path)?,
            path,
            kernel,
            output: folders.output.clone(),
            staging: private.join("staging"),
            bytes: 0,
            lines: 0,
            unpublished: None,
            finished: Finished::default(),
        };
        ledger.read(&folders.watched, books)?;
        fs::create_dir_all(&ledger.staging).map_err(failed(&ledger.staging))?;
        Ok(ledger)
    }

    /// Makes ready for the next file, without the drafts that earlier attempts left.
    pub(super) fn tidy(&mut self) -> Result<()> {
        self.publish()?;
        if !self.path.try_exists().map_err(failed(&self.path))? {
            let path = self.path.display();
            return Err(Error::stopped(format!(
                "{path} has been removed; restart the service"
            )));
        }
        for entry in self.staging.read_dir().map_err(failed(&self.staging))? {
            let path = entry.map_err(failed(&self.staging))?.path();
            fs::remove_file(&path).map_err(failed(&path))?;
        }
        Ok(())
    }

    fn read(&mut self, watched: &Path, books: &Books) -> Result<()> {
        let path = self.path.clone();
        let mut reader = BufReader::new(self.file.try_clone().map_err(failed(&path))?);
        let mut text = Vec::new();
        let entries = watched.read_dir().map_err(failed(watched))?.flatten();
        let present: HashSet<_> = entries
            .filter_map(|entry| Stamp::of_path(&entry.path()))
            .collect();
        // A last line without its end was never entered.
        while reader.read_until(b'\n', &mut text).map_err(failed(&path))? > 0
            && text.ends_with(b"\n")
        {
            let refuse = |cause| Error::at_line(path.display(), self.lines + 1, cause);
            let line: Line = state::parse(&text, VERSION).map_err(refuse)?;
            if line.kernel != self.kernel {
                let (theirs, ours) = (&line.kernel, self.kernel);
                return Err(refuse(format!(
                    "this output folder is {theirs}'s; give {ours} another"
                )));
            }
            let is_kept =
                present.contains(&line.stamp) || line.finished.saturating_add(MEMORY) > now();
            self.take_in(line, text.len(), books, is_kept);
            text.clear();
        }
        self.file.set_len(self.bytes).map_err(failed(&path))
    }

    fn take_in(&mut self, line: Line, bytes: usize, books: &Books, is_kept: bool) {
        books.enter_file(&line.entry.counts, line.entry.error.is_some());
        (self.bytes, self.lines) = (self.bytes + bytes as u64, self.lines + 1);
        self.unpublished = line.entry.output;
        let known = Known {
            born: line.born,
            times: line.times_stamp,
            has_failed: line.entry.error.is_some(),
            last_seen: now(),
        };
        if is_kept {
            self.finished.insert(line.stamp, line.input, known);
        }
    }

    /// The results that are of the same bytes as this file, among those whose names begin so.
    pub(super) fn results_of(
        &self,
        input: &Input,
        sha256: &str,
        stem: &str,
    ) -> Result<HashSet<String>> {
        let file = File::open(&self.path).map_err(failed(&self.path))?;
        let mut latest = HashMap::new();
        for text in BufReader::new(file).split(b'\n') {
            let line = serde_json::from_slice::<Line>(&text.map_err(failed(&self.path))?);
            let line =
                line.map_err(|error| Error::stopped(format!("{}: {error}", self.path.display())))?;
            let Entry {
                sha256: known,
                output,
                ..
            } = line.entry;
            let is_same = known.map_or(line.stamp == input.stamp, |known| known == sha256);
            if let Some(name) = output.filter(|name| name.starts_with(stem)) {
                latest.insert(name, is_same);
            }
        }
        latest.retain(|_, is_same| *is_same);
        Ok(latest.into_keys().collect())
    }

    /// Where to write the result that the next line will name so.
    pub(super) fn draft(&self, output: &str) -> PathBuf {
        self.staged(self.lines + 1, output)
    }

    fn staged(&self, line: u64, output: &str) -> PathBuf {
        let extension = output.rsplit('.').next().unwrap_or_default();
        self.staging.join(format!("{line}.{extension}"))
    }

    /// Finishes a file, whose draft is whole.
    pub(super) fn enter(&mut self, input: &Input, entry: Entry, books: &Books) -> Result<()> {
        let line = Line {
            version: VERSION,
            kernel: self.kernel.to_owned(),
            finished: now(),
            input: input.name(),
            entry,
            stamp: input.stamp,
            times_stamp: input.times,
            born: input.born,
        };
        let text = serde_json::to_string(&line).expect("a line is plain values") + "\n";
        let written = self.file.write_all_at(text.as_bytes(), self.bytes);
        if let Err(error) = written.and_then(|()| self.file.sync_data()) {
            _ = self.file.set_len(self.bytes);
            return Err(Error::io(self.path.display(), error));
        }
        self.take_in(line, text.len(), books, true);
        self.publish()
    }

    /// Gives the last result its name, unless it has it.
    pub(super) fn publish(&mut self) -> Result<()> {
        if let Some(name) = &self.unpublished {
            let (staged, path) = (self.staged(self.lines, name), self.output.join(name));
            if staged.try_exists().map_err(failed(&staged))? {
                fs::rename(&staged, &path).map_err(failed(&path))?;
                let synced = File::open(&self.output).and_then(|folder| folder.sync_all());
                synced.map_err(failed(&self.output))?;
            }
        }
        self.unpublished = None;
        Ok(())
    }
}
