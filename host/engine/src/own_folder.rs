//! Writes a folder whole or not at all, and replaces in it only what we wrote there before.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use pulsegate_formats::{unknown_version, write_file};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::{Error, Result, hashes};

const MANIFEST: &str = ".pulsegate-manifest.json";
const DRAFT: &str = ".pulsegate-draft";
const VERSION: u32 = 1;

/// What we wrote, by its path from the folder.
type Files = BTreeMap<PathBuf, Written>;

#[derive(Serialize, Deserialize)]
struct Manifest<F> {
    version: u32,
    files: F,
}

#[derive(Clone, Serialize, Deserialize)]
struct Written {
    /// A later write under this name removes the files that it does not write again.
    by: String,
    sha256: String,
}

/// A folder that is about to be written.
pub(crate) struct OwnFolder<'a> {
    path: &'a Path,
    writer: &'a str,
    known: Files,
}

impl<'a> OwnFolder<'a> {
    pub fn open(path: &'a Path, writer: &'a str) -> Result<Self> {
        if path.is_file() {
            return Err(Error::in_file(path.display(), "is a file, not a folder"));
        }
        let manifest = path.join(MANIFEST);
        let known = manifest
            .exists()
            .then(|| read_manifest(&manifest))
            .transpose();
        let known = known.map_err(|cause| Error::in_file(manifest.display(), cause))?;
        Ok(Self {
            path,
            writer,
            known: known.unwrap_or_default(),
        })
    }

    /// Refuses now, before long work, a file or a sub-folder of this name that is not ours.
    pub fn reserve(&self, name: &str) -> Result<()> {
        let path = self.path.join(name);
        let is_free = !path.exists()
            || path
                .read_dir()
                .is_ok_and(|mut files| files.next().is_none());
        match is_free || self.known.keys().any(|file| file.starts_with(name)) {
            true => Ok(()),
            false => Err(self.refusal(name.as_ref())),
        }
    }

    /// Lets a file of ours be replaced though it has been edited.
    pub fn accept_edit(&mut self, name: &str) -> Result<()> {
        let hash = self.hash(name.as_ref())?;
        if let Some((known, hash)) = self.known.get_mut(Path::new(name)).zip(hash) {
            known.sha256 = hash;
        }
        Ok(())
    }

    /// Takes over our files in a sub-folder, so that those which are not written again are removed.
    pub fn adopt(&mut self, folder: &str) {
        let inside = self
            .known
            .iter_mut()
            .filter(|(name, _)| name.starts_with(folder));
        inside.for_each(|(_, written)| written.by = self.writer.into());
    }

    /// Has `fill` write into an empty folder, whose files then take their places.
    pub fn write<T>(self, fill: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let draft = Draft::create(self.path)?;
        let new = draft.path.join("new");
        let work = || {
            fs::create_dir(&new).map_err(|error| Error::io(new.display(), error))?;
            let result = fill(&new)?;
            self.publish(&new, &draft.path.join("old")).map(|()| result)
        };
        let shown = |message: String| {
            message.replace(&*new.to_string_lossy(), &self.path.to_string_lossy())
        };
        work().map_err(|error| match error {
            Error::Refused(message) => Error::Refused(shown(message)),
            Error::Stopped(message) => Error::Stopped(shown(message)),
            other => other,
        })
    }

    fn refusal(&self, name: &Path) -> Error {
        let cause = match self.known.contains_key(name) {
            true => "it has been changed since pulsegate wrote it",
            false => "the folder's manifest does not list it as pulsegate's",
        };
        let path = self.path.join(name);
        Error::refused(format!(
            "{} would be replaced, and {cause}; move it away, or name another folder",
            path.display()
        ))
    }

    /// That of the file that is there now, if one is.
    fn hash(&self, name: &Path) -> Result<Option<String>> {
        let path = self.path.join(name);
        path.is_file().then(|| hashes::of_file(&path)).transpose()
    }

