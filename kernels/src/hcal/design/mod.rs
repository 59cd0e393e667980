//! Mahi in fixed point, from a digi's words to its energy.
//!
//! The template matrix P is square and does not change during a fit, so the set-up inverts it
//! once. Covariance update and non-negative least squares then become one loop with one factoring.

mod digi;
mod fit;
mod inverse;
mod method0;
mod parameters;
mod results;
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
use pulsegate_hdl::{Builder, Columns, Contents, Design, Format, Scaled, Value};
use tables::Tables;
use templates::TemplateTables;

use super::{Conditions, Digi, Hit, SAMPLES, Settings};
use crate::design::{
    ChannelMap, DesignError, FixedPointKernel, Identity, Job, Loader, item_stream,
    require_capacity, status_bit,
};
use crate::{Batch, KernelSettings, Status};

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
}

impl Loaded {
    fn job(&self, digis: &Batch<Digi>) -> Job {
        Job {
            contents: self.contents.clone(),
            stream: item_stream(digis, |_, digi| digi::encode(digi, &self.conditions)),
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
        mahi(&graph, parameters, &tables, &template_tables);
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
        settings.validate()?;
        require_capacity(Self::channels(&conditions), self.parameters.rows())?;
        let mut loader = Loader::new(&self.design);
        let shapes = shapes::load(
            &self.template_tables,
            &mut loader,
            settings,
            &conditions,
            self.parameters.shapes,
        )?;
        self.tables
            .load(&mut loader, settings, &conditions, &shapes)?;
        let (contents, warnings) = loader.finish();
        Ok((
            Loaded {
                contents: contents.into(),
                conditions,
            },
            warnings,
        ))
    }

    fn tables(&self, loaded: &Loaded) -> Vec<(String, Arc<Contents>)> {
        vec![("conditions".into(), loaded.contents.clone())]
    }

    fn channel_map(&self, loaded: &Loaded) -> ChannelMap {
        ChannelMap::of_slots(
            loaded
                .conditions
                .channels()
                .iter()
                .map(|channel| channel.cell.detid().0),
        )
    }

    fn reconstruct<E>(
        &self,
        loaded: &Loaded,
        digis: &Batch<Digi>,
        execute: impl FnOnce(&[Job]) -> Result<Vec<Columns>, E>,
    ) -> Result<Vec<Hit>, E> {
        Ok(results::decode(
            &self.design,
            &execute(&[loaded.job(digis)])?[0],
        ))
    }
}

fn mahi(
    graph: &Builder,
    parameters: &Parameters,
    tables: &Tables,
    template_tables: &TemplateTables,
) {
    let identity = Identity::input(graph, tables.channels, parameters.rows());
    let window = digi::Window::input(graph);
    let channel = |column| graph.read(column, identity.row);
    let samples = samples::Samples::new(graph, tables, identity.row, &window);
    let (energy_m0, time_m0) = method0::method0(graph, tables, identity.row, &samples);

    let lacks = |column| window.is_sipm & !channel(column);
    let unusable = [
        (!(identity.exists & window.is_defined), Status::INVALID),
        (!identity.has_conditions, Status::NO_CONDITIONS),
        (lacks(tables.reads_sipm), Status::INVALID),
        (
            lacks(tables.knows_sipm) | !channel(tables.knows_shape),
            Status::NO_CONDITIONS,
        ),
        (!window.has_soi, Status::BAD_SOI),
    ];
    let is_usable = !graph.any(unusable.map(|(applies, _)| applies));
    let not_fitted = channel(tables.is_bad).select(
        i64::from(Status::BAD_CHANNEL.bits()),
        status_bit(!samples.above_threshold, Status::BELOW_THRESHOLD),
    );
    let status = unusable
        .iter()
        .rfold(not_fitted, |later, &(applies, status)| {
            applies.select(i64::from(status.bits()), later)
        });
    graph.flag(channel(tables.out_of_range));
    let imprecise = is_usable & graph.take_flags();

    let templates = template_tables.read(
        graph,
        channel(tables.shape),
        window.is_sipm,
        &samples.amplitudes,
    );
    let problem = setup::Problem::new(graph, parameters, &samples, &templates);
    let unfitted = results::Unfitted {
        status,
        imprecise,
        energy_m0: is_usable.select(energy_m0, 0),
        time_m0: is_usable.select(time_m0, 0),
        gain: Scaled {
            mantissa: channel(tables.fit_gain),
            exponent: channel(tables.gain_exponent),
        },
        amplitude_exponent: problem.exponent,
    };
    let fitted = fit::fit(graph, parameters, &problem, !status.equals(0));
    results::output(graph, &unfitted, &fitted);
}
