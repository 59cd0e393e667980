//! No command replaces or deletes what is the user's.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use crate::containers::write::{self, Packing};
use crate::support::{Pulsegate, Sample};

const GENERATE: &str = "generate tpc --design small.toml --bench-beats 20";

/// Every file and folder, the hidden ones too.
fn contents(sample: &Sample) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = walkdir::WalkDir::new(sample.path("")).into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths
        .map(|path| (path.clone(), std::fs::read(path).ok()))
        .collect()
}

#[track_caller]
fn assert_harmless(sample: &Sample, command: Pulsegate, status: i32, cause: &str) {
    let before = contents(sample);
    command.exits(status).says(cause);
    assert!(contents(sample) == before, "files have changed");
}

fn with_design() -> Sample {
    let sample = Sample::small("tpc");
    sample.write("small.toml", "lanes = 8\n");
    sample
}

#[test]
fn no_output_replaces_what_is_read_or_written() {
    let sample = Sample::small("hcal");
    sample.write("hits.csv", sample.results());
    sample.write("bounds.toml", "version = 1\n");
    sample.write("other.raw", sample.bytes("events.raw"));
    let events = write::events(&sample.bytes("events.raw"));
    sample.write(
        "other.dat",
        write::streamer(&events, Packing::Zlib).concat(),
    );
    sample.write("other.root", write::edm(&events, Packing::Zlib).bytes());
    sample.write("conditions/staged/Gains.txt", "");
    sample.write("elsewhere.txt", sample.bytes("conditions/RespCorrs.txt"));
    sample.remove("conditions/RespCorrs.txt");
    symlink("../elsewhere.txt", sample.path("conditions/RespCorrs.txt")).unwrap();
    for (command, outputs, cause) in [
        ("run", "-o conditions/Gains.txt", "table of the conditions"),
        (
            "run",
            "-o conditions/staged/Gains.txt",
            "table of the conditions",
        ),
        (
            "run",
            "--summary conditions/intervals.toml",
            "table of the conditions",
        ),
        ("unpack", "-o elsewhere.txt", "table of the conditions"),
        ("run", "-o other.raw", "holds raw data"),
        ("run", "-o other.root", "holds raw data"),
        ("bench", "--json other.dat", "holds raw data"),
        (
            "run",
            "-o new.csv --summary conditions/../new.csv",
            "two outputs",
        ),
        ("crosscheck", "--json new --report new", "two outputs"),
        ("tune", "-o new.html", "two outputs"),
        (
            "crosscheck",
            "--against hits.csv --json hits.csv",
            "both input and output",
        ),
        (
            "crosscheck",
            "--tolerance bounds.toml --report bounds.toml",
            "both input and output",
        ),
        ("trace", "--json config.toml", "both input and output"),
    ] {
        let command = sample.command(command, &format!("events.raw {outputs}"));
        assert_harmless(&sample, command, 2, cause);
    }
}

#[test]
fn results_may_be_written_again_also_among_the_conditions() {
    let sample = Sample::small("tpc");
    for name in ["peaks.root", "peaks.parquet", "peaks.csv.gz"] {
        let outputs = format!("digits.csv -o conditions/{name} --summary conditions/counts.json");
        sample.run(&outputs).exits(0);
        sample.run(&outputs).exits(0);
        sample.remove(&format!("conditions/{name}"));
    }
}

#[test]
fn a_name_that_the_user_did_not_choose_replaces_only_our_own_file() {
    let sample = Sample::small("ecal");
    for (name, arguments) in [
        (
            "trace.vcd",
            "trace ecal digis.csv --conditions conditions --backend rtl",
        ),
        ("pages/pulsegate-run.1", "man -o pages"),
    ] {
        sample.bare(arguments).exits(0);
        sample.bare(arguments).exits(0);
        sample.write(name, "mine");
        assert_harmless(&sample, sample.bare(arguments), 2, name);
    }
    sample.write("design.html", "mine");
    assert_harmless(
        &sample,
        sample.command("tune", "digis.csv -o design.toml"),
        2,
        "design.html",
    );
}

