//! OpenCL C programs, and what a host must do to run them.
//!
//! Data is 32-bit words in columns, so that neighbouring work-items touch neighbouring words.

mod executor;
mod image;
mod kernels;
mod layout;
mod offload;
mod order;
mod packing;
mod parking;
mod program;
mod rows;
mod vendor;
pub(crate) mod vitis;

pub use executor::{Executor, Piece};
pub use image::Neighbourhood;
pub use offload::Offload;
pub use program::{IDENTITY_KERNEL, Identity, Program, Routine, Step};
pub use vendor::Vendor;
