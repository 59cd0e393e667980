//! The laser correction, as a logarithm: its tables and its graph.

use std::array::from_fn;

use fixed::types::{I5F27, U32F0};
use pulsegate_hdl::{Builder, Column, Format, Scaled, Value};

use super::input::Time;
use super::{LOGARITHM, MANTISSA_FRACTION, Parameters};
use crate::design::{Loader, ScaledColumns, index_format};
use crate::ecal::{Conditions, Crystal, LASER_REGIONS, Mode};

/// A response may lose this many bits to cancellation, and be as small as 2^`MIN_EXPONENT`.
const MAX_CANCELLED_BITS: i64 = 6;
const MIN_EXPONENT: i64 = -10;
/// A linear response outside these limits counts as 1.
const LINEAR_LIMITS: [f64; 2] = [0.1, 2.0];
const MANTISSA_BITS: u32 = MANTISSA_FRACTION as u32 + 1;

pub(super) struct LaserTables {
    region: Column,
    has_reference: Column,
    alpha: Column,
    laser: ResponseTables,
    linear: ResponseTables,
}

/// Three measurements, and the two straight segments between them.
struct ResponseTables {
    /// By region: seconds and microseconds.
    times: [[Column; 2]; 3],
    /// By region and segment. It is 0 for a segment of no length.
    inverse_length: ScaledColumns,
    /// By crystal and segment, over the reference.
    start: Column,
    rise: ScaledColumns,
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
        let response = |kind: &str| ResponseTables {
            times: from_fn(|n| {
                ["seconds", "microseconds"].map(|unit| {
                    let name = format!("{kind}_t{}", n + 1);
                    graph.column(
                        region,
                        &format!("{name}_{unit}"),
                        Format::of::<U32F0>(),
                        &format!("{name}, {unit}"),
                    )
                })
            }),
            inverse_length: ScaledColumns::declare(
                graph,
                interval,
                &format!("{kind}_inverse"),
                1,
                MANTISSA_BITS,
                &format!("1 / the {kind} segment's length, or 0"),
            ),
            start: graph.column(
                segment,
                &format!("{kind}_start"),
                Format::of::<I5F27>(),
                &format!("The {kind} response at the segment's start / laser_ref"),
            ),
            rise: ScaledColumns::declare(
                graph,
                segment,
                &format!("{kind}_rise"),
                1,
                MANTISSA_BITS,
                &format!("The {kind} response's change over the segment / laser_ref"),
            ),
        };
        Self {
            region: graph.column(
                crystal,
                "region",
                index_format(LASER_REGIONS),
                "The laser region, from 0",
            ),
            has_reference: graph.column(
                crystal,
                "has_reference",
                Format::BIT,
                "laser_ref is not 0",
            ),
            alpha: graph.column(crystal, "alpha", Format::spanning(26, 3), "laser_alpha"),
            laser: response("laser"),
            linear: response("linear"),
        }
    }

    pub fn load_regions(&self, loader: &mut Loader, conditions: &Conditions) {
        for row in 0..LASER_REGIONS {
            let times = conditions
                .region(row + 1)
                .map_or([[0; 3]; 2], |times| [times.laser, times.linear]);
            for (tables, times) in [&self.laser, &self.linear].into_iter().zip(times) {
                for ([seconds, microseconds], time) in tables.times.into_iter().zip(times) {
                    loader.set(seconds, row, (time >> 32) as u32);
                    loader.set(microseconds, row, time as u32);
                }
                for segment in 0..2 {
                    let length = times[segment + 1].wrapping_sub(times[segment]) as i64 as f64;
                    let inverse = if length == 0.0 { 0.0 } else { length.recip() };
                    tables
                        .inverse_length
                        .set(loader, 2 * row + segment, &[inverse]);
                }
            }
        }
        // A hit without conditions reads slot 0, which must hold something.
        loader.set(self.laser.start, 1, 0);
    }

    pub fn load_crystal(&self, loader: &mut Loader, slot: usize, crystal: &Crystal, mode: Mode) {
        let reference = f64::from(crystal.laser_ref);
        loader.set(
            self.region,
            slot,
            crystal.position.laser_region(mode) as u32 - 1,
        );
        loader.set(self.has_reference, slot, reference != 0.0);
        loader.set(self.alpha, slot, crystal.laser_alpha);
        for (tables, values) in [(&self.laser, crystal.laser), (&self.linear, crystal.linear)] {
            let values = values.map(|value| {
                if reference == 0.0 {
                    0.0
                } else {
                    f64::from(value) / reference
                }
            });
            for segment in 0..2 {
                loader.set(tables.start, 2 * slot + segment, values[segment]);
                tables.rise.set(
                    loader,
                    2 * slot + segment,
                    &[values[segment + 1] - values[segment]],
                );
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
        let is_measured = graph.read(self.has_reference, row) & laser.exists & linear.exists;
        let applies = is_measured & laser.value.gt(0);

        let [lowest, highest] = LINEAR_LIMITS
            .map(|limit| linear.value - graph.number(limit, linear.value.format().fraction));
        let is_plausible = !lowest.is_negative() & highest.le(0);
        let is_near_limit =
            graph.any([lowest, highest].map(|distance| !distance.overflows(Format::signed(1, 20))));
        graph.flag(is_measured & laser.is_vague);
        graph.flag(applies & (is_near_limit | (is_plausible & linear.is_vague)));

        let log_laser = laser
            .value
            .named("laser_response")
            .log2(parameters.fraction());
        let log_linear = is_plausible.select(
            linear
                .value
                .named("linear_response")
                .log2(parameters.fraction()),
            0,
        );
        let logarithm = (log_linear - log_laser) * graph.read(self.alpha, row) - log_linear;
        (
            applies
                .select(logarithm, 0)
                .saturate(LOGARITHM)
                .named("log_correction"),
            !applies,
        )
    }
}

impl ResponseTables {
    fn response<'g>(
        &self,
        graph: &'g Builder,
        region: Value<'g>,
        row: Value<'g>,
        now: Time<'g>,
    ) -> Response<'g> {
        let [first, second, third] = self.times.map(|[seconds, microseconds]| Time {
            seconds: graph.read(seconds, region),
            microseconds: graph.read(microseconds, region),
        });
        let is_late = !(now.is_before(second) | (third.is_before(now) & now.is_before(first)));
        let begin = Time {
            seconds: is_late.select(second.seconds, first.seconds),
            microseconds: is_late.select(second.microseconds, first.microseconds),
        };
        let inverse_length = self.inverse_length.read_one(graph, region * 2 + is_late);
        let segment = row * 2 + is_late;
        let slope = self
            .rise
            .read_one(graph, segment)
            .times(inverse_length, MANTISSA_FRACTION + 2);
        let Scaled { mantissa, exponent } = now
            .since(begin)
            .normalise(MANTISSA_FRACTION)
            .times(slope, MANTISSA_FRACTION + 3);

        // A change that is clipped leaves a response of the same sign, beyond every limit.
        let start = graph.read(self.start, segment);
        let limit = Format::signed(start.format().width.bits + 1, start.format().fraction);
        let value = start
            + mantissa.scale_clipping(
                exponent,
                Format::signed(limit.width.bits + 1, limit.fraction),
            );
        let is_huge = value.overflows(limit) & !value.is_negative();
        Response {
            value,
            exists: !inverse_length.mantissa.equals(0),
            is_vague: is_huge
                | value
                    .exponent()
                    .lt((start.exponent() - MAX_CANCELLED_BITS).max(MIN_EXPONENT)),
        }
    }
}
