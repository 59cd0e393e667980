//! ECAL in fixed point, from a digi's samples or a hit's floats to its energy.
//!
//! The laser's power law and the crystal's gain are added as logarithms, so one exponential and
//! one product give the energy.

mod calibration;
mod energy;
mod extra;
mod front_end;
mod input;
mod laser;
mod output;
mod parameters;
mod tables;
mod trace;
mod weights;

pub(crate) use calibration::{Calibration, Verdict};
pub(crate) use extra::chi2_steps;
pub(crate) use input::{Time, encode_slot};
pub use parameters::Parameters;
use pulsegate_hdl::{Builder, Columns, Format, Record, Value};

use super::{Conditions, Hit, Input, Settings};
use crate::Event;
use crate::design::{ChannelDesign, DesignError, Loader, PerChannel, Step, Subject};

/// A mantissa has as many bits as a float32's.
const MANTISSA_FRACTION: i32 = 24;
/// The base-2 logarithm of a gain or a correction.
const LOGARITHM: Format = Format::spanning(31, 6);
/// What the weights give.
const COUNTS: Format = Format::signed(42, 18);

/// What the tables are filled from, for either amplitude.
pub(crate) type Setting = crate::design::Setting<Settings, Conditions>;

/// The complement needs no adder, and is as good as the negative within a reciprocal's or an
/// exponential's own error.
fn complement_if<'g>(graph: &'g Builder, condition: Value<'g>, value: Value<'g>) -> Value<'g> {
    let ones = graph
        .integer(-1)
        .times_power_of_two(-value.format().fraction);
    condition.select(value ^ ones, value)
}

pub type FixedPoint = PerChannel<AllTables>;

pub struct AllTables {
    calibration: Calibration,
    front_end: front_end::FrontEndTables,
    weights: weights::WeightTables,
}

impl ChannelDesign for AllTables {
    type Parameters = Parameters;
    type Settings = Settings;
    type Conditions = Conditions;
    type Item = Input;
    type Outcome = Hit;
    type Input = input::Beat;

    fn build(parameters: &Parameters) -> (Builder, Self) {
        let graph = Builder::for_items("ecal", "energy", parameters.interval);
        let tables = Self {
            calibration: Calibration::declare(&graph, parameters),
            front_end: front_end::FrontEndTables::declare(&graph, parameters),
            weights: weights::WeightTables::declare(&graph, parameters),
        };
        energy::ecal(&graph, parameters, &tables);
        (graph, tables)
    }

    fn detids(conditions: &Conditions) -> Vec<u32> {
        conditions.detids()
    }

    fn fill(&self, loader: &mut Loader, setting: &Setting) -> Result<(), DesignError> {
        setting.settings.require_weights()?;
        self.calibration.load_shared(loader, setting)?;
        let groups = self.weights.load_groups(loader, setting)?;
        let load_more = |loader: &mut Loader, slot, index| {
            self.front_end
                .load_crystal(loader, slot, index, &setting.conditions, &groups);
            false
        };
        self.calibration.load_crystals(loader, setting, load_more);
        Ok(())
    }

    fn encode(setting: &Setting, event: &Event, input: &Input) -> Self::Input {
        input::encode(setting, event, input)
    }

    #[inline]
    fn decode(&self, outputs: &Columns, row: usize, input: &Input) -> Hit {
        output::decode(Record::read(outputs, row), input)
    }

    fn annotate(setting: &Setting, subject: &Subject<Input>, steps: &mut Vec<Step>) {
        trace::annotate(setting, subject, &mut steps[0]);
    }
}
