//! Loads the templates of the shapes in use, and refuses those that the dual form cannot hold.

use std::f64::consts::LN_2;

use super::Setting;
use super::templates::{REACH, STEP_NS, STEPS, TemplateTables};
use crate::design::{DesignError, Loader, in_use};
use crate::hcal::{PulseShape, SAMPLES, SHAPE_BINS, Settings};

/// The design keeps the inverse of the template matrix, which grows geometrically when a pulse has
/// more charge in the next sample than in its own. Eight such pulses in a row may give this much,
/// without `slow_shapes` and with it.
const MAX_INVERSE: [f64; 2] = [64.0, 320.0];
/// Of that inverse it keeps two superdiagonals. The third may reach this.
const MAX_CUT: f64 = 0.05;
/// The share of a pulse that may lie before the samples within reach.
const MAX_LOST_SHARE: f64 = 1e-5;

/// Gives the positions, among the conditions' shapes, of those that are now in the table.
pub(super) fn load(
    tables: &TemplateTables,
    loader: &mut Loader,
    setting: &Setting,
) -> Result<Vec<usize>, DesignError> {
    let (settings, conditions) = (&setting.settings, &setting.conditions);
    let channels = conditions.channels().iter();
    let used = channels.filter_map(|channel| conditions.shape_index(channel));
    let used = in_use(used, "pulse shapes", "shapes", tables.shapes)?;

    let times = Times::new(settings);
    let origin = ((times.earliest - times.sigma) / STEP_NS - 0.5).floor() * STEP_NS;
    let span = times.latest + times.sigma - origin;
    let room = (STEPS - 1) as f64 * STEP_NS;
    if span > room {
        return Err(DesignError::Refused(format!(
            "pulse times over {span:.1} ns: the slew and twice the time sigma may span {room} ns"
        )));
    }
    loader.set(tables.timing.mean_time, 0, times.earliest - origin);
    loader.set(tables.timing.time_sigma_sipm, 0, settings.time_sigma_sipm);
    loader.set(tables.timing.time_sigma_hpd, 0, settings.time_sigma_hpd);
    if settings.apply_time_slew {
        loader.set(tables.timing.slew_start, 0, settings.tzero_time_slew);
        let slope = f64::from(settings.slope_time_slew) * LN_2;
        loader.set(tables.timing.slew_slope, 0, slope);
        loader.set(tables.timing.slew_limit, 0, times.latest - times.earliest);
    }
    // A digi without conditions reads the first shape, which must hold something.
    loader.set(tables.shares[0].0, STEPS - 1, 0);
    loader.refuse_misfit("these settings")?;

    for (place, &index) in used.iter().enumerate() {
        let shape = &conditions.shapes()[index];
        times.check(shape, MAX_INVERSE[usize::from(tables.takes_slow_shapes)])?;
        for step in 0..STEPS {
            let (row, time) = (place * STEPS + step, origin + step as f64 * STEP_NS);
            for (offset, &(start, rise)) in REACH.zip(&tables.shares) {
                // A share may jump at a knot, so the line goes through two inner points.
                let [early, late] =
                    [0.25, 0.75].map(|part| share(shape, time + part * STEP_NS, offset));
                loader.set(start, row, 1.5 * early - 0.5 * late);
                loader.set(rise, row, 2.0 * (late - early));
            }
        }
        loader.refuse_misfit(format_args!("pulse shape {}", shape.id))?;
    }
    Ok(used)
}

/// The pulse times that the settings allow, in ns.
struct Times {
    earliest: f64,
    latest: f64,
    sigma: f64,
}

impl Times {
    fn new(settings: &Settings) -> Self {
        let mean = f64::from(settings.mean_time);
        let limit = if settings.apply_time_slew {
            settings.tmax_time_slew
        } else {
            0.0
        };
        // With a falling law, no pulse is later than one of 1 fC.
        let longest = match settings.slope_time_slew {
            ..=0.0 => settings.tzero_time_slew.clamp(0.0, limit),
            _ => limit,
        };
        Self {
            earliest: mean,
            latest: mean + f64::from(longest),
            sigma: settings.time_sigma_sipm.max(settings.time_sigma_hpd).into(),
        }
    }

    fn check(&self, shape: &PulseShape, most: f64) -> Result<(), DesignError> {
        let refuse = |time: f64, cause: &str| {
            Err(DesignError::Refused(format!(
                "pulse shape {} at {time:.1} ns, which `mean_time`, the time slew and the time sigmas allow: {cause}. \
                 The float backends have no such limit",
                shape.id
            )))
        };
        let soonest = self.earliest - self.sigma;
        let lost = share(shape, soonest, REACH.start() - 1);
        if lost.abs() > MAX_LOST_SHARE {
            return refuse(soonest, "the pulse starts two samples before its own");
        }
        for time in [self.latest, self.earliest] {
            let inverse = inverse_templates(shape, time);
            let largest = |cut: bool| {
                let entries = (0..SAMPLES * SAMPLES).map(|n| (n / SAMPLES, n % SAMPLES));
                let entries = entries.filter(|&(row, column)| !cut || column > row + 2);
                entries
                    .map(|(row, column)| inverse[row][column].abs())
                    .max_by(f64::total_cmp)
                    .unwrap_or(0.0)
            };
            if largest(false).is_nan() || largest(false) > most {
                let cause = format!(
                    "so much of the pulse misses its own sample that the inverse of the templates reaches {:.0}, and {most} is the most",
                    largest(false)
                );
                return refuse(time, &cause);
            }
            if largest(true) > MAX_CUT {
                return refuse(
                    time,
                    "so much of the pulse is in the sample before its own that the inverse of the templates is no longer banded",
                );
            }
        }
        Ok(())
    }
}

/// The share of a pulse at `time` in the sample `offset` after its own.
fn share(shape: &PulseShape, time: f64, offset: i32) -> f64 {
    let bin = |index: usize| f64::from(shape.bins[index.min(SHAPE_BINS - 1)]);
    let integral = |end: f64| {
        let end = end.max(0.0);
        (0..end as usize).map(bin).sum::<f64>() + end.fract() * bin(end as usize)
    };
    let end = 32.0 + 25.0 * f64::from(offset) - time;
    // In the sample where a pulse starts, CMSSW counts its first bin by whole nanoseconds.
    let first_bin = if (0.0..25.0).contains(&end) {
        bin(0) * (end.round() - end)
    } else {
        0.0
    };
    integral(end) - integral(end - 25.0) + first_bin
}

/// For eight live pulses at `time`, by Gauss-Jordan elimination without pivoting, as the design has none.
fn inverse_templates(shape: &PulseShape, time: f64) -> [[f64; SAMPLES]; SAMPLES] {
    let mut rows: [[f64; 2 * SAMPLES]; SAMPLES] = std::array::from_fn(|s| {
        std::array::from_fn(|j| match s as i32 - j as i32 {
            _ if j >= SAMPLES => f64::from(j - SAMPLES == s),
            offset if REACH.contains(&offset) => share(shape, time, offset),
            _ => 0.0,
        })
    });
    for pivot in 0..SAMPLES {
        let unit = rows[pivot].map(|entry| entry / rows[pivot][pivot]);
        for row in &mut rows {
            *row = std::array::from_fn(|j| row[j] - row[pivot] * unit[j]);
        }
        rows[pivot] = unit;
    }
    rows.map(|row| std::array::from_fn(|j| row[SAMPLES + j]))
}
