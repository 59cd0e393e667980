//! The books through kills, many clients, disconnects and a full disk, all at once.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::wire::{Wire, event_frame};
use super::{Running, WATCH, events, faults, spoiled, wait_until};
use crate::support::Sample;

const KILLS: u64 = 50;
const FILES_PER_KILL: u64 = 3;
/// In the file that is played and delivered.
const EVENTS: u64 = 100;
const DAMAGED: u64 = 3;

/// Sums over the replays.
#[derive(Default)]
struct Played {
    events: u64,
    damaged: u64,
    resent: u64,
}

/// Sets a flag when it is dropped, as it is by a failed assertion too.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

fn play_until(is_over: &AtomicBool, sample: &Sample, address: &str) -> Played {
    let mut played = Played::default();
    while !is_over.load(Relaxed) {
        let options = "--clients 32 --repeat 30 --rate 2000 --reconnect 60 --json replay.json";
        let replay =
            format!("replay hcal spoiled.raw --connect {address} --against run.csv {options}");
        sample.bare(&replay).exits(3);
        let report = sample.json("replay.json");
        let count = |key: &str| report[key].as_u64().unwrap();
        assert_eq!(
            [count("events"), count("events_damaged")],
            [30 * EVENTS, 30 * DAMAGED]
        );
        played.events += count("events");
        played.damaged += count("events_damaged");
        played.resent += count("frames_resent");
    }
    played
}

#[test]
fn every_event_is_accounted_for_through_fifty_kills() {
    let sample = Sample::new("hcal", &format!("--raw --count {EVENTS} --channels 200"));
    let (intact, disk) = (sample.bytes("events.raw"), faults(&sample, "disk", &[]));
    sample.write("spoiled.raw", spoiled(&intact));
    sample.write("run.csv", sample.expected("spoiled.raw"));
    let start = |address: &str| {
        let mut command = sample.service(&format!("{WATCH} --listen {address}"));
        command.0.env("LD_PRELOAD", &disk);
        Running::start(command, &sample)
    };
    // Results are taken away as they appear, so one that is done again shows.
    let mut collected = BTreeSet::new();
    let mut collect = || {
        let names = sample
            .path("results")
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().file_name());
        for name in names
            .map(|name| name.into_string().unwrap())
            .filter(|name| !name.starts_with('.'))
        {
            assert!(
                sample.collect(&name) == sample.bytes("run.csv"),
                "{name} is not whole"
            );
            assert!(collected.insert(name.clone()), "{name} is done twice");
        }
        collected.len() as u64
    };
    // On a loopback address of its own, no other test can take the port between two services.
    let mut service = start("127.0.0.80:0");
    let (address, is_over, mut dice) = (
        service.address.clone(),
        AtomicBool::new(false),
        ChaCha8Rng::seed_from_u64(1),
    );
    let (service, played) = std::thread::scope(|scope| {
        let (player, ending) = (
            scope.spawn(|| play_until(&is_over, &sample, &address)),
            Ending(&is_over),
        );
        for kill in 0..KILLS {
            let frame = event_frame(0, events(&intact)[0]);
            Wire::open(&service).send(&frame[..dice.random_range(1..frame.len())]);
            service.wait_for("events_damaged_total", "disconnected", kill + 1);
            for file in 0..FILES_PER_KILL {
                sample.deliver(&format!("{kill}_{file}.raw"), sample.bytes("spoiled.raw"));
            }
            std::thread::sleep(Duration::from_micros(dice.random_range(0..100_000)));
            if dice.random_bool(0.3) {
                sample.write("full", "");
            } else if sample.path("full").exists() {
                sample.remove("full");
            }
            std::thread::sleep(Duration::from_micros(dice.random_range(0..100_000)));
            drop(service);
            collect();
            service = start(&address);
        }
        drop(ending);
        (service, player.join().unwrap())
    });
    _ = std::fs::remove_file(sample.path("full"));
    let files = KILLS * FILES_PER_KILL;
    wait_until("every file is done", || collect() == files);

    let metrics = service.metrics();
    assert_eq!(
        metrics.events("files"),
        [EVENTS, EVENTS - DAMAGED, DAMAGED].map(|count| files * count)
    );
    let ([events_in, out, damaged], killed) = (
        metrics.events("stream"),
        metrics.sum("events_damaged_total", "killed"),
    );
    eprintln!(
        "{files} files; stream: {events_in} in = {out} out + {damaged} damaged, {killed} of them by kills; \
         the clients had {} events answered and sent {} frames again",
        played.events, played.resent
    );
    assert_eq!(events_in, out + damaged);
    assert!(
        played.resent > 0 && service.log().contains("No space left"),
        "the test was too kind"
    );
    // The service's books against the clients': only what was sent again can have come in twice.
    assert!((0..=played.resent).contains(&(events_in - KILLS - played.events)));
    assert!(out + killed >= played.events - played.damaged && damaged >= played.damaged + KILLS);
    service.stop();
}
