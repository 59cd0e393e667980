//! Synthetic input: in memory, or as a folder laid out like a case.

use std::path::Path;

use pulsegate_formats::{Files, Layout, Output, TableWriter, read_settings, write_settings};
use pulsegate_kernels::synthetic::Recipe;
use pulsegate_kernels::{Detector, Event};

use crate::own_folder::OwnFolder;
use crate::{Error, Job, Kernel, Result, Session, require_for};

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

    fn settings<K: Kernel>(&self, job: &Job) -> Result<K::Settings> {
        let settings = read_settings(job.config.as_deref(), &job.overrides)?;
        K::Detector::check_recipe(&K::reading(&settings), &self.recipe).map_err(Error::Refused)?;
        Ok(settings)
    }

    /// A session over these events, in memory, with the job's settings and options.
    pub fn session<K: Kernel>(&self, job: &Job) -> Result<Session<K>> {
        let mut settings = self.settings::<K>(job)?;
        let mut events = K::synthetic(&mut settings, &self.recipe);
        Session::in_memory(
            job,
            settings,
            events.conditions().clone(),
            events.batch(self.recipe.count),
        )
    }

    /// Writes `config.toml`, `conditions/` and the events, with the job's settings. Gives the number of
    /// digis, hits or digits.
    pub fn write<K: Kernel>(&self, job: &Job, folder: &Path) -> Result<u64> {
        require_for::<K>("--hits", self.recipe.hits, |kernel| {
            kernel.detector.takes_hits
        })?;
        let table = match (self.recipe.hits, K::DETECTOR.is_framed) {
            (true, _) if self.recipe.raw => return Err(Error::refused("no raw data holds hits")),
            (true, _) => "hits.csv",
            (_, true) => "digits.csv",
            _ => "digis.csv",
        };
        let (settings, raw) = (self.settings::<K>(job)?, Self::raw_name::<K>());
        let folder = OwnFolder::open(folder, "events")?;
        // Invented tables must not join a user's own, whatever their names.
        folder.reserve("conditions")?;
        let names = [(table, !self.raw_only), (raw, self.recipe.raw)];
        (names.iter().filter(|(_, is_written)| *is_written))
            .try_for_each(|(name, _)| folder.reserve(name))?;
        folder.write(|folder| self.fill::<K>(folder, settings, table, raw))
    }

    fn fill<K: Kernel>(
        &self,
        folder: &Path,
        mut settings: K::Settings,
        table: &str,
        raw: &str,
    ) -> Result<u64> {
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
        let create = || {
            TableWriter::create(
                Some(&folder.join(table)),
                &K::Detector::item_columns(layout),
                layout,
            )
        };
        let mut csv = (!self.raw_only).then(create).transpose()?;
        let raw =
            packer.map(|packer| Output::create(Some(&folder.join(raw))).map(|file| (packer, file)));
        let has_times = self.recipe.raw && K::DETECTOR.needs_time;
        let times =
            has_times.then(|| TableWriter::plain(&folder.join("events.csv"), &["event", "time"]));
        let (mut raw, mut times) = (raw.transpose()?, times.transpose()?);

        let (conditions, mut bytes, mut total) = (events.conditions().clone(), Vec::new(), 0);
        for (event, mut items) in events.stream(self.recipe.count) {
            if let Some((packer, file)) = &mut raw {
                bytes.clear();
                packer.pack(&event, &mut items, &mut bytes)?;
                file.write(&bytes)?;
            }
            if let (
                Some(times),
                Event {
                    time: Some(time), ..
                },
            ) = (&mut times, event)
            {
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
        Ok(total)
    }
}
