//! The options of OpenCL.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use pulsegate_engine::DeviceOptions;

#[derive(Args)]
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

#[derive(Clone, Copy, ValueEnum)]
enum Fallback {
    /// The float or the fixed backend
    Cpu,
}

impl DeviceArgs {
    pub fn has(&self, option: &str) -> bool {
        match option {
            "device" => self.device.is_some(),
            "binary" => self.binary.is_some(),
            "fallback" => self.fallback.is_some(),
            "work_group_size" => self.work_group_size.is_some(),
            "launch_items" => self.launch_items.is_some(),
            _ => unreachable!("--{option} is a backend's option that the command lacks"),
        }
    }

    pub fn options(&self) -> DeviceOptions {
        let mut options = DeviceOptions::default();
        (options.device, options.fall_back) = (self.device.clone(), self.fallback.is_some());
        let driver = &mut options.driver;
        driver.binary.clone_from(&self.binary);
        (driver.work_group_size, driver.launch_items) = (self.work_group_size, self.launch_items);
        options
    }
}
