//! The speed of the link to a device.

use std::rc::Rc;
use std::time::Instant;

use crate::error::Failure;
use crate::memory::{Pinned, WORD_BYTES, buffer, download, upload};
use crate::{Device, DeviceKind, Error, slot};

const TRANSFER_BYTES: u64 = 32 << 20;

/// Bytes per second between pinned memory and a device, in one direction at a time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Link {
    pub upload: f64,
    pub download: f64,
}

impl Device {
    /// Measures the best of a few transfers. A board's runtime moves only buffers that a kernel uses, so it has no such figure.
    pub fn link(&self) -> Result<Option<Link>, Error> {
        if self.kind == DeviceKind::Accelerator {
            return Ok(None);
        }
        let room = self.largest_buffer_bytes.min(self.memory_bytes / 4) / 2;
        let words = room.min(TRANSFER_BYTES) as usize / WORD_BYTES;
        let context = self.context()?;
        let measure = || {
            let queue = Rc::new(slot::queue(&context)?);
            let mut on_host = Pinned::new(&context, &queue, words)?;
            let mut on_device = buffer(&context, words)?;
            let rate = |since: Instant| (words * WORD_BYTES) as f64 / since.elapsed().as_secs_f64();
            let mut best = Link::default();
            for _ in 0..8 {
                let start = Instant::now();
                upload(&queue, &mut on_device, on_host.words())?;
                best.upload = best.upload.max(rate(start));
                let start = Instant::now();
                download(&queue, &on_device, on_host.words(), "fetching words")?;
                best.download = best.download.max(rate(start));
            }
            Ok(best)
        };
        measure()
            .map(Some)
            .map_err(|failure: Failure| Error::Lost(format!("{self}: {failure}")))
    }
}
