//! Lays out conditions and settings as rows, in the order in which `source/tables.rs` reads them.

use super::layout::{
    AGES, CORRECTED, DROPPED, FRONT_END_WORDS, MATRIX_WORDS, PHASE2_WEIGHTS_GIVE_TIME,
    RECORD_WORDS, REGION_QUADS, STAMP_WORDS, STAMPS, ZEROED,
};
use crate::ecal::lifetime::lifetime;
use crate::ecal::{Conditions, FrontEnd, LASER_REGIONS, Part, RecoFlag, Settings, Weights};
use crate::lanes::Tables;

/// With region 0, which stands for none.
pub const REGIONS: usize = LASER_REGIONS + 1;
/// The first quad of the row of zeros that a rejected input is given.
pub const BLANK_RECORD: u32 = STAMPS + REGIONS as u32 * REGION_QUADS;

/// The rows that have a fixed place.
pub fn first_rows(settings: &Settings, conditions: &Conditions) -> Tables {
    let mut tables = Tables::default();
    let flags = [RecoFlag::GOOD, RecoFlag::POOR_CALIB]
        .into_iter()
        .chain(RecoFlag::FROM_INPUT);
    let switches = (u32::from(settings.mode.is_corrected()) * CORRECTED)
        | (u32::from(settings.phase2_weights_give_time()) * PHASE2_WEIGHTS_GIVE_TIME);
    let shared = [settings.sample_period() as f32, f32::from_bits(switches)]
        .into_iter()
        .chain(flags.map(|flag| f32::from_bits(flag.mask())));
    tables.push(&shared.collect::<Vec<_>>());
    tables.push(settings.phase2_weights().as_flattened());
    for region in 0..REGIONS {
        // `prepare` lets no input through whose region is missing.
        let times =
            (conditions.region(region)).map_or([[0; 3]; 2], |times| [times.laser, times.linear]);
        tables.push(
            times
                .map(|times| stamps(times, settings.laser_max_age))
                .as_flattened(),
        );
    }
    assert_eq!(
        tables.push(&[0.0; RECORD_WORDS + FRONT_END_WORDS]),
        BLANK_RECORD
    );
    tables
}

/// Gives the first quad of each slot's record. `extend` may push more after a slot's front end.
pub fn push_records(
    tables: &mut Tables,
    settings: &Settings,
    conditions: &Conditions,
    mut extend: impl FnMut(&mut Tables, usize),
) -> Vec<u32> {
    let groups = conditions.weight_groups().iter();
    let groups: Vec<_> = groups
        .map(|group| tables.push(group.matrices.each_ref().map(matrix).as_flattened()))
        .collect();
    let rules = [Part::Barrel, Part::Endcap].map(|part| settings.status_table(part));

    tables.align();
    let records = conditions
        .crystals()
        .iter()
        .enumerate()
        .map(|(slot, crystal)| {
            let part = crystal.position.part();
            let (Some(constants), Some(code)) = (conditions.part(part), crystal.status_code())
            else {
                return BLANK_RECORD;
            };
            let rule = rules[part as usize][code.index()];
            let (lowest, highest) = settings.laser_limits(part);
            let region = crystal.position.laser_region(settings.mode);
            let ages = conditions
                .region(region)
                .map_or([false; 2], |times| crystal.responses_age(times));
            let start = tables.push(&[
                crystal.laser[0],
                crystal.laser[1],
                crystal.laser[2],
                crystal.laser_ref,
                crystal.linear[0],
                crystal.linear[1],
                crystal.linear[2],
                f32::from_bits(region as u32),
                crystal.laser_alpha,
                lowest,
                highest,
                f32::from_bits(
                    rule.flag_bits
                        | (u32::from(rule.dropped) * DROPPED)
                        | (u32::from(rule.zeroed) * ZEROED)
                        | (u32::from(ages[0]) * AGES[0])
                        | (u32::from(ages[1]) * AGES[1]),
                ),
                constants.adc_to_gev,
                crystal.intercalib,
                crystal.time_calib,
                constants.time_offset,
            ]);
            if let Some(front_end) = &crystal.front_end {
                let group = conditions.weight_group_index(front_end);
                tables.push(&amplifiers(
                    front_end,
                    group.map_or(0, |group| groups[group]),
                ));
                extend(tables, slot);
            }
            start
        });
    records.collect()
}

/// Three times as their low and high words, the lengths of the segments between them, and their lifetime.
fn stamps(times: [u64; 3], max_age: u32) -> [f32; STAMP_WORDS] {
    let [start, expiry] = lifetime(times, max_age).map(f32::from_bits);
    let word = |i: usize, shift: u32| f32::from_bits((times[i] >> shift) as u32);
    let length = |i: usize| times[i + 1].wrapping_sub(times[i]) as i64 as f32;
    [
        word(0, 0),
        word(0, 32),
        word(1, 0),
        word(1, 32),
        word(2, 0),
        word(2, 32),
        length(0),
        length(1),
        start,
        expiry,
    ]
}

fn matrix(weights: &Weights) -> [f32; MATRIX_WORDS] {
    let rows = [weights.amplitude, weights.pedestal, weights.time];
    let mut words = rows
        .into_iter()
        .flat_map(|row| row.into_iter().chain([row.iter().sum()]));
    std::array::from_fn(|_| words.next().unwrap_or(0.0) as f32)
}

fn amplifiers(front_end: &FrontEnd, matrices: u32) -> [f32; 6] {
    [
        front_end.mean_x12,
        front_end.mean_x6,
        front_end.mean_x1,
        front_end.gain12_over6,
        front_end.gain6_over1 * front_end.gain12_over6,
        f32::from_bits(matrices),
    ]
}
