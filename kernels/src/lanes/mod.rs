//! What the float kernels need at run time. They are written in `language`, which only the build
//! script compiles; [`generated!`] brings in what it made of them.

mod compress;
mod device;
// Only generated code calls these four, and that is hidden from Clippy.
#[cfg_attr(clippy, allow(dead_code))]
mod memory;
#[cfg_attr(clippy, allow(dead_code))]
mod rows;
#[cfg_attr(clippy, allow(dead_code))]
mod sums;
#[cfg_attr(clippy, allow(dead_code))]
mod transpose;

mod directory;
mod simd;
mod sort;
mod tables;

pub use compress::set_bit_bytes;
pub use simd::{Simd, SimdError};

pub(crate) use compress::Compress;
pub(crate) use device::{Snippet, columns, offload, pack_in_parallel};
pub(crate) use directory::{Directory, RESTRICTED, UNKNOWN};
pub(crate) use memory::{in_whole_vectors, load, prefetch, prefetch_far, store, word_at};
pub(crate) use rows::{MOST_LANES, Rows};
pub(crate) use simd::{Set, with_set};
pub(crate) use sort::sort_by_group;
pub(crate) use sums::Sums;
pub(crate) use tables::{Quad, Tables};
pub(crate) use transpose::Transpose;

/// Declares the module `generated`, with a kernel's functions for the CPU and its snippets of OpenCL C.
macro_rules! generated {
    ($kernel:literal) => {
        #[allow(unsafe_code, unused, clippy::all)]
        mod generated {
            include!(concat!(env!("OUT_DIR"), "/", $kernel, ".rs"));
        }
    };
}
pub(crate) use generated;
