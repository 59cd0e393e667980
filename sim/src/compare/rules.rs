//! Holds a pair of rows against a kernel's checks, which it knows by their positions.

use pulsegate_kernels::{Limit, Outline, Rows, Rule, Status};

use super::row::{Row, VALUES};
use super::statistics::Tally;

/// The checks of every kernel, which come before its own.
pub(super) const COMMON: [&str; 6] = [
    "missing",
    "extra",
    "duplicate",
    "outcome",
    "status",
    "identical",
];
/// A row of the other side that the backend lacks.
pub(super) const MISSING: usize = 0;
/// A row of the backend that the other side lacks.
pub(super) const EXTRA: usize = 1;
/// A row that one side has more often than the other.
pub(super) const DUPLICATE: usize = 2;
/// The same rows are fitted, or dropped.
pub(super) const OUTCOME: usize = 3;
/// Apart from `imprecise`.
const STATUS: usize = 4;
/// Every value and the status, bit for bit.
pub(super) const IDENTICAL: usize = 5;

/// One event's tallies.
#[derive(Default)]
pub(super) struct Scores {
    pub limits: Vec<Option<Limit>>,
    pub tallies: Vec<Tally>,
    /// Of the current row.
    pub missed: Vec<usize>,
    pub is_imprecise: bool,
    pub size: f64,
}

impl Scores {
    /// Tallies a check that applies. `passes` tells whether the pair is within its limit.
    #[inline]
    pub fn test(&mut self, check: usize, passes: impl FnOnce(&Limit) -> bool) {
        let Some(limit) = &self.limits[check] else {
            return;
        };
        if (limit.exempts_imprecise && self.is_imprecise)
            || limit.above.is_some_and(|e| self.size <= e)
        {
            return;
        }
        self.tallies[check].tested += 1;
        if !passes(limit) {
            self.tallies[check].missed += 1;
            self.missed.push(check);
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Rules {
    pub kernel: Outline,
    pub names: Vec<&'static str>,
    /// The check of the bias, and the one within which that is taken.
    pub bias: Option<[usize; 2]>,
    /// The positions of the values that each of the kernel's checks reads.
    columns: Vec<Vec<usize>>,
    /// The position of the value that tells whether a row has a result.
    telling: Option<usize>,
}

impl Rules {
    /// Panics if the kernel's checks name what it does not have.
    pub fn new(kernel: &Outline) -> Self {
        assert!(
            kernel.values.len() <= VALUES,
            "{} compares too many columns",
            kernel.name
        );
        let own = kernel.checks.iter().map(|check| check.name);
        let names = Vec::from_iter(COMMON.into_iter().chain(own));
        let position = |name| {
            let found = names.iter().position(|&other| other == name);
            found.expect("it is a check")
        };
        let column = |name: &&str| {
            let found = kernel.values.iter().position(|value| value.name == *name);
            found.expect("it is a compared column")
        };
        let columns = kernel.checks.iter().map(|check| match &check.rule {
            Rule::Value(name, _) | Rule::Packed(name, _) => vec![column(name)],
            Rule::Values(names) => names.iter().map(column).collect(),
            Rule::Proportional(value, base) => vec![column(value), column(base)],
            Rule::Bias(_) | Rule::Precise(_) => Vec::new(),
        });
        Self {
            bias: kernel.checks.iter().find_map(|check| match check.rule {
                Rule::Bias(loose) => Some([check.name, loose].map(position)),
                _ => None,
            }),
            columns: columns.collect(),
            telling: kernel.discards.map(|discards| column(&discards.column)),
            kernel: kernel.clone(),
            names,
        }
    }

    /// Whether a row was fitted, or not dropped.
    pub fn has_result(&self, row: &Row) -> bool {
        let told = self.kernel.discards.zip(self.telling);
        told.is_none_or(|(discards, column)| (discards.has_result)(row.values[column]))
    }

    /// `has` tells which values the other side gives. Returns whether both rows have a result.
    pub fn apply(
        &self,
        (ours, theirs): (&Row, &Row),
        has: [bool; VALUES],
        scores: &mut Scores,
    ) -> bool {
        let admits = |limit: &Limit, column: usize| {
            let is_single = ours.is_single && self.kernel.values[column].is_real;
            let rounded = |value: f64| {
                if is_single {
                    f64::from(value as f32)
                } else {
                    value
                }
            };
            !has[column] || limit.admits(ours.values[column], theirs.values[column].map(rounded))
        };
        let is_told = self.telling.is_some_and(|column| has[column]);
        let (we_have, they_have) = (self.has_result(ours), self.has_result(theirs));
        let both_have = we_have && (they_have || !is_told);
        if is_told {
            scores.test(OUTCOME, |_| we_have == they_have);
        }
        let statuses = ours.status().zip(theirs.status());
        if let Some((one, other)) = statuses {
            scores.test(STATUS, |_| (one ^ other) - Status::IMPRECISE == Status::OK);
        }
        scores.test(IDENTICAL, |limit| {
            (0..self.kernel.values.len()).all(|column| admits(limit, column))
                && statuses.is_none_or(|(one, other)| one == other)
        });
        // Where the float algorithm itself fails, the same flag is agreement.
        let is_precise = match theirs.is_single && theirs.is_imprecise() {
            true => ours.is_imprecise(),
            false => !ours.is_imprecise() && !theirs.is_imprecise(),
        };
        let is_among = |rows: Rows, has_result: bool| match rows {
            Rows::All => true,
            Rows::WithResult => has_result,
            Rows::OfKind { with, without } => ours.kind & (with | without) == with,
        };
        let both_give = |&column: &usize| has[column] && ours.values[column].is_some();
        for ((index, check), columns) in (COMMON.len()..).zip(self.kernel.checks).zip(&self.columns)
        {
            let all_admit = |limit: &Limit| columns.iter().all(|&column| admits(limit, column));
            match check.rule {
                // Without the column that tells, a row that we have not fitted must at least have our energy.
                Rule::Value(_, rows)
                    if has[columns[0]] && is_among(rows, both_have || !is_told) =>
                {
                    scores.test(index, all_admit)
                }
                Rule::Values(_) if columns.iter().any(both_give) => scores.test(index, all_admit),
                Rule::Packed(_, agrees) if has[columns[0]] => {
                    let word = |row: &Row| row.values[columns[0]].map(|word| word as u32);
                    scores.test(index, |limit| agrees(limit, word(ours), word(theirs)));
                }
                Rule::Proportional(..)
                    if both_have && columns.iter().all(|&column| has[column]) =>
                {
                    let crossed = |one: &Row, other: &Row| {
                        Some(one.values[columns[0]]? * other.values[columns[1]]?)
                    };
                    scores.test(index, |limit| {
                        limit.admits(crossed(ours, theirs), crossed(theirs, ours))
                    });
                }
                Rule::Precise(rows) if is_among(rows, both_have) => {
                    scores.test(index, |_| is_precise)
                }
                _ => {}
            }
        }
        both_have
    }
}
