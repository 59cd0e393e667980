//! Why a device could not do its work.

use opencl3::error_codes::ClError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no library, no driver or no such device.
    #[error("{0}")]
    Missing(String),
    /// The device cannot take this program, binary or option.
    #[error("{0}")]
    Refused(String),
    /// A call failed on a device that was at work. It must not be used again.
    #[error("{0}")]
    Lost(String),
}

/// A call that failed, with what it was for.
pub(crate) struct Failure(&'static str, ClError);

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} failed with {} ({})", self.0, self.1, self.1.0)
    }
}

pub(crate) trait During<T> {
    fn during(self, activity: &'static str) -> Result<T, Failure>;
}

impl<T> During<T> for Result<T, ClError> {
    fn during(self, activity: &'static str) -> Result<T, Failure> {
        self.map_err(|code| Failure(activity, code))
    }
}
