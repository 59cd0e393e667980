//! Recorded data passes the default cross-check.

use std::collections::BTreeSet;

use crate::support::{Table, pulsegate, shared};

#[test]
fn each_recorded_hb_event_passes_the_cross_check_alone() {
    for name in ["hb_2018_collisions", "hb_2018_collisions_b"] {
        let Some(folder) = shared(&format!("cases/real/{name}")) else {
            return;
        };
        let digis = Table::read(&folder.join("digis.csv.gz"));
        let column = digis.index("event");
        for event in BTreeSet::from_iter(digis.column("event")) {
            let mut alone = digis.clone();
            alone.rows.retain(|row| row[column] == event);
            for backend in ["float", "fixed"] {
                pulsegate("crosscheck hcal - --conditions conditions")
                    .option("--backend", backend)
                    .inside(&folder)
                    .feed(alone.to_string().as_bytes())
                    .with_status(&[0]);
            }
        }
    }
}

#[test]
fn the_hardware_gives_the_models_bits_on_recorded_hb_events() {
    let Some(folder) = shared("cases/real/hb_2018_collisions_b") else {
        return;
    };
    let arguments = "digis.csv.gz --conditions conditions --backend rtl --against fixed";
    let command = pulsegate(&format!("crosscheck hcal {arguments}"));
    let report = command.inside(&folder).exits(0).stdout;
    assert!(report.contains("identical"), "{report}");
}
