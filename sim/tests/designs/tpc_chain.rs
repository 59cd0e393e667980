//! Noisy pads, clusters and the order of the links, in the model and clock by clock.

use std::sync::Arc;

use pulsegate_hdl::{Carry, Hardware, Interface};
use pulsegate_kernels::design::{FixedPointKernel, Job};
use pulsegate_kernels::tpc::{
    Cell, Cluster, Conditions, Digit, FixedPoint, Found, GainCode, Link, NoisyPads, Pad,
    Parameters, Reference, Settings, TimeFrame, noisy_pads, pads_in_row, region_of_row,
    rows_of_region,
};
use pulsegate_kernels::{Batch, Event};
use pulsegate_sim::{Bench, Model, Simulator};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::{Loaded, random};

struct Case {
    parameters: Parameters,
    settings: Settings,
    conditions: Conditions,
    frames: Vec<TimeFrame>,
}

impl Case {
    fn new(lanes: usize, frames: Vec<TimeFrame>) -> Self {
        let (mut parameters, mut settings) = (Parameters::default(), Settings::default());
        // The check looks at 12 bins, and flags a pad that fires in 6 of them, or in 4 in a row.
        (
            settings.fragment_length,
            settings.max_consec_time_bin_above_threshold,
        ) = (20, 4);
        (parameters.lanes, parameters.noisy_bins) = (lanes, Some(12));
        Self {
            parameters,
            settings,
            conditions: Conditions::default(),
            frames,
        }
    }

    fn loaded(&self) -> Loaded<FixedPoint> {
        Loaded::new(
            &self.parameters,
            &self.settings,
            &self.conditions.clone().into(),
        )
        .unwrap()
    }

    fn batch(&self) -> Batch<TimeFrame> {
        let mut batch = Batch::default();
        for (number, frame) in (0..).zip(&self.frames) {
            batch.push_event(Event::numbered(number), [frame.clone()]);
        }
        batch
    }

    fn on_model(&self) -> Vec<Found> {
        let Loaded { kernel, tables, .. } = self.loaded();
        let (model, mut carry) = (Model::new(kernel.design().clone()), Carry::default());
        let mut run = |job: &Job| {
            let masked = carry.next(kernel.design(), &job.contents, &job.stream);
            model.run(masked.as_ref().unwrap_or(&job.contents), &job.stream)
        };
        kernel
            .reconstruct(&tables, &self.batch(), |jobs| {
                jobs.iter().map(&mut run).collect()
            })
            .unwrap()
    }

    /// With frames back to back, and with a TUSER that the bench checks.
    fn on_hardware(
        &self,
        simulator: Simulator,
        stalls: Option<u64>,
    ) -> (Vec<Found>, Hardware, Bench) {
        let Loaded { kernel, tables, .. } = self.loaded();
        let mut interface = Interface::default();
        (
            interface.tuser_bits,
            interface.tuser_bank,
            interface.monitoring,
        ) = (5, true, true);
        let hardware = Hardware::new(
            kernel
                .design()
                .with_interface(&interface, &[])
                .unwrap()
                .into(),
        )
        .unwrap();
        let mut bench = Bench::new(hardware.clone(), simulator).unwrap();
        stalls.inspect(|&seed| bench.stall_at_random(seed));
        let found = kernel.reconstruct(&tables, &self.batch(), |jobs| {
            let mut results = Vec::new();
            for jobs in jobs.chunk_by(|one, next| one.contents == next.contents) {
                bench.load(&jobs[0].contents)?;
                results.extend(bench.run_all(&Vec::from_iter(jobs.iter().map(|job| &job.stream)))?);
            }
            Ok::<_, pulsegate_sim::RtlError>(results)
        });
        (found.unwrap(), hardware, bench)
    }

