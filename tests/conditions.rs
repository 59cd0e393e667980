//! Conditions that cannot be right are refused, with the file, the line and the channel.

use crate::support::Sample;

/// Changes the fields of one line, counted from 1.
fn spoil(sample: &Sample, file: &str, line: usize, change: impl FnOnce(&mut Vec<String>)) {
    let separator = if file.ends_with(".csv") { "," } else { " " };
    sample.edit(&format!("conditions/{file}"), |text| {
        let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
        let mut fields = lines[line - 1]
            .split(separator)
            .map(str::to_owned)
            .collect();
        change(&mut fields);
        lines[line - 1] = fields.join(separator);
        lines.join("\n")
    });
}

#[test]
fn a_bad_number_is_never_read_as_zero() {
    for (kernel, file, field, text, message) in [
        (
            "hcal",
            "Gains.txt",
            5,
            "0.OO1",
            "is not a number, for channel 11",
        ),
        (
            "hcal",
            "RespCorrs.txt",
            4,
            "nan",
            "is not a finite number, for channel",
        ),
        (
            "hcal",
            "QIEData.txt",
            30,
            "0",
            "is a slope of zero, for channel",
        ),
        (
            "hcal",
            "PedestalWidths.txt",
            9,
            "-4",
            "is a negative variance",
        ),
        ("hcal", "QIETypes.txt", 4, "2.5", "is not a whole number"),
        ("hcal", "Gains.txt", 3, "HV", "is not a detector"),
        ("hcal", "Gains.txt", 1, "73", "has no channel at"),
        (
            "ecal",
            "crystals.csv",
            1,
            "inf",
            "is not a finite number, for crystal 83",
        ),
        ("ecal", "frontend.csv", 1, "", "mean_x12 is empty"),
        ("ecal", "crystals.csv", 0, "838904840", "is not a crystal"),
        (
            "ecal",
            "regions.csv",
            2,
            "7.30144E+18",
            "has lost its last digits",
        ),
        ("ecal", "weights.csv", 2, "tme", "did you mean `time`"),
        (
            "tpc",
            "pad_gain.csv",
            3,
            "NaN",
            "for sector 0, row 0, pad 2",
        ),
        (
            "tpc",
            "pad_gain.csv",
            2,
            "66",
            "there is no sector 0, row 0, pad 66",
        ),
        ("tpc", "pad_gain.csv", 2, "0", "another gain"),
    ] {
        let sample = Sample::small(kernel);
        spoil(&sample, file, 4, |fields| fields[field] = text.into());
        sample
            .run(sample.table_name())
            .exits(2)
            .says(&format!("{file}, line 4: "))
            .says(message);
    }
}

#[test]
fn a_short_row_does_not_borrow_its_detid() {
    let sample = Sample::small("hcal");
    let map = sample.text("conditions/ElectronicsMap.txt");
    let ids = map.lines().map(|line| &line[..8]).enumerate();
    let (index, id) = ids
        .skip(1)
        .find(|(_, id)| id.parse::<u32>().is_ok())
        .unwrap();
    spoil(&sample, "Gains.txt", index + 1, |fields| {
        fields[7] = id.into()
    });
    sample
        .run("digis.csv")
        .exits(2)
        .says("the row ends before field 8");
}

#[test]
fn a_row_may_be_repeated_but_not_contradicted() {
    let sample = Sample::small("hcal");
    let expected = sample.results();
    sample.edit("conditions/RespCorrs.txt", |text| text.repeat(2));
    assert!(sample.results() == expected);
    spoil(&sample, "RespCorrs.txt", 103, |fields| {
        fields[4] = "7".into()
    });
    sample
        .run("digis.csv")
        .exits(2)
        .says("line 103: line 2 gave this entry another value");
}

#[test]
fn a_missing_table_column_or_unit_is_named() {
    let (hcal, ecal) = (Sample::small("hcal"), Sample::small("ecal"));
    hcal.bare("run hcal digis.csv")
        .exits(2)
        .says("--conditions");
    hcal.remove("conditions/ElectronicsMap.txt");
    hcal.run("events.raw")
        .exits(2)
        .says("ElectronicsMap.txt is missing");
    hcal.edit("conditions/Pedestals.txt", |text| text.replace("#U fC", ""));
    hcal.run("digis.csv")
        .exits(2)
        .says("Pedestals.txt, line 1: expected `#U ADC` or `#U fC`");

    for blank in ["", "\n", "\u{feff} \r\n"] {
        ecal.write("conditions/electronics.csv", blank);
        ecal.command("unpack", "events.raw")
            .exits(2)
            .says("electronics.csv: is empty");
    }
    ecal.remove("conditions/electronics.csv");
    ecal.command("unpack", "events.raw")
        .exits(2)
        .says("electronics.csv or EEMap.txt");
    ecal.remove("conditions/weights.csv");
    ecal.run("digis.csv")
        .exits(2)
        .says("weights.csv, which digis need, is missing");
    ecal.edit("conditions/crystals.csv", |text| {
        text.replace("laser_alpha", "laser_alfa")
    });
    ecal.run("digis.csv")
        .exits(2)
        .says("no column `laser_alpha`; is `laser_alfa` meant");
}

#[test]
fn a_failed_export_is_no_empty_table() {
    for (kernel, file) in [
        ("hcal", "Gains.txt"),
        ("hcal", "SiPMCharacteristics.txt"),
        ("ecal", "dump_EcalIntercalibConstants.dat"),
        ("ecal", "laser_dump.txt"),
    ] {
        let sample = Sample::small(kernel);
        sample.write(&format!("conditions/{file}"), "no such tag\n");
        sample
            .run("digis.csv")
            .exits(2)
            .says(&format!("{file}, line 1: `no such tag` is no row"));
    }
}
