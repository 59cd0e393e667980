//! Synthetic input: in memory, or as a folder laid out like a case.

use std::collections::HashMap;
use std::path::Path;

use pulsegate_formats::{Files, Layout, Output, TableWriter, TruthWriter, write_settings};
use pulsegate_kernels::Detector;
use pulsegate_kernels::synthetic::{Recipe, Truth};

use crate::own_folder::OwnFolder;
use crate::{Error, Job, Kernel, Result, Session, require_for};

const TRUTH: &str = "truth.csv";

/// How much to make, and of what kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Synthesis {
    pub recipe: Recipe,
    /// A folder gets raw bytes in place of the table.
    pub raw_only: bool,
}

impl Synthesis {
    pub fn new(count: usize, seed: u64) -> Self {
        Self {
            recipe: Recipe::new(count, seed),
            raw_only: false,
        }
    }

    /// The name of the file of raw bytes.
    pub fn raw_name<K: Kernel>() -> &'static str {
        if K::DETECTOR.is_framed {
            "pages.raw"
        } else {
            "events.raw"
        }
    }

    /// Those of the table, the raw bytes and the events' times, as far as they are written.
    pub fn names<K: Kernel>(&self) -> [Option<&'static str>; 3] {
        let table = match (self.recipe.hits, K::DETECTOR.is_framed) {
            (true, _) => "hits.csv",
            (_, true) => "digits.csv",
            _ => "digis.csv",
        };
        [
            (!self.raw_only).then_some(table),
            self.recipe.raw.then(Self::raw_name::<K>),
            (self.recipe.raw && K::DETECTOR.needs_time).then_some("events.csv"),
        ]
    }

    fn settings<K: Kernel>(&self, job: &Job) -> Result<K::Settings> {
        let settings = job.settings()?;
        self.recipe.scenario.check().map_err(Error::Refused)?;
        K::Detector::check_recipe(&K::reading(&settings), &self.recipe).map_err(Error::Refused)?;
        Ok(settings)
    }

    /// A session over these events, in memory, with the job's settings and options.
    pub fn session<K: Kernel>(&self, job: &Job) -> Result<Session<K>> {
        let mut settings = self.settings::<K>(job)?;
        let mut events = K::synthetic(&mut settings, &self.recipe);
        let batch = events.batch(self.recipe.count);
        Session::in_memory(job, settings, events.conditions().clone(), batch)
    }

    /// Writes `config.toml`, `conditions/`, the events and their truth, with the job's settings. Gives
    /// the number of digis, hits or digits.
    pub fn write<K: Kernel>(&self, job: &Job, folder: &Path) -> Result<u64> {
        require_for::<K>("--hits", self.recipe.hits, |kernel| {
            kernel.detector.takes_hits
        })?;
        if self.recipe.hits && self.recipe.raw {
            return Err(Error::refused("no raw data holds hits"));
        }
        let settings = self.settings::<K>(job)?;
        let folder = OwnFolder::open(folder, "events")?;
        // Invented tables must not join a user's own, whatever their names.
        folder.reserve("conditions")?;
        let [table, raw, _] = self.names::<K>();
        (table.into_iter().chain(raw).chain([TRUTH])).try_for_each(|name| folder.reserve(name))?;
        folder.write(|folder| self.fill::<K>(job, folder, settings))
    }

    fn fill<K: Kernel>(&self, job: &Job, folder: &Path, mut settings: K::Settings) -> Result<u64> {
        let [table, raw, times] = self.names::<K>().map(|name| Some(folder.join(name?)));
        let mut events = K::synthetic(&mut settings, &self.recipe);
        let packer = self
            .recipe
            .raw
            .then(|| K::Detector::packer(&K::reading(&settings), events.conditions()))
            .transpose()?;

        let tables = folder.join("conditions");
        std::fs::create_dir(&tables).map_err(|error| Error::io(tables.display(), error))?;
        let mut layout = Layout::default();
        (layout.amplitudes, layout.frames) = (!self.recipe.hits, self.recipe.count > 1);
        let columns = K::Detector::item_columns(layout);
        let csv = table.map(|path| TableWriter::create(Some(&path), &columns, layout));
        let mut csv = csv.transpose()?;
        let raw = (packer.zip(raw))
            .map(|(packer, path)| Output::create(Some(&path)).map(|file| (packer, file)));
        let times = times.map(|path| TableWriter::plain(&path, &["event", "time"]));
        let (mut raw, mut times) = (raw.transpose()?, times.transpose()?);

        let (conditions, mut bytes, mut total) = (events.conditions().clone(), Vec::new(), 0);
        let mut truths = TruthWriter::create(&folder.join(TRUTH), &K::outline())?;
        for (event, mut items, mut truth) in events.stream_with_truth(self.recipe.count) {
            job.progress.check()?;
            if let Some((packer, file)) = &mut raw {
                bytes.clear();
                packer.pack(&event, &mut items, &mut bytes)?;
                file.write(&bytes)?;
                follow_items::<K>(&mut truth, &items);
            }
            (truth.iter()).try_for_each(|truth| truths.write(&event, truth))?;
            if let Some((times, time)) = times.as_mut().zip(event.time) {
                times.integer(event.number).integer(time).end_row()?;
            }
            for item in &items {
                total += K::size(item) as u64;
                csv.iter_mut()
                    .try_for_each(|csv| K::Detector::write_item(csv, &event, item))?;
            }
        }
        K::Detector::write_conditions(&conditions, &tables)?;
        write_settings(&settings, &folder.join("config.toml"))?;
        if let Some((packer, file)) = raw {
            packer.write_map(&tables)?;
            file.finish()?;
        }
        times
            .into_iter()
            .chain(csv)
            .try_for_each(TableWriter::finish)?;
        truths.finish().map(|()| total)
    }
}

/// A packer may reorder an event's digis. Their truth keeps in step, row for row.
fn follow_items<K: Kernel>(truth: &mut [Truth], items: &[K::Item]) {
    if !K::DETECTOR.is_framed {
        let positions: HashMap<_, _> = items.iter().map(K::Detector::place).zip(0..).collect();
        truth.sort_by_cached_key(|truth| positions.get(&Some(truth.place)).copied());
    }
}
