//! Finds an input's record in one step, with what `prepare` says of each crystal noted in advance.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::kinds::{Hits, Kind};
use super::layout::{
    FIRST_RECORD, HEADER_WORDS, INVALID_RECORD, NO_CONDITIONS_RECORD, RECORD_QUADS,
};
use crate::ecal::{
    Conditions, DetId, Input, PHASE1_SAMPLES, PHASE2_SAMPLES, Settings, Signal, UncalibratedHit,
    prepare,
};
use crate::lanes::{Directory, RESTRICTED, UNKNOWN, prefetch};
use crate::{Batch, Status};

/// Inputs that go through the CPU's vectors together, few enough to stay in the first cache.
pub const STEP: usize = 128;

/// The bits that tell crystals apart, with the one that marks an endcap moved down to the others, and the whole id.
#[inline(always)]
fn keyed(DetId(id): DetId) -> (usize, u32) {
    ((id & 0x1_ffff | id >> 9 & 0x2_0000) as usize, id)
}

#[derive(Clone, Debug)]
pub struct Lookup {
    settings: Settings,
    conditions: Arc<Conditions>,
    /// A restricted crystal lacks what its digis need.
    directory: Directory<{ 1 << 18 }>,
}

impl Lookup {
    pub fn new(settings: &Settings, conditions: Arc<Conditions>) -> Self {
        let samples = if settings.is_phase2 {
            PHASE2_SAMPLES
        } else {
            PHASE1_SAMPLES
        };
        let records = (FIRST_RECORD..).step_by(RECORD_QUADS as usize);
        let crystals = conditions.crystals().iter().zip(records);
        let directory = Directory::new(crystals.filter_map(|(crystal, record)| {
            let detid = crystal.position.detid();
            let takes = |signal| {
                prepare(
                    &Input { detid, signal },
                    Some(0),
                    &conditions,
                    settings,
                    settings.amplitude_method,
                )
                .is_ok()
            };
            if takes(Signal::Digi(smallvec::smallvec![0; samples])) {
                return Some((keyed(detid), record));
            }
            takes(Signal::Hit(UncalibratedHit::default()))
                .then(|| (keyed(detid), record | RESTRICTED))
        }));
        Self {
            settings: settings.clone(),
            conditions,
            directory,
        }
    }

    pub fn is_phase2(&self) -> bool {
        self.settings.is_phase2
    }

    pub fn packer<'a>(&'a self, batch: &'a Batch<Input>) -> Packer<'a> {
        Packer {
            lookup: self,
            batch,
            has_met_other_kind: AtomicBool::new(false),
        }
    }
}

pub struct Packer<'a> {
    lookup: &'a Lookup,
    batch: &'a Batch<Input>,
    has_met_other_kind: AtomicBool,
}

impl Packer<'_> {
    pub fn count(&self) -> usize {
        self.batch.items().len()
    }

    pub fn has_met_other_kind(&self) -> bool {
        self.has_met_other_kind.load(Relaxed)
    }

    /// Packs as many inputs as the columns hold, from `first` on.
    #[inline(always)]
    pub fn fill<K: Kind<IN, OUT>, const IN: usize, const OUT: usize>(
        &self,
        first: usize,
        columns: [&mut [u32]; IN],
    ) {
        self.fill_with::<K, IN, OUT>(first, columns, |time, _, [_, low, high]| {
            low.fill(time as u32);
            high.fill((time >> 32) as u32);
        });
    }

    /// Leaves the two words of time to `stamp`. For each event it gets the time, the number of inputs
    /// from `first` to the event's end, and the header columns of those that were packed.
    #[inline(always)]
    pub fn fill_with<K: Kind<IN, OUT>, const IN: usize, const OUT: usize>(
        &self,
        first: usize,
        mut columns: [&mut [u32]; IN],
        mut stamp: impl FnMut(u64, usize, [&mut [u32]; HEADER_WORDS]),
    ) {
        let end = first + columns[0].len();
        let (inputs, find) = (
            &self.batch.items()[first..end],
            self.lookup.directory.finder(),
        );
        // Said once, this need not be checked for each word.
        assert!(columns.iter().all(|column| column.len() == inputs.len()));
        let lifted = u32::from(K::ROUTINE == Hits::ROUTINE) * RESTRICTED;
        for (row, input) in inputs.iter().enumerate() {
            // The loop is too quick for the processor to fetch its inputs in time.
            prefetch(std::ptr::from_ref(input).wrapping_add(STEP));
            let mut words = [0; IN];
            if K::pack(&input.signal, &mut words[HEADER_WORDS..]) {
                columns[0][row] = find(keyed(input.detid)) & !lifted;
                for column in HEADER_WORDS..IN {
                    columns[column][row] = words[column];
                }
            } else {
                columns[0][row] = UNKNOWN;
            }
        }
        let header: &mut [_; HEADER_WORDS] = columns.first_chunk_mut().expect("every kind has one");
        let events = self.batch.spans_in(first..self.count());
        for (event, span) in events.take_while(|(_, span)| span.start < end) {
            let rows = span.start - first..span.end.min(end) - first;
            let header = header.each_mut().map(|column| &mut column[rows.clone()]);
            // One comparison finds an unknown id, and a digi of a crystal for hits only.
            let is_refused = header[0].iter().fold(0, |all, record| all | record) >= RESTRICTED;
            // A call in the loop above would take its registers.
            if is_refused || event.time.is_none() {
                for (record, input) in header[0].iter_mut().zip(&inputs[rows]) {
                    if *record >= RESTRICTED {
                        *record = self.rejected(input, event.time);
                    } else if event.time.is_none() {
                        *record = NO_CONDITIONS_RECORD;
                    }
                }
            }
            stamp(event.time.unwrap_or(0), span.len(), header);
        }
    }

    #[cold]
    fn rejected(&self, input: &Input, time: Option<u64>) -> u32 {
        let Lookup {
            conditions,
            settings,
            ..
        } = self.lookup;
        let status = prepare(input, time, conditions, settings, settings.amplitude_method).err();
        self.has_met_other_kind.fetch_or(status.is_none(), Relaxed);
        match status {
            Some(Status::NO_CONDITIONS) => NO_CONDITIONS_RECORD,
            _ => INVALID_RECORD,
        }
    }
}
