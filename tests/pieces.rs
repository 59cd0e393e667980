//! A time frame gives the same peaks and clusters however it is cut.

use std::sync::Arc;

use pulsegate_kernels::tpc::{
    Cell, Cluster, Conditions, Cutter, Digit, Float, GainCode, Pad, Peak, Reference, Settings,
    TimeFrame, noisy_pads,
};
use pulsegate_kernels::{Batch, Event, FloatKernel, Simd};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A few crowded rows in three sectors. Some pads are noisy, and one would be but for its gain of 0.
fn frame(dice: &mut ChaCha8Rng) -> (TimeFrame, Conditions) {
    let (mut digits, mut conditions) = (Vec::new(), Conditions::default());
    for pad in [0, 1, 9]
        .into_iter()
        .flat_map(|sector| Pad::in_sector(sector).take(100))
    {
        let is_busy = pad.pad() % 17 == 3;
        if pad.pad() == 20 {
            conditions.set_gain(pad, GainCode(0));
        }
        for time in 0..if pad.sector() == 1 { 20 } else { 160 } {
            if dice.random_bool(if is_busy && time < 40 { 0.98 } else { 0.55 }) {
                let adc = dice.random_range(4..600);
                digits.push(Digit {
                    cell: Cell { pad, time },
                    adc,
                });
            }
        }
    }
    (TimeFrame::new(digits).unwrap(), conditions)
}

#[test]
fn pieces_give_the_whole_frames_peaks_and_clusters() {
    let mut dice = ChaCha8Rng::seed_from_u64(1);
    let mut settings = Settings::default();
    (
        settings.fragment_length,
        settings.max_time_bin_above_threshold_in_1000_bin,
    ) = (48, 900);
    let (whole, conditions) = frame(&mut dice);
    assert!(noisy_pads(&whole, &conditions, &settings).iter().count() > 5);
    let conditions = Arc::new(conditions);
    let reference = Reference::new(&settings, conditions.clone()).unwrap();
    let float = Float::new(&settings, conditions.clone(), Simd::default()).unwrap();
    let results = |frames: &[TimeFrame], is_reference: bool| {
        let (mut all_peaks, mut all_clusters) = (Vec::<Peak>::new(), Vec::<Cluster>::new());
        for frame in frames {
            let (noisy, mut batch) = (noisy_pads(frame, &conditions, &settings), Batch::default());
            batch.push_event(Event::default(), [frame.clone()]);
            let peaks = match is_reference {
                true => reference.find_peaks(frame, &noisy),
                false => float.reconstruct(&batch).remove(0).peaks,
            };
            let clusters = match is_reference {
                true => reference.find_clusters(frame, &noisy, &peaks),
                false => float.find_clusters(frame, &peaks),
            };
            all_peaks.extend(frame.own(&peaks, |peak| peak.cell));
            all_clusters.extend(frame.own(&clusters, |cluster| cluster.peak));
        }
        (all_peaks, all_clusters)
    };
    let expected = results(std::slice::from_ref(&whole), true);
    assert!(expected.1.len() > 1000);

    for least in [1, 700, 6000] {
        let (mut cutter, mut pieces) = (Cutter::with_pieces_of(least, &settings), Vec::new());
        let mut rest = whole.digits();
        while !rest.is_empty() {
            let count = dice.random_range(1..200).min(rest.len());
            cutter.extend(rest.split_off(..count).unwrap());
            pieces.extend(cutter.cut().unwrap());
        }
        pieces.push(cutter.finish().unwrap());
        assert!(pieces.len() > 2 && pieces.iter().filter(|piece| piece.is_last()).count() == 1);
        assert!(
            pieces
                .iter()
                .flat_map(TimeFrame::own_digits)
                .eq(whole.digits())
        );
        assert!(
            results(&pieces, true) == expected && results(&pieces, false) == expected,
            "{least}"
        );
    }
}
