//! A container's events, each as bytes that can be read alone.

use pulsegate_kernels::Event;

use crate::kind::Kind;
use crate::{InputOptions, Log, Result, Source, cms, tpc};

/// False, with nothing taken, for bare FRD events or pages and for text.
pub fn excerpts(
    mut source: Source,
    options: &InputOptions,
    log: &Log,
    mut take: impl FnMut(Event, Vec<u8>),
) -> Result<bool> {
    match Kind::of(&mut source)? {
        Kind::Bare | Kind::Text => return Ok(false),
        Kind::TimeFrames => tpc::excerpts(source, &mut take)?,
        _ => cms::excerpts(source, options, log, &mut take)?,
    }
    Ok(true)
}
