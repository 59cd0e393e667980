//! Tells the host's own work from the time that it spends waiting for a runtime.

use std::cell::Cell;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

thread_local! {
    static WAITED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

fn thread_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}

/// A runtime may spin while it waits, or run its kernels on the thread that waits.
pub(crate) fn waiting<T>(wait: impl FnOnce() -> T) -> T {
    let (start, result) = (thread_time(), wait());
    WAITED.set(WAITED.get() + thread_time().saturating_sub(start));
    result
}

/// The processor time of this thread, without what it spent in waiting for devices.
pub fn own_thread_time() -> Duration {
    thread_time().saturating_sub(WAITED.get())
}
