//! A kernel's OpenCL programs as a folder.

use std::path::Path;

use pulsegate_device::Device;
use pulsegate_formats::write_settings;
use pulsegate_hdl::opencl::Offload;
use pulsegate_kernels::FloatKernel;
use pulsegate_kernels::design::FixedPointKernel;

use super::Generation;
use crate::backends::device_failure;
use crate::design::with_room;
use crate::own_folder::OwnFolder;
use crate::{Error, Job, Kernel, Result};

impl Generation {
    /// Writes the fixed-point and the float program.
    pub(super) fn write_opencl<K: Kernel>(&self, job: &Job, folder: &Path) -> Result<String> {
        if job.conditions.is_some() || !job.inputs.is_empty() || self.name.is_some() {
            let unused = "an OpenCL program takes no name, conditions or input";
            (job.log).warn_once(format_args!("{unused}; --capacity sizes its tables"));
        }
        let parameters = with_room(&job.backend_options.design.parameters::<K>()?, 0)?;
        let kernel = K::FixedPoint::new(&parameters).map_err(Error::refused)?;
        let fixed = Offload::new(kernel.design().clone());
        let device = self.device.as_deref().map(|name| Device::find(Some(name)));
        let device = device.transpose().map_err(device_failure)?;

        let (mut files, mut report) = (
            Vec::new(),
            format!("OpenCL programs in {}", folder.display()),
        );
        for program in [fixed.program(), &K::Float::program()] {
            let first = files.len();
            files.extend(
                program
                    .files(self.vendor)
                    .into_iter()
                    .map(|file| (file.name, file.text.into_bytes())),
            );
            if let Some(device) = device {
                let binary = device
                    .build_binary(program, self.vendor)
                    .map_err(device_failure)?;
                files.push((format!("{}.bin", program.name()), binary));
            }
            let names: Vec<_> = files[first..]
                .iter()
                .map(|(name, _)| name.as_str())
                .collect();
            report += &format!(
                "\n  {} ({:016x}): {}",
                program.name(),
                program.hash(),
                names.join(", ")
            );
        }
        job.progress.check()?;
        // Several kernels' programs can share a folder.
        OwnFolder::open(folder, &format!("opencl {}", K::NAME))?.write(|folder| {
            super::files::write(folder, &files)?;
            write_settings(&parameters, &folder.join("design.toml"))
        })?;
        Ok(report)
    }
}
