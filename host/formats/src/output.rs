//! Files that appear whole or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{Error, Result};

/// The bytes that are handed to the disk at a time.
const SAVED_AT_ONCE: usize = 2 << 20;

/// A file that takes its name only in [`Self::finish`], or a stream. A name ending in `.gz` is gzipped.
pub struct Output {
    name: String,
    sink: Sink,
    zipper: Option<GzEncoder<Vec<u8>>>,
    /// Bytes since [`start_saving`].
    unsaved: usize,
}

enum Sink {
    File(AtomicWriteFile),
    Stream(Box<dyn Write + Send>),
}

impl Output {
    /// No path, or `-`, is standard output.
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|&path| path != Path::new("-")) else {
            return Ok(Self {
                name: "standard output".to_owned(),
                sink: Sink::Stream(Box::new(io::stdout())),
                zipper: None,
                unsaved: 0,
            });
        };
        // Renaming over a device, a pipe or a link would replace it.
        let is_special = path.metadata().is_ok_and(|known| !known.is_file());
        let sink = match is_special || path.starts_with("/dev") && path.is_symlink() {
            true => (File::options().append(true).open(path)).map(|f| Sink::Stream(Box::new(f))),
            false => AtomicWriteFile::open(path.canonicalize().as_deref().unwrap_or(path))
                .map(Sink::File),
        };
        let is_zipped = path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("gz"));
        Ok(Self {
            name: path.display().to_string(),
            sink: sink.map_err(|error| Error::unwritable(path.display(), error))?,
            zipper: is_zipped.then(|| GzEncoder::new(Vec::new(), Compression::fast())),
            unsaved: 0,
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.zipper {
            None => self.sink.writer().write_all(bytes),
            Some(zipper) => (zipper.write_all(bytes)).and_then(|()| {
                self.sink
                    .writer()
                    .write_all(&std::mem::take(zipper.get_mut()))
            }),
        };
        written.map_err(|error| Error::io(&self.name, error))?;
        self.unsaved += bytes.len();
        if let (Sink::File(file), SAVED_AT_ONCE..) = (&self.sink, self.unsaved) {
            start_saving(file);
            self.unsaved = 0;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        let close = || {
            if let Some(zipper) = self.zipper {
                self.sink.writer().write_all(&zipper.finish()?)?;
            }
            match self.sink {
                Sink::File(file) => file.commit(),
                Sink::Stream(mut stream) => stream.flush(),
            }
        };
        close().map_err(|error| Error::io(&self.name, error))
    }
}

impl Sink {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::File(file) => file,
            Self::Stream(stream) => stream,
        }
    }
}

/// Has the disk work meanwhile, so that the commit waits for little. The commit reports any failure.
fn start_saving(file: &File) {
    // SAFETY: the call takes a descriptor, which is open, and no memory.
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    unsafe {
        use std::os::fd::AsRawFd;
        libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
    }
    _ = file;
}

/// Writes a whole [`Output`] at once.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut output = Output::create(Some(path))?;
    output.write(bytes)?;
    output.finish()
}
