use std::sync::Arc;

use pulsegate_kernels::ecal::{
    Conditions, Crystal, DetId, FixedPoint, Hit, Input, Mode, Parameters, Part, Reference,
    Settings, Signal,
};
use pulsegate_kernels::synthetic::Recipe;
use pulsegate_kernels::{Batch, Event, Status};
use pulsegate_kernels::{Outline, Preset, ecal};
use pulsegate_sim::Simulator;
use pulsegate_sim::compare::{Comparison, Row, Tolerance, VALUES};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::{Loaded, random, spoiled};

type Ecal = Loaded<FixedPoint>;

fn sample(settings: &Settings, hits: bool, events: usize) -> (Arc<Conditions>, Batch<Input>) {
    let mut recipe = Recipe::new(0, 5);
    (recipe.channels, recipe.occupancy, recipe.hits) = (Some(300), Some(1.0), hits);
    let mut source = pulsegate_kernels::ecal::synthetic(settings, &recipe);
    (source.conditions().clone(), source.batch(events))
}

fn changed(conditions: &Conditions, change: impl FnMut(&mut Crystal)) -> Arc<Conditions> {
    let mut crystals = conditions.crystals().to_vec();
    crystals.iter_mut().for_each(change);
    let regions =
        std::array::from_fn(|index| conditions.region(index + 1).copied().filter(|_| index != 4));
    let parts = [Part::Barrel, Part::Endcap].map(|part| conditions.part(part));
    Arc::new(
        Conditions::new(
            crystals,
            regions,
            parts,
            conditions.weight_groups().to_vec(),
        )
        .unwrap(),
    )
}

/// Both modes and both phases, from digis and from hits.
fn variants() -> impl Iterator<Item = (Settings, bool)> {
    (0..8).map(|bits| {
        let mut settings = Settings::default();
        settings.mode = [Mode::Corrected, Mode::Portable][bits >> 2];
        settings.is_phase2 = bits & 2 != 0;
        (settings, bits & 1 != 0)
    })
}

fn assert_within(
    preset: Preset,
    hits: &[Hit],
    batch: &Batch<Input>,
    settings: &Settings,
    conditions: &Arc<Conditions>,
) {
    let reference = Reference::new(settings, conditions.clone()).unwrap();
    let kernel = Outline::of::<ecal::Ecal>();
    let mut comparison = Comparison::new(&kernel, Tolerance::new(&kernel, preset));
    let mut unflagged = comparison.clone();
    for ((event, input), hit) in batch.iter().zip(hits) {
        let expected = reference.reconstruct(input, event.time);
        if !hit.status.contains(Status::IMPRECISE) {
            let [ours, theirs] =
                [hit, &expected].map(|hit| Row::of::<ecal::Ecal>(event, input, hit));
            unflagged.add_event(&mut [ours], &mut [theirs], [true; VALUES]);
        }
        comparison.add_event(
            &mut [Row::of::<ecal::Ecal>(event, input, hit)],
            &mut [Row::of::<ecal::Ecal>(event, input, &expected)],
            [true; VALUES],
        );
    }
    let failed: Vec<_> = comparison
        .findings()
        .into_iter()
        .filter(|finding| !finding.passed)
        .collect();
    assert!(
        comparison.passed(),
        "{failed:?}\n{:?}",
        unflagged.found().worst.first()
    );
}

#[test]
fn both_phases_meet_the_tolerance_from_digis_and_from_hits() {
    for (settings, hits) in variants() {
        let (conditions, batch) = sample(&settings, hits, 150);
        let found = Ecal::new(&Parameters::default(), &settings, &conditions)
            .unwrap()
            .on_model(&batch);
        assert_within(Preset::Default, &found, &batch, &settings, &conditions);
    }
}

/// Mostly an ordinary value, and else one of any size or sign.
fn wild(random: &mut ChaCha8Rng, value: &mut f32) {
    *value = match random.random_range(0..40) {
        0 => 0.0,
        1 => -*value,
        2 => *value * random.random_range(-20f32..20.0).exp2(),
        3..8 => *value * random.random_range(-2f32..2.0).exp2(),
        _ => *value,
    };
}

