//! The watched folder.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use super::{Running, WATCH, faults, spoiled, wait_until};
use crate::support::{KERNELS, Sample, gzip};

fn ten_events() -> Sample {
    Sample::new("hcal", "--raw --count 10 --channels 100")
}

#[test]
fn each_file_gives_what_run_gives() {
    for kernel in KERNELS {
        for (backend, format) in [("float", "csv"), ("fixed", "parquet")] {
            let sample = Sample::small(kernel);
            let raw = sample.bytes(sample.raw_name());
            sample.expected(&format!(
                "{} --backend {backend} -o run.{format}",
                sample.raw_name()
            ));
            let deliver = |name: &str, bytes: &[u8]| {
                if kernel == "ecal" {
                    sample.deliver(&format!("{name}.times.csv"), sample.bytes("events.csv"));
                }
                sample.deliver(&format!("{name}.raw"), bytes);
            };
            deliver("before", &raw);
            let service = sample.serve(&format!(
                "{WATCH} --backend {backend} --format {format} --recheck 1"
            ));
            deliver("run1.ls2 zipped", &gzip(&raw));
            for name in ["before", "run1.ls2 zipped"] {
                let found = sample.collect(&format!("{name}.{format}"));
                assert!(
                    found == sample.bytes(&format!("run.{format}")),
                    "{kernel} {name}.{format}"
                );
            }
            assert_eq!(service.metrics().events("files"), [6, 6, 0]);
            service.wait_for("rechecks_total", "", 6);
            assert_eq!(service.health(), (200, "ok\n".into()));
            service.stop();
            assert!(sample.bytes("incoming/before.raw") == raw);
        }
    }
}

#[test]
fn damaged_events_are_counted_and_the_rest_is_what_run_gives() {
    let sample = ten_events();
    sample.write("spoiled.raw", spoiled(&sample.bytes("events.raw")));
    let service = sample.serve(&format!("{WATCH} --summary service.json"));
    sample.deliver("a.raw", sample.bytes("spoiled.raw"));
    assert!(sample.collect("a.csv") == sample.expected("spoiled.raw --summary run.json"));
    let metrics = service.metrics();
    assert_eq!(metrics.events("files"), [10, 7, 3]);
    for cause in ["event_header", "truncated"] {
        assert_eq!(metrics.sum("events_damaged_total", cause), 1);
    }
    service.stop();
    let (ours, theirs) = (sample.json("service.json"), sample.json("run.json"));
    for key in ["items", "damaged", "backend"] {
        assert_eq!(ours[key], theirs[key]);
    }
    assert_eq!(ours["status"]["ok"], theirs["status"]["ok"]);
}

#[test]
fn a_file_that_cannot_be_read_is_recorded_once_and_the_service_goes_on() {
    let sample = ten_events();
    let service = sample.serve(WATCH);
    sample.deliver("noise.raw", [0xff; 5000]);
    fs::create_dir(sample.path("incoming/folder.raw")).unwrap();
    std::os::unix::fs::symlink("nowhere", sample.path("incoming/link.raw")).unwrap();
    fs::create_dir(sample.path("results/taken.csv")).unwrap();
    sample.deliver("taken.raw", sample.bytes("events.raw"));
    fs::write(
        sample.path("incoming").join(OsStr::from_bytes(b"\xff.raw")),
        "",
    )
    .unwrap();
    sample.deliver("not_yet.raw.tmp", "");
    for (name, reason) in [
        ("noise", "no FRD event"),
        ("folder", "not a regular file"),
        ("link", "No such file"),
        ("taken", "is a folder"),
    ] {
        let note = String::from_utf8(sample.collect(&format!("{name}.failed"))).unwrap();
        assert!(note.contains(reason), "{note}");
    }
    service.wait_for("files_total", "failed", 5);
    assert!(
        sample
            .text("results/.pulsegate/ledger.jsonl")
            .contains("not UTF-8")
    );
    drop(service);

    let service = sample.serve(WATCH);
    sample.deliver("noise.raw", sample.bytes("events.raw"));
    assert!(sample.collect("noise.csv") == sample.expected("events.raw"));
    assert_eq!(service.metrics().sum("files_total", ""), 6);
    service.stop();
}

#[test]
fn a_restart_does_no_finished_file_again_but_a_new_file_of_its_name() {
    let sample = ten_events();
    let service = sample.serve(WATCH);
    sample.deliver("a.raw", sample.bytes("events.raw"));
    sample.collect("a.csv");
    drop(service);

    let service = sample.serve(WATCH);
    sample.deliver("b.raw", sample.bytes("events.raw"));
    sample.collect("b.csv");
    assert!(!sample.path("results/a.csv").exists());
    assert_eq!(service.metrics().events("files"), [20, 20, 0]);
    sample.write("spoiled.raw", spoiled(&sample.bytes("events.raw")));
    sample.deliver("a.raw", sample.bytes("spoiled.raw"));
    assert!(sample.collect("a.csv") == sample.expected("spoiled.raw"));
    service.stop();
}

