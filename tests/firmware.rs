//! What a firmware project asks of a design: its keys, new tables, and a check of a board's output.

use crate::support::Sample;

const KIT: &str = "tuser_bits = 70\ntuser_bank = true\nmonitoring = true\n";

fn ecal(design: &str) -> Sample {
    let sample = Sample::new("ecal", "--count 6 --channels 40");
    sample.write("design.toml", format!("capacity = 64\n{design}"));
    sample
}

#[test]
fn the_keys_of_the_ports_change_no_result() {
    let small_mahi = include_str!("../examples/hcal-small.toml");
    for (kernel, design) in [
        ("hcal", small_mahi),
        ("ecal", "never_stall = true"),
        ("tpc", "never_stall = true\nnoisy_pads = 'mask'"),
    ] {
        let sample = Sample::new(kernel, "--count 2 --channels 20");
        sample.write("design.toml", format!("{design}\n{KIT}"));
        let run = |options: &str| {
            sample
                .command("run", &format!("{} {options}", sample.table_name()))
                .exits(0)
                .stdout
        };
        assert!(
            run("--backend rtl --stalls 1 --design design.toml") == run("--backend fixed"),
            "{kernel}"
        );
    }
}

#[test]
fn omitted_fields_are_0_on_every_backend_and_save_logic() {
    let sample = ecal("omit = ['time', 'is_timed', 'jitter', 'pedestal', 'extra']");
    let run = |backend| {
        sample
            .command(
                "run",
                &format!("digis.csv --design design.toml --backend {backend}"),
            )
            .exits(0)
    };
    let (less, whole) = (
        run("fixed").says("the design leaves out time, is_timed"),
        sample.command("run", "digis.csv --backend fixed").exits(0),
    );
    assert!(run("rtl").stdout == less.stdout && run("opencl-fixed").stdout == less.stdout);
    assert_eq!(
        less.table().column("energy"),
        whole.table().column("energy")
    );
    assert!(
        less.table()
            .column("pedestal")
            .iter()
            .all(|text| text.parse() == Ok(0.0))
    );
    let registers = |options: &str| {
        let said = sample
            .bare(&format!("generate ecal {options} -o ip"))
            .exits(0)
            .stdout;
        let count = said.split(" FF").next().unwrap().rsplit(' ').next();
        count.unwrap().parse::<u32>().unwrap()
    };
    assert!(registers("--capacity 64") > registers("--design design.toml") + 1000);
    assert!(
        !sample
            .text("ip/include/pulsegate_ecal.h")
            .contains("int64_t time;")
    );
}

#[test]
fn keys_that_do_not_go_together_are_refused() {
    let sample = Sample::small("tpc");
    for (command, design, complaint) in [
        (
            "tpc",
            "never_stall = true",
            "design.toml: `never_stall` is not for a design that holds frames back",
        ),
        (
            "tpc",
            "never_stall = true\nclusters = true",
            "not for a list of results",
        ),
        ("tpc", "noisy_pads = 'previos'", "did you mean `previous`?"),
        ("tpc", "noisy_bins = 0", "noisy_bins must be from 1"),
        (
            "tpc",
            "noisy_bins = 100000",
            "hardware holds fewer than 16384",
        ),
        (
            "tpc --target hls",
            "clusters = true",
            "needs the target verilog",
        ),
        (
            "ecal --target hls",
            "tuser_bits = 3",
            "needs the target verilog",
        ),
        (
            "ecal",
            "omit = ['energi']",
            "the output fields are energy, time",
        ),
        (
            "ecal",
            "never_stall = true\nlatency = 30",
            "`latency` must be from 50 to",
        ),
        ("ecal", "tuser_bits = -1", "design.toml, line 1"),
        ("hcal", "never_stall = true", "not for a fit"),
        (
            "hcal --card u250",
            "monitoring = true",
            "a card has ports and counters of its own",
        ),
    ] {
        sample.write("design.toml", design);
        sample
            .bare(&format!("generate {command} --design design.toml -o ip"))
            .exits(2)
            .says(complaint);
        assert!(!sample.path("ip").exists());
    }
}

