//! Puts back the signal handlers that an OpenCL runtime replaces as it loads and compiles.

use std::ffi::c_int;
use std::{mem, ptr};

/// The handlers as they were. Dropping it restores each that has changed.
pub struct Handlers(Vec<(c_int, libc::sigaction)>);

fn action(signal: c_int) -> libc::sigaction {
    // SAFETY: all zeros are a valid action, and this call only reads the present one.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

impl Handlers {
    pub fn save() -> Self {
        Self((1..32).map(|signal| (signal, action(signal))).collect())
    }
}

impl Drop for Handlers {
    fn drop(&mut self) {
        for (signal, earlier) in &self.0 {
            if action(*signal).sa_sigaction != earlier.sa_sigaction {
                // SAFETY: the action is one that the process had.
                unsafe { libc::sigaction(*signal, earlier, ptr::null_mut()) };
            }
        }
    }
}
