//! Cuts a raw file into what goes in one frame each. It judges nothing: damaged bytes stay with a
//! neighbour, and the service's reader finds in them what `run` would.

use std::collections::BTreeMap;

use bytes::Bytes;
use crc_fast::{CrcAlgorithm, checksum};
use pulsegate_engine::{Job, Kernel, Result, Subject};
use pulsegate_formats::{Source, excerpts};
use pulsegate_kernels::Event;
use serde::{Deserialize, Serialize};

const FILE_MARK: &[u8] = b"RAW_000";
const EVENT_HEADER: usize = 24;
const PAGE_HEADER: usize = 64;

/// Where a file can be cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "by")]
pub(crate) enum Cut {
    /// Between FRD events.
    Event,
    /// Between time frames, which the settings number by their orbits.
    Orbit {
        first_orbit: u32,
        orbits_per_frame: u32,
    },
    /// Nowhere: time counts from the first orbit of whatever is read together.
    File,
}

impl Cut {
    pub fn of<K: Kernel>(settings: &K::Settings) -> Self {
        let settings = serde_json::to_value(settings).expect("settings are plain values");
        let get = |key: &str| u32::try_from(settings[key].as_u64()?).ok();
        match (K::SUBJECT, get("first_orbit"), get("orbits_per_frame")) {
            (Subject::Tpc, Some(first_orbit), Some(orbits_per_frame)) => Self::Orbit {
                first_orbit,
                orbits_per_frame,
            },
            (Subject::Tpc, ..) => Self::File,
            _ => Self::Event,
        }
    }
}

pub(crate) struct Message {
    pub bytes: Bytes,
    /// What its first header says, or its time frame.
    pub event: Option<Event>,
}

/// A file's messages that are `wanted`. `open` gives it from its start each time.
pub(crate) fn of_file(
    open: impl Fn() -> Result<Source>,
    job: &Job,
    cut: Cut,
    wanted: impl Fn(Option<Event>) -> bool,
) -> Result<Vec<Message>> {
    let mut messages = Vec::new();
    let take = |event, bytes: Vec<u8>| {
        let event = Some(event);
        messages.extend(wanted(event).then(|| Message {
            bytes: bytes.into(),
            event,
        }));
    };
    if !excerpts(open()?, &job.input_options, &job.log, take)? {
        messages = split(&open()?.read_to_end()?.into(), cut);
        messages.retain(|message| wanted(message.event));
    }
    Ok(messages)
}

fn split(bytes: &Bytes, cut: Cut) -> Vec<Message> {
    match cut {
        Cut::Event => events(bytes),
        Cut::Orbit {
            first_orbit,
            orbits_per_frame,
        } => time_frames(bytes, |orbit| {
            // Pages from before the first orbit go with frame 0, where they are counted.
            let since = orbit.wrapping_sub(first_orbit).cast_signed().max(0);
            since.cast_unsigned() / orbits_per_frame.max(1)
        }),
        Cut::File => {
            let whole = Message {
                bytes: bytes.clone(),
                event: None,
            };
            Vec::from_iter((!bytes.is_empty()).then_some(whole))
        }
    }
}

fn short(bytes: &[u8], at: usize) -> usize {
    u16::from_le_bytes([bytes[at], bytes[at + 1]]).into()
}

fn word(bytes: &[u8], at: usize) -> u32 {
    (short(bytes, at) | short(bytes, at + 2) << 16) as u32
}

/// The event that an FRD header names, and the size that it gives to header and payload.
pub(crate) fn event_header(bytes: &[u8]) -> Option<(Event, usize)> {
    let header = bytes.get(..EVENT_HEADER)?;
    let event = Event {
        run: Some(word(header, 4)),
        lumi: Some(word(header, 8)),
        ..Event::numbered(word(header, 12).into())
    };
    matches!(header, [5, 0, 0, 0, ..] | [6, 0, ..])
        .then(|| (event, EVENT_HEADER + word(header, 16) as usize))
}

fn file_header(bytes: &[u8]) -> Option<usize> {
    let is_marked = bytes.starts_with(FILE_MARK) && bytes.len() >= 24;
    let size = is_marked.then(|| short(bytes, 8))?;
    (24..=bytes.len().min(256)).contains(&size).then_some(size)
}

/// Whether a whole event with a right checksum begins here. Zeros would pass for an empty one.
fn is_sound(bytes: &[u8]) -> bool {
    let payload = event_header(bytes).and_then(|(_, size)| bytes.get(EVENT_HEADER..size));
    payload.is_some_and(|payload| {
        !payload.is_empty() && checksum(CrcAlgorithm::Crc32Iscsi, payload) as u32 == word(bytes, 20)
    })
}

fn events(bytes: &Bytes) -> Vec<Message> {
    let is_boundary = |rest: &[u8]| {
        rest.is_empty() || event_header(rest).is_some() || file_header(rest).is_some()
    };
    let (mut messages, mut rest) = (Vec::new(), &bytes[..]);
    while !rest.is_empty() {
        if let Some(size) = file_header(rest) {
            rest = &rest[size..];
            continue;
        }
        let header = event_header(rest);
        let stated = header.map(|(_, size)| size);
        let stated =
            stated.filter(|&size| is_sound(rest) || rest.get(size..).is_some_and(is_boundary));
        let searched = || (1..rest.len()).find(|&at| is_sound(&rest[at..]));
        let (message, after) = rest.split_at(stated.or_else(searched).unwrap_or(rest.len()));
        messages.push(Message {
            bytes: bytes.slice_ref(message),
            event: header.map(|(event, _)| event),
        });
        rest = after;
    }
    messages
}

/// A page's orbit, and the bytes to the next page.
fn page_header(bytes: &[u8]) -> Option<(u32, usize)> {
    let header = bytes.get(..PAGE_HEADER)?;
    let (stride, size) = (short(header, 8), short(header, 10));
    let is_page =
        matches!(header, [6 | 7, 64, _, _, _, 3, ..]) && (PAGE_HEADER..=stride).contains(&size);
    is_page.then(|| (word(header, 20), stride))
}

fn time_frames(bytes: &[u8], frame_of: impl Fn(u32) -> u32) -> Vec<Message> {
    let (mut frames, mut rest) = (BTreeMap::<u32, Vec<u8>>::new(), bytes);
    while !rest.is_empty() {
        let is_boundary = |at: &usize| {
            rest.get(*at..)
                .is_some_and(|next| next.is_empty() || page_header(next).is_some())
        };
        let header = page_header(rest);
        let stated = header.map(|(_, stride)| stride).filter(is_boundary);
        let end = stated.or_else(|| (1..rest.len()).find(is_boundary));
        let (page, after) = rest.split_at(end.unwrap_or(rest.len()));
        let frame = header.map_or(0, |(orbit, _)| frame_of(orbit));
        frames.entry(frame).or_default().extend(page);
        rest = after;
    }
    let message = |(number, pages): (u32, Vec<u8>)| Message {
        bytes: pages.into(),
        event: Some(Event::numbered(number.into())),
    };
    frames.into_iter().map(message).collect()
}
