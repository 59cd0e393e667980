//! A client written from docs/service.md, without the code under test.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::{PATIENCE, Running};

pub struct Wire(pub TcpStream);

#[derive(Debug)]
pub struct Answer {
    pub id: u64,
    pub events: u32,
    pub damaged: u32,
    pub edition: u32,
    pub note: String,
    pub table: String,
}

pub fn frame(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[kind][..], &(body.len() as u32).to_le_bytes(), body].concat()
}

/// Without a time, a run or a luminosity section.
pub fn event_frame(id: u64, raw: &[u8]) -> Vec<u8> {
    frame(b'E', &[&id.to_le_bytes()[..], &[0; 16], raw].concat())
}

impl Wire {
    pub fn connect(service: &Running) -> Self {
        let socket = TcpStream::connect(&service.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(socket)
    }

    /// Sends these bytes, and takes the service's greeting.
    pub fn greeting(service: &Running, bytes: &[u8]) -> Self {
        let (mut wire, mut greeting) = (Self::connect(service), [0; 8]);
        wire.send(bytes);
        wire.0.read_exact(&mut greeting).unwrap();
        assert_eq!(&greeting, b"PGAT\x01\0\0\0");
        wire
    }

    pub fn hello(service: &Running, hello: &str) -> Self {
        Self::greeting(
            service,
            &[b"PGAT\x01\0\0\0", &frame(b'H', hello.as_bytes())[..]].concat(),
        )
    }

    /// An HCAL client that has been welcomed.
    #[track_caller]
    pub fn open(service: &Running) -> Self {
        let mut wire = Self::hello(service, r#"{"kernel": "hcal"}"#);
        wire.hears(b'W', "max_frame_bytes");
        wire
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).unwrap();
    }

    /// `None` at the end.
    pub fn read(&mut self) -> Option<(u8, Vec<u8>)> {
        let mut prefix = [0; 5];
        self.0.read_exact(&mut prefix).ok()?;
        let [kind, length @ ..] = prefix;
        let mut body = vec![0; u32::from_le_bytes(length) as usize];
        self.0.read_exact(&mut body).unwrap();
        Some((kind, body))
    }

    #[track_caller]
    pub fn hears(&mut self, kind: u8, text: &str) {
        let (found, body) = self.read().expect("a frame");
        let body = String::from_utf8_lossy(&body);
        assert!(
            found == kind && body.contains(text),
            "{}: {body}",
            found as char
        );
    }

    /// The next answer, past any notice of a drain.
    #[track_caller]
    pub fn answer(&mut self) -> Answer {
        let (kind, body) = std::iter::from_fn(|| self.read())
            .find(|(kind, _)| *kind != b'D')
            .expect("an answer");
        assert_eq!(kind, b'A', "{}", String::from_utf8_lossy(&body));
        let word = |at: usize| u32::from_le_bytes(body[at..at + 4].try_into().unwrap());
        let (note, table) = str::from_utf8(&body[28..])
            .unwrap()
            .split_at(word(24) as usize);
        Answer {
            id: u64::from_le_bytes(body[..8].try_into().unwrap()),
            events: word(8),
            damaged: word(12),
            edition: word(20),
            note: note.to_owned(),
            table: table.to_owned(),
        }
    }

    #[track_caller]
    pub fn ask(&mut self, raw: &[u8]) -> Answer {
        self.send(&event_frame(7, raw));
        self.answer()
    }
}
