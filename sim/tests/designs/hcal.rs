use std::sync::Arc;

use pulsegate_kernels::hcal::{
    Channel, Conditions, DetId, Digi, FixedPoint, Hit, Mode, Parameters, Reference, SOI, Settings,
};
use pulsegate_kernels::synthetic::Recipe;
use pulsegate_kernels::{Batch, Status};
use pulsegate_sim::Simulator;
use rand::RngExt;

use crate::{Loaded, random, spoiled};

type Mahi = Loaded<FixedPoint>;
type Change = fn(&mut Settings);

fn sample(events: usize) -> (Arc<Conditions>, Batch<Digi>) {
    let mut recipe = Recipe::new(0, 3);
    (recipe.channels, recipe.occupancy) = (Some(100), Some(1.0));
    let mut source = pulsegate_kernels::hcal::synthetic(&Settings::default(), &recipe);
    (source.conditions().clone(), source.batch(events))
}

fn changed(conditions: &Conditions, change: impl FnMut((usize, &mut Channel))) -> Arc<Conditions> {
    let mut channels = conditions.channels().to_vec();
    channels.iter_mut().enumerate().for_each(change);
    Arc::new(
        Conditions::new(
            channels,
            conditions.sipm_types().clone(),
            conditions.shapes().to_vec(),
        )
        .unwrap(),
    )
}

fn settings(change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    change(&mut settings);
    settings
}

/// Shares of the rows.
#[derive(Debug, Default)]
struct Agreement {
    not_tight: f64,
    silently_not_loose: f64,
    imprecise: f64,
}

/// Every status and method 0 energy must agree.
fn agreement(
    hits: &[Hit],
    batch: &Batch<Digi>,
    settings: &Settings,
    conditions: &Arc<Conditions>,
) -> Agreement {
    let reference = Reference::new(settings, conditions.clone()).unwrap();
    let in_tight_units =
        |found: f64, expected: f64| (found - expected).abs() / (1e-3 * expected.abs()).max(1e-3);
    let mut agreement = Agreement::default();
    let share = |holds: bool| f64::from(holds) / hits.len() as f64;
    for (digi, hit) in batch.items().iter().zip(hits) {
        let (expected, imprecise) = (
            reference.reconstruct(digi),
            hit.status.contains(Status::IMPRECISE),
        );
        let [status, wanted] = [hit, &expected].map(|hit| hit.status - Status::IMPRECISE);
        assert_eq!(status, wanted, "{digi:x?}");
        let method0 = in_tight_units(hit.energy_m0.to_f64(), expected.energy_m0.to_f64());
        assert!(
            method0 <= 1.0 || imprecise,
            "{digi:x?}: {hit:?}, not {expected:?}"
        );
        let error = in_tight_units(hit.energy.to_f64(), expected.energy.to_f64());
        agreement.not_tight += share(error > 1.0);
        agreement.silently_not_loose += share(error > 10.0 && !imprecise);
        agreement.imprecise += share(imprecise);
    }
    agreement
}

#[test]
fn every_setting_is_honoured() {
    let (conditions, batch) = sample(60);
    let changes: [Change; 8] = [
        |s| s.apply_time_slew = false,
        |s| (s.tzero_time_slew, s.slope_time_slew, s.tmax_time_slew) = (9.109694, -1.075824, 6.25),
        |s| s.mean_time = -4.0,
        |s| s.mean_time = 2.0,
        |s| (s.time_sigma_sipm, s.time_sigma_hpd) = (1.3, 7.0),
        |s| (s.sipm_qts_shift, s.sipm_qnts_to_sum, s.first_sample_shift) = (-5, 9, -1),
        |s| (s.sipm_qts_shift, s.sipm_qnts_to_sum, s.first_sample_shift) = (2, 1, 4),
        |s| (s.use_effective_pedestals, s.ts4_thresh) = (false, 0.3),
    ];
    let usual = Mahi::new(&Parameters::default(), &Settings::default(), &conditions)
        .unwrap()
        .on_model(&batch);
    for settings in changes.map(settings) {
        let hits = Mahi::new(&Parameters::default(), &settings, &conditions)
            .unwrap()
            .on_model(&batch);
        let found = agreement(&hits, &batch, &settings, &conditions);
        assert!(
            hits != usual && found.not_tight <= 0.002 && found.imprecise <= 0.025,
            "{settings:?}: {found:?}"
        );
    }
}

