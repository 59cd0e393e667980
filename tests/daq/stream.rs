//! Events over TCP.

use std::io::{ErrorKind, Write};
use std::time::Duration;

use super::wire::{Wire, event_frame, frame};
use super::{events, spoiled, wait_until};
use crate::support::{KERNELS, Sample, Table, gzip};

fn ten_events() -> Sample {
    Sample::new("hcal", "--raw --count 10 --channels 100 --occupancy 1")
}

#[test]
fn the_settings_choose_the_multifit() {
    let sample = Sample::new(
        "ecal",
        "--raw --count 3 --channels 100 --set amplitude_method=multifit",
    );
    let service = sample.serve("--listen 0");
    let printed = sample
        .replay(&service, "events.raw -o answers.csv")
        .exits(0)
        .stdout;
    assert!(printed.contains("agree with run"), "{printed}");
    assert!(sample.table("answers.csv").has("jitter_error"));
}

#[test]
fn the_answers_are_what_run_gives() {
    for kernel in KERNELS
        .into_iter()
        .chain(cfg!(feature = "example").then_some("example"))
    {
        let sample = Sample::small(kernel);
        let (service, raw) = (sample.serve("--listen 0"), sample.raw_name());
        let options = format!("{raw} --clients 2 --repeat 5 -o answers.csv --json replay.json");
        let printed = sample.replay(&service, &options).exits(0).stdout;
        assert!(
            ["events/s", "p99", "agree with run"]
                .iter()
                .all(|text| printed.contains(text)),
            "{printed}"
        );
        assert!(
            sample.bytes("answers.csv") == sample.expected(raw),
            "{kernel}"
        );
        assert_eq!(sample.json("replay.json")["events"], 15);
        let metrics = service.metrics();
        assert_eq!(metrics.events("stream"), [15, 15, 0]);
        assert_eq!(metrics.sum("latency_seconds_count", "stream"), 15);
        assert_eq!(
            metrics.sum("rows_total", ""),
            5 * sample.table("answers.csv").rows.len() as u64
        );
        service.stop();
    }
}

#[test]
fn every_other_backend_serves() {
    let sample = Sample::small("ecal");
    for backend in [
        "reference",
        "fixed",
        "rtl",
        "opencl-fixed --device portable",
    ] {
        let service = sample.serve(&format!("--listen 0 --recheck 1 --backend {backend}"));
        sample.replay(&service, "events.raw").exits(0);
        service.wait_for("rechecks_total", "", 3);
        assert_eq!(service.health().0, 200);
        service.stop();
    }
}

#[test]
fn tpc_pages_are_cut_into_frames_only_where_the_settings_number_them() {
    for (settings, frames) in [("--set zs_version=2 --set orbits_per_frame=2", 3), ("", 1)] {
        let sample = Sample::new("tpc", &format!("--raw --count 3 --channels 100 {settings}"));
        if frames == 1 {
            sample.edit("config.toml", |text| {
                text.replace("first_orbit", "# first_orbit")
            });
        }
        let service = sample.serve("--listen 0");
        sample
            .replay(&service, "pages.raw --json replay.json")
            .exits(0);
        assert_eq!(sample.json("replay.json")["frames_sent"], frames);
        assert_eq!(service.metrics().events("stream"), [3, 3, 0]);

        let mut pages = sample.bytes("pages.raw");
        pages[0] = 0x77;
        sample.write("spoiled.raw", pages);
        sample.replay(&service, "spoiled.raw").exits(3);
        sample.expected("spoiled.raw --summary run.json");
        let frames = 3 + sample.json("run.json")["events"].as_u64().unwrap();
        assert_eq!(service.metrics().events("stream"), [frames, frames - 1, 1]);
    }
}

#[test]
fn damaged_events_are_answered_and_counted() {
    let sample = ten_events();
    sample.write("spoiled.raw", spoiled(&sample.bytes("events.raw")));
    let service = sample.serve("--listen 0");
    let printed = sample.replay(&service, "spoiled.raw").exits(3).stdout;
    assert!(
        printed.contains("10 = 7 intact + 3 damaged") && printed.contains("agree with run"),
        "{printed}"
    );
    assert_eq!(service.metrics().events("stream"), [10, 7, 3]);
}

#[test]
fn replay_notices_wrong_answers() {
    let sample = ten_events();
    let service = sample.serve("--listen 0");
    let printed = sample
        .replay(&service, "events.raw --set mean_time=2")
        .exits(1)
        .stdout;
    assert!(printed.contains("WRONG: line"), "{printed}");
    sample.write("run.csv", sample.expected("events.raw"));
    let replay = || {
        sample.bare(&format!(
            "replay hcal events.raw --connect {} --against run.csv",
            service.address
        ))
    };
    replay().exits(0);
    sample.edit("run.csv", |text| text + "11,1,0,0,0,0,ok,1,1\n");
    assert!(replay().exits(1).stdout.contains("line 1002 is nothing"));
}

