//! Which checks apply to a pair of rows, kernel by kernel.

use pulsegate_kernels::{Status, hcal};

use super::{Check, Limit, Row, Subject, VALUES};

/// Gets a check, and a way to tell whether the pair passes that check's limit.
pub(super) trait Judge {
    fn test(&mut self, check: Check, passes: impl FnOnce(&Limit) -> bool);
}

/// Whether a row was fitted, or not dropped.
pub(super) fn has_energy(subject: Subject, row: &Row) -> bool {
    match subject {
        Subject::Hcal => row.values[1] != Some(hcal::Hit::NOT_FITTED.into()),
        Subject::Ecal => row.values[1].is_some(),
        Subject::Tpc => true,
    }
}

/// `has` tells which values the other side gives. Returns whether both rows have an energy.
pub(super) fn apply(
    subject: Subject,
    (ours, theirs): (&Row, &Row),
    has: [bool; VALUES],
    judge: &mut impl Judge,
) -> bool {
    let expected = |column: usize| match (subject, column) {
        (Subject::Ecal, 2 | 3 | 7) => theirs.values[column],
        _ if ours.is_single => theirs.values[column].map(|value| f64::from(value as f32)),
        _ => theirs.values[column],
    };
    let admits = |limit: &Limit, column: usize| limit.admits(ours.values[column], expected(column));
    let all_admit = |limit: &Limit, from| (from..VALUES).all(|c| !has[c] || admits(limit, c));
    let (we_have, they_have) = (has_energy(subject, ours), has_energy(subject, theirs));
    let both_have = we_have && (they_have || !has[1]);

    let statuses = ours.status().zip(theirs.status());
    if let Some((one, other)) = statuses {
        judge.test(Check::Status, |_| {
            (one ^ other) - Status::IMPRECISE == Status::OK
        });
    }
    judge.test(Check::Identical, |limit| {
        all_admit(limit, 0) && statuses.is_none_or(|(one, other)| one == other)
    });
    // Where the float algorithm itself fails, the same flag is agreement.
    let is_precise = match theirs.is_single && theirs.is_imprecise() {
        true => ours.is_imprecise(),
        false => !ours.is_imprecise() && !theirs.is_imprecise(),
    };
    judge.test(Check::Precise, |_| is_precise);
    if has[1] && subject != Subject::Tpc {
        judge.test(Check::Outcome, |_| we_have == they_have);
    }
    // Without the column that tells, a row that we have not fitted must at least have our energy.
    let tests_energy = both_have || !has[1];
    let columns: &[(Check, usize, bool)] = match subject {
        Subject::Hcal => {
            if both_have {
                judge.test(Check::PreciseFits, |_| is_precise);
            }
            &[
                (Check::EnergyExact, 0, tests_energy),
                (Check::Energy, 0, tests_energy),
                (Check::EnergyLoose, 0, tests_energy),
                (Check::EnergyGross, 0, tests_energy),
                (Check::Chi2, 1, both_have),
                (Check::EnergyM0, 2, true),
                (Check::TimeM0, 3, true),
            ]
        }
        Subject::Ecal => {
            if has[3] {
                let [found, wanted] = [ours, theirs].map(|row| Extra::new(row.values[3]));
                judge.test(Check::ExtraChi2, |limit| {
                    found.rest == wanted.rest && limit.admits(found.chi2, wanted.chi2)
                });
                judge.test(Check::ExtraError, |limit| {
                    limit.admits(found.error, wanted.error)
                });
            }
            if (4..VALUES).any(|column| has[column] && ours.values[column].is_some()) {
                judge.test(Check::Weights, |limit| all_admit(limit, 4));
            }
            &[
                (Check::Energy, 0, true),
                (Check::EnergyGross, 0, true),
                (Check::Time, 1, both_have),
                (Check::FlagBits, 2, true),
            ]
        }
        Subject::Tpc => &[(Check::Charge, 0, true), (Check::Kept, 1, true)],
    };
    for &(check, column, _) in columns
        .iter()
        .filter(|&&(_, column, applies)| applies && has[column])
    {
        judge.test(check, |limit| admits(limit, column));
    }
    both_have
}

/// The fields of ECAL's `extra`.
struct Extra {
    chi2: Option<f64>,
    /// GeV.
    error: Option<f64>,
    rest: Option<u32>,
}

impl Extra {
    fn new(value: Option<f64>) -> Self {
        let word = value.map(|value| value as u32);
        let error =
            |word: u32| f64::from(word >> 8 & 0x3ff) * 10_f64.powi((word >> 18 & 7) as i32 - 5);
        Self {
            chi2: word.map(|word| (word & 0x7f).into()),
            error: word.map(error),
            rest: word.map(|word| word & !0x001f_ff7f),
        }
    }
}
