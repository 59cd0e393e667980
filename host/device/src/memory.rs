//! Buffers on the device, and pinned ones on the host.

#![allow(unsafe_code)]

use std::ptr;
use std::rc::Rc;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ACCELERATOR, Device};
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem,
};
use opencl3::types::CL_BLOCKING;

use crate::error::{During, Failure};

/// AMD's FPGA runtime copies from host memory that is less aligned, and Intel's uses no DMA.
const ALIGNMENT_BYTES: usize = 4096;
pub const WORD_BYTES: usize = size_of::<u32>();

pub fn buffer(context: &Context, words: usize) -> Result<Buffer<u32>, Failure> {
    allocate(context, 0, words)
}

fn allocate(context: &Context, flags: u64, words: usize) -> Result<Buffer<u32>, Failure> {
    // SAFETY: no host pointer is given.
    let buffer = unsafe {
        Buffer::create(
            context,
            CL_MEM_READ_WRITE | flags,
            words.max(1),
            ptr::null_mut(),
        )
    };
    let buffer = buffer.during("allocating a buffer")?;
    // Oclgrind takes a buffer for uninitialised if it has the address of one that was freed.
    let name = Device::new(context.default_device()).name();
    if name.is_ok_and(|name| name.starts_with("Oclgrind")) {
        // SAFETY: the buffer exists. It is now never freed.
        _ = unsafe { opencl3::memory::retain_mem_object(buffer.get()) };
    }
    Ok(buffer)
}

pub fn upload(queue: &CommandQueue, to: &mut Buffer<u32>, words: &[u32]) -> Result<(), Failure> {
    // SAFETY: the call returns only when the words have been read.
    let sent = unsafe { queue.enqueue_write_buffer(to, CL_BLOCKING, 0, words, &[]) };
    sent.and_then(|event| event.wait()).during("sending tables")
}

pub fn download(
    queue: &CommandQueue,
    from: &Buffer<u32>,
    words: &mut [u32],
    activity: &'static str,
) -> Result<(), Failure> {
    // SAFETY: the call returns only when the words have been written.
    let fetched = unsafe { queue.enqueue_read_buffer(from, CL_BLOCKING, 0, words, &[]) };
    fetched.and_then(|event| event.wait()).during(activity)
}

/// Aligned host memory that the device reads and writes directly.
pub struct Pinned {
    queue: Rc<CommandQueue>,
    owner: Owner,
    mapping: *mut u32,
    start: usize,
    words: usize,
}

enum Owner {
    /// The runtime has locked it.
    Runtime(Buffer<u32>),
    /// AMD's FPGA runtime cannot place a buffer that is no kernel's argument, if the card has several banks.
    Heap { _words: Vec<u32> },
}

impl Pinned {
    pub fn new(context: &Context, queue: &Rc<CommandQueue>, words: usize) -> Result<Self, Failure> {
        let total = words + ALIGNMENT_BYTES / WORD_BYTES;
        let kind = Device::new(context.default_device())
            .dev_type()
            .during("asking for its kind")?;
        let (mapping, owner) = if kind & CL_DEVICE_TYPE_ACCELERATOR != 0 {
            let mut words = vec![0; total];
            (words.as_mut_ptr(), Owner::Heap { _words: words })
        } else {
            let buffer = allocate(context, CL_MEM_ALLOC_HOST_PTR, total)?;
            let mut mapping = ptr::null_mut();
            // SAFETY: the range is the whole buffer, and the call returns only when it is mapped.
            unsafe {
                let access = CL_MAP_READ | CL_MAP_WRITE;
                let mapped = queue.enqueue_map_buffer(
                    &buffer,
                    CL_BLOCKING,
                    access,
                    0,
                    total * WORD_BYTES,
                    &mut mapping,
                    &[],
                );
                mapped.during("pinning host memory")?;
                mapping.cast::<u32>().write_bytes(0, total);
            }
            (mapping.cast(), Owner::Runtime(buffer))
        };
        let start = mapping.addr().wrapping_neg() % ALIGNMENT_BYTES / WORD_BYTES;
        Ok(Self {
            queue: queue.clone(),
            owner,
            mapping,
            start,
            words,
        })
    }

    pub fn len(&self) -> usize {
        self.words
    }

    /// The caller must have waited for every transfer that it gave these words to.
    pub fn words(&mut self) -> &mut [u32] {
        // SAFETY: they lie in the mapping, which was filled with zeros and lasts as long as `self`.
        unsafe { std::slice::from_raw_parts_mut(self.mapping.add(self.start), self.words) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        _ = self.queue.finish();
        if let Owner::Runtime(buffer) = &self.owner {
            // SAFETY: the pointer is this buffer's mapping, and no transfer uses it any more.
            _ = unsafe {
                self.queue
                    .enqueue_unmap_mem_object(buffer.get(), self.mapping.cast(), &[])
            };
            _ = self.queue.finish();
        }
    }
}
