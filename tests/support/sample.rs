use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Pulsegate, Table, fixture, pulsegate, read_text};

pub const KERNELS: [&str; 3] = ["hcal", "ecal", "tpc"];

/// What the command calls the kernel whose cases lie in a folder of this name.
pub fn kernel_of(cases: &str) -> &str {
    if cases == "multifit" { "ecal" } else { cases }
}

/// A folder of synthetic events. Commands run inside it.
pub struct Sample {
    pub kernel: &'static str,
    folder: TempDir,
}

impl Sample {
    /// `options` are those of `events`.
    pub fn new(kernel: &'static str, options: &str) -> Self {
        let folder = TempDir::new().unwrap();
        pulsegate(&format!("events {kernel} -o . {options}"))
            .inside(folder.path())
            .exits(0);
        Self { kernel, folder }
    }

    /// A copy of what the first release wrote.
    pub fn released(kernel: &'static str) -> Self {
        Self::copy_of(kernel, &fixture("released/cb7c4d6").join(kernel))
    }

    pub fn copy_of(kernel: &'static str, original: &Path) -> Self {
        let folder = TempDir::new().unwrap();
        let sample = Self { kernel, folder };
        let mut waiting = vec![original.to_owned()];
        while let Some(path) = waiting.pop() {
            match path.read_dir() {
                Ok(entries) => waiting.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => {
                    let name = path.strip_prefix(original).unwrap().to_str().unwrap();
                    sample.write(name, fs::read(&path).unwrap());
                }
            }
        }
        sample
    }

    /// A few hundred rows, with raw data.
    pub fn small(kernel: &'static str) -> Self {
        let occupancy = if kernel == "tpc" { 0.01 } else { 0.5 };
        Self::new(
            kernel,
            &format!("--raw --count 3 --channels 100 --occupancy {occupancy}"),
        )
    }

    pub fn table_name(&self) -> &'static str {
        if self.kernel == "tpc" {
            "digits.csv"
        } else {
            "digis.csv"
        }
    }

    pub fn raw_name(&self) -> &'static str {
        if self.kernel == "tpc" {
            "pages.raw"
        } else {
            "events.raw"
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn text(&self, name: &str) -> String {
        read_text(&self.path(name))
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn table(&self, name: &str) -> Table {
        Table::read(&self.path(name))
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn edit(&self, name: &str, change: impl FnOnce(String) -> String) {
        self.write(name, change(self.text(name)));
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    /// A command with this sample's kernel, conditions, settings and event times.
    pub fn command(&self, command: &str, arguments: &str) -> Pulsegate {
        let times = if self.path("events.csv").exists() {
            "--event-times events.csv"
        } else {
            ""
        };
        let context = format!("--conditions conditions --config config.toml {times}");
        self.bare(&format!("{command} {} {context} {arguments}", self.kernel))
    }

    pub fn bare(&self, arguments: &str) -> Pulsegate {
        pulsegate(arguments).inside(self.folder.path())
    }

    /// `run` on the reference backend.
    pub fn run(&self, arguments: &str) -> Pulsegate {
        self.command("run", &format!("--backend reference {arguments}"))
    }

    /// The reference's results for the sample's table.
    pub fn results(&self) -> String {
        self.run(self.table_name()).exits(0).stdout
    }
}
