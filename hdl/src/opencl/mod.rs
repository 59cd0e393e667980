//! OpenCL C programs, and what a host must do to run them.
//!
//! Data is 32-bit words in columns, so that neighbouring work-items touch neighbouring words.

mod executor;
mod image;
mod kernels;
mod layout;
mod offload;
mod packing;
mod program;
mod vendor;
pub(crate) mod vitis;

pub use offload::Offload;
pub use program::Program;
pub use vendor::Vendor;

#[doc(hidden)]
pub use {
    executor::{Executor, Piece},
    image::Neighbourhood,
    program::{IDENTITY_KERNEL, Identity, Routine, Step},
};
