//! Reads a client's frames, and puts their events in the queue.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use pulsegate_engine::{Error, Kernel, Result};
use pulsegate_formats::{Cut, InputOptions, Layout, Source, stated_event};
use pulsegate_kernels::Event;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::tcp::OwnedReadHalf;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::sleep;
use tracing::warn;

use super::answers::{Owed, Pending, Results};
use super::compute;
use super::seats::Seat;
use crate::accounts::Tally;
use crate::intake::Intake;
use crate::parcel::Origin;
use crate::parcel::Parcel;
use crate::protocol::{Answers, EventHead, Prefix, kind};
use crate::queue::Sender;
use crate::unpacker::{Labels, Numbering, Unpacker};

/// What a frame takes of the window beyond its bytes, so that empty ones are bounded too.
const OVERHEAD: u32 = 1024;
/// Frames that fit in the window however long they are: one each to unpack, reconstruct and answer.
const OVERLAP: u32 = 3;
/// While draining, a client that is silent for this long has finished.
const QUIET: Duration = Duration::from_millis(500);
/// Frames of one client whose faults are logged.
const LOGGED: u64 = 10;

/// Why a frame never arrived whole: the cause under which it is counted, and the details.
struct Break(&'static str, String);

impl From<io::Error> for Break {
    fn from(error: io::Error) -> Self {
        let text = format!("the connection ends inside a frame: {error}");
        Self("disconnected", text)
    }
}

pub(super) struct Frames<'a, K: Kernel> {
    reader: BufReader<OwnedReadHalf>,
    sender: Sender,
    format: Answers,
    owe: UnboundedSender<Owed>,
    intake: &'a Intake<K>,
    window: Arc<Semaphore>,
    window_bytes: u32,
    unpacker: Option<Unpacker<K>>,
    /// The run and luminosity section of the last frame, if that had all its conditions.
    section: Option<(u32, u32)>,
    is_told_to_stop: bool,
    unreadable: u64,
}

impl<'a, K: Kernel> Frames<'a, K> {
    pub fn new(
        reader: OwnedReadHalf,
        sender: Sender,
        format: Answers,
        owe: UnboundedSender<Owed>,
        intake: &'a Intake<K>,
    ) -> Self {
        let window_bytes = intake.service.limits.window_bytes.get().max(OVERLAP);
        Self {
            reader: BufReader::with_capacity(64 << 10, reader),
            sender,
            format,
            owe,
            intake,
            window: Arc::new(Semaphore::new(window_bytes as usize)),
            window_bytes,
            unpacker: None,
            section: None,
            is_told_to_stop: false,
            unreadable: 0,
        }
    }

    /// Gives the socket back when nothing more is to be taken from it.
    pub async fn read_all(mut self, seat: &Seat) -> OwnedReadHalf {
        while self.await_frame(seat).await {
            match self.read_frame().await {
                Ok((body, room)) => {
                    let pending = compute(body.len(), || self.submit(body, room));
                    _ = self.owe.send(Owed::Answer(Box::new(pending)));
                    tokio::task::yield_now().await;
                }
                Err(Break(cause, text)) => {
                    warn!(cause, "the client is dropped: {text}");
                    self.intake.books.admit(1).lose(cause);
                    _ = self.owe.send(Owed::Notice(kind::ERROR, text));
                    break;
                }
            }
        }
        self.reader.into_inner()
    }

    /// Whether another frame has begun.
    async fn await_frame(&mut self, seat: &Seat) -> bool {
        let drain = &self.intake.drain;
        loop {
            if drain.has_begun() && !std::mem::replace(&mut self.is_told_to_stop, true) {
                _ = self.owe.send(Owed::Notice(
                    kind::DRAINING,
                    "the service is stopping".into(),
                ));
            }
            if self.owe.is_closed() || drain.is_overdue() {
                return false;
            }
            tokio::select! {
                biased;
                ahead = self.reader.fill_buf() => return ahead.is_ok_and(|ahead| !ahead.is_empty()),
                () = self.owe.closed() => {}
                _ = drain.begun(), if !self.is_told_to_stop => {}
                () = sleep(QUIET), if self.is_told_to_stop => return false,
                () = seat.claimed() => {
                    let text = "the connection was silent, and another client needs its place";
                    _ = self.owe.send(Owed::Notice(kind::ERROR, text.into()));
                    return false;
                }
            }
        }
    }

