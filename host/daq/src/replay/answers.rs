//! Keeps one answer for each frame of the file, and holds every other answer to that frame against it.

use parking_lot::Mutex;

use super::Frame;
use crate::protocol::AnswerHead;

/// The edition of the conditions, and the table that they gave.
type Answer = (u32, Vec<u8>);

pub(super) struct Answers(Vec<Mutex<Option<Answer>>>);

/// The answers of one pass, under one header.
pub(super) struct Table {
    pub text: Vec<u8>,
    /// Whether it reaches the file's end.
    pub is_whole: bool,
}

/// The header line and the rows, without the line end between them.
fn header_and_rows(table: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = table.iter().position(|&byte| byte == b'\n')?;
    Some((&table[..end], &table[end + 1..]))
}

impl Answers {
    pub fn new(frames: usize) -> Self {
        Self((0..frames).map(|_| Mutex::default()).collect())
    }

    pub fn check(&self, frame: &Frame, head: &AnswerHead, table: &[u8]) -> Result<(), String> {
        if head.id != frame.id {
            return Err(format!("the answer to frame {} came in its place", head.id));
        }
        let is_intact = head.damaged == 0;
        if head.events == 0 || (is_intact && table.is_empty()) {
            return Err("the answer accounts for no event".into());
        }
        let mut kept = self.0[frame.id as usize].lock();
        if let Some((_, earlier)) = kept
            .as_ref()
            .filter(|(edition, _)| *edition == head.edition)
        {
            let is_same = earlier == table;
            return is_same
                .then_some(())
                .ok_or("it was answered otherwise before".into());
        }
        *kept = Some((head.edition, table.to_vec()));
        let event = frame
            .message
            .event
            .filter(|_| is_intact && head.events == 1);
        let Some((event, (_, rows))) = event.zip(header_and_rows(table)) else {
            return Ok(());
        };
        let start = format!("{},", event.number);
        let mut rows = rows.split_inclusive(|&byte| byte == b'\n');
        match rows.all(|row| row.starts_with(start.as_bytes())) {
            true => Ok(()),
            false => Err(format!("a row is not of event {}", event.number)),
        }
    }

    /// Up to the first frame that was not sent.
    pub fn table(self) -> Table {
        let frames = self.0.len();
        let answers: Vec<_> = self.0.into_iter().map_while(Mutex::into_inner).collect();
        let tables: Vec<_> = answers
            .iter()
            .filter_map(|(_, table)| header_and_rows(table))
            .collect();
        let header = tables
            .iter()
            .map(|(header, _)| *header)
            .max_by_key(|header| header.len());
        let mut text = header.map_or(Vec::new(), |header| [header, b"\n"].concat());
        for (own, rows) in tables {
            if Some(own) == header {
                text.extend(rows);
                continue;
            }
            // The conditions got their first intervals after this answer.
            for row in rows.split_inclusive(|&byte| byte == b'\n') {
                text.extend([&row[..row.len() - 1], b",base\n"].concat());
            }
        }
        Table {
            text,
            is_whole: answers.len() == frames,
        }
    }
}
