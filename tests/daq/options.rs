//! Addresses, tokens, logs, the service file, and the manual's commands.

use std::path::Path;
use std::process::Command;

use super::wire::Wire;
use super::{Running, WATCH};
use crate::support::{Sample, read_text};

fn project(path: &str) -> String {
    read_text(
        &Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../..")
            .join(path),
    )
}

#[test]
fn bad_options_are_refused() {
    let sample = Sample::small("hcal");
    sample.write("blank", "\n");
    for (options, reason) in [
        ("", "no way in"),
        ("--watch incoming", "go together"),
        ("--watch same --output-dir ./same/", "two folders"),
        ("--watch events.raw --output-dir results", "is not a folder"),
        ("--listen 0.0.0.0:0", "needs a shared token"),
        ("--listen 0 --metrics [::]:0", "needs a shared token"),
        ("--listen 0 --token-file blank", "a token is one word"),
        ("--listen 0 --recheck 5", "from 0 to 1"),
        ("--listen 0 --recheck NaN", "from 0 to 1"),
        ("--listen 0 --device 0", "--device has no effect"),
        ("--listen 0 --latency-budget inf", "expected a number"),
    ] {
        sample
            .bare(&format!("serve hcal --conditions conditions {options}"))
            .exits(2)
            .says(reason);
    }
    sample
        .bare("serve hcal --listen 0")
        .exits(2)
        .says("--conditions");
    let service = sample.serve("--listen 0");
    sample
        .service(&format!("--listen {}", service.address))
        .exits(2)
        .says("in use");
    sample
        .replay(&service, "digis.csv")
        .exits(2)
        .says("no raw hcal data");
    sample
        .replay(&service, "events.raw --rate 0")
        .exits(2)
        .says("--rate");
}

#[test]
fn a_port_alone_is_on_loopback_and_another_address_asks_for_the_token() {
    let sample = Sample::small("hcal");
    sample.write("token", "0123456789abcdef\r\n");
    let options = "--conditions conditions --listen 0 --metrics 0.0.0.0:0 --token-file token";
    let mut service = Running::start(sample.bare(&format!("serve hcal {options}")), &sample);
    assert!(service.address.starts_with("127.0.0.1:"));
    service.metrics_address = service.metrics_address.replace("0.0.0.0", "127.0.0.1");

    Wire::hello(&service, r#"{"kernel": "hcal", "token": "0123"}"#).hears(b'X', "token");
    sample
        .replay(&service, "events.raw")
        .exits(2)
        .says("token is missing or wrong");
    sample
        .replay(&service, "events.raw --token-file token")
        .exits(0);
    let bearer = "Authorization: Bearer 0123456789abcdef\r\n";
    for (request, headers, status) in [
        ("GET /metrics", "", 401),
        ("GET /healthz", "Authorization: Bearer 0123\r\n", 401),
        ("GET /metrics", bearer, 200),
        ("GET /config.toml", bearer, 404),
        ("POST /metrics", bearer, 405),
    ] {
        assert_eq!(service.request(request, headers).0, status, "{request}");
    }
    assert!(!service.log().contains("0123456789abcdef"));
}

#[test]
fn the_log_is_json_on_request() {
    let sample = Sample::small("hcal");
    let service = sample.serve(&format!("{WATCH} --log-format json"));
    sample.deliver("a.raw", sample.bytes("events.raw"));
    sample.collect("a.csv");
    service.stop();
    let log = sample.text("service.log");
    let lines: Vec<serde_json::Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        lines
            .iter()
            .any(|line| line["file"] == "a.raw" && line["events"] == 3),
        "{log}"
    );
}

#[test]
fn the_shipped_service_file_runs_and_the_command_line_overrides_it() {
    let sample = Sample::small("hcal");
    let unit = project("host/daq/deploy/pulsegate@.service");
    assert!(unit.contains("pulsegate serve --service /etc/pulsegate/%i.toml"));
    let file = project("host/daq/deploy/hcal.toml").replace("/var/lib/pulsegate/hcal/", "../");
    sample.write("etc/hcal.toml", file + "set = { mean_time = 1.0 }\n");
    let command =
        sample.bare("serve --service etc/hcal.toml --listen 0 --metrics 0 --set ts4_thresh=20");
    let service = Running::start(command, &sample);
    assert!(!service.address.ends_with(":7400"));
    sample.deliver("a.raw", sample.bytes("events.raw"));
    assert!(
        sample.collect("a.csv")
            == sample.expected("events.raw --set mean_time=1 --set ts4_thresh=20")
    );
    service.stop();
}

#[test]
fn a_bad_service_file_is_refused_with_its_line() {
    let sample = Sample::small("hcal");
    for (line, reason) in [
        ("output_dri = \"results\"", "output_dir"),
        ("threads = 0", "--threads"),
        ("backend = \"flaot\"", "float"),
        ("amplitudes = 1", "true or false"),
        ("version = 2", "only version 1"),
        ("listen = [1, 2]", "multiple times"),
    ] {
        sample.write("service.toml", format!("kernel = \"hcal\"\n{line}\n"));
        sample
            .bare("serve --service service.toml")
            .exits(2)
            .says("service.toml, line 2")
            .says(reason);
    }
}

#[test]
fn the_manuals_walk_through_runs() {
    let (manual, folder) = (project("docs/service.md"), tempfile::tempdir().unwrap());
    let walk = manual.split("\n## ").nth(1).unwrap();
    let blocks = walk
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    let script = format!(
        "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n{}",
        String::from_iter(blocks)
    );
    let binaries = Path::new(env!("CARGO_BIN_EXE_pulsegate")).parent().unwrap();
    let mut shell = Command::new("timeout");
    shell
        .args(["180", "bash", "-euo", "pipefail", "-c", &script])
        .current_dir(&folder);
    shell.env(
        "PATH",
        format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()),
    );
    let output = shell
        .env_remove("NOTIFY_SOCKET")
        .env("no_proxy", "127.0.0.1")
        .output()
        .unwrap();
    let [printed, said] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{printed}{said}");
    for text in [
        "agree with run",
        "name=\"new_gains\"",
        "holds no FRD event",
        "\"events_in\": 1500",
    ] {
        assert!(printed.contains(text), "no `{text}` in\n{printed}");
    }
}
