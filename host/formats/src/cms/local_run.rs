//! The ROOT files of HCAL's local runs and test stands, with a branch for each fragment.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use pulsegate_kernels::Event;

use super::Word;
use super::container::{Container, RawEvent};
use super::slink::{Piece, fed_of};
use crate::root::{Basket, Branch, Branches, Hole, Key, Listed, RootFile, Scan};
use crate::{Contents, Log, Part, Result, Survey};

const TREE: &str = "CMSRAW";
const NAMES: [&str; 3] = ["fRunNumber", "fEventNumber", "fChunk"];

#[derive(Default)]
pub(super) struct Index {
    /// In the order of [`NAMES`].
    baskets: [Vec<Listed>; 3],
    has_tree: bool,
}

impl Index {
    pub fn note(&mut self, key: &Key) {
        let position = NAMES.iter().position(|&name| name == key.name);
        if let Some((position, basket)) =
            position.zip(Listed::of(key)).filter(|_| key.title == TREE)
        {
            self.baskets[position].push(basket);
        }
        self.has_tree |= key.class == "TTree" && key.name == TREE;
    }

    pub fn is_local_run(&self) -> bool {
        self.has_tree || self.baskets.iter().any(|baskets| !baskets.is_empty())
    }

    /// Every fragment's baskets have one name, so each is opened to see whose it is.
    pub fn open(self, file: RootFile, mut scan: Scan, part: Part, log: &Log) -> Result<LocalRun> {
        let [runs, numbers, chunks] = self.baskets;
        let mut by_fed = BTreeMap::<u16, Vec<Listed>>::new();
        let mut unknown = Vec::new();
        for listed in chunks {
            match Basket::read(&file, listed.offset)?.map(|basket| usual_fed(&basket)) {
                Ok(Some(fed)) => by_fed.entry(fed).or_default().push(listed),
                outcome => unknown.push((listed, outcome.is_err())),
            }
        }
        let branch = |name, baskets| Branch { name, baskets };
        let mut branches = vec![
            branch(NAMES[0].into(), runs),
            branch(NAMES[1].into(), numbers),
        ];
        let total = |baskets: &[Listed]| baskets.iter().map(|b| u64::from(b.entries)).sum::<u64>();
        let events = total(&branches[1].baskets);
        let is_any_short = by_fed.values().any(|baskets| total(baskets) < events);
        for (basket, is_damaged) in unknown {
            // Where no known branch lacks it, it was all of one.
            if is_damaged || is_any_short {
                scan.holes.push(Hole {
                    offset: basket.offset,
                    entries: is_any_short.then_some(basket.entries),
                });
            }
        }
        scan.holes.sort_by_key(|hole| hole.offset);
        let feds = Vec::from_iter(by_fed.keys().copied());
        let of_fed = |(fed, baskets)| branch(format!("FED {fed}"), baskets);
        branches.extend(by_fed.into_iter().map(of_fed));
        Ok(LocalRun {
            branches: Branches::new(file, branches, scan, part, log)?,
            fragments: vec![Vec::new(); feds.len()],
            feds,
        })
    }
}

/// An entry's words, each with its bytes in reverse.
fn words(entry: &[u8]) -> impl Iterator<Item = Word> {
    let words = entry.get(1..).unwrap_or_default().as_chunks().0.iter();
    words.map(|&word| u64::from_be_bytes(word).to_le_bytes())
}

/// The FED that most of its entries name.
fn usual_fed(basket: &Basket) -> Option<u16> {
    let fed = |index| fed_of(&words(basket.entry(index)).next()?);
    let mut feds = Vec::from_iter((0..basket.entries()).filter_map(fed));
    feds.sort_unstable();
    Some(feds.chunk_by(PartialEq::eq).max_by_key(|run| run.len())?[0])
}

pub(super) struct LocalRun {
    branches: Branches,
    feds: Vec<u16>,
    /// Of the current event, by position in `feds`.
    fragments: Vec<Vec<Word>>,
}

impl LocalRun {
    fn identity(&self) -> Option<Event> {
        let mut entries = self.branches.entries();
        let run = u32::from_be_bytes(entries.next()?.try_into().ok()?);
        let number = u64::from_be_bytes(entries.next()?.try_into().ok()?);
        Some(Event {
            run: Some(run),
            ..Event::numbered(number)
        })
    }
}

impl Container for LocalRun {
    fn next(&mut self) -> Result<Option<RawEvent<'_>>> {
        while self.branches.advance()? {
            let Some(event) = self.identity() else {
                self.branches.drop_entry("its run or its number is broken");
                continue;
            };
            let entries = self.branches.entries().skip(2);
            for (fragment, entry) in self.fragments.iter_mut().zip(entries) {
                fragment.clear();
                fragment.extend(words(entry));
            }
            let all = self.feds.iter().zip(&self.fragments);
            let filled = all.filter(|(_, words)| !words.is_empty());
            let pieces = filled.map(|(&fed, words)| Piece::of_fed(fed, words.as_flattened()));
            let place = self.branches.place();
            return Ok(Some(RawEvent::apart(event, false, pieces.collect(), place)));
        }
        Ok(None)
    }

    fn survey(&mut self, contents: Contents, part_bytes: NonZeroU64) -> Result<Survey> {
        Ok(self.branches.survey(contents, part_bytes))
    }

    fn is_local_run(&self) -> bool {
        true
    }
}
