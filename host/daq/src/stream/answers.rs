//! Writes a client's answers, in the order of its frames.

use std::sync::Arc;
use std::time::Instant;

use bytes::Buf;
use pulsegate_engine::{Error, Kernel, Result};
use pulsegate_formats::{Layout, TableWriter};
use tokio::io::AsyncWriteExt;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinHandle;
use tracing::warn;

use super::compute;
use crate::accounts::{Tally, Ticket};
use crate::intake::Intake;
use crate::protocol::{self, AnswerHead, Answers};
use crate::queue::{Promise, broken_promise};

/// Its bytes, and what it counts for.
type Table = (Vec<u8>, Tally);

pub(super) enum Owed {
    Answer(Box<Pending>),
    /// A kind of frame, and its text.
    Notice(u8, String),
}

/// A frame that is yet to be answered.
pub(super) struct Pending {
    pub id: u64,
    pub edition: u32,
    pub arrival: Instant,
    pub events: u64,
    /// Or why it could not be unpacked.
    pub results: Result<JoinHandle<Result<Table>>>,
    pub ticket: Ticket,
    /// Its share of the client's window.
    pub room: OwnedSemaphorePermit,
}

pub(super) struct Results<K: Kernel> {
    pub parts: Vec<Promise<K>>,
    pub format: Answers,
    pub layout: Layout,
    pub tally: Tally,
}

/// Ends when all is answered, or the client takes no more. What is then still owed counts as undelivered.
pub(super) async fn write<K: Kernel>(
    mut socket: OwnedWriteHalf,
    mut owed: UnboundedReceiver<Owed>,
    intake: Arc<Intake<K>>,
) {
    while let Some(next) = owed.recv().await {
        let sent = match next {
            Owed::Answer(pending) => pending.answer(&mut socket, &intake).await,
            Owed::Notice(kind, text) => {
                // A client that has gone is owed no notice.
                _ = send(&mut socket, &protocol::text_frame(kind, &text)[..], &intake).await;
                Ok(())
            }
        };
        if let Err(error) = sent {
            warn!(%error, "the client is dropped, and its answers are undelivered");
            return;
        }
    }
}

async fn send<K: Kernel>(
    socket: &mut OwnedWriteHalf,
    mut bytes: impl Buf,
    intake: &Intake<K>,
) -> Result<()> {
    let patience = intake.service.limits.client_timeout;
    match intake
        .drain
        .bear(patience, socket.write_all_buf(&mut bytes))
        .await
    {
        Some(written) => written.map_err(Error::stopped),
        None => Err(Error::stopped("it does not read its answers")),
    }
}

impl Pending {
    async fn answer<K: Kernel>(
        self,
        socket: &mut OwnedWriteHalf,
        intake: &Intake<K>,
    ) -> Result<()> {
        let events = self.events;
        let finished = match self.results {
            Ok(results) => {
                let finished = results
                    .await
                    .unwrap_or_else(|error| Err(Error::stopped(error)));
                finished.map_err(|error| ("backend", error))
            }
            Err(error) => Err(("unreadable", error)),
        };
        let (table, tally, note) = match finished {
            Ok((table, tally)) => {
                let causes = Vec::from_iter(tally.damaged.keys().map(|cause| &**cause)).join(" ");
                (table, tally, causes)
            }
            // The service is ending, and the client can send these events to the next.
            Err(("backend", error @ Error::Stopped(_))) => {
                self.ticket.lose("backend");
                let notice = protocol::text_frame(protocol::kind::ERROR, &error.to_string());
                return send(socket, &notice[..], intake).await.and(Err(error));
            }
            Err((cause, error)) => (Vec::new(), Tally::lost(cause, events), error.to_string()),
        };
        intake
            .monitor
            .health
            .note_yield("frame", &tally, table.is_empty());
        let count = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
        let head = AnswerHead {
            id: self.id,
            events: count(events),
            damaged: count(tally.events_damaged()),
            rows_without_result: count(tally.rows_without_result()),
            edition: self.edition,
            note,
        };
        let head = head.begin_frame(table.len());
        let head = head.ok_or_else(|| Error::stopped("an answer is longer than a frame can be"))?;
        send(socket, Buf::chain(&head[..], &table[..]), intake).await?;
        (intake.monitor.stream_latency).observe(self.arrival.elapsed().as_secs_f64());
        self.ticket.settle(tally);
        drop(self.room);
        Ok(())
    }
}

impl<K: Kernel> Results<K> {
    /// This is a task of its own, so that a client that does not read holds only its text, and not the
    /// batches that it shared.
    pub async fn finish(mut self, bytes: usize) -> Result<Table> {
        let create = match self.format {
            Answers::Csv => TableWriter::text_in_memory,
            Answers::Arrow => TableWriter::columns_in_memory,
        };
        let mut table = create(&K::outcome_columns(self.layout), self.layout);
        for promise in self.parts {
            let part = promise.await.unwrap_or_else(broken_promise)?;
            compute(bytes, || part.write(&mut table, &mut self.tally))?;
        }
        Ok((table.into_bytes()?, self.tally))
    }
}
