//! Events over TCP. A client has one task that reads and unpacks, one for each table, and one that answers.

mod answers;
mod frames;
mod handshake;
mod seats;

use std::net::SocketAddr;
use std::sync::Arc;

use pulsegate_engine::Kernel;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, block_in_place};
use tracing::{Instrument, info_span};

use crate::intake::Intake;
use crate::lobby::{Lobby, accept};
use crate::protocol::Answers;
use crate::queue::Sender;
use frames::Frames;
use seats::{Seat, Seats};

/// Handshakes at once.
const HANDSHAKES: usize = 256;
/// Work on more bytes than this would hold up the other clients of its thread.
const LONG_WORK: usize = 256 << 10;

/// Serves clients until the drain, and then until each has its answers.
pub(crate) async fn serve<K: Kernel>(listener: TcpListener, intake: Arc<Intake<K>>) {
    let seats = Arc::new(Seats::new(intake.service.limits));
    let (mut lobby, mut clients, mut count) = (Lobby::new(HANDSHAKES), JoinSet::new(), 0);
    let (admit, mut admitted) = mpsc::unbounded_channel();
    let mut seat = |clients: &mut JoinSet<()>, (stream, peer, seat): (_, SocketAddr, _)| {
        count += 1;
        let conversation = converse(stream, Sender::Client(count), seat, intake.clone());
        clients.spawn(conversation.instrument(info_span!("client", %peer)));
    };
    loop {
        tokio::select! {
            _ = intake.drain.begun() => break,
            (mut stream, peer) = accept(&listener) => {
                let (intake, seats, admit) = (intake.clone(), seats.clone(), admit.clone());
                lobby.enter(async move {
                    if let Some(seat) = handshake::shake(&mut stream, peer, &seats, &intake).await {
                        _ = admit.send((stream, peer, seat));
                    }
                });
            }
            Some(client) = admitted.recv() => seat(&mut clients, client),
            Some(_) = clients.join_next() => {}
        }
    }
    drop((listener, lobby, admit));
    while let Some(client) = admitted.recv().await {
        seat(&mut clients, client);
    }
    while clients.join_next().await.is_some() {}
}

async fn converse<K: Kernel>(
    stream: TcpStream,
    sender: Sender,
    (seat, format): (Seat, Answers),
    intake: Arc<Intake<K>>,
) {
    intake.monitor.connections.inc();
    let (reader, writer) = stream.into_split();
    // The client's window bounds it.
    let (owe, owed) = mpsc::unbounded_channel();
    let answering = tokio::spawn(answers::write(writer, owed, intake.clone()).in_current_span());
    let reader = Frames::new(reader, sender, format, owe, &intake)
        .read_all(&seat)
        .await;
    _ = answering.await;
    drop(seat);
    intake.monitor.connections.dec();
    handshake::linger(reader).await;
}

/// Does work on so many bytes, and lets other clients have another thread if it is long.
fn compute<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    match bytes > LONG_WORK {
        true => block_in_place(work),
        false => work(),
    }
}
