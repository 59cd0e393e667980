//! Every file in a conditions folder is accounted for, and slips in tables are not taken for values.

use serde_json::json;

use crate::support::{KERNELS, Sample, Table};

impl Sample {
    fn rename(&self, from: &str, to: &str) {
        let bytes = self.bytes(&format!("conditions/{from}"));
        self.remove(&format!("conditions/{from}"));
        self.write(&format!("conditions/{to}"), bytes);
    }
}

#[test]
fn an_unknown_file_is_refused_unless_it_is_ignored() {
    for sample in KERNELS.map(Sample::small) {
        let (input, expected) = (sample.table_name(), sample.results());
        sample.write("conditions/mine.txt", "1 2 3\n");
        sample
            .run(input)
            .exits(2)
            .says("conditions/mine.txt")
            .says("--ignore mine.txt");
        assert_eq!(
            sample
                .run(&format!("{input} --ignore mine.txt"))
                .exits(0)
                .stdout,
            expected
        );
        sample
            .run(&format!("{input} --ignore mine.txt --ignore other"))
            .exits(2)
            .says("--ignore other");
        sample.write("conditions/mine.txt", b"SQLite format 3\0\x10\0");
        sample
            .run(input)
            .exits(2)
            .says("SQLite")
            .says("conddb_dumper");
    }
}

#[test]
fn the_summary_gives_each_files_use() {
    let sample = Sample::small("tpc");
    sample.remove("conditions/noisy_pads.csv");
    sample.rename("pad_gain.csv", "pad_gain_2024.tsv");
    for name in [
        "README.md",
        "Gains.txt",
        "pedestal_noise.csv",
        "next/pad_gain.csv",
        "old.csv",
    ] {
        sample.write(&format!("conditions/{name}"), "unread");
    }
    sample.write("conditions/input.csv", sample.bytes("digits.csv"));
    sample
        .run("conditions/input.csv --ignore old.csv --summary s.json")
        .exits(0);
    let uses = json!({
        "Gains.txt": "another kernel's table",
        "README.md": "a note",
        "input.csv": "named by an option",
        "next": "a folder that is not used",
        "old.csv": "ignored",
        "pad_gain_2024.tsv": "pad_gain.csv",
        "pad_map.csv": "pad_map.csv",
        "pedestal_noise.csv": "a table that is not needed",
    });
    assert_eq!(sample.json("s.json")["conditions_files"], uses);
    assert_eq!(
        sample.json("s.json")["conditions_absent"],
        json!(["noisy_pads.csv"])
    );
}

#[test]
fn a_folder_with_files_and_no_table_is_refused() {
    let sample = Sample::small("tpc");
    sample.write(
        "above/conditions/pad_gain.csv",
        sample.bytes("conditions/pad_gain.csv"),
    );
    sample
        .bare("run tpc digits.csv --conditions above")
        .exits(2)
        .says("above: holds no table");
    sample.write(
        "conditions/intervals.toml",
        "version = 1\n[[interval]]\nfirst_run = 1\nfolder = 'new'",
    );
    sample.write("conditions/new/Gains.txt", "HCAL's");
    sample
        .run("digits.csv")
        .exits(2)
        .says("new: holds no table");
}

#[test]
fn two_files_of_one_table_are_refused() {
    let sample = Sample::small("hcal");
    sample.write(
        "conditions/Gains_old.txt",
        sample.bytes("conditions/Gains.txt"),
    );
    sample
        .run("digis.csv")
        .exits(2)
        .says("Gains_old.txt")
        .says("same table");
}

#[test]
fn another_table_is_not_taken_for_a_word_in_its_name() {
    let sample = Sample::small("ecal");
    let expected = sample.results();
    let errors = sample
        .table("conditions/crystals.csv")
        .select(&["detid", "time_calib"])
        .dump();
    sample.write("conditions/dump_EcalIntercalibErrors.dat", &errors);
    assert_eq!(sample.results(), expected);
    sample.rename("dump_EcalIntercalibErrors.dat", "spread_of_intercalib.dat");
    sample
        .run("digis.csv")
        .exits(2)
        .says("did you mean `EcalIntercalibConstants`");
}

#[test]
fn linear_corrections_are_taken_as_one_only_when_asked() {
    let sample = Sample::small("ecal");
    let mut crystals = sample.table("conditions/crystals.csv");
    let linear = ["linear_p1", "linear_p2", "linear_p3"];
    let (reference, columns) = (
        crystals.index("laser_ref"),
        linear.map(|name| crystals.index(name)),
    );
    for row in &mut crystals.rows {
        columns
            .iter()
            .for_each(|&column| row[column] = row[reference].clone());
    }
    sample.write("conditions/crystals.csv", crystals.to_string());
    let expected = sample.results();
    sample.write(
        "conditions/crystals.csv",
        crystals.without(&linear).to_string(),
    );
    sample.run("digis.csv").exits(2).says("linear_p1");
    assert_eq!(
        sample
            .run("digis.csv --set linear_corrections_optional=true")
            .exits(0)
            .stdout,
        expected
    );
}

