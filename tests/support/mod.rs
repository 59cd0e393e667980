//! Runs the command, and reads what it writes.

mod command;
mod sample;
mod table;

use std::io::Write;
use std::path::{Path, PathBuf};

pub use command::{Finished, Pulsegate, pulsegate};
pub use sample::{KERNELS, Sample, kernel_of};
pub use table::Table;

/// A path in the repository's `tests`.
pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../tests")
        .join(path)
}

/// A path in the folder of test vectors beside the project. `None`, and a note, where that is absent.
pub fn shared(path: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    if folder.join("vectors").is_dir() {
        return Some(folder.join(path));
    }
    assert!(
        std::env::var("CI").as_deref() != Ok("true"),
        "CI needs the test vectors in ../shared"
    );
    // Past the test harness, which would hide it.
    let test = std::thread::current();
    _ = writeln!(
        std::io::stderr(),
        "skipped {}: there is no ../shared",
        test.name().unwrap_or("a test")
    );
    None
}

/// The folders in a folder, by name.
pub fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut folders: Vec<PathBuf> = entries.filter(|path| path.is_dir()).collect();
    folders.sort();
    assert!(!folders.is_empty(), "{} has no cases", folder.display());
    folders
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A text file, plain or gzipped.
pub fn read_text(path: &Path) -> String {
    let bytes = std::fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    match bytes.starts_with(&[0x1f, 0x8b]) {
        true => std::io::read_to_string(flate2::read::GzDecoder::new(&bytes[..])).unwrap(),
        false => String::from_utf8(bytes).unwrap(),
    }
}

/// Hands a valid file to `fuzz/seed.sh`, if that is what runs the tests.
pub fn offer_as_seed(name: &str, bytes: &[u8]) {
    if let Some(folder) = std::env::var_os("PULSEGATE_SEEDS") {
        std::fs::write(std::path::Path::new(&folder).join(name), bytes).unwrap();
    }
}
