//! Tells CMS's files apart, and opens them.

use super::container::Container;
use super::frd::FrdReader;
use super::handed::OneEvent;
use super::streamer::Streamer;
use super::{edm, local_run};
use crate::kind::Kind;
use crate::root::{RootFile, Scan};
use crate::{Error, InputOptions, Log, Result, Source};

pub(crate) enum Opened<T> {
    Events(T),
    /// The source is no raw data, and is as it was.
    Table(Box<Source>),
}

pub(super) fn open(
    mut source: Source,
    options: &InputOptions,
    log: &Log,
) -> Result<Opened<Box<dyn Container>>> {
    if let handed @ Some(_) = source.take_handed() {
        return Ok(events(OneEvent { source, handed }));
    }
    let (kind, collection) = (Kind::of(&mut source)?, options.collection.as_deref());
    let name = source.name().to_owned();
    let mut has_collections = false;
    let opened = match kind {
        Kind::Text | Kind::Parquet => Opened::Table(Box::new(source)),
        Kind::Bare => events(FrdReader::open(source, log)?),
        Kind::Streamer => {
            has_collections = true;
            events(Streamer::open(source, collection, log)?)
        }
        Kind::TimeFrames => {
            let cause = "holds ALICE's time frames, which are for tpc";
            return Err(Error::in_file(name, cause));
        }
        Kind::Root => {
            let file = RootFile::open(source.seekable()?)?;
            let (edm, chunks, scan) = index(&file)?;
            has_collections = edm.is_edm();
            if edm.is_edm() {
                events(edm.open(file, scan, collection, source.part(), log)?)
            } else if chunks.is_local_run() {
                events(chunks.open(file, scan, source.part(), log)?)
            } else {
                Opened::Table(Box::new(source))
            }
        }
    };
    if collection.is_some() && !has_collections {
        let cause = "--collection is for EDM and streamer files, and this is neither";
        return Err(Error::in_file(name, cause));
    }
    Ok(opened)
}

fn events(container: impl Container + 'static) -> Opened<Box<dyn Container>> {
    Opened::Events(Box::new(container))
}

fn index(file: &RootFile) -> Result<(edm::Index, local_run::Index, Scan)> {
    let (mut events, mut chunks) = (edm::Index::default(), local_run::Index::default());
    let scan = file.scan(|key| {
        events.note(&key);
        chunks.note(&key);
    })?;
    Ok((events, chunks, scan))
}

/// Whether a ROOT file is CMSSW's, or that of a local run.
pub(crate) fn is_raw_root(source: &mut Source) -> Result<bool> {
    let (events, chunks, _) = index(&RootFile::open(source.seekable()?)?)?;
    Ok(events.is_edm() || chunks.is_local_run())
}
