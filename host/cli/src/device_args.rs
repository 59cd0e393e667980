//! The options of OpenCL.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use clap::{Args, ValueEnum};
use pulsegate_engine::{DeviceOptions, Error, OpenclGeneration, Result, Vendor};

#[derive(Args, Default, PartialEq, Eq)]
pub struct DeviceArgs {
    /// The OpenCL device: its index in `pulsegate devices`, or part of its name [default: the first GPU]
    #[arg(long, value_name = "NAME_OR_INDEX")]
    device: Option<String>,
    /// A prebuilt program for the device: an .xclbin, an .aocx, or a .bin from `generate`
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Where to go on if the device is missing or lost [default: nowhere]
    #[arg(long, ignore_case = true, value_name = "WHERE")]
    fallback: Option<Fallback>,
    /// Work-items in an OpenCL work-group; results never depend on it [default: 64]
    #[arg(long, value_name = "N")]
    work_group_size: Option<NonZeroUsize>,
    /// The most items in one OpenCL launch; results never depend on it [default: 8 MiB of them]
    #[arg(long, value_name = "N")]
    launch_items: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Fallback {
    /// The float or the fixed backend
    Cpu,
}

impl DeviceArgs {
    pub fn options(&self) -> Result<DeviceOptions> {
        let mut options = DeviceOptions::default();
        (options.device, options.fall_back) = (self.device.clone(), self.fallback.is_some());
        let driver = &mut options.driver;
        driver.binary.clone_from(&self.binary);
        (driver.work_group_size, driver.launch_items) = (self.work_group_size, self.launch_items);
        refuse_crashing_binary(&options).map(|()| options)
    }
}

static LAUNCHER: OnceLock<(PathBuf, Vec<OsString>)> = OnceLock::new();

/// Says how a child process starts the command, where the running program is not the command itself.
pub fn set_launcher(program: PathBuf, arguments: Vec<OsString>) {
    LAUNCHER.get_or_init(|| (program, arguments));
}

/// PoCL crashes on a binary of its own that is cut short, so a child process tries it first.
/// Whatever else is wrong with the file is left for the driver to report.
pub fn refuse_crashing_binary(options: &DeviceOptions) -> Result<()> {
    let Some(path) = options.driver.binary.as_ref().filter(|path| path.is_file()) else {
        return Ok(());
    };
    let mut magic = [0; 7];
    if File::open(path)
        .and_then(|mut file| file.read_exact(&mut magic))
        .is_err()
        || &magic != b"poclbin"
    {
        return Ok(());
    }
    let itself = || std::env::current_exe().map(|program| (program, Vec::new()));
    let launcher = LAUNCHER.get().cloned().map_or_else(itself, Ok);
    let tried = launcher.and_then(|(program, arguments)| {
        let device = options.device.iter().map(|name| format!("--device={name}"));
        Command::new(program)
            .args(arguments)
            .args(["devices", "--try-binary"])
            .arg(std::path::absolute(path)?)
            .args(device)
            .output()
    });
    if tried.is_ok_and(|child| child.status.code().is_none()) {
        let cause = "the binary is damaged: the OpenCL runtime crashes on it";
        return Err(Error::refused(format!("{}: {cause}", path.display())));
    }
    Ok(())
}

/// What `generate --target opencl` takes.
#[derive(Args, Default, PartialEq, Eq)]
pub struct ProgramArgs {
    /// opencl: single work-item kernels and a build script for this vendor's FPGA boards [default: kernels for GPUs]
    #[arg(long, ignore_case = true)]
    vendor: Option<VendorName>,
    /// opencl: also build binaries for --binary on this device
    #[arg(long, value_name = "NAME_OR_INDEX")]
    device: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum VendorName {
    #[value(alias = "xilinx")]
    Amd,
    #[value(alias = "altera")]
    Intel,
}

impl ProgramArgs {
    pub fn generation(self) -> OpenclGeneration {
        let mut generation = OpenclGeneration::default();
        generation.device = self.device;
        generation.vendor = self.vendor.map(|vendor| match vendor {
            VendorName::Amd => Vendor::Amd,
            VendorName::Intel => Vendor::Intel,
        });
        generation
    }
}
