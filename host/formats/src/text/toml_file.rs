//! TOML files, with errors that name the line.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;
use toml::{Spanned, Value};

use super::lines::Lines;
use super::{excerpt, folded};
use crate::limits::TOML_BYTES;
use crate::{Error, Result, Source};

/// A TOML file, whatever its line ends, byte-order mark or compression.
#[derive(Clone)]
pub struct TomlFile {
    name: String,
    text: String,
}

/// While one lives, a TOML file that came through a pipe can be opened again.
pub struct PipeMemory(());

/// How many live, and what the pipes gave.
type Pipes = (usize, BTreeMap<PathBuf, Result<TomlFile>>);

fn pipes() -> MutexGuard<'static, Pipes> {
    static PIPES: Mutex<Pipes> = Mutex::new((0, BTreeMap::new()));
    PIPES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl PipeMemory {
    pub fn begin() -> Self {
        pipes().0 += 1;
        Self(())
    }
}

impl Drop for PipeMemory {
    fn drop(&mut self) {
        let (count, known) = &mut *pipes();
        *count -= 1;
        known.retain(|_, _| *count > 0);
    }
}

impl TomlFile {
    pub fn open(path: &Path) -> Result<Self> {
        let known = pipes().1.get(path).cloned();
        let file = known.unwrap_or_else(|| Self::read(Source::open(path)?));
        let is_pipe = path == "-" || (path.exists() && !path.is_file());
        if let (1.., known) = &mut *pipes()
            && is_pipe
        {
            known.insert(path.into(), file.clone());
        }
        file
    }

    pub fn read(source: Source) -> Result<Self> {
        let (mut lines, mut text) = (Lines::new(source), String::new());
        while lines.read(&mut text)? {
            text.push('\n');
            if text.len() > TOML_BYTES {
                let cause = format!("a TOML file has at most {TOML_BYTES} bytes");
                return Err(Error::in_file(lines.file(), cause));
            }
        }
        Ok(Self {
            name: lines.file().to_owned(),
            text: text.replace('\u{a0}', " "),
        })
    }

    /// Refuses a file of a later `version`, before any of its new keys can be blamed.
    pub fn of_version(self, known: u32) -> Result<Self> {
        let entries: BTreeMap<String, Spanned<Value>> = self.parse()?;
        let is_known = |value: &Value| {
            let value = value.as_str().map_or(Some(value.clone()), literal);
            (1..=known).any(|own| value == Some(own.into()) || value == Some(f64::from(own).into()))
        };
        let mut versions = entries.iter().filter(|(key, _)| is_version(key));
        match versions.find(|(_, version)| !is_known(version.get_ref())) {
            Some((_, version)) => {
                let cause = crate::unknown_version(version.get_ref(), known);
                Err(self.error(version.span().start, cause))
            }
            None => Ok(self),
        }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = self.text.lines().nth(self.line(offset) as usize - 1);
            let line = excerpt(line.unwrap_or_default());
            let cause = Vec::from_iter(error.message().split_whitespace()).join(" ");
            self.error(offset, format!("{cause}, in {line}"))
        })
    }

    fn line(&self, offset: usize) -> u64 {
        let before = self.text.bytes().take(offset);
        1 + before.filter(|&byte| byte == b'\n').count() as u64
    }

    pub(crate) fn error(&self, offset: usize, cause: impl Display) -> Error {
        Error::at_line(&self.name, self.line(offset), cause)
    }
}

pub(crate) fn is_version(key: &str) -> bool {
    folded(key) == "version"
}

/// The number or switch that a text spells.
pub(crate) fn literal(text: &str) -> Option<Value> {
    let text = text.trim().to_lowercase();
    match text.parse() {
        Ok(value @ (Value::Boolean(_) | Value::Integer(_) | Value::Float(_))) => Some(value),
        _ => text.parse().ok().map(Value::Float),
    }
}