    /// Of a frame, under the verdict of another.
    fn reference(&self, frame: usize, judged: Option<usize>) -> Found {
        let (frame, conditions) = (&self.frames[frame], &self.conditions);
        let noisy = judged.map_or(conditions.noisy().clone(), |at| {
            noisy_pads(&self.frames[at], conditions, &self.settings)
        });
        let reference = Reference::new(&self.settings, Arc::new(conditions.clone())).unwrap();
        let peaks = reference.find_peaks(frame, &noisy);
        let clusters =
            (self.parameters.clusters).then(|| reference.find_clusters(frame, &noisy, &peaks));
        Found { peaks, clusters }
    }

    /// Gains that leave small samples no charge, some masked pads, and large signals that come early.
    fn with_odd_pads(mut self) -> Self {
        let mut random = random(7);
        for pad in Pad::in_sector(SECTOR) {
            let code = [0, 900, 4000, 20_000, 32_767, 32_767, 65_534][random.random_range(0..7)];
            self.conditions.set_gain(pad, GainCode(code));
            if random.random_ratio(1, 40) {
                self.conditions.set_noisy(pad);
            }
        }
        self.settings.noisy_pad_saturation_threshold = 500;
        self
    }

    /// Every pad of the first and the last region, at a random place of the input.
    fn with_links(mut self) -> Self {
        let lanes = self.parameters.lanes;
        for region in [0, 9] {
            let beats: usize = rows_of_region(region)
                .map(|row| pads_in_row(row).div_ceil(lanes))
                .sum();
            let mut places = Vec::from_iter(0..(beats * lanes) as u16);
            places.shuffle(&mut random(region as u64));
            let pads = Pad::in_sector(0).filter(|pad| region_of_row(pad.row()) == region);
            for (pad, place) in pads.zip(places) {
                let (beat, lane) = (place / lanes as u16, place % lanes as u16);
                self.conditions.set_link(pad, Link { beat, lane });
            }
        }
        self.parameters.link_order = true;
        self
    }
}

const SECTOR: usize = 3;

/// Frames of these lengths, in which so many cells in 100 of these rows have a digit.
fn frames(lengths: &[u32], rows: &[usize], percent: u32) -> Vec<TimeFrame> {
    let mut random = random(percent.into());
    let frame = |&length: &u32| {
        let pads = Pad::in_sector(SECTOR).filter(|pad| rows.contains(&pad.row()));
        let cells = pads.flat_map(|pad| (0..length).map(move |time| Cell { pad, time }));
        let digit = |cell| {
            let limit = [2, 8, 60, 400, 400, 4096][random.random_range(0..6)];
            let adc = random.random_range(0..limit);
            random
                .random_ratio(percent, 100)
                .then_some(Digit { cell, adc })
        };
        TimeFrame::new(cells.filter_map(digit).collect()).unwrap()
    };
    lengths.iter().map(frame).collect()
}

fn counter(bench: &mut Bench, name: &str) -> u64 {
    let counters = bench.counters().unwrap();
    counters.into_iter().find(|(own, _)| own == name).unwrap().1
}

#[test]
fn each_form_masks_the_pads_of_its_own_frame() {
    type Judge = fn(usize) -> Option<usize>;
    let forms: [(_, Judge); 3] = [
        (NoisyPads::Exact, Some),
        (NoisyPads::Previous, |frame| frame.checked_sub(1)),
        (NoisyPads::Mask, |_| None),
    ];
    let mut results = Vec::new();
    for (form, judged) in forms {
        // Frames that are longer than the check, shorter, and as long.
        let mut case =
            Case::new(23, frames(&[30, 5, 12, 13, 1, 11, 20], &[0, 16, 140], 45)).with_odd_pads();
        case.parameters.noisy_pads = form;
        let expected =
            Vec::from_iter((0..case.frames.len()).map(|at| case.reference(at, judged(at))));
        assert!(case.on_model() == expected, "{form:?}");
        assert!(
            case.on_hardware(Simulator::Builtin, Some(1)).0 == expected,
            "{form:?}"
        );
        results.push(expected);
    }
    assert!(results[0] != results[1] && results[1] != results[2] && results[0] != results[2]);
}

