//! From sorted pages to time frames, which are decoded a sector and an orbit at a time.

use std::collections::VecDeque;
use std::num::NonZeroU64;
use std::sync::Arc;

use nom::combinator::iterator;
use pulsegate_kernels::Event;
use pulsegate_kernels::tpc::{Cutter, SECTORS, Settings, TimeFrame};

use super::cabling::Cabling;
use super::channels::Channels;
use super::decode::PageDecoder;
use super::framing::{self, Frame};
use super::page::{Flaw, Rdh, ZsHeader};
use super::pages::Pages;
use super::samples::{Origin, Samples, Sorter};
use super::sorted::{Sorted, drop_page};
use super::store::Kept;
use super::tf::TimeFrames;
use super::{BC_PER_BIN, BC_PER_ORBIT, next_piece};
use crate::conditions::Catalogue;
use crate::limits::ORBIT_SAMPLES;
use crate::log::Place;
use crate::shuffle::with_shuffler;
use crate::{Contents, Error, EventReader, Log, Result, Source, Survey};

enum Input {
    /// Bare pages, until they have been sorted.
    Pages(Source),
    Sorted,
    TimeFrames(TimeFrames),
}

/// A frame that has given some of its pieces.
struct Begun {
    frame: Frame,
    cutter: Cutter,
    /// The sectors' orbits that have been decoded.
    steps: usize,
}

pub(super) struct RawFrames {
    input: Input,
    file: String,
    /// Of a file of bare pages, once they have been sorted.
    bytes: u64,
    contents: Contents,
    cabling: Arc<Catalogue<Cabling>>,
    settings: Settings,
    log: Log,
    sorted: Sorted,
    version: u8,
    waiting: VecDeque<Frame>,
    begun: Option<Begun>,
    channels: Box<Channels>,
    samples: Samples,
    sorter: Sorter,
}

/// Every part steps through all the bare pages, and the first counts what is wrong with them.
fn log_of_pages(source: &Source, log: &Log) -> Log {
    if source.part().is_first() {
        log.clone()
    } else {
        Log::default()
    }
}

impl RawFrames {
    pub fn open(
        mut source: Source,
        is_container: bool,
        cabling: Arc<Catalogue<Cabling>>,
        settings: &Settings,
        log: &Log,
    ) -> Result<Self> {
        let (file, page_log) = (source.name().to_owned(), log_of_pages(&source, log));
        let input = match is_container {
            true => Input::TimeFrames(TimeFrames::open(source, log)?),
            false => {
                Pages::of_file(&mut source, &page_log).find_header()?;
                Input::Pages(source)
            }
        };
        Ok(Self {
            input,
            file,
            bytes: 0,
            contents: Contents {
                digis: true,
                runs: is_container,
                frames: is_container || settings.orbits_per_frame.is_some(),
                ..Contents::default()
            },
            cabling,
            settings: settings.clone(),
            log: log.clone(),
            sorted: Sorted::default(),
            version: 0,
            waiting: VecDeque::new(),
            begun: None,
            channels: Box::default(),
            samples: Samples::default(),
            sorter: Sorter::default(),
        })
    }

    fn next_frame(&mut self) -> Result<Option<Frame>> {
        self.count_frames()?;
        let Input::TimeFrames(container) = &mut self.input else {
            return Ok(self.waiting.pop_front());
        };
        let Some((frame, sorted)) = container.next()? else {
            return Ok(None);
        };
        self.sorted = sorted;
        self.version = self
            .sorted
            .close(self.settings.zs_version, &self.file, &self.log)?;
        Ok(Some(frame))
    }

    /// Decodes one sector's next orbit, and hands on the bins that no later orbit can add to. False at the end.
    fn step(
        &mut self,
        Begun {
            frame,
            cutter,
            steps,
        }: &mut Begun,
    ) -> Result<bool> {
        if *steps == SECTORS * frame.orbits.len() {
            return Ok(false);
        }
        let (sector, index) = (*steps / frame.orbits.len(), *steps % frame.orbits.len());
        let orbit = frame.orbits[index];
        *steps += 1;
        let key = (frame.first_orbit.wrapping_add_signed(orbit), sector);
        for span in self.sorted.store.spool.remove(&key)? {
            let bytes = self.sorted.store.spool.read(span)?;
            for kept in iterator(&bytes[..], Kept::parse) {
                self.decode(&kept, &frame.event, orbit)?;
                if self.samples.count() > ORBIT_SAMPLES {
                    let cause = format!(
                        "one orbit of sector {sector} has more than {ORBIT_SAMPLES} samples"
                    );
                    return Err(Error::in_file(&self.file, cause));
                }
            }
        }
        let first_bin = |&orbit: &i32| orbit.max(0) as u64 * BC_PER_ORBIT / BC_PER_BIN;
        let open_from = frame.orbits.get(index + 1).map_or(u64::MAX, first_bin);
        let doubled = |cell, Origin { offset, cru }| {
            let detail = format_args!("it has a second sample for {cell}, which is dropped");
            self.log.damage(
                "sample_twice",
                Place::new(&self.file, offset).of("CRU", cru),
                detail,
            );
        };
        self.sorter
            .drain(sector, &mut self.samples, open_from, cutter, doubled);
        Ok(true)
    }

