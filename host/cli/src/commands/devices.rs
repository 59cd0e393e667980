use clap::Args;
use pulsegate_device::Device;
use pulsegate_engine::{Error, Result};

use crate::outcome::{Outcome, print};

/// List OpenCL devices
#[derive(Args)]
#[command(after_help = "Example:\n  pulsegate devices")]
pub struct Devices {}

impl Devices {
    pub fn execute(self) -> Result<Outcome> {
        let default = Device::find(None).map_err(Error::refused)?;
        for device in Device::all().map_err(Error::refused)? {
            let (index, kind, units) = (device.index, device.kind, device.compute_units);
            let is_default = index == default.index;
            let role = if is_default { ", the default" } else { "" };
            let limit = match device.has_compiler {
                true => "",
                false => ", takes only --binary",
            };
            let (memory, version) = (device.memory_bytes >> 20, &device.version);
            print(format_args!(
                "{index} {device}{role}\n  {kind}, {units} compute units, {memory} MiB{limit}; {version}"
            ))?;
        }
        Ok(Outcome::Done)
    }
}
