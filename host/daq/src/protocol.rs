//! The bytes on the wire, as docs/service.md describes them. Numbers are little-endian.

use bytes::{Buf, BufMut};
use pulsegate_engine::BackendName;
use serde::{Deserialize, Serialize};

use pulsegate_formats::Cut;

pub(crate) const VERSION: u32 = 1;
const MAGIC: &[u8; 4] = b"PGAT";

/// What each side sends first.
pub(crate) fn greeting() -> Vec<u8> {
    [*MAGIC, VERSION.to_le_bytes()].concat()
}

/// The version that the other side speaks, if it speaks this protocol at all.
pub(crate) fn version_of(greeting: [u8; 8]) -> Option<u32> {
    greeting
        .strip_prefix(MAGIC)
        .map(|mut rest| rest.get_u32_le())
}

/// The kinds of frame.
pub(crate) mod kind {
    pub const HELLO: u8 = b'H';
    pub const WELCOME: u8 = b'W';
    pub const EVENT: u8 = b'E';
    pub const ANSWER: u8 = b'A';
    /// Send no more. What has been sent is still answered.
    pub const DRAINING: u8 = b'D';
    /// Why the service closes the connection.
    pub const ERROR: u8 = b'X';
}

/// What begins every frame.
#[derive(Clone, Copy)]
pub(crate) struct Prefix {
    pub kind: u8,
    /// Of the rest.
    pub length: u32,
}

impl Prefix {
    pub const BYTES: usize = 5;

    pub fn parse([kind, length @ ..]: [u8; Self::BYTES]) -> Self {
        let length = u32::from_le_bytes(length);
        Self { kind, length }
    }
}

/// A frame, up to the `following` bytes that its sender has elsewhere.
fn begin_frame(kind: u8, body: &[u8], following: usize) -> Option<Vec<u8>> {
    let length = u32::try_from(body.len() + following).ok()?;
    Some([&[kind][..], &length.to_le_bytes(), body].concat())
}

pub(crate) fn text_frame(kind: u8, text: &str) -> Vec<u8> {
    begin_frame(kind, text.as_bytes(), 0).expect("messages are short")
}

pub(crate) fn json_frame(kind: u8, value: &impl Serialize) -> Vec<u8> {
    text_frame(
        kind,
        &serde_json::to_string(value).expect("it is plain values"),
    )
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Hello {
    pub kernel: String,
    pub token: Option<String>,
    #[serde(default)]
    pub answers: Answers,
}

/// The format of an answer's table.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Answers {
    #[default]
    Csv,
    /// An Arrow IPC stream.
    Arrow,
}

impl Hello {
    pub const MOST_BYTES: u32 = 4096;
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Welcome {
    pub kernel: String,
    pub backend: BackendName,
    pub amplitudes: bool,
    pub max_frame_bytes: u32,
    pub cut: Cut,
    #[serde(default)]
    pub answers: Answers,
}

/// What comes before an event's raw bytes. On the wire, 0 is none.
#[derive(Clone, Copy)]
pub(crate) struct EventHead {
    pub id: u64,
    pub time: Option<u64>,
    pub run: Option<u32>,
    pub lumi: Option<u32>,
}

impl EventHead {
    pub const BYTES: u32 = 24;

    /// `None` if no frame can hold so many bytes.
    pub fn begin_frame(&self, raw_bytes: usize) -> Option<Vec<u8>> {
        let mut head = Vec::new();
        head.put_u64_le(self.id);
        head.put_u64_le(self.time.unwrap_or(0));
        head.put_u32_le(self.run.unwrap_or(0));
        head.put_u32_le(self.lumi.unwrap_or(0));
        begin_frame(kind::EVENT, &head, raw_bytes)
    }

    /// `body` has at least [`Self::BYTES`].
    pub fn take(body: &mut impl Buf) -> Self {
        Self {
            id: body.get_u64_le(),
            time: Some(body.get_u64_le()).filter(|&time| time != 0),
            run: Some(body.get_u32_le()).filter(|&run| run != 0),
            lumi: Some(body.get_u32_le()).filter(|&lumi| lumi != 0),
        }
    }
}

/// What comes before an answer's table.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct AnswerHead {
    pub id: u64,
    pub events: u32,
    pub damaged: u32,
    pub rows_without_result: u32,
    pub edition: u32,
    /// The causes of damage, or why there is no table.
    pub note: String,
}

impl AnswerHead {
    /// `None` if no frame can hold so many bytes.
    pub fn begin_frame(&self, table_bytes: usize) -> Option<Vec<u8>> {
        let mut head = Vec::new();
        head.put_u64_le(self.id);
        head.put_u32_le(self.events);
        head.put_u32_le(self.damaged);
        head.put_u32_le(self.rows_without_result);
        head.put_u32_le(self.edition);
        head.put_u32_le(self.note.len().try_into().ok()?);
        head.put(self.note.as_bytes());
        begin_frame(kind::ANSWER, &head, table_bytes)
    }

    /// Gives the table too.
    pub fn parse(mut body: &[u8]) -> Option<(Self, &[u8])> {
        let mut head = Self {
            id: body.try_get_u64_le().ok()?,
            events: body.try_get_u32_le().ok()?,
            damaged: body.try_get_u32_le().ok()?,
            rows_without_result: body.try_get_u32_le().ok()?,
            edition: body.try_get_u32_le().ok()?,
            note: String::new(),
        };
        let note_bytes = body.try_get_u32_le().ok()?;
        let (note, table) = body.split_at_checked(note_bytes as usize)?;
        head.note = String::from_utf8_lossy(note).into_owned();
        Some((head, table))
    }
}
