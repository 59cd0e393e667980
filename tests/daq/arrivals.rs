//! However a file gets into the watched folder, it is done whole and once, and replaces nothing.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::{WATCH, events, spoiled, wait_until};
use crate::containers::write::{self, Packing};
use crate::support::{Sample, gzip};

fn ten_events() -> Sample {
    Sample::new("hcal", "--raw --count 10 --channels 100")
}

fn ledger(sample: &Sample) -> Vec<Value> {
    let text = sample.text("results/.pulsegate/ledger.jsonl");
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn containers_are_taken_and_replayed_like_any_raw_file() {
    let sample = ten_events();
    let events = write::events(&sample.bytes("events.raw"));
    let service = sample.serve(&format!("{WATCH} --listen 0"));
    for (name, bytes) in [
        ("a.root", write::edm(&events, Packing::Xz).bytes()),
        ("b.root.gz", gzip(&write::local_run(&events).bytes())),
        (
            "c.dat",
            write::streamer(&events, Packing::Zstandard).concat(),
        ),
    ] {
        sample.write(name, &bytes);
        sample.deliver(name, &bytes);
        assert!(
            sample.collect(&format!("{}.csv", &name[..1])) == sample.expected(name),
            "{name}"
        );
        sample.replay(&service, name).exits(0);
    }
    assert_eq!(service.metrics().events(""), [60, 60, 0]);
    service.stop();

    let (sample, pages) = crate::containers::frames::sample(0.002);
    sample.write(
        "d.tf",
        crate::containers::frames::time_frames(&pages).concat(),
    );
    let service = sample.serve(&format!("{WATCH} --listen 0"));
    sample.deliver("d.tf", sample.bytes("d.tf"));
    assert!(sample.collect("d.csv") == sample.expected("d.tf"));
    sample.replay(&service, "d.tf").exits(0);
    service.stop();
}

#[test]
fn a_file_that_is_written_in_place_is_done_when_it_is_whole() {
    let sample = ten_events();
    let (raw, service) = (sample.bytes("events.raw"), sample.serve(WATCH));
    let (bare, zipped) = (events(&raw).concat(), gzip(&raw));
    // The first writer keeps its file open, and pauses between two events. The others close theirs.
    let files = [
        ("held.raw", &bare, events(&raw)[0].len()),
        ("plain.raw", &raw, raw.len() / 2),
        ("zipped.raw.gz", &zipped, zipped.len() / 2),
        ("empty.raw", &raw, 0),
    ];
    let append = |name: &str, bytes: &[u8]| {
        let file = File::options()
            .create(true)
            .append(true)
            .open(sample.path(&format!("incoming/{name}")));
        file.and_then(|mut file| file.write_all(bytes).map(|()| file))
            .unwrap()
    };
    let [held, others @ ..] = files.map(|(name, bytes, pause)| append(name, &bytes[..pause]));
    drop(others);
    std::thread::sleep(Duration::from_secs(3));
    files
        .iter()
        .for_each(|(name, bytes, pause)| drop(append(name, &bytes[*pause..])));
    drop(held);
    for name in ["held", "plain", "zipped", "empty"] {
        assert!(
            sample.collect(&format!("{name}.csv")) == sample.expected("events.raw"),
            "{name}"
        );
    }
    service.wait_for("files_total", "", 4);
    assert_eq!(service.metrics().events("files"), [40, 40, 0]);
    service.stop();
}

#[test]
fn a_renamed_file_counts_once_and_a_copy_or_a_touched_one_is_new() {
    let sample = ten_events();
    let path = |name: &str| sample.path(&format!("incoming/{name}"));
    let service = sample.serve(WATCH);
    sample.deliver("a.raw", sample.bytes("events.raw"));
    sample.deliver("notes.txt", "");
    sample.collect("a.csv");
    fs::rename(path("a.raw"), path("b.raw")).unwrap();
    service.wait_for("files_skipped_total", "renamed", 1);
    service.wait_for("files_skipped_total", "ending", 1);
    assert!(service.log().contains("notes.txt"));
    drop(service);

    fs::rename(path("b.raw"), path("c.dat")).unwrap();
    let service = sample.serve(WATCH);
    service.wait_for("files_skipped_total", "renamed", 1);
    assert_eq!(service.metrics().events("files"), [10, 10, 0]);
    sample.deliver("copy.raw", sample.bytes("events.raw"));
    service.wait_for("files_total", "done", 2);
    File::open(path("copy.raw"))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    service.wait_for("files_total", "done", 3);
    service.stop();
    let outputs = Vec::from_iter(
        ledger(&sample)
            .into_iter()
            .map(|line| line["output"].clone()),
    );
    assert_eq!(outputs, ["a.csv", "copy.csv", "copy.csv"]);
}

#[test]
fn no_result_is_replaced_by_other_events() {
    let sample = ten_events();
    let raw = sample.bytes("events.raw");
    sample.write("results/a.3.csv", "mine");
    let service = sample.serve(WATCH);
    let deliveries = [
        ("a.raw", "a.csv"),
        ("a.raw", "a.2.csv"),
        ("a.dat", "a.4.csv"),
    ];
    for ((name, output), event) in deliveries.into_iter().zip(events(&raw)) {
        sample.write(output, event);
        sample.deliver(name, event);
        wait_until(output, || {
            sample.path(&format!("results/{output}")).exists()
        });
    }
    service.stop();
    for (_, output) in deliveries {
        assert!(
            sample.bytes(&format!("results/{output}")) == sample.expected(output),
            "{output}"
        );
    }
    assert_eq!(sample.text("results/a.3.csv"), "mine");
}

#[test]
fn a_file_that_kills_the_service_is_set_aside() {
    let sample = Sample::new("hcal", "--raw --count 40");
    sample.deliver("deadly.raw", sample.bytes("events.raw").repeat(20));
    let attempts = || {
        sample
            .path("results/.pulsegate/attempts")
            .read_dir()
            .map_or(0, Iterator::count)
    };
    for deaths in 1..=3 {
        let _killed = sample.serve(&format!(
            "{WATCH} --backend reference --threads 1 --recheck 1"
        ));
        wait_until("the file is in hand", || attempts() == deaths);
    }
    let service = sample.serve(WATCH);
    assert!(
        String::from_utf8(sample.collect("deadly.failed"))
            .unwrap()
            .contains("died 3 times")
    );
    assert!(
        service
            .health()
            .1
            .contains("warning: the last 1 file(s) gave no results")
    );
    sample.deliver("good.raw", sample.bytes("events.raw"));
    sample.collect("good.csv");
    assert_eq!(service.health(), (200, "ok\n".into()));
    service.stop();
    assert_eq!(attempts(), 0);
}

#[test]
fn each_result_is_traced_to_what_made_it() {
    let sample = ten_events();
    for (name, options) in [
        ("a", ""),
        ("b", "--set mean_time=3"),
        ("c", "--backend fixed"),
        ("d", ""),
    ] {
        if name == "d" {
            sample.edit("conditions/Gains.txt", |text| text + "# checked\n");
        }
        let service = sample.serve(&format!("{WATCH} {options}"));
        sample.deliver(&format!("{name}.raw"), spoiled(&sample.bytes("events.raw")));
        sample.collect(&format!("{name}.csv"));
        service.stop();
    }
    let lines = ledger(&sample);
    let record = |line: &Value| {
        sample.json(&format!(
            "results/.pulsegate/provenance/{}.json",
            line["provenance"].as_str().unwrap()
        ))
    };
    let [a, b, c, d] = std::array::from_fn(|number| record(&lines[number]));
    assert!(a["settings"]["mode"] == "corrected" && b["settings"]["mean_time"] == 3.0);
    assert!(a["design"].is_null() && c["design"].is_string());
    assert!(
        a["conditions"] == b["conditions"]
            && a["conditions"]["Gains.txt"] != d["conditions"]["Gains.txt"]
    );
    assert_eq!(
        lines[0]["damaged_events"]["truncated"],
        serde_json::json!([10])
    );
    assert_eq!(
        lines[0]["sha256"],
        pulsegate_engine::hashes::of_file(&sample.path("incoming/a.raw")).unwrap()
    );
}

#[test]
fn the_streams_counts_belong_to_one_kernel() {
    let sample = ten_events();
    sample.serve("--listen 0 --state-dir state").stop();
    sample
        .bare("serve tpc --listen 0 --state-dir state")
        .exits(2)
        .says("this state folder is hcal's");
}
