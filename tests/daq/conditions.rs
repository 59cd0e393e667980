//! Conditions that change while the service runs.

use super::wire::Wire;
use super::{WATCH, events, wait_until};
use crate::support::{Sample, Table};

const FROM_SECTION_2: &str = r#"version = 1

[[interval]]
first_run = 1
last_run = 1
last_lumi = 1

[[interval]]
folder = "later"
first_run = 1
first_lumi = 2
"#;

/// A hundred events make a luminosity section.
fn three_sections() -> Sample {
    Sample::new("hcal", "--raw --count 210 --channels 4 --occupancy 1")
}

fn other_corrections(sample: &Sample) -> String {
    let change = |line: &str| format!("{} 1.5\n", line.rsplit_once(' ').unwrap().0);
    sample
        .text("conditions/RespCorrs.txt")
        .lines()
        .map(change)
        .collect()
}

fn energies(table: &str) -> Vec<String> {
    Table::parse(table)
        .column("energy")
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[test]
fn staged_conditions_take_effect_exactly_at_their_section() {
    let sample = three_sections();
    let (raw, service) = (
        sample.bytes("events.raw"),
        sample.serve(&format!("--listen 0 {WATCH}")),
    );
    let (before, mut wire, mut found) = (
        sample.expected("events.raw"),
        Wire::open(&service),
        Vec::new(),
    );
    for (index, event) in events(&raw).into_iter().enumerate() {
        if index == 50 {
            sample.write("conditions/later/RespCorrs.txt", other_corrections(&sample));
            sample.write("conditions/intervals.toml", FROM_SECTION_2);
            service.wait_for("conditions_edition", "", 2);
        }
        found.extend(energies(&wire.ask(event).table));
    }
    let after = sample.expected("events.raw");
    let [before, expected] =
        [&before, &after].map(|table| energies(str::from_utf8(table).unwrap()));
    assert!(
        found == expected && found[..400] == before[..400] && found[400..404] != before[400..404]
    );
    assert_eq!(
        service
            .metrics()
            .sum("conditions_in_use", r#"edition="2",name="later""#),
        1
    );
    assert!(!service.log().contains("came late"));
    sample.deliver("a.raw", &raw);
    assert!(sample.collect("a.csv") == after);
    sample
        .replay(&service, "events.raw --clients 5 --repeat 3")
        .exits(0);

    sample.edit("conditions/intervals.toml", |text| {
        text + "name = \"renamed\"\n"
    });
    service.wait_for("conditions_edition", "", 3);
    assert!(service.log().contains("came late"));
}

#[test]
fn a_table_that_is_replaced_waits_for_the_end_of_the_section() {
    let sample = three_sections();
    let (raw, service) = (
        sample.bytes("events.raw"),
        sample.serve(&format!("--listen 0 {WATCH}")),
    );
    let (events, mut wire) = (events(&raw), Wire::open(&service));
    assert_eq!(wire.ask(events[98]).edition, 1);
    sample.write("draft", other_corrections(&sample));
    std::fs::rename(
        sample.path("draft"),
        sample.path("conditions/RespCorrs.txt"),
    )
    .unwrap();
    // A file that comes right after the change has it.
    sample.deliver("a.raw", &raw);
    assert!(sample.collect("a.csv") == sample.expected("events.raw"));
    assert_eq!(
        [99, 100].map(|index| wire.ask(events[index]).edition),
        [1, 2]
    );

    service.signal("HUP");
    service.wait_for("conditions_edition", "", 3);
}

#[test]
fn a_bad_set_is_refused_and_the_old_one_stays() {
    let sample = three_sections();
    sample.write("conditions/later/RespCorrs.txt", other_corrections(&sample));
    sample.write("conditions/intervals.toml", FROM_SECTION_2);
    let (expected, service) = (sample.expected("events.raw"), sample.serve(WATCH));
    for (index, (name, text, reason)) in [
        (
            "later/RespCorrs.txt",
            Some("1 1 1 HB much\n"),
            "RespCorrs.txt, line 1",
        ),
        (
            "intervals.toml",
            Some("version = 1\n[[interval]]\nfirst_run = 1\nfolder = \"absent\"\n"),
            "absent",
        ),
        ("Gains.txt", None, "is missing"),
        ("Gains.txt", Some("# no rows\n"), "no channel has a row"),
        ("ElectronicsMap.txt", Some("# no rows\n"), "maps no"),
        ("ElectronicsMap.txt", None, "is missing"),
    ]
    .into_iter()
    .enumerate()
    {
        let name = format!("conditions/{name}");
        let good = sample.text(&name);
        match text {
            Some(text) => sample.write(&name, text),
            None => sample.remove(&name),
        }
        sample.deliver(&format!("{index}.raw"), sample.bytes("events.raw"));
        assert!(sample.collect(&format!("{index}.csv")) == expected);
        let (status, report) = service.health();
        assert!(status == 200 && report.contains(reason), "{report}");
        sample.service("--listen 0").exits(2).says(reason);
        sample.write(&name, good);
    }
    assert!(service.metrics().sum("conditions_refused_total", "") >= 6);
    wait_until("the mended folder is staged", || {
        service.health().1 == "ok\n"
    });
    sample.edit("conditions/Gains.txt", |text| {
        text.trim_end().rsplit_once('\n').unwrap().0.to_owned()
    });
    wait_until("a cut table is refused", || {
        service.health().1.contains("3 channels in place of 4")
    });
}

#[test]
fn conditions_that_outgrow_the_hardware_are_refused() {
    let (sample, larger) = (
        Sample::small("ecal"),
        Sample::new("ecal", "--raw --count 1 --channels 300"),
    );
    let service = sample.serve("--listen 0 --backend fixed --capacity 128");
    for name in ["conditions/frontend.csv", "conditions/crystals.csv"] {
        sample.write(name, larger.bytes(name));
    }
    wait_until("they are refused", || service.health().1.contains("128"));
    service.stop();
}

#[test]
fn ecal_times_come_from_a_table_of_sections_unless_the_event_has_its_own() {
    let sample = Sample::small("ecal");
    let (own, time) = (
        sample.expected("events.raw"),
        sample.table("events.csv").rows[0][1].clone(),
    );
    sample.write(
        "same.csv",
        format!("event,time\n1,{time}\n2,{time}\n3,{time}\n"),
    );
    let run = |options| {
        sample.bare(&format!(
            "run ecal events.raw --conditions conditions {options}"
        ))
    };
    let expected = run("--event-times same.csv").exits(0).stdout.into_bytes();
    assert!(expected != own);

    let service = sample.serve(&format!("--listen 0 {WATCH}"));
    sample.write(
        "conditions/lumi_times.csv",
        format!("run,lumi,time\n1,1,{time}\n"),
    );
    sample.deliver("a.raw", sample.bytes("events.raw"));
    assert!(sample.collect("a.csv") == expected && run("").exits(0).stdout.as_bytes() == expected);
    for (times, expected) in [("", expected), ("--event-times events.csv", own)] {
        let options = format!("--connect {} -o answers.csv {times}", service.address);
        sample
            .bare(&format!("replay ecal events.raw {options}"))
            .exits(0);
        assert!(sample.bytes("answers.csv") == expected);
    }
    sample.write("conditions/lumi_times.csv", "run,lumi,time\n1,1,17\n");
    run("").exits(2).says("lumi_times.csv, line 2").says("1970");
}
