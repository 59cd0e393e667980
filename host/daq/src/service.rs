//! Starts the service's threads, and ends them in order.

use std::net::TcpListener;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::Scope;

use pulsegate_engine::{Error, Kernel, Result, known_answer_test};
use pulsegate_formats::Files;
use sd_notify::NotifyState;
use tokio::runtime::Runtime;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing::{error, info};

use crate::accounts::Books;
use crate::conditions::{self, Edition, Editions};
use crate::device::{Device, Handles};
use crate::drain::Drain;
use crate::intake::Intake;
use crate::monitor::{self, Concern, Monitor};
use crate::queue::Queue;
use crate::watch::{self, Ledger, Watcher};
use crate::{Account, Address, Service, recheck, stream};

/// Where a service that has passed its tests can be reached. A port of 0 has become a real one.
#[derive(Clone, Copy, Debug)]
pub struct Ready {
    pub listen: Option<Address>,
    pub metrics: Option<Address>,
}

/// A service that has been given its conditions.
struct Running<K: Kernel> {
    intake: Arc<Intake<K>>,
    /// Why it cannot go on.
    failure: OnceLock<Error>,
}

/// What is taken before the slow tests, so that a second service is refused at once.
struct Doors {
    ledger: Option<Ledger>,
    listener: Option<tokio::net::TcpListener>,
    metrics: Option<tokio::net::TcpListener>,
    /// Terminate, interrupt and hang up.
    signals: [Signal; 3],
}

impl Service {
    /// Serves until SIGTERM or SIGINT, and drains. `announce` is called when data can be taken.
    pub fn run<K: Kernel>(self, announce: impl FnOnce(Ready)) -> Result<Account> {
        self.validate()?;
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        self.job
            .threads
            .inspect(|threads| _ = runtime.worker_threads(threads.get()));
        let runtime = runtime.enable_all().build().map_err(Error::refused)?;
        let settings = self.job.settings()?;
        let books = Arc::new(Books::default());
        let doors = Doors::open(&self, K::NAME, &books, &runtime)?;
        let monitor = Arc::new(Monitor::new(books.clone()));
        let intake = Arc::new(Intake::<K> {
            editions: Editions::new(Edition::read(1, &self, &settings)?),
            queue: Queue::new(monitor.queue_depth.clone()),
            cut: K::Detector::cut(&K::reading(&settings)),
            service: self,
            settings,
            books,
            monitor,
            drain: Drain::default(),
        });
        let running = Running {
            intake: intake.clone(),
            failure: OnceLock::new(),
        };
        let (service, working) = (&intake.service, AtomicUsize::new(0));
        intake.editions.newest().announce(service);
        known_answer_test::<K>(service.backend, &service.job.backend_options)?;
        std::thread::scope(|scope| {
            let served = (running.start_devices(scope, &working))
                .and_then(|()| running.serve(scope, doors, &runtime, announce));
            intake.queue.close(Error::stopped("the service has ended"));
            served
        })?;
        runtime.shutdown_background();
        let account = intake.books.account(K::NAME, service.backend);
        let total = &account.total;
        info!(
            events_in = total.events_in,
            events_out = total.events_out,
            events_damaged = total.events_damaged(),
            "the service has ended"
        );
        running.failure.get().cloned().map_or(Ok(account), Err)
    }
}

impl Doors {
    fn open(
        service: &Service,
        kernel: &'static str,
        books: &Books,
        runtime: &Runtime,
    ) -> Result<Self> {
        let _inside = runtime.enter();
        let hear = |kind| signal(kind).map_err(Error::refused);
        let signals = [
            hear(SignalKind::terminate())?,
            hear(SignalKind::interrupt())?,
            hear(SignalKind::hangup())?,
        ];
        let ledger = service.folders.as_ref().map(|folders| {
            watch::prepare(folders).and_then(|()| Ledger::open(folders, kernel, books))
        });
        let ledger = ledger.transpose()?;
        let state = service.state_folder().filter(|_| service.listen.is_some());
        state
            .map(|folder| books.resume(folder, kernel))
            .transpose()?;
        let bind = |address: Address| {
            let listener = TcpListener::bind(address.0).and_then(|listener| {
                listener.set_nonblocking(true)?;
                tokio::net::TcpListener::from_std(listener)
            });
            listener.map_err(|error| Error::refused(format!("cannot listen on {address}: {error}")))
        };
        Ok(Self {
            ledger,
            listener: service.listen.map(bind).transpose()?,
            metrics: service.metrics.map(bind).transpose()?,
            signals,
        })
    }
}

