//! The multifit in fixed point, from a digi's words to its energy. The host adds the time.

mod covariance;
mod fit;
mod graph;
mod parameters;
mod setup;
mod step;
mod tables;
mod trace;

use std::array::from_fn;

pub use parameters::Parameters;
use pulsegate_hdl::{Builder, Columns, Record, Value};

use super::dual::Dual;
use super::timed::add_times;
use super::{Fit, Hit, SAMPLES};
use crate::design::{ChannelDesign, DesignError, Loader, PerChannel, Step, Subject};
use crate::ecal::design::{Calibration, Setting, encode_slot};
use crate::ecal::{self, Amplitude, Conditions, Input, Settings, Signal};
use crate::{Batch, Event, KernelSettings, Real, Simd, Status};
use graph::{Beat, Output};

type Vector<'g> = [Value<'g>; SAMPLES];

pub type FixedPoint = PerChannel<AllTables>;

pub struct AllTables {
    calibration: Calibration,
    fit: tables::Tables,
    sets: usize,
}

impl ChannelDesign for AllTables {
    type Parameters = Parameters;
    type Settings = Settings;
    type Conditions = Conditions;
    type Item = Input;
    type Outcome = Hit;
    type Input = Beat;

    fn build(parameters: &Parameters) -> (Builder, Self) {
        let graph = Builder::for_items("ecal", "setup", parameters.setup_interval);
        let tables = Self {
            calibration: Calibration::declare(&graph, &parameters.energy()),
            fit: tables::Tables::declare(&graph, parameters),
            sets: parameters.sets(),
        };
        graph::multifit(&graph, parameters, &tables);
        (graph, tables)
    }

    fn detids(conditions: &Conditions) -> Vec<u32> {
        conditions.detids()
    }

    fn sized_for(parameters: &Parameters, conditions: &[&Conditions]) -> Parameters {
        let sets = conditions.iter().map(|own| own.pulse_sets().len());
        parameters.with_sets(sets.max().unwrap_or(0))
    }

    fn holds(built: &Parameters, needed: &Parameters) -> bool {
        built.sets() >= needed.sets()
    }

    fn fill(&self, loader: &mut Loader, setting: &Setting) -> Result<(), DesignError> {
        let (settings, conditions) = (&setting.settings, &setting.conditions);
        settings.for_multifit().validate()?;
        let sets = conditions.pulse_sets();
        if sets.len() > self.sets {
            let cause = format!(
                "the {} table sets of these conditions: `table_sets` is {} in its design file",
                sets.len(),
                self.sets
            );
            return Err(DesignError::Refused(cause));
        }
        self.calibration.load_shared(loader, setting)?;
        let load = |(row, set)| {
            self.fit
                .load_set(loader, row, &Dual::new(set, conditions, settings.mode));
            loader.warn_of_misfit(set)
        };
        let misfits = Vec::from_iter(sets.iter().enumerate().map(load));
        let load_more = |loader: &mut Loader, slot, index| {
            self.fit.load_crystal(loader, slot, index, conditions);
            conditions.noise(index).is_some_and(|own| misfits[own.set])
        };
        self.calibration.load_crystals(loader, setting, load_more);
        Ok(())
    }

    fn encode(setting: &Setting, event: &Event, input: &Input) -> Beat {
        let words = match &input.signal {
            Signal::Digi(words) => &words[..],
            Signal::Hit(_) => &[],
        };
        let time = event.time.unwrap_or(0);
        Beat {
            slot: encode_slot(setting, input.detid.position()),
            length: words.len().min(u8::MAX.into()) as u8,
            has_time: event.time.is_some(),
            time_low: time as u32,
            time_high: (time >> 32) as u32,
            sample: from_fn(|s| words.get(s).copied().unwrap_or(0)),
        }
    }

    #[inline]
    fn decode(&self, outputs: &Columns, row: usize, _: &Input) -> Hit {
        let output = Output::read(outputs, row);
        let status = Status::from_bits_truncate(output.status);
        let is_usable = !status.intersects(Status::INVALID | Status::NO_CONDITIONS);
        let calibrated = ecal::Hit {
            energy: Real::of(output.energy),
            time: None,
            flag_bits: output.flag_bits,
            extra: output.extra.into(),
            status,
            amplitude: is_usable.then(|| Amplitude {
                amplitude: Real::of(output.amplitude),
                pedestal: Real::of(output.pedestal),
                jitter: Real::ZERO,
                flags: output.flags.into(),
            }),
        };
        let fit = is_usable.then(|| Fit {
            amplitudes: output.amp.map(Real::of),
            chi2: Real::of(output.chi2),
            iterations: output.iterations.into(),
            jitter_error: Real::ZERO,
            is_well_timed: false,
        });
        Hit { calibrated, fit }
    }

    fn complete(setting: &Setting, batch: &Batch<Input>, hits: &mut [Hit]) {
        let (settings, conditions) = (&setting.settings, &setting.conditions);
        add_times(settings, conditions, Simd::default(), batch, hits);
    }

    fn annotate(setting: &Setting, subject: &Subject<Input>, steps: &mut Vec<Step>) {
        trace::annotate(setting, subject, steps);
    }
}
