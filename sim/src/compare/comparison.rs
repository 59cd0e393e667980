//! Joins two sides' rows, and tallies the checks.

use itertools::merge_join_by;
use pulsegate_kernels::{Limit, Outline};
use serde::Serialize;

use super::residuals::quanta;
use super::row::{Row, VALUES};
use super::rules::{DUPLICATE, EXTRA, MISSING, OUTCOME, Rules, Scores};
use super::statistics::{Offender, PICTURED, Statistics, Tally, WORST};
use super::tolerance::Tolerance;

/// How one check came out.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub limit: Limit,
    pub tested: u64,
    pub missed: u64,
    pub allowed: u64,
    /// For the bias, which counts no misses.
    pub mean: Option<f64>,
    pub passed: bool,
}

/// It is stored as its [`Statistics`].
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Comparison {
    #[serde(skip)]
    rules: Rules,
    /// By the position of their checks.
    #[serde(skip)]
    limits: Vec<Option<Limit>>,
    found: Statistics,
}

impl Comparison {
    pub fn new(kernel: &Outline, tolerance: Tolerance) -> Self {
        Self::resume(kernel, Statistics::new(kernel, tolerance))
    }

    pub fn resume(kernel: &Outline, found: Statistics) -> Self {
        let rules = Rules::new(kernel);
        let limits = rules
            .names
            .iter()
            .map(|&name| found.tolerance.limits.get(name).copied());
        Self {
            limits: limits.collect(),
            rules,
            found,
        }
    }

    /// Compares one event's rows, in any order. Rows of one place pair up in the order that they come.
    /// `has` tells which values the other side gives.
    pub fn add_event(&mut self, ours: &mut [Row], theirs: &mut [Row], has: [bool; VALUES]) {
        if ours.is_empty() && theirs.is_empty() {
            return;
        }
        let mut scores = Scores {
            limits: self.limits.clone(),
            tallies: vec![Tally::default(); self.limits.len()],
            ..Scores::default()
        };
        ours.sort_by_cached_key(|row| row.place);
        theirs.sort_by_cached_key(|row| row.place);
        let (mut change, mut last_pair) = (0, None);
        for rows in merge_join_by(&*ours, &*theirs, |a, b| a.place.cmp(&b.place)) {
            let pair = rows.left_and_right();
            let row = pair.1.or(pair.0).expect("one side has this place");
            let place = row.place;
            scores.is_imprecise = row.is_imprecise() || pair.0.is_some_and(Row::is_imprecise);
            scores.size = row.size();
            let is_again = last_pair == Some(place);
            if !is_again && pair.1.is_none() && self.may_be_absent(row) {
                continue;
            }
            scores.test(MISSING, |_| is_again || pair.0.is_some());
            scores.test(EXTRA, |_| is_again || pair.1.is_some());
            scores.test(DUPLICATE, |_| {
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
        self.found.residuals.add_event(change);
        for (check, tally) in scores.tallies.into_iter().enumerate() {
            if scores.limits[check].is_some() {
                self.found.add_tally(self.rules.names[check], tally);
            }
        }
    }

    fn may_be_absent(&self, row: &Row) -> bool {
        let (kernel, tolerance) = (self.kernel(), &self.found.tolerance);
        // The other side may have had a negative energy where ours is just above zero.
        let margin = tolerance
            .limits
            .get(kernel.quantity())
            .map_or(0.0, |limit| limit.absolute);
        let is_negative =
            kernel.discards.is_some_and(|discards| discards.negatives) && row.size() < margin;
        tolerance.absent_ok && (is_negative || !self.rules.has_result(row))
    }

    /// Gives the size of the residual.
    fn add_pair(
        &mut self,
        pair: (&Row, &Row),
        has: [bool; VALUES],
        scores: &mut Scores,
        change: &mut i128,
    ) -> f64 {
        self.found.rows += 1;
        let residuals = &mut self.found.residuals;
        if let Some(iterations) = pair.0.iterations {
            *residuals.iterations.entry(iterations).or_default() += 1;
        }
        if !self.rules.apply(pair, has, scores) {
            return u8::from(scores.missed.contains(&OUTCOME)).into();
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
        residuals.add(residual, found, expected, &self.found.tolerance.thresholds);
        if let Some([bias, loose]) = self.rules.bias
            && scores.limits[bias].is_some()
            && !scores.missed.contains(&loose)
        {
            self.found.bias.add(residual);
        }
        // JSON has neither NaN nor infinity.
        residual.abs().min(f64::MAX)
    }

    fn remember(&mut self, pair: (Option<&Row>, Option<&Row>), residual: f64, missed: &[usize]) {
        let row = pair.0.or(pair.1).expect("one side has this row");
        if !missed.is_empty() {
            let channel = (self.kernel().detector.channel)(row.place);
            *self.found.misses.entry(channel).or_default() += 1;
        }
        let rank = (!missed.is_empty(), residual);
        let last = self.found.worst.get(WORST - 1);
        let bar = last.map(|last| (!last.missed.is_empty(), last.residual));
        if rank == (false, 0.0) || Some(rank) < bar {
            return;
        }
        let columns = self.kernel().values.len();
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
        self.found.keep(Offender {
            run: row.run,
            event: row.event,
            place: row.place,
            residual,
            missed: missed
                .iter()
                .map(|&check| self.rules.names[check].to_owned())
                .collect(),
            pulse: row.pulse.into_iter().flatten().collect(),
            panels: Vec::new(),
            found: pair.0.map(texts).unwrap_or_default(),
            expected: pair.1.map(texts).unwrap_or_default(),
        });
    }

    /// The worst rows so far that should have pictures, and have none yet.
    pub fn unpictured(&mut self) -> impl Iterator<Item = &mut Offender> {
        let worst = self.found.worst.iter_mut().take(PICTURED);
        worst.filter(|row| row.panels.is_empty())
    }

    /// Adds another part. False, with nothing changed, if it has another kernel or tolerance.
    #[must_use]
    pub fn merge(&mut self, other: &Self) -> bool {
        self.found.merge(&other.found)
    }

    /// The checks that tested anything.
    pub fn findings(&self) -> Vec<Finding> {
        let Statistics { tallies, bias, .. } = &self.found;
        let finding = |(index, &check): (usize, &&'static str)| {
            let (limit, Tally { tested, missed }) = (self.limits[index]?, *tallies.get(check)?);
            let is_bias = self.rules.bias.is_some_and(|[bias, _]| bias == index);
            let (mean, allowed) = (is_bias.then(|| bias.mean()), limit.allowed_misses(tested));
            Some(Finding {
                check,
                limit,
                tested: mean.map_or(tested, |_| bias.count()),
                missed,
                allowed,
                mean,
                passed: mean.map_or(missed <= allowed, |mean| mean.abs() <= limit.relative),
            })
        };
        let findings = self.rules.names.iter().enumerate().filter_map(finding);
        findings.filter(|finding| finding.tested > 0).collect()
    }

    /// A comparison of nothing does not pass.
    pub fn passed(&self) -> bool {
        self.found.rows > 0 && self.findings().iter().all(|finding| finding.passed)
    }

    pub fn kernel(&self) -> &Outline {
        &self.rules.kernel
    }

    pub fn found(&self) -> &Statistics {
        &self.found
    }
}
