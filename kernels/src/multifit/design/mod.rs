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
use super::{Fit, Hit, Reference, SAMPLES};
use crate::design::{
    ChannelDesign, DesignError, Identity, Loader, PerChannel, Setting, Step, Subject,
};
use crate::ecal::design::Calibration;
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
        parameters.with_sets(
            conditions
                .iter()
                .map(|conditions| conditions.pulse_sets().len())
                .max()
                .unwrap_or(0),
        )
    }

    fn holds(built: &Parameters, needed: &Parameters) -> bool {
        built.sets() >= needed.sets()
    }

    fn fill(&self, loader: &mut Loader, setting: &Setting<Self>) -> Result<(), DesignError> {
        let Setting {
            settings,
            conditions,
            placement,
        } = setting;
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
        self.calibration
            .load_shared(loader, settings, conditions, placement)?;
        let load = |(row, set)| {
            self.fit
                .load_set(loader, row, &Dual::new(set, conditions, settings.mode));
            loader.warn_of_misfit(set)
        };
        let misfits = Vec::from_iter(sets.iter().enumerate().map(load));
        for (index, (slot, crystal)) in placement.slots().zip(conditions.crystals()).enumerate() {
            let noise = conditions.noise(index);
            self.calibration.load_crystal(
                loader,
                slot,
                crystal,
                (settings, conditions),
                |loader| {
                    self.fit.load_crystal(
                        loader,
                        slot,
                        crystal,
                        noise.map(|noise| (noise, &sets[noise.set])),
                    );
                    noise.is_some_and(|noise| misfits[noise.set])
                },
            );
        }
        Ok(())
    }

    fn encode(setting: &Setting<Self>, event: &Event, input: &Input) -> Beat {
        let words = match &input.signal {
            Signal::Digi(words) => &words[..],
            Signal::Hit(_) => &[],
        };
        let slot = input.detid.position().map(|at| {
            setting
                .placement
                .slot(setting.conditions.slot(at), at.detid().0)
        });
        let time = event.time.unwrap_or(0);
        Beat {
            slot: Identity::encode(slot),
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

    fn complete(setting: &Setting<Self>, batch: &Batch<Input>, hits: &mut [Hit]) {
        add_times(
            &setting.settings,
            &setting.conditions,
            Simd::default(),
            batch,
            hits,
        );
    }

    fn annotate(setting: &Setting<Self>, subject: &Subject<Input>, steps: &mut Vec<Step>) {
        let reference = Reference::new(&setting.settings, setting.conditions.clone());
        trace::annotate(
            &reference.expect("the design has loaded these settings"),
            subject,
            steps,
        );
    }
}
