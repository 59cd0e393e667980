use super::BACKENDS;
use crate::support::{Sample, Table};

/// In the barrel's laser region 38. CMSSW's portable code takes it for one of region 37.
const DETID: u32 = 838_946_831;
const DAY: u64 = 86_400;
/// Unix seconds of the laser's measurements.
const TIMES: [u64; 3] = [1_700_000_000, 1_700_002_400, 1_700_004_800];

const GOOD: u32 = 1;
const POOR_RECO: u32 = 1 << 1;
const SATURATED: u32 = 1 << 6;
const GAIN6: u32 = 1 << 16;
const GAIN1: u32 = 1 << 17;

/// The conditions of one crystal, of 0.04 GeV a count and with a `laser_alpha` of 1.5.
struct Crystal {
    status: u8,
    reference: f64,
    laser: ([u64; 3], [f64; 3]),
    linear: ([u64; 3], [f64; 3]),
}

const CLEAR: Crystal = Crystal {
    status: 0,
    reference: 1.0,
    laser: (TIMES, [1.0; 3]),
    linear: (TIMES, [1.0; 3]),
};

const FADING: Crystal = Crystal {
    laser: (TIMES, [0.92, 0.9, 0.86]),
    ..CLEAR
};

impl Crystal {
    /// Writes the input too. The stock Phase 1 weights stay.
    fn sample(&self, header: &str, rows: impl Iterator<Item = (u64, String)>) -> Sample {
        let sample = Sample::new("ecal", "--count 1 --channels 1");
        let table = |name: &str, header: &str, rows: String| {
            sample.write(
                &format!("conditions/{name}.csv"),
                format!("{header}\n{rows}\n"),
            );
        };
        let ([a, b, c], [d, e, f]) = (self.laser.1, self.linear.1);
        table(
            "crystals",
            "detid,intercalib,time_calib,channel_status,laser_ref,laser_alpha,laser_p1,laser_p2,laser_p3,linear_p1,linear_p2,linear_p3",
            format!(
                "{DETID},1,0,{},{},1.5,{a},{b},{c},{d},{e},{f}",
                self.status, self.reference
            ),
        );
        let stamps = |delay: u64| {
            let times = [self.laser.0, self.linear.0].concat().into_iter();
            Vec::from_iter(times.map(|time| ((time + delay) << 32).to_string())).join(",")
        };
        table(
            "regions",
            "region,laser_t1,laser_t2,laser_t3,linear_t1,linear_t2,linear_t3",
            format!("37,{}\n38,{}", stamps(1200), stamps(0)),
        );
        table(
            "global",
            "subdet,adc_to_gev,time_offset",
            "EB,0.04,0".into(),
        );
        table(
            "frontend",
            "detid,mean_x12,mean_x6,mean_x1,gain12_over6,gain6_over1,weight_group",
            format!("{DETID},200,190,210,2,6,1"),
        );
        let row = |(event, (time, signal)): (u64, (u64, String))| {
            format!("{event},{},{DETID},{signal}\n", time << 32)
        };
        let rows = String::from_iter((1..).zip(rows).map(row));
        sample.write("own.csv", format!("event,time,detid,{header}\n{rows}"));
        sample
    }

    /// Hits of 1000 counts.
    fn hits(&self, times: &[u64]) -> Sample {
        let hit = |&time| (time, "1000,1,0,-1,0,0".to_owned());
        self.sample(
            "amplitude,amplitude_error,jitter,chi2,aux,flags",
            times.iter().map(hit),
        )
    }

    fn digis<const N: usize>(&self, digis: &[[u16; N]]) -> Sample {
        let digi = |words: &[u16; N]| (TIMES[1], words.map(|word| format!("{word:04x}")).join(" "));
        self.sample("samples", digis.iter().map(digi))
    }

