//! A kernel, joined with its detector's files.

use pulsegate_formats::{Calendar, Contents, Field, Files, Folder, InputOptions, Layout, Opener};
use pulsegate_kernels::{Batch, Detector, Event, Extras, Outline};
use pulsegate_sim::compare::{Comparison, Row, Tolerance, VALUES};

use crate::backends::Setup;
use crate::{Backend, BackendName, Log, Result};

/// A kernel whose detector's files can be read. All of this follows from its declaration.
pub trait Kernel: pulsegate_kernels::Kernel<Detector: Files> {
    fn outline() -> Outline {
        Outline::of::<Self>()
    }

    fn opener(
        folder: &Folder,
        settings: &Self::Settings,
        options: &InputOptions,
    ) -> Result<Opener<Self::Item>> {
        Self::Detector::opener(folder, &Self::reading(settings), options)
    }

    fn calendar(
        folder: &Folder,
        settings: &Self::Settings,
        contents: Contents,
    ) -> Result<Calendar<Self::Conditions>> {
        Self::Detector::calendar(folder, &Self::reading(settings), contents)
    }

    /// The digis, hits or digits in an item.
    fn size(item: &Self::Item) -> usize {
        Self::Detector::size(item)
    }

    fn ends_event(items: &[Self::Item]) -> bool {
        Self::Detector::ends_event(items)
    }

    /// The same, once it is reconstructed.
    fn count(item: &Self::Item, _outcome: &Self::Outcome) -> usize {
        Self::size(item)
    }

    /// The outcome of an item whose event no interval of validity covers.
    fn uncovered(_item: &Self::Item) -> Self::Outcome {
        Self::without_conditions()
    }

    /// For a kernel whose backends unpack raw data: what they met in it.
    fn losses(_outcome: &Self::Outcome) -> Option<&Log> {
        None
    }

    /// A backend of its own, in place of the usual one of that name.
    fn own_backend(
        _name: BackendName,
        _setup: &Setup<Self>,
    ) -> Option<Result<Box<dyn Backend<Self>>>> {
        None
    }

    /// Whether the results of such input have the extra columns.
    fn has_extras(contents: Contents, are_requested: bool) -> bool {
        match Self::EXTRAS {
            Extras::FromDigis => contents.digis || !contents.hits,
            _ => are_requested,
        }
    }

    fn outcome_columns(layout: Layout) -> Vec<Field> {
        Field::of_records(&Self::DETECTOR, Self::COLUMNS, layout)
    }

    /// Of some items of one event, and their outcomes.
    fn rows(event: &Event, items: &[Self::Item], outcomes: &[Self::Outcome]) -> Vec<Row> {
        let mut rows = Vec::with_capacity(items.len());
        for (item, outcome) in items.iter().zip(outcomes) {
            let records = Self::records(item, outcome).iter();
            rows.extend(records.map(|record| Row::of::<Self>(event, item, record)));
        }
        rows
    }

    /// Of the outcomes that were found, and those that are expected.
    fn compare(
        tolerance: Tolerance,
        batch: &Batch<Self::Item>,
        sides: [&[Self::Outcome]; 2],
    ) -> Comparison {
        let mut comparison = Comparison::new(&Self::outline(), tolerance);
        for (event, span) in batch.spans() {
            let items = &batch.items()[span.clone()];
            let [mut ours, mut theirs] =
                sides.map(|outcomes| Self::rows(event, items, &outcomes[span.clone()]));
            comparison.add_event(&mut ours, &mut theirs, [true; VALUES]);
        }
        comparison
    }
}
