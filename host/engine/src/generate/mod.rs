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

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use material::Material;
use pulsegate_kernels::design::DesignParameters;

use crate::design::{DesignFile, Parameters};
use crate::own_folder::OwnFolder;
use crate::{Error, Job, Kernel, Result, Vendor, by_name};

/// It gives the folder again.
const DESIGN_FILE: &str = "design.toml";
/// The usual length of a bench of the job's inputs.
const INPUT_BEATS: usize = 10_000;

/// The language of a generated folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Target {
    /// AXI4-Stream IP for any FPGA
    #[default]
    Verilog,
    /// C++ for Vitis HLS, which is also a bit-exact emulator
    Hls,
    /// OpenCL C, in fixed point and in float, for GPUs or FPGA boards
    Opencl,
}

/// What to generate. The design, settings and conditions are those of a [`Job`], and its inputs, if
/// it has any, are the test bench's data. What is not given here is taken from its design file.
#[derive(Clone, Debug, Default, Args)]
pub struct Generation {
    /// [default: that of --design, or else verilog]
    #[arg(long, ignore_case = true)]
    pub target: Option<Target>,
    /// opencl: single work-item kernels and a build script for this vendor's FPGA boards [default: kernels for GPUs]
    #[arg(long, ignore_case = true, value_parser = vendors())]
    pub vendor: Option<Vendor>,
    /// opencl: also build binaries for --binary on this device
    #[arg(long, value_name = "NAME_OR_INDEX")]
    pub device: Option<String>,
    /// The top module, and the start of every other's name [default: pulsegate_KERNEL]
    #[arg(long)]
    pub name: Option<String>,
    /// The most beats that the test bench takes [default: 10000 of --input]
    #[arg(long, value_name = "N")]
    pub bench_beats: Option<NonZeroUsize>,
    /// Write only the table images of --conditions, for hardware that was built from --design
    #[arg(long)]
    pub tables_only: bool,
}

fn vendors() -> impl TypedValueParser<Value = Vendor> {
    let names = [("amd", "xilinx"), ("intel", "altera")];
    PossibleValuesParser::new(names.map(|(name, former)| PossibleValue::new(name).alias(former)))
        .try_map(|name| by_name(&name))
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
        let top = self.name_and_bench::<K>(&mut design);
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
        let moves = slots::moves(&design, &folder.join(DESIGN_FILE));
        let mut own = open(folder, writer, job, &design)?;
        own.adopt(tables::FOLDER);
        let sources = sources.into_iter().map(|file| (file.name, file.text));
        files::write(own, sources.chain(material.files))?;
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

    /// Puts the top module's name and the bench's length into the design, and gives that name.
    fn name_and_bench<K: Kernel>(&self, design: &mut DesignFile<Parameters<K>>) -> String {
        design.bench_beats = self.bench_beats.or(design.bench_beats);
        let top = self.name.clone().or(design.name.take());
        let top = top.unwrap_or(format!("pulsegate_{}", K::NAME));
        design.name.insert(top).clone()
    }

    /// The job's design with its target, family and clock spelt out, since defaults may change.
    fn design<K: Kernel>(&self, job: &Job) -> Result<DesignFile<Parameters<K>>> {
        let mut design = job.backend_options.design.read::<K>()?;
        let target = self.target.or(design.target).unwrap_or_default();
        design.target = Some(target);
        design.vendor = (self.vendor.or(design.vendor)).filter(|_| target == Target::Opencl);
        let usual = design.vendor.map(Vendor::family).unwrap_or_default();
        let family = *design.family.get_or_insert(usual);
        design.clock.get_or_insert(family.default_clock_mhz());
        Ok(design)
    }
}

/// Refuses the first of these options that is given.
fn refuse_idle(options: &[(&str, bool)], cause: &str) -> Result<()> {
    match options.iter().find(|(_, is_given)| *is_given) {
        Some((option, _)) => Err(Error::refused(format!("{option} {cause}"))),
        None => Ok(()),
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
    job.progress.check()?;
    let (mut own, path) = (OwnFolder::open(folder, writer)?, folder.join(DESIGN_FILE));
    let given = job.backend_options.design.file.as_deref();
    let given = given.and_then(|file| file.canonicalize().ok());
    if given.is_some()
        && given == path.canonicalize().ok()
        && let Ok(edited) = std::fs::read_to_string(&path)
        && comments(&edited).is_subset(&comments(&design.text()))
    {
        own.accept_edit(DESIGN_FILE)?;
    }
    Ok(own)
}
