//! What the tuned float kernels have in common.

use std::sync::Arc;

use pulsegate_hdl::opencl::{Executor, Program};

use crate::{Batch, SettingsError, Simd};

/// A kernel's tuned float path, for the CPU's vectors and for OpenCL. On the CPU its results are the
/// same for every instruction set, thread count and batch size. It uses the current `rayon` pool.
pub trait FloatKernel: Sized + Send + Sync + 'static {
    type Settings;
    type Conditions;
    /// A digi, a hit or a time frame, and what it becomes.
    type Item;
    type Outcome;

    fn new(
        settings: &Self::Settings,
        conditions: Arc<Self::Conditions>,
        simd: Simd,
    ) -> Result<Self, SettingsError>;

    /// One outcome for each item.
    fn reconstruct(&self, batch: &Batch<Self::Item>) -> Vec<Self::Outcome>;

    fn program() -> Program;

    /// Settings and conditions, as the program reads them.
    fn tables(&self) -> &[u32];

    /// [`Self::reconstruct`] on a device that holds [`Self::program`] and [`Self::tables`].
    /// The outcomes may take the memory of `spent`.
    fn offload<E: Executor>(
        &self,
        executor: &mut E,
        batch: &Batch<Self::Item>,
        spent: Vec<Self::Outcome>,
    ) -> Result<Vec<Self::Outcome>, E::Error>;
}