impl<K: Kernel> Running<K> {
    /// Runs a thread without which the service ends.
    fn essential<'s>(
        &'s self,
        scope: &'s Scope<'s, '_>,
        work: impl FnOnce() -> Result<()> + Send + 's,
    ) -> std::thread::ScopedJoinHandle<'s, ()> {
        scope.spawn(move || {
            let ended = catch_unwind(AssertUnwindSafe(work));
            if let Err(error) = ended.unwrap_or_else(|_| Err(Error::stopped("a thread panicked"))) {
                let error = Error::stopped(error);
                error!(%error, "the service cannot go on");
                self.intake
                    .queue
                    .close(self.failure.get_or_init(|| error).clone());
                self.intake.drain.begin();
            }
        })
    }

    /// One after the other, so that they share a compiled program.
    fn start_devices<'s>(
        &'s self,
        scope: &'s Scope<'s, '_>,
        working: &'s AtomicUsize,
    ) -> Result<()> {
        let (samples, drawn) = mpsc::sync_channel(recheck::BACKLOG);
        let intake = &*self.intake;
        let (service, settings, monitor) = (&intake.service, &intake.settings, &*intake.monitor);
        let job = &service.job;
        let alone = job.pool_of(Some(NonZeroUsize::MIN))?;
        self.essential(scope, move || {
            alone.install(|| recheck::audit::<K>(service, settings, monitor, drawn))
        });
        for index in 0..service.devices.len().max(1) {
            let pool = job.pool_of(job.threads)?;
            let (samples, (tell, told)) = (samples.clone(), mpsc::channel());
            let work = move || {
                let handles = Handles {
                    editions: &intake.editions,
                    queue: &intake.queue,
                    monitor,
                };
                let device = Device::open(service, settings, handles, index, samples);
                _ = tell.send(device.as_ref().map(|_| ()).map_err(Error::clone));
                let lost = device.ok().and_then(|device| device.work().err());
                lost.filter(|_| working.fetch_sub(1, Relaxed) == 1)
                    .map_or(Ok(()), Err)
            };
            working.fetch_add(1, Relaxed);
            self.essential(scope, move || pool.install(work));
            told.recv()
                .map_err(|_| Error::stopped("the backend panicked"))??;
        }
        Ok(())
    }

    fn serve<'s>(
        &'s self,
        scope: &'s Scope<'s, '_>,
        doors: Doors,
        runtime: &Runtime,
        announce: impl FnOnce(Ready),
    ) -> Result<()> {
        let (service, intake) = (&self.intake.service, &*self.intake);
        let address = |listener: &tokio::net::TcpListener| listener.local_addr().ok().map(Address);
        let ready = Ready {
            listen: doors.listener.as_ref().and_then(address),
            metrics: doors.metrics.as_ref().and_then(address),
        };
        let (reload, reloads) = mpsc::sync_channel(1);
        let (settings, editions) = (&intake.settings, &intake.editions);
        self.essential(scope, || {
            conditions::follow(service, settings, editions, &intake.monitor, reloads);
            Ok(())
        });
        let watcher = service.folders.as_ref().zip(doors.ledger);
        let watcher = watcher.map(|(folders, ledger)| {
            self.essential(scope, move || {
                Watcher::new(folders, ledger, intake).map(Watcher::run)
            })
        });
        if let Some(listener) = doors.metrics {
            let token = service
                .token
                .clone()
                .filter(|_| !ready.metrics.is_some_and(Address::is_loopback));
            runtime.spawn(monitor::serve(listener, self.intake.monitor.clone(), token));
        }
        let clients = (doors.listener)
            .map(|listener| runtime.spawn(stream::serve(listener, self.intake.clone())));
        info!(kernel = K::NAME, backend = %service.backend, "the service is ready");
        announce(ready);
        _ = sd_notify::notify(&[NotifyState::Ready]);

        runtime.block_on(self.obey(doors.signals, reload));
        info!("draining");
        _ = sd_notify::notify(&[NotifyState::Stopping]);
        (self.intake.monitor.health).note(Concern::Draining, "the service is draining".into());
        self.intake.drain.begin();
        self.intake.queue.hurry();
        let served = clients.map(|clients| runtime.block_on(clients));
        watcher.map(|watcher| watcher.join());
        served.transpose().map(drop).map_err(Error::stopped)
    }

    /// Until the service is to end.
    async fn obey(
        &self,
        [mut terminate, mut interrupt, mut hang_up]: [Signal; 3],
        reload: mpsc::SyncSender<()>,
    ) {
        loop {
            tokio::select! {
                _ = terminate.recv() => return,
                _ = interrupt.recv() => return,
                _ = self.intake.drain.begun() => return,
                _ = hang_up.recv() => {
                    if self.intake.monitor.health.clear(Concern::Mismatch) {
                        info!("the mismatch alarm is acknowledged");
                    }
                    _ = reload.try_send(());
                }
            }
        }
    }
}
