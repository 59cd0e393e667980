//! Each pulse's time, and its share of each sample: the tables, and the graph that reads them.

use std::array::from_fn;
use std::ops::RangeInclusive;

use pulsegate_hdl::{Builder, Column, Format, Graph, Stored, Value, record};

use super::{CHARGE, Matrix, Parameters, Vector};
use crate::hcal::SAMPLES;

/// The samples that a pulse reaches, counted from its own.
pub(super) const REACH: RangeInclusive<i32> = -1..=4;
/// Each shape has this many rows of half a nanosecond, the knots of CMSSW's interpolation.
pub(super) const STEPS: usize = 128;
pub(super) const STEP_NS: f64 = 0.5;

/// Nanoseconds after the table's first row.
const TIME: Format = Format::unsigned(22, 16);
/// Any positive diagonal would do for a dead pulse. This one is close to a live one's.
const DEAD_DIAGONAL: f64 = 0.75;

record! {
    pub struct Timing {
        /// mean_time - the time of a shape's first row, ns
        mean_time: i64 = TIME,
        /// time_sigma_sipm, ns
        time_sigma_sipm: i64 = TIME,
        /// time_sigma_hpd, ns
        time_sigma_hpd: i64 = TIME,
        /// tzero_time_slew, ns
        slew_start: i64 = Format::signed(28, 18),
        /// slope_time_slew x ln 2, ns
        slew_slope: i64 = Format::signed(27, 20),
        /// tmax_time_slew, or 0 without the slew, ns
        slew_limit: i64 = TIME,
    }
}

pub(super) struct TemplateTables {
    pub timing: Stored<Timing>,
    /// For each sample within reach, the share at a row's start and its change over the row.
    pub shares: Vec<(Column, Column)>,
    pub shapes: usize,
    pub takes_slow_shapes: bool,
}

/// Indexed by pulse, then sample.
pub(super) struct Templates<'g> {
    /// A pulse whose sample is not positive is dead: it never enters the fit.
    pub is_live: Vector<'g>,
    /// A dead pulse has a multiple of its unit vector, which keeps the matrix regular.
    pub shares: Matrix<'g>,
    /// The odd and the even part of the change when a pulse moves by its time sigma.
    pub differences: [Matrix<'g>; 2],
}

impl TemplateTables {
    pub fn declare(graph: &Builder, parameters: &Parameters) -> Self {
        let timing = graph.columns(graph.settings("timing"), Timing::fields());
        let template = graph.table("template", parameters.shapes * STEPS);
        let share = |sample: i32| {
            let column = |name, text| {
                let name = format!("{name}{}", sample - REACH.start());
                let text = format!("A pulse's share of the sample {sample:+} from its own: {text}");
                graph.column(template, &name, parameters.precision().wide(0), &text)
            };
            (
                column("share", "at this row's time"),
                column("rise", "the change in 0.5 ns"),
            )
        };
        Self {
            timing,
            shares: REACH.map(share).collect(),
            shapes: parameters.shapes,
            takes_slow_shapes: parameters.slow_shapes,
        }
    }

    pub fn read<'g>(
        &self,
        graph: &'g Builder,
        shape: Value<'g>,
        is_sipm: Value<'g>,
        amplitudes: &Vector<'g>,
    ) -> Templates<'g> {
        let timing = self.timing.get(graph);
        let sigma = is_sipm.select(timing.time_sigma_sipm, timing.time_sigma_hpd);
        let shape = shape.min(self.shapes as i64 - 1);
        let is_live: Vector = from_fn(|j| amplitudes[j].gt(0).named(format!("live{j}")));
        let zero = graph.integer(0);
        let [mut shares, mut odd, mut even] = [[[zero; SAMPLES]; SAMPLES]; 3];
        for j in 0..SAMPLES {
            let slew = graph.block("slew", "Each pulse's delay, from its size", || {
                Self::slew(&timing, amplitudes[j]).named(format!("slew{j}"))
            });
            let time = (slew + timing.mean_time).named(format!("time{j}"));
            for (offset, &(start, rise)) in REACH.zip(&self.shares) {
                let Some(s) = j
                    .checked_add_signed(offset as isize)
                    .filter(|&s| s < SAMPLES)
                else {
                    continue;
                };
                let format = start.format();
                let share = |time: Value<'g>| {
                    let steps = time.saturate(TIME).times_power_of_two(1);
                    let row = shape * STEPS as i64 + steps.floor(0);
                    let along = steps.wrap(Format::unsigned(
                        TIME.fraction as u32 - 1,
                        TIME.fraction - 1,
                    ));
                    graph.sum_into(
                        format,
                        [graph.read(start, row), graph.read(rise, row) * along],
                    )
                };
                let [early, centre, late] =
                    graph.block("shares", "Interpolates the shape's table", || {
                        [time - sigma, time, time + sigma].map(share)
                    });
                let if_live = |share: Value<'g>| is_live[j].select(share.floor(format.fraction), 0);
                let dead = if s == j {
                    graph.number(DEAD_DIAGONAL, 2)
                } else {
                    zero
                };
                shares[j][s] = is_live[j]
                    .select(centre, dead)
                    .named(format!("template{j}_{s}"));
                odd[j][s] = if_live((late - early).times_power_of_two(-1));
                even[j][s] = if_live((late + early).times_power_of_two(-1) - centre);
            }
        }
        Templates {
            is_live,
            shares,
            differences: [odd, even],
        }
    }

    /// The delay of a pulse of this measured amplitude.
    fn slew<'g>(timing: &Timing<Graph<'g>>, amplitude: Value<'g>) -> Value<'g> {
        // An amplitude below 1 fC counts as 1.
        let size = amplitude.wrap(Format::unsigned(CHARGE.width.bits - 1, CHARGE.fraction));
        let logarithm = amplitude.floor(0).le(0).select(
            0,
            size.normalise_from(0, 18)
                .log2(15)
                .round(12)
                .wrap(Format::unsigned(17, 12)),
        );
        let delay = logarithm * timing.slew_slope + timing.slew_start;
        delay.round(TIME.fraction).clip(TIME).min(timing.slew_limit)
    }
}
