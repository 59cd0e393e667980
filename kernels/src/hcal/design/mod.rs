//! Mahi in fixed point, from a digi's words to its energy.
//!
//! The template matrix P is square and does not change during a fit, so the set-up inverts it
//! once. Covariance update and non-negative least squares then become one loop with one factoring.

mod fit;
mod input;
mod inverse;
mod mahi;
mod method0;
mod output;
mod parameters;
mod samples;
mod setup;
mod shapes;
mod solve;
mod tables;
mod templates;
mod trace;

use std::array::from_fn;
use std::sync::Arc;

pub use parameters::Parameters;
use pulsegate_hdl::{Builder, Columns, Contents, Design, Format, Value};
use tables::Tables;
use templates::TemplateTables;

use super::{Conditions, Digi, Hit, SAMPLES, Settings};
use crate::design::{
    ChannelMap, DesignError, FixedPointKernel, Job, Loader, Outputs, Placement, SlotMap,
    item_stream,
};
use crate::{Batch, KernelSettings};

type Vector<'g> = [Value<'g>; SAMPLES];
type Matrix<'g> = [Vector<'g>; SAMPLES];

/// fC. The fit's hard switches are taken from this, before anything is narrowed.
const CHARGE: Format = Format::signed(44, 16);
const CHI2: Format = Format::unsigned(44, 20);

/// The matrix whose entries at and below the diagonal `entry` gives.
fn symmetric<'g>(mut entry: impl FnMut(usize, usize) -> Value<'g>) -> Matrix<'g> {
    let lower: [Vec<_>; SAMPLES] = from_fn(|i| (0..=i).map(|k| entry(i, k)).collect());
    from_fn(|i| from_fn(|k| lower[i.max(k)][i.min(k)]))
}

/// The fixed-point design.
pub struct FixedPoint {
    parameters: Parameters,
    design: Arc<Design>,
    tables: Tables,
    template_tables: TemplateTables,
}

pub struct Loaded {
    contents: Arc<Contents>,
    conditions: Arc<Conditions>,
    placement: Placement,
}

impl Loaded {
    fn job(&self, digis: &Batch<Digi>) -> Job {
        Job {
            contents: self.contents.clone(),
            stream: item_stream(digis, |_, digi| {
                input::encode(digi, &self.conditions, &self.placement)
            }),
        }
    }
}

impl FixedPointKernel for FixedPoint {
    type Parameters = Parameters;
    type Settings = Settings;
    type Conditions = Conditions;
    type Loaded = Loaded;
    type Item = Digi;
    type Outcome = Hit;

    fn new(parameters: &Parameters) -> Result<Self, DesignError> {
        parameters.validate()?;
        let graph = Builder::for_items("hcal", "setup", parameters.setup_interval);
        let tables = Tables::declare(&graph, parameters);
        let template_tables = TemplateTables::declare(&graph, parameters);
        mahi::mahi(&graph, parameters, &tables, &template_tables);
        Ok(Self {
            parameters: parameters.clone(),
            design: Arc::new(graph.finish()?),
            tables,
            template_tables,
        })
    }

    fn design(&self) -> &Arc<Design> {
        &self.design
    }

    fn channels(conditions: &Conditions) -> usize {
        conditions.channels().len()
    }

    fn load(
        &self,
        settings: &Settings,
        conditions: Arc<Conditions>,
    ) -> Result<(Loaded, Vec<String>), DesignError> {
        self.load_pinned(settings, conditions, &SlotMap::default())
    }

    fn detids(conditions: &Conditions) -> Vec<u32> {
        let channels = conditions.channels().iter();
        channels.map(|channel| channel.cell.detid().0).collect()
    }

    fn load_pinned(
        &self,
        settings: &Settings,
        conditions: Arc<Conditions>,
        pinned: &SlotMap,
    ) -> Result<(Loaded, Vec<String>), DesignError> {
        settings.validate()?;
        let (placement, crowding) =
            Placement::new(pinned, &Self::detids(&conditions), self.parameters.rows())?;
        let mut loader = Loader::new(&self.design);
        let shapes = shapes::load(
            &self.template_tables,
            &mut loader,
            settings,
            &conditions,
            self.parameters.shapes,
        )?;
        self.tables
            .load(&mut loader, settings, &conditions, &placement, &shapes)?;
        let (contents, mut warnings) = loader.finish();
        warnings.extend(crowding);
        Ok((
            Loaded {
                contents: contents.into(),
                conditions,
                placement,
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
        digis: &Batch<Digi>,
        execute: impl FnOnce(&[Job]) -> Result<Vec<Columns>, E>,
    ) -> Result<Vec<Hit>, E> {
        let columns = execute(&[loaded.job(digis)])?;
        Ok(output::decode(&Outputs::new(&self.design, &columns[0])))
    }
}
