//! Table images for new conditions, for hardware that is already built.

use std::path::Path;

use pulsegate_hdl::Hardware;
use pulsegate_kernels::design::{ChannelMap, DesignParameters, FixedPointKernel};

use super::{DESIGN_FILE, Generation, Target, events, files, slots};
use crate::design::{DesignFile, Parameters, load_tables};
use crate::{Error, Job, Kernel, Result};

pub(super) const FOLDER: &str = "tables";

/// The images and the map of the channels, by their paths.
pub(super) fn files<F: FixedPointKernel>(
    kernel: &F,
    hardware: &Hardware,
    loaded: &F::Loaded,
) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for (name, contents) in kernel.tables(loaded) {
        let image = hardware.table_image(&contents);
        files.push((format!("{FOLDER}/{name}.hex"), image));
    }
    files.push((files::CHANNEL_MAP.into(), csv(&kernel.channel_map(loaded))));
    files
}

fn csv(map: &ChannelMap) -> String {
    let row = |row: &Vec<u32>| row.iter().map(u32::to_string).collect::<Vec<_>>().join(",") + "\n";
    map.columns.join(",") + "\n" + &map.rows.iter().map(row).collect::<String>()
}

impl Generation {
    /// Writes `tables/`, and the design file with any new channel's slot. Nothing is sized to the conditions.
    pub(super) fn write_tables<K: Kernel>(
        &self,
        job: &Job,
        mut design: DesignFile<Parameters<K>>,
        folder: &Path,
    ) -> Result<String> {
        let file = self.built_design(job, &design)?;
        let settings = job.settings()?;
        let conditions = events::conditions::<K>(job, &settings)?;
        slots::pin::<K>(job, &mut design, [&conditions].into_iter(), "Free")?;
        let options = &job.backend_options.design;
        let (kernel, _, hardware) = options.build::<K>(&design, &design.parameters)?;
        let hash = format!("{:016x}", hardware.design().hash());
        require_same_hardware(file, &design, &hash)?;
        let loaded = load_tables(&kernel, &settings, &conditions, design.channels(), &job.log)?;
        let mut all = files(&kernel, &hardware, &loaded);
        let images = all.len() - 1;
        all.push((DESIGN_FILE.into(), design.text()));
        let mut own = super::open(folder, FOLDER, job, &design)?;
        // An image that these conditions no longer need must not stay beside the new ones.
        own.adopt(FOLDER);
        files::write(own, all)?;
        Ok(format!(
            "{images} table image(s) for the design {hash} in {}",
            folder.join(FOLDER).display()
        ))
    }

    /// The design file, if it and the options leave the hardware as it is.
    fn built_design<'a, P: DesignParameters>(
        &self,
        job: &'a Job,
        design: &DesignFile<P>,
    ) -> Result<&'a Path> {
        let options = &job.backend_options.design;
        let idle = [
            ("--capacity", options.capacity.is_some()),
            ("--family", options.family.is_some()),
            ("--clock", options.clock_mhz.is_some()),
            ("--target", self.target.is_some()),
            ("--vendor", self.vendor.is_some()),
            ("--device", self.device.is_some()),
            ("--name", self.name.is_some()),
            ("--input", !job.inputs.is_empty()),
            ("--bench-beats", self.bench_beats.is_some()),
        ];
        let cause = "does not go with --tables-only, whose hardware is already built";
        super::refuse_idle(&idle, cause)?;
        let (Some(file), Some(_)) = (&options.file, &job.conditions) else {
            return Err(Error::refused(
                "--tables-only needs --conditions, and as --design the design.toml of the hardware's folder",
            ));
        };
        if design.card().is_some() || design.target == Some(Target::Opencl) {
            return Err(options.blame_file(
                "a card or an OpenCL program gets its tables at run time, and has no images",
            ));
        }
        match design.parameters.capacity() {
            Some(_) => Ok(file),
            None => Err(options.blame_file(
                "it has no `capacity`, so it is not the design.toml of built hardware",
            )),
        }
    }
}

/// The header beside a folder's design file names the hardware that was built from it.
fn require_same_hardware<P>(file: &Path, design: &DesignFile<P>, hash: &str) -> Result<()> {
    let Some(name) = &design.name else {
        return Ok(());
    };
    let header = file.with_file_name("include").join(format!("{name}.h"));
    match std::fs::read_to_string(&header) {
        Ok(text) if !text.lines().next().unwrap_or_default().contains(hash) => Err(Error::in_file(
            file.display(),
            format_args!(
                "it now gives the design {hash}, and {} is of another; these tables would not fit that hardware",
                header.display()
            ),
        )),
        _ => Ok(()),
    }
}