#[test]
fn replay_keeps_to_its_rate() {
    let sample = ten_events();
    let service = sample.serve("--listen 0");
    sample
        .replay(
            &service,
            "events.raw --rate 50 --clients 3 --json replay.json",
        )
        .exits(0);
    // The tenth event is not due before this.
    assert!(sample.json("replay.json")["seconds"].as_f64().unwrap() >= 0.18);
}

#[test]
fn small_events_of_several_clients_share_a_batch() {
    let sample = ten_events();
    // The batch is full at 200 events, long before its budget is spent. One thread takes shorter batches.
    let service = sample.serve("--listen 0 --latency-budget 60min --threads 2");
    sample
        .replay(&service, "events.raw --clients 8 --repeat 20")
        .exits(0);
    let metrics = service.metrics();
    assert_eq!(
        [
            metrics.sum("device_batches_total", ""),
            metrics.sum("device_events_total", "")
        ],
        [1, 200]
    );
}

#[test]
fn a_client_that_does_not_read_is_pushed_back_and_harms_no_other() {
    let sample = ten_events();
    let (raw, service) = (
        sample.bytes("events.raw"),
        sample.serve("--listen 0 --window-bytes 50000 --client-timeout 60min"),
    );
    let (mut slow, event, mut sent) = (Wire::open(&service), events(&raw)[0], 0);
    let table = slow.ask(event).table;
    slow.0
        .set_write_timeout(Some(Duration::from_secs(1)))
        .unwrap();
    let rest = 'sending: loop {
        let mut rest = event_frame(sent, event);
        sent += 1;
        assert!(sent < 100_000, "nothing pushes back");
        while !rest.is_empty() {
            match slow.0.write(&rest) {
                Ok(count) => drop(rest.drain(..count)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break 'sending rest,
                Err(error) => panic!("{error}"),
            }
        }
    };
    assert!(service.metrics().sum("events_in_flight", "") <= 50_000 / event.len() as u64);
    sample.replay(&service, "events.raw").exits(0);

    slow.0.set_write_timeout(None).unwrap();
    for id in 0..sent {
        if id == sent - 1 {
            slow.send(&rest);
        }
        let answer = slow.answer();
        assert!(answer.id == id && answer.table == table);
    }
    service.wait_for("events_out_total", "", 1 + sent + 10);
    assert_eq!(service.metrics().sum("events_damaged_total", ""), 0);
}

#[test]
fn bad_frames_are_counted_and_cost_only_their_own_connection() {
    let sample = ten_events();
    let (raw, service) = (
        sample.bytes("events.raw"),
        sample.serve("--listen 0 --max-frame-bytes 9000"),
    );
    let (mut good, event) = (Wire::open(&service), events(&raw)[0]);
    for (raw, reason) in [
        (&[0xff; 100][..], "no FRD event"),
        (&[], "no event"),
        (&gzip(event), "gzipped"),
    ] {
        let answer = good.ask(raw);
        assert!(
            (answer.events, answer.damaged) == (1, 1) && answer.note.contains(reason),
            "{answer:?}"
        );
    }
    for (bytes, cause, text) in [
        (frame(b'?', &[0; 40]), "bad_frame", "no event frame"),
        (b"E\xff\xff\xff\xff".to_vec(), "oversized", "at most 9000"),
    ] {
        let mut bad = Wire::open(&service);
        bad.send(&[event_frame(1, event), bytes].concat());
        assert_eq!(bad.answer().id, 1);
        bad.hears(b'X', text);
        assert!(bad.read().is_none());
        service.wait_for("events_damaged_total", cause, 1);
    }
    for cut in [1, 5, 100] {
        Wire::open(&service).send(&event_frame(1, event)[..cut]);
    }
    service.wait_for("events_damaged_total", "disconnected", 3);
    assert_eq!(Table::parse(&good.ask(event).table).rows.len(), 100);
    service.wait_for("events_out_total", "", 3);
    assert_eq!(service.metrics().events("stream"), [11, 3, 8]);
}

