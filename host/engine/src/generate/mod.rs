//! A design as a folder that is ready to use.

mod events;
mod files;
mod material;
mod opencl;

use std::num::NonZeroUsize;
use std::path::Path;

use material::Material;

use crate::own_folder::OwnFolder;
use crate::{Error, Job, Result, Synthetic, Vendor};

/// The language of a generated folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    #[default]
    Verilog,
    /// C++ for high-level synthesis, which is also an emulator.
    Hls,
    /// OpenCL C, in fixed point and in float.
    Opencl,
}

/// What to generate. The design, settings and conditions are those of a [`Job`], and its inputs, if
/// it has any, are the test bench's data.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Generation {
    pub target: Target,
    /// The top module, and the start of every other's name. By default `pulsegate_KERNEL`.
    pub name: Option<String>,
    /// The most beats in the test bench. By default 10,000 of the job's inputs, or a few synthetic events.
    pub bench_beats: Option<NonZeroUsize>,
    /// OpenCL: single work-item kernels and a build script for this vendor's boards. By default for GPUs.
    pub vendor: Option<Vendor>,
    /// OpenCL: also build binaries on this device, which must have a compiler.
    pub device: Option<String>,
}

impl Generation {
    /// Writes into `folder`, and gives a few lines that describe the design.
    pub fn write<K: Synthetic>(&self, job: &Job, folder: &Path) -> Result<String> {
        if self.target == Target::Opencl {
            return self.write_opencl::<K>(job, folder);
        }
        if self.vendor.is_some() || self.device.is_some() {
            return Err(Error::refused(
                "--vendor and --device are for --target opencl",
            ));
        }
        let top = self
            .name
            .clone()
            .unwrap_or(format!("pulsegate_{}", K::NAME));
        let material = Material::<K>::gather(job, self)?;
        let hardware = &material.hardware;
        let (sources, stages) = match self.target {
            // The HLS compiler makes its own schedule.
            Target::Hls => (hardware.hls(&top), &[][..]),
            _ => (hardware.package(&top), hardware.stages()),
        };
        job.progress.check()?;
        let sources = sources.map_err(Error::refused)?;
        let writer = if self.target == Target::Hls {
            "hls"
        } else {
            "verilog"
        };
        OwnFolder::open(folder, writer)?.write(|folder| material.write(sources, folder))?;
        let stages = stages.iter().map(|stage| {
            let (name, interval, latency) = (&stage.name, stage.interval, stage.latency);
            format!(
                "\n  {name}: every {interval} cycle(s), latency {latency}, {} multipliers",
                stage.multipliers
            )
        });
        Ok(format!(
            "{top} in {}{}\n  estimated for UltraScale+: {}\n  bench: {}",
            folder.display(),
            stages.collect::<String>(),
            hardware.estimate(),
            material.origin
        ))
    }
}
