//! The example kernel gets every command from its folder and its line in the registry.

#![cfg(feature = "example")]

use crate::support::Sample;

#[test]
fn every_command_takes_it() {
    let sample = Sample::small("example");
    sample.edit("digis.csv", |text| {
        let last = text.lines().last().unwrap();
        format!("{text}{}\n", last.rsplit_once(' ').unwrap().0)
    });
    let hits = sample.run("digis.csv").exits(3).plain_table();
    assert_eq!(hits.header, ["event", "detid", "energy", "status"]);
    assert_eq!(hits.column("status").last(), Some(&"invalid"));
    for backend in [
        "float",
        "fixed",
        "rtl",
        "opencl-float --device portable",
        "opencl-fixed --device portable",
    ] {
        sample
            .command("crosscheck", &format!("events.raw --backend {backend}"))
            .exits(0);
        let run = sample.command("run", &format!("digis.csv --backend {backend}"));
        assert_eq!(run.exits(3).table().column("status"), hits.column("status"));
    }
    assert!(
        sample
            .command("trace", "events.raw")
            .exits(0)
            .stdout
            .contains("energy")
    );
    sample.command("tune", "events.raw -o cheap.toml").exits(0);
    sample
        .command("generate", "--input events.raw --design cheap.toml -o ip")
        .exits(0);
    assert!(
        sample
            .text("ip/README.md")
            .contains("GeV for each ADC count")
    );
    assert!(!sample.text("ip/design.toml").contains("gain_bits = 24"));
}
