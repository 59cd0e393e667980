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

mod audit;
mod backends;
mod bench;
mod clusters;
mod crosscheck;
mod design;
mod events;
mod generate;
mod inputs;
mod job;
mod kernel;
mod pipeline;
mod progress;
mod run;
mod session;
mod summary;
mod synthesis;
mod trace;
mod tune;
mod unpack;

pub use audit::{Auditor, Mismatch, known_answer_test};
pub use backends::{Backend, BackendName, BackendOptions, DeviceOptions};
pub use bench::{Benchmark, Timing};
pub use crosscheck::{Against, Crosscheck, tolerance};
pub use design::DesignOptions;
pub use events::{Synthesis, Synthetic};
pub use generate::{Generation, Target};
pub use job::Job;
pub use kernel::Kernel;
pub use pipeline::Reconstructed;
pub use progress::Progress;
pub use pulsegate_formats::ecal::Ecal;
pub use pulsegate_formats::hcal::Hcal;
pub use pulsegate_formats::tpc::Tpc;
pub use pulsegate_formats::{Column, Error, Log, Output, Result, Values};
pub use pulsegate_hdl::opencl::Vendor;
pub use pulsegate_kernels::Simd;
pub use pulsegate_sim::{Simulator, compare, synth};
pub use run::RunOutput;
pub use session::Session;
pub use summary::Summary;
pub use synthesis::synthesise;
pub use trace::{Selection, Trace};
pub use tune::{TuneOptions, Tuning};
