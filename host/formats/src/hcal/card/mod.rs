//! HCAL's raw events as a card takes them: cut into fragments, and neither checked nor unpacked.

mod answers;

use std::convert::Infallible;
use std::num::NonZeroU64;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use answers::{Answer, CardHit, Collector};
use pulsegate_kernels::hcal::card::Wiring;
use pulsegate_kernels::hcal::card::protocol::{BEAT_BYTES, DIGI_BYTES, MOST_WORDS, push_fragment};
use pulsegate_kernels::hcal::{Conditions, Digi, Readout, Settings};
use pulsegate_kernels::{Detector, Event, Properties};

use super::channels::Channels;
use super::electronics::ElectronicsMap;
use super::unpack::Unpacker;
use crate::cms::{CutEvent, EventFacts, Opened, Piece, RawEvents, Verifier};
use crate::conditions::{Catalogue, Role, Tables};
use crate::log::Place;
use crate::{
    Calendar, Contents, Error, EventReader, Field, Files, Folder, InputOptions, Layout, Log,
    Opener, Packer, Result, Survey, TableWriter,
};

/// HCAL, with a whole event's fragments for an item.
#[derive(Clone, Copy, Debug)]
pub struct CardReadout;

/// An event's HCAL fragments.
#[derive(Clone)]
pub struct Fragments(Arc<Stored>);

struct Stored {
    packets: Vec<u8>,
    /// Each with its FED, its bytes among the packets, and its offset in the event.
    pieces: Vec<(Option<u16>, Range<usize>, usize)>,
    facts: EventFacts,
    file: String,
    place: Place<'static>,
    /// `None` if no piece needs one.
    map: Option<Arc<ElectronicsMap>>,
}

impl Fragments {
    fn new(cut: CutEvent, map: Option<Arc<ElectronicsMap>>) -> Result<Self> {
        let room = cut
            .own
            .iter()
            .map(|piece| piece.bytes.len() + 2 * BEAT_BYTES);
        let (mut packets, mut pieces) = (Vec::with_capacity(room.sum()), Vec::new());
        for piece in &cut.own {
            if piece.words().len() > MOST_WORDS {
                let cause = format!("a card takes fragments of at most {MOST_WORDS} words");
                return Err(Error::in_file(cut.place, cause));
            }
            let start = packets.len() + BEAT_BYTES;
            push_fragment(
                &mut packets,
                piece.words().as_flattened(),
                cut.facts.may_be_unsealed(piece),
            );
            // Of a piece that ends inside a word only the length counts, so the rest may be any bytes.
            pieces.push((piece.fed, start..start + piece.bytes.len(), piece.offset));
        }
        packets.extend([0; 8]);
        let (file, place) = (
            cut.place.file.to_owned(),
            Place {
                file: "",
                ..cut.place
            },
        );
        Ok(Self(Arc::new(Stored {
            packets,
            pieces,
            facts: cut.facts,
            file,
            place,
            map,
        })))
    }

    /// What a card is sent.
    pub fn packets(&self) -> &[u8] {
        &self.0.packets[..self.0.packets.len() - 8]
    }

    /// The electronics map that a card must hold for it.
    pub fn wiring(&self) -> Option<&Arc<Wiring>> {
        self.0.map.as_ref().map(|map| &map.wiring)
    }

    fn cut(&self) -> CutEvent<'_> {
        let (own, file) = (&*self.0, &self.0.file);
        let piece = |(fed, bytes, offset): &(_, Range<usize>, _)| Piece {
            fed: *fed,
            bytes: &own.packets[bytes.clone()],
            offset: *offset,
        };
        CutEvent {
            facts: own.facts,
            own: own.pieces.iter().map(piece).collect(),
            place: Place { file, ..own.place },
        }
    }

    /// What the host's own parser makes of it: the digis, and the losses for [`Log::absorb`].
    pub fn unpack(&self) -> (Vec<Digi>, Log) {
        let (cut, log, map) = (self.cut(), Log::deferred(), self.0.map.as_deref());
        let (mut verifier, mut channels, mut digis) =
            (Verifier::default(), Channels::default(), Vec::new());
        let crcs_hold = Vec::from_iter(cut.own.iter().map(|piece| verifier.crc_holds(piece)));
        let Ok(()) = cut.judge::<Infallible>(&crcs_hold, &log, |_, fragment, place| {
            map.inspect(|map| channels.add(map, fragment, place, &log));
            Ok(())
        });
        map.inspect(|map| channels.finish(map, &mut digis));
        (digis, log)
    }
}

