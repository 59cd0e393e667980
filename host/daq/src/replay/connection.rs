//! A client's end of the protocol.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use pulsegate_engine::{Error, Result};

use super::Replay;
use crate::Token;
use crate::protocol::{self, Hello, Prefix, VERSION, Welcome, kind};

const RETRY: Duration = Duration::from_millis(50);

pub(super) struct Connection {
    pub socket: TcpStream,
    pub frames: FrameReader,
    pub welcome: Welcome,
}

pub(super) struct FrameReader {
    reader: BufReader<TcpStream>,
    body: Vec<u8>,
}

impl FrameReader {
    /// A frame's kind and its body.
    pub fn read(&mut self) -> io::Result<(u8, &[u8])> {
        let mut prefix = [0; Prefix::BYTES];
        self.reader.read_exact(&mut prefix)?;
        let Prefix { kind, length } = Prefix::parse(prefix);
        self.body.clear();
        match (&mut self.reader)
            .take(length.into())
            .read_to_end(&mut self.body)?
        {
            count if count < length as usize => Err(ErrorKind::UnexpectedEof.into()),
            _ => Ok((kind, &self.body)),
        }
    }
}

/// Why a connection is of no more use.
pub(super) fn lost(error: io::Error) -> Error {
    Error::stopped(match error.kind() {
        ErrorKind::UnexpectedEof => "the service closed the connection".to_owned(),
        ErrorKind::WouldBlock | ErrorKind::TimedOut => {
            "the service does not answer within --timeout".to_owned()
        }
        _ => error.to_string(),
    })
}

impl Connection {
    /// Tries for as long as the replay allows, unless the service refuses.
    pub fn open(replay: &Replay, kernel: &str) -> Result<Self> {
        let (start, address) = (Instant::now(), replay.address);
        loop {
            match Self::attempt(replay, kernel) {
                Err(Error::Stopped(_))
                    if replay.reconnect.is_some_and(|time| start.elapsed() < time) =>
                {
                    std::thread::sleep(RETRY);
                }
                opened => {
                    return opened.map_err(|error| Error::stopped(format!("{address}: {error}")));
                }
            }
        }
    }

    fn attempt(replay: &Replay, kernel: &str) -> Result<Self> {
        let hello = Hello {
            kernel: kernel.to_owned(),
            token: replay.token.as_ref().map(Token::reveal),
            answers: protocol::Answers::Csv,
        };
        let greet = || {
            let mut socket = TcpStream::connect_timeout(&replay.address.0, replay.timeout)?;
            // While nobody listens on a local port, TCP may connect it to itself.
            if socket.local_addr()? == socket.peer_addr()? {
                return Err(ErrorKind::ConnectionRefused.into());
            }
            socket.set_nodelay(true)?;
            socket.set_read_timeout(Some(replay.timeout))?;
            let hello = protocol::json_frame(kind::HELLO, &hello);
            socket.write_all(&[protocol::greeting(), hello].concat())?;
            let mut reader = BufReader::with_capacity(256 << 10, socket.try_clone()?);
            let mut greeting = [0; 8];
            reader.read_exact(&mut greeting)?;
            Ok((socket, reader, greeting))
        };
        let (socket, reader, greeting) = greet().map_err(lost)?;
        let stranger = || Error::refused("this is not the --listen address of a pulsegate service");
        match protocol::version_of(greeting).ok_or_else(stranger)? {
            VERSION => {}
            other => {
                return Err(Error::refused(format!(
                    "the service speaks protocol version {other}, not {VERSION}"
                )));
            }
        }
        let mut frames = FrameReader {
            reader,
            body: Vec::new(),
        };
        let welcome = match frames.read().map_err(lost)? {
            (kind::WELCOME, body) => serde_json::from_slice(body).map_err(|_| stranger())?,
            (_, text) => return Err(Error::refused(String::from_utf8_lossy(text))),
        };
        Ok(Self {
            socket,
            frames,
            welcome,
        })
    }
}
