//! The pulsegate library: input to backend to results, streaming.
//!
//! ```no_run
//! use pulsegate_engine::{BackendName, Hcal, Job, RunOutput, Session};
//!
//! let mut job = Job::new(["events.raw"]);
//! job.conditions = Some("conditions".into());
//! let summary = Session::<Hcal>::open(&job)?.run(BackendName::Reference, &RunOutput::default())?;
//! println!("{} digis", summary.items);
//! # Ok::<(), pulsegate_engine::Error>(())
//! ```
//!
//! `docs/stability.md` says which of these names later releases keep.

mod audit;
mod backends;
mod bench;
mod capture;
mod card;
mod clusters;
mod crosscheck;
mod design;
pub mod embedded;
mod events;
mod generate;
mod guard;
pub mod hashes;
mod held;
mod inputs;
mod job;
mod kernel;
mod own_folder;
mod picture;
mod pipeline;
mod progress;
mod registry;
mod resources;
mod run;
mod session;
mod summary;
mod trace;
mod tune;
mod unpack;

pub use backends::{BackendName, BackendOptions, DeviceOptions};
pub use crosscheck::{Against, Crosscheck, tolerance};
pub use design::{DesignOptions, by_name};
pub use generate::{Generation, Target};
pub use job::Job;
pub use kernel::Kernel;
pub use progress::Progress;
pub use pulsegate_formats::{Error, InputOptions, Log, Result};
pub use pulsegate_hdl::Family;
pub use pulsegate_hdl::opencl::Vendor;
pub use pulsegate_kernels::Simd;
pub use pulsegate_kernels::ecal::Ecal;
pub use pulsegate_kernels::hcal::Hcal;
pub use pulsegate_kernels::multifit::Multifit;
pub use pulsegate_kernels::tpc::Tpc;
pub use pulsegate_sim::Simulator;
pub use pulsegate_sim::compare::Tolerance;
pub use registry::{AnyKernel, KernelTask, require_for};
pub use run::RunOutput;
pub use session::Session;
pub use summary::Summary;

pub use {
    audit::{Auditor, Mismatch, known_answer_test},
    backends::{Backend, BackendArgs, Purpose},
    bench::{Benchmark, Timing},
    card::HcalOnCard,
    events::Synthesis,
    held::HeldConditions,
    pipeline::{Batcher, Part, Workers},
    pulsegate_formats::{Output, PipeMemory},
    pulsegate_sim::synth,
    resources::{estimate, synthesise},
    trace::{Selection, Trace},
    tune::{TuneOptions, Tuning},
};
