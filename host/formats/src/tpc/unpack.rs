//! From a file of pages to time frames.
//!
//! Streams may follow each other or be interleaved, so no frame is known to be complete before the file
//! ends. The pages are first spooled by orbit and sector, and then decoded one frame at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::sync::Arc;

use nom::Parser;
use nom::combinator::cond;
use nom::multi::length_data;
use nom::number::complete::{le_u8, le_u16, le_u64};
use pulsegate_kernels::Event;
use pulsegate_kernels::tpc::{MAX_TIME_BIN, SECTORS, Settings, TimeFrame};

use super::cabling::Cabling;
use super::decode::PageDecoder;
use super::page::{FeeId, Flaw, RDH_BYTES, Rdh, ZsHeader};
use super::pages::Pages;
use super::samples::{Origin, Samples, Sorter};
use super::{BC_PER_BIN, BC_PER_ORBIT};
use crate::intervals::Catalogue;
use crate::limits::FRAME_DIGITS;
use crate::log::Place;
use crate::{Contents, Error, EventReader, Log, Result, Spool, Survey};

/// Orbits in the longest time frame.
const LONGEST_FRAME: u32 = (MAX_TIME_BIN as u64 * BC_PER_BIN / BC_PER_ORBIT) as u32;

/// What the pass over the file leaves behind.
#[derive(Default)]
struct Sorted {
    spool: Spool,
    orbits: BTreeSet<u32>,
    first_orbits: BTreeMap<FeeId, u32>,
    /// Pages of each ZS version, with the unsupported ones at 0.
    versions: [u64; 5],
}

fn spool_key(orbit: u32, sector: usize) -> u64 {
    u64::from(orbit) << 8 | sector as u64
}

impl Sorted {
    fn keep(&mut self, rdh: &Rdh, offset: u64, page: &[u8], tail: Option<&[u8]>) -> Result<()> {
        self.orbits.insert(rdh.orbit);
        let key = spool_key(rdh.orbit, rdh.fee.sector());
        let mut append = |bytes: &[u8]| self.spool.append(key, bytes);
        append(&offset.to_le_bytes())?;
        append(&[tail.is_some().into()])?;
        for part in [page].into_iter().chain(tail) {
            append(&(part.len() as u16).to_le_bytes())?;
            append(part)?;
        }
        Ok(())
    }

    /// The earliest orbit at which a stream begins, but for any too far from the others to be believed.
    fn first_orbit(&self) -> u32 {
        let mut orbits = Vec::from_iter(self.first_orbits.values().copied());
        orbits.sort_unstable();
        let middle = orbits.get(orbits.len() / 2).copied().unwrap_or(0);
        let leads = orbits.iter().map(|&orbit| middle.wrapping_sub(orbit));
        middle.wrapping_sub(
            leads
                .filter(|&lead| lead <= LONGEST_FRAME)
                .max()
                .unwrap_or(0),
        )
    }
}

/// A page's offset in the file, its bytes, and the rest of its last block if that was found.
type Kept<'a> = (u64, &'a [u8], Option<&'a [u8]>);

fn kept_page(input: &[u8]) -> nom::IResult<&[u8], Kept<'_>> {
    let (input, (offset, has_tail, page)) = (le_u64, le_u8, length_data(le_u16)).parse(input)?;
    let (input, tail) = cond(has_tail == 1, length_data(le_u16)).parse(input)?;
    Ok((input, (offset, page, tail)))
}

/// The frames that are left to decode.
struct Plan {
    spool: Spool,
    version: u8,
    first_orbit: u32,
    /// Each frame's orbits, counted from the first.
    frames: BTreeMap<u32, Vec<u32>>,
    samples: Samples,
    sorter: Sorter,
}

pub(super) struct RawFrames {
    pages: Pages,
    cabling: Arc<Catalogue<Cabling>>,
    settings: Settings,
    log: Log,
    plan: Option<Plan>,
}

impl RawFrames {
    pub fn new(
        pages: Pages,
        cabling: Arc<Catalogue<Cabling>>,
        settings: &Settings,
        log: &Log,
    ) -> Self {
        Self {
            pages,
            cabling,
            settings: settings.clone(),
            log: log.clone(),
            plan: None,
        }
    }