    fn publish(&self, new: &Path, old: &Path) -> Result<()> {
        let fresh = self.list(new)?;
        let (mut leaving, mut files) = (Vec::new(), fresh.clone());
        for (name, written) in &fresh {
            if self.path.join(name).symlink_metadata().is_err() {
                continue;
            }
            let mut harmless = self.known.get(name).into_iter().chain([written]);
            match self.hash(name)? {
                Some(found) if harmless.any(|file| file.sha256 == found) => {
                    leaving.push(name.as_path())
                }
                _ => return Err(self.refusal(name)),
            }
        }
        for (name, written) in self
            .known
            .iter()
            .filter(|(name, _)| !fresh.contains_key(*name))
        {
            if written.by != self.writer {
                files.insert(name.clone(), written.clone());
            } else if self.hash(name)?.as_ref() == Some(&written.sha256) {
                leaving.push(name);
            }
        }
        let manifest = serde_json::to_string_pretty(&Manifest {
            version: VERSION,
            files,
        });
        write_file(
            &new.join(MANIFEST),
            (manifest.map_err(Error::refused)? + "\n").as_bytes(),
        )?;

        let failed = |error| Error::io(self.path.display(), error);
        if !self.path.exists() {
            return fs::rename(new, self.path).map_err(failed);
        }
        // All that is old leaves first, so that a kill in between leaves no mixture that looks whole.
        leaving.extend(Some(Path::new(MANIFEST)).filter(|name| self.path.join(name).exists()));
        let out = leaving
            .iter()
            .map(|name| [self.path.join(name), old.join(name)]);
        let arriving = [Path::new(MANIFEST)]
            .into_iter()
            .chain(fresh.keys().map(PathBuf::as_path));
        let moves =
            Vec::from_iter(out.chain(arriving.map(|name| [new.join(name), self.path.join(name)])));
        let outcome = move_all(&moves).map_err(failed);
        let touched = leaving
            .into_iter()
            .chain(fresh.keys().map(PathBuf::as_path));
        for folder in touched
            .flat_map(|name| name.ancestors().skip(1))
            .filter(|&up| up != "")
        {
            // Only an empty one goes.
            _ = fs::remove_dir(self.path.join(folder));
        }
        outcome
    }

    fn list(&self, folder: &Path) -> Result<Files> {
        let mut files = Files::new();
        for entry in WalkDir::new(folder) {
            let path = entry.map_err(Error::stopped)?.into_path();
            if let Some(name) = path.strip_prefix(folder).ok().filter(|_| path.is_file()) {
                let (by, sha256) = (self.writer.to_owned(), hashes::of_file(&path)?);
                files.insert(name.to_owned(), Written { by, sha256 });
            }
        }
        Ok(files)
    }
}

fn read_manifest(path: &Path) -> Result<Files, String> {
    let damaged = |cause: &dyn std::fmt::Display| {
        format!("is damaged ({cause}); name another folder, or delete this one")
    };
    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    let manifest: Manifest<serde_json::Value> =
        serde_json::from_slice(&bytes).map_err(|error| damaged(&error))?;
    if manifest.version != VERSION {
        return Err(unknown_version(manifest.version, VERSION));
    }
    let files: Files = serde_json::from_value(manifest.files).map_err(|error| damaged(&error))?;
    let is_inside = |name: &&PathBuf| {
        name.components()
            .all(|part| matches!(part, Component::Normal(_)))
    };
    match files.keys().find(|name| !is_inside(name)) {
        Some(name) => Err(damaged(&format_args!(
            "{} lies outside the folder",
            name.display()
        ))),
        None => Ok(files),
    }
}

/// Makes every move, or takes back those that were made.
fn move_all(moves: &[[PathBuf; 2]]) -> io::Result<()> {
    for (done, [from, to]) in moves.iter().enumerate() {
        let moved = to
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::rename(from, to));
        if let Err(error) = moved {
            moves[..done]
                .iter()
                .rev()
                .for_each(|[from, to]| _ = fs::rename(to, from));
            return Err(error);
        }
    }
    Ok(())
}

/// A hidden folder on the same file system. Its name is fixed, so the next write clears what a kill left.
struct Draft {
    path: PathBuf,
    _lock: File,
}

impl Draft {
    fn create(folder: &Path) -> Result<Self> {
        let path = match folder.file_name().filter(|_| !folder.exists()) {
            Some(name) => folder.with_file_name(format!("{DRAFT}-{}", name.display())),
            None => folder.join(DRAFT),
        };
        let refuse = |error| Error::unwritable(folder.display(), error);
        fs::create_dir_all(&path).map_err(refuse)?;
        let lock = File::create(path.join("lock")).map_err(refuse)?;
        if matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            return Err(Error::in_file(
                folder.display(),
                "another pulsegate is writing it",
            ));
        }
        for left in ["new", "old"] {
            _ = fs::remove_dir_all(path.join(left));
        }
        Ok(Self { path, _lock: lock })
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.path);
    }
}
