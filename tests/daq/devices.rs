//! Devices that are lost or give wrong results, on PoCL.

use super::wire::{Wire, event_frame};
use super::{Running, WATCH, faults, wait_until};
use crate::support::{Pulsegate, Sample};

fn on_card(sample: &Sample, options: &str) -> Pulsegate {
    let kind = if sample.kernel == "tpc" {
        "fixed"
    } else {
        "float"
    };
    let mut command = sample.service(&format!(
        "--listen 0 --backend opencl-{kind} --device portable {options}"
    ));
    command.0.env(
        "OPENCL_DYLIB_PATH",
        faults(sample, "card", &["-l:libOpenCL.so.1"]),
    );
    command
}

#[test]
fn a_device_that_fails_the_known_answer_test_is_never_used() {
    let sample = Sample::small("ecal");
    sample.write("spoil", "");
    assert_eq!(
        on_card(&sample, "")
            .exits(2)
            .says("fails the known-answer test")
            .stdout,
        ""
    );
}

#[test]
fn a_mismatch_raises_an_alarm_and_saves_the_event_for_replay() {
    let sample = Sample::small("ecal");
    let service = Running::start(on_card(&sample, &format!("{WATCH} --recheck 0.5")), &sample);
    sample.replay(&service, "events.raw --repeat 2").exits(0);
    service.wait_for("rechecks_total", "", 3);
    assert_eq!(service.health().0, 200);

    sample.write("spoil", "");
    sample.replay(&service, "events.raw").exits(1);
    sample.deliver("a.times.csv", sample.bytes("events.csv"));
    sample.deliver("a.raw", sample.bytes("events.raw"));
    sample.collect("a.csv");
    service.wait_for("recheck_mismatches_total", "", 3);
    let (status, report) = service.health();
    assert!(
        status == 503 && report.contains("event 2: detid"),
        "{report}"
    );
    assert!(service.log().contains("alarm"));

    sample.remove("spoil");
    let saved = sample
        .path("results/mismatches")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let saved: Vec<_> = saved
        .filter(|path| path.extension().unwrap() == "raw")
        .collect();
    assert_eq!(saved.len(), 3);
    for raw in saved {
        let replay = |side| {
            let replay = sample.bare(&format!("replay ecal --connect {}", service.address));
            replay
                .option("--against", raw.with_extension(side))
                .args([&raw])
        };
        assert!(replay("cpu.csv").exits(0).stdout.contains("1 = 1 intact"));
        replay("device.csv").exits(1);
    }
    service.signal("HUP");
    wait_until("the alarm is acknowledged", || service.health().0 == 200);
}

#[test]
fn a_lost_device_falls_back_to_the_cpu_if_so_configured() {
    let sample = Sample::small("ecal");
    let service = Running::start(on_card(&sample, "--fallback cpu"), &sample);
    sample.write("lose", "");
    sample.replay(&service, "events.raw --repeat 3").exits(0);
    assert_eq!(service.metrics().sum("device_state", "fallback"), 1);
    let (status, report) = service.health();
    assert!(
        status == 200 && report.contains("the CPU has taken over"),
        "{report}"
    );
    service.stop();
}

#[test]
fn devices_share_the_work_and_the_last_one_lost_ends_the_service() {
    let sample = Sample::small("ecal");
    let options = format!("--device portable {WATCH}");
    let service = Running::start(on_card(&sample, &options), &sample);
    wait_until("both devices have worked", || {
        sample
            .replay(&service, "events.raw --repeat 20 --rate 200")
            .exits(0);
        ["\"0\"", "\"1\""]
            .iter()
            .all(|device| service.metrics().sum("device_events_total", device) > 0)
    });
    sample.write("lose", "");
    sample.replay(&service, "events.raw --repeat 3").exits(0);
    assert_eq!(service.metrics().sum("device_state", "lost"), 1);

    sample.write("lose", "");
    sample.deliver("a.times.csv", sample.bytes("events.csv"));
    sample.deliver("a.raw", sample.bytes("events.raw"));
    service.exits(4);
    assert!(!sample.path("results/a.csv").exists() && !sample.path("results/a.failed").exists());

    let service = Running::start(on_card(&sample, WATCH), &sample);
    assert!(sample.collect("a.csv") == sample.expected("events.raw"));
    sample.write("lose", "");
    sample
        .replay(&service, "events.raw")
        .exits(4)
        .says("was lost");
    service.exits(4);
}

#[test]
fn an_event_that_the_device_refuses_costs_no_other_of_its_batch() {
    let sample = Sample::new("tpc", "--raw --count 1 --channels 2000 --occupancy 0.5");
    let sparse = Sample::new("tpc", "--raw --count 1 --channels 100");
    sample.write("small", "");
    let service = Running::start(on_card(&sample, "--latency-budget 60min"), &sample);
    let mut wires = [&sparse, &sample].map(|sample| {
        let mut wire = Wire::hello(&service, r#"{"kernel": "tpc"}"#);
        wire.hears(b'W', "tpc");
        wire.send(&event_frame(0, &sample.bytes("pages.raw")));
        wait_until("it has come in", || {
            service.metrics().sum("events_in_total", "") > 0
        });
        wire
    });
    let [short, long] = wires.each_mut().map(Wire::answer);
    assert!(short.table.lines().count() > 1, "{short:?}");
    assert!(
        long.damaged == 1 && long.note.contains("has room for"),
        "{}",
        long.note
    );
    service.wait_for("events_damaged_total", "backend", 1);
}
