//! Asks a built program what it was generated from.

use std::rc::Rc;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::kernel::Kernel;
use pulsegate_hdl::opencl::Identity;

use crate::error::{During, Failure};
use crate::memory::{Pinned, buffer, download};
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
    download(queue, &answer, words.words(), "reading its identity")?;
    Ok(Identity::from_words(std::array::from_fn(|word| {
        words.words()[word]
    })))
}
