//! The float kernels against the references, on input that no case has.

use std::sync::Arc;

use pulsegate_engine::{Ecal, Hcal};
use pulsegate_kernels::tpc::{Cell, Digit, GainCode, Pad, TimeFrame};
use pulsegate_kernels::{Batch, Event, FloatKernel, Mode, Simd, Status, ecal, hcal, tpc};
use pulsegate_kernels::{Kernel, synthetic::Recipe};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn batch<T>(event: Event, items: impl IntoIterator<Item = T>) -> Batch<T> {
    let mut batch = Batch::default();
    batch.push_event(event, items);
    batch
}

#[test]
fn hcal_rejects_and_gates_as_the_reference_does_in_any_batch() {
    hcal_rejects_and_gates(Mode::Corrected);
    hcal_rejects_and_gates(Mode::Portable);
}

fn hcal_rejects_and_gates(mode: Mode) {
    let (mut random, mut settings) = (ChaCha8Rng::seed_from_u64(1), hcal::Settings::default());
    settings.mode = mode;
    (
        settings.sipm_qts_shift,
        settings.first_sample_shift,
        settings.ts4_thresh,
    ) = (-1, -2, 0.01);
    let mut events = Hcal::synthetic(&mut settings, &Recipe::new(0, 1));
    let mut digis = events.batch(10).items().to_vec();
    for digi in digis.iter_mut().step_by(2) {
        let word = random.random_range(0..digi.words.len());
        match random.random_range(0..8) {
            0 => digi.detid.0 ^= 1 << random.random_range(0..32),
            1 => digi.words.truncate(word),
            2 => digi.words.insert_from_slice(1, &[random.random(), 7]),
            // Two more samples, whose capacitors are in turn.
            3 if digi.words.len() > 5 => {
                let before = [3, 4].map(|word| digi.words[word] & 0x0cff);
                digi.words.insert_from_slice(1, &before);
            }
            _ => digi.words[word] ^= 1 << random.random_range(8..16),
        }
    }
    let reference = hcal::Reference::new(&settings, events.conditions().clone()).unwrap();
    let float = hcal::Float::new(&settings, events.conditions().clone(), Simd::default()).unwrap();
    let reconstruct =
        |digis: &[hcal::Digi]| float.reconstruct(&batch(Event::default(), digis.to_vec()));
    let hits = reconstruct(&digis);
    for (digi, hit) in digis.iter().zip(&hits) {
        let verdict = |hit: &hcal::Hit| (hit.status, hit.energy_m0, hit.time_m0, hit.is_fitted());
        assert_eq!(
            verdict(hit),
            verdict(&reference.reconstruct(digi)),
            "{digi:x?}"
        );
    }
    for status in [
        Status::OK,
        Status::INVALID,
        Status::BAD_SOI,
        Status::READOUT_ERROR,
        Status::NO_CONDITIONS,
        Status::BELOW_THRESHOLD,
    ] {
        let occurs = status != Status::READOUT_ERROR || mode.is_corrected();
        assert_eq!(
            hits.iter().any(|hit| hit.status == status),
            occurs,
            "{status}"
        );
    }
    for size in [1, 17, 1025] {
        assert!(
            digis
                .chunks(size)
                .flat_map(reconstruct)
                .eq(hits.iter().copied()),
            "{size}"
        );
    }
    assert!(reconstruct(&[]).is_empty());
}

#[test]
fn an_hcal_fit_whose_covariance_is_not_positive_has_method_0s_energy() {
    let mut settings = hcal::Settings::default();
    let mut events = Hcal::synthetic(&mut settings, &Recipe::new(0, 1));
    let (digis, usual) = (events.batch(2), events.conditions());
    let mut channels = usual.channels().to_vec();
    channels
        .iter_mut()
        .for_each(|channel| channel.noise_correlation = 0.99);
    let conditions = hcal::Conditions::new(
        channels,
        usual.sipm_types().clone(),
        usual.shapes().to_vec(),
    );
    let conditions = Arc::new(conditions.unwrap());
    let reference = hcal::Reference::new(&settings, conditions.clone()).unwrap();
    let float = hcal::Float::new(&settings, conditions, Simd::default()).unwrap();
    let expected = digis.items().iter().map(|digi| reference.reconstruct(digi));
    let failed = Vec::from_iter(
        expected
            .zip(float.reconstruct(&digis))
            .filter(|(hit, _)| hit.chi2.to_f64().is_nan()),
    );
    assert!(failed.len() > 20, "{}", failed.len());
    for hit in failed.into_iter().flat_map(<[_; 2]>::from) {
        assert_eq!(
            (hit.status, hit.energy),
            (Status::IMPRECISE, hit.energy_m0),
            "{hit:?}"
        );
    }
}

#[test]
fn ecal_follows_the_reference_over_the_whole_range_with_kinds_mixed() {
    ecal_follows_the_reference(Mode::Corrected);
    ecal_follows_the_reference(Mode::Portable);
}

