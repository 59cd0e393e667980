//! The laser correction, as a logarithm: its tables and its graph.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Stored, Value, record};

use super::input::{Stamp, Time};
use super::{LOGARITHM, Parameters, Setting};
use crate::design::{DesignParameters, Loader, shared_exponent};
use crate::ecal::lifetime::lifetime;
use crate::ecal::{Conditions, Crystal, LASER_REGIONS};

/// A response may lose this many bits to cancellation, and be as small as 2^`MIN_EXPONENT`.
const MAX_CANCELLED_BITS: f64 = 6.0;
const MIN_EXPONENT: i32 = -9;
/// A response is known up to 2^this, and starts below half of that.
const MAX_EXPONENT: i32 = 5;
/// A linear response outside these limits counts as 1.
const LINEAR_LIMITS: [f64; 2] = [0.1, 2.0];
const SHIFT: Format = Format::unsigned(6, 0);
const LEAST_EXPONENT: Format = Format::signed(5, 0);

record! {
    struct Lifetime {
        /// The {prefix} response, in `corrected`: the first second of the first segment, with laser_max_age
        valid_from: u32,
        /// The {prefix} response, in `corrected`: the second after the last segment, with laser_max_age
        expiry: u32,
    }

    struct Constants(bits: u32) {
        /// The laser region, from 0
        region: u8 = Format::to_index(LASER_REGIONS),
        /// laser_alpha
        alpha: i64 = Format::spanning(bits, 3),
    }

    struct Segment(bits: u32) {
        /// The {prefix} response / laser_ref: laser_ref is not 0; nor, in `portable`, is the segment's length
        exists: bool,
        /// The {prefix} response / laser_ref: at the segment's start
        start: i64 = Format::signed(bits + MAX_EXPONENT as u32, bits as i32),
        /// The {prefix} response / laser_ref: its change in a unit of packed time x 2^(response_bits + shift)
        slope: i64 = Format::spanning(bits + 1, 0),
        /// The {prefix} response / laser_ref: the shift that makes its slope largest
        shift: u8 = SHIFT,
        /// The {prefix} response / laser_ref: below 2^(this - 1) it is imprecise
        least_exponent: i8 = LEAST_EXPONENT,
    }

    struct Validity {
        /// The {prefix} response, in `corrected`: it holds only from valid_from until expiry
        ages: bool,
        /// The {prefix} response, in `corrected`: it is above 0 at the segment's end
        ends_positive: bool,
        /// The {prefix} response, in `corrected`: it is above 0 all the way between the segment's ends; 0 in `portable`
        is_positive_inside: bool,
    }
}

pub(super) struct LaserTables {
    crystal: Stored<Constants>,
    /// Of the laser response and of the linear one.
    responses: [ResponseTables; 2],
    /// By region, and by crystal and segment.
    validity: [(Stored<Lifetime>, Stored<Validity>); 2],
}

/// Three measurements, and the two straight segments between them.
struct ResponseTables {
    /// By region.
    times: [Stored<Stamp>; 3],
    /// By region and segment.
    begin: Stored<Stamp>,
    /// By crystal and segment.
    segment: Stored<Segment>,
}

pub(super) struct Correction<'g> {
    /// To base 2.
    pub logarithm: Value<'g>,
    /// The conditions make it exactly 0.
    pub is_exact: Value<'g>,
    /// The measurements give none for this time.
    pub is_unknown: Value<'g>,
}