#[test]
fn noisy_pads_and_their_changes_are_counted() {
    let pad = |number| Pad::new(SECTOR, 2, number).unwrap();
    let frame = |pads: &[usize]| {
        let cells = pads.iter().flat_map(|&number| {
            (0..12).map(move |time| Cell {
                pad: pad(number),
                time,
            })
        });
        TimeFrame::new(cells.map(|cell| Digit { cell, adc: 40 }).collect()).unwrap()
    };
    let mut case = Case::new(8, vec![frame(&[1, 9, 30])]);
    assert_eq!(
        counter(&mut case.on_hardware(Simulator::Builtin, None).2, "noisy"),
        3
    );

    // The host would put a prelude between two such frames, so these go to the hardware directly.
    case.parameters.noisy_pads = NoisyPads::Previous;
    let (jobs, Loaded { kernel, tables, .. }) = (
        |pads: &[usize]| Batch::of_event(Event::numbered(0), vec![frame(pads)]),
        case.loaded(),
    );
    let job = |pads| {
        kernel
            .reconstruct(&tables, &jobs(pads), |jobs| {
                Err(jobs[jobs.len() - 1].clone())
            })
            .unwrap_err()
    };
    let jobs = [&[1, 9, 30][..], &[9, 40], &[5]].map(job);
    let mut bench = Bench::new(
        Hardware::new(kernel.design().clone()).unwrap(),
        Simulator::Builtin,
    )
    .unwrap();
    bench.load(&jobs[0].contents).unwrap();
    let results = bench
        .run_all(&jobs.each_ref().map(|job| &job.stream))
        .unwrap();
    let peaks = |columns: &Vec<Vec<i64>>| columns[1].iter().sum::<i64>();
    assert_eq!(Vec::from_iter(results.iter().map(peaks)), [3, 1, 1]);
    assert_eq!(
        ["noisy", "noisy_changes"].map(|name| counter(&mut bench, name)),
        [5, 6]
    );
    // A swap forgets that pad 5 was noisy.
    bench.load(&jobs[0].contents).unwrap();
    assert_eq!(peaks(&bench.run(&jobs[2].stream).unwrap()), 1);
    assert_eq!(peaks(&bench.run(&jobs[2].stream).unwrap()), 0);
}

fn assert_within_one_unit(found: &Found, expected: &Found) {
    assert!(found.peaks == expected.peaks);
    let [found, expected] = [found, expected].map(|side| side.clusters.as_ref().unwrap());
    assert_eq!(found.len(), expected.len());
    let exact = |own: &Cluster| (own.peak, own.flags, own.qmax, own.qtot);
    let near = |own: &Cluster| {
        [
            own.pad_packed.into(),
            own.time_packed,
            own.sigma_pad_packed.into(),
            own.sigma_time_packed.into(),
        ]
    };
    for (one, other) in found.iter().zip(expected) {
        let are_near = near(one)
            .into_iter()
            .zip(near(other))
            .all(|(a, b)| a.abs_diff(b) <= 1);
        assert!(
            exact(one) == exact(other) && are_near,
            "{one:?} for {other:?}"
        );
    }
}

#[test]
fn clusters_are_the_references_within_one_unit() {
    let (mut flags, mut clusters) = (std::collections::BTreeSet::new(), 0);
    for (percent, [inner, qtot, split, single]) in [
        (8, [0, 0, 1, 0]),
        (35, [2, 5, 2, 20]),
        (90, [0, 40, 0, 0]),
        (60, [9, 5, 5, 255]),
    ] {
        let rows = Vec::from_iter((0..152).step_by(5));
        let mut case = Case::new(48, frames(&[60], &rows, percent)).with_odd_pads();
        let settings = &mut case.settings;
        (
            settings.cf_inner_threshold,
            settings.cf_qtot_cutoff,
            settings.cf_min_split_num,
        ) = (inner, qtot, split);
        (
            settings.cf_qmax_cutoff_single_pad,
            settings.cf_qmax_cutoff_single_time,
        ) = (single, single / 2);
        case.parameters.clusters = true;
        let found = case.on_model().remove(0);
        assert_within_one_unit(&found, &case.reference(0, Some(0)));
        flags.extend(
            found
                .clusters
                .iter()
                .flatten()
                .map(|cluster| cluster.flags.bits()),
        );
        clusters += found.clusters.unwrap().len();
    }
    assert!(
        clusters > 20_000 && flags.len() >= 12,
        "{clusters} {flags:?}"
    );
}

