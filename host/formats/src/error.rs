//! Why a job did not finish.

use std::fmt::Display;
use std::io;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Bad usage, settings, conditions or input, or a missing tool or device.
    #[error("{0}")]
    Refused(String),
    /// A table of the conditions is absent. It counts as a refusal.
    #[error("{0}")]
    Lacking(String),
    /// An I/O failure or a lost device in mid-run.
    #[error("{0}")]
    Stopped(String),
    /// Whoever read the output has gone.
    #[error("the output pipe was closed")]
    ClosedPipe,
}

impl Error {
    pub fn refused(cause: impl Display) -> Self {
        Self::Refused(cause.to_string())
    }

    /// Whether the job was turned down, and not stopped on its way.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused(_) | Self::Lacking(_))
    }

    pub fn stopped(cause: impl Display) -> Self {
        Self::Stopped(cause.to_string())
    }

    /// A failure to read or write `file`.
    pub fn io(file: impl Display, error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Stopped(format!("{file}: {error}")),
        }
    }

    /// A full disk stops a job, and any other failure to begin an output refuses it.
    pub fn unwritable(file: impl Display, error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::io(file, error),
            _ => Self::in_file(file, format!("cannot be written: {error}")),
        }
    }

    pub(crate) fn temporary(error: io::Error) -> Self {
        let folder = std::env::temp_dir();
        Self::io(format!("a temporary file in {}", folder.display()), error)
    }

    pub fn in_file(file: impl Display, cause: impl Display) -> Self {
        Self::Refused(format!("{file}: {cause}"))
    }

    pub fn at_line(file: impl Display, line: u64, cause: impl Display) -> Self {
        Self::Refused(format!("{file}, line {line}: {cause}"))
    }
}

/// Why a stored file of another version is refused.
pub fn unknown_version(found: impl Display, known: u32) -> String {
    let known = match known {
        1 => "version 1 is".into(),
        latest => format!("versions up to {latest} are"),
    };
    format!("only {known} known, and this is {found}; a newer pulsegate may read it")
}
