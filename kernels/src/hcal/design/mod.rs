//! Mahi in fixed point, from a digi's words to its energy.
//!
//! The template matrix P is square and does not change during a fit, so the set-up inverts it
//! once. Covariance update and non-negative least squares then become one loop with one factoring.

mod covariance;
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
mod tables;
mod templates;
mod trace;

pub(super) use output::ShortOutput;
pub use parameters::Parameters;
use pulsegate_hdl::{Builder, Columns, Format, Record};
use tables::Tables;
use templates::TemplateTables;

use super::{Conditions, Digi, Hit, SAMPLES, Settings};
use crate::design::{ChannelDesign, DesignError, Loader, PerChannel, Step, Subject};
use crate::{Event, solve};

type Vector<'g> = solve::Vector<'g, SAMPLES>;
type Matrix<'g> = solve::Matrix<'g, SAMPLES>;

/// fC. The fit's hard switches are taken from this, before anything is narrowed.
const CHARGE: Format = Format::signed(44, 16);

type Setting = crate::design::Setting<Settings, Conditions>;

pub type FixedPoint = PerChannel<Mahi>;

pub struct Mahi {
    tables: Tables,
    templates: TemplateTables,
    has_short_hits: bool,
}

impl ChannelDesign for Mahi {
    type Parameters = Parameters;
    type Settings = Settings;
    type Conditions = Conditions;
    type Item = Digi;
    type Outcome = Hit;
    type Input = input::Input;

    fn build(parameters: &Parameters) -> (Builder, Self) {
        let graph = Builder::for_items("hcal", "setup", parameters.setup_interval);
        let own = Self {
            tables: Tables::declare(&graph, parameters),
            templates: TemplateTables::declare(&graph, parameters),
            has_short_hits: parameters.is_on_card,
        };
        mahi::mahi(&graph, parameters, &own.tables, &own.templates);
        (graph, own)
    }

    fn detids(conditions: &Conditions) -> Vec<u32> {
        let channels = conditions.channels().iter();
        channels.map(|channel| channel.cell.detid().0).collect()
    }

    fn fill(&self, loader: &mut Loader, setting: &Setting) -> Result<(), DesignError> {
        let shapes = shapes::load(&self.templates, loader, setting)?;
        self.tables.load(loader, setting, &shapes)
    }

    fn encode(setting: &Setting, _: &Event, digi: &Digi) -> Self::Input {
        input::encode(digi, &setting.conditions, &setting.placement)
    }

    #[inline]
    fn decode(&self, outputs: &Columns, row: usize, _: &Digi) -> Hit {
        match self.has_short_hits {
            true => ShortOutput::read(outputs, row).into(),
            false => output::Output::read(outputs, row).into(),
        }
    }

    fn annotate(setting: &Setting, subject: &Subject<Digi>, steps: &mut Vec<Step>) {
        trace::annotate(setting, subject.item, steps);
    }
}