#[test]
fn tables_only_gives_the_images_of_a_whole_folder() {
    let sample = ecal(KIT);
    sample
        .command("generate", "--design design.toml -o ip")
        .exits(0);
    let later = Sample::new("ecal", "--count 1 --channels 10 --seed 9");
    let with_later = |options: &str| {
        let command = sample.bare(&format!("generate ecal --design ip/design.toml {options}"));
        command
            .option("--conditions", later.path("conditions"))
            .exits(0)
    };
    with_later("-o whole");
    with_later("--tables-only -o new");
    for name in [
        "tables/conditions.hex",
        "tables/channels.csv",
        "design.toml",
    ] {
        assert_eq!(
            sample.text(&format!("new/{name}")),
            sample.text(&format!("whole/{name}"))
        );
    }
    assert_ne!(
        sample.text("new/tables/conditions.hex"),
        sample.text("ip/tables/conditions.hex")
    );
    assert!(!sample.path("new/rtl").exists());
    with_later("--tables-only -o ip");
    assert_eq!(
        sample.text("ip/tables/conditions.hex"),
        sample.text("new/tables/conditions.hex")
    );
    assert!(sample.path("ip/rtl/pulsegate_ecal.v").exists());
}

#[test]
fn tables_only_leaves_no_image_of_earlier_conditions() {
    let sample = Sample::small("tpc");
    for (folder, sector) in [("first", 4), ("second", 5)] {
        sample.write(
            &format!("{folder}/noisy_pads.csv"),
            format!("sector,row,pad\n{sector},0,0\n"),
        );
    }
    sample
        .bare("generate tpc --conditions first -o ip")
        .exits(0);
    let again = "generate tpc --tables-only --design ip/design.toml --conditions second -o ip";
    sample.bare(again).exits(0);
    assert_eq!(
        [4, 5].map(|sector| sample
            .path(&format!("ip/tables/region0_sector{sector}.hex"))
            .exists()),
        [false, true]
    );
    sample
        .bare(again)
        .option("--set", "fragment_length=2000")
        .exits(2)
        .says("`noisy_bins` is 992");
}

#[test]
fn tables_only_refuses_what_the_hardware_cannot_hold() {
    let sample = ecal("");
    sample
        .command("generate", "--design design.toml -o ip")
        .exits(0);
    let more = Sample::new("ecal", "--count 1 --channels 65");
    let generate =
        |options: &str| sample.bare(&format!("generate ecal --tables-only -o new {options}"));
    let built = "--design ip/design.toml --conditions conditions";
    generate("--design ip/design.toml")
        .option("--conditions", more.path("conditions"))
        .exits(2)
        .says("the capacity is 64. Free slots");
    generate(&format!("{built} --capacity 128"))
        .exits(2)
        .says("--capacity does not go with --tables-only");
    generate("--conditions conditions")
        .exits(2)
        .says("needs --conditions, and as --design");
    sample.write("open.toml", "banks = 2");
    generate("--design open.toml --conditions conditions")
        .exits(2)
        .says("it has no `capacity`");
    sample.edit("ip/design.toml", |text| {
        text.replace("capacity = 64", "capacity = 128")
    });
    generate(built)
        .exits(2)
        .says("these tables would not fit that hardware");
    assert!(!sample.path("new").exists());
}

/// The folder's expected output stands in for a board's.
fn captured(kernel: &'static str, recipe: &str, design: &str, beats: u32) -> Sample {
    let sample = Sample::new(kernel, recipe);
    sample.write("design.toml", design);
    let options = format!(
        "--design design.toml --input {} --bench-beats {beats} -o ip",
        sample.table_name()
    );
    sample.command("generate", &options).exits(0);
    sample.write("capture.txt", sample.text("ip/emp/expected.txt"));
    sample
}

fn check(sample: &Sample) -> crate::support::Pulsegate {
    sample.command(
        "crosscheck",
        &format!(
            "{} --design ip/design.toml --against capture.txt",
            sample.table_name()
        ),
    )
}

