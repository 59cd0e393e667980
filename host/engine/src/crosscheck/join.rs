//! Joins a backend's rows with a results file's, in any row order, through temporary files.

use std::path::Path;

use pulsegate_formats::{ResultReader, Spool};
use pulsegate_sim::compare::{Comparison, Row, VALUES};

use crate::{Job, Kernel, Result};

/// Events are shared out among this many groups, and one group at a time is held in memory. A prime, so
/// that event numbers in steps spread too.
const GROUPS: u64 = 65_521;
/// Keep neighbouring events, sectors and slices of time in different groups.
const EVENT_STRIDE: u64 = 2_311;
const SECTOR_STRIDE: u64 = 64;
const SLICE_BINS: u64 = 256;

pub(super) struct Join {
    /// The backend's rows under even keys, and the file's under the odd ones.
    spool: Spool,
    has_runs: bool,
    has_events: bool,
    is_cut_up: bool,
    has_values: [bool; VALUES],
    encoded: Vec<u8>,
}

impl Join {
    /// Reads the file. A key column that one side lacks is left out.
    pub fn open<K: Kernel>(path: &Path, input_has_runs: bool, job: &Job) -> Result<Self> {
        let values = K::outline().values;
        let columns = Vec::from_iter(values.iter().map(|value| value.name));
        let mut reader = ResultReader::<VALUES>::open(job.open(path)?, &K::DETECTOR, &columns)?;
        let mut join = Self {
            spool: Spool::default(),
            has_runs: reader.has_runs() && input_has_runs,
            has_events: reader.has_events(),
            is_cut_up: !reader.has_events() || K::DETECTOR.is_framed,
            has_values: reader.has_values(),
            encoded: Vec::new(),
        };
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
            join.put(
                Row::new(
                    row.run,
                    row.event.unwrap_or(0),
                    row.place,
                    row.status,
                    row.values,
                ),
                1,
            )?;
        }
        Ok(join)
    }

    pub fn add(&mut self, row: Row) -> Result<()> {
        self.put(row, 0)
    }

    fn put(&mut self, row: Row, side: u64) -> Result<()> {
        let [first, .., time] = row.place.map(u64::from);
        let event = if self.has_events { row.event } else { 0 };
        // A TPC frame is too large for one group, and so is a file without events.
        let share = match self.is_cut_up {
            true => first * SECTOR_STRIDE + time / SLICE_BINS,
            false => 0,
        };
        let group = (event % GROUPS * EVENT_STRIDE + share) % GROUPS;
        self.encoded.clear();
        postcard::to_io(&row, &mut self.encoded).expect("a row is plain values");
        self.spool.append(2 * group + side, &self.encoded)
    }

    fn key(&self, row: &Row) -> (Option<u32>, Option<u64>) {
        (
            row.run.filter(|_| self.has_runs),
            self.has_events.then_some(row.event),
        )
    }

    fn take(&mut self, key: u64) -> Result<Vec<Row>> {
        let (bytes, mut rows) = (self.spool.take(key)?, Vec::new());
        let mut rest = &bytes[..];
        while let Ok((row, after)) = postcard::take_from_bytes(rest) {
            rows.push(row);
            rest = after;
        }
        rows.sort_by_key(|row| self.key(row));
        Ok(rows)
    }

    pub fn finish(mut self, comparison: &mut Comparison) -> Result<()> {
        while let Some(key) = self.spool.first_key() {
            let (mut ours, mut theirs) = (self.take(key & !1)?, self.take(key | 1)?);
            let mut rest = [&mut ours[..], &mut theirs[..]];
            while let Some(event) = rest
                .iter()
                .filter_map(|rows| Some(self.key(rows.first()?)))
                .min()
            {
                let [ours, theirs] = rest.each_mut().map(|rows| {
                    let count = rows.partition_point(|row| self.key(row) == event);
                    rows.split_off_mut(..count).unwrap_or_default()
                });
                comparison.add_event(ours, theirs, self.has_values);
            }
        }
        Ok(())
    }
}
