//! The files that a command writes besides its main output.

use std::fmt::Display;
use std::path::Path;

use pulsegate_engine::{Job, Output, Result};
use serde::Serialize;

use crate::outcome::{print, say};

/// An output that may not have been asked for. It is opened before the work, so a bad path costs none.
pub struct SideFile {
    output: Option<Output>,
    is_standard_output: bool,
}

impl SideFile {
    pub fn create(path: Option<&Path>, job: &mut Job) -> Result<Self> {
        path.map(|path| job.claim(path)).transpose()?;
        Self::open(path)
    }

    /// Under a name that the user did not choose. It replaces only a file that has `mark`.
    pub fn create_unnamed(path: &Path, mark: &str, job: &mut Job) -> Result<Self> {
        job.claim_unnamed(path, mark)?;
        Self::open(Some(path))
    }

    fn open(path: Option<&Path>) -> Result<Self> {
        Ok(Self {
            output: path.map(|path| Output::create(Some(path))).transpose()?,
            is_standard_output: path == Some(Path::new("-")),
        })
    }

    pub fn write(self, text: impl FnOnce() -> String) -> Result<()> {
        self.output.map_or(Ok(()), |mut output| {
            output.write(text().as_bytes())?;
            output.finish()
        })
    }

    pub fn write_json(self, value: &impl Serialize) -> Result<()> {
        self.write(|| serde_json::to_string_pretty(value).expect("results are plain values") + "\n")
    }

    /// Writes the JSON and prints the text, on standard error if the JSON has standard output.
    pub fn publish(self, value: &impl Serialize, text: impl Display) -> Result<()> {
        let is_taken = self.is_standard_output;
        self.write_json(value)?;
        if is_taken {
            say(text);
            return Ok(());
        }
        print(text)
    }
}
