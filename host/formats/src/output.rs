//! Files that appear whole or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{Error, Result};

/// A file that takes its name only in [`Self::finish`], or a stream. A name ending in `.gz` is gzipped.
pub struct Output {
    name: String,
    sink: Sink,
    zipper: Option<GzEncoder<Vec<u8>>>,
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
        written.map_err(|error| Error::io(&self.name, error))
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

/// Writes a whole [`Output`] at once.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut output = Output::create(Some(path))?;
    output.write(bytes)?;
    output.finish()
}