struct Response<'g> {
    value: Value<'g>,
    exists: Value<'g>,
    is_positive: Value<'g>,
    is_stale: Value<'g>,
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
        let stamp = |table, name: String| graph.columns(table, Stamp::fields().prefixed(&name));
        let response = |kind: &str| ResponseTables {
            times: from_fn(|n| stamp(region, format!("{kind}_t{}", n + 1))),
            begin: stamp(interval, format!("{kind}_segment_start")),
            segment: graph.columns(segment, Segment::fields(bits).prefixed(kind)),
        };
        let validity = |kind| {
            let lifetime = graph.columns(region, Lifetime::fields().prefixed(kind));
            (
                lifetime,
                graph.columns(segment, Validity::fields().prefixed(kind)),
            )
        };
        Self {
            crystal: graph.columns(crystal, Constants::fields(bits)),
            responses: ["laser", "linear"].map(response),
            validity: ["laser", "linear"].map(validity),
        }
    }

    pub fn load_regions(&self, loader: &mut Loader, setting: &Setting) {
        for row in 0..LASER_REGIONS {
            for (kind, times) in times(&setting.conditions, row + 1).into_iter().enumerate() {
                let [valid_from, expiry] = lifetime(times, setting.settings.laser_max_age);
                loader.set(self.validity[kind].0.valid_from, row, valid_from);
                loader.set(self.validity[kind].0.expiry, row, expiry);
                let tables = &self.responses[kind];
                let points = tables.times.iter().zip([row; 3]).zip(times);
                let begins =
                    [0, 1].map(|segment| ((&tables.begin, 2 * row + segment), times[segment]));
                for ((stamp, row), time) in points.chain(begins) {
                    loader.set(stamp.seconds, row, (time >> 32) as u32);
                    loader.set(stamp.microseconds, row, time as u32);
                }
            }
        }
        // A hit without conditions reads slot 0, which must hold something.
        loader.set(self.responses[0].segment.start, 1, 0);
    }

    pub fn load_crystal(
        &self,
        loader: &mut Loader,
        slot: usize,
        crystal: &Crystal,
        setting: &Setting,
    ) {
        let (mode, conditions) = (setting.settings.mode, &setting.conditions);
        let reference = f64::from(crystal.laser_ref);
        let region = crystal.position.laser_region(mode);
        loader.set(self.crystal.region, slot, region as u32 - 1);
        loader.set(self.crystal.alpha, slot, crystal.laser_alpha);
        let ages = conditions
            .region(region)
            .map_or([false; 2], |times| crystal.responses_age(times));
        for (kind, times) in times(conditions, region).into_iter().enumerate() {
            let (tables, validity) = (&self.responses[kind], &self.validity[kind].1);
            let values = [crystal.laser, crystal.linear][kind];
            for segment in 0..2 {
                let length = times[segment + 1].wrapping_sub(times[segment]) as i64 as f64;
                let exists = reference != 0.0 && (length != 0.0 || mode.is_corrected());
                let row = 2 * slot + segment;
                let [start, end] = from_fn(|n| f64::from(values[segment + n]) / reference);
                loader.set(tables.segment.exists, row, exists);
                loader.set(validity.ages, row, ages[kind]);
                loader.set(validity.ends_positive, row, end > 0.0);
                let is_positive = length != 0.0 && start.min(end) >= 0.0 && start.max(end) > 0.0;
                let is_vouched = is_positive && mode.is_corrected();
                loader.set(validity.is_positive_inside, row, is_vouched);
                if exists && length == 0.0 {
                    // Only an event outside the measurements meets such a segment.
                    tables.load_segment(loader, row, [start, end][segment], 0.0);
                } else if exists {
                    tables.load_segment(loader, row, start, (end - start) / length);
                }
            }
        }
    }

    pub fn correction<'g>(
        &self,
        graph: &'g Builder,
        parameters: &Parameters,
        row: Value<'g>,
        now: Time<'g>,
        is_corrected: Value<'g>,
    ) -> Correction<'g> {
        let crystal = self.crystal.read(graph, row);
        let rows = [crystal.region.min(LASER_REGIONS as i64 - 1), row];
        let [laser, linear] = from_fn(|kind| {
            self.responses[kind].response(graph, &self.validity[kind], rows, now, is_corrected)
        });
        let is_measured = laser.exists & linear.exists;
        let applies = is_measured & laser.is_positive;
        let is_known = graph.all([
            applies,
            linear.is_positive,
            !laser.is_stale,
            !linear.is_stale,
        ]);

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
        let log_laser = log2(
            laser.value.named("laser_response"),
            MIN_EXPONENT,
            MAX_EXPONENT,
        );
        let log_linear = is_plausible.select(log2(linear.value, -4, 1), 0);
        let power = (log_linear - log_laser) * crystal.alpha;
        let logarithm = applies.select(power.floor(parameters.fraction() + 2) - log_linear, 0);
        let format = Format::spanning(
            parameters.function_bits + 9,
            LOGARITHM.width.bits as i32 - 1 - LOGARITHM.fraction,
        );
        Correction {
            logarithm: logarithm.saturate(format).named("log_correction"),
            is_exact: !applies,
            is_unknown: is_corrected & !is_known,
        }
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
        let own = &self.segment;
        // A start beyond its format is flagged, but the response must keep its sign all along.
        let format = own.start.format();
        let [least, most] = [1, format.width.max()].map(|raw| format.decode(raw));
        let stored = if start > 0.0 { start.max(least) } else { start };
        loader.set(own.start, row, stored);
        let scaled = slope * (most / start.abs()).min(1.0) / least;
        let shift = (-shared_exponent(&[scaled])).min(SHIFT.width.max() as f64);
        if shift < 0.0 {
            // Only a segment of a few microseconds is so steep.
            return loader.set(own.least_exponent, row, LEAST_EXPONENT.width.max() as f64);
        }
        loader.set(own.shift, row, shift);
        loader.set(own.slope, row, scaled * shift.exp2());
        let least = start.abs().log2().floor() + 1.0 - MAX_CANCELLED_BITS;
        let least = least.max(f64::from(MIN_EXPONENT + 1));
        loader.set_clipped(own.least_exponent, row, least);
    }

    /// If it `is_held`, it stays at the first or the last measurement outside them.
    fn response<'g>(
        &self,
        graph: &'g Builder,
        (lifetime, validity): &(Stored<Lifetime>, Stored<Validity>),
        [region, row]: [Value<'g>; 2],
        now: Time<'g>,
        is_held: Value<'g>,
    ) -> Response<'g> {
        let [first, second, third] = self.times.each_ref().map(|stamp| stamp.read(graph, region));
        let is_before = now.is_before(first);
        let is_after = third.is_before_or_at_if(now, is_held);
        let is_late = !(now.is_before(second) | (!is_held & is_after & is_before));
        let row = row.concatenate(is_late, 1);
        let (segment, validity) = (self.segment.read(graph, row), validity.read(graph, row));
        let stays_first = is_held & !is_late & is_before;
        let stays_last = is_held & is_late & is_after;
        let held = Time::select(stays_last, third, Time::select(stays_first, first, now));
        let elapsed = held.since(self.begin.read(graph, region.concatenate(is_late, 1)));
        let Lifetime { valid_from, expiry } = lifetime.read(graph, region);
        let is_outside = is_late.select(now.seconds.ge(expiry), now.seconds.lt(valid_from));

        // A change that is clipped leaves a response of the same sign, beyond every limit.
        let fraction = self.segment.start.format().fraction;
        let spanning = |exponent: i32| Format::signed((exponent + fraction + 1) as u32, fraction);
        let steps = elapsed
            .shift_right(segment.shift)
            .times_power_of_two(-fraction);
        let change = steps.clip(spanning(MAX_EXPONENT + 2)) * segment.slope;
        let value = segment.start + change.floor(fraction);
        let is_huge = value.overflows(spanning(MAX_EXPONENT)) & !value.is_negative();
        let exponent = value.floor(-MIN_EXPONENT).exponent();
        // Rounding must not decide the sign at a last measurement, or between two tiny ones.
        let is_positive = (validity.is_positive_inside & !elapsed.equals(0))
            | !(value.is_negative() | value.equals(0));
        Response {
            value,
            exists: segment.exists,
            is_positive: stays_last.select(validity.ends_positive, is_positive),
            is_stale: validity.ages & is_outside,
            is_vague: is_huge | exponent.lt(segment.least_exponent),
        }
    }
}
