//! Joins two sides' rows, and tallies the checks.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::residuals::{add_counts, quanta};
use super::rules::{self, Judge};
use super::{Check, Crossings, Limit, Moments, Residuals, Row, Subject, Tolerance, VALUES};

/// The rows that are kept by name.
const WORST: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Tally {
    tested: u64,
    missed: u64,
}

/// How one check came out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    pub check: Check,
    pub limit: Limit,
    pub tested: u64,
    pub missed: u64,
    pub allowed: u64,
    /// For the bias, which counts no misses.
    pub mean: Option<f64>,
    pub passed: bool,
}

/// A row on which the two sides differ. Values are text, since JSON has no NaN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Offender {
    pub run: Option<u32>,
    pub event: u64,
    pub place: [u32; 4],
    /// The size of its residual; 1 if a side lacks the row or its energy.
    pub residual: f64,
    pub missed: Vec<Check>,
    /// The backend's values by [`Subject::columns`], then its status. Empty if it lacks the row.
    pub found: Vec<String>,
    pub expected: Vec<String>,
    /// The ADC codes of its digi, if it has one.
    pub pulse: Vec<u16>,
}

impl Offender {
    /// Rows that miss a check first, and of those the largest residual.
    fn order(&self, other: &Self) -> Ordering {
        let key = |o: &Self| (o.run, o.event, o.place);
        (self.missed.is_empty().cmp(&other.missed.is_empty()))
            .then(other.residual.total_cmp(&self.residual))
            .then(key(self).cmp(&key(other)))
            .then_with(|| (&self.found, &self.expected).cmp(&(&other.found, &other.expected)))
    }
}

/// All that is known of two sides' agreement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    subject: Subject,
    tolerance: Tolerance,
    /// Pairs of rows.
    rows: u64,
    tallies: BTreeMap<Check, Tally>,
    bias: Moments,
    residuals: Residuals,
    /// Rows that miss a check, by detid, or by `256 × row + pad`.
    misses: BTreeMap<u32, u64>,
    worst: Vec<Offender>,
}

/// One event's tallies, in arrays for speed.
struct Scores {
    limits: [Option<Limit>; Check::COUNT],
    tallies: [Tally; Check::COUNT],
    /// Of the current row.
    missed: Vec<Check>,
    is_imprecise: bool,
    size: f64,
}

impl Judge for Scores {
    #[inline]
    fn test(&mut self, check: Check, passes: impl FnOnce(&Limit) -> bool) {
        let Some(limit) = &self.limits[check as usize] else {
            return;
        };
        if (limit.exempts_imprecise && self.is_imprecise)
            || limit.above.is_some_and(|e| self.size <= e)
        {
            return;
        }
        self.tallies[check as usize].tested += 1;
        if !passes(limit) {
            self.tallies[check as usize].missed += 1;
            self.missed.push(check);
        }
    }
}

impl Comparison {
    pub fn new(subject: Subject, tolerance: Tolerance) -> Self {
        let crossings = vec![Crossings::default(); tolerance.thresholds.len()];
        Self {
            subject,
            tolerance,
            rows: 0,
            tallies: BTreeMap::new(),
            bias: Moments::default(),
            residuals: Residuals {
                crossings,
                ..Residuals::default()
            },
            misses: BTreeMap::new(),
            worst: Vec::new(),
        }
    }

    /// Compares one event's rows, in any order. Rows of one place pair up in the order that they come.
    /// `has` tells which values the other side gives.
    #[doc(hidden)]
    pub fn add_event(&mut self, ours: &mut [Row], theirs: &mut [Row], has: [bool; VALUES]) {
        if ours.is_empty() && theirs.is_empty() {
            return;
        }
        let mut scores = Scores {
            limits: [None; Check::COUNT],
            tallies: [Tally::default(); Check::COUNT],
            missed: Vec::new(),
            is_imprecise: false,
            size: 0.0,
        };
        for (&check, &limit) in &self.tolerance.limits {
            scores.limits[check as usize] = Some(limit);
        }
        ours.sort_by_cached_key(|row| row.place);
        theirs.sort_by_cached_key(|row| row.place);
        let (mut ours, mut theirs) = (ours.iter().peekable(), theirs.iter().peekable());
        let (mut change, mut last_pair) = (0, None);
        while let Some(place) = [ours.peek(), theirs.peek()]
            .iter()
            .flatten()
            .map(|r| r.place)
            .min()
        {
            let here = |row: &&Row| row.place == place;
            let pair = (ours.next_if(here), theirs.next_if(here));
            let row = pair.1.or(pair.0).expect("one side has this place");
            scores.is_imprecise = [pair.0, pair.1]
                .into_iter()
                .flatten()
                .any(Row::is_imprecise);
            scores.size = row.size();
            let is_again = last_pair == Some(place);
            if !is_again && pair.1.is_none() && self.may_be_absent(row) {
                continue;
            }
            scores.test(Check::Missing, |_| is_again || pair.0.is_some());
            scores.test(Check::Extra, |_| is_again || pair.1.is_some());
            scores.test(Check::Duplicate, |_| {
                !is_again || pair.0.is_some() == pair.1.is_some()
            });
            let mut residual = 1.0;
            if let (Some(found), Some(expected)) = pair {
                last_pair = Some(place);
                residual = self.add_pair((found, expected), has, &mut scores, &mut change);
            }
            self.remember(pair, residual, &scores.missed);
            scores.missed.clear();
        }
        self.residuals.add_event(change);
        for &check in self.tolerance.limits.keys() {
            add_tally(&mut self.tallies, check, scores.tallies[check as usize]);
        }
    }

