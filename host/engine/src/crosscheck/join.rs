//! Joins a backend's rows with a results file's, in any row order.

use std::path::Path;

use pulsegate_formats::ResultReader;
use pulsegate_sim::compare::{Comparison, Row, VALUES};

use super::groups::Groups;
use super::truth::Scoring;
use crate::{Job, Kernel, Result};

/// Keep neighbouring sectors and slices of time in different groups.
const SECTOR_STRIDE: u64 = 64;
const SLICE_BINS: u64 = 256;

pub(super) struct Join {
    /// The backend's rows, and the file's.
    groups: Groups<2>,
    is_cut_up: bool,
    has_values: [bool; VALUES],
}

impl Join {
    /// Reads the file, for `scoring` too.
    pub fn open<K: Kernel>(
        path: &Path,
        input_has_runs: bool,
        job: &Job,
        mut scoring: Option<&mut Scoring<K>>,
    ) -> Result<Self> {
        let values = K::outline().values;
        let columns = Vec::from_iter(values.iter().map(|value| value.name));
        let mut reader = ResultReader::<VALUES>::open(job.open(path)?, &K::DETECTOR, &columns)?;
        let mut join = Self {
            groups: Groups::new(reader.has_runs() && input_has_runs, reader.has_events()),
            is_cut_up: !reader.has_events() || K::DETECTOR.is_framed,
            has_values: reader.has_values(),
        };
        if let Some(scoring) = &mut scoring {
            scoring.expect_results(path, reader.has_runs(), reader.has_events())?;
        }
        let lacking = values
            .iter()
            .zip(join.has_values)
            .filter(|(value, has)| !has && !value.is_extra);
        for name in lacking.map(|(value, _)| value.name) {
            job.log.warn_once(format_args!(
                "{} has no {name}, so that is not compared",
                path.display()
            ));
        }
        while let Some(row) = reader.read_row()? {
            let event = row.event.unwrap_or(0);
            let row = Row::new(row.run, event, row.place, row.status, row.values);
            join.put(&row, 1)?;
            if let Some(scoring) = &mut scoring {
                scoring.add_result(&row)?;
            }
        }
        Ok(join)
    }

    pub fn add(&mut self, row: Row) -> Result<()> {
        self.put(&row, 0)
    }

    fn put(&mut self, row: &Row, side: usize) -> Result<()> {
        let [first, .., time] = row.place.map(u64::from);
        // A TPC frame is too large for one group, and so is a file without events.
        let share = match self.is_cut_up {
            true => first * SECTOR_STRIDE + time / SLICE_BINS,
            false => 0,
        };
        self.groups.put(row, side, share)
    }

    pub fn finish(self, comparison: &mut Comparison) -> Result<()> {
        self.groups.drain(|[ours, theirs]| {
            comparison.add_event(ours, theirs, self.has_values);
            Ok(())
        })
    }
}
