//! The limit on connections. At the limit, a client that has long been silent gives way to a new one.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

use crate::Limits;

/// How long a new client waits for a seat.
const WAIT: Duration = Duration::from_secs(1);

pub(super) struct Seats {
    free: Arc<Semaphore>,
    /// One permit for each client that waits.
    wanted: Semaphore,
    silence: Duration,
}

pub(super) struct Seat {
    _permit: OwnedSemaphorePermit,
    seats: Arc<Seats>,
}

/// Takes a request for a seat back, if nobody has heeded it.
struct Request<'a>(&'a Semaphore);

impl Drop for Request<'_> {
    fn drop(&mut self) {
        self.0.forget_permits(1);
    }
}

impl Seats {
    pub fn new(limits: Limits) -> Self {
        Self {
            free: Arc::new(Semaphore::new(
                limits.connections.get().min(Semaphore::MAX_PERMITS),
            )),
            wanted: Semaphore::new(0),
            silence: limits.client_timeout,
        }
    }

    pub async fn take(self: &Arc<Self>) -> Option<Seat> {
        let permit = match self.free.clone().try_acquire_owned() {
            Ok(permit) => permit,
            Err(_) => {
                self.wanted.add_permits(1);
                let _request = Request(&self.wanted);
                timeout(WAIT, self.free.clone().acquire_owned())
                    .await
                    .ok()?
                    .ok()?
            }
        };
        Some(Seat {
            _permit: permit,
            seats: self.clone(),
        })
    }
}

impl Seat {
    /// Ends when it has been awaited for a long silence, and another client wants the seat.
    pub async fn claimed(&self) {
        sleep(self.seats.silence).await;
        if let Ok(request) = self.seats.wanted.acquire().await {
            request.forget();
        }
    }
}
