//! Lists devices, and finds one by index or name.

use std::path::Path;
use std::sync::OnceLock;

use opencl3::context::Context;
use opencl3::device::{
    CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU,
};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};

use crate::Error;
use crate::error::During;

const INSTALL: &str = "install your GPU's or board's OpenCL driver, or PoCL to use the CPU \
    (Debian and Ubuntu: `apt install ocl-icd-libopencl1 pocl-opencl-icd`)";

/// In the order in which a device is chosen by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
#[display(rename_all = "lowercase")]
pub enum DeviceKind {
    Gpu,
    /// Such as an FPGA board.
    Accelerator,
    Cpu,
    Other,
}

#[derive(Clone, Debug, derive_more::Display)]
#[display("{name} ({platform})")]
pub struct Device {
    /// Its position in [`Device::all`].
    pub index: usize,
    pub name: String,
    pub platform: String,
    pub kind: DeviceKind,
    /// The device's OpenCL version, and its driver's own.
    pub version: String,
    pub compute_units: u32,
    pub memory_bytes: u64,
    /// Without a compiler a device takes only binaries.
    pub has_compiler: bool,
    pub(crate) largest_buffer_bytes: u64,
    pub(crate) handle: opencl3::device::Device,
}

impl Device {
    /// There is at least one. The list is made once, since PoCL's first listing is not thread-safe.
    pub fn all() -> Result<&'static [Self], Error> {
        static ALL: OnceLock<Result<Vec<Device>, Error>> = OnceLock::new();
        ALL.get_or_init(list).as_deref().map_err(Clone::clone)
    }

    /// `choice` is an index, or part of a device's or platform's name. By default a GPU comes first.
    pub fn find(choice: Option<&str>) -> Result<&'static Self, Error> {
        Self::find_for(choice, None)
    }

    /// As [`Self::find`]. By default a board comes first for its own kind of binary, and last without a binary.
    pub fn find_for(choice: Option<&str>, binary: Option<&Path>) -> Result<&'static Self, Error> {
        let is_for_board = binary.is_some_and(crate::is_xclbin);
        let rank = |device: &&Self| {
            let is_board = device.kind == DeviceKind::Accelerator;
            let is_unfit = match binary {
                Some(_) => is_for_board && !is_board,
                // An emulator of a board has a compiler, but is no match for a CPU.
                None => is_board || !device.has_compiler,
            };
            (is_unfit, device.kind)
        };
        let all = Self::all()?;
        let found = match choice
            .map(|choice| (choice.trim().parse::<usize>(), choice.trim().to_lowercase()))
        {
            None => all.iter().min_by_key(rank),
            Some((Ok(index), _)) if index < all.len() => Some(&all[index]),
            // A longer number may be a model's.
            Some((Ok(..100), _)) => None,
            Some((_, part)) => {
                let has = |name: &str| name.to_lowercase().contains(&part);
                let exact = all.iter().find(|device| device.name.to_lowercase() == part);
                exact.or(all
                    .iter()
                    .find(|device| has(&device.name) || has(&device.platform)))
            }
        };
        found.ok_or_else(|| {
            let known: Vec<_> = all
                .iter()
                .map(|device| format!("{}: {device}", device.index))
                .collect();
            let choice = choice.unwrap_or_default();
            Error::Missing(format!(
                "there is no OpenCL device `{choice}`; there are {}",
                known.join(", ")
            ))
        })
    }

    pub(crate) fn context(&self) -> Result<Context, Error> {
        let context = Context::from_device(&self.handle).during("opening it");
        context.map_err(|failure| Error::Missing(format!("{self}: {failure}")))
    }

    fn describe(
        index: usize,
        platform: &Platform,
        handle: opencl3::device::Device,
    ) -> Result<Self, ClError> {
        let types = handle.dev_type()?;
        let kinds = [
            (CL_DEVICE_TYPE_CPU, DeviceKind::Cpu),
            (CL_DEVICE_TYPE_GPU, DeviceKind::Gpu),
            (CL_DEVICE_TYPE_ACCELERATOR, DeviceKind::Accelerator),
        ];
        Ok(Self {
            index,
            name: handle.name()?.trim().into(),
            platform: platform.name()?.trim().into(),
            kind: kinds
                .into_iter()
                .find(|(bit, _)| types & bit != 0)
                .map_or(DeviceKind::Other, |(_, kind)| kind),
            version: format!(
                "{}, driver {}",
                handle.version()?.trim(),
                handle.driver_version()?.trim()
            ),
            compute_units: handle.max_compute_units()?,
            memory_bytes: handle.global_mem_size()?,
            has_compiler: handle.compiler_available()?,
            largest_buffer_bytes: handle.max_mem_alloc_size()?,
            handle,
        })
    }
}

/// One broken driver or busy board does not hide the other devices.
fn list() -> Result<Vec<Device>, Error> {
    // The loader would go on to the system's library without a word.
    let named = std::env::var("OPENCL_DYLIB_PATH").unwrap_or_default();
    if let Some(path) = named
        .split(';')
        .find(|path| path.contains('/') && !Path::new(path).is_file())
    {
        return Err(Error::Missing(format!(
            "OPENCL_DYLIB_PATH names {path}, which is no file"
        )));
    }
    crate::probe::survives(|| _ = ask_runtimes())?;
    ask_runtimes()
}

fn ask_runtimes() -> Result<Vec<Device>, Error> {
    let platforms = get_platforms().map_err(|error| {
        Error::Missing(match error.0 {
            DLOPEN_RUNTIME_LOAD_FAILED => format!("there is no OpenCL library; {INSTALL}"),
            _ => format!("there is no OpenCL driver ({error}); {INSTALL}"),
        })
    })?;
    let (mut devices, mut failures) = (Vec::new(), String::new());
    for platform in platforms {
        let mut note =
            |error| failures += &format!(" ({} gave {error})", platform.name().unwrap_or_default());
        for id in platform
            .get_devices(CL_DEVICE_TYPE_ALL)
            .map_err(&mut note)
            .unwrap_or_default()
        {
            devices
                .extend(Device::describe(devices.len(), &platform, id.into()).map_err(&mut note));
        }
    }
    if devices.is_empty() {
        return Err(Error::Missing(format!(
            "there is no OpenCL device{failures}; {INSTALL}"
        )));
    }
    Ok(devices)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This must stay the only test here, so that its listing is the process's first.
    #[test]
    fn many_threads_see_the_same_devices() {
        let start = std::sync::Barrier::new(16);
        let list = || {
            start.wait();
            Device::all()
                .unwrap()
                .iter()
                .map(Device::to_string)
                .collect::<Vec<_>>()
        };
        std::thread::scope(|scope| {
            let lists = [(); 16]
                .map(|()| scope.spawn(list))
                .map(|thread| thread.join().unwrap());
            assert!(!lists[0].is_empty() && lists.iter().all(|list| *list == lists[0]));
        });
    }
}
