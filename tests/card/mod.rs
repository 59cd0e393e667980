//! HCAL on a card.

mod damage;
mod xrt;

use serde_json::Value;

use crate::support::{Sample, pulsegate, shared};

/// It simulates quickly, and still has two tiles to merge.
pub const SMALL_CARD: &str = "title = 'Small'\nplatform = 'p'\ndies = 2\nengines = 1\nhub_die = 0\ninput_memory = 'DDR[0]'\n\
    output_memory = 'DDR[0]'\nlink = 1\nlut = 1\nff = 1\ndsp = 1\nbram = 1\nuram = 1\n";

/// Holds `rtl` against `fixed`, which has the host's parser, and gives the former's summary.
#[track_caller]
fn is_the_hosts(sample: &Sample, arguments: &str, only_for_rtl: &str, status: i32) -> Value {
    let [ours, theirs] = [("rtl", only_for_rtl), ("fixed", "")].map(|(backend, more)| {
        let options = format!("--backend {backend} {more} --summary {backend}.json {arguments}");
        let hits = sample
            .bare(&format!("run hcal {options}"))
            .exits(status)
            .stdout;
        (hits, sample.json(&format!("{backend}.json")))
    });
    for key in ["events", "items", "damaged", "skipped", "status", "design"] {
        assert_eq!(ours.1[key], theirs.1[key], "{key}");
    }
    assert!(ours.0 == theirs.0);
    ours.1
}

#[test]
fn a_u250_writes_the_bytes_of_fixed_with_all_engines_at_work() {
    let sample = Sample::new("hcal", "--raw --count 4 --channels 5000 --occupancy 0.6");
    let summary = is_the_hosts(
        &sample,
        "events.raw --conditions conditions --card u250",
        "",
        0,
    );
    let [fits, cycles] =
        [&summary["status"]["ok"], &summary["cycles"]].map(|count| count.as_f64().unwrap());
    // So few events spend a quarter of their cycles on filling and draining.
    assert!(fits / cycles > 1.6, "{fits} fits in {cycles} cycles");
    assert_eq!(summary["table_loads"], 1);
}

#[test]
fn conditions_change_between_two_events_and_some_have_none() {
    let sample = Sample::new("hcal", "--raw --count 210 --channels 200 --occupancy 0.02");
    crate::intervals::write_later_table(&sample);
    sample.write("conditions/intervals.toml", crate::intervals::LISTING);
    let summary = is_the_hosts(
        &sample,
        "events.raw --conditions conditions --card U55C",
        "--stalls 5",
        3,
    );
    assert_eq!(summary["table_loads"], 2);
    assert!(summary["status"]["no_conditions"].as_u64().unwrap() > 0);
}

#[test]
fn the_cards_fit_passes_the_cross_check_with_pulses_8_ns_off() {
    for delay in [-8, 0, 4, 8] {
        let sample = Sample::new("hcal", &format!("--count 20 --set mean_time={delay}"));
        sample
            .bare("crosscheck hcal digis.csv --conditions conditions --card u250")
            .exits(0);
    }
}

#[test]
fn a_design_file_turns_the_short_cuts_off() {
    let sample = Sample::small("hcal");
    sample.write("small.toml", SMALL_CARD);
    sample.write(
        "designs/plain.toml",
        "card = '../small.toml'\nupdate_on_rejection = false\nstop_early = false\ncarry_remainders = true\nwide_bits = 27",
    );
    let energies = |options: &str| {
        let hits = sample
            .command("run", &format!("digis.csv --backend fixed {options}"))
            .exits(0)
            .table();
        Vec::from_iter(
            hits.column("energy")
                .iter()
                .map(|text| text.parse::<f64>().unwrap()),
        )
    };
    let is_rounded = |options| {
        energies(options)
            .iter()
            .zip(energies(""))
            .all(|(ours, whole)| (ours - whole).abs() <= 2e-7 * whole.abs())
    };
    assert!(is_rounded("--design designs/plain.toml") && !is_rounded("--card small.toml"));
    sample
        .command(
            "crosscheck",
            "events.raw --design designs/plain.toml --backend rtl --against reference",
        )
        .exits(0);
}

#[test]
fn what_a_card_cannot_do_is_refused() {
    let sample = Sample::small("hcal");
    for (name, from, to) in [
        ("dies", "dies = 2", "dies = 9"),
        ("text", "'p'", "'p; rm x'"),
        ("key", "link", "lnk"),
    ] {
        sample.write(&format!("{name}.toml"), SMALL_CARD.replace(from, to));
    }
    for (options, cause) in [
        (
            "events.raw --backend fixed --card u25",
            "did you mean `u250`",
        ),
        (
            "events.raw --backend fixed --card dies.toml",
            "dies.toml: dies must be from 1 to 8, not 9",
        ),
        (
            "events.raw --backend fixed --card text.toml",
            "platform must",
        ),
        ("events.raw --backend fixed --card key.toml", "line 8"),
        ("events.raw --card u250", "--card has no effect on float"),
        (
            "events.raw --backend fixed --card u250 --amplitudes",
            "whose hits have none",
        ),
        (
            "events.raw --backend rtl --card u250 --family ecp5",
            "family is xcup",
        ),
        (
            "events.raw --backend rtl --card u250 --capacity 128",
            "holds 32 channels",
        ),
        (
            "digis.csv --backend rtl --card u250",
            "a card takes raw data",
        ),
    ] {
        sample.command("run", options).exits(2).says(cause);
    }
    sample
        .bare("generate ecal --card u250 -o ip")
        .exits(2)
        .says("a card is for hcal");
    sample
        .bare("generate hcal --card u250 --target hls -o ip")
        .exits(2)
        .says("a card is Verilog");
}

#[test]
fn the_slowest_of_cmss_pulse_shapes_is_fitted() {
    let Some(folder) = shared("cases/card/hcal_shape_203_refused") else {
        return;
    };
    for options in ["", "--card u250"] {
        let command = pulsegate(&format!(
            "run hcal digis.csv --conditions conditions --backend fixed {options}"
        ));
        let hits = command.inside(&folder).exits(0).table();
        assert_eq!(hits.column("status"), ["ok"; 3]);
        for (found, expected) in hits
            .column("energy")
            .iter()
            .zip([9.8772, 39.9340, 149.7081])
        {
            assert!(
                (found.parse::<f64>().unwrap() / expected - 1.0).abs() < 1e-3,
                "{found}"
            );
        }
    }
}

#[test]
fn looking_for_a_card_leaves_a_piped_design_to_the_backend() {
    let sample = Sample::small("hcal");
    sample.write("capped.toml", "pass_cap = 3");
    for options in ["--backend rtl", "--backend fixed --amplitudes"] {
        let run = |design| sample.command("run", &format!("digis.csv {options} --design {design}"));
        let piped = run("/dev/stdin").feed(b"pass_cap = 3").with_status(&[0]);
        assert!(
            piped.stdout == run("capped.toml").exits(0).stdout,
            "{options}"
        );
    }
}
