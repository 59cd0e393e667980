//! Joins a backend's rows with a results file's, in any row order, through temporary files.

use std::path::Path;

use pulsegate_formats::{ResultReader, Spool};
use pulsegate_sim::compare::{Comparison, Row, VALUES};

use crate::{Job, Kernel, Result};

/// Events are shared out among this many groups, and one group at a time is held in memory. A prime, so
/// that event numbers in steps spread too.
const GROUPS: u64 = 65_521;

pub(super) struct Join {
    /// The backend's rows under even keys, and the file's under the odd ones.
    spool: Spool,
    has_runs: bool,
    has_events: bool,
    has_values: [bool; VALUES],
    encoded: Vec<u8>,
}

impl Join {
    /// Reads the file. A key column that one side lacks is left out.
    pub fn open<K: Kernel>(path: &Path, input_has_runs: bool, job: &Job) -> Result<Self> {
        let columns = K::SUBJECT.columns();
        let mut reader = ResultReader::<VALUES>::open::<K>(job.open(path)?, columns)?;
        let mut join = Self {
            spool: Spool::default(),
            has_runs: reader.has_runs() && input_has_runs,
            has_events: reader.has_events(),
            has_values: reader.has_values(),
            encoded: Vec::new(),
        };
        // The columns after the first four belong to ECAL digis alone.
        for (name, _) in columns
            .iter()
            .zip(join.has_values)
            .take(4)
            .filter(|(_, has)| !has)
        {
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
        let group = if self.has_events {
            row.event
        } else {
            row.place[0].into()
        } % GROUPS;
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
