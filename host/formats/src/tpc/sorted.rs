//! The pass over the pages that puts them in order of orbit and sector.
//!
//! Streams may follow each other or be interleaved, so no orbit is known to be complete before the end.

use std::collections::{BTreeMap, BTreeSet};

use super::page::{FeeId, Flaw, RDH_BYTES, Rdh, ZsHeader};
use super::pages::Pages;
use super::store::{Input, Store};
use super::streams::Streams;
use crate::log::Place;
use crate::{Error, Log, Result};

#[derive(Default)]
pub(super) struct Sorted {
    pub store: Store,
    /// Those with samples.
    pub orbits: BTreeSet<u32>,
    pub streams: Streams,
    /// Pages of each ZS version, with the unsupported ones at 0.
    versions: [u64; 5],
    /// Pages whose last block goes on in their stream's next page.
    cut: BTreeMap<FeeId, (Rdh, u64, Vec<u8>)>,
}

pub(super) fn drop_page(log: &Log, place: Place, Flaw(cause, detail): Flaw) {
    log.damage(cause, place, format_args!("the page is dropped: {detail}"));
}

impl Sorted {
    pub fn add(&mut self, mut pages: Pages, file: &str, log: &Log) -> Result<()> {
        self.store.input = Input::of(pages.source);
        while let Some((rdh, offset, page)) = pages.next()? {
            let place = Place::new(file, offset).of("CRU", rdh.fee.cru());
            self.streams.follow(&rdh, place, log);
            if !rdh.is_zero_suppressed() {
                log.skip("other_page", 1);
            } else if rdh.size > RDH_BYTES {
                self.add_page(rdh, place, page, log)?;
            }
        }
        Ok(())
    }

    fn add_page(&mut self, rdh: Rdh, place: Place, page: &[u8], log: &Log) -> Result<()> {
        let parsed = ZsHeader::of_page(&rdh, page).and_then(|header| match header.version {
            4 => Ok((header, header.dense_parts(page)?.0)),
            _ => Ok((header, &[][..])),
        });
        let mut tail = parsed
            .ok()
            .map(|(_, tail)| tail)
            .filter(|tail| !tail.is_empty());
        if let Some((earlier, offset, page)) = self.cut.remove(&rdh.fee) {
            let tail = tail.take_if(|_| earlier.counter.wrapping_add(1) == rdh.counter);
            self.keep(&earlier, offset, &page, tail)?;
        }
        if tail.is_some() {
            log.damage(
                "continuation",
                place,
                "it ends a block whose start is missing",
            );
        }
        match parsed {
            Ok((header, _)) => {
                self.versions[usize::from(header.version)] += 1;
                match header.version == 4 && header.flags & ZsHeader::CONTINUES != 0 {
                    true => _ = self.cut.insert(rdh.fee, (rdh, place.offset, page.to_vec())),
                    false => self.keep(&rdh, place.offset, page, None)?,
                }
            }
            Err(flaw) => {
                self.versions[0] += u64::from(flaw.1 == ZsHeader::UNSUPPORTED.1);
                drop_page(log, place, flaw);
            }
        }
        Ok(())
    }

    fn keep(&mut self, rdh: &Rdh, offset: u64, page: &[u8], tail: Option<&[u8]>) -> Result<()> {
        self.orbits.insert(rdh.orbit);
        let key = (rdh.orbit, rdh.fee.sector());
        self.store.keep(key, offset, page, tail)
    }

    /// Gives the ZS version to decode: the one that is `asked` for, or else that of most pages.
    pub fn close(&mut self, asked: Option<u8>, file: &str, log: &Log) -> Result<u8> {
        for (rdh, offset, page) in std::mem::take(&mut self.cut).into_values() {
            self.keep(&rdh, offset, &page, None)?;
        }
        self.streams.close(file, log);
        let pages = |version: &u8| self.versions[usize::from(*version)];
        let commonest = (1..=4)
            .max_by_key(pages)
            .filter(|version| pages(version) > 0);
        let version = asked.or(commonest).unwrap_or(4);
        if pages(&version) == 0 && self.versions != [0; 5] {
            let cause = match commonest {
                Some(found) => {
                    format!("its pages have ZS version {found}, but zs_version is {version}")
                }
                None => "its ZS version is not supported, only 1 to 4".to_owned(),
            };
            return Err(Error::in_file(file, cause));
        }
        Ok(version)
    }
}
