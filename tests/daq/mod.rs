//! `serve` and `replay`.

mod arrivals;
mod conditions;
mod devices;
mod files;
mod kills;
mod options;
mod running;
mod stream;
mod wire;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::{Pulsegate, Sample};
use running::Running;

const WATCH: &str = "--watch incoming --output-dir results";
/// Far more than anything takes, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(180);

#[track_caller]
fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Compiles a library of faults into the sample's folder.
fn faults(sample: &Sample, name: &str, linked: &[&str]) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../tests/daq/{name}.c"));
    let library = sample.path(&format!("lib{name}.so"));
    let mut compiler = Command::new("cc");
    compiler
        .args(["-shared", "-fPIC", "-o"])
        .args([&library, &source]);
    assert!(
        compiler
            .arg("-Wl,--no-as-needed")
            .args(linked)
            .status()
            .unwrap()
            .success()
    );
    library
}

/// The events of an intact FRD file.
fn events(mut raw: &[u8]) -> Vec<&[u8]> {
    let next = || {
        let size = u32::from_le_bytes(raw.get(16..20)?.try_into().unwrap());
        raw.split_off(..24 + size as usize)
    };
    std::iter::from_fn(next).collect()
}

/// Of at least eight events: spoils the second's payload and the fifth's header, and cuts the last.
fn spoiled(raw: &[u8]) -> Vec<u8> {
    let mut events: Vec<_> = events(raw).into_iter().map(<[u8]>::to_vec).collect();
    let middle = events[1].len() / 2;
    events[1][middle] ^= 0x10;
    events[4][0] = 0x77;
    let mut bytes = events.concat();
    bytes.truncate(bytes.len() - 20);
    bytes
}

impl Sample {
    /// `serve` with this sample's kernel, conditions and settings, and with metrics.
    fn service(&self, options: &str) -> Pulsegate {
        let context = "--conditions conditions --config config.toml --metrics 0";
        self.bare(&format!("serve {} {context} {options}", self.kernel))
    }

    fn serve(&self, options: &str) -> Running {
        Running::start(self.service(options), self)
    }

    /// Renames a file into the watched folder.
    fn deliver(&self, name: &str, bytes: impl AsRef<[u8]>) {
        self.write("incoming/.draft", bytes);
        fs::rename(
            self.path("incoming/.draft"),
            self.path(&format!("incoming/{name}")),
        )
        .unwrap();
    }

    /// Takes a file out of the output folder when it appears.
    #[track_caller]
    fn collect(&self, name: &str) -> Vec<u8> {
        let name = format!("results/{name}");
        wait_until(&format!("{name} appears"), || self.path(&name).exists());
        let bytes = self.bytes(&name);
        self.remove(&name);
        bytes
    }

    /// What `run` writes.
    fn expected(&self, arguments: &str) -> Vec<u8> {
        self.command("run", arguments)
            .finish()
            .with_status(&[0, 3])
            .stdout
            .into_bytes()
    }

    /// `replay`, checking against `run`.
    fn replay(&self, service: &Running, arguments: &str) -> Pulsegate {
        self.command(
            "replay",
            &format!("--connect {} {arguments}", service.address),
        )
    }
}
