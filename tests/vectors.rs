//! Every case of the test vectors, against the experiments' own results.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::BACKENDS;
use crate::support::{
    KERNELS, Pulsegate, Table, kernel_of, pulsegate, read_text, shared, subfolders,
};

/// A folder laid out as the vectors are.
pub struct Case {
    pub kernel: &'static str,
    pub folder: PathBuf,
}

impl Case {
    /// None where the vectors are absent.
    pub fn all(kernel: &'static str) -> Vec<Self> {
        let folders = shared("vectors").map(|vectors| subfolders(&vectors.join(kernel)));
        let real = shared("real/tpc/krypton_gain_sector5").filter(|_| kernel == "tpc");
        let folders = folders.into_iter().flatten().chain(real);
        folders.map(|folder| Self { kernel, folder }).collect()
    }

    fn find(&self, names: &[&'static str]) -> Option<&'static str> {
        names
            .iter()
            .copied()
            .find(|name| self.folder.join(name).exists())
    }

    fn raw(&self) -> Option<&'static str> {
        self.find(&["events.raw", "pages.raw"])
    }

    fn table(&self) -> &'static str {
        self.find(&["hits.csv", "digis.csv", "digits.csv"]).unwrap()
    }

    /// A command on the case's raw data, or else on its table.
    pub fn command(&self, command: &str) -> Pulsegate {
        let input = self.raw().unwrap_or(self.table());
        let times = self
            .find(&["events.csv"])
            .map_or("", |_| "--event-times events.csv");
        // Without a folder of its own, a TPC case takes the cabling beside it.
        let conditions = self.find(&["conditions"]).unwrap_or("..");
        let arguments = format!("{input} --config config.toml --conditions {conditions} {times}");
        pulsegate(&format!("{command} {} {arguments}", kernel_of(self.kernel))).inside(&self.folder)
    }

    /// The same, in the mode that gives `expected.csv`.
    pub fn portable(&self, command: &str) -> Pulsegate {
        let mode = Some(["--set", "mode=portable"]).filter(|_| self.kernel != "tpc");
        self.command(command).args(mode.iter().flatten())
    }

    /// The exit status of a command that succeeds, in the default mode.
    pub fn status(&self) -> i32 {
        let has_useless_lasers = self.folder.ends_with("ecal/edge");
        if has_useless_lasers {
            3
        } else {
            self.portable_status()
        }
    }

    fn portable_status(&self) -> i32 {
        if self.folder.ends_with("raw_faults") {
            3
        } else {
            0
        }
    }

    fn tolerance(&self, backend: &[&str]) -> &'static str {
        let name = self.folder.file_name().unwrap().to_string_lossy();
        match backend.contains(&"reference") {
            true => "exact",
            false if name.starts_with("edge") => "edge",
            false => "default",
        }
    }
}

fn meets_its_tolerances(kernel: &'static str) {
    for case in Case::all(kernel) {
        for &backend in BACKENDS {
            let command = case.portable("crosscheck").args(backend);
            let command = command.option("--tolerance", case.tolerance(backend));
            let finished = command
                .option("--against", "expected.csv")
                .exits(case.portable_status());
            let rows = Table::read(&case.folder.join("expected.csv")).rows.len();
            assert!(
                finished.stdout.contains(&format!(", {rows} rows")),
                "{}",
                finished.stdout
            );
        }
        // The experiments have no answers for the default mode, so there the reference judges.
        for &backend in BACKENDS[1..].iter().filter(|_| kernel != "tpc") {
            let command = case.command("crosscheck").args(backend);
            command
                .option("--tolerance", case.tolerance(backend))
                .exits(case.status());
        }
    }
}

#[test]
fn hcal_meets_its_tolerances() {
    meets_its_tolerances("hcal");
}

#[test]
fn ecal_meets_its_tolerances() {
    meets_its_tolerances("ecal");
}

#[test]
fn the_multifit_meets_its_tolerances() {
    meets_its_tolerances("multifit");
}

#[test]
fn tpc_meets_its_tolerances() {
    meets_its_tolerances("tpc");
}