    /// `orbit` counts from the start of the frame.
    fn decode(&mut self, kept: &Kept, event: &Event, orbit: i32) -> Result<()> {
        let (offset, page) = (kept.offset, &*self.sorted.store.page(kept)?);
        let (_, rdh) = Rdh::parse(page).expect("the page was checked before it was kept");
        let header =
            ZsHeader::of_page(&rdh, page).expect("the page was checked before it was kept");
        let (version, samples) = (self.version, &mut self.samples);
        let cabling = (version > 2).then(|| self.cabling.covering_or_base(event));
        let (fee, first) = (rdh.fee, samples.count());
        let origin = Origin {
            offset,
            cru: fee.cru(),
        };
        self.channels.clear();
        let cabling = cabling.transpose()?;
        let wiring = cabling
            .as_ref()
            .map(|cabling| cabling.of_region(fee.region()));
        let is_complete = if header.version != version {
            Err(Flaw("zs_version", "the others have another ZS version"))
        } else if orbit < 0 {
            Err(Flaw(
                "orbit",
                "its orbit is before the first frame's start; first_orbit or orbits_per_frame can give it one",
            ))
        } else {
            with_shuffler(
                #[inline(always)]
                |shuffler| {
                    let mut decoder = PageDecoder {
                        shuffler,
                        fee,
                        header,
                        orbit: orbit.cast_unsigned(),
                        origin,
                        samples,
                        channels: &mut self.channels,
                    };
                    decoder.page(page, kept.tail, wiring)
                },
            )
        };
        let place = Place::new(&self.file, offset).of("CRU", fee.cru());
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
}

impl EventReader<TimeFrame> for RawFrames {
    fn contents(&self) -> Contents {
        self.contents
    }

    fn numbers_frames(&self) -> bool {
        matches!(self.input, Input::TimeFrames(_))
    }

    fn count_frames(&mut self) -> Result<()> {
        let Input::Pages(source) = &mut self.input else {
            return Ok(());
        };
        let log = log_of_pages(source, &self.log);
        self.sorted
            .add(Pages::of_file(source, &log), &self.file, &log)?;
        self.bytes = source.offset();
        if let Some(flaw) = source.flaw() {
            log.damage("truncated", Place::new(&self.file, self.bytes), flaw);
        }
        self.version = self
            .sorted
            .close(self.settings.zs_version, &self.file, &log)?;
        self.waiting = match source.take_handed() {
            Some(handed) => {
                let first = handed.first_orbit.or(self.settings.first_orbit);
                let first = first.unwrap_or_else(|| {
                    framing::frames(&self.sorted, &self.settings)[0].first_orbit
                });
                [Frame::new(handed.event, first, self.sorted.orbits.clone())].into()
            }
            None => framing::frames(&self.sorted, &self.settings).into(),
        };
        self.contents.frames |= self.waiting.len() > 1;
        let own = source.part().positions();
        self.waiting
            .retain(|frame| source.part().is_whole() || own.contains(&frame.event.number));
        self.input = Input::Sorted;
        Ok(())
    }

    fn survey(&mut self, part_bytes: NonZeroU64) -> Result<Survey> {
        if let Input::TimeFrames(container) = &mut self.input {
            return container.survey(self.contents, part_bytes);
        }
        self.count_frames()?;
        let numbers = Vec::from_iter(self.waiting.iter().map(|frame| frame.event.number));
        Ok(Survey::of_frames(
            self.contents,
            &numbers,
            self.bytes.div_ceil(part_bytes.get()),
        ))
    }

    fn read_event(&mut self, items: &mut Vec<TimeFrame>) -> Result<Option<Event>> {
        let mut begun = match self.begun.take() {
            Some(begun) => begun,
            None => match self.next_frame()? {
                Some(frame) => Begun {
                    frame,
                    cutter: Cutter::new(&self.settings),
                    steps: 0,
                },
                None => return Ok(None),
            },
        };
        let event = begun.frame.event;
        while self.step(&mut begun)? {
            if let Some(piece) = next_piece(&mut begun.cutter, &self.file)? {
                items.push(piece);
                self.begun = Some(begun);
                return Ok(Some(event));
            }
        }
        items.push(
            begun
                .cutter
                .finish()
                .map_err(|error| Error::in_file(&self.file, error))?,
        );
        Ok(Some(event))
    }
}
