//! Gets a program onto a device: from a prebuilt binary, from the cache or from source.

use std::path::Path;

use opencl3::context::Context;
use opencl3::device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
use opencl3::program::Program;
use pulsegate_hdl::opencl;

use crate::cache::Entry;
use crate::error::{During, Failure};
use crate::{Device, DeviceKind, Error, binary};

impl Device {
    pub(crate) fn prebuilt(&self, context: &Context, path: &Path) -> Result<Program, Error> {
        let refuse = |cause: String| Error::Refused(format!("{}: {cause}", path.display()));
        let file = std::fs::read(path).map_err(|error| refuse(error.to_string()))?;
        if binary::has_other_seal(&file) {
            let cause = "another version of pulsegate wrote it; generate it again";
            return Err(refuse(cause.into()));
        }
        if self.platform == "Xilinx" && !binary::is_whole_xclbin(&file) {
            return Err(refuse("it is no xclbin, or is cut short".into()));
        }
        let bytes = match self.kind {
            _ if binary::is_sealed(&file) => binary::unseal(&file),
            // A board's runtime checks its own files, and others may crash on a damaged one.
            DeviceKind::Accelerator => Some(&file[..]),
            _ => {
                let cause = "it has no checksum, so write it with `pulsegate generate --target opencl --device`";
                return Err(refuse(format!("it is no binary for {self}: {cause}")));
            }
        };
        let bytes =
            bytes.ok_or_else(|| refuse("the binary is damaged: its checksum fails".into()))?;
        self.load(context, bytes)
            .map_err(|failure| refuse(format!("it is no binary for {self}: {failure}")))
    }

    /// A cache that cannot be used costs only time, which `warn` is told.
    pub(crate) fn cached(
        &self,
        context: &Context,
        source: &str,
        warn: &mut dyn FnMut(String),
    ) -> Result<Program, Error> {
        let entry = Entry::new(self, &self.options(), source);
        if let Some(file) = entry.read() {
            match binary::unseal(&file).and_then(|bytes| self.load(context, bytes).ok()) {
                Some(program) => return Ok(program),
                None => warn(format!("{entry} is damaged, so the program is built again")),
            }
        }
        let program = self.compile(context, source)?;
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

    pub(crate) fn compile(&self, context: &Context, source: &str) -> Result<Program, Error> {
        if !self.has_compiler {
            return Err(Error::Refused(format!(
                "{self} has no compiler: build the program from `pulsegate generate --target opencl --vendor`, \
                 and give it with --binary"
            )));
        }
        let refuse = |failure| Error::Refused(format!("{self}: {failure}"));
        let mut program = Program::create_from_source(context, source)
            .during("reading the source")
            .map_err(refuse)?;
        if let Err(failure) = program
            .build(&[self.handle.id()], &self.options())
            .during("building the program")
        {
            let log = program.get_build_log(self.handle.id()).unwrap_or_default();
            return Err(Error::Refused(format!(
                "{self}: {failure}. Its log:\n{}",
                log.trim_end()
            )));
        }
        Ok(program)
    }

    pub(crate) fn sealed(&self, program: &Program) -> Result<Vec<u8>, Error> {
        let binaries = program.get_binaries().unwrap_or_default();
        let bytes = binaries.first().filter(|bytes| !bytes.is_empty());
        bytes
            .map(|bytes| binary::seal(bytes))
            .ok_or_else(|| Error::Refused(format!("{self} gives no binary")))
    }

    fn load(&self, context: &Context, bytes: &[u8]) -> Result<Program, Failure> {
        let devices = [self.handle.id()];
        // SAFETY: the device is the context's own, and there is one binary for it.
        #[allow(unsafe_code)]
        let program = unsafe { Program::create_from_binary(context, &devices, &[bytes]) };
        let mut program = program.during("loading it")?;
        let options = if self.has_compiler {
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
        if self.name.starts_with("Oclgrind") {
            return "-w -cl-opt-disable".into();
        }
        let abilities = self.handle.single_fp_config().unwrap_or(0);
        let is_exact = abilities & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
        match is_exact {
            true => "-w -cl-fp32-correctly-rounded-divide-sqrt".into(),
            false => "-w".into(),
        }
    }

    /// A file for [`crate::Options::binary`], from a device that has a compiler.
    pub fn build_binary(
        &self,
        program: &opencl::Program,
        vendor: Option<opencl::Vendor>,
    ) -> Result<Vec<u8>, Error> {
        self.sealed(&self.compile(&self.context()?, &program.source(vendor))?)
    }
}
