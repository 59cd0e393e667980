//! Designs that take one channel at a time, with its conditions in a row of their tables.

use std::ops::Range;
use std::sync::Arc;

use pulsegate_hdl::{Builder, Columns, Contents, Design, Framing, Record, Stream};
use rayon::prelude::*;

use super::{
    ChannelMap, DesignError, DesignParameters, FixedPointKernel, Job, Loader, Placement, RowWise,
    SlotMap, Step, Subject,
};
use crate::chunks::in_chunks;
use crate::{Batch, Event, KernelSettings};

/// The rows that one thread encodes or decodes at a time.
const CHUNK: usize = 1024;

/// The tables of such a design, with its graph and its ports. [`PerChannel`] does the rest.
pub trait ChannelDesign: Sized + Send + Sync + 'static {
    type Parameters: DesignParameters;
    type Settings: KernelSettings;
    type Conditions: Send + Sync;
    type Item: Clone + Sync;
    type Outcome: Copy + Send + Sync;
    type Input: Record;

    fn build(parameters: &Self::Parameters) -> (Builder, Self);

    /// The channels of these conditions, in their order.
    fn detids(conditions: &Self::Conditions) -> Vec<u32>;

    /// These parameters, with room for what the conditions have besides their channels.
    fn sized_for(
        parameters: &Self::Parameters,
        _conditions: &[&Self::Conditions],
    ) -> Self::Parameters {
        parameters.clone()
    }

    /// Whether a design has all the room that [`Self::sized_for`] gave another.
    fn holds(_built: &Self::Parameters, _needed: &Self::Parameters) -> bool {
        true
    }

    fn fill(&self, loader: &mut Loader, setting: &SettingOf<Self>) -> Result<(), DesignError>;

    fn encode(setting: &SettingOf<Self>, event: &Event, item: &Self::Item) -> Self::Input;

    /// The outcome in one row of the output ports.
    fn decode(&self, outputs: &Columns, row: usize, item: &Self::Item) -> Self::Outcome;

    /// Adds what the host works out after the design.
    fn complete(
        _setting: &SettingOf<Self>,
        _batch: &Batch<Self::Item>,
        _outcomes: &mut [Self::Outcome],
    ) {
    }

    /// As [`FixedPointKernel::annotate`].
    fn annotate(setting: &SettingOf<Self>, subject: &Subject<Self::Item>, steps: &mut Vec<Step>);
}

/// What the tables are filled from.
pub struct Setting<S, C> {
    pub settings: S,
    pub conditions: Arc<C>,
    pub placement: Placement,
}

type SettingOf<D> = Setting<<D as ChannelDesign>::Settings, <D as ChannelDesign>::Conditions>;

type Loaded<D> = (SettingOf<D>, Arc<Contents>);

pub struct PerChannel<D> {
    capacity: usize,
    design: Arc<Design>,
    tables: D,
}

impl<D: ChannelDesign> FixedPointKernel for PerChannel<D> {
    type Parameters = D::Parameters;
    type Settings = D::Settings;
    type Conditions = D::Conditions;
    type Loaded = Loaded<D>;
    type Item = D::Item;
    type Outcome = D::Outcome;

    fn new(parameters: &D::Parameters) -> Result<Self, DesignError> {
        parameters.validate()?;
        let (graph, tables) = D::build(parameters);
        Ok(Self {
            capacity: parameters.rows(),
            design: Arc::new(graph.finish()?),
            tables,
        })
    }

    fn design(&self) -> &Arc<Design> {
        &self.design
    }

    fn detids(conditions: &D::Conditions) -> Vec<u32> {
        D::detids(conditions)
    }

    fn sized_for(parameters: &D::Parameters, conditions: &[&D::Conditions]) -> D::Parameters {
        D::sized_for(parameters, conditions)
    }

    fn holds(built: &D::Parameters, needed: &D::Parameters) -> bool {
        D::holds(built, needed)
    }

