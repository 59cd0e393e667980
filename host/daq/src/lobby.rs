//! Connections that have not yet shown who they are.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::AbortHandle;
use tracing::warn;

/// Runs a bounded number of tasks. The oldest makes room for the next, so the silent keep nobody out.
pub(crate) struct Lobby {
    tasks: VecDeque<AbortHandle>,
    room: usize,
}

impl Lobby {
    pub fn new(room: usize) -> Self {
        let tasks = VecDeque::new();
        Self { tasks, room }
    }

    pub fn enter(&mut self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.retain(|task| !task.is_finished());
        if self.tasks.len() >= self.room {
            self.tasks.pop_front().inspect(|oldest| oldest.abort());
        }
        self.tasks.push_back(tokio::spawn(task).abort_handle());
    }
}

impl Drop for Lobby {
    fn drop(&mut self) {
        self.tasks.iter().for_each(AbortHandle::abort);
    }
}

/// Outlasts a shortage of file descriptors.
pub(crate) async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(connection) => return connection,
            Err(error) => warn!(%error, "a connection cannot be accepted"),
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
