//! ECAL in fixed point, from a digi's samples or a hit's floats to its energy.
//!
//! The laser's power law and the crystal's gain are added as logarithms, so one exponential and
//! one product give the energy.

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

use std::sync::Arc;

pub use parameters::Parameters;
use pulsegate_hdl::{Builder, Columns, Contents, Design, Format, Value};

use super::{Conditions, Hit, Input, Settings};
use crate::design::{
    ChannelMap, DesignError, FixedPointKernel, Job, Loader, Outputs, Placement, SlotMap,
    item_stream,
};
use crate::{Batch, KernelSettings};

/// A mantissa has as many bits as a float32's.
const MANTISSA_FRACTION: i32 = 24;
/// The base-2 logarithm of a gain or a correction.
const LOGARITHM: Format = Format::spanning(31, 6);
/// What the weights give.
const COUNTS: Format = Format::signed(42, 18);

/// The settings that choose among the datapath's ways.
#[derive(Clone, Copy)]
struct Switches<'g> {
    is_phase2: Value<'g>,
    is_corrected: Value<'g>,
}

/// The complement needs no adder, and is as good as the negative within a reciprocal's or an
/// exponential's own error.
fn complement_if<'g>(graph: &'g Builder, condition: Value<'g>, value: Value<'g>) -> Value<'g> {
    let ones = graph
        .integer(-1)
        .times_power_of_two(-value.format().fraction);
    condition.select(value ^ ones, value)
}

/// The fixed-point design.
pub struct FixedPoint {
    capacity: usize,
    design: Arc<Design>,
    tables: AllTables,
}

struct AllTables {
    energy: tables::Tables,
    laser: laser::LaserTables,
    front_end: front_end::FrontEndTables,
    weights: weights::WeightTables,
}

pub struct Loaded {
    contents: Arc<Contents>,
    conditions: Arc<Conditions>,
    placement: Placement,
    is_phase2: bool,
}

impl Loaded {
    fn job(&self, inputs: &Batch<Input>) -> Job {
        let encode = |event: &_, input: &_| {
            input::encode(
                event,
                input,
                &self.conditions,
                &self.placement,
                self.is_phase2,
            )
        };
        Job {
            contents: self.contents.clone(),
            stream: item_stream(inputs, encode),
        }
    }
}

impl FixedPointKernel for FixedPoint {
    type Parameters = Parameters;
    type Settings = Settings;
    type Conditions = Conditions;
    type Loaded = Loaded;
    type Item = Input;
    type Outcome = Hit;

    fn new(parameters: &Parameters) -> Result<Self, DesignError> {
        parameters.validate()?;
        let graph = Builder::for_items("ecal", "energy", parameters.interval);
        let tables = AllTables {
            energy: tables::Tables::declare(&graph, parameters),
            laser: laser::LaserTables::declare(&graph, parameters),
            front_end: front_end::FrontEndTables::declare(&graph, parameters),
            weights: weights::WeightTables::declare(&graph, parameters),
        };
        energy::ecal(&graph, parameters, &tables);
        Ok(Self {
            capacity: parameters.rows(),
            design: Arc::new(graph.finish()?),
            tables,
        })
    }

    fn design(&self) -> &Arc<Design> {
        &self.design
    }

    fn channels(conditions: &Conditions) -> usize {
        conditions.crystals().len()
    }

    fn load(
        &self,
        settings: &Settings,
        conditions: Arc<Conditions>,
    ) -> Result<(Loaded, Vec<String>), DesignError> {
        self.load_pinned(settings, conditions, &SlotMap::default())
    }

    fn detids(conditions: &Conditions) -> Vec<u32> {
        let crystals = conditions.crystals().iter();
        crystals.map(|crystal| crystal.position.detid().0).collect()
    }

    fn load_pinned(
        &self,
        settings: &Settings,
        conditions: Arc<Conditions>,
        pinned: &SlotMap,
    ) -> Result<(Loaded, Vec<String>), DesignError> {
        settings.validate()?;
        let (placement, crowding) =
            Placement::new(pinned, &Self::detids(&conditions), self.capacity)?;
        let AllTables {
            energy,
            laser,
            front_end,
            weights,
        } = &self.tables;
        let mut loader = Loader::new(&self.design);
        energy.load_settings(&mut loader, settings, placement.rows());
        laser.load_regions(&mut loader, settings, &conditions);
        loader.refuse_misfit("these settings")?;
        let groups = weights.load_groups(&mut loader, settings, &conditions)?;
        // Valid but not calibrated, these give `no_conditions`.
        placement
            .gaps()
            .for_each(|slot| loader.set(energy.is_defined, slot, true));
        for (slot, crystal) in placement.slots().zip(conditions.crystals()) {
            energy.load_crystal(&mut loader, slot, crystal, settings, &conditions);
            laser.load_crystal(&mut loader, slot, crystal, settings.mode, &conditions);
            front_end.load_crystal(&mut loader, slot, crystal, &conditions, &groups);
            let misfit = loader.warn_of_misfit(crystal.position);
            loader.set(energy.out_of_range, slot, misfit);
        }
        let (contents, mut warnings) = loader.finish();
        warnings.extend(crowding);
        Ok((
            Loaded {
                contents: contents.into(),
                conditions,
                placement,
                is_phase2: settings.is_phase2,
            },
            warnings,
        ))
    }

    fn tables(&self, loaded: &Loaded) -> Vec<(String, Arc<Contents>)> {
        vec![("conditions".into(), loaded.contents.clone())]
    }

    fn channel_map(&self, loaded: &Loaded) -> ChannelMap {
        loaded.placement.channel_map()
    }

    fn reconstruct<E>(
        &self,
        loaded: &Loaded,
        inputs: &Batch<Input>,
        execute: impl FnOnce(&[Job]) -> Result<Vec<Columns>, E>,
    ) -> Result<Vec<Hit>, E> {
        let columns = execute(&[loaded.job(inputs)])?;
        let outputs = Outputs::new(&self.design, &columns[0]);
        Ok(output::decode(&outputs, inputs.items()))
    }
}
