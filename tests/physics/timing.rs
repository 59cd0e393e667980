//! Mahi on pulses that are not where its templates expect them.

use crate::support::{Sample, Table, pulsegate, shared};

#[test]
fn pulses_up_to_8_ns_off_their_time_pass_the_default_cross_check() {
    for delay in [-8.0, 4.5, 6.0, 8.0] {
        let sample = Sample::new("hcal", &format!("--count 20 --set mean_time={delay}"));
        for backend in ["float", "fixed"] {
            let command = sample.bare("crosscheck hcal digis.csv --conditions conditions");
            command.option("--backend", backend).exits(0);
        }
    }
}

/// The status, energy and method 0 energy of one HPD digi.
fn fit(words: &str, options: &str) -> [(String, f64, f64); 3] {
    let sample = Sample::new("hcal", "--count 1 --seed 7");
    sample.write(
        "own.csv",
        format!("event,detid,presamples,words\n1,1125658648,3,{words}\n"),
    );
    ["reference", "float", "fixed"].map(|backend| {
        let arguments = format!("own.csv --backend {backend} {options}");
        let hits = sample.command("run", &arguments).exits(0).table();
        let row = &hits.select(&["status", "energy", "energy_m0"]).rows[0];
        (
            row[0].clone(),
            row[1].parse().unwrap(),
            row[2].parse().unwrap(),
        )
    })
}

#[test]
fn an_amplitude_can_grow_from_a_hundredth_of_its_sample() {
    let [(_, expected, _), others @ ..] = fit("d100 0404 7f7f 576e 3242", "");
    for (status, energy, _) in others {
        assert!(
            status == "ok" && (energy / expected - 1.0).abs() < 1e-3,
            "{energy}, not {expected}"
        );
    }
}

#[test]
fn a_large_pulse_that_the_fit_gives_to_the_next_crossing_has_method_0s_energy() {
    const LATE: &str = "d100 0404 7f03 647e 3c50";
    for (status, energy, method0) in fit(LATE, "") {
        assert!(
            status == "imprecise" && energy == method0 && energy > 4000.0,
            "{status} {energy}"
        );
    }
    assert_eq!(fit(LATE, "--set mode=portable")[0].1, 0.0);
}

#[test]
fn early_templates_leave_no_tev_hit_at_0_and_no_wrong_one_unflagged() {
    let Some(folder) = shared("vectors/hcal/wide_range") else {
        return;
    };
    let command = |name: &str| {
        let options = "--conditions conditions --backend fixed --set mean_time=-5";
        pulsegate(&format!("{name} hcal digis.csv {options}")).inside(&folder)
    };
    command("crosscheck").option("--tolerance", "edge").exits(0);
    let tables = [
        command("run").exits(0).table(),
        Table::read(&folder.join("expected.csv")),
    ];
    let [early, nominal] = tables.each_ref().map(|table| table.column("energy"));
    for (early, nominal) in early.into_iter().zip(nominal) {
        let [early, nominal] = [early, nominal].map(|text| text.parse::<f64>().unwrap());
        assert!(
            nominal < 1000.0 || early > 0.3 * nominal,
            "{early} for {nominal} GeV"
        );
    }
}

/// There CMSSW's own solver now and then gets stuck, which flags the reference's hit.
#[test]
fn float_follows_the_reference_where_templates_are_nearly_dependent() {
    let options = "digis.csv --backend float --tolerance edge --set mean_time=12";
    Sample::new("hcal", "--count 20")
        .command("crosscheck", options)
        .exits(0);
}
