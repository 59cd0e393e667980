//! Holds both sides of a cross-check against a table of truth.

mod figures;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pulsegate_formats::TruthReader;
use pulsegate_kernels::SimpleMethod;
use pulsegate_sim::compare::{Row, TruthSums, VALUES};

use super::groups::Groups;
use crate::{Error, Job, Kernel, Log, Part, Result};

pub(super) use figures::{TruthRecord, percent};

const OTHER_SIDE: usize = 1;
const TRUTH: usize = 2;
/// More than a sector has pad rows.
const SECTOR_STRIDE: u64 = 256;

type Prepared<K> = (
    Arc<<K as pulsegate_kernels::Kernel>::Conditions>,
    Option<SimpleMethod<K>>,
);

pub(super) struct Scoring<K: Kernel> {
    path: PathBuf,
    settings: K::Settings,
    /// The backend's rows, the other side's and the truth's.
    groups: Groups<3>,
    sums: TruthSums,
    /// The position of the value that says whether a row is kept.
    kept: Option<usize>,
    simple_method: Option<Prepared<K>>,
    /// The input's time frames, each with its run. The clusters of others are not missed.
    frames: BTreeSet<(u64, Option<u32>)>,
}

impl<K: Kernel> Scoring<K> {
    /// Reads the truth.
    pub fn open(
        path: &Path,
        job: &Job,
        settings: &K::Settings,
        input_has_runs: bool,
    ) -> Result<Self> {
        let kernel = K::outline();
        let mut reader = TruthReader::open(job.open(path)?, &kernel)?;
        let mut scoring = Self {
            path: path.to_owned(),
            settings: settings.clone(),
            groups: Groups::new(reader.has_runs() && input_has_runs, true),
            sums: TruthSums::new(K::METHOD),
            kept: (kernel.values.iter()).position(|value| Some(value.name) == K::KEPT_COLUMN),
            simple_method: None,
            frames: BTreeSet::new(),
        };
        while let Some(truth) = reader.read_row()? {
            let row = Row::new(truth.run, truth.event, truth.place, None, [None; VALUES]);
            scoring.put(&row, TRUTH, [Some(truth.size), None])?;
        }
        Ok(scoring)
    }

    /// The other side is a file with these key columns.
    pub fn expect_results(&mut self, path: &Path, has_runs: bool, has_events: bool) -> Result<()> {
        self.groups.has_runs &= has_runs;
        match has_events || K::DETECTOR.is_framed {
            true => Ok(()),
            false => Err(Error::refused(format!(
                "{} has no event, so it cannot be joined with the truth",
                path.display()
            ))),
        }
    }

    /// A row of that file.
    pub fn add_result(&mut self, row: &Row) -> Result<()> {
        self.add(row, OTHER_SIDE, None)
    }

    /// The rows of each backend that has run.
    pub fn add_part(&mut self, part: &Part<K>) -> Result<()> {
        if K::DETECTOR.is_framed {
            let events = part.batch.events().map(|(event, _)| event);
            self.frames
                .extend(events.map(|event| (event.number, event.run)));
        }
        let mut prepared = self.simple_method.take();
        if let Some(set) = &part.conditions
            && !(prepared.as_ref()).is_some_and(|(tables, _)| Arc::ptr_eq(tables, &set.tables))
        {
            let method = K::simple_method(&self.settings, set.tables.clone());
            prepared = Some((set.tables.clone(), method.map_err(Error::refused)?));
        }
        let method = prepared.as_ref().and_then(|(_, method)| method.as_ref());
        if method.is_some() {
            self.sums.simple_method = Some(K::SIMPLE_METHOD.to_owned());
        }
        for side in 0..part.outcomes.len() {
            for (event, item, record) in part.records(side) {
                let simple = method.map(|method| method(event, item, record));
                self.add(&Row::of::<K>(event, item, record), side, simple)?;
            }
        }
        self.simple_method = prepared;
        Ok(())
    }

    fn add(&mut self, row: &Row, side: usize, simple: Option<f64>) -> Result<()> {
        match self.kept.is_some_and(|kept| row.values[kept] == Some(0.0)) {
            true => Ok(()),
            false => self.put(row, side, [row.values[0], simple]),
        }
    }

    /// With these two values alone.
    fn put(&mut self, row: &Row, side: usize, sizes: [Option<f64>; 2]) -> Result<()> {
        let values = std::array::from_fn(|position| sizes.get(position).copied().flatten());
        let [sector, pad_row, ..] = row.place.map(u64::from);
        let share = match K::DETECTOR.is_framed {
            true => sector * SECTOR_STRIDE + pad_row,
            false => 0,
        };
        let row = Row::new(row.run, row.event, row.place, row.status(), values);
        self.groups.put(&row, side, share)
    }

    /// Refuses a truth that is not of these events.
    pub fn finish(self, log: &Log, has_input: bool) -> Result<TruthSums> {
        let (mut sums, name, has_runs) = (self.sums, self.path.display(), self.groups.has_runs);
        let frames = (self.frames.iter()).map(|&(frame, run)| (frame, run.filter(|_| has_runs)));
        let frames = BTreeSet::from_iter(frames);
        let mut without_truth = frames.clone();
        self.groups.drain(|sides| {
            let Some(first) = sides.iter().find_map(|rows| rows.first()) else {
                return Ok(());
            };
            let key @ (event, _) = (first.event, first.run.filter(|_| has_runs));
            if !K::DETECTOR.is_framed {
                return sums.add_hits(sides).map_err(|place| {
                    let place = K::DETECTOR.describe(place);
                    Error::refused(format!("{name}: event {event}, {place} is given twice"))
                });
            }
            if !sides[TRUTH].is_empty() {
                without_truth.remove(&key);
            }
            if frames.contains(&key) {
                sums.add_peaks(sides);
            }
            Ok(())
        })?;
        if has_input && sums.rows() + sums.unmeasured == 0 {
            return Err(Error::refused(format!(
                "{name} has nothing of these {}s; is it the truth of another sample?",
                K::DETECTOR.event()
            )));
        }
        if sums.without_truth > 0 {
            let count = sums.without_truth;
            log.warn_once(format_args!(
                "{name} lacks {count} of the input's rows, which are not held against truth"
            ));
        }
        if let Some((frame, _)) = without_truth.first() {
            log.warn_once(format_args!(
                "{name} has no cluster in {} time frame(s), such as {frame}, so all their peaks count as fakes",
                without_truth.len()
            ));
        }
        Ok(sums)
    }
}
