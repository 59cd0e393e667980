//! A kernel's OpenCL programs as a folder.

use std::path::Path;

use pulsegate_device::Device;
use pulsegate_hdl::opencl::Offload;
use pulsegate_kernels::FloatKernel;
use pulsegate_kernels::design::FixedPointKernel;

use super::{DESIGN_FILE, Generation, slots};
use crate::backends::device_failure;
use crate::design::{DesignFile, Parameters, with_room};
use crate::{Error, Job, Kernel, Result};

impl Generation {
    /// Writes the fixed-point and the float program.
    pub(super) fn write_opencl<K: Kernel>(
        &self,
        job: &Job,
        mut design: DesignFile<Parameters<K>>,
        folder: &Path,
    ) -> Result<String> {
        let idle = [
            ("--name", self.name.is_some()),
            ("--conditions", job.conditions.is_some()),
            // Settings may have chosen the kernel.
            ("--config", job.config.is_some() && K::VARIANT.is_none()),
            ("--set", !job.overrides.is_empty() && K::VARIANT.is_none()),
            ("--input", !job.inputs.is_empty()),
            ("--bench-beats", self.bench_beats.is_some()),
        ];
        let cause = "has no effect on an OpenCL program, which has no bench and gets its tables at run time; \
                     --capacity sizes them";
        super::refuse_idle(&idle, cause)?;
        design.parameters = with_room(&design.parameters, design.channels().rows())?;
        let (vendor, clock_mhz) = (design.vendor, design.pipelining().clock_mhz());
        let kernel = K::FixedPoint::new(&design.parameters).map_err(Error::refused)?;
        let fitted = job.backend_options.design.fit(&design, kernel.design())?;
        let fixed = Offload::new(fitted.design);
        let device = self.device.as_deref().map(|name| Device::find(Some(name)));
        let device = device.transpose().map_err(device_failure)?;

        let mut files = Vec::new();
        let mut report = format!("OpenCL programs in {}", folder.display());
        for program in [fixed.program(), &K::Float::program()] {
            let first = files.len();
            let sources = program.files_at(vendor, clock_mhz).into_iter();
            files.extend(sources.map(|file| (file.name, file.text.into_bytes())));
            if let Some(device) = device {
                let binary = device
                    .build_binary(program, vendor)
                    .map_err(device_failure)?;
                files.push((format!("{}.bin", program.name()), binary));
            }
            let names = Vec::from_iter(files[first..].iter().map(|(name, _)| name.as_str()));
            let (name, hash) = (program.name(), program.hash());
            report += &format!("\n  {name} ({hash:016x}): {}", names.join(", "));
        }
        files.push((DESIGN_FILE.into(), design.text().into_bytes()));
        let moves = slots::moves(&design, &folder.join(DESIGN_FILE));
        // Several kernels' programs can share a folder.
        let writer = format!("opencl {}", K::NAME);
        super::files::write(super::open(folder, &writer, job, &design)?, files)?;
        moves.iter().for_each(|warning| job.log.warn_once(warning));
        Ok(report)
    }
}
