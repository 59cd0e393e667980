//! One connection's share of a replay: a thread that sends, and one that takes the answers.

use std::io::{self, IoSlice, Write};
use std::net::{Shutdown, TcpStream};
use std::ops::Range;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use pulsegate_engine::{Error, Result};

use super::answers::Answers;
use super::connection::{Connection, FrameReader, lost};
use super::{Frame, Replay};
use crate::accounts::{Counts, raise};
use crate::protocol::{AnswerHead, kind};

/// What one client saw.
#[derive(Default)]
pub(super) struct Score {
    /// Frames, each counted once.
    pub sent: u64,
    pub answered: u64,
    pub resent: u64,
    pub bytes: u64,
    pub events: u64,
    pub damaged: u64,
    /// Answers by their note.
    pub notes: Counts,
    pub rows_without_result: u64,
    pub wrong: u64,
    pub first_wrong: Option<String>,
    pub microseconds: Microseconds,
    /// Why not every frame was answered.
    pub interruption: Option<Error>,
}

pub(super) struct Microseconds(pub Histogram<u64>);

impl Default for Microseconds {
    fn default() -> Self {
        Self(Histogram::new(3).expect("three digits are allowed"))
    }
}

pub(super) struct Client<'a> {
    pub replay: &'a Replay,
    pub frames: &'a [Frame],
    pub answers: &'a Answers,
    /// Of all the replay's frames, it takes this one and then every so many as there are clients.
    pub index: usize,
    pub start: Instant,
}

impl Client<'_> {
    pub fn play(&self, mut connection: Connection) -> Score {
        let mut score = Score::default();
        let (kernel, mut progress) = (connection.welcome.kernel.clone(), (0, Instant::now()));
        while let Err(error) = self.converse(connection, &mut score) {
            if score.answered > progress.0 {
                progress = (score.answered, Instant::now());
            }
            // A service that always takes the connection and never answers is given up too.
            let replay = self.replay;
            let is_hopeful =
                |time: Duration| progress.1.elapsed() < time.saturating_add(replay.timeout);
            let again = match replay.reconnect.is_some_and(is_hopeful) {
                true => Connection::open(replay, &kernel),
                false => Err(Error::stopped(format!("{}: {error}", replay.address))),
            };
            match again {
                Ok(again) => connection = again,
                Err(error) => {
                    score.interruption = Some(error);
                    break;
                }
            }
            score.resent += score.sent - score.answered;
        }
        score
    }

    /// The position of this client's `turn` among all the replay's frames.
    fn position(&self, turn: u64) -> u64 {
        turn * self.replay.clients.get() as u64 + self.index as u64
    }

    fn frame(&self, turn: u64) -> &Frame {
        &self.frames[(self.position(turn) % self.frames.len() as u64) as usize]
    }

    /// Succeeds if nothing is left to send or to be answered.
    fn converse(&self, connection: Connection, score: &mut Score) -> Result<()> {
        let (socket, mut frames) = (&connection.socket, connection.frames);
        let unanswered = score.answered..score.sent;
        let ((announce, announced), (proceed, may_proceed)) = (mpsc::channel(), mpsc::channel());
        std::thread::scope(|scope| {
            let sender = scope.spawn(move || {
                let outcome = self.send(socket, unanswered, announce, may_proceed);
                _ = socket.shutdown(Shutdown::Write);
                outcome
            });
            let received = self.receive(&mut frames, announced, proceed, score);
            // Once the service has closed, its books have these answers.
            while received.is_ok() && frames.read().is_ok() {}
            _ = socket.shutdown(Shutdown::Both);
            let (sent, is_finished) = sender
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            score.sent = score.sent.max(sent);
            received?;
            is_finished
                .then_some(())
                .ok_or_else(|| Error::stopped("the service is stopping"))
        })
    }

    /// Announces each frame with the time at which it was due. Gives the turns begun, and whether that is all.
    fn send(
        &self,
        socket: &TcpStream,
        unanswered: Range<u64>,
        announce: Sender<Instant>,
        may_proceed: Receiver<()>,
    ) -> (u64, bool) {
        let (replay, mut turn) = (self.replay, unanswered.start);
        let usual = replay.duration.map_or(1, |_| u64::MAX);
        let passes = replay.repeat.map_or(usual, Into::into);
        let total = passes.saturating_mul(self.frames.len() as u64);
        while self.position(turn) < total {
            // A frame that is held up is late from its planned time, so push-back shows in the latency.
            let planned = replay
                .rate
                .map(|rate| Duration::from_secs_f64(self.position(turn) as f64 / rate));
            let now = self.start.elapsed();
            let due = planned.unwrap_or(now);
            if turn >= unanswered.end && replay.duration.is_some_and(|end| due.max(now) >= end) {
                break;
            }
            if may_proceed.recv_timeout(due.saturating_sub(now)) != Err(RecvTimeoutError::Timeout) {
                return (turn, false);
            }
            _ = announce.send(self.start + due);
            let frame = self.frame(turn);
            turn += 1;
            if write_both(socket, &frame.head, &frame.message.bytes).is_err() {
                return (turn, false);
            }
        }
        (turn, true)
    }

    /// Drops `proceed` to stop the sender.
    fn receive(
        &self,
        frames: &mut FrameReader,
        announced: Receiver<Instant>,
        proceed: Sender<()>,
        score: &mut Score,
    ) -> Result<()> {
        let mut proceed = Some(proceed);
        for due in announced {
            let body = loop {
                match frames.read().map_err(lost)? {
                    (kind::ANSWER, body) => break body,
                    (kind::DRAINING, _) => drop(proceed.take()),
                    (_, text) => return Err(Error::stopped(String::from_utf8_lossy(text))),
                }
            };
            _ = score
                .microseconds
                .0
                .record(due.elapsed().as_micros() as u64);
            let (head, table) =
                AnswerHead::parse(body).ok_or_else(|| Error::stopped("an answer is malformed"))?;
            let frame = self.frame(score.answered);
            if let Err(fault) = self.answers.check(frame, &head, table) {
                score.wrong += 1;
                score
                    .first_wrong
                    .get_or_insert(format!("frame {}: {fault}", frame.id));
            }
            score.answered += 1;
            score.bytes += frame.message.bytes.len() as u64;
            score.events += u64::from(head.events);
            score.damaged += u64::from(head.damaged);
            score.rows_without_result += u64::from(head.rows_without_result);
            raise(&mut score.notes, head.note, head.damaged.into());
        }
        Ok(())
    }
}

/// In one call where it can, and so in one packet.
fn write_both(mut socket: &TcpStream, head: &[u8], rest: &[u8]) -> io::Result<()> {
    let written = socket.write_vectored(&[IoSlice::new(head), IoSlice::new(rest)])?;
    socket.write_all(head.get(written..).unwrap_or_default())?;
    socket.write_all(&rest[written.saturating_sub(head.len())..])
}
