//! The laser correction, as a logarithm: its tables and its graph.

use std::array::from_fn;

use fixed::types::U32F0;
use pulsegate_hdl::{Builder, Column, Format, Value};

use super::input::Time;
use super::{LOGARITHM, Parameters};
use crate::design::{Loader, index_format, shared_exponent};
use crate::ecal::{Conditions, Crystal, LASER_REGIONS, Mode};

/// A response may lose this many bits to cancellation, and be as small as 2^`MIN_EXPONENT`.
const MAX_CANCELLED_BITS: f64 = 6.0;
const MIN_EXPONENT: i32 = -9;
/// A response is known up to 2^this, and starts below half of that.
const MAX_EXPONENT: i32 = 5;
/// A linear response outside these limits counts as 1.
const LINEAR_LIMITS: [f64; 2] = [0.1, 2.0];
const SHIFT: Format = Format::unsigned(6, 0);
const LEAST_EXPONENT: Format = Format::signed(5, 0);

pub(super) struct LaserTables {
    region: Column,
    alpha: Column,
    laser: ResponseTables,
    linear: ResponseTables,
}

/// Three measurements, and the two straight segments between them.
struct ResponseTables {
    /// By region: seconds and microseconds.
    times: [[Column; 2]; 3],
    /// By region and segment.
    begin: [Column; 2],
    /// The rest are by crystal and segment, over the reference.
    exists: Column,
    start: Column,
    slope: Column,
    shift: Column,
    least_exponent: Column,
}

struct Response<'g> {
    value: Value<'g>,
    exists: Value<'g>,
    /// It is too small, or too large, to have its relative precision.
    is_vague: Value<'g>,
}

impl LaserTables {
    pub fn declare(graph: &Builder, parameters: &Parameters) -> Self {
        let [region, interval, crystal, segment] = [
            graph.table("region", LASER_REGIONS),
            graph.table("region_segment", 2 * LASER_REGIONS),
            graph.table("crystal_laser", parameters.rows()),
            graph.table("crystal_segment", 2 * parameters.rows()),
        ];
        let bits = parameters.response_bits;
        let response = |kind: &str| {
            let time = |table, name: &str| {
                ["seconds", "microseconds"].map(|unit| {
                    let text = format!("{kind}_{name}, {unit}");
                    graph.column(
                        table,
                        &format!("{kind}_{name}_{unit}"),
                        Format::of::<U32F0>(),
                        &text,
                    )
                })
            };
            let column = |name, format, text| {
                let text = format!("The {kind} response / laser_ref: {text}");
                graph.column(segment, &format!("{kind}_{name}"), format, &text)
            };
            ResponseTables {
                times: from_fn(|n| time(region, &format!("t{}", n + 1))),
                begin: time(interval, "segment_start"),
                exists: column(
                    "exists",
                    Format::BIT,
                    "neither laser_ref nor the segment's length is 0",
                ),
                start: column(
                    "start",
                    Format::signed(bits + MAX_EXPONENT as u32, bits as i32),
                    "at the segment's start",
                ),
                slope: column(
                    "slope",
                    Format::spanning(bits + 1, 0),
                    "its change in a unit of packed time x 2^(response_bits + shift)",
                ),
                shift: column("shift", SHIFT, "the shift that makes its slope largest"),
                least_exponent: column(
                    "least_exponent",
                    LEAST_EXPONENT,
                    "below 2^(this - 1) it is imprecise",
                ),
            }
        };
        Self {
            region: graph.column(
                crystal,
                "region",
                index_format(LASER_REGIONS),
                "The laser region, from 0",
            ),
            alpha: graph.column(crystal, "alpha", Format::spanning(bits, 3), "laser_alpha"),
            laser: response("laser"),
            linear: response("linear"),
        }
    }

    pub fn load_regions(&self, loader: &mut Loader, conditions: &Conditions) {
        for row in 0..LASER_REGIONS {
            for (tables, times) in [&self.laser, &self.linear]
                .into_iter()
                .zip(times(conditions, row + 1))
            {
                let points = tables.times.into_iter().zip([row; 3]).zip(times);
                let begins =
                    [0, 1].map(|segment| ((tables.begin, 2 * row + segment), times[segment]));
                for (([seconds, microseconds], row), time) in points.chain(begins) {
                    loader.set(seconds, row, (time >> 32) as u32);
                    loader.set(microseconds, row, time as u32);
                }
            }
        }
        // A hit without conditions reads slot 0, which must hold something.
        loader.set(self.laser.start, 1, 0);
    }

    pub fn load_crystal(
        &self,
        loader: &mut Loader,
        slot: usize,
        crystal: &Crystal,
        mode: Mode,
        conditions: &Conditions,
    ) {
        let (reference, region) = (
            f64::from(crystal.laser_ref),
            crystal.position.laser_region(mode),
        );
        loader.set(self.region, slot, region as u32 - 1);
        loader.set(self.alpha, slot, crystal.laser_alpha);
        let responses = [(&self.laser, crystal.laser), (&self.linear, crystal.linear)];
        for ((tables, values), times) in responses.into_iter().zip(times(conditions, region)) {
            for segment in 0..2 {
                let length = times[segment + 1].wrapping_sub(times[segment]) as i64 as f64;
                let (row, exists) = (2 * slot + segment, length != 0.0 && reference != 0.0);
                loader.set(tables.exists, row, exists);
                if exists {
                    let [start, end] = from_fn(|n| f64::from(values[segment + n]) / reference);
                    tables.load_segment(loader, row, start, (end - start) / length);
                }
            }
        }
    }