#[test]
fn pedestals_and_their_widths_are_each_read_in_their_own_unit() {
    let original = crate::support::fixture("cases/hcal/hpd_run2");
    let results = |tables: &[&str]| {
        let sample = Sample::copy_of("hcal", &original);
        let folder = pulsegate_formats::Folder::open(
            Some(&sample.path("conditions")),
            <pulsegate_kernels::hcal::Readout as pulsegate_formats::Files>::TABLES,
            &Default::default(),
            &Default::default(),
        );
        let write_in_fc = || -> pulsegate_formats::Result<()> {
            use pulsegate_formats::Files;
            let calendar = pulsegate_kernels::hcal::Readout::calendar(
                &folder?,
                &Default::default(),
                Default::default(),
            )?;
            std::fs::create_dir(sample.path("fC")).unwrap();
            pulsegate_kernels::hcal::Readout::write_conditions(
                &calendar.sets()?[0].tables,
                &sample.path("fC"),
            )
        };
        write_in_fc().unwrap();
        for name in tables
            .iter()
            .flat_map(|name| [format!("{name}.txt"), format!("Effective{name}.txt")])
        {
            sample.write(
                &format!("conditions/{name}"),
                sample.bytes(&format!("fC/{name}")),
            );
        }
        sample.results()
    };
    let in_adc = results(&[]);
    assert_eq!(results(&["Pedestals"]), in_adc);
    assert_eq!(results(&["PedestalWidths"]), in_adc);
}

#[test]
fn a_number_too_many_in_a_dump_is_refused() {
    let sample = Sample::small("hcal");
    let (expected, original) = (sample.results(), sample.text("conditions/RespCorrs.txt"));
    let rewrite = |name: &str, text: &str, row: fn(&str) -> String| {
        let rows = text.lines().map(|line| if line.starts_with('#') { line.into() } else { row(line) } + "\n");
        sample.write(&format!("conditions/{name}"), rows.collect::<String>());
    };
    rewrite("RespCorrs.txt", &original, |row| format!("{row} 0.01"));
    sample
        .run("digis.csv")
        .exits(2)
        .says("RespCorrs.txt, line 2: 2 values, where this table has 1");
    rewrite("RespCorrs.txt", &original, |row| {
        format!("{row} 42004081 checked")
    });
    assert_eq!(sample.results(), expected);
    rewrite(
        "Pedestals.txt",
        &sample.text("conditions/Pedestals.txt"),
        |row| row.replace([' ', '.'], ","),
    );
    sample
        .run("digis.csv")
        .exits(2)
        .says("Pedestals.txt")
        .says("decimal marks");
}

#[test]
fn times_in_seconds_are_understood_and_other_units_refused() {
    let sample = Sample::small("ecal");
    let with_times = |unit: fn(u64) -> u64| {
        let mut table = sample.table("digis.csv");
        table.change("time", |time| {
            unit(time.parse::<u64>().unwrap() >> 32).to_string()
        });
        sample.write("changed.csv", table.to_string());
        sample.run("changed.csv")
    };
    let expected = with_times(|seconds| seconds << 32).exits(0).stdout;
    assert_eq!(with_times(|seconds| seconds).exits(0).stdout, expected);
    with_times(|seconds| seconds * 1000)
        .exits(2)
        .says("line 2")
        .says("milliseconds");
    with_times(|seconds| seconds * 1_000_000_000)
        .exits(2)
        .says("nanoseconds");
}

#[test]
fn decimal_samples_and_endless_digis_are_refused() {
    for options in ["", "--set is_phase2=true"] {
        let sample = Sample::new("ecal", &format!("--count 1 --channels 20 {options}"));
        let rewrite = |samples: &dyn Fn(&str) -> String| {
            let mut table: Table = sample.table("digis.csv");
            table.change("samples", samples);
            sample.write("changed.csv", table.to_string());
            sample.run("changed.csv").exits(2)
        };
        rewrite(&|words| {
            words
                .split(' ')
                .map(|w| format!("{} ", u16::from_str_radix(w, 16).unwrap()))
                .collect()
        })
        .says("looks decimal");
        rewrite(&|words| format!("{words} ").repeat(30)).says("more than 256 words");
    }
}

#[test]
fn gains_in_percent_are_refused_and_a_few_odd_ones_counted() {
    let sample = Sample::small("tpc");
    let mut gains = sample.table("conditions/pad_gain.csv");
    gains.rows[0][3] = "4.7".into();
    sample.write("conditions/pad_gain.csv", gains.to_string());
    sample
        .run("digits.csv")
        .exits(0)
        .says("1 gain(s) lie outside 0 to 2");
    gains.change("gain", |gain| {
        (100.0 * gain.parse::<f32>().unwrap()).to_string()
    });
    sample.write("conditions/pad_gain.csv", gains.to_string());
    sample
        .run("digits.csv")
        .exits(2)
        .says("pad_gain.csv")
        .says("not a percentage");
}
