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
            let Device {
                index,
                kind,
                version,
                compute_units,
                ..
            } = device;
            print(format_args!(
                "{index} {device}{}\n  {kind}, {compute_units} compute units, {} MiB{}; {version}",
                if *index == default.index {
                    ", the default"
                } else {
                    ""
                },
                device.memory_bytes >> 20,
                if device.has_compiler {
                    ""
                } else {
                    ", takes only --binary"
                },
            ))?;
        }
        Ok(Outcome::Done)
    }
}
