//! An accelerator card's kernel: a stream of bytes in, and its answer out, with several launches in flight.

#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::rc::Rc;
use std::time::Duration;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::Buffer;
use opencl3::types::CL_NON_BLOCKING;

use crate::error::{During, Failure, attempt};
use crate::memory::{Pinned, WORD_BYTES, buffer};
use crate::slot::{self, Launcher};
use crate::{Device, Error, Options, Usage};

/// One launch can be sent, one run and one fetched at the same time.
const IN_FLIGHT: usize = 3;
const LAUNCH_BYTES: usize = 4 << 20;
const BEAT_BYTES: usize = 64;
/// The kernel writes whole bursts, and these fill a page.
const PAGE_BYTES: usize = 4096;
/// No input's answer is this many times as long.
const MOST_GROWTH: usize = 256;

/// What a card's launches look like.
pub struct Protocol {
    pub kernel: &'static str,
    /// It ends each launch.
    pub mark: Vec<u8>,
    /// The length of the answer with which a buffer begins, if that is whole.
    pub answer_bytes: fn(&[u8]) -> Option<usize>,
    /// About as many bytes as make an item, for [`Options::launch_items`].
    pub item_bytes: usize,
}

pub struct CardDriver {
    device: &'static Device,
    launch_bytes: usize,
    /// `None` once the device is lost.
    board: Option<Board>,
    pub usage: Usage,
}

struct Board {
    idle: Vec<Flight>,
    /// Oldest first.
    flying: VecDeque<Flight>,
    kernel: Launcher,
    context: Context,
    protocol: Protocol,
}

/// A queue with its buffers, which holds one launch at a time.
struct Flight {
    queue: Rc<CommandQueue>,
    /// Each of these pairs is of the input and the output.
    host: [Pinned; 2],
    on_card: [Buffer<u32>; 2],
    bytes: [usize; 2],
    /// The upload, the kernel and the download.
    events: Vec<Event>,
}

impl CardDriver {
    pub fn open(
        device: &'static Device,
        options: &Options,
        protocol: Protocol,
    ) -> Result<Self, Error> {
        let path = (options.binary.as_deref())
            .ok_or_else(|| Error::Refused("a card needs its --binary".into()))?;
        let context = device.context()?;
        let program = device.prebuilt(&context, path)?;
        let kernel = Kernel::create(&program, protocol.kernel)
            .ok()
            .filter(|kernel| kernel.num_args().ok() == Some(4));
        let cause = "it was not built from `generate --card`";
        let kernel =
            kernel.ok_or_else(|| Error::Refused(format!("{}: {cause}", path.display())))?;
        let bytes = |items: NonZeroUsize| items.get().saturating_mul(protocol.item_bytes);
        let launch_bytes = options.launch_items.map_or(LAUNCH_BYTES, bytes);
        Ok(Self {
            device,
            launch_bytes: launch_bytes.min(16 * LAUNCH_BYTES),
            board: Some(Board {
                idle: Vec::new(),
                flying: VecDeque::new(),
                kernel: (kernel, None),
                context,
                protocol,
            }),
            usage: Usage::default(),
        })
    }

    /// Sends pieces of whole beats, none of which depends on another. `read` sees each launch's number
    /// of pieces and its answer, in order. An answer without an end is empty.
    pub fn exchange(
        &mut self,
        mut pieces: &[&[u8]],
        mut read: impl FnMut(usize, &[u8]),
    ) -> Result<(), Error> {
        attempt(self.device, &mut self.board, |board| {
            let mut launches = VecDeque::new();
            while !(pieces.is_empty() && launches.is_empty()) {
                while launches.len() < IN_FLIGHT && !pieces.is_empty() {
                    let totals = pieces.iter().scan(0, |total, piece| {
                        Some(*total + piece.len()).inspect(|sum| *total = *sum)
                    });
                    let fitting = totals.take_while(|&total| total <= self.launch_bytes);
                    let own;
                    (own, pieces) = pieces.split_at(fitting.count().max(1));
                    let [sent, fetched] = board.submit(own, 2)?;
                    self.usage.bytes_sent += sent as u64;
                    self.usage.bytes_fetched += fetched as u64;
                    launches.push_back(own);
                }
                let own = launches.pop_front().expect("one is in flight");
                self.usage.kernel_time += board.collect(own, |answer| read(own.len(), answer))?;
            }
            Ok(())
        })
    }
}

impl Board {
    /// Starts a launch, with room for an answer of `halves` halves of its input and some more. Gives the bytes of both.
    fn submit(&mut self, pieces: &[&[u8]], halves: usize) -> Result<[usize; 2], Failure> {
        let pieces = || pieces.iter().copied().chain([&self.protocol.mark[..]]);
        let input: usize = pieces().map(<[u8]>::len).sum();
        let bytes = [
            input,
            (input / 2 * halves + input / 8 + 1).next_multiple_of(PAGE_BYTES),
        ];
        let mut flight = match self
            .idle
            .pop()
            .filter(|flight| (0..2).all(|n| flight.host[n].len() >= bytes[n] / WORD_BYTES))
        {
            Some(flight) => flight,
            None => Flight::new(&self.context, bytes.map(usize::next_power_of_two))?,
        };
        flight.bytes = bytes;
        let mut rest: &mut [u8] = bytemuck::cast_slice_mut(flight.host[0].words());
        for piece in pieces() {
            rest.split_off_mut(..piece.len())
                .expect("room was made")
                .copy_from_slice(piece);
        }
        self.flying
            .push_back_mut(flight)
            .start(&self.kernel)
            .map(|()| bytes)
    }

