//! A design as a folder that is ready to use.

use std::path::Path;

use pulsegate_formats::{write_file, write_settings};
use pulsegate_hdl::Hardware;
use pulsegate_kernels::design::FixedPointKernel;

use crate::design::with_room;
use crate::{Error, Job, Kernel, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    #[default]
    Verilog,
}

/// What to generate. The design, settings and conditions are those of a [`Job`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Generation {
    pub target: Target,
    /// The top module, and the start of every other's name. By default `pulsegate_KERNEL`.
    pub name: Option<String>,
}

impl Generation {
    /// Writes into `folder`, and gives a few lines that describe the design.
    pub fn write<K: Kernel>(&self, job: &Job, folder: &Path) -> Result<String> {
        let parameters = with_room(&job.backend_options.design.parameters::<K>()?, 0)?;
        let kernel = K::FixedPoint::new(&parameters).map_err(Error::refused)?;
        let hardware = Hardware::new(kernel.design().clone()).map_err(Error::refused)?;
        let top = self
            .name
            .clone()
            .unwrap_or(format!("pulsegate_{}", K::NAME));
        let sources = hardware.verilog(&top).map_err(Error::refused)?;

        let rtl = folder.join("rtl");
        std::fs::create_dir_all(&rtl)
            .map_err(|error| Error::refused(format!("{}: {error}", rtl.display())))?;
        for source in sources {
            write_file(&rtl.join(source.name), source.text.as_bytes())?;
        }
        write_file(
            &folder.join("README.md"),
            hardware.data_sheet(&top).as_bytes(),
        )?;
        write_settings(&parameters, &folder.join("design.toml"))?;
        let stages = hardware.stages().iter().map(|stage| {
            let (name, interval, latency) = (&stage.name, stage.interval, stage.latency);
            format!(
                "\n  {name}: every {interval} cycle(s), latency {latency}, {} multipliers",
                stage.multipliers
            )
        });
        Ok(format!(
            "{top} in {}{}",
            folder.display(),
            stages.collect::<String>()
        ))
    }
}
