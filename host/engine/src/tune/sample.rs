//! The events that designs are tried on, with the reference's results.

use std::sync::Arc;

use pulsegate_kernels::{Batch, Status};
use pulsegate_sim::compare::Row;

use crate::{BackendName, Error, Kernel, Result, Session};

/// Events that share their conditions.
pub(super) struct Part<K: Kernel> {
    pub conditions: Arc<K::Conditions>,
    pub batch: Batch<K::Item>,
    /// By event.
    pub expected: Vec<Vec<Row>>,
}

pub(super) fn rows<K: Kernel>(parts: &[Part<K>]) -> u64 {
    let events = parts.iter().flat_map(|part| &part.expected);
    events.map(|rows| rows.len() as u64).sum()
}

/// Deals the events out to two halves in turn. Also says whether all that it read was sound.
pub(super) fn read<K: Kernel>(
    session: Session<K>,
    limit: usize,
) -> Result<([Vec<Part<K>>; 2], bool)> {
    let log = session.job.log.clone();
    let (mut halves, mut events, mut size) = ([Vec::new(), Vec::new()], 0, 0);
    let mut is_clean = true;
    let result = session.reconstruct(&[BackendName::Reference], |part| {
        let Some(set) = &part.conditions else {
            is_clean = false;
            return Ok(());
        };
        for (event, items, outcomes) in part.events(0).filter(|(_, items, _)| !items.is_empty()) {
            let half: &mut Vec<Part<K>> = &mut halves[events % 2];
            if !half
                .last()
                .is_some_and(|last| Arc::ptr_eq(&last.conditions, &set.tables))
            {
                half.push(Part {
                    conditions: set.tables.clone(),
                    batch: Batch::default(),
                    expected: Vec::new(),
                });
            }
            for (item, outcome) in items.iter().zip(outcomes) {
                is_clean &= !K::records(item, outcome).iter().any(|record| {
                    K::status(record).intersects(Status::INVALID | Status::NO_CONDITIONS)
                });
                size += K::size(item);
            }
            let last = half.last_mut().expect("one was just added");
            last.batch.push_event(*event, items.iter().cloned());
            last.expected.push(K::rows(event, items, outcomes));
            events += 1;
            if size >= limit && events >= 2 {
                // As for any reader that has had enough.
                return Err(Error::ClosedPipe);
            }
        }
        Ok(())
    });
    match result {
        Err(error) if error != Error::ClosedPipe => Err(error),
        _ if halves.iter().any(|half| rows(half) == 0) => Err(Error::refused(format!(
            "tuning needs results from two {}s or more, since every other one is kept for validation",
            K::DETECTOR.event()
        ))),
        _ => Ok((halves, is_clean && log.damaged().is_empty())),
    }
}
