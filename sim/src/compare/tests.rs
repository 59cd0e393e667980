use pulsegate_kernels::{Outline, Preset, Status, ecal::Ecal, hcal::Hcal};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

fn row(event: u64, detid: u32, status: Status, values: &[f64]) -> Row {
    let values = std::array::from_fn(|i| values.get(i).copied());
    Row::new(None, event, [detid, 0, 0, 0], Some(status), values)
}

fn fit(detid: u32, energy: f64) -> Row {
    row(1, detid, Status::OK, &[energy, 2.0, 10.0, 5.0])
}

fn failed(
    subject: &Outline,
    tolerance: Tolerance,
    ours: &[Row],
    theirs: &[Row],
) -> Vec<&'static str> {
    let mut comparison = Comparison::new(subject, tolerance);
    comparison.add_event(&mut ours.to_vec(), &mut theirs.to_vec(), [true; VALUES]);
    let findings = comparison.findings().into_iter();
    findings.filter(|f| !f.passed).map(|f| f.check).collect()
}

fn mahi(ours: &[Row], theirs: &[Row]) -> Vec<&'static str> {
    failed(
        &Outline::of::<Hcal>(),
        Tolerance::new(&Outline::of::<Hcal>(), Preset::Default),
        ours,
        theirs,
    )
}

#[test]
fn a_percentage_allows_its_share_and_at_least_one_miss() {
    for (rows, misses, passes) in [
        (10, 1, true),
        (10, 2, false),
        (2000, 2, true),
        (2000, 3, false),
    ] {
        let theirs: Vec<Row> = (0..rows).map(|detid| fit(detid, 10.0)).collect();
        let mut ours = theirs.clone();
        ours[..misses]
            .iter_mut()
            .for_each(|row| row.values[0] = Some(10.02));
        assert_eq!(
            !mahi(&ours, &theirs).contains(&"energy"),
            passes,
            "{misses} of {rows}"
        );
    }
}

#[test]
fn a_flag_counts_against_a_backend_unless_the_float_side_has_it_too() {
    let mut ours = [1, 2].map(|detid| row(1, detid, Status::IMPRECISE, &[9.0, 2.0, 9.0, 5.0]));
    let mut theirs = ours;
    assert_eq!(mahi(&ours, &theirs), ["precise_fits"]);
    theirs.iter_mut().for_each(|row| row.is_single = true);
    assert_eq!(mahi(&ours, &theirs), [""; 0]);
    ours = [1, 2].map(|detid| row(1, detid, Status::OK, &[9.0, 2.0, 9.0, 5.0]));
    assert_eq!(mahi(&ours, &theirs), ["precise_fits"]);
}

#[test]
fn a_small_gain_error_shows_as_bias() {
    let [ours, theirs] = [10.0002, 10.0].map(|energy| [fit(1, energy), fit(2, energy)]);
    assert_eq!(mahi(&ours, &theirs), ["energy_bias"]);
}

#[test]
fn missing_extra_and_doubled_rows_are_told_apart() {
    let [a, b] = [fit(1, 1.0), fit(2, 2.0)];
    assert_eq!(mahi(&[b, a, a], &[a, b, a]), [""; 0]);
    assert_eq!(mahi(&[a], &[a, b]), ["missing"]);
    assert_eq!(mahi(&[a, b], &[a]), ["extra"]);
    assert_eq!(mahi(&[a, b], &[a, b, b]), ["duplicate"]);
}

#[test]
fn only_discarded_hits_may_be_absent() {
    let mut tolerance = Tolerance::new(&Outline::of::<Hcal>(), Preset::Default);
    tolerance.absent_ok = true;
    let unfitted = row(1, 9, Status::BELOW_THRESHOLD, &[0.0, -9999.0, 0.0, 0.0]);
    let theirs = [fit(1, 1.0)];
    let check = |other| {
        failed(
            &Outline::of::<Hcal>(),
            tolerance.clone(),
            &[theirs[0], other],
            &theirs,
        )
    };
    assert_eq!(check(unfitted), [""; 0]);
    assert_eq!(check(fit(9, 0.0)), ["extra"]);
}

#[test]
fn nan_is_never_close_to_a_number() {
    let [ours, theirs] = [f64::NAN, 1.0].map(|energy| [fit(1, energy), fit(2, energy)]);
    assert_eq!(
        mahi(&ours, &theirs),
        ["energy", "energy_loose", "energy_gross"]
    );
    assert!(mahi(&theirs, &ours).contains(&"energy"));
}

#[test]
fn ecal_exempts_flagged_hits_and_decodes_extra() {
    let extra =
        |chi2: u32, exponent: u32, digits: u32| f64::from(chi2 | (exponent << 10 | digits) << 8);
    let hit = |status, energy, extra| [row(1, 1, status, &[energy, 0.5, 1.0, extra])];
    let theirs = hit(Status::OK, 5.0, extra(10, 2, 999));
    let tolerance = Tolerance::new(&Outline::of::<Ecal>(), Preset::Default);
    let check = |ours: [Row; 1]| failed(&Outline::of::<Ecal>(), tolerance.clone(), &ours, &theirs);
    assert_eq!(check(hit(Status::OK, 5.0009, extra(11, 3, 100))), [""; 0]);
    assert_eq!(check(hit(Status::IMPRECISE, 7.0, 0.0)), [""; 0]);
    assert_eq!(
        check(hit(Status::OK, 5.002, extra(12, 3, 102))),
        ["energy", "extra_chi2", "extra_error"]
    );
}

#[test]
fn parts_merge_into_exactly_the_whole() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let new = || {
        Comparison::new(
            &Outline::of::<Hcal>(),
            Tolerance::new(&Outline::of::<Hcal>(), Preset::Default),
        )
    };
    let (mut whole, mut parts) = (new(), [new(), new(), new()]);
    assert!(!whole.passed());
    for event in 0..30 {
        let hit = |detid, energy| row(event, detid, Status::OK, &[energy, 2.0, 1.0, 1.0]);
        let mut theirs: Vec<Row> = (0..50)
            .map(|id| hit(id, rng.random_range(0.0..30.0)))
            .collect();
        let spoil = |row: &Row| hit(row.place[0], row.size() + rng.random_range(-0.01..0.01));
        let mut ours: Vec<Row> = theirs[event as usize % 2..].iter().map(spoil).collect();
        for comparison in [&mut whole, &mut parts[event as usize % 3]] {
            comparison.add_event(&mut ours, &mut theirs, [true; VALUES]);
        }
    }
    let mut merged = new();
    assert!(parts.iter().rev().all(|part| merged.merge(part)));
    assert_eq!(merged.found(), whole.found());
    assert_eq!(whole.found().worst.len(), 20);
}
