//! Synthetic input: in memory, or as a folder laid out like a case.

use std::path::Path;

use pulsegate_formats::{Layout, Output, TableWriter, read_settings, write_settings};
use pulsegate_kernels::{Event, ecal, hcal, tpc};
use pulsegate_sim::compare::Subject;
use pulsegate_sim::synthetic::{self, Events, Recipe};

use crate::own_folder::OwnFolder;
use crate::{Ecal, Error, Hcal, Job, Kernel, Result, Session, Tpc};

/// How much to make, and of what kind.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Synthesis {
    pub recipe: Recipe,
    /// Events, or TPC time frames.
    pub count: usize,
    /// A folder also gets raw bytes and their map.
    pub raw: bool,
    /// With `raw`: it gets no table of the events.
    pub raw_only: bool,
}

/// A kernel that has synthetic events.
pub trait Synthetic: Kernel {
    /// Refuses events that are too large to make.
    #[doc(hidden)]
    fn check(_settings: &Self::Settings, _synthesis: &Synthesis) -> Result<()> {
        Ok(())
    }

    /// Completes the settings with what is needed to read the events back.
    #[doc(hidden)]
    fn events(
        settings: &mut Self::Settings,
        synthesis: &Synthesis,
    ) -> Events<Self::Conditions, Self::Item>;
}

impl Synthetic for Hcal {
    fn events(
        settings: &mut hcal::Settings,
        synthesis: &Synthesis,
    ) -> Events<hcal::Conditions, hcal::Digi> {
        synthetic::hcal(settings, &synthesis.recipe)
    }
}

impl Synthetic for Ecal {
    fn events(
        settings: &mut ecal::Settings,
        synthesis: &Synthesis,
    ) -> Events<ecal::Conditions, ecal::Input> {
        synthetic::ecal(settings, &synthesis.recipe)
    }
}

impl Synthetic for Tpc {
    fn check(settings: &tpc::Settings, synthesis: &Synthesis) -> Result<()> {
        synthetic::check_tpc(settings, &synthesis.recipe).map_err(Error::Refused)
    }

    fn events(
        settings: &mut tpc::Settings,
        synthesis: &Synthesis,
    ) -> Events<tpc::Conditions, tpc::TimeFrame> {
        let events = synthetic::tpc(settings, &synthesis.recipe);
        settings.orbits_per_frame =
            (synthesis.count > 1).then(|| settings.orbits_per_frame.unwrap_or(1));
        if synthesis.raw {
            settings.zs_version.get_or_insert(4);
            settings.first_orbit.get_or_insert(0);
        }
        events
    }
}

impl Synthesis {
    pub fn new(count: usize, seed: u64) -> Self {
        Self {
            recipe: Recipe::new(seed),
            count,
            raw: false,
            raw_only: false,
        }
    }

    /// A session over these events, in memory, with the job's settings and options.
    pub fn session<K: Synthetic>(&self, job: &Job) -> Result<Session<K>> {
        let mut settings = read_settings(job.config.as_deref(), &job.overrides)?;
        K::check(&settings, self)?;
        let mut events = K::events(&mut settings, self);
        Session::in_memory(
            job,
            settings,
            events.conditions().clone(),
            events.batch(self.count),
        )
    }

    /// Writes `config.toml`, `conditions/` and the events, with the job's settings. Gives the number of
    /// digis, hits or digits.
    pub fn write<K: Synthetic>(&self, job: &Job, folder: &Path) -> Result<u64> {
        let (table, raw) = match K::SUBJECT {
            Subject::Tpc => ("digits.csv", "pages.raw"),
            Subject::Ecal if self.recipe.hits && !self.raw => ("hits.csv", ""),
            _ if self.recipe.hits => {
                return Err(Error::refused(
                    "only ECAL has hits, and no raw data holds them",
                ));
            }
            _ => ("digis.csv", "events.raw"),
        };
        let settings = read_settings(job.config.as_deref(), &job.overrides)?;
        K::check(&settings, self)?;
        let folder = OwnFolder::open(folder, "events")?;
        // Invented tables must not join a user's own, whatever their names.
        folder.reserve("conditions")?;
        let names = [(table, !self.raw_only), (raw, self.raw)];
        (names.iter().filter(|(_, is_written)| *is_written))
            .try_for_each(|(name, _)| folder.reserve(name))?;
        folder.write(|folder| self.fill::<K>(folder, settings, table, raw))
    }

    fn fill<K: Synthetic>(
        &self,
        folder: &Path,
        mut settings: K::Settings,
        table: &str,
        raw: &str,
    ) -> Result<u64> {
        let mut events = K::events(&mut settings, self);
        let packer = self
            .raw
            .then(|| K::packer(&settings, events.conditions()))
            .transpose()?;

        let tables = folder.join("conditions");
        std::fs::create_dir(&tables).map_err(|error| Error::io(tables.display(), error))?;
        let mut layout = Layout::default();
        (layout.amplitudes, layout.frames) = (!self.recipe.hits, self.count > 1);
        let create =
            || TableWriter::create(Some(&folder.join(table)), &K::item_columns(layout), layout);
        let mut csv = (!self.raw_only).then(create).transpose()?;
        let raw =
            packer.map(|packer| Output::create(Some(&folder.join(raw))).map(|file| (packer, file)));
        let has_times = self.raw && K::SUBJECT == Subject::Ecal;
        let times =
            has_times.then(|| TableWriter::plain(&folder.join("events.csv"), &["event", "time"]));
        let (mut raw, mut times) = (raw.transpose()?, times.transpose()?);

        let (conditions, mut bytes, mut total) = (events.conditions().clone(), Vec::new(), 0);
        for (event, mut items) in events.stream(self.count) {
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
                    .try_for_each(|csv| K::write_item(csv, &event, item))?;
            }
        }
        K::write_conditions(&conditions, &tables)?;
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
