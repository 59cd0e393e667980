//! A queue with its buffers, which holds one launch at a time. Several slots overlap their transfers
//! with one another's kernels.

#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr;
use std::rc::Rc;
use std::time::Duration;

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, ClMem};
use opencl3::types::CL_NON_BLOCKING;
use pulsegate_hdl::opencl::Routine;

use crate::clock::waiting;
use crate::error::{During, Failure};
use crate::memory::{Pinned, buffer};

/// Columns start at multiples of this many words, which is a GPU's unit of coalescing.
pub const COLUMN_ALIGNMENT: usize = 32;
/// The position of `tables` among a kernel's arguments. The other buffers follow it.
pub const TABLES_ARGUMENT: u32 = 2;

pub fn queue(context: &Context) -> Result<CommandQueue, Failure> {
    // AMD's FPGA runtime lacks the call that replaced this one.
    #[allow(deprecated)]
    CommandQueue::create_default(context, CL_QUEUE_PROFILING_ENABLE).during("creating a queue")
}

/// A kernel, and its work-group size. One that has none loops over the items by itself.
pub type Launcher = (Kernel, Option<usize>);

pub fn launch(
    queue: &CommandQueue,
    (kernel, group): &Launcher,
    items: usize,
) -> Result<Event, Failure> {
    let (global, local) = group.map_or((1, 1), |group| (items.next_multiple_of(group), group));
    // SAFETY: the caller has set every argument, and the sizes are of the one dimension.
    unsafe { queue.enqueue_nd_range_kernel(kernel.get(), 1, ptr::null(), &global, &local, &[]) }
        .during("launching a kernel")
}

pub fn bind(kernel: &Kernel, position: u32, buffer: &Buffer<u32>) -> Result<(), Failure> {
    // SAFETY: the argument is a buffer in every kernel of a program whose identity was checked.
    unsafe { kernel.set_arg(position, &buffer.get()) }.during("setting a kernel's argument")
}

/// Takes a launch's events once they are done, and gives the time that those of its kernels took.
pub fn wait(events: &mut Vec<Event>, kernels: Range<usize>) -> Result<Duration, Failure> {
    // Each is asked, since a queue may go on after a command that failed.
    for event in events.iter().rev() {
        waiting(|| event.wait()).during("waiting for results")?;
    }
    let nanoseconds = |event: &Event| {
        let end = event.profiling_command_end().ok()?;
        Some(end.saturating_sub(event.profiling_command_start().ok()?))
    };
    let in_kernels = events[kernels].iter().filter_map(nanoseconds).sum();
    events.clear();
    Ok(Duration::from_nanos(in_kernels))
}

pub struct Slot {
    queue: Rc<CommandQueue>,
    /// These are dropped first, and wait for the queue.
    host_input: Pinned,
    host_output: Pinned,
    input: Buffer<u32>,
    scratch: Buffer<u32>,
    output: Buffer<u32>,
    /// The words of those three.
    sizes: [usize; 3],
    /// The upload, the kernels and the download.
    running: Vec<Event>,
}

/// The words of a routine's input, scratch and output.
pub fn sizes(routine: &Routine, items: usize) -> [usize; 3] {
    [routine.inputs, routine.scratch, routine.outputs].map(|columns| columns * stride(items))
}

fn stride(items: usize) -> usize {
    items.next_multiple_of(COLUMN_ALIGNMENT)
}

/// The first columns of a buffer, without their padding.
pub fn columns(words: &mut [u32], count: usize, items: usize) -> impl Iterator<Item = &mut [u32]> {
    let columns = words.chunks_mut(stride(items)).take(count);
    columns.map(move |column| &mut column[..items])
}

impl Slot {
    pub fn new(context: &Context, sizes: [usize; 3]) -> Result<Self, Failure> {
        let queue = Rc::new(queue(context)?);
        Ok(Self {
            host_input: Pinned::new(context, &queue, sizes[0])?,
            host_output: Pinned::new(context, &queue, sizes[2])?,
            input: buffer(context, sizes[0])?,
            scratch: buffer(context, sizes[1])?,
            output: buffer(context, sizes[2])?,
            queue,
            sizes,
            running: Vec::new(),
        })
    }

    pub fn holds(&self, sizes: [usize; 3]) -> bool {
        sizes
            .iter()
            .zip(self.sizes)
            .all(|(&wanted, own)| wanted <= own)
    }

    /// The next launch's input, and the last one's output.
    pub fn on_host(&mut self) -> (&mut [u32], &mut [u32]) {
        assert!(self.running.is_empty(), "the device has these words");
        (self.host_input.words(), self.host_output.words())
    }

    /// Starts the upload, the kernels and the download. [`Self::finish`] must come before the next.
    /// A `wide` launch has so many work-items, and is waited for.
    pub fn submit(
        &mut self,
        routine: &Routine,
        kernels: &[Launcher],
        items: usize,
        wide: Option<usize>,
    ) -> Result<(), Failure> {
        let ([input_words, _, output_words], stride) = (sizes(routine, items), stride(items));
        let input = &self.host_input.words()[..input_words];
        // AMD's FPGA runtime picks a buffer's memory bank from the argument that it first becomes.
        for (kernel, _) in kernels {
            for (position, number) in [(0, items), (1, stride)] {
                // SAFETY: the first two arguments are 32-bit integers.
                unsafe { kernel.set_arg(position, &(number as u32)) }
                    .during("setting a kernel's argument")?;
            }
            for (position, buffer) in
                (TABLES_ARGUMENT + 1..).zip([&self.input, &self.scratch, &self.output])
            {
                bind(kernel, position, buffer)?;
            }
        }
        // SAFETY: here and for the download, the pinned words are not touched until `finish` has
        // waited, and are not freed until the queue is empty.
        let upload = unsafe {
            self.queue
                .enqueue_write_buffer(&mut self.input, CL_NON_BLOCKING, 0, input, &[])
        };
        self.running.push(upload.during("sending input")?);
        for kernel in kernels {
            self.running
                .push(launch(&self.queue, kernel, wide.unwrap_or(items))?);
        }
        // Nothing writes the last column's padding.
        let output = &mut self.host_output.words()[..output_words - (stride - items)];
        let download = unsafe {
            self.queue
                .enqueue_read_buffer(&self.output, CL_NON_BLOCKING, 0, output, &[])
        };
        self.running.push(download.during("fetching results")?);
        match wide {
            Some(_) => waiting(|| self.queue.finish()).during("running the kernels"),
            None => waiting(|| self.queue.flush()).during("starting the queue"),
        }
    }

    /// Waits for the launch, and gives the time that its kernels took.
    pub fn finish(&mut self) -> Result<Duration, Failure> {
        let kernels = 1..self.running.len() - 1;
        wait(&mut self.running, kernels)
    }
}
