//! Finds out whether AMD's FPGA runtime would end the process. Release 2.13 does, if `XILINX_XRT` is unset.

#![allow(unsafe_code)]

use std::env::{var, var_os};
use std::fs;
use std::path::Path;

use crate::Error;

/// What the loader is told to load, by variables and by files.
fn registered() -> String {
    let folder = var("OCL_ICD_VENDORS").or_else(|_| var("OPENCL_VENDOR_PATH"));
    let folder = folder.unwrap_or("/etc/OpenCL/vendors".into());
    let files = fs::read_dir(&folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let files = files
        .chain([Path::new(&folder).into()])
        .filter(|path| path.extension() == Some("icd".as_ref()));
    let variables = ["OCL_ICD_FILENAMES", "OPENCL_DYLIB_PATH"].map(var);
    String::from_iter(
        files
            .flat_map(fs::read_to_string)
            .chain(variables.into_iter().flatten()),
    ) + &folder
}

/// Runs `list` in a child process, where that runtime is registered and may be set up wrongly.
pub fn survives(list: impl FnOnce()) -> Result<(), Error> {
    if var_os("XILINX_XRT").is_some() || !registered().contains("xilinx") {
        return Ok(());
    }
    let mut status = 0;
    // SAFETY: the child only loads the runtimes, under a time limit, and ends without any clean-up.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            let no_core = libc::rlimit {
                rlim_cur: 0,
                rlim_max: 0,
            };
            libc::setrlimit(libc::RLIMIT_CORE, &no_core);
            for signal in [libc::SIGABRT, libc::SIGSEGV, libc::SIGALRM] {
                libc::signal(signal, libc::SIG_DFL);
            }
            let nowhere = libc::open(c"/dev/null".as_ptr(), libc::O_WRONLY);
            libc::dup2(nowhere, libc::STDOUT_FILENO);
            libc::dup2(nowhere, libc::STDERR_FILENO);
            libc::alarm(30);
            list();
            libc::_exit(0);
        }
        while child > 0
            && libc::waitpid(child, &mut status, 0) < 0
            && std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted
        {}
    }
    match status {
        0 => Ok(()),
        _ => Err(Error::Missing(
            "AMD's FPGA runtime crashes while devices are listed, and XILINX_XRT is not set; \
             source the runtime's setup.sh, or set XILINX_XRT to its folder"
                .into(),
        )),
    }
}
