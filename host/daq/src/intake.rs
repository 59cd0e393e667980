//! What a sender of events, a client or the watched folder, is given.

use std::sync::Arc;

use pulsegate_engine::Kernel;
use pulsegate_formats::Cut;

use crate::accounts::Books;
use crate::conditions::Editions;
use crate::drain::Drain;
use crate::monitor::Monitor;
use crate::options::Service;
use crate::queue::Queue;

pub(crate) struct Intake<K: Kernel> {
    pub service: Service,
    pub settings: K::Settings,
    pub cut: Cut,
    pub editions: Editions<K>,
    pub queue: Queue<K>,
    pub books: Arc<Books>,
    pub monitor: Arc<Monitor>,
    pub drain: Drain,
}
