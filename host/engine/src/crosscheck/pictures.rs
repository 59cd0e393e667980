//! Gives the worst rows their pictures.

use pulsegate_formats::{Calendar, EventReader};
use pulsegate_kernels::design::Subject;
use pulsegate_kernels::{Batch, Detector, Event};
use pulsegate_sim::compare::{Comparison, Offender};

use crate::inputs::Inputs;
use crate::picture::panel;
use crate::{BackendName, Job, Kernel, Log, Part, Result};

fn position<K: Kernel>(row: &Offender, event: &Event, items: &[K::Item]) -> Option<usize> {
    let is_its_event = row.event == event.number
        && (row.run.zip(event.run)).is_none_or(|(one, other)| one == other);
    let items = if is_its_event { items } else { &[] };
    (items.iter()).position(|item| K::Detector::covers(item, row.place))
}

/// From a part that has just been compared, with a panel for each of its backends.
pub(super) fn add<K: Kernel>(
    comparison: &mut Comparison,
    part: &Part<K>,
    backends: &[BackendName],
    settings: &K::Settings,
) {
    let Some(set) = &part.conditions else {
        return;
    };
    for row in comparison.unpictured() {
        let found = part.batch.spans().iter().find_map(|(event, span)| {
            let within = position::<K>(row, event, &part.batch.items()[span.clone()])?;
            Some((event, span.start + within))
        });
        let Some((event, at)) = found else {
            continue;
        };
        let subject = Subject {
            event,
            item: &part.batch.items()[at],
            place: row.place,
        };
        let sides = backends.iter().zip(&part.outcomes);
        row.panels = Vec::from_iter(sides.filter_map(|(&name, outcomes)| {
            panel::<K>(name, settings, &set.tables, &subject, &outcomes[at])
        }));
    }
}

/// The worst rows against a results file are known only at the end, so the input is read again as far
/// as they lie. `inputs` must not have been read, and the job's files must be no pipes.
pub(super) fn add_afterwards<K: Kernel>(
    comparison: &mut Comparison,
    (job, settings): (&Job, &K::Settings),
    (mut inputs, calendar): (Inputs<K>, &Calendar<K::Conditions>),
    name: BackendName,
) -> Result<()> {
    // Only the backend can say that the input has a row's event.
    let is_ours = |row: &&mut Offender| !row.found.is_empty() || K::DETECTOR.is_framed;
    let mut waiting = Vec::from_iter(comparison.unpictured().filter(is_ours));
    let (options, mut backend, mut items) = (&job.backend_options, None, Vec::new());
    while !waiting.is_empty()
        && let Some(event) = inputs.read_event(&mut items)?
    {
        job.progress.check()?;
        let mut rest = Vec::new();
        for row in waiting {
            let Some(at) = position::<K>(row, &event, &items) else {
                rest.push(row);
                continue;
            };
            let Some(set) = calendar.covering(&event)? else {
                continue;
            };
            let backend = match &mut backend {
                Some(backend) => backend,
                none => {
                    none.insert(options.create::<K>(name.on_cpu(), settings, &Log::default())?)
                }
            };
            backend.load(&set.tables)?;
            let outcomes = backend.reconstruct(&Batch::of_event(event, vec![items[at].clone()]))?;
            let subject = Subject {
                event: &event,
                item: &items[at],
                place: row.place,
            };
            let panel = panel::<K>(name, settings, &set.tables, &subject, &outcomes[0]);
            row.panels = Vec::from_iter(panel);
        }
        waiting = rest;
        items.clear();
    }
    Ok(())
}
