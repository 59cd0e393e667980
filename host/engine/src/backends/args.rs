//! The backends' options as users give them, and which takes effect on which backend.

use pulsegate_kernels::Simd;
use pulsegate_sim::Simulator;

use super::BackendName::{self, Fixed, Float, OpenclFixed, OpenclFloat, Rtl};
use crate::{BackendOptions, DesignOptions, DeviceOptions, Error, Job, Result, by_name};

const DEVICES: &[BackendName] = &[OpenclFixed, OpenclFloat];
const FIXED_POINT: &[BackendName] = &[Fixed, Rtl, OpenclFixed];

/// What only some backends take.
#[derive(clap::Args)]
pub struct BackendArgs {
    /// The instruction set of float and fixed: avx512, avx2, neon or scalar; results never depend
    /// on it [default: the best]
    #[arg(long, value_name = "NAME")]
    simd: Option<Simd>,
    #[command(flatten)]
    pub design: DesignOptions,
    /// What executes the rtl backend: builtin, or verilator or icarus on the emitted Verilog [default: builtin]
    #[arg(long, value_name = "NAME", value_parser = by_name::<Simulator>)]
    simulator: Option<Simulator>,
    /// Have the rtl backend's source idle and its sink push back at random, from this seed
    #[arg(long, value_name = "SEED")]
    stalls: Option<u64>,
    #[command(flatten)]
    device: DeviceOptions,
}

/// What a command does with its backends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Results,
    /// A cross-check states a fixed-point design's latency, whatever runs it.
    Crosscheck,
    /// The service checks some events again on the CPU.
    Service,
}

impl BackendArgs {
    /// Refuses an option that none of the backends takes.
    pub fn apply(&self, mut job: Job, backends: &[BackendName], purpose: Purpose) -> Result<Job> {
        let mut working = backends.to_vec();
        if purpose == Purpose::Service || self.device.fallback.is_some() {
            working.extend(backends.iter().map(|backend| backend.on_cpu()));
        }
        for (option, is_given, takers) in self.effects(purpose) {
            if is_given && !takers.iter().any(|taker| working.contains(taker)) {
                let (named, takers) = (list(backends, " and "), list(takers, " or "));
                let cause =
                    format!("--{option} has no effect on {named}; it is for --backend {takers}");
                return Err(Error::Refused(cause));
            }
        }
        job.backend_options = self.options();
        Ok(job)
    }

    /// Each option, whether it is given, and the backends that take it.
    fn effects(&self, purpose: Purpose) -> [(&str, bool, &[BackendName]); 13] {
        let (design, device) = (&self.design, &self.device);
        let timed = match purpose {
            Purpose::Crosscheck => FIXED_POINT,
            _ => &[Rtl],
        };
        [
            ("simd", self.simd.is_some(), &[Float, Fixed]),
            ("design", design.file.is_some(), FIXED_POINT),
            ("card", design.card.is_some(), FIXED_POINT),
            ("capacity", design.capacity.is_some(), FIXED_POINT),
            ("clock", design.clock_mhz.is_some(), timed),
            ("family", design.family.is_some(), timed),
            ("simulator", self.simulator.is_some(), &[Rtl]),
            ("stalls", self.stalls.is_some(), &[Rtl]),
            ("device", device.device.is_some(), DEVICES),
            ("binary", device.binary.is_some(), DEVICES),
            ("fallback", device.fallback.is_some(), DEVICES),
            ("work-group-size", device.work_group_size.is_some(), DEVICES),
            ("launch-items", device.launch_items.is_some(), DEVICES),
        ]
    }

    pub fn options(&self) -> BackendOptions {
        BackendOptions {
            simd: self.simd.unwrap_or_default(),
            design: self.design.clone(),
            device: self.device.clone(),
            simulator: self.simulator.unwrap_or_default(),
            stall_seed: self.stalls,
            diagnose: false,
        }
    }
}

/// With commas, and `last` before the last.
fn list(backends: &[BackendName], last: &str) -> String {
    let mut names = Vec::from_iter(backends.iter().map(BackendName::to_string));
    names.dedup();
    let end = names.split_off(names.len().saturating_sub(2)).join(last);
    names.push(end);
    names.join(", ")
}
