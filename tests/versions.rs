//! A stored file of a newer version is refused as such, whatever else is new in it.

use crate::support::Sample;

const REFUSAL: &str = "only version 1 is known, and this is 2";

#[test]
fn a_newer_toml_file_is_refused_for_its_version() {
    let sample = Sample::small("hcal");
    let check = "crosscheck hcal digis.csv --conditions conditions";
    for (file, command) in [
        ("new.toml", format!("{check} --config new.toml")),
        ("new.toml", format!("{check} --tolerance new.toml")),
        ("new.toml", "serve --service new.toml".into()),
        ("conditions/intervals.toml", check.into()),
    ] {
        sample.write(file, "a_new_key = 1\nversion = 2\n");
        let message = format!("{file}, line 2: {REFUSAL}");
        sample.bare(&command).exits(2).says(&message);
    }
    sample.remove("conditions/intervals.toml");
    sample.write("new.toml", "a_new_key = 1\nversion = 3\n");
    let design = sample.bare(&format!("{check} --design new.toml")).exits(2);
    design.says("new.toml, line 2: only versions up to 2 are known, and this is 3");
}

#[test]
fn a_newer_json_file_is_refused_for_its_version() {
    for (file, command) in [
        ("new.json", "merge new.json"),
        (
            "out/.pulsegate/ledger.jsonl",
            "serve hcal --watch in --output-dir out",
        ),
        (
            "out/.pulsegate/stream.json",
            "serve hcal --listen 0 --state-dir out",
        ),
    ] {
        let sample = Sample::small("hcal");
        sample.write(file, "{\"version\": 2}\n");
        sample.bare(command).exits(2).says(file).says(REFUSAL);
    }
}

#[test]
fn settings_may_state_their_version() {
    let sample = Sample::small("tpc");
    let expected = sample.results();
    sample.edit("config.toml", |text| format!("version = 1\n{text}"));
    assert!(sample.results() == expected);
}
