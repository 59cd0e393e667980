//! How a connection begins and ends.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use pulsegate_engine::Kernel;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tracing::warn;

use super::seats::{Seat, Seats};
use crate::intake::Intake;
use crate::protocol::{self, Answers, Hello, Prefix, VERSION, Welcome, kind};

const PATIENCE: Duration = Duration::from_secs(5);
/// For conditions that changed just before the client came.
const STAGING: Duration = Duration::from_secs(3);

/// The label under which it is counted, and what the client is told.
struct Refusal(&'static str, String);

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self("disconnected", format!("the handshake broke off: {error}"))
    }
}

/// `None` if the client has been turned away.
pub(super) async fn shake<K: Kernel>(
    stream: &mut TcpStream,
    peer: SocketAddr,
    seats: &Arc<Seats>,
    intake: &Arc<Intake<K>>,
) -> Option<(Seat, Answers)> {
    let Refusal(reason, text) = match admit(stream, seats, intake).await {
        Ok(admitted) => return Some(admitted),
        Err(refusal) => refusal,
    };
    let count = intake.monitor.count_refusal(reason);
    // A flood of connections must not be a flood of lines.
    if count <= 10 || count.is_power_of_two() {
        warn!(%peer, reason, count, "a client is refused: {text}");
    }
    _ = stream
        .write_all(&protocol::text_frame(kind::ERROR, &text))
        .await;
    _ = stream.shutdown().await;
    linger(stream).await;
    None
}

async fn admit<K: Kernel>(
    stream: &mut TcpStream,
    seats: &Arc<Seats>,
    intake: &Arc<Intake<K>>,
) -> Result<(Seat, Answers), Refusal> {
    let service = &intake.service;
    stream.set_nodelay(true)?;
    stream.write_all(&protocol::greeting()).await?;
    let late = |_| Refusal("silent", format!("no handshake within {PATIENCE:?}"));
    let hello = timeout(PATIENCE, read_hello(stream))
        .await
        .map_err(late)??;
    if (service.token.as_ref()).is_some_and(|token| !token.admits(hello.token.as_deref())) {
        return Err(Refusal(
            "token",
            "the shared token is missing or wrong".into(),
        ));
    }
    if hello.kernel != K::NAME {
        return Err(Refusal("kernel", format!("this service runs {}", K::NAME)));
    }
    let Some(seat) = seats.take().await else {
        let most = service.limits.connections;
        let text = format!("the limit of {most} connections is reached");
        return Err(Refusal("full", text));
    };
    let staging = intake.clone();
    _ = tokio::task::spawn_blocking(move || staging.editions.catch_up(&staging.service, STAGING))
        .await;
    let welcome = Welcome {
        kernel: hello.kernel,
        backend: service.backend,
        amplitudes: service.amplitudes,
        max_frame_bytes: service.limits.frame_bytes.get(),
        cut: intake.cut,
        answers: hello.answers,
    };
    stream
        .write_all(&protocol::json_frame(kind::WELCOME, &welcome))
        .await?;
    Ok((seat, hello.answers))
}

async fn read_hello(stream: &mut TcpStream) -> Result<Hello, Refusal> {
    let garbage = |text: &str| Refusal("garbage", text.to_owned());
    let (mut greeting, mut prefix) = ([0; 8], [0; Prefix::BYTES]);
    stream.read_exact(&mut greeting).await?;
    match protocol::version_of(greeting) {
        None => return Err(garbage("this port speaks the pulsegate stream protocol")),
        Some(VERSION) => {}
        Some(other) => {
            let text = format!("protocol version {other} is not known, only {VERSION}");
            return Err(Refusal("version", text));
        }
    }
    stream.read_exact(&mut prefix).await?;
    let prefix = Prefix::parse(prefix);
    if prefix.kind != kind::HELLO || prefix.length > Hello::MOST_BYTES {
        return Err(garbage("the first frame is not a hello"));
    }
    let mut body = vec![0; prefix.length as usize];
    stream.read_exact(&mut body).await?;
    serde_json::from_slice(&body)
        .map_err(|_| garbage(r#"a hello is JSON, such as {"kernel": "hcal"}, perhaps with "answers": "csv" or "arrow""#))
}

/// Reads on for a moment. Closing with bytes unread would reset the connection, and what was last
/// written could be lost with it.
pub(super) async fn linger(mut reader: impl AsyncRead + Unpin) {
    let mut sink = tokio::io::sink();
    let discard = tokio::io::copy(&mut reader, &mut sink);
    _ = timeout(Duration::from_secs(1), discard).await;
}
