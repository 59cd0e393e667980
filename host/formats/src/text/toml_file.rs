//! TOML files, with errors that name the line.

use std::fmt::Display;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::excerpt;
use super::lines::Lines;
use crate::limits::TOML_BYTES;
use crate::{Error, Result, Source};

/// Reads a TOML file, whatever its line ends, byte-order mark or compression.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    TomlFile::read(Source::open(path)?)?.parse()
}

pub(crate) struct TomlFile {
    name: String,
    text: String,
}

impl TomlFile {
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

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = self.text.lines().nth(self.line(offset) as usize - 1);
            let line = excerpt(line.unwrap_or_default());
            self.error(offset, format!("{}, in {line}", error.message()))
        })
    }

    fn line(&self, offset: usize) -> u64 {
        let before = self.text.bytes().take(offset);
        1 + before.filter(|&byte| byte == b'\n').count() as u64
    }

    pub fn error(&self, offset: usize, cause: impl Display) -> Error {
        Error::at_line(&self.name, self.line(offset), cause)
    }
}
