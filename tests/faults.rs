//! The damaged and awkward inputs of the test vectors, each with its right outcome.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::BACKENDS;
use crate::support::{Table, pulsegate, read_text, shared, subfolders};

#[derive(Deserialize)]
struct Fault {
    command: String,
    kernel: String,
    args: Vec<String>,
    exit: Vec<i32>,
    #[serde(default)]
    message: Vec<String>,
}

#[test]
fn every_fault_has_its_outcome_on_every_backend() {
    let Some(faults) = shared("faults") else {
        return;
    };
    let scratch = tempfile::tempdir().unwrap();
    let output = scratch.path().join("out.csv");
    for folder in subfolders(&faults) {
        let fault: Fault = toml::from_str(&read_text(&folder.join("fault.toml"))).unwrap();
        let backends = if fault.command == "run" {
            BACKENDS
        } else {
            &[&[][..]]
        };
        let mut statuses = Vec::new();
        for &backend in backends {
            std::fs::write(&output, "earlier").unwrap();
            let command = pulsegate(&fault.command)
                .args([&fault.kernel])
                .args(&fault.args);
            // The expected rows are those of the vectors.
            let has_modes = fault.command == "run" && fault.kernel != "tpc";
            let mode = Some(["--set", "mode=portable"]).filter(|_| has_modes);
            let command = command.args(mode.iter().flatten());
            let command = command.args(backend).option("-o", &output).inside(&folder);
            let finished = command.finish().with_status(&fault.exit);
            let finished = fault
                .message
                .iter()
                .fold(finished, |finished, text| finished.says(text));
            if finished.status == Some(2) {
                assert_eq!(read_text(&output), "earlier");
                continue;
            }
            let found = Table::read(&output);
            check_rows(&found, &Table::read(&folder.join("expected.csv")), &folder);
            if found.has("status") {
                let plain =
                    |status: &str| status.replace("|imprecise", "").replace("imprecise", "ok");
                statuses.push(Vec::from_iter(
                    found.column("status").into_iter().map(plain),
                ));
            }
        }
        assert!(
            statuses.iter().all(|each| *each == statuses[0]),
            "{}",
            folder.display()
        );
    }
}

fn check_rows(found: &Table, expected: &Table, folder: &Path) {
    let names = Vec::from_iter(expected.header.iter().map(String::as_str));
    let (key, rest) = names.split_at(expected.index("presence"));
    let found = found.select(&[key, &rest[1..]].concat());
    let mut rows = BTreeMap::from_iter(found.rows.iter().map(|row| row.split_at(key.len())));
    assert_eq!(
        rows.len(),
        found.rows.len(),
        "{}: a row comes twice",
        folder.display()
    );
    for row in &expected.rows {
        let (key, wanted) = row.split_at(key.len());
        let Some(values) = rows.remove(key) else {
            assert_eq!(
                wanted[0],
                "optional",
                "{}: {key:?} is missing",
                folder.display()
            );
            continue;
        };
        for ((name, wanted), value) in rest[1..].iter().zip(&wanted[1..]).zip(values) {
            let number = |text: &str| text.parse::<f64>().unwrap();
            let is_right = match *name {
                _ if wanted.is_empty() => true,
                "energy" => {
                    (number(value) - number(wanted)).abs() <= 0.01 * number(wanted).abs().max(1.0)
                }
                "status" => value
                    .split('|')
                    .any(|name| wanted.split('/').any(|ok| ok == name)),
                "charge" => number(value) == number(wanted),
                _ => value == wanted,
            };
            assert!(
                is_right,
                "{}: {key:?} has {name} {value}, not {wanted}",
                folder.display()
            );
        }
    }
    assert!(
        rows.is_empty(),
        "{}: rows were made up: {rows:?}",
        folder.display()
    );
}