#[test]
fn a_kill_on_either_side_of_the_ledgers_line_gives_the_result_once() {
    let (sample, ledger) = (ten_events(), "results/.pulsegate/ledger.jsonl");
    let service = sample.serve(WATCH);
    sample.deliver("a.raw", sample.bytes("events.raw"));
    let result = sample.collect("a.csv");
    drop(service);
    let line = sample.text(ledger);
    for (kept, draft) in [(line.len(), &result[..]), (line.len() / 2, b"stale")] {
        sample.write(ledger, &line[..kept]);
        sample.write("results/.pulsegate/staging/1.csv", draft);
        let service = sample.serve(WATCH);
        assert!(sample.collect("a.csv") == result);
        assert_eq!(service.metrics().events("files"), [10, 10, 0]);
        assert_eq!(sample.text(ledger).lines().count(), 1);
    }
    sample.write(ledger, format!("{{}}\n{line}"));
    sample
        .service(WATCH)
        .exits(2)
        .says("ledger.jsonl, line 1: is damaged");
}

#[test]
fn files_wait_while_the_disk_is_full_or_the_ledger_is_gone() {
    let sample = ten_events();
    let mut command = sample.service(WATCH);
    command.0.env("LD_PRELOAD", faults(&sample, "disk", &[]));
    let service = Running::start(command, &sample);
    sample.write("full", "");
    sample.deliver("a.raw", sample.bytes("events.raw"));
    wait_until("the alarm is up", || service.health().0 == 503);
    assert!(service.health().1.contains("No space left"));
    assert_eq!(service.metrics().events("files"), [0; 3]);
    assert!(!sample.path("results/a.csv").exists());

    sample.remove("full");
    assert!(sample.collect("a.csv") == sample.expected("events.raw"));
    assert_eq!(service.metrics().events("files"), [10, 10, 0]);
    wait_until("the alarm is down", || service.health().0 == 200);

    sample.remove("results/.pulsegate/ledger.jsonl");
    sample.deliver("b.raw", sample.bytes("events.raw"));
    wait_until("the ledger is missed", || {
        service.health().1.contains("has been removed")
    });
    service.stop();
}

#[test]
fn an_output_folder_has_one_service_and_one_kernel() {
    let sample = ten_events();
    let service = sample.serve(WATCH);
    sample
        .service(WATCH)
        .exits(2)
        .says("in use by another service");
    let other = sample.serve("--watch incoming --output-dir elsewhere");
    sample.deliver("a.raw", sample.bytes("events.raw"));
    other.wait_for("files_total", "done", 1);
    other.stop();
    assert!(sample.collect("a.csv") == sample.bytes("elsewhere/a.csv"));
    service.stop();
    sample
        .bare(&format!("serve tpc {WATCH}"))
        .exits(2)
        .says("this output folder is hcal's");
}

#[test]
fn ecal_times_that_come_late_give_the_file_again() {
    let sample = Sample::small("ecal");
    let service = sample.serve(WATCH);
    sample.deliver("a.raw", sample.bytes("events.raw"));
    let timeless = sample
        .bare("run ecal events.raw --conditions conditions")
        .exits(3)
        .stdout;
    assert!(sample.collect("a.csv") == timeless.as_bytes());
    sample.deliver("a.times.csv", "event,time\n1,soon\n");
    assert!(
        String::from_utf8(sample.collect("a.failed"))
            .unwrap()
            .contains("a.times.csv, line 2")
    );
    sample.deliver("a.times.csv", sample.bytes("events.csv"));
    assert!(sample.collect("a.csv") == sample.expected("events.raw"));
    service.stop();
}

#[test]
fn a_service_goes_on_from_the_first_releases_state() {
    let sample = Sample::released("hcal");
    let command = sample.bare("serve --service service.toml --metrics 0");
    let service = super::Running::start(command, &sample);
    assert_eq!(service.metrics().events("files"), [3, 3, 0]);
    assert_eq!(service.metrics().events("stream"), [3, 3, 0]);
    sample.deliver("second.raw", sample.bytes("events.raw"));
    service.wait_for("files_total", "done", 2);
    service.stop();
    assert_eq!(
        sample.text("service/second.csv"),
        sample.text("service/first.csv")
    );
}

#[test]
fn damage_that_a_card_finds_is_counted_like_the_hosts() {
    let sample = ten_events();
    let mut events = crate::containers::write::events(&sample.bytes("events.raw"));
    events[3].fragments[0][100] ^= 1;
    sample.write(
        "spoiled.raw",
        spoiled(&crate::containers::write::frd(&events)),
    );
    sample.write("card.toml", crate::card::SMALL_CARD);
    let [ours, theirs] = ["rtl", "fixed"].map(|backend| {
        let service = sample.serve(&format!(
            "{WATCH} --backend {backend} --card card.toml --recheck 1 --summary service.json"
        ));
        sample.deliver("a.raw", sample.bytes("spoiled.raw"));
        let hits = sample.collect("a.csv");
        service.stop();
        for folder in ["incoming", "results"] {
            fs::remove_dir_all(sample.path(folder)).unwrap();
        }
        let mut account = sample.json("service.json");
        account["backend"].take();
        (String::from_utf8(hits).unwrap(), account)
    });
    assert_eq!(ours, theirs);
    assert_eq!(ours.1["events_damaged"]["card_checksum"], 2);
}
