//! Lays out conditions and settings as rows, in the order in which `source/tables.rs` reads them.

use super::layout::{
    AGES, CORRECTED, DROPPED_STATUS, FIRST_RECORD, FRONT_ENDS_WORD, HALF_RECORD_WORDS,
    INVALID_RECORD, INVALID_STATUS, MATRIX_WORDS, NO_CONDITIONS_STATUS, NOISES_WORD,
    PHASE2_WEIGHTS_GIVE_TIME, RECORD_QUADS, REGIONS, RULE_WORD, STAMP_WORDS, ZEROED, dropped,
};
use crate::ecal::lifetime::lifetime;
use crate::ecal::{Conditions, Crystal, FrontEnd, Part, Settings, StatusRule, Weights};
use crate::lanes::Tables;

type Record = [f32; 4 * RECORD_QUADS as usize];
type HalfRecord = [f32; HALF_RECORD_WORDS];

pub fn build_tables(settings: &Settings, conditions: &Conditions) -> Tables {
    let mut tables = Tables::default();
    let switches = (u32::from(settings.mode.is_corrected()) * CORRECTED)
        | (u32::from(settings.phase2_weights_give_time()) * PHASE2_WEIGHTS_GIVE_TIME);
    tables.push(&[settings.sample_period() as f32, f32::from_bits(switches)]);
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

    tables.align();
    assert_eq!(tables.push(&rejection(INVALID_STATUS)), INVALID_RECORD);
    tables.push(&rejection(NO_CONDITIONS_STATUS));
    let rules = [Part::Barrel, Part::Endcap].map(|part| settings.status_table(part));
    for crystal in conditions.crystals() {
        let rules = &rules[crystal.position.part() as usize];
        let rule = crystal.status_code().map(|code| rules[code.index()]);
        // Nor does it let one through that has no record.
        let record = rule.and_then(|rule| record(crystal, rule, settings, conditions));
        tables.push(&record.unwrap_or_default());
    }

    let groups = conditions.weight_groups().iter();
    let groups: Vec<_> = groups
        .map(|group| tables.push(group.matrices.each_ref().map(matrix).as_flattened()))
        .collect();
    let crystals = conditions.crystals();
    push_by_slot(&mut tables, FRONT_ENDS_WORD, crystals.len(), |slot| {
        let front_end = crystals[slot].front_end.as_ref()?;
        let group = conditions.weight_group_index(front_end);
        Some(amplifiers(
            front_end,
            group.map_or(0, |group| groups[group]),
        ))
    });
    tables
}

pub fn push_noises(tables: &mut Tables, slots: usize, noise: impl Fn(usize) -> Option<HalfRecord>) {
    push_by_slot(tables, NOISES_WORD, slots, noise);
}

/// Apart from the records, so that a hit's takes one cache line. `word` of the settings leads to them.
fn push_by_slot(
    tables: &mut Tables,
    word: usize,
    slots: usize,
    row: impl Fn(usize) -> Option<HalfRecord>,
) {
    tables.align();
    tables.set(word, tables.end() - INVALID_RECORD / 2);
    let rejections = (INVALID_RECORD..FIRST_RECORD).step_by(RECORD_QUADS as usize);
    // `prepare` rejects an input whose crystal has no row, so none is needed after the last.
    let last = (0..slots).rfind(|&slot| row(slot).is_some());
    let rows = (0..last.map_or(0, |last| last + 1)).map(row);
    for row in rejections.map(|_| None).chain(rows) {
        tables.push(&row.unwrap_or_default());
    }
}

fn rejection(status: u32) -> Record {
    let mut record = Record::default();
    record[RULE_WORD] = f32::from_bits(dropped(0, status));
    record
}

fn record(
    crystal: &Crystal,
    rule: StatusRule,
    settings: &Settings,
    conditions: &Conditions,
) -> Option<Record> {
    let part = crystal.position.part();
    let region = crystal.position.laser_region(settings.mode);
    let (constants, times) = (conditions.part(part)?, conditions.region(region)?);
    let (lowest, highest) = settings.laser_limits(part);
    let (ages, has_reference) = (crystal.responses_age(times), crystal.laser_ref != 0.0);
    let rule = if rule.dropped {
        dropped(rule.flag_bits, DROPPED_STATUS)
    } else if !has_reference && settings.mode.is_corrected() {
        dropped(0, NO_CONDITIONS_STATUS)
    } else {
        rule.flag_bits
            | (u32::from(rule.zeroed) * ZEROED)
            | (u32::from(ages[0]) * AGES[0])
            | (u32::from(ages[1]) * AGES[1])
    };
    // Then the laser's response is 0 / 0, which gives no correction.
    let laser = if has_reference {
        crystal.laser
    } else {
        [0.0; 3]
    };
    Some([
        laser[0],
        laser[1],
        laser[2],
        crystal.laser_ref,
        crystal.linear[0],
        crystal.linear[1],
        crystal.linear[2],
        f32::from_bits(region as u32),
        crystal.laser_alpha,
        lowest,
        highest,
        f32::from_bits(rule),
        constants.adc_to_gev,
        crystal.intercalib,
        crystal.time_calib,
        constants.time_offset,
    ])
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

fn amplifiers(front_end: &FrontEnd, matrices: u32) -> HalfRecord {
    [
        front_end.mean_x12,
        front_end.mean_x6,
        front_end.mean_x1,
        front_end.gain12_over6,
        front_end.gain6_over1 * front_end.gain12_over6,
        f32::from_bits(matrices),
        0.0,
        0.0,
    ]
}