    /// Each response gives its energy, and `None` gives `no_conditions`.
    #[track_caller]
    fn responds(&self, options: &str, expected: &[(u64, Option<f64>)]) {
        let sample = self.hits(&Vec::from_iter(expected.iter().map(|&(time, _)| time)));
        for (backend, hits) in on_each_backend(&sample, options) {
            let found = hits
                .column("status")
                .into_iter()
                .zip(numbers(&hits, "energy"));
            assert_eq!(found.len(), expected.len());
            for ((status, energy), (time, response)) in found.zip(expected) {
                let (wanted, gev) =
                    response.map_or(("no_conditions", -1.0), |r| ("ok", 40.0 / r.powf(1.5)));
                assert!(
                    status == wanted && (energy - gev).abs() < 2e-3,
                    "{backend} at {time}: {energy} GeV and {status}, not {gev} and {wanted}"
                );
            }
        }
    }
}

fn on_each_backend(sample: &Sample, options: &str) -> [(&'static str, Table); 4] {
    BACKENDS.map(|backend| {
        let arguments =
            format!("run ecal own.csv --conditions conditions --backend {backend} {options}");
        (
            backend,
            sample
                .bare(&arguments)
                .finish()
                .with_status(&[0, 3])
                .table(),
        )
    })
}

fn numbers(hits: &Table, name: &str) -> Vec<f64> {
    Vec::from_iter(hits.column(name).iter().map(|text| text.parse().unwrap()))
}

fn words(hits: &Table, name: &str) -> Vec<u32> {
    Vec::from_iter(hits.column(name).iter().map(|text| text.parse().unwrap()))
}

#[test]
fn a_crystal_has_the_laser_times_of_its_own_half() {
    FADING.responds("", &[(TIMES[1], Some(0.9))]);
    FADING.responds("--set mode=portable", &[(TIMES[1], Some(0.91))]);
}

#[test]
fn a_response_stays_at_its_nearest_measurement_until_that_is_too_old() {
    let [first, _, last] = TIMES;
    let around = |age: u64| {
        [
            (first - age - 1, None),
            (first - age, Some(0.92)),
            (last - 1200, Some(0.88)),
            (last, Some(0.86)),
            (last + age, Some(0.86)),
            (last + age + 1, None),
        ]
    };
    FADING.responds("", &around(DAY));
    FADING.responds("--set laser_max_age=60", &around(60));
}

#[test]
fn a_linear_response_ages_only_if_it_was_measured() {
    let old = TIMES.map(|time| time - 2 * DAY);
    for (linear, response) in [
        ((old, [1.0, 1.0, 1.0]), Some(0.9)),
        (([0; 3], [1.0, 1.0, 1.0]), Some(0.9)),
        (([0; 3], [0.5, 0.5, 1.0]), Some(0.9)),
        ((old, [0.99, 1.0, 1.0]), None),
    ] {
        Crystal { linear, ..FADING }.responds("", &[(TIMES[1], response)]);
    }
}

#[test]
fn a_segment_of_no_length_is_constant_and_one_that_runs_backwards_is_of_no_use() {
    let ([first, second, third], values) = FADING.laser;
    for (times, early, late) in [
        ([second; 3], Some(0.92), Some(0.86)),
        ([first, second, second], Some(0.91), Some(0.86)),
        ([first, second, 0], Some(0.91), None),
        ([third, second, third], None, Some(0.88)),
    ] {
        let crystal = Crystal {
            laser: (times, values),
            ..CLEAR
        };
        crystal.responds("", &[(second - 1200, early), (second + 1200, late)]);
    }
}

#[test]
fn a_response_or_a_reference_of_0_gives_no_energy() {
    let [first, second, third] = TIMES;
    for values in [[0.9, 0.0, 0.0], [0.9, -0.3, 0.0]] {
        let expected = [(first, Some(0.9)), (second, None), (third + 5, None)];
        Crystal {
            laser: (TIMES, values),
            ..CLEAR
        }
        .responds("", &expected);
    }
    let ending = Crystal {
        laser: (TIMES, [0.9, 0.7, 0.0]),
        ..CLEAR
    };
    ending.responds("", &[(second, Some(0.7)), (third, None)]);
    Crystal {
        linear: (TIMES, [0.0; 3]),
        ..FADING
    }
    .responds("", &[(second, None)]);
    Crystal {
        reference: 0.0,
        ..FADING
    }
    .responds("", &[(second, None)]);
}

#[test]
fn a_dead_crystal_is_dropped_whatever_its_laser_says() {
    let dead = Crystal {
        status: 14,
        reference: 0.0,
        ..CLEAR
    };
    let options = "--set channel_status_to_be_excluded=kDAC";
    for (backend, hits) in on_each_backend(&dead.hits(&[TIMES[1]]), options) {
        assert_eq!(
            hits.select(&["status", "flag_bits"]).rows,
            [["dropped", "1024"]],
            "{backend}"
        );
    }
}

/// A Phase 1 digi of this height in counts, with each sample read at the gain id that is given.
fn phase1(height: f64, gain_ids: [u16; 10]) -> [u16; 10] {
    const SHAPE: [f64; 10] = [0.0, 0.0, 0.0, 0.012, 0.756, 1.0, 0.887, 0.673, 0.474, 0.319];
    std::array::from_fn(|i| {
        let (pedestal, ratio) = [
            (4095.0, f64::INFINITY),
            (200.0, 1.0),
            (190.0, 2.0),
            (210.0, 12.0),
        ][usize::from(gain_ids[i])];
        gain_ids[i] << 12 | (pedestal + height * SHAPE[i] / ratio).round() as u16
    })
}

#[test]
fn saturation_and_gain_switches_are_flagged_in_any_sample() {
    let sample = CLEAR.digis(&[
        phase1(1000.0, [1; 10]),
        phase1(5000.0, [1, 1, 1, 1, 1, 2, 2, 2, 2, 2]),
        phase1(9000.0, [1, 1, 1, 1, 2, 3, 3, 3, 3, 3]),
        phase1(1000.0, [3, 1, 1, 1, 1, 1, 1, 1, 1, 1]),
        phase1(50000.0, [1, 1, 1, 1, 3, 0, 0, 3, 3, 3]),
        phase1(1000.0, [1, 1, 1, 1, 1, 1, 1, 1, 1, 0]),
    ]);
    for (backend, hits) in on_each_backend(&sample, "") {
        let expected = [
            GOOD,
            GOOD | GAIN6,
            GOOD | GAIN6 | GAIN1,
            GOOD | GAIN1,
            SATURATED | GAIN1,
            SATURATED,
        ];
        assert_eq!(words(&hits, "flag_bits"), expected, "{backend}");
    }
    for (backend, hits) in on_each_backend(&sample, "--set mode=portable") {
        let expected = [GOOD, GOOD, GOOD, GOOD, POOR_RECO, GOOD];
        assert_eq!(words(&hits, "flag_bits"), expected, "{backend}");
    }
}

#[test]
fn an_amplitude_does_not_depend_on_the_gain_of_any_one_sample() {
    let switched_at =
        |at: usize| phase1(3000.0, std::array::from_fn(|i| if i == at { 2 } else { 1 }));
    let sample = CLEAR.digis(&Vec::from_iter((0..=10).map(switched_at)));
    // With the same weights after a switch, the samples before it count too.
    sample.edit("conditions/weights.csv", |text| {
        let usual = text.lines().filter(|line| !line.starts_with("1,1,"));
        let switched = text.lines().filter_map(|line| line.strip_prefix("1,0,"));
        usual
            .map(|line| format!("{line}\n"))
            .chain(switched.map(|rest| format!("1,1,{rest}\n")))
            .collect()
    });
    for (backend, hits) in on_each_backend(&sample, "") {
        let amplitudes = numbers(&hits, "amplitude");
        let is_same = |amplitude: &f64| (amplitude - amplitudes[10]).abs() < 0.5;
        assert!(amplitudes.iter().all(is_same), "{backend}: {amplitudes:?}");
    }
}

#[test]
fn a_method_without_a_chi_square_packs_0() {
    for sample in [
        CLEAR.hits(&[TIMES[1]]),
        CLEAR.digis(&[phase1(1000.0, [1; 10])]),
    ] {
        for (mode, field) in [("corrected", 0), ("portable", 126)] {
            for (backend, hits) in on_each_backend(&sample, &format!("--set mode={mode}")) {
                assert_eq!(words(&hits, "extra")[0] & 0x7f, field, "{backend}");
            }
        }
    }
}

/// A Phase 2 digi of this height in counts at gain 10, and so many ns late.
fn phase2(height: f64, delay: f64) -> [u16; 16] {
    const SHAPE: [f64; 9] = [0.058, 0.606, 1.0, 0.784, 0.406, 0.156, 0.048, 0.015, 0.005];
    // The band-limited curve through those samples.
    let shape = |sample: f64| -> f64 {
        let sinc = |x: f64| if x == 0.0 { 1.0 } else { x.sin() / x };
        let terms = (3..).zip(SHAPE);
        terms
            .map(|(n, share)| share * sinc(std::f64::consts::PI * (sample - f64::from(n))))
            .sum()
    };
    let (gain_id, ratio) = if height > 4000.0 { (1, 10.0) } else { (0, 1.0) };
    std::array::from_fn(|i| {
        let level = 50.0 + height / ratio * shape(i as f64 - delay / 6.25);
        gain_id << 12 | level.round().min(4095.0) as u16
    })
}

#[test]
fn a_phase_2_energy_is_continuous_across_the_gain_switch() {
    let heights = [400.0, 4000.0, 4200.0, 30000.0];
    let sample = CLEAR.digis(&heights.map(|height| phase2(height, 0.0)));
    for (backend, hits) in on_each_backend(&sample, "--set is_phase2=true") {
        for (energy, height) in numbers(&hits, "energy").into_iter().zip(heights) {
            assert!(
                (energy / (0.4 * height) - 1.0).abs() < 0.005,
                "{backend}: {energy} GeV for {height}"
            );
        }
    }
}

#[test]
fn a_phase_2_delay_reads_back_at_any_height() {
    let pulses =
        [-1.0, 0.0, 0.6].map(|delay| [400.0, 3200.0, 25600.0].map(|height| (height, delay)));
    let pulses = pulses.as_flattened();
    let sample = CLEAR.digis(&Vec::from_iter(
        pulses.iter().map(|&(height, delay)| phase2(height, delay)),
    ));
    for (backend, hits) in on_each_backend(&sample, "--set is_phase2=true") {
        for (time, (height, delay)) in numbers(&hits, "time").into_iter().zip(pulses) {
            assert!(
                (time - delay).abs() < 0.06,
                "{backend}: {time} ns for {delay} at {height}"
            );
        }
    }
}

#[test]
fn a_phase_2_pulse_has_no_time_if_it_is_clipped_or_the_weights_give_none() {
    let sample = CLEAR.digis(&[phase2(3000.0, 0.0), phase2(60000.0, 0.0)]);
    for (weights, has_time) in [
        ("", true),
        ("--set time_weights=0,0", false),
        ("--set time_weights=0,0,0,0,1", false),
    ] {
        for (backend, hits) in on_each_backend(&sample, &format!("--set is_phase2=true {weights}"))
        {
            let found = Vec::from_iter(hits.column("time").iter().map(|time| !time.is_empty()));
            assert_eq!(found, [has_time, false], "{backend} {weights}");
            assert_eq!(hits.column("status"), ["ok"; 2], "{backend}");
            assert_eq!(
                words(&hits, "flag_bits"),
                [GOOD, SATURATED | GAIN1],
                "{backend}"
            );
        }
    }
}