#[test]
fn a_boards_capture_passes_for_each_kernel() {
    let frames = "--count 2 --channels 300 --occupancy 0.05";
    for (kernel, recipe, design) in [
        ("hcal", "--count 2 --channels 20", "slots = 16"),
        (
            "ecal",
            "--count 5 --channels 40",
            "never_stall = true\ninterval = 2\nomit = ['extra']",
        ),
        ("tpc", frames, "lanes = 76"),
        (
            "tpc",
            frames,
            "lanes = 76\nclusters = true\nnoisy_pads = 'previous'",
        ),
    ] {
        let sample = captured(kernel, recipe, &format!("{KIT}{design}"), 50_000);
        let rows = sample
            .command("run", &format!("{} --backend fixed", sample.table_name()))
            .exits(0)
            .table()
            .rows
            .len();
        let finished = check(&sample).exits(0);
        assert!(
            rows > 0
                && finished
                    .stdout
                    .contains(&format!("capture.txt, {rows} rows")),
            "{}",
            finished.stdout
        );
        assert!(!finished.stderr.contains("not compared"));
    }
}

#[test]
fn a_capture_is_read_as_boards_write_it_and_a_wrong_one_fails() {
    let sample = captured(
        "ecal",
        "--count 6 --channels 40 --occupancy 1",
        "never_stall = true",
        100,
    );
    let good = sample.text("capture.txt");
    assert!(
        check(&sample)
            .exits(0)
            .says("capture.txt ends after 3 event(s)")
            .stdout
            .contains(", 100 rows")
    );
    let frames = Vec::from_iter(
        good.lines()
            .filter_map(|line| Some(line.strip_prefix("Frame ")?[6..].to_owned())),
    );
    let write = |change: &dyn Fn(&mut Vec<String>)| {
        let mut frames = frames.clone();
        change(&mut frames);
        let links = String::from_iter(
            (0..frames[0].split_whitespace().count() / 2).map(|link| format!("  {}", 40 + link)),
        );
        let rows = String::from_iter(
            frames
                .iter()
                .enumerate()
                .map(|(at, words)| format!("Frame {at:04}  {words}\r\n")),
        );
        sample.write(
            "capture.txt",
            format!(
                "# A board's\r\nID: x1\r\nMetadata: (strobe,) ...\r\n\r\n  Link  {links}\r\n{rows}"
            ),
        );
        check(&sample)
    };
    // Idle links, frames before the results, and words without their strobe.
    let as_a_board = |frames: &mut Vec<String>| {
        frames.insert(0, frames[1].replace("  0001 ", "  0000 "));
        frames.insert(5, frames[2].replace("  0001 ", "  00001 "));
        frames
            .iter_mut()
            .for_each(|frame| frame.push_str("  0000 0000000000000000"));
    };
    assert!(write(&as_a_board).exits(0).stdout.contains(", 100 rows"));
    assert!(
        write(&|frames| frames.truncate(50))
            .exits(0)
            .stdout
            .contains(", 50 rows")
    );
    let flip = |digit: usize| {
        move |frames: &mut Vec<String>| {
            let at = digit.min(frames[7].len() - 1);
            let other = if &frames[7][at..=at] == "1" { "0" } else { "1" };
            frames[7].replace_range(at..=at, other);
        }
    };
    assert!(write(&flip(22)).exits(1).stdout.contains("FAIL"));
    write(&flip(usize::MAX))
        .exits(2)
        .says("frame 7: in event 1 the board marked beat 7 as an overrun");
    write(&|frames| _ = frames.remove(3))
        .exits(2)
        .says("the wrong TLAST");
    write(&|frames| frames[2].truncate(30))
        .exits(2)
        .says("capture.txt, line 8");
    write(&|frames| frames.iter_mut().for_each(|frame| frame.truncate(46)))
        .exits(2)
        .says("has 2 valid links");
    write(&|frames| frames[4] = frames[4].replacen("0001", "0000", 1))
        .exits(2)
        .says("other links are valid here");
    sample.write("capture.txt", "Board x0\n Quad/chan : q00c0\n");
    check(&sample).exits(2).says("EMP's first format");
}