struct Cutter(RawEvents<Unpacker>);

impl EventReader<Fragments> for Cutter {
    fn contents(&self) -> Contents {
        self.0.contents()
    }

    fn survey(&mut self, part_bytes: NonZeroU64) -> Result<Survey> {
        self.0.survey(part_bytes)
    }

    fn read_event(&mut self, items: &mut Vec<Fragments>) -> Result<Option<Event>> {
        self.0.cut_next(|unpacker, _, cut, _| {
            let needs_map = cut.own.iter().any(|piece| piece.fed.is_some());
            let map = needs_map.then(|| unpacker.map()).transpose()?;
            items.push(Fragments::new(cut, map)?);
            Ok(())
        })
    }
}

impl Detector for CardReadout {
    const PROPERTIES: Properties = Properties {
        has_other_channels: false,
        ..Readout::PROPERTIES
    };

    type Settings = Settings;
    type Conditions = Conditions;
    type Item = Fragments;

    /// As many digis as would fill it.
    fn size(event: &Fragments) -> usize {
        event.packets().len() / DIGI_BYTES
    }

    fn place(_: &Fragments) -> Option<pulsegate_kernels::Place> {
        None
    }
}

impl Files for CardReadout {
    const TABLES: &Tables = Readout::TABLES;

    fn opener(folder: &Folder, _: &Settings, options: &InputOptions) -> Result<Opener<Fragments>> {
        let maps = Catalogue::open(folder, Role::Map, ElectronicsMap::read)?;
        let (options, log) = (options.clone(), folder.log().clone());
        Ok(Box::new(move |source| {
            let log = source.log_or(&log);
            let unpacker = Unpacker::new(maps.clone(), false, &log);
            match RawEvents::open(source, unpacker, &options, &log)? {
                Opened::Events(events) => Ok(Box::new(Cutter(events))),
                Opened::Table(source) => Err(Error::in_file(
                    source.name(),
                    "is a table, and a card takes raw data; --backend fixed gives the card's hits for digis",
                )),
            }
        }))
    }

    fn calendar(
        folder: &Folder,
        settings: &Settings,
        contents: Contents,
    ) -> Result<Calendar<Conditions>> {
        Readout::calendar(folder, settings, contents)
    }

    fn item_columns(layout: Layout) -> Vec<Field> {
        Readout::item_columns(layout)
    }

    fn write_item(table: &mut TableWriter, event: &Event, item: &Fragments) -> Result<()> {
        item.unpack()
            .0
            .iter()
            .try_for_each(|digi| Readout::write_item(table, event, digi))
    }

    fn write_conditions(conditions: &Conditions, folder: &Path) -> Result<()> {
        Readout::write_conditions(conditions, folder)
    }

    fn packer(_: &Settings, _: &Conditions) -> Result<Box<dyn Packer<Fragments>>> {
        Err(Error::refused("a card's events are raw already"))
    }
}

/// Turns digis of these conditions' channels into fragments, under an electronics map of its own invention.
pub fn packer(
    conditions: &Conditions,
) -> impl FnMut(&Event, &mut [Digi]) -> Result<Fragments> + use<> {
    let packer = super::pack::HcalPacker::new(conditions);
    let map = Arc::new(ElectronicsMap::of(packer.wiring()));
    move |event, digis| {
        let bytes = packer.fragments(event, digis)?;
        Fragments::new(CutEvent::intact(&bytes), Some(map.clone()))
    }
}

/// The electronics map that holds for this event.
pub fn wiring(folder: &Folder, event: &Event) -> Result<Arc<Wiring>> {
    let maps = Catalogue::open(folder, Role::Map, ElectronicsMap::read)?;
    Ok(maps.covering_or_base(event)?.wiring.clone())
}
