//! Lays out conditions and settings as rows, in the order in which `source/tables.rs` reads them.

use std::f32::consts::LN_2;

use super::layout::{
    BANDED, CONSTANT_QUADS, CORRECTED, DEAD_PIECE, PIECE_QUADS, PIECE_WORDS, RANGE_QUADS,
    STEPS_PER_NS, first_line, words_of_line,
};
use super::shapes;
use crate::hcal::{
    CAPACITORS, Channel, Conditions, QieBins, SAMPLES, SOI, Saturation, Sensor, Settings,
};
use crate::lanes::Tables;

const RANGES: usize = 4;
/// The first quad of the record of zeros that a rejected digi is given.
pub const BLANK_RECORD: u32 = DEAD_PIECE + PIECE_QUADS;
/// A pulse earlier than this reaches the second sample before its own.
const EARLIEST_BANDED_NS: f32 = -18.0;

pub const RECORD_QUADS: usize = CONSTANT_QUADS as usize + RANGES * RANGE_QUADS as usize;

const SENSORS: [Sensor; 2] = [Sensor::Sipm, Sensor::Hpd];

/// The tables, and for each slot the first quad of its record with either sensor.
pub fn build(settings: &Settings, conditions: &Conditions) -> (Tables, Vec<[u32; 2]>) {
    let mut tables = Tables::default();
    let sigmas = [settings.time_sigma_sipm, settings.time_sigma_hpd];
    let longest_slew = settings.tmax_time_slew * f32::from(settings.apply_time_slew);
    let latest = ((settings.mean_time + longest_slew) * STEPS_PER_NS).ceil() / STEPS_PER_NS;
    let steps = ((latest - settings.mean_time) * STEPS_PER_NS) as u32 + 1;
    let banded = settings.mean_time - sigmas[0].max(sigmas[1]) >= EARLIEST_BANDED_NS;
    tables.push(&[
        settings.ts4_thresh,
        settings.tzero_time_slew,
        settings.slope_time_slew * LN_2,
        longest_slew,
        settings.mean_time,
        latest,
        f32::from_bits(
            (u32::from(banded) * BANDED) | (u32::from(settings.mode.is_corrected()) * CORRECTED),
        ),
        f32::from_bits(span(
            settings.sipm_qts_shift,
            from_soi(settings.sipm_qnts_to_sum),
        )),
    ]);
    let mut dead = [0.0; PIECE_WORDS];
    dead[words_of_line(first_line(SOI))[0]] = 1.0;
    tables.align();
    assert_eq!(tables.push(&dead), DEAD_PIECE);
    assert_eq!(tables.push(&[0.0; 4 * RECORD_QUADS]), BLANK_RECORD);

    let mut templates = Vec::new();
    for shape in conditions.shapes() {
        templates.push(sigmas.map(|sigma| {
            tables.align();
            let start = tables.end();
            for piece in (0..steps).flat_map(|step| shapes::pieces(shape, sigma, latest, step)) {
                tables.push(&piece);
            }
            (start, shapes::cuts(sigma))
        }));
    }
    let scales = [QieBins::Qie8, QieBins::Qie11]
        .map(|bins| SENSORS.map(|sensor| push_scale(&mut tables, bins, sensor)));

    tables.align();
    tables.reserve(SENSORS.len() * conditions.channels().len() * RECORD_QUADS);
    let mut records = vec![[0; 2]; conditions.channels().len()];
    for sensor in SENSORS {
        for (channel, record) in conditions.channels().iter().zip(&mut records) {
            // `prepare` lets no digi through that would use a shape which is missing.
            let shape = conditions.shape_index(channel);
            let links = Links {
                scale: scales[channel.bins() as usize][sensor as usize],
                templates: shape.map_or((0, [0.0; 2]), |shape| templates[shape][sensor as usize]),
                saturation: conditions
                    .saturation(channel)
                    .filter(|_| sensor == Sensor::Sipm),
            };
            record[sensor as usize] = push_record(&mut tables, channel, sensor, settings, links);
        }
    }
    (tables, records)
}

