//! Asks a built program what it was generated from.

#![allow(unsafe_code)]

use std::rc::Rc;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::kernel::Kernel;
use opencl3::types::CL_BLOCKING;
use pulsegate_hdl::opencl::Identity;

use crate::error::{During, Failure};
use crate::memory::{Pinned, buffer};
use crate::slot;

pub fn identify(
    context: &Context,
    queue: &Rc<CommandQueue>,
    kernel: Kernel,
) -> Result<Identity, Failure> {
    let answer = buffer(context, Identity::WORDS)?;
    let mut words = Pinned::new(context, queue, Identity::WORDS)?;
    slot::bind(&kernel, 0, &answer)?;
    slot::launch(queue, &(kernel, None), 1)?
        .wait()
        .during("asking for its identity")?;
    // SAFETY: the call returns only when the words have been written.
    unsafe { queue.enqueue_read_buffer(&answer, CL_BLOCKING, 0, words.words(), &[]) }
        .during("reading its identity")?;
    Ok(Identity::from_words(std::array::from_fn(|word| {
        words.words()[word]
    })))
}
