//! Gives hits their time, on the host. `float` and the design leave it out.

use rayon::prelude::*;

use super::Hit;
use super::digi::Digi;
use super::time::{Arithmetic, SAMPLE_NS, Time, times};
use crate::ecal::{Conditions, Input, Part, RecoFlag, Settings, StatusCode};
use crate::{Batch, Simd, Status};

/// Digis that are timed together, few enough for their pairs of samples to stay in the cache.
const CHUNK: usize = 64;

pub fn add_times(
    settings: &Settings,
    conditions: &Conditions,
    simd: Simd,
    batch: &Batch<Input>,
    hits: &mut [Hit],
) {
    let rules = [Part::Barrel, Part::Endcap].map(|part| settings.status_table(part));
    hits.par_chunks_mut(CHUNK)
        .enumerate()
        .for_each(|(chunk, hits)| {
            let first = chunk * CHUNK;
            let (mut rows, mut digis) = (Vec::with_capacity(CHUNK), Vec::with_capacity(CHUNK));
            for (event, span) in batch.spans_in(first..first + hits.len()) {
                for row in span {
                    if let Some(found) = hits[row - first].calibrated.amplitude
                        && let Ok(digi) =
                            Digi::new(&batch.items()[row], event.time, conditions, settings)
                    {
                        digis.push((digi, found.amplitude.to_f32()));
                        rows.push(row - first);
                    }
                }
            }
            let found = times(&digis, settings, Arithmetic::Lanes(simd));
            for ((row, (digi, _)), time) in rows.into_iter().zip(&digis).zip(found) {
                let rule = |code: StatusCode| rules[digi.part() as usize][code.index()].flag_bits;
                let initial = digi.crystal.status_code().map_or(0, rule);
                add_time(&mut hits[row], digi, time, initial);
            }
        });
}

/// `initial` are the flags that the crystal's status gives.
fn add_time(Hit { calibrated, fit }: &mut Hit, digi: &Digi, time: Time, initial: u32) {
    if let Some((amplitude, fit)) = calibrated.amplitude.as_mut().zip(fit.as_mut()) {
        (amplitude.jitter, amplitude.flags) = (time.jitter.into(), amplitude.flags | time.flags);
        (fit.jitter_error, fit.is_well_timed) = (time.error.into(), time.is_well_timed);
    }
    if let Some(part) = digi
        .conditions
        .part(digi.part())
        .filter(|_| !calibrated.status.contains(Status::DROPPED))
    {
        calibrated.time = Some(digi.crystal.time(time.jitter, SAMPLE_NS, part).into());
        if time.flags != 0 {
            calibrated.flag_bits = calibrated.flag_bits & !RecoFlag::GOOD.mask()
                | initial
                | RecoFlag::OUT_OF_TIME.mask();
        }
    }
}
