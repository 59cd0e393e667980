//! A design as a folder that is ready to use.

mod card;
mod events;
mod files;
mod material;
mod opencl;
mod slots;
mod tables;

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::Path;

use material::Material;
use pulsegate_kernels::design::DesignParameters;

use crate::design::{DesignFile, Parameters};
use crate::own_folder::OwnFolder;
use crate::{Error, Job, Kernel, Result, Vendor};

/// It gives the folder again.
const DESIGN_FILE: &str = "design.toml";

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
/// it has any, are the test bench's data. What is not given here is taken from its design file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Generation {
    /// By default Verilog.
    pub target: Option<Target>,
    /// The top module, and the start of every other's name. By default `pulsegate_KERNEL`.
    pub name: Option<String>,
    /// The most beats in the test bench. By default 10,000 of the job's inputs, or a few synthetic events.
    pub bench_beats: Option<NonZeroUsize>,
    /// OpenCL: single work-item kernels and a build script for this vendor's boards. By default for GPUs.
    pub vendor: Option<Vendor>,
    /// OpenCL: also build binaries on this device, which must have a compiler.
    pub device: Option<String>,
    /// Only table images, for the hardware that the job's design file has already given.
    pub tables_only: bool,
}

impl Generation {
    /// Writes into `folder`, and gives a few lines that describe the design.
    pub fn write<K: Kernel>(&self, job: &Job, folder: &Path) -> Result<String> {
        let mut design = self.design::<K>(job)?;
        if self.tables_only {
            return self.write_tables::<K>(job, design, folder);
        }
        if design.card().is_some() {
            return self.write_card(job, folder);
        }
        if design.target == Some(Target::Opencl) {
            return self.write_opencl::<K>(job, design, folder);
        }
        if self.vendor.is_some() || self.device.is_some() {
            return Err(Error::refused(
                "--vendor and --device are for --target opencl",
            ));
        }
        let top = self.name.clone().or(design.name);
        let top = top.unwrap_or(format!("pulsegate_{}", K::NAME));
        design.name = Some(top.clone());
        design.bench_beats = self.bench_beats.or(design.bench_beats);
        let material = Material::gather::<K>(job, &mut design)?;
        let hardware = &material.hardware;
        let (writer, sources, stages) = match design.target {
            // The HLS compiler makes its own schedule.
            Some(Target::Hls) => ("hls", hardware.hls(&top), &[][..]),
            _ => ("verilog", hardware.package(&top), hardware.stages()),
        };
        let sources = sources.map_err(|error| match self.name {
            Some(_) => Error::refused(error),
            None => job.backend_options.design.blame_file(error),
        })?;
        job.progress.check()?;
        let moves = slots::moves(&design, &folder.join(DESIGN_FILE));
        let mut own = open(folder, writer, job, &design)?;
        own.adopt(tables::FOLDER);
        own.write(|folder| material.write(sources, folder))?;
        moves.iter().for_each(|warning| job.log.warn_once(warning));
        let stages = stages.iter().map(|stage| {
            let (name, interval, latency) = (&stage.name, stage.interval, stage.latency);
            format!(
                "\n  {name}: every {interval} cycle(s), latency {latency}, {} multipliers",
                stage.multipliers
            )
        });
        Ok(format!(
            "{top} in {}\n  for {} at {} MHz{}\n  estimated for UltraScale+: {}\n  bench: {}{}",
            folder.display(),
            design.pipelining().family.name(),
            hardware.target_mhz(),
            stages.collect::<String>(),
            hardware.estimate(),
            material.origin,
            String::from_iter(material.advice.iter().map(|advice| format!("\n  {advice}")))
        ))
    }

    /// The job's design with its target, family and clock spelt out, since defaults may change.
    fn design<K: Kernel>(&self, job: &Job) -> Result<DesignFile<Parameters<K>>> {
        let mut design = job.backend_options.design.read::<K>()?;
        let target = self.target.or(design.target).unwrap_or_default();
        design.target = Some(target);
        design.vendor = (self.vendor.or(design.vendor)).filter(|_| target == Target::Opencl);
        let family = design
            .family
            .or(design.vendor.map(Vendor::family))
            .unwrap_or_default();
        design.family = Some(family);
        design.clock.get_or_insert(family.default_clock_mhz());
        Ok(design)
    }
}

/// The folder's own design file may have been edited, if it is the job's and `design` keeps all that it says.
fn open<'a, P: DesignParameters>(
    folder: &'a Path,
    writer: &'a str,
    job: &Job,
    design: &DesignFile<P>,
) -> Result<OwnFolder<'a>> {
    fn comments(text: &str) -> HashSet<&str> {
        text.lines()
            .filter_map(|line| Some(line.split_once('#')?.1.trim()))
            .collect()
    }
    let (mut own, path) = (OwnFolder::open(folder, writer)?, folder.join(DESIGN_FILE));
    let given = job
        .backend_options
        .design
        .file
        .as_deref()
        .and_then(|file| file.canonicalize().ok());
    if given.is_some()
        && given == path.canonicalize().ok()
        && let Ok(edited) = std::fs::read_to_string(&path)
        && comments(&edited).is_subset(&comments(&design.text(|_| String::new())))
    {
        own.accept_edit(DESIGN_FILE)?;
    }
    Ok(own)
}