    fn load(
        &self,
        settings: &D::Settings,
        conditions: Arc<D::Conditions>,
        pinned: &SlotMap,
    ) -> Result<(Self::Loaded, Vec<String>), DesignError> {
        settings.validate()?;
        let (placement, crowding) = Placement::new(pinned, &D::detids(&conditions), self.capacity)?;
        let setting = Setting {
            settings: settings.clone(),
            conditions,
            placement,
        };
        let mut loader = Loader::new(&self.design);
        self.tables.fill(&mut loader, &setting)?;
        let (contents, mut warnings) = loader.finish();
        warnings.extend(crowding);
        Ok(((setting, contents.into()), warnings))
    }

    fn tables(&self, (_, contents): &Self::Loaded) -> Vec<(String, Arc<Contents>)> {
        vec![("conditions".into(), contents.clone())]
    }

    fn channel_map(&self, (setting, _): &Self::Loaded) -> ChannelMap {
        setting.placement.channel_map()
    }

    fn reconstruct<E>(
        &self,
        loaded: &Self::Loaded,
        batch: &Batch<D::Item>,
        execute: impl FnOnce(&[Job]) -> Result<Vec<Columns>, E>,
    ) -> Result<Vec<D::Outcome>, E> {
        let items = batch.items();
        let columns = execute(&[self.job(loaded, batch, 0..items.len())])?;
        let outcome = |row| self.tables.decode(&columns[0], row, &items[row]);
        let mut outcomes = match items {
            [] => Vec::new(),
            _ => in_chunks(items.len(), CHUNK, outcome(0), |rows, mut sink| {
                sink.put(rows.map(outcome));
            }),
        };
        self.complete(loaded, batch, &mut outcomes);
        Ok(outcomes)
    }

    fn row_wise(&self) -> Option<&dyn RowWise<Self>> {
        Some(self)
    }

    fn isolate(&self, loaded: &Self::Loaded, subject: &Subject<D::Item>) -> Option<(Job, usize)> {
        let batch = Batch::of_event(*subject.event, vec![subject.item.clone()]);
        Some((self.job(loaded, &batch, 0..1), 0))
    }

    fn annotate((setting, _): &Self::Loaded, subject: &Subject<D::Item>, steps: &mut Vec<Step>) {
        D::annotate(setting, subject, steps);
    }
}

impl<D: ChannelDesign> RowWise<Self> for PerChannel<D> {
    /// The end of each event is marked, or that of its part among the rows.
    fn job(
        &self,
        (setting, contents): &Loaded<D>,
        batch: &Batch<D::Item>,
        rows: Range<usize>,
    ) -> Job {
        let count = rows.len();
        let mut columns = Vec::from_iter(self.design.inputs().iter().map(|_| vec![0; count]));
        let mut rests = Vec::from_iter(columns.iter_mut().map(Vec::as_mut_slice));
        let (mut chunks, mut ends) = (Vec::new(), Vec::with_capacity(count));
        for (event, span) in batch.spans_in(rows) {
            let items = &batch.items()[span];
            ends.extend((1..=items.len()).map(|seen| seen == items.len()));
            for items in items.chunks(CHUNK) {
                let rows = rests
                    .iter_mut()
                    .filter_map(|rest| rest.split_off_mut(..items.len()));
                chunks.push((event, items, Vec::from_iter(rows)));
            }
        }
        chunks
            .into_par_iter()
            .for_each(|(event, items, mut columns)| {
                for (row, item) in items.iter().enumerate() {
                    let mut port = 0;
                    D::Input::scatter(D::encode(setting, event, item).to_bits(), &mut |bits| {
                        columns[port][row] = bits;
                        port += 1;
                    });
                }
            });
        Job {
            contents: contents.clone(),
            stream: Stream {
                columns,
                framing: Framing::Items(ends),
            },
        }
    }

    fn decode(&self, outputs: &Columns, items: &[D::Item], outcomes: &mut [D::Outcome]) {
        for (row, (item, outcome)) in items.iter().zip(outcomes).enumerate() {
            *outcome = self.tables.decode(outputs, row, item);
        }
    }

    fn complete(
        &self,
        (setting, _): &Loaded<D>,
        batch: &Batch<D::Item>,
        outcomes: &mut [D::Outcome],
    ) {
        D::complete(setting, batch, outcomes);
    }
}