fn from_soi(offset: i8) -> u32 {
    (SOI as i32 + i32::from(offset)).clamp(0, SAMPLES as i32) as u32
}

/// One bit for each sample from `shift` after the sample of interest up to `end`.
fn span(shift: i8, end: u32) -> u32 {
    ((1 << end.min(SAMPLES as u32)) - 1) & (u32::MAX << from_soi(shift))
}

/// A quad for each code: its bin's centre, and the standard deviation of a flat bin of its width.
fn push_scale(tables: &mut Tables, bins: QieBins, sensor: Sensor) -> u32 {
    let (start, centres) = (tables.end(), bins.centres());
    let last = if sensor == Sensor::Sipm { 63 } else { 31 };
    let step = |code: usize| centres[code + 1] - centres[code];
    for (code, &centre) in centres.iter().enumerate() {
        // Where the bins widen, CMSSW takes the side on which they do not.
        let width = match code & last {
            mantissa if mantissa == 0 || mantissa == last - 1 => step(code),
            mantissa if mantissa == 1 || mantissa == last => step(code - 1),
            _ => {
                let [before, down, up, after] = [code - 2, code - 1, code, code + 1].map(step);
                if (up - down).abs() < 0.005 * (up + down) {
                    (up + down) / 2.0
                } else if (after - up).abs() < (before - down).abs() {
                    up
                } else {
                    down
                }
            }
        };
        tables.push(&[centre, width / 12f32.sqrt()]);
    }
    start
}

/// What a channel shares with others.
struct Links {
    scale: u32,
    templates: (u32, [f32; 2]),
    saturation: Option<Saturation>,
}

fn push_record(
    tables: &mut Tables,
    channel: &Channel,
    sensor: Sensor,
    settings: &Settings,
    links: Links,
) -> u32 {
    let pedestals = channel.fit_pedestals(sensor, settings);
    // A factor of 1 about a pedestal of 0 leaves a charge exactly as it is.
    let (factor, per_pixel, pivots) = match links.saturation {
        Some(Saturation { c1, c2, c3 }) => (
            [c1, c2, c3],
            channel.fc_per_photoelectron,
            channel.pedestals.means,
        ),
        None => ([1.0, 0.0, 0.0], 1.0, [0.0; CAPACITORS]),
    };
    let mean_variance = pedestals.widths.iter().map(|w| w * w).sum::<f32>() / CAPACITORS as f32;
    let shift = settings.first_sample_shift;
    let span = span(
        shift,
        from_soi(shift).saturating_add(channel.samples_to_add),
    );
    let start = tables.push(&[
        f32::from_bits(links.scale),
        f32::from_bits((channel.bins().centres().len() / RANGES).ilog2()),
        f32::from_bits(span | u32::from(channel.is_bad(settings.mode)) << SAMPLES),
        if channel.samples_to_add < SAMPLES as u32 {
            SOI as f32
        } else {
            0.0
        },
        factor[0],
        factor[1],
        factor[2],
        per_pixel,
        channel.fc_per_photoelectron,
        channel.noise_correlation,
        // A correlation of exactly 0 stands for a fully correlated pedestal.
        if channel.noise_correlation == 0.0 {
            mean_variance
        } else {
            0.0
        },
        channel.response_correction,
        channel.gains[0],
        f32::from_bits(links.templates.0),
        links.templates.1[0],
        links.templates.1[1],
    ]);
    for range in 0..RANGES {
        for (c, pivot) in pivots.into_iter().enumerate() {
            let slope = channel.coder.slopes[c][range];
            tables.push(&[
                pivot,
                pedestals.means[c],
                pedestals.widths[c],
                channel.gains[c],
                -channel.coder.offsets[c][range],
                slope,
                slope.recip(),
            ]);
        }
    }
    start
}
