//! Reconstruction on the caller's own thread.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc;

use crate::{Error, Result};

/// Runs parallel code as a pool of this one thread. Outside any pool, `rayon` would start threads that never end.
pub(super) fn on_this_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if rayon::current_thread_index().is_some() {
        return Ok(work());
    }
    let (mut worker, (reply, result)) = (None, mpsc::channel());
    let builder = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .spawn_handler(|thread| {
            worker = Some(thread);
            Ok(())
        });
    // With the pool dropped, its worker returns as soon as the work is done.
    (builder.build().map_err(Error::stopped)?)
        .spawn(move || _ = reply.send(catch_unwind(AssertUnwindSafe(work))));
    worker.into_iter().for_each(rayon::ThreadBuilder::run);
    Ok(result
        .recv()
        .map_err(Error::stopped)?
        .unwrap_or_else(|panic| resume_unwind(panic)))
}
