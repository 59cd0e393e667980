//! What an edition's results are made with.

use std::collections::BTreeMap;
use std::path::Path;

use pulsegate_engine::{BackendName, Error, Kernel, Result, hashes};
use pulsegate_formats::{Folder, write_file};
use serde::Serialize;
use serde_json::Value;

use crate::Service;
use crate::state::PRIVATE;

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Record<'a, S> {
    version: u32,
    program: &'static str,
    kernel: &'static str,
    backend: BackendName,
    /// For a fixed-point backend: the hash of its design.
    design: Option<Value>,
    settings: &'a S,
    /// For input that carries none.
    run: Option<u32>,
    lumi: Option<u32>,
    collection: Option<&'a str>,
    /// Each table's SHA-256.
    conditions: BTreeMap<String, String>,
}

pub(crate) struct Provenance {
    /// The start of the record's SHA-256.
    pub id: String,
    json: String,
}

impl Provenance {
    pub fn new<K: Kernel>(
        service: &Service,
        settings: &K::Settings,
        folder: &Folder,
        design: Option<Value>,
    ) -> Result<Self> {
        let job = &service.job;
        let base = job.conditions.as_deref().unwrap_or(Path::new(""));
        let mut conditions = BTreeMap::new();
        for path in folder.files() {
            let name = path.strip_prefix(base).unwrap_or(&path).display();
            conditions.insert(name.to_string(), hashes::of_file(&path)?);
        }
        let record = Record {
            version: VERSION,
            program: concat!("pulsegate ", env!("CARGO_PKG_VERSION")),
            kernel: K::NAME,
            backend: service.backend,
            design,
            settings,
            run: job.run,
            lumi: job.lumi,
            collection: job.input_options.collection.as_deref(),
            conditions,
        };
        let json = serde_json::to_string_pretty(&record).expect("settings are plain values") + "\n";
        let mut id = hashes::of_reader(json.as_bytes()).map_err(Error::stopped)?;
        id.truncate(16);
        Ok(Self { id, json })
    }

    /// Makes sure that a folder of results or state has the record.
    pub fn store(&self, folder: &Path) -> Result<()> {
        let records = folder.join(PRIVATE).join("provenance");
        let path = records.join(format!("{}.json", self.id));
        if path.exists() {
            return Ok(());
        }
        std::fs::create_dir_all(&records).map_err(|error| Error::io(records.display(), error))?;
        write_file(&path, self.json.as_bytes())
    }
}
