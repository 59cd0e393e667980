//! The order to finish, and how long clients are waited for after it.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

/// While draining, for one frame or one answer.
const STEP: Duration = Duration::from_secs(3);
/// While draining, for all of them.
const LIMIT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(crate) struct Drain(watch::Sender<Option<Instant>>);

impl Drain {
    pub fn begin(&self) {
        self.0
            .send_modify(|start| _ = start.get_or_insert_with(Instant::now));
    }

    pub fn has_begun(&self) -> bool {
        self.0.borrow().is_some()
    }

    /// Whether it has gone on so long that nothing more is read.
    pub fn is_overdue(&self) -> bool {
        self.0
            .borrow()
            .is_some_and(|start| start.elapsed() > LIMIT / 2)
    }

    pub async fn begun(&self) -> Instant {
        let mut start = self.0.subscribe();
        let start = start.wait_for(Option::is_some).await.map(|start| *start);
        start.ok().flatten().expect("the sender is here")
    }

    /// Waits for a client: for `usual`, and for less while draining. `None` if it is too slow.
    pub async fn bear<T>(&self, usual: Duration, wait: impl Future<Output = T>) -> Option<T> {
        let hurried = async {
            let start = self.begun().await;
            sleep_until((Instant::now() + STEP).min(start + LIMIT)).await;
        };
        tokio::select! {
            biased;
            value = wait => Some(value),
            () = sleep(usual) => None,
            () = hurried => None,
        }
    }
}
