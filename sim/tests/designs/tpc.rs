use std::sync::Arc;

use pulsegate_kernels::tpc::{
    Cell, Conditions, CutoffRule, Digit, FixedPoint, GainCode, MAX_ADC, Pad, Parameters, Peak,
    Reference, Settings, TimeFrame, noisy_pads,
};
use pulsegate_kernels::{Batch, Event};
use pulsegate_sim::Simulator;
use rand::RngExt;

use crate::{Loaded, random};

type Tpc = Loaded<FixedPoint>;

fn batch_of(digits: Vec<Digit>) -> Batch<TimeFrame> {
    let mut batch = Batch::default();
    batch.push_event(Event::numbered(0), [TimeFrame::new(digits).unwrap()]);
    batch
}

fn expected(
    batch: &Batch<TimeFrame>,
    settings: &Settings,
    conditions: &Arc<Conditions>,
) -> Vec<Peak> {
    let frame = &batch.items()[0];
    Reference::new(settings, conditions.clone())
        .unwrap()
        .find_peaks(frame, &noisy_pads(frame, conditions, settings))
}

/// Every digit stands alone, so each is a peak that shows its charge.
#[test]
fn the_gain_rounds_as_float32_does() {
    let (mut random, mut conditions, mut digits) = (random(3), Conditions::default(), Vec::new());
    let extremes = [0, 1, 2, 3, 16383, 16384, 26674, 32766, 32767, 32768, 65534];
    for (number, pad) in Pad::in_sector(0).step_by(2).take(300).enumerate() {
        conditions.set_gain(
            pad,
            GainCode(
                extremes
                    .get(number)
                    .copied()
                    .unwrap_or(random.random_range(0..65535)),
            ),
        );
        digits.extend((1..=MAX_ADC).map(|adc| Digit {
            cell: Cell {
                pad,
                time: 2 * u32::from(adc),
            },
            adc,
        }));
    }
    let mut settings = Settings::default();
    (settings.cf_qmax_cutoff, settings.qmax_cutoff_rule) = (0, CutoffRule::Fractional);
    settings.max_time_bin_above_threshold_in_1000_bin = 0;
    let (conditions, batch) = (Arc::new(conditions), batch_of(digits));
    let found = Tpc::new(&Parameters::default(), &settings, &conditions)
        .unwrap()
        .on_model(&batch);
    let found = &found[0].peaks;
    assert!(found.len() > 1_200_000 && *found == expected(&batch, &settings, &conditions));
}

/// Few distinct charges make ties, and dips that lie exactly on a limit.
#[test]
fn dense_images_give_the_references_peaks_at_any_lane_count() {
    let mut random = random(4);
    for (lanes, simulator) in [
        (2, Simulator::Builtin),
        (7, Simulator::Builtin),
        (138, Simulator::Builtin),
        (40, Simulator::Verilator),
    ] {
        let (mut parameters, mut settings, mut conditions) = (
            Parameters::default(),
            Settings::default(),
            Conditions::default(),
        );
        parameters.lanes = lanes;
        settings.cf_noise_suppression_epsilon = [0, 5, 17][random.random_range(0..3)];
        settings.cf_noise_suppression_epsilon_relative = [51, 85, 170][random.random_range(0..3)];
        let mut digits = Vec::new();
        for pad in Pad::in_sector(5).filter(|pad| matches!(pad.row(), 0 | 16 | 140 | 151)) {
            if random.random_ratio(1, 30) {
                conditions.set_noisy(pad);
            }
            let adcs = (0..12).map(|time| (time, 20 * random.random_range(0..7)));
            digits.extend(adcs.map(|(time, adc)| Digit {
                cell: Cell { pad, time },
                adc,
            }));
        }
        let (conditions, batch) = (Arc::new(conditions), batch_of(digits));
        let (found, _) = Tpc::new(&parameters, &settings, &conditions)
            .unwrap()
            .on_both(&batch, simulator);
        let found = &found[0].peaks;
        assert_eq!(
            *found,
            expected(&batch, &settings, &conditions),
            "{lanes} lanes"
        );
        assert!(found.iter().any(|peak| peak.kept) && found.iter().any(|peak| !peak.kept));
    }
}