    /// The base-2 logarithm of the correction, and whether the conditions make it exactly 0.
    pub fn correction<'g>(
        &self,
        graph: &'g Builder,
        parameters: &Parameters,
        row: Value<'g>,
        now: Time<'g>,
    ) -> (Value<'g>, Value<'g>) {
        let region = graph.read(self.region, row).min(LASER_REGIONS as i64 - 1);
        let [laser, linear] =
            [&self.laser, &self.linear].map(|tables| tables.response(graph, region, row, now));
        let is_measured = laser.exists & linear.exists;
        let applies = is_measured & !laser.value.named("laser_response").is_negative();
        let applies = applies & !laser.value.equals(0);

        let bits = parameters.response_bits as i32;
        let coarse = linear.value.named("linear_response").floor(bits - 6);
        let [lowest, highest] = LINEAR_LIMITS.map(|limit| coarse - graph.number(limit, bits - 6));
        let is_plausible = !lowest.is_negative() & highest.is_negative();
        let is_near = graph.any(
            [lowest, highest].map(|distance| !distance.overflows(Format::signed(2, bits - 6))),
        );
        graph.flag((is_measured & laser.is_vague).named("vague_laser_response"));
        graph.flag((applies & is_near).named("linear_response_near_limit"));
        graph.flag((applies & is_plausible & linear.is_vague).named("vague_linear_response"));

        // A response beyond these ranges is flagged, or not used.
        let log2 = |response: Value<'g>, lowest: i32, highest: i32| {
            let value = response.wrap(Format::unsigned((highest + bits) as u32, bits));
            value
                .normalise_from(lowest, parameters.fraction() + 3)
                .log2(parameters.fraction())
        };
        let log_laser = log2(laser.value, MIN_EXPONENT, MAX_EXPONENT);
        let log_linear = is_plausible.select(log2(linear.value, -4, 1), 0);
        let power = (log_linear - log_laser) * graph.read(self.alpha, row);
        let logarithm = applies.select(power.floor(parameters.fraction() + 2) - log_linear, 0);
        let format = Format::spanning(
            parameters.function_bits + 9,
            LOGARITHM.width.bits as i32 - 1 - LOGARITHM.fraction,
        );
        (logarithm.saturate(format).named("log_correction"), !applies)
    }
}

/// The laser's and the linear times of a region, counted from 1.
fn times(conditions: &Conditions, region: usize) -> [[u64; 3]; 2] {
    conditions
        .region(region)
        .map_or([[0; 3]; 2], |times| [times.laser, times.linear])
}

impl ResponseTables {
    fn load_segment(&self, loader: &mut Loader, row: usize, start: f64, slope: f64) {
        let scaled = slope * f64::from(self.start.format().fraction).exp2();
        let shift = (-shared_exponent(&[scaled])).min(SHIFT.width.max() as f64);
        loader.set(self.start, row, start);
        if shift < 0.0 {
            // Only a segment of a few microseconds is so steep.
            return loader.set(self.least_exponent, row, LEAST_EXPONENT.width.max() as f64);
        }
        loader.set(self.shift, row, shift);
        loader.set(self.slope, row, scaled * shift.exp2());
        let least = start.abs().log2().floor() + 1.0 - MAX_CANCELLED_BITS;
        loader.set_clipped(
            self.least_exponent,
            row,
            least.max(f64::from(MIN_EXPONENT + 1)),
        );
    }

    fn response<'g>(
        &self,
        graph: &'g Builder,
        region: Value<'g>,
        row: Value<'g>,
        now: Time<'g>,
    ) -> Response<'g> {
        let time = |[seconds, microseconds]: [Column; 2], row| Time {
            seconds: graph.read(seconds, row),
            microseconds: graph.read(microseconds, row),
        };
        let [first, second, third] = self.times.map(|columns| time(columns, region));
        let is_late = !(now.is_before(second) | (third.is_before(now) & now.is_before(first)));
        let read = |column| graph.read(column, row.concatenate(is_late, 1));
        let elapsed = now.since(time(self.begin, region.concatenate(is_late, 1)));

        // A change that is clipped leaves a response of the same sign, beyond every limit.
        let fraction = self.start.format().fraction;
        let spanning = |exponent: i32| Format::signed((exponent + fraction + 1) as u32, fraction);
        let steps = elapsed
            .shift_right(read(self.shift))
            .times_power_of_two(-fraction);
        let change = steps.clip(spanning(MAX_EXPONENT + 2)) * read(self.slope);
        let value = read(self.start) + change.floor(fraction);
        let is_huge = value.overflows(spanning(MAX_EXPONENT)) & !value.is_negative();
        let exponent = value.floor(-MIN_EXPONENT).exponent();
        Response {
            value,
            exists: read(self.exists),
            is_vague: is_huge | exponent.lt(read(self.least_exponent)),
        }
    }
}
