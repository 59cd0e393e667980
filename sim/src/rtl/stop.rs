//! Stops a simulation from another thread.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

thread_local! {
    static FLAG: RefCell<Arc<AtomicBool>> = RefCell::default();
}

/// Once `flag` is raised, the benches that this thread makes from now on fail at their next cycle.
pub fn stop_simulations_on(flag: Arc<AtomicBool>) {
    FLAG.set(flag);
}

pub(super) struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn of_this_thread() -> Self {
        Self(FLAG.with_borrow(Arc::clone))
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }
}
