//! A generated folder's `design.toml`: it gives the folder again, and holds wherever it is used.

use std::collections::BTreeMap;

use crate::support::{Sample, Table};

const SMALL_MAHI: &str = "slots = 16\nnarrow_bits = 12\nwide_bits = 18";

fn files(sample: &Sample, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let (root, mut files) = (sample.path(folder), BTreeMap::new());
    let mut waiting = vec![root.clone()];
    while let Some(path) = waiting.pop() {
        match path.read_dir() {
            Ok(entries) => waiting.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                let name = path.strip_prefix(&root).unwrap().display().to_string();
                files.insert(name, std::fs::read(path).unwrap());
            }
        }
    }
    files
}

fn tpc() -> Sample {
    let sample = Sample::small("tpc");
    sample.write("small.toml", "lanes = 2");
    sample
}

fn generate(sample: &Sample, arguments: &str) {
    let command = format!("generate {} {arguments}", sample.kernel);
    sample.bare(&command).exits(0);
}

#[test]
fn the_design_file_alone_gives_the_same_folder() {
    let sample = tpc();
    for (n, options) in [
        "",
        "--family ecp5",
        "--name inf --family intel --clock 120.237 --bench-beats 700",
        "--target hls --name True --clock 200",
        "--target opencl --vendor amd --clock 240",
        "--target opencl --vendor altera --clock 300",
    ]
    .into_iter()
    .enumerate()
    {
        generate(&sample, &format!("--design small.toml {options} -o a{n}"));
        generate(&sample, &format!("--design a{n}/design.toml -o b{n}"));
        let [first, again] = ["a", "b"].map(|name| files(&sample, &format!("{name}{n}")));
        assert!(first == again, "{options}");
    }
}

