//! Compiled programs on disk.

use std::io::{self, Write};
use std::path::PathBuf;

use atomic_write_file::AtomicWriteFile;
use sha2::{Digest, Sha256};

use crate::Device;

/// The place of one source's binary, for one device, driver and set of options.
pub struct Entry(Option<PathBuf>);

impl Entry {
    pub fn new(device: &Device, options: &str, source: &str) -> Self {
        let key =
            Sha256::digest([&device.to_string(), &device.version, options, source].join("\0"));
        let name: String = key[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        let chosen = std::env::var_os("PULSEGATE_CACHE").filter(|path| !path.is_empty());
        let root = chosen
            .map(PathBuf::from)
            .or_else(|| Some(dirs::cache_dir()?.join("pulsegate")));
        Self(root.map(|root| root.join("opencl").join(name + ".bin")))
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        std::fs::read(self.0.as_ref()?).ok()
    }

    /// The entry appears whole, so processes that build at the same time do no harm.
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let path = self.0.as_ref();
        let path =
            path.ok_or_else(|| io::Error::other("there is no home folder; set PULSEGATE_CACHE"))?;
        let folder = path.parent().expect("it was joined to one");
        std::fs::create_dir_all(folder)?;
        let mut file = AtomicWriteFile::open(path)?;
        file.write_all(bytes).and_then(|()| file.commit())
    }
}

impl std::fmt::Display for Entry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.as_ref().map_or(Ok(()), |path| path.display().fmt(f))
    }
}