    fn may_be_absent(&self, row: &Row) -> bool {
        // The other side may have had a negative energy where ours is just above zero.
        let margin = self
            .tolerance
            .limits
            .get(&Check::Energy)
            .map_or(0.0, |limit| limit.absolute);
        let is_negative = self.subject == Subject::Ecal && row.size() < margin;
        self.tolerance.absent_ok && (is_negative || !rules::has_energy(self.subject, row))
    }

    /// Gives the size of the residual.
    fn add_pair(
        &mut self,
        pair: (&Row, &Row),
        has: [bool; VALUES],
        scores: &mut Scores,
        change: &mut i128,
    ) -> f64 {
        self.rows += 1;
        if let Some(iterations) = pair.0.iterations {
            *self.residuals.iterations.entry(iterations).or_default() += 1;
        }
        if !rules::apply(self.subject, pair, has, scores) {
            return u8::from(scores.missed.contains(&Check::Outcome)).into();
        }
        let (found, mut expected) = (pair.0.size(), pair.1.size());
        if pair.0.is_single {
            expected = f64::from(expected as f32);
        }
        let difference = if found.total_cmp(&expected).is_eq() {
            0.0
        } else {
            found - expected
        };
        let residual = difference / expected.abs().max(1.0);
        *change += quanta(difference, 1e9);
        self.residuals
            .add(residual, found, expected, &self.tolerance.thresholds);
        if scores.limits[Check::EnergyBias as usize].is_some()
            && !scores.missed.contains(&Check::EnergyLoose)
        {
            self.bias.add(residual);
        }
        // JSON has neither NaN nor infinity.
        residual.abs().min(f64::MAX)
    }

    fn remember(&mut self, pair: (Option<&Row>, Option<&Row>), residual: f64, missed: &[Check]) {
        let row = pair.0.or(pair.1).expect("one side has this row");
        if !missed.is_empty() {
            let [detid, pad_row, pad, _] = row.place;
            let is_pad = self.subject == Subject::Tpc;
            *self
                .misses
                .entry(if is_pad { pad_row << 8 | pad } else { detid })
                .or_default() += 1;
        }
        let rank = |missed: &[Check], residual| (!missed.is_empty(), residual);
        let bar = self
            .worst
            .get(WORST - 1)
            .map(|last| rank(&last.missed, last.residual));
        if rank(missed, residual) == (false, 0.0) || Some(rank(missed, residual)) < bar {
            return;
        }
        let columns = self.subject.columns().len();
        let texts = |row: &Row| {
            let text = |value: f64| match row.is_single && f64::from(value as f32) == value {
                true if value.fract() != 0.0 => (value as f32).to_string(),
                _ => value.to_string(),
            };
            let values = row.values[..columns].iter().map(|value| value.map(text));
            let status = row.status().map(|status| status.to_string());
            values
                .chain([status])
                .map(Option::unwrap_or_default)
                .collect()
        };
        self.keep(Offender {
            run: row.run,
            event: row.event,
            place: row.place,
            residual,
            missed: missed.to_vec(),
            pulse: row.pulse.into_iter().flatten().collect(),
            found: pair.0.map(texts).unwrap_or_default(),
            expected: pair.1.map(texts).unwrap_or_default(),
        });
    }

    fn keep(&mut self, offender: Offender) {
        let position = self
            .worst
            .partition_point(|kept| kept.order(&offender).is_le());
        self.worst.insert(position, offender);
        self.worst.truncate(WORST);
    }

    /// Adds another part. False, with nothing changed, if it has another kernel or tolerance.
    #[must_use]
    pub fn merge(&mut self, other: &Self) -> bool {
        if (self.subject, &self.tolerance) != (other.subject, &other.tolerance) {
            return false;
        }
        self.rows += other.rows;
        for (&check, &tally) in &other.tallies {
            add_tally(&mut self.tallies, check, tally);
        }
        self.bias.merge(&other.bias);
        self.residuals.merge(&other.residuals);
        add_counts(&mut self.misses, &other.misses);
        other
            .worst
            .iter()
            .for_each(|offender| self.keep(offender.clone()));
        true
    }

    /// The checks that tested anything.
    pub fn findings(&self) -> Vec<Finding> {
        let finding = |(&check, &limit): (&Check, &Limit)| {
            let Tally { tested, missed } = self.tallies.get(&check).copied().unwrap_or_default();
            let mean = (check == Check::EnergyBias).then(|| self.bias.mean());
            let allowed = limit.allowed_misses(tested);
            Finding {
                check,
                limit,
                tested: mean.map_or(tested, |_| self.bias.count()),
                missed,
                allowed,
                mean,
                passed: mean.map_or(missed <= allowed, |mean| mean.abs() <= limit.relative),
            }
        };
        let findings = self.tolerance.limits.iter().map(finding);
        findings.filter(|finding| finding.tested > 0).collect()
    }

    /// A comparison of nothing does not pass.
    pub fn passed(&self) -> bool {
        self.rows > 0 && self.findings().iter().all(|finding| finding.passed)
    }

    pub fn subject(&self) -> Subject {
        self.subject
    }

    pub fn tolerance(&self) -> &Tolerance {
        &self.tolerance
    }

    /// Rows that both sides have.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn residuals(&self) -> &Residuals {
        &self.residuals
    }

    /// Rows that miss a check, by detid, or by `256 × row + pad`.
    pub fn misses(&self) -> &BTreeMap<u32, u64> {
        &self.misses
    }

    /// The rows that differ most, the worst first.
    pub fn worst(&self) -> &[Offender] {
        &self.worst
    }
}

fn add_tally(tallies: &mut BTreeMap<Check, Tally>, check: Check, more: Tally) {
    let tally = tallies.entry(check).or_default();
    tally.tested += more.tested;
    tally.missed += more.missed;
}
