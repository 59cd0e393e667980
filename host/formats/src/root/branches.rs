//! Reads branches side by side, entry by entry, without their tree.
//!
//! Only a basket's place in its branch says which entries it has. So where a key is lost, what lies before
//! it counts from the start, and what lies behind it from the end.

use std::num::NonZeroU64;
use std::ops::Range;

use super::{Basket, Hole, Key, RootFile, Scan};
use crate::log::Place;
use crate::parts::Cut;
use crate::{Contents, Log, Part, Result, Survey};

/// A basket, as its key describes it.
#[derive(Clone, Copy)]
pub(crate) struct Listed {
    pub offset: u64,
    pub entries: u32,
    pub bytes: u32,
    pub cycle: u16,
}

impl Listed {
    pub fn of(key: &Key) -> Option<Self> {
        let (entries, _) = key.entries.filter(|&(entries, _)| entries > 0)?;
        Some(Self {
            offset: key.offset,
            entries,
            bytes: key.bytes,
            cycle: key.cycle,
        })
    }
}

/// One branch's baskets, in the file's order.
pub(crate) struct Branch {
    pub name: String,
    pub baskets: Vec<Listed>,
}

/// A place between two baskets at which others may be missing.
struct Gap {
    /// The position of the basket behind it.
    before: usize,
    /// The baskets' numbers skip here.
    is_certain: bool,
    offset: u64,
    entries: Option<u64>,
}

impl Branch {
    fn entries(&self) -> u64 {
        self.baskets
            .iter()
            .map(|basket| u64::from(basket.entries))
            .sum()
    }

    /// ROOT may put a late basket into room that has become free. Not every writer numbers them.
    fn sort_by_number(&mut self) {
        let mut sorted = self.baskets.clone();
        sorted.sort_by_key(|basket| basket.cycle);
        if (sorted.iter().enumerate()).all(|(index, basket)| usize::from(basket.cycle) == index) {
            self.baskets = sorted;
        }
    }

    fn gaps(&self, holes: &[Hole]) -> Vec<Gap> {
        let baskets = &self.baskets;
        let is_numbered = baskets.len() > 1 && baskets.is_sorted_by(|a, b| a.cycle < b.cycle);
        let gap = |before: usize| {
            let earlier = before.checked_sub(1).map(|i| baskets[i]);
            let later = baskets.get(before);
            let first_after = |offset| holes.partition_point(|hole| hole.offset < offset);
            let start = earlier.map_or(0, |basket| first_after(basket.offset));
            let end = later.map_or(holes.len(), |basket| first_after(basket.offset));
            let between = holes.get(start..end).unwrap_or_default();
            let next_cycle = earlier.map_or(0, |basket| basket.cycle.wrapping_add(1));
            let skips = later
                .filter(|_| is_numbered)
                .map(|basket| basket.cycle != next_cycle);
            let entries = between.iter().map(|hole| hole.entries.map(u64::from));
            skips.unwrap_or(!between.is_empty()).then(|| Gap {
                before,
                is_certain: skips.is_some() && earlier.is_some(),
                offset: (between.first().map(|hole| hole.offset))
                    .or(later.map(|basket| basket.offset))
                    .unwrap_or(0),
                entries: entries.sum::<Option<u64>>().filter(|&entries| entries > 0),
            })
        };
        (0..=baskets.len()).filter_map(gap).collect()
    }

