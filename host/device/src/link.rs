//! The speed of the link to a device.

use std::rc::Rc;
use std::time::Instant;

use crate::error::Failure;
use crate::memory::{Pinned, WORD_BYTES, buffer, upload};
use crate::{Device, DeviceKind, Error, slot};

const TRANSFER_BYTES: u64 = 32 << 20;

impl Device {
    /// Measures the bytes per second from pinned memory to the device, as the best of a few transfers.
    /// A board's runtime moves only buffers that a kernel uses, so it has no such figure.
    pub fn upload_rate(&self) -> Result<Option<f64>, Error> {
        if self.kind == DeviceKind::Accelerator {
            return Ok(None);
        }
        let room = self.largest_buffer_bytes.min(self.memory_bytes / 4) / 2;
        let words = room.min(TRANSFER_BYTES) as usize / WORD_BYTES;
        let context = self.context()?;
        let measure = || {
            let queue = Rc::new(slot::queue(&context)?);
            let mut from = Pinned::new(&context, &queue, words)?;
            let mut to = buffer(&context, words)?;
            (0..8).try_fold(0.0, |best: f64, _| {
                let start = Instant::now();
                upload(&queue, &mut to, from.words())?;
                Ok(best.max((words * WORD_BYTES) as f64 / start.elapsed().as_secs_f64()))
            })
        };
        measure()
            .map(Some)
            .map_err(|failure: Failure| Error::Lost(format!("{self}: {failure}")))
    }
}
