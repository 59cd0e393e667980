//! Gets a program onto a device: from a prebuilt binary, from the cache or from source.

use std::path::Path;

use opencl3::context::Context;
use opencl3::device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
use opencl3::program::Program;
use pulsegate_hdl::opencl;

use crate::cache::Entry;
use crate::error::{During, Failure};
use crate::{Device, DeviceKind, Error, binary};

pub struct Builder<'a> {
    pub device: &'a Device,
    pub context: &'a Context,
}

impl Builder<'_> {
    pub fn prebuilt(&self, path: &Path) -> Result<Program, Error> {
        let refuse = |cause: String| Error::Refused(format!("{}: {cause}", path.display()));
        let file = std::fs::read(path).map_err(|error| refuse(error.to_string()))?;
        if binary::has_other_seal(&file) {
            let cause = "another version of pulsegate wrote it; generate it again";
            return Err(refuse(cause.into()));
        }
        if self.device.platform == "Xilinx" && !binary::is_whole_xclbin(&file) {
            return Err(refuse("it is no xclbin, or is cut short".into()));
        }
        let bytes = match self.device.kind {
            _ if binary::is_sealed(&file) => binary::unseal(&file),
            // A board's runtime checks its own files, and others may crash on a damaged one.
            DeviceKind::Accelerator => Some(&file[..]),
            _ => {
                let cause = "it has no checksum, so write it with `pulsegate generate --target opencl --device`";
                return Err(refuse(format!(
                    "it is no binary for {}: {cause}",
                    self.device
                )));
            }
        };
        let bytes =
            bytes.ok_or_else(|| refuse("the binary is damaged: its checksum fails".into()))?;
        self.load(bytes)
            .map_err(|failure| refuse(format!("it is no binary for {}: {failure}", self.device)))
    }

    /// A cache that cannot be used costs only time, which `warn` is told.
    pub fn cached(&self, source: &str, warn: &mut dyn FnMut(String)) -> Result<Program, Error> {
        let entry = Entry::new(self.device, &self.options(), source);
        if let Some(file) = entry.read() {
            match binary::unseal(&file).and_then(|bytes| self.load(bytes).ok()) {
                Some(program) => return Ok(program),
                None => warn(format!("{entry} is damaged, so the program is built again")),
            }
        }
        let program = self.compile(source)?;
        let written = self.sealed(&program).map_err(|error| error.to_string());
        if let Err(cause) =
            written.and_then(|file| entry.write(&file).map_err(|error| error.to_string()))
        {
            warn(format!(
                "the built program cannot be cached as {entry}: {cause}"
            ));
        }
        Ok(program)
    }

    pub fn compile(&self, source: &str) -> Result<Program, Error> {
        let device = self.device;
        if !device.has_compiler {
            return Err(Error::Refused(format!(
                "{device} has no compiler: build the program from `pulsegate generate --target opencl --vendor`, \
                 and give it with --binary"
            )));
        }
        let refuse = |failure| Error::Refused(format!("{device}: {failure}"));
        let mut program = Program::create_from_source(self.context, source)
            .during("reading the source")
            .map_err(refuse)?;
        if let Err(failure) = program
            .build(&[device.handle.id()], &self.options())
            .during("building the program")
        {
            let log = program
                .get_build_log(device.handle.id())
                .unwrap_or_default();
            return Err(Error::Refused(format!(
                "{device}: {failure}. Its log:\n{}",
                log.trim_end()
            )));
        }
        Ok(program)
    }

    pub fn sealed(&self, program: &Program) -> Result<Vec<u8>, Error> {
        let binaries = program.get_binaries().unwrap_or_default();
        let bytes = binaries.first().filter(|bytes| !bytes.is_empty());
        bytes
            .map(|bytes| binary::seal(bytes))
            .ok_or_else(|| Error::Refused(format!("{} gives no binary", self.device)))
    }

    fn load(&self, bytes: &[u8]) -> Result<Program, Failure> {
        let devices = [self.device.handle.id()];
        // SAFETY: the device is the context's own, and there is one binary for it.
        #[allow(unsafe_code)]
        let program = unsafe { Program::create_from_binary(self.context, &devices, &[bytes]) };
        let mut program = program.during("loading it")?;
        let options = if self.device.has_compiler {
            self.options()
        } else {
            String::new()
        };
        program.build(&devices, &options).during("linking it")?;
        Ok(program)
    }

    /// With exact division a device gives the CPU's bits. Warnings would be of other vendors' attributes.
    fn options(&self) -> String {
        // Oclgrind cannot run the saturating additions that its own optimiser finds.
        if self.device.name.starts_with("Oclgrind") {
            return "-w -cl-opt-disable".into();
        }
        let abilities = self.device.handle.single_fp_config().unwrap_or(0);
        let is_exact = abilities & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
        format!(
            "-w{}",
            if is_exact {
                " -cl-fp32-correctly-rounded-divide-sqrt"
            } else {
                ""
            }
        )
    }
}

impl Device {
    /// A file for [`crate::Options::binary`], from a device that has a compiler.
    pub fn build_binary(
        &self,
        program: &opencl::Program,
        vendor: Option<opencl::Vendor>,
    ) -> Result<Vec<u8>, Error> {
        let builder = Builder {
            device: self,
            context: &self.context()?,
        };
        builder.sealed(&builder.compile(&program.source(vendor))?)
    }
}
