//! Real detector bytes, maps and calibrations.

use std::collections::BTreeMap;
use std::fs;

use crate::support::{Sample, Table, pulsegate, read_text, shared, subfolders};

#[test]
fn real_hcal_bytes_unpack_through_the_real_map() {
    let Some(folder) = shared("real/hcal") else {
        return;
    };
    let others = [
        "hbhe_pedestals_adc_2023.txt.gz",
        "hbhe_pedestals_fc_2023.txt.gz",
        "run284928_hf_digis.csv",
    ];
    let command = format!(
        "unpack hcal run284928_hf.raw --conditions . --ignore {}",
        others.join(" --ignore ")
    );
    let unpack = || pulsegate(&command).inside(&folder);
    let rows = unpack()
        .args(["--all-channels"])
        .exits(0)
        .plain_table()
        .rows;
    assert_eq!(rows.len(), 110_592);
    assert!(rows[..4 * 1728] == Table::read(&folder.join("run284928_hf_digis.csv")).rows);
    let mahis = unpack()
        .exits(0)
        .says("other_channel 110592")
        .says("holds no hcal data");
    assert!(mahis.table().rows.is_empty());
}

#[test]
fn the_whole_tpc_gain_map_gives_the_sectors_peaks() {
    let Some(folder) = shared("real/tpc") else {
        return;
    };
    let run = |conditions: &str| {
        let command = pulsegate("run tpc krypton_gain_sector5/digits.csv --backend reference");
        command
            .option("--conditions", conditions)
            .inside(&folder)
            .exits(0)
            .table()
            .rows
    };
    let (whole, sector) = (run("."), run("krypton_gain_sector5/conditions"));
    // The sector's own table is rounded to six decimals, which moves a few charges by a step.
    let same = whole.iter().filter(|row| sector.contains(row)).count();
    assert!(
        same > 3280 && whole.len() < 3300,
        "{same} of {}",
        whole.len()
    );
}

#[test]
fn real_ecal_tables_replace_their_columns() {
    let Some(real) = shared("real/ecal") else {
        return;
    };
    let sample = Sample::new("ecal", "--count 1 --channels 4000 --occupancy 1");
    let geometry = Table::read(&shared("vectors/ecal/geometry.csv.gz").unwrap());
    let geometry = geometry
        .select(&["detid", "ieta_ix", "iphi_iy", "zside"])
        .rows;
    let places = BTreeMap::from_iter(geometry.iter().map(|row| (row[0].as_str(), &row[1..])));
    let names = [
        "EBLaserAlpha_fromFile.txt.gz",
        "EELaserAlpha_fromFile.txt.gz",
        "channel_status_172409.dat.gz",
    ];
    let text = names.map(|name| read_text(&real.join(name))).concat();
    let values = BTreeMap::from_iter(text.lines().filter_map(|line| line.trim().rsplit_once(' ')));

    let (before, invented) = (sample.results(), sample.text("conditions/crystals.csv"));
    let mut crystals = Table::parse(&invented);
    let (alpha, status) = (
        crystals.index("laser_alpha"),
        crystals.index("channel_status"),
    );
    for row in &mut crystals.rows {
        let [x, y, z] = places[row[0].as_str()] else {
            unreachable!()
        };
        let place = if row[0].starts_with("83") {
            format!("{x} {y}")
        } else {
            format!("{z} {x} {y}")
        };
        (row[alpha], row[status]) = (
            values[place.as_str()].into(),
            values[row[0].as_str()].into(),
        );
    }
    sample.write("conditions/crystals.csv", crystals.to_string());
    let expected = sample.results();
    assert_ne!(expected, before);

    sample.write("conditions/crystals.csv", invented);
    sample.remove("conditions/weights.csv");
    let weights = real
        .join("weights")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    for path in weights.chain(names.map(|name| real.join(name))) {
        let name = path.strip_prefix(&real).unwrap().display();
        sample.write(&format!("conditions/{name}"), fs::read(&path).unwrap());
    }
    assert!(sample.results() == expected);
}

#[test]
fn the_real_endcap_map_unpacks_like_the_cases_own() {
    let Some(real) = shared("real/ecal") else {
        return;
    };
    let case = shared("vectors/ecal/raw_run3").unwrap();
    let command = pulsegate("unpack ecal events.raw --event-times events.csv").inside(&case);
    assert!(
        command
            .option("--conditions", real)
            .exits(0)
            .plain_table()
            .to_string()
            == read_text(&case.join("digis.csv"))
    );
}

