//! The OpenCL driver: runs any [`pulsegate_hdl::opencl::Program`] on a GPU, an FPGA board or a CPU
//! runtime. It knows no physics.
//!
//! The OpenCL library is loaded when a device is first asked for, so nothing else needs it. Only calls
//! of OpenCL 1.2 that AMD's and Intel's FPGA runtimes also have are used.
//!
//! It is for pulsegate's own crates, and none of its items is stable.

mod binary;
mod build;
mod cache;
mod card;
mod clock;
mod device;
mod driver;
mod error;
mod identity;
mod link;
mod memory;
mod probe;
mod relay;
mod slot;

pub use {
    binary::is_xclbin,
    card::{CardDriver, Protocol},
    clock::own_thread_time,
    device::{Device, DeviceKind},
    driver::{Driver, Options, Usage},
    error::Error,
    link::Link,
};
