//! Why a design cannot be built or loaded.

use std::panic::Location;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A fault in a kernel's graph, with the source line that made the value.
    #[error("{}:{}: {cause}", .location.file(), .location.line())]
    Graph {
        location: &'static Location<'static>,
        cause: String,
    },
    #[error("{0}")]
    Hardware(String),
    #[error("{0}")]
    Stream(String),
}
