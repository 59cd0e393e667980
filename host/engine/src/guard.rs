//! What no output may replace.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use pulsegate_formats::{Folder, holds_raw_data, is_table_name};

use crate::{Error, Job, Result};

/// A mark of ours lies within this many bytes of a file's start.
const MARKED_BYTES: u64 = 400;

/// The regular file that a path stands for, or would become. `stream` is what `-` means.
fn target(path: &Path, stream: &str) -> Option<PathBuf> {
    let path = if path == "-" { Path::new(stream) } else { path };
    match path.canonicalize() {
        Ok(known) => Some(known).filter(|known| known.is_file()),
        Err(_) if is_appended_to(path) => None,
        Err(_) => {
            let path = std::path::absolute(path).ok()?;
            Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
        }
    }
}

fn written(path: &Path) -> Option<PathBuf> {
    target(path, "/dev/stdout")
}

fn is_appended_to(path: &Path) -> bool {
    path == "-" || (path.starts_with("/dev") && path.is_symlink())
}

/// Whether one of two outputs would replace the other.
pub(crate) fn collide(one: &Path, other: &Path) -> bool {
    let is_shared = written(one).is_some_and(|file| written(other) == Some(file));
    is_shared && !(is_appended_to(one) && is_appended_to(other))
}

fn refuse<T>(path: &Path, cause: &str) -> Result<T> {
    let name = if path == "-" {
        Path::new("standard output")
    } else {
        path
    };
    Err(Error::refused(format!("{} {cause}", name.display())))
}

const TABLE: &str = "is a table of the conditions, and no output";

/// Also the tables that lie elsewhere, by way of a link or an interval.
pub(crate) fn spare_tables(output: &Path, folder: &Folder) -> Result<()> {
    let is_read = |file: PathBuf| {
        (folder.files().iter()).any(|table| table.canonicalize().is_ok_and(|table| table == file))
    };
    match written(output).is_some_and(is_read) {
        true => refuse(output, TABLE),
        false => Ok(()),
    }
}

impl Job {
    /// Notes an output, once it is sure to replace no input, conditions table, raw data or other
    /// output. `-` is standard output. What the job reads must be named first.
    pub fn claim(&mut self, path: &Path) -> Result<()> {
        self.check_output(path)?;
        if self.outputs.iter().any(|other| collide(path, other)) {
            return refuse(path, "is named for two outputs");
        }
        self.outputs.push(path.to_owned());
        Ok(())
    }

    /// Like [`Self::claim`], for a name that the user did not choose. A file that has it must show by
    /// `mark` that it is ours.
    pub fn claim_unnamed(&mut self, path: &Path, mark: &str) -> Result<()> {
        let is_ours = || {
            let mut start = Vec::new();
            File::open(path)
                .is_ok_and(|file| file.take(MARKED_BYTES).read_to_end(&mut start).is_ok())
                && String::from_utf8_lossy(&start).contains(mark)
        };
        match path.is_file() && !is_ours() {
            true => refuse(
                path,
                "would be replaced, and pulsegate did not write it; move it away",
            ),
            false => self.claim(path),
        }
    }

    pub(crate) fn check_output(&self, path: &Path) -> Result<()> {
        let Some(file) = written(path) else {
            return Ok(());
        };
        let is_read =
            |input: &PathBuf| target(input, "/dev/stdin").is_some_and(|input| input == file);
        let conditions = self
            .conditions
            .as_ref()
            .and_then(|folder| folder.canonicalize().ok());
        // A new file under a table's name would be read as that table the next time.
        let lies_among =
            |folder| file.parent() == Some(folder) || (file.exists() && file.starts_with(folder));
        if self.files().any(is_read) {
            refuse(path, "is both input and output")
        } else if conditions.as_deref().is_some_and(lies_among) && is_table_name(&file) {
            refuse(path, TABLE)
        } else if !is_appended_to(path) && holds_raw_data(&file) {
            refuse(
                path,
                "holds raw data, or other bytes that are no result, and is no output",
            )
        } else {
            Ok(())
        }
    }
}