    /// `None` if nothing explains why it has fewer than `total` entries.
    fn spans(&self, gaps: &[Gap], total: u64) -> Option<Vec<Span>> {
        let lacking = total - self.entries();
        let is_explained = gaps.iter().map(|gap| gap.entries).sum::<Option<u64>>() == Some(lacking);
        let mut lost = Vec::new();
        let mut unplaced = 0..0;
        if lacking > 0 && is_explained {
            lost.extend(gaps.iter().filter_map(|gap| Some((gap, gap.entries?))));
        } else if lacking > 0 {
            unplaced = gaps.first()?.before..gaps.last()?.before;
            let between = self.baskets[unplaced.clone()].iter();
            let between: u64 = between.map(|basket| u64::from(basket.entries)).sum();
            lost.push((&gaps[0], lacking + between));
        }
        let (mut spans, mut end, mut lost) = (Vec::new(), 0, lost.into_iter().peekable());
        let mut push = |offset, count: u64, is_lost| {
            spans.push(Span {
                entries: end..end + count,
                offset,
                is_lost,
            });
            end += count;
        };
        for index in 0..=self.baskets.len() {
            if let Some((gap, count)) = lost.next_if(|(gap, _)| gap.before == index) {
                push(gap.offset, count, true);
            }
            if let Some(basket) = self
                .baskets
                .get(index)
                .filter(|_| !unplaced.contains(&index))
            {
                push(basket.offset, basket.entries.into(), false);
            }
        }
        Some(spans)
    }
}

#[derive(Clone)]
struct Span {
    entries: Range<u64>,
    offset: u64,
    is_lost: bool,
}

struct Cursor {
    name: String,
    spans: Vec<Span>,
    /// With the span that it is.
    loaded: Option<(Span, Basket)>,
}

impl Cursor {
    /// Loads the basket with this entry, or gives the span that is lost and a clause about it.
    fn load(&mut self, file: &RootFile, entry: u64) -> Result<Option<(Span, String)>> {
        if (self.loaded.as_ref()).is_some_and(|(span, _)| span.entries.contains(&entry)) {
            return Ok(None);
        }
        self.loaded = None;
        let span = self.spans[self.spans.partition_point(|span| span.entries.end <= entry)].clone();
        let count = span.entries.end - span.entries.start;
        let basket = match span.is_lost {
            true => Err("it is missing".to_owned()),
            false => Basket::read(file, span.offset)?,
        };
        Ok(match basket {
            Ok(basket) if basket.entries() as u64 == count => {
                self.loaded = Some((span, basket));
                None
            }
            Ok(_) => Some((span, "it has changed".to_owned())),
            Err(cause) => Some((span, cause)),
        })
    }
}

/// Branches that have one entry for each event. An event that any of them has lost is counted.
pub(crate) struct Branches {
    file: RootFile,
    cursors: Vec<Cursor>,
    /// The entries that are left.
    left: Range<u64>,
    /// The size and the first entry of each basket of the largest branch.
    weights: Vec<(u32, u64)>,
    log: Log,
}

