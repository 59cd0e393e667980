//! The C library. `include/pulsegate.h` is generated from these files, with their comments.

// Every exported function is a foreign call. Each trusts its pointers as far as the header says.
#![allow(unsafe_code, clippy::missing_safety_doc)]

mod errors;
mod inputs;
mod kernel;
mod options;
mod results;
mod signals;
mod typed;

use std::ffi::c_char;

/// The version of this interface. It rises when a program that was built for the last would break.
pub const PULSEGATE_INTERFACE: u32 = 1;

/// `PULSEGATE_INTERFACE` of the library that is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn pulsegate_interface() -> u32 {
    PULSEGATE_INTERFACE
}

/// The release, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn pulsegate_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
