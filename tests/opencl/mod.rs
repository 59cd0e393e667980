//! The OpenCL backends, on PoCL and Oclgrind.

mod boards;
mod faults;
mod results;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::support::{Pulsegate, Sample};

/// Each with the CPU backend whose bits it gives on PoCL.
const TWINS: [(&str, &str); 2] = [("opencl-float", "float"), ("opencl-fixed", "fixed")];

trait Environment {
    fn env(self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self;

    /// Puts `runtime.c` in front of the OpenCL library.
    fn with_fault(self, fault: &str) -> Self;
}

impl Environment for Pulsegate {
    fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    fn with_fault(self, fault: &str) -> Self {
        static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
        let library = LIBRARY.get_or_init(|| {
            let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/opencl/runtime.c");
            let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
            let (draft, library) = (
                tempfile::NamedTempFile::new_in(folder).unwrap(),
                folder.join("libfaulty_opencl.so"),
            );
            let mut compiler = Command::new("cc");
            compiler
                .args(["-shared", "-fPIC", "-o"])
                .args([draft.path(), &source]);
            assert!(
                compiler
                    .args(["-Wl,--no-as-needed", "-l:libOpenCL.so.1"])
                    .status()
                    .unwrap()
                    .success()
            );
            draft.persist(&library).unwrap();
            library
        });
        self.env("OPENCL_DYLIB_PATH", library)
            .env("RUNTIME_FAULT", fault)
    }
}

/// `run` on the sample's table. A device is PoCL's, unless `options` name one.
fn run(sample: &Sample, backend: &str, options: &str) -> Pulsegate {
    let device = if backend.starts_with("opencl") && !options.contains("--device") {
        "--device portable"
    } else {
        ""
    };
    sample.command(
        "run",
        &format!(
            "{} --backend {backend} {device} {options}",
            sample.table_name()
        ),
    )
}