#[test]
fn wild_input_is_right_or_flagged() {
    let mut random = random(2);
    for (mut settings, hits) in variants() {
        settings.channel_status_to_be_excluded.truncate(2);
        settings
            .weights
            .iter_mut()
            .for_each(|weight| *weight *= 40.0);
        let (conditions, usual) = sample(&settings, hits, 30);
        let conditions = changed(&conditions, |crystal| {
            let Crystal {
                intercalib,
                laser,
                linear,
                laser_ref,
                laser_alpha,
                time_calib,
                ..
            } = crystal;
            let values = laser.iter_mut().chain(linear).chain([
                intercalib,
                laser_ref,
                laser_alpha,
                time_calib,
            ]);
            values.for_each(|value| wild(&mut random, value));
            crystal.channel_status =
                random.random_range(0..18) * u16::from(random.random_bool(0.3));
            crystal.front_end.take_if(|_| random.random_bool(0.02));
        });
        let usual = spoiled(&usual, |input| {
            match (&mut input.signal, random.random_range(0..30)) {
                (_, 0) => input.detid = DetId(input.detid.0 ^ 1 << random.random_range(0..32)),
                (Signal::Digi(samples), 1) => samples.resize(random.random_range(0..20), 0x10c8),
                (Signal::Digi(samples), 2..8) => samples
                    .iter_mut()
                    .for_each(|sample| *sample = random.random()),
                (Signal::Digi(_), _) => {}
                (Signal::Hit(hit), 1) => hit.jitter = f32::INFINITY,
                (Signal::Hit(hit), 2) => hit.amplitude = f32::from_bits(random.random()),
                (Signal::Hit(hit), _) => {
                    (hit.aux, hit.flags) = random.random();
                    for value in [
                        &mut hit.amplitude,
                        &mut hit.amplitude_error,
                        &mut hit.jitter,
                        &mut hit.chi2,
                    ] {
                        wild(&mut random, value);
                    }
                }
            }
        });
        let mut batch = Batch::default();
        for (event, inputs) in usual.events() {
            let time = event
                .time
                .map(|time| time ^ u64::from(event.number % 3 == 0) << random.random_range(40..64));
            batch.push_event(
                Event {
                    time: time.filter(|_| event.number != 7),
                    ..*event
                },
                inputs.to_vec(),
            );
        }
        let ecal = Ecal::new(&Parameters::default(), &settings, &conditions).unwrap();
        let (found, _) = ecal.on_both(&batch, Simulator::Verilator);
        assert_within(Preset::Edge, &found, &batch, &settings, &conditions);
        assert!(!ecal.warnings.is_empty());
        for status in [
            Status::OK,
            Status::DROPPED,
            Status::INVALID,
            Status::NO_CONDITIONS,
            Status::IMPRECISE,
        ] {
            assert!(found.iter().any(|hit| hit.status == status), "no {status}");
        }
    }
}

#[test]
fn other_parameters_give_working_hardware() {
    let settings = Settings::default();
    let (conditions, batch) = sample(&settings, false, 2);
    let mut parameters = Parameters::default();
    (
        parameters.capacity,
        parameters.interval,
        parameters.weight_groups,
    ) = (Some(300), 3, 5);
    for (weight_bits, function_bits, response_bits) in [(8, 8, 12), (32, 24, 27)] {
        (parameters.response_bits, parameters.fine_samples) = (response_bits, weight_bits == 32);
        (parameters.weight_bits, parameters.function_bits) = (weight_bits, function_bits);
        let (found, _) = Ecal::new(&parameters, &settings, &conditions)
            .unwrap()
            .on_both(&batch, Simulator::Builtin);
        if weight_bits == 32 {
            assert_within(Preset::Default, &found, &batch, &settings, &conditions);
        }
    }
}
