//! Running the programs that simulate or synthesise Verilog.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use itertools::Itertools;
use pulsegate_hdl::SourceFile;

use crate::RtlError;

const LOG_LINES: usize = 40;

/// A program, and the Debian package that holds it.
#[derive(Clone, Copy)]
pub(crate) struct Tool {
    pub name: &'static str,
    package: &'static str,
}

impl Tool {
    /// One whose package has its name.
    pub const fn named(name: &'static str) -> Self {
        Self {
            name,
            package: name,
        }
    }

    /// Another program of the same package.
    pub const fn beside(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// Runs it to its end in a folder.
    pub fn run<'a>(
        self,
        folder: &Path,
        arguments: impl IntoIterator<Item = &'a str>,
    ) -> Result<(), RtlError> {
        self.output(self.command().current_dir(folder).args(arguments))
            .map(drop)
    }

    pub fn version(self) -> Result<String, RtlError> {
        self.output(self.command().arg("--version"))
    }

    fn command(self) -> Command {
        let mut command = Command::new(self.name);
        command.env("TMPDIR", scratch_folder());
        command
    }

    fn output(self, command: &mut Command) -> Result<String, RtlError> {
        let output = command.output().map_err(|error| self.not_started(error))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into());
        }
        Err(self.failed(&output.stderr))
    }

    /// Like [`Self::run`], and says whether it ended in time. If not, it is killed.
    pub fn run_within<'a>(
        self,
        limit: Duration,
        folder: &Path,
        arguments: impl IntoIterator<Item = &'a str>,
    ) -> Result<bool, RtlError> {
        let scratch = scratch_folder();
        let log = tempfile::NamedTempFile::new_in(&scratch).map_err(at(&scratch))?;
        let mut child = self
            .command()
            .current_dir(folder)
            .args(arguments)
            .stdout(Stdio::null())
            .stderr(log.reopen().map_err(at(log.path()))?)
            .spawn()
            .map_err(|error| self.not_started(error))?;
        let start = Instant::now();
        while start.elapsed() < limit {
            match child.try_wait().map_err(|error| self.not_started(error))? {
                Some(status) if status.success() => return Ok(true),
                Some(_) => return Err(self.failed(&std::fs::read(log.path()).unwrap_or_default())),
                None => std::thread::sleep(Duration::from_millis(100)),
            }
        }
        _ = child.kill().and_then(|()| child.wait());
        Ok(false)
    }

    fn failed(self, errors: &[u8]) -> RtlError {
        let text = String::from_utf8_lossy(errors);
        self.error(text.lines().take(LOG_LINES).join("\n"))
    }

    pub fn error(self, log: String) -> RtlError {
        let tool = self.name;
        RtlError::Tool { tool, log }
    }

    pub fn not_started(self, error: io::Error) -> RtlError {
        match error.kind() {
            ErrorKind::NotFound => RtlError::MissingTool {
                tool: self.name,
                package: self.package,
            },
            _ => RtlError::io(format!("starting `{}`", self.name), error),
        }
    }
}

pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> RtlError {
    move |source| RtlError::io(path.display(), source)
}

/// Verilator's makefiles and Yosys's calls of ABC fail under a path with a space.
fn scratch_folder() -> PathBuf {
    let usual = std::env::temp_dir();
    let real = usual.canonicalize().unwrap_or(usual);
    match real.to_string_lossy().contains(char::is_whitespace) {
        true => "/tmp".into(),
        false => real,
    }
}

/// A new temporary folder that holds these files.
pub(crate) fn folder_with(files: &[SourceFile]) -> Result<tempfile::TempDir, RtlError> {
    let scratch = scratch_folder();
    let folder = tempfile::Builder::new()
        .prefix("pulsegate-")
        .tempdir_in(&scratch)
        .map_err(at(&scratch))?;
    for SourceFile { name, text, .. } in files {
        let path = folder.path().join(name);
        std::fs::write(&path, text).map_err(at(&path))?;
    }
    Ok(folder)
}
