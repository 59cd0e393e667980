use super::BACKENDS;
use crate::support::{Sample, Table};

/// A pulse of some 20 GeV in the barrel's words, and in the endcap's.
const BARREL: &str = "b000 0305 0705 0b06 4f73 0354 072f 0b1f 0f16";
const ENDCAP: &str = "8100 0005 0005 0006 4073 0054 002f 001f 0016";

/// Four SiPM channels, and their ids.
fn channels() -> (Sample, Vec<String>) {
    let sample = Sample::new("hcal", "--count 1 --channels 4 --occupancy 1");
    let digis = sample.table("digis.csv");
    assert!(!digis.column("flavor").contains(&"5"));
    let detids = digis
        .column("detid")
        .into_iter()
        .map(String::from)
        .collect();
    (sample, detids)
}

fn run(sample: &Sample, digis: &[(&str, &str)], options: &str) -> Table {
    let rows = (1..)
        .zip(digis)
        .map(|(event, (detid, words))| format!("{event},{detid},{words}\n"));
    sample.write(
        "own.csv",
        format!("event,detid,words\n{}", String::from_iter(rows)),
    );
    let arguments = format!("own.csv --summary summary.json {options}");
    sample.command("run", &arguments).exits(0).table()
}

#[test]
fn a_digi_with_a_readout_error_is_counted_and_not_fitted() {
    let (sample, detids) = channels();
    let faulty = [
        BARREL.replace("b000", "b800"),
        BARREL.replace("b000", "b400"),
        ENDCAP.replace("8100", "8900"),
        ENDCAP.replace("8100", "8500"),
        BARREL.replace("072f", "272f"),
        BARREL.replace("0f16", "0b16"),
        BARREL.replace("b000", "b000 0b05 0b05"),
        "b000 0baa 0baa 0baa 4baa 0baa 0baa 0baa 0baa".into(),
    ];
    let long = BARREL.replace("b000", "b000 0b05 0f05");
    let words = [BARREL, ENDCAP, &long]
        .into_iter()
        .chain(faulty.iter().map(String::as_str));
    let digis = Vec::from_iter(words.map(|words| (detids[0].as_str(), words)));
    for backend in BACKENDS {
        let hits = run(&sample, &digis, &format!("--backend {backend}"));
        assert_eq!(hits.column("status")[..3], ["ok"; 3], "{backend}");
        let unfitted = hits.select(&["status", "energy", "chi2", "energy_m0"]).rows;
        assert_eq!(
            unfitted[3..],
            [["readout_error", "0", "-9999", "0"]; 8],
            "{backend}"
        );
        assert_eq!(sample.json("summary.json")["status"]["readout_error"], 8);

        let hits = run(
            &sample,
            &digis,
            &format!("--backend {backend} --set mode=portable"),
        );
        assert_eq!(hits.column("status"), ["ok"; 11], "{backend}");
    }
}

#[test]
fn a_link_error_excuses_a_misplaced_sample_of_interest() {
    let (sample, detids) = channels();
    let garbled = BARREL.replace("b000 0305", "b800 4305");
    for backend in BACKENDS {
        let hits = run(
            &sample,
            &[(&detids[0], &garbled)],
            &format!("--backend {backend}"),
        );
        assert_eq!(hits.column("status"), ["readout_error"], "{backend}");
    }
}

#[test]
fn a_channel_that_is_off_masked_or_dead_is_not_fitted() {
    let (sample, detids) = channels();
    let mut words = ["40", "1", "2", "20"].into_iter();
    sample.edit("conditions/ChannelQuality.txt", |text| {
        let places = text.lines().filter_map(|line| line.split_once("(hex)"));
        let row = |(place, _)| format!("{place} (hex) {}\n", words.next().unwrap());
        places.map(row).collect()
    });
    let digis = Vec::from_iter(detids.iter().map(|detid| (detid.as_str(), BARREL)));
    for backend in BACKENDS {
        let hits = run(&sample, &digis, &format!("--backend {backend}"));
        let expected = ["ok", "bad_channel", "bad_channel", "bad_channel"];
        assert_eq!(hits.column("status"), expected, "{backend}");

        let hits = run(
            &sample,
            &digis,
            &format!("--backend {backend} --set mode=portable"),
        );
        assert_eq!(hits.column("status"), ["ok"; 4], "{backend}");
    }
}