#[test]
fn events_replaces_its_own_files_and_no_others() {
    let sample = Sample::small("hcal");
    sample.write("notes.txt", "mine");
    sample
        .bare("events ecal --count 1 --channels 9 -o .")
        .exits(0);
    assert!(!sample.path("events.raw").exists() && !sample.path("conditions/Gains.txt").exists());
    assert_eq!(sample.text("notes.txt"), "mine");

    sample.edit("conditions/global.csv", |text| text + "# calibrated\n");
    assert_harmless(
        &sample,
        sample.bare("events ecal --seed 2 -o ."),
        2,
        "global.csv would be replaced, and it has been changed",
    );
    sample.write("mine/conditions/HcalGains_v2.txt", "mine");
    assert_harmless(
        &sample,
        sample.bare("events hcal -o mine"),
        2,
        "mine/conditions would be replaced",
    );
}

#[test]
fn generate_replaces_its_own_files_and_no_others() {
    let sample = with_design();
    sample
        .bare(&format!(
            "{GENERATE} --conditions conditions --name first -o ip"
        ))
        .exits(0);
    sample.write(
        "ip/tables/saved.csv",
        sample.bytes("ip/tables/channels.csv"),
    );
    sample.bare(&format!("{GENERATE} -o ip")).exits(0);
    sample.bare(&format!("{GENERATE} -o fresh")).exits(0);
    let below = |folder| {
        let files = contents(&sample).into_iter();
        let folder = sample.path(folder);
        BTreeMap::from_iter(files.filter_map(|(path, bytes)| {
            Some((path.strip_prefix(&folder).ok()?.to_owned(), bytes?))
        }))
    };
    let mut again = below("ip");
    assert!(again.remove(&PathBuf::from("tables/saved.csv")).is_some() && again == below("fresh"));

    for (target, name) in [
        ("verilog", "Makefile"),
        ("hls", "README.md"),
        ("opencl", "design.toml"),
    ] {
        sample.write(&format!("{target}/{name}"), "mine");
        let command = format!("generate tpc --design small.toml --target {target} -o {target}");
        assert_harmless(&sample, sample.bare(&command), 2, name);
    }
}

#[test]
fn a_folders_design_file_may_be_edited_and_given_again() {
    let sample = with_design();
    sample.bare(&format!("{GENERATE} -o ip")).exits(0);
    sample.edit("ip/design.toml", |text| {
        text.replace("lanes = 8", "lanes=16")
    });
    assert_harmless(
        &sample,
        sample.bare(&format!("{GENERATE} -o ip")),
        2,
        "has been changed",
    );
    let again = || sample.bare("generate tpc --design ip/design.toml -o ip");
    again().exits(0);
    assert!(sample.text("ip/design.toml").contains("lanes = 16"));
    sample.edit("ip/design.toml", |text| {
        text + "# closes timing on our card\n"
    });
    assert_harmless(&sample, again(), 2, "has been changed");
}

#[test]
fn a_manifest_that_cannot_be_trusted_is_refused() {
    let sample = Sample::small("tpc");
    let manifest = sample.text(".pulsegate-manifest.json");
    for (old, new, cause) in [
        ("\"version\": 1", "\"version\": 2", "only version 1"),
        ("pages.raw", "../pages.raw", "outside the folder"),
        ("files", "", "is damaged"),
    ] {
        sample.write(".pulsegate-manifest.json", manifest.replace(old, new));
        assert_harmless(&sample, sample.bare("events tpc --count 1 -o ."), 2, cause);
    }
}

#[test]
fn a_folder_that_cannot_be_finished_stays_as_it_was() {
    let sample = with_design();
    sample
        .bare(&format!("{GENERATE} --name first -o ip"))
        .exits(0);
    for command in [
        format!("{GENERATE} -o ip"),
        format!("{GENERATE} -o new"),
        "events hcal -o .".into(),
    ] {
        let command = sample.bare(&command).0;
        let limited =
            Pulsegate(Command::new("sh")).option("-c", "ulimit -f 40; exec \"$0\" \"$@\"");
        let limited = limited
            .args([command.get_program()])
            .args(command.get_args());
        assert_harmless(&sample, limited.inside(&sample.path("")), 4, "too large");
    }
    sample.bare(&format!("{GENERATE} -o ip")).exits(0);
    sample.write("ip/tables", "a file in a folder's place");
    assert_harmless(
        &sample,
        sample.bare(&format!("{GENERATE} --conditions conditions -o ip")),
        4,
        "ip",
    );
}
