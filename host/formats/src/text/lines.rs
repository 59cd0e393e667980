//! Lines of bounded length, whatever ends them.

use crate::limits::LINE_BYTES;
use crate::parts::Cut;
use crate::{Error, Result, Source};

pub(crate) struct Lines {
    source: Source,
    count: u64,
}

impl Lines {
    pub fn new(source: Source) -> Self {
        // UTF-8 needs no decoder, and without one a plain file can be entered at any line.
        if source.can_seek() && !matches!(source.ahead(), [0xfe | 0xff, ..]) {
            return Self { source, count: 0 };
        }
        Self {
            source: source.decoded(),
            count: 0,
        }
    }

    pub fn file(&self) -> &str {
        self.source.name()
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The start of the next line.
    pub fn place(&self) -> Cut {
        Cut {
            position: self.source.offset(),
            context: self.count,
            awaited: 0,
        }
    }

    pub fn resume_at(&mut self, place: Cut) -> Result<()> {
        self.count = place.context;
        self.source.skip_to(place.position)
    }

    /// The number of the last line read, from 1.
    pub fn number(&self) -> u64 {
        self.count
    }

    /// Appends the next line without its end. False if there is none.
    pub fn read(&mut self, text: &mut String) -> Result<bool> {
        let mut wanted = 1;
        let (length, ending) = loop {
            let ahead = self.source.peek(wanted)?;
            let is_all = ahead.len() < wanted;
            match memchr::memchr2(b'\n', b'\r', ahead) {
                Some(at) if ahead[at..].starts_with(b"\r\n") => break (at, 2),
                Some(at) if is_all || &ahead[at..] != b"\r" => break (at, 1),
                None if is_all || ahead.len() > LINE_BYTES => break (ahead.len(), 0),
                _ => wanted = ahead.len() + 1,
            }
        };
        let refuse = |cause: &str| Err(Error::at_line(self.file(), self.count + 1, cause));
        if length > LINE_BYTES {
            return refuse(&format!("the line is longer than {LINE_BYTES} bytes"));
        }
        match self.source.flaw() {
            Some(flaw) if ending == 0 => return refuse(flaw),
            _ if length + ending == 0 => return Ok(false),
            _ => {}
        }
        let bytes = &self.source.ahead()[..length];
        match str::from_utf8(bytes) {
            // Files that were joined have a byte-order mark in the middle.
            Ok(line) => text.push_str(line.trim_start_matches('\u{feff}')),
            Err(_) => text.push_str(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}')),
        }
        self.source.consume(length + ending);
        self.count += 1;
        Ok(true)
    }
}