    fn sort(&mut self) -> Result<Sorted> {
        let (file, mut sorted) = (self.pages.file().to_owned(), Sorted::default());
        // Pages whose last block goes on in their stream's next page.
        let mut cut = BTreeMap::<FeeId, (Rdh, u64, Vec<u8>)>::new();
        let log = self.pages.log().clone();
        while let Some((rdh, offset, page)) = self.pages.next()? {
            if !rdh.is_zero_suppressed() {
                log.skip("other_page", 1);
                continue;
            }
            sorted.first_orbits.entry(rdh.fee).or_insert(rdh.orbit);
            if rdh.size == RDH_BYTES {
                continue;
            }
            let place = Place::new(&file, offset).of("CRU", rdh.fee.cru());
            let parsed = ZsHeader::of_page(&rdh, page).and_then(|header| match header.version {
                4 => Ok((header, header.dense_parts(page)?.0)),
                _ => Ok((header, &[][..])),
            });
            let mut tail = parsed
                .ok()
                .map(|(_, tail)| tail)
                .filter(|tail| !tail.is_empty());
            if let Some((earlier, offset, page)) = cut.remove(&rdh.fee) {
                let tail = tail.take_if(|_| earlier.counter.wrapping_add(1) == rdh.counter);
                sorted.keep(&earlier, offset, &page, tail)?;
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
                    sorted.versions[usize::from(header.version)] += 1;
                    match header.version == 4 && header.flags & ZsHeader::CONTINUES != 0 {
                        true => _ = cut.insert(rdh.fee, (rdh, offset, page.to_vec())),
                        false => sorted.keep(&rdh, offset, page, None)?,
                    }
                }
                Err(flaw) => {
                    sorted.versions[0] += u64::from(flaw.1 == ZsHeader::UNSUPPORTED.1);
                    drop_page(&log, place, flaw);
                }
            }
        }
        self.pages.close();
        for (rdh, offset, page) in cut.into_values() {
            sorted.keep(&rdh, offset, &page, None)?;
        }
        Ok(sorted)
    }

    fn plan(&mut self) -> Result<Plan> {
        let sorted = self.sort()?;
        let pages = |version: &u8| sorted.versions[usize::from(*version)];
        let commonest = (1..=4)
            .max_by_key(pages)
            .filter(|version| pages(version) > 0);
        let version = self.settings.zs_version.or(commonest).unwrap_or(4);
        if pages(&version) == 0 && sorted.versions != [0; 5] {
            let cause = match commonest {
                Some(found) => {
                    format!("its pages have ZS version {found}, but zs_version is {version}")
                }
                None => "its ZS version is not supported, only 1 to 4".to_owned(),
            };
            return Err(Error::in_file(self.pages.file(), cause));
        }
        let first_orbit = self
            .settings
            .first_orbit
            .unwrap_or_else(|| sorted.first_orbit());
        let mut frames = BTreeMap::from([(0, Vec::new())]);
        for orbit in sorted
            .orbits
            .iter()
            .map(|orbit| orbit.wrapping_sub(first_orbit))
        {
            // Pages from before the first orbit go with frame 0, where they are counted.
            let length = self
                .settings
                .orbits_per_frame
                .filter(|_| orbit.cast_signed() >= 0);
            frames
                .entry(length.map_or(0, |length| orbit / length))
                .or_default()
                .push(orbit);
        }
        let own = self.pages.source().part().positions();
        frames.retain(|&number, _| own.contains(&u64::from(number)));
        Ok(Plan {
            spool: sorted.spool,
            version,
            first_orbit,
            frames,
            samples: Samples::default(),
            sorter: Sorter::default(),
        })
    }

    /// `orbit` counts from the start of the frame.
    fn decode(&self, kept: Kept, version: u8, orbit: u32, samples: &mut Samples) -> Result<()> {
        let (offset, page, tail) = kept;
        let (_, rdh) = Rdh::parse(page).expect("the page was checked before it was kept");
        let header =
            ZsHeader::of_page(&rdh, page).expect("the page was checked before it was kept");
        let cabling = (version > 2).then(|| self.cabling.covering_or_base(&Event::default()));
        let (fee, first) = (rdh.fee, samples.count());
        let origin = Origin {
            offset,
            cru: fee.cru(),
        };
        let mut decoder = PageDecoder {
            fee,
            header,
            orbit,
            origin,
            samples,
        };
        let is_complete = match cabling.transpose()? {
            _ if header.version != version => {
                Err(Flaw("zs_version", "the others have another ZS version"))
            }
            _ if orbit.cast_signed() < 0 => Err(Flaw("orbit", "its orbit is before first_orbit")),
            None => decoder.by_row(page).map(|()| true),
            Some(cabling) if version == 3 => decoder
                .by_link(page, cabling.of_region(fee.region()))
                .map(|()| true),
            Some(cabling) => decoder.dense(page, tail, cabling.of_region(fee.region())),
        };
        let place = self.place(origin);
        let (found, stated) = (samples.count() - first, usize::from(header.samples));
        let flaw = match is_complete {
            Ok(true) if found == stated => return Ok(()),
            Ok(false) if found <= stated => {
                let detail = "the rest of its last block is missing; that block is dropped";
                self.log.damage("continuation", place, detail);
                return Ok(());
            }
            Ok(_) => Flaw("sample_count", "its header gives another number of samples"),
            Err(flaw) => flaw,
        };
        samples.truncate(first);
        drop_page(&self.log, place, flaw);
        Ok(())
    }

    fn next_frame(&self, plan: &mut Plan) -> Result<Option<(u32, TimeFrame)>> {
        let Some((number, orbits)) = plan.frames.pop_first() else {
            return Ok(None);
        };
        let start = number * self.settings.orbits_per_frame.unwrap_or(0);
        let (file, mut digits) = (self.pages.file(), Vec::new());
        for sector in 0..SECTORS {
            for &orbit in &orbits {
                let key = spool_key(plan.first_orbit.wrapping_add(orbit), sector);
                let bytes = plan.spool.take(key)?;
                let mut rest = &bytes[..];
                while let Ok((after, kept)) = kept_page(rest) {
                    self.decode(kept, plan.version, orbit - start, &mut plan.samples)?;
                    if digits.len() + plan.samples.count() > FRAME_DIGITS {
                        let cause = format!(
                            "a time frame has at most {FRAME_DIGITS} digits; set orbits_per_frame"
                        );
                        return Err(Error::in_file(file, cause));
                    }
                    rest = after;
                }
            }
            let doubled = |cell, origin| {
                let detail = format_args!("it has a second sample for {cell}, which is dropped");
                self.log.damage("sample_twice", self.place(origin), detail);
            };
            (plan.sorter).drain(sector, &mut plan.samples, &mut digits, doubled);
        }
        let frame = TimeFrame::new(digits).map_err(|error| Error::in_file(file, error))?;
        Ok(Some((number, frame)))
    }

    fn place(&self, Origin { offset, cru }: Origin) -> Place<'_> {
        Place::new(self.pages.file(), offset).of("CRU", cru)
    }
}

fn drop_page(log: &Log, place: Place, Flaw(cause, detail): Flaw) {
    log.damage(cause, place, format_args!("the page is dropped: {detail}"));
}

impl EventReader<TimeFrame> for RawFrames {
    fn contents(&self) -> Contents {
        Contents {
            digis: true,
            frames: self.settings.orbits_per_frame.is_some(),
            ..Contents::default()
        }
    }

    fn survey(&mut self, part_bytes: NonZeroU64) -> Result<Survey> {
        let numbers: Vec<u64> = match self.contents().frames {
            true => self.plan()?.frames.into_keys().map(u64::from).collect(),
            false => vec![0],
        };
        let parts = self.pages.source().offset().div_ceil(part_bytes.get());
        Ok(Survey::of_frames(self.contents(), &numbers, parts))
    }

    fn read_event(&mut self, items: &mut Vec<TimeFrame>) -> Result<Option<Event>> {
        let mut plan = self.plan.take().map_or_else(|| self.plan(), Ok)?;
        let next = self.next_frame(&mut plan);
        self.plan = Some(plan);
        Ok(next?.map(|(number, frame)| {
            items.push(frame);
            Event::numbered(number.into())
        }))
    }
}
