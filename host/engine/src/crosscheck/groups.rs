//! Brings together the rows of each event from several sides, in any order, through a temporary file.

use pulsegate_formats::Spool;
use pulsegate_sim::compare::Row;

use crate::Result;

/// Events are shared out among this many groups, and one group at a time is held in memory. A prime, so
/// that event numbers in steps spread too.
const GROUPS: u64 = 65_521;
/// Keeps neighbouring events in different groups.
const EVENT_STRIDE: u64 = 2_311;

/// A key column that one side lacks is left out.
pub(super) struct Groups<const SIDES: usize> {
    pub has_runs: bool,
    pub has_events: bool,
    spool: Spool,
    encoded: Vec<u8>,
}

impl<const SIDES: usize> Groups<SIDES> {
    pub fn new(has_runs: bool, has_events: bool) -> Self {
        Self {
            has_runs,
            has_events,
            spool: Spool::default(),
            encoded: Vec::new(),
        }
    }

    /// `share` cuts up an event that is too large for one group. Rows that must meet have the same.
    pub fn put(&mut self, row: &Row, side: usize, share: u64) -> Result<()> {
        let event = if self.has_events { row.event } else { 0 };
        let group = (event % GROUPS * EVENT_STRIDE + share) % GROUPS;
        self.encoded.clear();
        postcard::to_io(row, &mut self.encoded).expect("a row is plain values");
        (self.spool).append(SIDES as u64 * group + side as u64, &self.encoded)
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

    /// Hands over each side's rows of one event, or of a share of it, at a time.
    pub fn drain(mut self, mut take: impl FnMut([&mut [Row]; SIDES]) -> Result<()>) -> Result<()> {
        while let Some(key) = self.spool.first_key() {
            let mut sides = [const { Vec::new() }; SIDES];
            for (rows, key) in sides.iter_mut().zip(key - key % SIDES as u64..) {
                *rows = self.take(key)?;
            }
            let mut rest = sides.each_mut().map(|rows| &mut rows[..]);
            while let Some(event) = (rest.iter())
                .filter_map(|rows| Some(self.key(rows.first()?)))
                .min()
            {
                take(rest.each_mut().map(|rows| {
                    let count = rows.partition_point(|row| self.key(row) == event);
                    rows.split_off_mut(..count).unwrap_or_default()
                }))?;
            }
        }
        Ok(())
    }
}