/// `expected_corrected.csv` has only the laser's regions and the status table mended. It holds for
/// events between sound measurements, with a chi-square.
#[test]
fn corrected_ecal_hits_are_cmssws_where_nothing_else_is_mended() {
    let Some(geometry) = shared("vectors/ecal/geometry.csv.gz") else {
        return;
    };
    let by_first = |table: Table| {
        BTreeMap::from_iter(table.rows.into_iter().map(|mut row| (row.remove(0), row)))
    };
    let region_of = by_first(Table::read(&geometry).select(&["detid", "laser_region"]));
    let mut compared = 0;
    for case in Case::all("ecal")
        .iter()
        .filter(|case| case.find(&["expected_corrected.csv"]).is_some())
    {
        let read = |name: &str| Table::read(&case.folder.join(name));
        let regions = by_first(read("conditions/regions.csv"));
        let crystals = by_first(read("conditions/crystals.csv").without(&[
            "intercalib",
            "time_calib",
            "channel_status",
            "laser_alpha",
        ]));
        let is_unmended = |hit: &Vec<String>| {
            let (detid, now) = (&hit[0], hit[1].parse::<u64>().unwrap());
            let times = regions[&region_of[detid][0]]
                .iter()
                .map(|time| time.parse::<u64>().unwrap());
            let is_between = |t: &[u64]| t[0] < t[1] && t[1] < t[2] && (t[0]..=t[2]).contains(&now);
            Vec::from_iter(times).chunks(3).all(is_between)
                && crystals[detid]
                    .iter()
                    .all(|value| value.parse::<f64>().unwrap() > 0.0)
                && !hit[2].starts_with('-')
        };
        let hits = read("hits.csv").select(&["detid", "time", "chi2"]).rows;
        let found = case
            .command("run")
            .option("--backend", "reference")
            .exits(case.status())
            .table();
        let [found, expected] = [found, read("expected_corrected.csv")]
            .map(|table| table.select(&["energy", "time", "flag_bits", "extra"]).rows);
        for ((hit, found), expected) in hits
            .iter()
            .zip(found)
            .zip(expected)
            .filter(|((hit, _), _)| is_unmended(hit))
        {
            let is_close = |(found, expected): (&String, &String)| {
                let [x, y] = [found, expected].map(|text| text.parse().unwrap_or(f64::NAN));
                found == expected
                    || x == y
                    || (expected.contains('.') && (x - y).abs() <= 1e-6 * y.abs())
            };
            assert!(
                found.iter().zip(&expected).all(is_close),
                "{hit:?}: {found:?}, not {expected:?}"
            );
            compared += 1;
        }
    }
    assert!(compared > 5000, "{compared}");
}

/// This judges the written rows and their order without `crosscheck`.
#[test]
fn the_reference_writes_the_expected_rows_in_order() {
    for case in KERNELS.into_iter().flat_map(Case::all) {
        let amplitudes = Some("--amplitudes").filter(|_| case.kernel == "hcal");
        let command = case
            .portable("run")
            .option("--backend", "reference")
            .args(amplitudes);
        let (found, expected) = (
            command.exits(case.portable_status()).table(),
            Table::read(&case.folder.join("expected.csv")),
        );
        assert_eq!(found.rows.len(), expected.rows.len());
        let is_ours = |name: &&String| !name.ends_with("_f64") && *name != "true_energy";
        for name in expected.header.iter().filter(is_ours) {
            let pairs = found.column(name).into_iter().zip(expected.column(name));
            let differing = pairs.filter(|&(found, expected)| {
                let [x, y] = [found, expected].map(|text| text.parse().unwrap_or(f64::NAN));
                // Another platform's logarithm and power may differ in the last bits.
                let is_close = expected.contains('.') && (x - y).abs() <= 1e-3 * y.abs().max(1.0);
                !(found == expected || x == y || is_close)
            });
            let allowed = if case.kernel == "hcal" {
                found.rows.len() / 1000
            } else {
                0
            };
            assert!(
                differing.count() <= allowed,
                "{}: {name}",
                case.folder.display()
            );
        }
    }
}

#[test]
fn unpack_gives_each_raw_cases_table_exactly() {
    for case in KERNELS
        .into_iter()
        .flat_map(Case::all)
        .filter(|case| case.raw().is_some())
    {
        let unpacked = case
            .command("unpack")
            .exits(case.status())
            .plain_table()
            .to_string();
        assert!(
            unpacked == read_text(&case.folder.join(case.table())),
            "{}",
            case.folder.display()
        );
    }
}

#[test]
fn the_older_frd_headers_are_read() {
    let Some(folder) = shared("vectors/hcal/raw_run3") else {
        return;
    };
    let command = pulsegate("unpack hcal events_v1_v5.raw --conditions conditions");
    let rows = command.inside(&folder).exits(0).plain_table().rows;
    assert_eq!(rows, Table::read(&folder.join("digis.csv")).rows[..419]);
}