fn ecal_follows_the_reference(mode: Mode) {
    let (mut random, mut settings) = (ChaCha8Rng::seed_from_u64(2), ecal::Settings::default());
    // About half of the events below are older.
    (settings.mode, settings.laser_max_age) = (mode, 500_000);
    let mut events = Ecal::synthetic(&mut settings, &Recipe::new(0, 2));
    let (conditions, mut mixed) = (events.conditions().clone(), Batch::default());
    for (event, mut inputs) in events.by_ref().take(20) {
        for input in &mut inputs {
            let mut number =
                || random.random_range(-0.2..1.0) * 10f32.powi(random.random_range(-6..12));
            let (amplitude, amplitude_error, jitter, chi2) =
                (number(), number(), number(), number());
            let (aux, flags) = random.random();
            let hit = ecal::UncalibratedHit {
                amplitude,
                amplitude_error,
                jitter,
                chi2,
                aux,
                flags,
            };
            match random.random_range(0..20) {
                0 => input.detid.0 ^= 1 << random.random_range(0..32),
                1 => {
                    input.signal = ecal::Signal::Hit(ecal::UncalibratedHit {
                        chi2: f32::NAN,
                        ..hit
                    })
                }
                2..12 => input.signal = ecal::Signal::Hit(hit),
                _ => {}
            }
        }
        let times = [(); 2].map(|()| {
            let time = event.time.map(|time| time + (random.random::<u64>() >> 12));
            time.filter(|_| event.number != 3)
        });
        // An event with as many inputs as there are laser regions takes another way, as do later ones of its time.
        let mut inputs = inputs.into_iter();
        for size in [1, 92, 93, 0, 7, 30, usize::MAX] {
            let time = times[random.random_range(0..2)];
            mixed.push_event(Event { time, ..event }, inputs.by_ref().take(size));
        }
    }
    let reference = ecal::Reference::new(&settings, conditions.clone()).unwrap();
    for simd in Simd::available() {
        let hits = ecal::Float::new(&settings, conditions.clone(), simd)
            .unwrap()
            .reconstruct(&mixed);
        assert_eq!(hits.len(), mixed.items().len());
        for ((event, input), hit) in mixed.iter().zip(hits) {
            let expected = reference.reconstruct(input, event.time);
            let exact = |hit: &ecal::Hit| {
                let present = (
                    hit.time.is_some(),
                    hit.amplitude.map(|amplitude| amplitude.flags),
                );
                (
                    hit.status - Status::IMPRECISE,
                    hit.flag_bits,
                    hit.extra & !0x1f_ff00,
                    present,
                )
            };
            assert_eq!(exact(&hit), exact(&expected), "{input:?}");
            let (energy, error) = (expected.energy.to_f64(), |hit: &ecal::Hit| {
                hit.extra >> 8 & 0x1fff
            });
            assert!(
                (hit.energy.to_f64() - energy).abs() <= 1e-5 * energy.abs().max(1.0),
                "{input:?}"
            );
            assert!(
                error(&hit).abs_diff(error(&expected)) <= 1 || hit.status == Status::IMPRECISE,
                "{input:?}"
            );
        }
    }
}

/// Crowded patches of a few charges, at the ends of rows and of time, have every kind of tie.
fn crowded_frame(
    random: &mut ChaCha8Rng,
    conditions: &mut tpc::Conditions,
    (bins, first_rows): (u32, usize),
) -> TimeFrame {
    let mut digits = Vec::new();
    // In the second, a time no longer fits beside a place in one word.
    for (sector, start) in [
        (0, 0),
        (0, (1 << 19) - 9),
        (35, tpc::MAX_TIME_BIN + 1 - bins),
    ] {
        let share = random.random_range(0.3..0.9);
        for pad in Pad::in_sector(sector).filter(|pad| pad.row() < first_rows || pad.row() == 151) {
            match random.random_range(0..30) {
                0 => conditions.set_noisy(pad),
                1..4 => conditions.set_gain(pad, GainCode(random.random_range(0..65535))),
                _ => {}
            }
            for time in start..start + bins {
                let adc = [0, 13, 16, 17, 60, 100, 101, 400, 4095][random.random_range(0..9)];
                digits.extend(random.random_bool(share).then_some(Digit {
                    cell: Cell { pad, time },
                    adc,
                }));
            }
        }
    }
    TimeFrame::new(digits).unwrap()
}

#[test]
fn tpc_peaks_and_clusters_are_the_references() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .build()
        .unwrap();
    // Threads share the longest, and the widest has lines that are erased as a whole.
    for (bins, rows) in [
        (1, 2),
        (5, 2),
        (20, 2),
        (40, 2),
        (40, 2),
        (40, 2),
        (500, 2),
        (40, 30),
    ] {
        let (mut conditions, mut settings) = (tpc::Conditions::default(), tpc::Settings::default());
        settings.cf_noise_suppression_epsilon = random.random_range(0..20);
        settings.cf_noise_suppression_epsilon_relative = random.random();
        settings.cf_inner_threshold = random.random_range(0..6);
        settings.cf_qmax_cutoff_single_pad = random.random_range(0..30);
        settings.cf_min_split_num = random.random_range(0..4);
        (
            settings.max_consec_time_bin_above_threshold,
            settings.noisy_pad_saturation_threshold,
        ) = (9, 0);
        let frame = crowded_frame(&mut random, &mut conditions, (bins, rows));
        let (noisy, conditions) = (
            tpc::noisy_pads(&frame, &conditions, &settings),
            Arc::new(conditions),
        );
        let reference = tpc::Reference::new(&settings, conditions.clone()).unwrap();
        let peaks = reference.find_peaks(&frame, &noisy);
        let clusters = reference.find_clusters(&frame, &noisy, &peaks);
        assert!(!clusters.is_empty());
        let frames = batch(Event::default(), [frame.clone(), TimeFrame::default()]);
        for simd in Simd::available() {
            let float = tpc::Float::new(&settings, conditions.clone(), simd).unwrap();
            assert!(
                pool.install(|| float.reconstruct(&frames))
                    == [peaks.clone(), Vec::new()].map(tpc::Found::from),
                "{bins} bins on {simd}"
            );
            assert!(
                float.find_clusters(&frame, &peaks) == clusters,
                "{bins} bins on {simd}"
            );
        }
    }
}