/// An HPD's variance is near 1 fC² and its gain is high, so bits that are cut off and not rounded
/// move the energy of every quiet channel the same way.
#[test]
fn quiet_hpd_channels_have_no_bias() {
    let mut recipe = Recipe::new(0, 5);
    (recipe.channels, recipe.occupancy) = (Some(1000), Some(1.0));
    let mut source = pulsegate_kernels::hcal::synthetic(&Settings::default(), &recipe);
    let mut batch = Batch::default();
    for (event, digis) in source.by_ref().take(150) {
        batch.push_event(event, digis.into_iter().filter(|d| d.flavor() == Some(5)));
    }
    let conditions = source.conditions();
    let mahi = Mahi::new(&Parameters::default(), &Settings::default(), conditions).unwrap();
    let reference = Reference::new(&Settings::default(), conditions.clone()).unwrap();
    let errors = batch.items().iter().zip(mahi.on_model(&batch));
    let errors: Vec<_> = errors
        .map(|(digi, hit)| [hit, reference.reconstruct(digi)].map(|hit| hit.energy.to_f64()))
        .filter(|&[_, expected]| expected > 0.0 && expected < 1.0)
        .map(|[found, expected]| found - expected)
        // A fit that stops an iteration apart says nothing about rounding.
        .filter(|error| error.abs() < 1e-4)
        .collect();
    let bias_kev = 1e6 * errors.iter().sum::<f64>() / errors.len() as f64;
    assert!(
        errors.len() > 1000 && bias_kev.abs() < 1.5,
        "{bias_kev} keV over {} fits",
        errors.len()
    );
}

