//! Tries a prebuilt OpenCL program in a child process, which may crash in our place.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use pulsegate_engine::{DeviceOptions, Error, Result};

static LAUNCHER: OnceLock<(PathBuf, Vec<OsString>)> = OnceLock::new();

/// Says how a child process starts the command, where the running program is not the command itself.
pub fn set_launcher(program: PathBuf, arguments: Vec<OsString>) {
    LAUNCHER.get_or_init(|| (program, arguments));
}

/// PoCL crashes on a binary of its own that is cut short, so a child process tries it first.
/// Whatever else is wrong with the file is left for the driver to report.
pub fn refuse_crashing_binary(options: &DeviceOptions) -> Result<()> {
    let Some(path) = options.driver.binary.as_ref().filter(|path| path.is_file()) else {
        return Ok(());
    };
    let mut magic = [0; 7];
    if File::open(path)
        .and_then(|mut file| file.read_exact(&mut magic))
        .is_err()
        || &magic != b"poclbin"
    {
        return Ok(());
    }
    let itself = || std::env::current_exe().map(|program| (program, Vec::new()));
    let launcher = LAUNCHER.get().cloned().map_or_else(itself, Ok);
    let tried = launcher.and_then(|(program, arguments)| {
        let device = options.device.iter().map(|name| format!("--device={name}"));
        Command::new(program)
            .args(arguments)
            .args(["devices", "--try-binary"])
            .arg(std::path::absolute(path)?)
            .args(device)
            .output()
    });
    if tried.is_ok_and(|child| child.status.code().is_none()) {
        let cause = "the binary is damaged: the OpenCL runtime crashes on it";
        return Err(Error::refused(format!("{}: {cause}", path.display())));
    }
    Ok(())
}