#[test]
fn an_option_overrides_the_design_file() {
    let sample = tpc();
    for (n, (first, option, both)) in [
        ("--clock 100", "--family ecp5", "--clock 100 --family ecp5"),
        ("--family ecp5", "--clock 80", "--clock 80 --family ecp5"),
        ("--family ecp5", "--family xcup", ""),
        ("", "--family intel", "--family intel"),
        (
            "--name a --target hls",
            "--name b --target verilog",
            "--name b",
        ),
        (
            "--target opencl --vendor amd",
            "--target hls",
            "--target hls",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        generate(&sample, &format!("--design small.toml {first} -o a{n}"));
        generate(
            &sample,
            &format!("--design a{n}/design.toml {option} -o b{n}"),
        );
        generate(&sample, &format!("--design small.toml {both} -o c{n}"));
        let [changed, direct] = ["b", "c"].map(|name| files(&sample, &format!("{name}{n}")));
        assert!(changed == direct, "{first}, then {option}");
    }
}

#[test]
fn constraints_and_build_scripts_have_the_clock_that_it_is_pipelined_for() {
    let sample = tpc();
    for (family, clock, period) in [
        ("xcup", 357, "2.801"),
        ("intel", 158, "6.329"),
        ("ecp5", 97, "10.309"),
    ] {
        let options = format!("--design small.toml --name ip --family {family}");
        generate(&sample, &format!("{options} -o usual"));
        generate(&sample, &format!("{options} --clock {clock} -o named"));
        generate(&sample, &format!("{options} --target hls -o hls"));
        assert!(
            files(&sample, "usual") == files(&sample, "named"),
            "{family}"
        );
        for file in [
            "usual/constraints/ip.xdc",
            "usual/constraints/ip.sdc",
            "hls/vitis/stream.tcl",
        ] {
            assert!(
                sample.text(file).contains(&format!("-period {period} ")),
                "{file}"
            );
        }
        for file in ["usual/vitis/build.sh", "hls/vitis/build.sh"] {
            assert!(
                sample
                    .text(file)
                    .contains(&format!("--kernel_frequency {clock})")),
                "{file}"
            );
        }
    }
    for (vendor, option) in [
        ("amd", "--kernel_frequency 240"),
        ("intel", "-clock=240MHz"),
    ] {
        generate(
            &sample,
            &format!("--target opencl --vendor {vendor} --clock 240 -o cl"),
        );
        assert!(
            sample.text("cl/build_tpc_fixed.sh").contains(option),
            "{vendor}"
        );
    }
}

#[test]
fn a_design_files_clock_and_family_reach_the_simulation_and_the_trace() {
    let sample = Sample::small("ecal");
    sample.write("own.toml", "clock = 60\nfamily = 'ECP5'");
    let observe = |options: &str| {
        let options = format!("digis.csv --backend rtl {options}");
        sample
            .command("run", &format!("{options} --summary run.json"))
            .exits(0);
        sample
            .command("trace", &format!("{options} --vcd trace.vcd"))
            .exits(0);
        (
            sample.json("run.json")["latency_max"].as_u64().unwrap(),
            sample.bytes("trace.vcd"),
        )
    };
    let (own, usual) = (observe("--design own.toml"), observe(""));
    assert!(own == observe("--clock 60 --family ecp5"));
    assert!(own.0 != usual.0 && own.1 != usual.1);
    assert!(usual == observe("--design own.toml --clock 357 --family xcup"));
}

#[test]
fn tuning_keeps_the_rest_of_a_design() {
    let sample = Sample::new("ecal", "--count 4 --channels 20");
    let options = "--name ip --family ecp5 --clock 90 -o ip";
    sample.command("generate", options).exits(0);
    let tune = |options: &str| {
        let options =
            format!("digis.csv --design ip/design.toml {options} -o tuned.toml --json tune.json");
        sample.command("tune", &options).exits(0);
        sample.json("tune.json")["start"]["estimate"].clone()
    };
    let (other, own) = (tune("--family xcup --clock 400"), tune(""));
    assert_ne!(own, other);
    let [before, after] = ["ip/design.toml", "tuned.toml"]
        .map(|name| sample.text(name).parse::<toml::Table>().unwrap());
    assert_eq!(before, after);
}

#[test]
fn a_wrong_key_is_refused_with_its_place() {
    let sample = Sample::new("ecal", "--count 1 --channels 2");
    for (design, options, message) in [
        (
            "\nfamily = 'ecp'",
            "",
            "d.toml, line 2: family: unknown family `ecp`; did you mean `ecp5`?",
        ),
        (
            "target = 'vhdl'",
            "",
            "d.toml, line 1: target: unknown target `vhdl`",
        ),
        (
            "clock = 0",
            "",
            "d.toml, line 1: clock must be from 1 to 1000 MHz, not 0",
        ),
        (
            "clock = 240",
            "--family ecp5",
            "d.toml: a clock of 240 MHz is outside 1 to 119 MHz",
        ),
        (
            "name = 'exp'",
            "--target hls",
            "d.toml: the name `exp` is taken",
        ),
        (
            "channels = [0, 7]",
            "",
            "d.toml, line 1: channels has 7 in slot 1, which is no channel",
        ),
        (
            "channels = [838862137, 0, 838862137]",
            "",
            "in slot 0 and in slot 2",
        ),
        (
            "channels = [0, 0, 0]",
            "--capacity 2",
            "d.toml: `channels` has 3 slots, and the capacity is 2",
        ),
    ] {
        sample.write("d.toml", design);
        let command = format!("generate ecal --design d.toml {options} -o ip");
        sample.bare(&command).exits(2).says(message);
        assert!(!sample.path("ip").exists());
    }
}

/// Twelve channels that are all in every event, with a table that decides which have conditions.
struct Changing {
    sample: Sample,
    table: &'static str,
    whole: String,
}

impl Changing {
    fn both() -> [Self; 2] {
        [
            ("hcal", "conditions/Gains.txt", SMALL_MAHI),
            ("ecal", "conditions/crystals.csv", ""),
        ]
        .map(|(kernel, table, design)| {
            let sample = Sample::new(kernel, "--count 2 --channels 12 --occupancy 1");
            sample.write("small.toml", design);
            let whole = sample.text(table);
            Self {
                sample,
                table,
                whole,
            }
        })
    }

    /// Leaves out the conditions on these lines, where the heading is line 0.
    fn lack(&self, lines: &[usize]) {
        let kept = (self.whole.lines().enumerate()).filter(|(line, _)| !lines.contains(line));
        let text: String = kept.map(|(_, line)| format!("{line}\n")).collect();
        self.sample.write(self.table, text);
    }

    fn generate(&self, options: &str, folder: &str) -> Table {
        let options = format!("--input digis.csv {options} -o {folder}");
        self.sample.command("generate", &options).exits(0);
        self.sample.table(&format!("{folder}/tables/channels.csv"))
    }
}

#[test]
fn no_slot_moves_when_a_channel_gains_or_loses_its_conditions() {
    for changing in Changing::both() {
        let sample = &changing.sample;
        changing.lack(&[2]);
        let first = changing.generate("--design small.toml", "first");
        changing.lack(&[]);
        let gained = changing.generate("--design first/design.toml", "gained");
        assert_eq!((first.rows.len(), gained.rows.len()), (11, 12));
        assert_eq!(first.rows, gained.rows[..11]);

        // Firmware sends the same beats, whatever has conditions.
        changing.lack(&[1, 2, 5]);
        assert_eq!(
            changing.generate("--design gained/design.toml", "lost"),
            gained
        );
        for file in ["design.toml", "tb/input.hex"] {
            assert_eq!(
                sample.text(&format!("lost/{file}")),
                sample.text(&format!("gained/{file}"))
            );
        }
        // A slot without conditions gives the bits of a channel without a slot.
        changing.generate("--design small.toml", "unpinned");
        assert_ne!(
            sample.text("lost/tb/input.hex"),
            sample.text("unpinned/tb/input.hex")
        );
        assert_eq!(
            sample.text("lost/tb/expected.hex"),
            sample.text("unpinned/tb/expected.hex")
        );

        let run = |options: &str| {
            sample
                .command("run", &format!("digis.csv {options}"))
                .exits(3)
        };
        let pinned = run("--backend rtl --design lost/design.toml");
        assert_eq!(pinned.stdout.matches("no_conditions").count(), 6);
        assert_eq!(
            pinned.stdout,
            run("--backend fixed --design small.toml").stdout
        );
    }
}

#[test]
fn a_full_design_gives_no_slot_away_unasked() {
    let [_, changing] = Changing::both();
    let sample = &changing.sample;
    changing.lack(&[2]);
    let first = changing.generate("--capacity 11", "ip");
    changing.lack(&[5]);
    let refusal = sample
        .command("generate", "--design ip/design.toml -o next")
        .exits(2);
    refusal.says("ip/design.toml: 11 channels keep their slots, the conditions have 1 more");
    let run = |options: &str| {
        sample
            .command("run", &format!("digis.csv --backend fixed {options}"))
            .exits(3)
    };
    let crowded = run("--design ip/design.toml").says("`generate` will refuse");
    assert_eq!(crowded.stdout, run("").stdout);

    let detid = |line: usize| {
        changing
            .whole
            .lines()
            .nth(line)
            .unwrap()
            .split(',')
            .next()
            .unwrap()
    };
    sample.write(
        "freed.toml",
        sample.text("ip/design.toml").replace(detid(5), "0"),
    );
    let mut expected = first;
    expected.change("detid", |own| {
        if own == detid(5) { detid(2) } else { own }.into()
    });
    assert_eq!(changing.generate("--design freed.toml", "next"), expected);

    let in_place = sample
        .command("generate", "--design next/design.toml -o next")
        .exits(0);
    assert!(!in_place.stderr.contains("slots"), "{}", in_place.stderr);
    let over = sample.command("generate", "-o ip").exits(0);
    over.says("no longer have the slots that ip/design.toml gave them");
}