#[test]
fn templates_beyond_the_dual_form_are_refused_with_the_reason() {
    let (conditions, _) = sample(0);
    let cases: [(Change, &str); 5] = [
        (|s| s.mean_time = 4.0, "misses its own sample"),
        (
            |s| {
                (s.tzero_time_slew, s.slope_time_slew, s.tmax_time_slew) =
                    (23.960177, -3.178648, 16.0)
            },
            "at 16.0 ns",
        ),
        (|s| s.mean_time = -12.0, "before its own"),
        (|s| s.time_sigma_hpd = 40.0, "may span 63.5 ns"),
        (|s| s.slope_time_slew = -1e3, "slope_time_slew"),
    ];
    for (change, reason) in cases {
        let error = Mahi::new(&Parameters::default(), &settings(change), &conditions)
            .err()
            .unwrap()
            .to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn broken_digis_and_odd_channels_get_the_references_status() {
    let ((conditions, batch), mut random) = (sample(30), random(1));
    let conditions = changed(&conditions, |(slot, channel)| match slot % 20 {
        0 => channel.qie_type = 1 - channel.qie_type.min(1),
        1 => channel.sipm_type = 99,
        2 => channel.shape_id = 1,
        3 => channel.fc_per_photoelectron = 0.0,
        4 => channel.response_correction = -1.0,
        5 => channel.gains[0] = 0.0,
        6 => channel.samples_to_add = u32::MAX,
        7 => channel.quality = 1 << (slot / 20 + 1),
        _ => {}
    });
    let batch = spoiled(&batch, |digi| match random.random_range(0..10) {
        0 => digi.words.resize(random.random_range(0..14), 0x0011),
        1 => digi.detid = DetId(digi.detid.0 ^ 1 << random.random_range(0..32)),
        2 => digi.presamples = Some(random.random_range(0..10)),
        3 => digi.words[0] ^= 1 << random.random_range(8..16),
        4..7 => {
            let word = random.random_range(1..digi.words.len());
            digi.words[word] ^= 1 << random.random_range(0..16);
        }
        7 => digi.words[1..]
            .iter_mut()
            .for_each(|word| *word ^= random.random_range(0..128)),
        8 if digi.words.len() > 5 => {
            // Two more samples, with capacitors that are in turn until a bit flips.
            let before = [3, 4].map(|word| digi.words[word] & 0x0cff);
            digi.words.insert_from_slice(1, &before);
            digi.words[random.random_range(1..11)] ^= 1 << random.random_range(6..14);
        }
        _ => {}
    });
    let mahi = Mahi::new(&Parameters::default(), &Settings::default(), &conditions).unwrap();
    let (hits, counters) = mahi.on_both(&batch, Simulator::Verilator);
    let found = agreement(&hits, &batch, &Settings::default(), &conditions);
    assert!(found.silently_not_loose <= 0.001, "{found:?}");
    for (status, _) in Status::NAMES
        .iter()
        .filter(|(status, _)| *status != Status::DROPPED)
    {
        assert!(hits.iter().any(|hit| hit.status == *status), "no {status}");
    }
    for status in [Status::IMPRECISE, Status::READOUT_ERROR] {
        let count = hits
            .iter()
            .filter(|hit| hit.status.contains(status))
            .count();
        assert!(
            counters.contains(&(status.to_string(), count as u64)),
            "{counters:?}"
        );
    }

    let portable = settings(|s| s.mode = Mode::Portable);
    let mahi = Mahi::new(&Parameters::default(), &portable, &conditions).unwrap();
    let found = agreement(&mahi.on_model(&batch), &batch, &portable, &conditions);
    assert!(found.silently_not_loose <= 0.001, "{found:?}");
}

#[test]
fn a_value_beyond_the_range_is_named_once_and_flags_its_channel_alone() {
    let (usual, batch) = sample(3);
    let conditions = changed(&usual, |(slot, channel)| {
        if slot == 7 {
            channel.coder.slopes = [[1e-4; 4]; 4];
        }
    });
    let [before, after] = [&usual, &conditions].map(|conditions| {
        Mahi::new(&Parameters::default(), &Settings::default(), conditions).unwrap()
    });
    let cell = usual.channels()[7].cell;
    let message = format!(
        "{cell}: \"1 / QIE slope\" is 10000, outside the design's range of 0 to 256, so its fixed-point results are `imprecise`"
    );
    assert_eq!(
        (&before.warnings[..], &after.warnings[..]),
        (&[][..], &[message][..])
    );
    for ((digi, before), after) in batch
        .items()
        .iter()
        .zip(before.on_model(&batch))
        .zip(after.on_model(&batch))
    {
        let is_flagged = after.status.contains(Status::IMPRECISE);
        assert!(if digi.detid == cell.detid() {
            is_flagged
        } else {
            before == after
        });
    }
}

#[test]
fn a_charge_too_large_for_its_photostatistics_is_flagged() {
    let (conditions, batch) = sample(20);
    let conditions = changed(&conditions, |(_, channel)| {
        channel.coder.slopes = channel
            .coder
            .slopes
            .map(|slopes| slopes.map(|slope| slope / 5.0));
    });
    let mahi = Mahi::new(&Parameters::default(), &Settings::default(), &conditions).unwrap();
    assert_eq!(mahi.warnings, [""; 0]);
    // Over half of a pulse is in its own sample, so these have a sample above 2^24 fC.
    let is_huge = |hit: &Hit| {
        hit.fit
            .is_some_and(|fit| fit.amplitudes[SOI].to_f64() > 2f64.powi(25))
    };
    let mut hits = mahi.on_model(&batch);
    hits.retain(is_huge);
    assert!(hits.len() > 3, "{hits:?}");
    assert!(
        hits.iter().all(|hit| hit.status == Status::IMPRECISE),
        "{hits:?}"
    );
}

#[test]
fn a_noise_correlation_that_no_covariance_can_have_is_flagged() {
    let (usual, batch) = sample(10);
    for correlation in [-0.99_f32, -0.5, 0.5, 0.6, 0.99] {
        let conditions = changed(&usual, |(_, channel)| {
            channel.noise_correlation = correlation
        });
        let mahi = Mahi::new(&Parameters::default(), &Settings::default(), &conditions).unwrap();
        let found = agreement(
            &mahi.on_model(&batch),
            &batch,
            &Settings::default(),
            &conditions,
        );
        assert!(found.silently_not_loose == 0.0, "{correlation}: {found:?}");
        let complaint = format!("is {correlation}, outside the design's range of -0.5 to 0.5");
        let warned = mahi
            .warnings
            .iter()
            .filter(|warning| warning.contains(&complaint));
        assert_eq!(
            warned.count(),
            if correlation.abs() > 0.5 { 100 } else { 0 }
        );
    }
}

#[test]
fn a_fit_that_is_cut_off_before_any_result_has_method_0s_energy() {
    let (conditions, batch) = sample(5);
    let mut parameters = Parameters::default();
    parameters.pass_cap = 1;
    let mut hits = Mahi::new(&parameters, &Settings::default(), &conditions)
        .unwrap()
        .on_model(&batch);
    hits.retain(|hit| hit.fit.is_some_and(|fit| fit.iterations == 0));
    assert!(hits.len() > 20, "{}", hits.len());
    for hit in hits {
        assert_eq!((hit.status, hit.energy), (Status::IMPRECISE, hit.energy_m0));
    }
}

#[test]
fn other_parameters_give_working_hardware() {
    let (conditions, batch) = sample(1);
    let mut slow = Parameters::default();
    (
        slow.setup_interval,
        slow.pass_interval,
        slow.slots,
        slow.capacity,
    ) = (23, 6, 16, Some(100));
    (slow.wide_bits, slow.narrow_bits, slow.pass_cap, slow.shapes) = (29, 24, 3, 3);
    let (hits, counters) = Mahi::new(&slow, &Settings::default(), &conditions)
        .unwrap()
        .on_both(&batch, Simulator::Builtin);
    let found = agreement(&hits, &batch, &Settings::default(), &conditions);
    let capped = counters
        .iter()
        .find(|(name, _)| name == "capped")
        .unwrap()
        .1 as f64
        / hits.len() as f64;
    assert!(
        found.silently_not_loose == 0.0 && capped > 0.1 && found.imprecise >= capped - 1e-9,
        "{found:?} {capped}"
    );

    for (wide_bits, narrow_bits) in [(16, 10), (16, 16), (29, 10), (29, 27)] {
        (slow.wide_bits, slow.narrow_bits) = (wide_bits, narrow_bits);
        let hits = Mahi::new(&slow, &Settings::default(), &conditions)
            .unwrap()
            .on_model(&batch);
        agreement(&hits, &batch, &Settings::default(), &conditions);
    }
    slow.capacity = Some(99);
    let error = Mahi::new(&slow, &Settings::default(), &conditions)
        .err()
        .unwrap();
    assert_eq!(
        error.to_string(),
        "the fixed-point design cannot hold the 100 channels of these conditions: its capacity is 99"
    );
}
