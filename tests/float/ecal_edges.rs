//! Where rounding or a missing number decides an ECAL hit, `float` must give just the reference's.

use std::array::from_fn;
use std::sync::Arc;

use pulsegate_kernels::ecal::{
    Conditions, Crystal, Float, Hit, Input, Part, PartConstants, Position, Reference, RegionTimes,
    Settings, Signal, UncalibratedHit,
};
use pulsegate_kernels::synthetic::Recipe;
use pulsegate_kernels::{Batch, Event, FloatKernel, Mode, Simd, Status, ecal};

const SECOND: u64 = 1 << 32;

/// Its counts are GeV.
fn plain_crystal(position: Position) -> Crystal {
    Crystal {
        position,
        intercalib: 1.0,
        time_calib: 0.0,
        channel_status: 0,
        laser: [1.0; 3],
        linear: [1.0; 3],
        laser_ref: 1.0,
        laser_alpha: 1.0,
        front_end: None,
    }
}

fn assert_as_reference(crystals: Vec<Crystal>, seconds: [u64; 3], batch: &Batch<Input>) {
    let times = seconds.map(|second| second * SECOND);
    let regions = from_fn(|_| {
        Some(RegionTimes {
            laser: times,
            linear: times,
        })
    });
    let part = PartConstants {
        adc_to_gev: 1.0,
        time_offset: 0.0,
    };
    let conditions = Conditions::new(crystals, regions, [Some(part); 2], Vec::new());
    let (conditions, mut settings) = (Arc::new(conditions.unwrap()), Settings::default());
    settings.laser_max_age = 50;
    for mode in [Mode::Corrected, Mode::Portable] {
        settings.mode = mode;
        let reference = Reference::new(&settings, conditions.clone()).unwrap();
        for simd in Simd::available() {
            let float = Float::new(&settings, conditions.clone(), simd).unwrap();
            let hits = float.reconstruct(batch);
            assert_eq!(hits.len(), batch.items().len());
            for ((event, input), hit) in batch.iter().zip(hits) {
                let expected = reference.reconstruct(input, event.time);
                assert_eq!(hit, expected, "{mode:?} {seconds:?} {event:?} {input:?}");
            }
        }
    }
}

fn input(position: Position, number: f32) -> Input {
    Input {
        detid: position.detid(),
        signal: Signal::Hit(UncalibratedHit {
            amplitude: 1.0,
            amplitude_error: number,
            chi2: number,
            ..UncalibratedHit::default()
        }),
    }
}

fn at(second: Option<u64>) -> Event {
    Event {
        time: second.map(|second| second * SECOND),
        ..Event::default()
    }
}

#[test]
fn the_packed_fields_round_and_wrap_alike() {
    let position = Position::all().next().unwrap();
    let halves = (0..1100).map(|whole| whole as f32 + 0.5);
    let decades = (-6..16).map(|power| 10f32.powi(power));
    let numbers = (decades.clone())
        .chain(decades.flat_map(|decade| halves.clone().map(move |half| half * decade)))
        .chain(halves.clone().map(|half| half * 64.0 / 127.0))
        .chain((-149..120).map(|power| 2f64.powi(power) as f32))
        .chain([f32::INFINITY, f32::NAN])
        .flat_map(|number| [number.next_down(), number, number.next_up()])
        .flat_map(|number| [number, -number]);
    let inputs = numbers.map(|number| input(position, number)).collect();
    let batch = Batch::of_event(at(Some(250)), inputs);
    assert_as_reference(vec![plain_crystal(position)], [100, 200, 300], &batch);
}

#[test]
fn useless_laser_measurements_are_handled_alike() {
    let responses = [[1.0, 0.5, 0.75], [0.0; 3], [-1.0, 1.0, 3.0]];
    let (mut positions, mut crystals) = (Position::all().step_by(500), Vec::new());
    for laser_ref in [1.0, 0.0, -0.5] {
        for laser in responses {
            for linear in responses {
                crystals.extend([0, 1, 14].map(|channel_status| Crystal {
                    laser_ref,
                    laser,
                    linear,
                    channel_status,
                    ..plain_crystal(positions.next().unwrap())
                }));
            }
        }
    }
    let mut batch = Batch::default();
    for second in (0..400).step_by(25).map(Some).chain([None]) {
        // Some are not finite, and the last crystal has no conditions.
        let inputs = (crystals.iter().map(|crystal| crystal.position))
            .chain(positions.next())
            .flat_map(|position| [1.0, f32::NAN].map(|number| input(position, number)));
        batch.push_event(at(second), inputs);
    }
    for seconds in [
        [100, 200, 300],
        [200, 200, 300],
        [100, 200, 200],
        [300, 200, 100],
        [0; 3],
    ] {
        assert_as_reference(crystals.clone(), seconds, &batch);
    }
}

#[test]
fn crystals_without_a_front_end_leave_the_others_digis_alone() {
    let (settings, mut recipe) = (Settings::default(), Recipe::default());
    (recipe.channels, recipe.occupancy) = (Some(40), Some(1.0));
    let mut events = ecal::synthetic(&settings, &recipe);
    let whole = events.conditions().clone();
    let (event, digis) = events.stream(1).next().unwrap();
    let batch = Batch::of_event(event, digis);
    let float = |conditions| Float::new(&settings, conditions, Simd::default()).unwrap();
    let usual = float(whole.clone());
    for kept in [0..0, 0..1, 10..25, 39..40] {
        let mut crystals = whole.crystals().to_vec();
        for (slot, crystal) in crystals.iter_mut().enumerate() {
            crystal.front_end.take_if(|_| !kept.contains(&slot));
        }
        let regions = from_fn(|index| whole.region(index + 1).copied());
        let parts = [Part::Barrel, Part::Endcap].map(|part| whole.part(part));
        let conditions = Conditions::new(crystals, regions, parts, whole.weight_groups().to_vec());
        let sparse = float(Arc::new(conditions.unwrap()));

        let mut expected = usual.reconstruct(&batch);
        for (hit, digi) in expected.iter_mut().zip(batch.items()) {
            let is_own = |crystal: &Crystal| crystal.position.detid() == digi.detid;
            if !whole.crystals()[kept.clone()].iter().any(is_own) {
                *hit = Hit::dropped(Status::NO_CONDITIONS);
            }
        }
        assert_eq!(sparse.reconstruct(&batch), expected, "{kept:?}");
        let saved_words = usual.tables().len() - sparse.tables().len();
        assert_eq!(saved_words, 8 * (40 - kept.end), "{kept:?}");
    }
}
