//! Takes a routine's pieces through the slots, so that the host's threads, the link and the device all work at once.

use std::time::Duration;

use pulsegate_hdl::opencl::{Piece, Routine};

use crate::error::Failure;
use crate::slot::{self, Launcher, Slot};

/// The host works on one, while a launch is sent, one runs and one is fetched.
pub const SLOTS: usize = 4;

pub struct Relay<'a> {
    pub routine: &'a Routine,
    pub kernels: &'a [Launcher],
    /// The work-items of the first launch, if it must run alone.
    pub wide: Option<usize>,
}

impl Relay<'_> {
    /// Gives the time that the kernels took. It needs a slot for each piece, up to [`SLOTS`].
    ///
    /// The pool's threads pack and unpack while this one calls the runtime. If they had to wait for
    /// those calls they would fall asleep, and be woken twice for each launch.
    pub fn run(
        mut self,
        slots: &mut [Slot],
        pieces: &[Piece],
        mut pack: impl FnMut(&Piece, &mut [&mut [u32]]) + Send,
        mut unpack: impl FnMut(&Piece, &[&[u32]]) + Send,
    ) -> Result<Duration, Failure> {
        let mut slots = slots.iter_mut();
        let mut ring: [_; SLOTS] = std::array::from_fn(|_| slots.next());
        let (mut time, pack, unpack) = (Duration::ZERO, &mut pack, &mut unpack);
        for turn in 0..pieces.len() + SLOTS {
            let packed_ago = |turns| pieces.get(turn.checked_sub(turns)?);
            let [on_host, oldest, .., newest] = &mut ring;
            rayon::in_place_scope(|scope| {
                if let Some((input, output)) = on_host.as_mut().map(|slot| slot.on_host()) {
                    if let Some(piece) = packed_ago(SLOTS) {
                        let columns =
                            slot::columns(output, self.routine.outputs, piece.items.len());
                        let columns = Vec::from_iter(columns.map(|column| &*column));
                        let unpack = &mut *unpack;
                        scope.spawn(move |_| unpack(piece, &columns));
                    }
                    if let Some(piece) = packed_ago(0) {
                        let columns = slot::columns(input, self.routine.inputs, piece.items.len());
                        let (mut columns, pack) = (Vec::from_iter(columns), &mut *pack);
                        scope.spawn(move |_| pack(piece, &mut columns));
                    }
                }
                if let Some((slot, piece)) = newest.as_mut().zip(packed_ago(1)) {
                    let (items, wide) = (piece.items.len(), self.wide.take());
                    slot.submit(self.routine, self.kernels, items, wide)?;
                }
                if let Some((slot, _)) = oldest.as_mut().zip(packed_ago(SLOTS - 1)) {
                    time += slot.finish()?;
                }
                Ok(())
            })?;
            ring.rotate_left(1);
        }
        Ok(time)
    }
}
