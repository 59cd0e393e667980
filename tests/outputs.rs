//! Output files appear whole or not at all.

use crate::support::Sample;

#[test]
fn the_name_picks_the_format() {
    let sample = Sample::small("hcal");
    let expected = sample.results();
    for name in ["hits.csv", "hits.csv.gz", "hits.tsv"] {
        assert_eq!(
            sample.run(&format!("digis.csv -o {name}")).exits(0).stdout,
            ""
        );
        let separator = if name.ends_with("tsv") { "\t" } else { "," };
        assert!(sample.text(name) == expected.replace(',', separator));
    }
    assert!(sample.bytes("hits.csv.gz").len() < expected.len());
    sample
        .run("digis.csv -o hits.xlsx")
        .exits(2)
        .says("cannot write .xlsx");
}

#[test]
fn a_refusal_leaves_earlier_files_as_they_were() {
    let sample = Sample::new("hcal", "--count 60");
    let digis = sample.text("digis.csv");
    sample.write("hits.csv", "earlier");
    sample.write("late.csv", format!("{digis}61,one,3,,b000\n"));
    sample
        .run("late.csv -o hits.csv")
        .exits(2)
        .says("late.csv, line");
    sample
        .run("digis.csv absent.csv -o hits.csv")
        .exits(2)
        .says("absent.csv");
    sample
        .run("digis.csv -o hits.csv --summary nowhere/summary.json")
        .exits(2)
        .says("nowhere");
    sample
        .run("digis.csv -o ./digis.csv")
        .exits(2)
        .says("both input and output");
    assert!(sample.text("hits.csv") == "earlier" && sample.text("digis.csv") == digis);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sample = Sample::new("hcal", "--count 60");
    let mut child = sample.run("digis.csv").spawn();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io::Write;
    use std::process::Command;

    use crate::support::{Pulsegate, Sample};

    fn files(sample: &Sample) -> usize {
        sample.path("").read_dir().unwrap().count()
    }

    #[test]
    fn a_full_disk_stops_the_run_and_leaves_nothing() {
        let sample = Sample::new("hcal", "--count 20");
        sample
            .run("digis.csv -o /dev/full")
            .exits(4)
            .says("No space left");

        sample.write("hits.csv", "earlier");
        let (before, run) = (files(&sample), sample.run("digis.csv -o hits.csv"));
        let limited =
            Pulsegate(Command::new("sh")).option("-c", "ulimit -f 64; exec \"$0\" \"$@\"");
        let limited = limited.args([run.0.get_program()]).args(run.0.get_args());
        limited.inside(&sample.path("")).exits(4).says("hits.csv");
        assert_eq!(
            (sample.text("hits.csv").as_str(), files(&sample)),
            ("earlier", before)
        );
    }

    #[test]
    fn an_interrupt_leaves_nothing() {
        let sample = Sample::new("hcal", "--raw --count 200");
        sample.write("hits.csv", "earlier");
        let (before, mut child) = (files(&sample), sample.run("- -o hits.csv").spawn());
        // The pipe holds little, so by the end of this most of the results are written.
        let mut input = child.stdin.take().unwrap();
        input.write_all(&sample.bytes("events.raw")).unwrap();
        // A test that runs in the background inherits an ignored SIGINT, so SIGTERM follows it.
        let interrupt = Command::new("sh")
            .arg("-c")
            .arg(format!("kill -INT {0}; kill -TERM {0}", child.id()))
            .status();
        assert!(interrupt.is_ok() && !child.wait().unwrap().success());
        assert_eq!(
            (sample.text("hits.csv").as_str(), files(&sample)),
            ("earlier", before)
        );
    }

    #[test]
    fn a_link_is_written_through() {
        let sample = Sample::small("tpc");
        sample.write("target.csv", "earlier");
        std::os::unix::fs::symlink("target.csv", sample.path("link.csv")).unwrap();
        sample.run("digits.csv -o link.csv").exits(0);
        assert!(
            sample.path("link.csv").is_symlink() && sample.text("target.csv") == sample.results()
        );
    }
}

#[test]
fn the_design_file_is_no_output() {
    let sample = Sample::small("ecal");
    sample.write("design.toml", "version = 1\n");
    sample
        .command(
            "run",
            "digis.csv --backend fixed --design design.toml --summary design.toml",
        )
        .exits(2)
        .says("both input and output");
}