impl Branches {
    pub fn new(
        file: RootFile,
        mut branches: Vec<Branch>,
        scan: Scan,
        part: Part,
        log: &Log,
    ) -> Result<Self> {
        branches.iter_mut().for_each(Branch::sort_by_number);
        let counts = Vec::from_iter(branches.iter().map(Branch::entries));
        let is_sound = scan.holes.is_empty() && counts.iter().all(|&count| count == counts[0]);
        let gaps = |branch: &Branch| {
            if is_sound {
                Vec::new()
            } else {
                branch.gaps(&scan.holes)
            }
        };
        let mut gaps = Vec::from_iter(branches.iter().map(gaps));
        if scan.cut.is_some() {
            // Without its end, a branch can be counted only from its start.
            for (branch, gaps) in branches.iter_mut().zip(&mut gaps) {
                gaps.drain(..)
                    .take(1)
                    .for_each(|gap| branch.baskets.truncate(gap.before));
            }
        }
        let least = |(branch, gaps): (&Branch, &Vec<Gap>)| {
            branch.entries() + u64::from(gaps.iter().any(|gap| gap.is_certain))
        };
        let totals = branches.iter().zip(&gaps).map(least);
        let total = match &scan.cut {
            Some(cause) => Some(totals.min().filter(|&total| total > 0).ok_or_else(|| {
                file.file.error(format!(
                    "the ROOT file is cut ({cause}), and no event is whole"
                ))
            })?),
            None => totals.max(),
        };
        let total = total.unwrap_or(0);
        let mut cursors = Vec::new();
        for (branch, gaps) in branches.iter().zip(&gaps) {
            let spans = branch
                .spans(gaps, total.max(branch.entries()))
                .ok_or_else(|| {
                    let (name, count) = (crate::text::excerpt(&branch.name), branch.entries());
                    file.file.error(format!(
                        "its branches differ in their entries, as in a file that was not closed: \
                    {name} has {count}, and another {total}"
                    ))
                })?;
            cursors.push(Cursor {
                name: branch.name.clone(),
                spans,
                loaded: None,
            });
        }
        if part.is_first() {
            let place = |offset| Place::new(file.name(), offset);
            for hole in scan.holes.iter().filter(|hole| hole.entries.is_none()) {
                let detail = "no valid key; the next is searched for";
                log.damage("root_key", place(hole.offset), detail);
            }
            if let Some(cause) = &scan.cut {
                let detail = format_args!("the data ends early: {cause}");
                log.damage("truncated", place(file.file.size()), detail);
            }
        }
        let bytes = |own: &&Branch| own.baskets.iter().map(|b| u64::from(b.bytes)).sum::<u64>();
        let largest = branches
            .iter()
            .max_by_key(bytes)
            .map_or(&[][..], |b| &b.baskets);
        let weights = largest.iter().scan(0, |first, basket| {
            let next = *first + u64::from(basket.entries);
            Some((basket.bytes, std::mem::replace(first, next)))
        });
        let own = part.positions();
        Ok(Self {
            weights: weights.collect(),
            left: *own.start()..total.min(own.end().saturating_add(1)),
            log: log.clone(),
            file,
            cursors,
        })
    }

    /// Moves to the next entry that every branch has. False at the end.
    pub fn advance(&mut self) -> Result<bool> {
        'entries: while let Some(entry) = self.left.next() {
            for cursor in &mut self.cursors {
                if let Some((span, cause)) = cursor.load(&self.file, entry)? {
                    self.left.start = span.entries.end.min(self.left.end);
                    let (count, name) =
                        (self.left.start - entry, crate::text::excerpt(&cursor.name));
                    let detail = format_args!(
                        "{count} event(s) are dropped with a basket of {name}: {cause}"
                    );
                    let place = Place::new(self.file.name(), span.offset);
                    self.log.lose_events("basket", count, place, detail);
                    continue 'entries;
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// The current entry of each branch, in their order.
    pub fn entries(&self) -> impl Iterator<Item = &[u8]> {
        self.cursors
            .iter()
            .flat_map(|cursor| &cursor.loaded)
            .map(|(span, basket)| basket.entry((self.left.start - 1 - span.entries.start) as usize))
    }

    /// The first branch's current basket.
    pub fn place(&self) -> Place<'_> {
        let loaded = self
            .cursors
            .first()
            .and_then(|cursor| cursor.loaded.as_ref());
        Place::new(self.file.name(), loaded.map_or(0, |(span, _)| span.offset)).packed()
    }

    /// Counts the current entry as lost.
    pub fn drop_entry(&self, why: &str) {
        let detail = format_args!("entry {} is dropped: {why}", self.left.start - 1);
        self.log.lose_events("basket", 1, self.place(), detail);
    }

    pub fn survey(&self, contents: Contents, part_bytes: NonZeroU64) -> Survey {
        let (mut cuts, mut gathered) = (Vec::new(), 0);
        for &(bytes, position) in self
            .weights
            .iter()
            .filter(|(_, first)| self.left.contains(first))
        {
            if gathered >= part_bytes.get() {
                cuts.push(Cut::at(position));
                gathered = 0;
            }
            gathered += u64::from(bytes);
        }
        Survey::of_bytes(contents, cuts, !self.file.file.is_copy())
    }
}