#[test]
fn o2s_cabling_tables_unpack_like_the_pad_map() {
    let Some(tpc) = shared("vectors/tpc") else {
        return;
    };
    let mut map = Table::read(&tpc.join("pad_map.csv.gz"));
    let any = "link_channel";
    map = map.select(&[
        any,
        "row",
        "pad",
        any,
        any,
        any,
        any,
        any,
        "region",
        "fec_in_sector",
        any,
        any,
        "sampa",
        "sampa_channel",
    ]);
    let root = tempfile::tempdir().unwrap();
    let files = root.path().join("share/Detectors/TPC/files");
    fs::create_dir_all(&files).unwrap();
    for (name, regions) in [
        ("IROC", "0123"),
        ("OROC1", "45"),
        ("OROC2", "67"),
        ("OROC3", "89"),
    ] {
        let rows = map.rows.iter().filter(|row| regions.contains(&row[8]));
        let text: String = rows.map(|row| row.join("\t") + "\n").collect();
        fs::write(files.join(format!("TABLE-{name}.txt")), text).unwrap();
    }
    let case = tpc.join("raw_zs_v4");
    let (unpack, expected) = (
        || pulsegate("unpack tpc pages.raw").inside(&case),
        read_text(&case.join("digits.csv")),
    );
    unpack().exits(2).says("pad_map.csv").says("O2_ROOT");
    assert!(unpack().option("--conditions", &files).exits(0).stdout == expected);
    let mut installed = unpack();
    installed.0.env("O2_ROOT", root.path());
    assert!(installed.exits(0).stdout == expected);
}

/// Each has its own check, which judges the command from outside.
#[test]
fn the_experiments_own_files_pass_their_checks() {
    for case in shared("cases/real")
        .iter()
        .flat_map(|cases| subfolders(cases))
    {
        let mut check = std::process::Command::new("sh");
        check
            .arg(case.join("check.sh"))
            .env("PULSEGATE", env!("CARGO_BIN_EXE_pulsegate"));
        let output = check.output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stdout)
        );
    }
}

/// The weights, the laser exponents and the channel status are real. The rest of the calibration is invented.
#[test]
fn the_ecal_event_of_2011_goes_from_its_edm_file_to_energies() {
    let Some((case, real)) = shared("cases/real/edm_2011_ecal").zip(shared("real/ecal")) else {
        return;
    };
    let sample = Sample::copy_of("ecal", &case);
    let digis = sample
        .bare("unpack ecal event.root --conditions conditions")
        .exits(3)
        .table();
    let time: u64 = digis.column("time")[0].parse().unwrap();
    for name in [
        "EBLaserAlpha_fromFile.txt.gz",
        "EELaserAlpha_fromFile.txt.gz",
        "channel_status_172409.dat.gz",
    ] {
        fs::copy(real.join(name), sample.path(&format!("conditions/{name}"))).unwrap();
    }
    std::os::unix::fs::symlink(real.join("weights"), sample.path("conditions/weights")).unwrap();
    let table = |name: &str, header: &str, keys: &[&str], values: &str| {
        let rows: String = keys.iter().map(|key| format!("{key},{values}\n")).collect();
        sample.write(&format!("conditions/{name}"), format!("{header}\n{rows}"));
    };
    let ids = digis.column("detid");
    let responses = "laser_p1,laser_p2,laser_p3,laser_ref,linear_p1,linear_p2,linear_p3";
    table(
        "crystals.csv",
        &format!("detid,intercalib,time_calib,{responses}"),
        &ids,
        "1,0,0.99,0.98,0.98,1,1,1,1",
    );
    table(
        "frontend.csv",
        "detid,mean_x12,mean_x6,mean_x1,gain12_over6,gain6_over1",
        &ids,
        "200,200,200,2,6",
    );
    table(
        "global.csv",
        "subdet,adc_to_gev,time_offset",
        &["EB", "EE"],
        "0.04,0",
    );
    let times = [time - (600 << 32), time + (600 << 32), time + (1800 << 32)]
        .map(|t| t.to_string())
        .join(",");
    let regions = Vec::from_iter((1..=92).map(|region| region.to_string()));
    let regions = Vec::from_iter(regions.iter().map(String::as_str));
    let header = "region,laser_t1,laser_t2,laser_t3,linear_t1,linear_t2,linear_t3";
    table("regions.csv", header, &regions, &format!("{times},{times}"));

    // Five of its blocks are bad. Four are of crystals that the status table knows to be dead.
    let hits = sample
        .bare("run ecal event.root --conditions conditions")
        .exits(3)
        .says("dead_channel 4")
        .table();
    let kept = hits
        .column("status")
        .iter()
        .filter(|&&status| status == "ok")
        .count();
    assert!(
        hits.rows.len() == 3140 && kept > 3100,
        "{kept} of {}",
        hits.rows.len()
    );
    for backend in ["float", "fixed", "rtl"] {
        let check =
            format!("crosscheck ecal event.root --conditions conditions --backend {backend}");
        let verdict = sample.bare(&check).exits(3).stdout;
        assert!(
            verdict.contains("PASS") && verdict.contains("3140 rows"),
            "{verdict}"
        );
    }
}
