//! Why a device could not do its work.

use std::fmt::Display;

use opencl3::error_codes::ClError;

use crate::Device;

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
#[derive(derive_more::Display)]
#[display("{_0} failed with {_1} ({})", _1.0)]
pub(crate) struct Failure(&'static str, ClError);

pub(crate) trait During<T> {
    fn during(self, activity: &'static str) -> Result<T, Failure>;
}

impl<T> During<T> for Result<T, ClError> {
    fn during(self, activity: &'static str) -> Result<T, Failure> {
        self.map_err(|code| Failure(activity, code))
    }
}

/// Does work with what a device holds, which is `None` once it is lost. After a failure nothing is
/// released: transfers may still be under way, and releasing panics if it fails too.
pub(crate) fn attempt<R, T>(
    device: &Device,
    held: &mut Option<R>,
    work: impl FnOnce(&mut R) -> Result<T, Failure>,
) -> Result<T, Error> {
    let lost = |cause: &dyn Display| Error::Lost(format!("the device {device} was lost: {cause}"));
    work(held.as_mut().ok_or_else(|| lost(&"it failed earlier"))?).map_err(|failure| {
        std::mem::forget(held.take());
        lost(&failure)
    })
}