#[test]
fn a_bad_handshake_is_told_why() {
    let sample = ten_events();
    let service = sample.serve("--listen 0");
    Wire::greeting(&service, b"PGAT\x02\0\0\0").hears(b'X', "version 2 is not known, only 1");
    Wire::greeting(&service, b"GET / HTTP/1.1\r\n\r\n").hears(b'X', "stream protocol");
    Wire::hello(&service, "hcal").hears(b'X', "JSON");
    Wire::hello(&service, r#"{"kernel": "tpc"}"#).hears(b'X', "runs hcal");
    assert_eq!(service.metrics().sum("connections_refused_total", ""), 4);
    let to = |address| {
        sample
            .bare(&format!("replay ecal events.raw --connect {address}"))
            .exits(2)
    };
    to(&service.address).says("this service runs hcal");
    to(&service.metrics_address).says("not the --listen address");
}

#[test]
fn connections_are_limited_and_the_silent_keep_nobody_out() {
    let sample = ten_events();
    let service = sample.serve("--listen 0 --max-connections 1 --client-timeout 60min");
    let _unnamed: Vec<_> = (0..20).map(|_| Wire::connect(&service)).collect();
    let _seated = Wire::open(&service);
    sample
        .replay(&service, "events.raw")
        .exits(2)
        .says("limit of 1 connections");
    drop(service);

    let service = sample.serve("--listen 0 --max-connections 1 --client-timeout 0.3");
    let mut silent = Wire::open(&service);
    let mut next = None;
    wait_until("a new client is let in", || {
        let wire = next.insert(Wire::hello(&service, r#"{"kernel": "hcal"}"#));
        wire.read().is_some_and(|(kind, _)| kind == b'W')
    });
    silent.hears(b'X', "another client needs its place");
    let mut stalling = next.unwrap();
    stalling.send(b"E");
    stalling.hears(b'X', "not finished in time");
    service.wait_for("events_damaged_total", "stalled", 1);
}

#[test]
fn sigterm_answers_all_that_was_sent_and_exits_0() {
    let sample = ten_events();
    let raw = sample.bytes("events.raw");
    // Only the drain makes these events due.
    let service = sample.serve("--listen 0 --summary summary.json --latency-budget 60min");
    let (mut wire, _idle, mut stalled) = (
        Wire::open(&service),
        Wire::open(&service),
        Wire::open(&service),
    );
    stalled.send(b"E");
    (0..)
        .zip(events(&raw))
        .for_each(|(id, event)| wire.send(&event_frame(id, event)));
    service.signal("TERM");
    assert!((0..10).all(|id| wire.answer().id == id));
    service.exits(0);
    let summary = sample.json("summary.json");
    assert_eq!(
        [
            &summary["events_in"],
            &summary["events_out"],
            &summary["events_damaged"]["stalled"]
        ],
        [11, 10, 1]
    );
}

#[test]
fn a_drain_under_load_leaves_both_sides_with_the_same_count() {
    let sample = ten_events();
    let service = sample.serve("--listen 0 --summary summary.json");
    let options = "events.raw --rate 500 --clients 4 --duration 10min --json replay.json";
    let mut replay = sample.replay(&service, options).spawn();
    wait_until("events flow", || {
        service.metrics().sum("events_out_total", "") > 20
    });
    service.stop();
    assert_eq!(replay.wait().unwrap().code(), Some(4));
    let (summary, report) = (sample.json("summary.json"), sample.json("replay.json"));
    assert_eq!(
        [&summary["events_in"], &summary["events_out"]],
        [&report["events"]; 2]
    );
}

#[test]
fn answers_in_arrow_have_the_columns_and_values_of_run() {
    use arrow_array::{cast::AsArray, types::Float64Type};

    let sample = ten_events();
    let (service, raw) = (sample.serve("--listen 0"), sample.bytes("events.raw"));
    Wire::hello(&service, r#"{"kernel": "hcal", "answers": "xml"}"#)
        .hears(b'X', r#""csv" or "arrow""#);
    let mut wire = Wire::hello(&service, r#"{"kernel": "hcal", "answers": "arrow"}"#);
    wire.hears(b'W', r#""answers":"arrow""#);
    let (expected, mut energies) = (
        sample.command("run", "events.raw").exits(0).table(),
        Vec::new(),
    );
    for event in events(&raw) {
        wire.send(&event_frame(1, event));
        // The head has 28 bytes, and an intact event has no note.
        let (_, body) = wire.read().unwrap();
        for batch in arrow_ipc::reader::StreamReader::try_new(&body[28..], None)
            .unwrap()
            .map(Result::unwrap)
        {
            assert!(
                batch
                    .schema()
                    .fields()
                    .iter()
                    .all(|field| expected.has(field.name()))
            );
            assert_eq!(batch.num_columns(), expected.rows[0].len());
            energies.extend(
                batch["energy"]
                    .as_primitive::<Float64Type>()
                    .values()
                    .iter()
                    .map(|&energy| energy as f32),
            );
        }
    }
    let parsed = expected
        .column("energy")
        .into_iter()
        .map(|text| text.parse::<f32>().unwrap());
    assert_eq!(energies, Vec::from_iter(parsed));
    drop(wire);
    service.stop();
}