#[test]
fn the_whole_chain_gives_the_models_bits_in_any_order_of_the_links() {
    for (lanes, form, simulator) in [
        (7, NoisyPads::Previous, Simulator::Builtin),
        (61, NoisyPads::Mask, Simulator::Builtin),
        (26, NoisyPads::Exact, Simulator::Verilator),
    ] {
        let mut case = Case::new(lanes, frames(&[14, 3, 9], &[0, 1, 16, 151], 50)).with_odd_pads();
        (case.parameters.clusters, case.parameters.noisy_pads) = (true, form);
        let (in_order, case) = (case.on_model(), case.with_links());
        let (found, _, mut bench) = case.on_hardware(simulator, Some(2));
        assert!(
            found == in_order && case.on_model() == in_order,
            "{lanes} lanes"
        );
        assert!(counter(&mut bench, "is_cluster") >= 100);
    }
}

#[test]
fn each_pad_is_taken_from_the_place_that_the_conditions_name() {
    let case = Case::new(48, Vec::new()).with_links();
    let Loaded { kernel, tables, .. } = case.loaded();
    let map = kernel.channel_map(&tables);
    assert_eq!(map.columns[5..], ["input_beat", "input_lane"]);
    for (pad, row) in Pad::in_sector(0).zip(map.rows) {
        let named = case
            .conditions
            .link(pad)
            .map(|link| [link.beat.into(), link.lane.into()]);
        assert_eq!(row[5..], named.unwrap_or([row[3], row[4]]), "{pad}");
    }
}

#[test]
fn a_dense_frame_holds_the_input_back_and_loses_nothing() {
    // A peak on every other pad of every other bin is the most there can be.
    let pads = Pad::in_sector(SECTOR).filter(|pad| pad.row() >= 140 && pad.pad() % 2 == 0);
    let cells = pads.flat_map(|pad| {
        (0..20).map(move |step| Cell {
            pad,
            time: 2 * step,
        })
    });
    let digits = Vec::from_iter(cells.map(|cell| Digit { cell, adc: 100 }));
    let mut case = Case::new(24, vec![TimeFrame::new(digits.clone()).unwrap()]);
    (case.parameters.clusters, case.parameters.noisy_pads) = (true, NoisyPads::Mask);
    let (found, _, mut bench) = case.on_hardware(Simulator::Builtin, None);
    assert_within_one_unit(&found[0], &case.reference(0, None));
    assert_eq!(counter(&mut bench, "is_cluster"), digits.len() as u64);
    assert!(
        counter(&mut bench, "input_stalls") > 5_000 && counter(&mut bench, "output_stalls") == 0
    );
}

#[test]
fn frames_back_to_back_cost_no_cycle_and_keep_the_stated_latency() {
    for form in [NoisyPads::Exact, NoisyPads::Previous, NoisyPads::Mask] {
        // One digit in each frame's last bin, in the region that has the most beats.
        let pad = Pad::new(SECTOR, 97, 5).unwrap();
        let frame = |time| {
            TimeFrame::new(vec![Digit {
                cell: Cell { pad, time },
                adc: 90,
            }])
            .unwrap()
        };
        let mut case = Case::new(48, [15, 20, 13, 15].map(frame).into());
        (case.parameters.noisy_pads, case.parameters.link_order) = (form, true);
        let (_, hardware, mut bench) = case.on_hardware(Simulator::Builtin, None);
        let (cycles, latency) = (bench.cycles(), hardware.latency(44));
        assert_eq!(
            (hardware.line_beats(), cycles.latency_max),
            (44, latency),
            "{form:?}"
        );
        assert_eq!(cycles.total, 67 * 44 + latency, "{form:?}");
        assert_eq!(counter(&mut bench, "input_stalls"), 0);
    }
}