    /// Waits for the oldest launch, which had these pieces. If its answer was cut, it runs again with more room.
    fn collect(&mut self, pieces: &[&[u8]], read: impl FnOnce(&[u8])) -> Result<Duration, Failure> {
        let mut time = Duration::ZERO;
        loop {
            time += slot::wait(&mut self.flying[0].events, 1..2)?;
            let mut flight = self.flying.pop_front().expect("one is in flight");
            let [input, room] = flight.bytes;
            let output = &bytemuck::cast_slice(flight.host[1].words())[..room];
            let length = (self.protocol.answer_bytes)(output);
            if length.is_some() || room / input >= MOST_GROWTH {
                read(&output[..length.unwrap_or(0)]);
                self.idle.push(flight);
                return Ok(time);
            }
            self.submit(pieces, 8 * room / input)?;
            self.flying.rotate_right(1);
        }
    }
}

impl Flight {
    fn new(context: &Context, bytes: [usize; 2]) -> Result<Self, Failure> {
        let queue = Rc::new(slot::queue(context)?);
        let [input, output] = bytes.map(|bytes| bytes / WORD_BYTES);
        Ok(Self {
            host: [
                Pinned::new(context, &queue, input)?,
                Pinned::new(context, &queue, output)?,
            ],
            on_card: [buffer(context, input)?, buffer(context, output)?],
            queue,
            bytes,
            events: Vec::new(),
        })
    }

    fn start(&mut self, launcher: &Launcher) -> Result<(), Failure> {
        // AMD's runtime picks a buffer's memory bank from the argument that it first becomes.
        for (position, (bytes, buffer)) in (0..).zip(self.bytes.iter().zip(&self.on_card)) {
            // SAFETY: the first two arguments are 32-bit integers.
            unsafe { launcher.0.set_arg(position, &((bytes / BEAT_BYTES) as u32)) }
                .during("setting a kernel's argument")?;
            slot::bind(&launcher.0, position + 2, buffer)?;
        }
        let [input, output] = &mut self.host;
        let [to, from] = &mut self.on_card;
        let words = self.bytes.map(|bytes| bytes / WORD_BYTES);
        // SAFETY: here and for the download, the host's words are not touched until the events have been waited for.
        let sent = unsafe {
            self.queue
                .enqueue_write_buffer(to, CL_NON_BLOCKING, 0, &input.words()[..words[0]], &[])
        };
        self.events.push(sent.during("sending events")?);
        self.events.push(slot::launch(&self.queue, launcher, 1)?);
        // SAFETY: see above.
        let fetched = unsafe {
            self.queue.enqueue_read_buffer(
                from,
                CL_NON_BLOCKING,
                0,
                &mut output.words()[..words[1]],
                &[],
            )
        };
        self.events.push(fetched.during("fetching results")?);
        self.queue.flush().during("starting the queue")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each beat is answered as often as its first word says, and the mark once.
    const KERNEL: &str = "__kernel void echo(uint beats, uint room, __global uint16 *input, __global uint16 *output) {
        for (uint i = 0, at = 0; i < beats; i++)
            for (uint n = i + 1 == beats ? 1 : input[i].s0; n > 0 && at < room; n--) output[at++] = input[i];
    }";

    #[test]
    fn launches_come_back_in_order_and_a_cut_answer_is_asked_for_again() {
        let device = Device::find(Some("portable")).unwrap();
        let context = device.context().unwrap();
        let path = std::env::temp_dir().join(format!("pulsegate-echo-{}.bin", std::process::id()));
        let program = device.compile(&context, KERNEL).unwrap();
        std::fs::write(&path, device.sealed(&program).unwrap()).unwrap();
        let options = Options {
            binary: Some(path.clone()),
            launch_items: 100.try_into().ok(),
            ..Options::default()
        };
        let answer_bytes = |output: &[u8]| {
            Some(BEAT_BYTES * (1 + output.chunks(BEAT_BYTES).position(|beat| beat[0] == 0xff)?))
        };
        let protocol = Protocol {
            kernel: "echo",
            mark: vec![0xff; BEAT_BYTES],
            answer_bytes,
            item_bytes: BEAT_BYTES,
        };
        let mut driver = CardDriver::open(device, &options, protocol).unwrap();
        std::fs::remove_file(path).unwrap();

        let copies = |piece: usize| [1, 0, 2, 1, 40, 1, 1][piece % 7];
        let beat = |piece: usize| {
            [[copies(piece), 0, 0, 0], [piece as u8; 4]]
                .concat()
                .repeat(8)
        };
        let pieces = Vec::from_iter((0..50).map(|piece| beat(piece).repeat(piece * 3)));
        let (mut found, mut counts) = (Vec::new(), Vec::new());
        let read = |count, answer: &[u8]| {
            found.extend_from_slice(&answer[..answer.len() - BEAT_BYTES]);
            counts.push(count);
        };
        driver
            .exchange(&Vec::from_iter(pieces.iter().map(Vec::as_slice)), read)
            .unwrap();
        assert!(
            found
                == Vec::from_iter(
                    (0..50).flat_map(|piece| pieces[piece].repeat(copies(piece).into()))
                )
        );
        assert_eq!((counts[0], counts.iter().sum::<usize>()), (8, 50));
    }
}