    async fn read_frame(&mut self) -> Result<(Bytes, OwnedSemaphorePermit), Break> {
        let (limits, drain) = (self.intake.service.limits, &self.intake.drain);
        let late = "a frame was begun and not finished in time";
        let stalled = || Break("stalled", late.into());
        let mut prefix = [0; Prefix::BYTES];
        let read = drain.bear(limits.client_timeout, self.reader.read_exact(&mut prefix));
        read.await.ok_or_else(stalled)??;
        let Prefix { kind, length } = Prefix::parse(prefix);
        let (kind::EVENT, Some(raw_bytes)) = (kind, length.checked_sub(EventHead::BYTES)) else {
            let text = format!("kind {kind:#04x} with {length} bytes is no event frame");
            return Err(Break("bad_frame", text));
        };
        let most = limits.frame_bytes.get();
        if raw_bytes > most {
            let text = format!("a frame has at most {most} raw bytes, not {raw_bytes}");
            return Err(Break("oversized", text));
        }
        // Until there is room nothing is read, and TCP pushes back on the sender.
        let cost = length
            .saturating_add(OVERHEAD)
            .min(self.window_bytes / OVERLAP);
        let room = self.window.clone().acquire_many_owned(cost).await;
        let mut body = Vec::with_capacity(length as usize);
        let mut rest = (&mut self.reader).take(length.into());
        let read = async {
            while rest.limit() > 0 {
                if rest.read_buf(&mut body).await? == 0 {
                    return Err(io::Error::from(io::ErrorKind::UnexpectedEof));
                }
            }
            Ok(())
        };
        drain
            .bear(limits.client_timeout, read)
            .await
            .ok_or_else(stalled)??;
        Ok((body.into(), room.expect("the window is never closed")))
    }

    fn submit(&mut self, mut raw: Bytes, room: OwnedSemaphorePermit) -> Pending {
        let (intake, arrival, head) = (self.intake, Instant::now(), EventHead::take(&mut raw));
        let unpacked = catch_unwind(AssertUnwindSafe(|| self.unpack(head, &raw)));
        let unpacked = unpacked.unwrap_or_else(|_| Err(Error::stopped("its reader panicked")));
        let unpacked = unpacked.inspect_err(|error| {
            self.unreadable += 1;
            if self.unreadable <= LOGGED {
                warn!(%error, "a frame cannot be read");
            }
        });
        let events = unpacked.as_ref().map_or(1, |(_, _, tally)| tally.events_in);
        let ticket = intake.books.admit(events);
        let due = arrival + intake.service.limits.latency_budget;
        let results = unpacked.map(|(parts, layout, tally)| {
            let submit = |part| {
                intake
                    .queue
                    .submit(part, self.sender, Origin::Frame(raw.clone()), due)
            };
            let results = Results {
                parts: parts.into_iter().map(submit).collect(),
                format: self.format,
                layout,
                tally,
            };
            tokio::spawn(results.finish(raw.len()))
        });
        Pending {
            id: head.id,
            edition: self
                .unpacker
                .as_ref()
                .map_or(0, |unpacker| unpacker.edition.number),
            events,
            arrival,
            results,
            ticket,
            room,
        }
    }

    fn unpack(&mut self, head: EventHead, raw: &Bytes) -> Result<(Vec<Parcel<K>>, Layout, Tally)> {
        let (intake, name) = (self.intake, format!("frame {}", head.id));
        let stated = stated_event(raw).filter(|_| intake.cut == Cut::Event);
        let (run, lumi) =
            stated.map_or((head.run, head.lumi), |Event { run, lumi, .. }| (run, lumi));
        // New conditions wait for the section's end, so that no section has two sets.
        let is_same_section = self.section.is_some() && self.section == run.zip(lumi);
        let newest = intake.editions.newest();
        let unpacker = match &mut self.unpacker {
            Some(kept) if is_same_section || kept.edition.number == newest.number => kept,
            stale => stale.insert(Unpacker::new(newest, intake, &InputOptions::default())?),
        };
        let labels = Labels {
            run: head.run,
            lumi: head.lumi,
            time: head.time,
            numbering: match intake.cut {
                Cut::Event => Numbering::WholeFile,
                Cut::Orbit { .. } => Numbering::Excerpt,
                Cut::File => Numbering::From(head.id),
            },
        };
        // The true size of packed data would escape the limit.
        let source = Source::of_bytes(&name, raw.clone())?.bounded()?;
        let mut reader = unpacker.open(source, labels, intake)?;
        let mut parts = Vec::new();
        while let Some(batch) = reader.read()? {
            parts.extend(batch);
        }
        if reader.tally.events_in == 0 {
            return Err(Error::refused(format!("{name}: holds no event")));
        }
        let is_covered = |part: &Parcel<K>| part.event_without_conditions().is_none();
        self.section = run.zip(lumi).filter(|_| parts.iter().all(is_covered));
        Ok((parts, reader.layout, reader.tally))
    }
}
