//! Cuts a raw file into pieces that can be read alone. It judges nothing: damaged bytes stay with a neighbour,
//! where a reader finds what it would in the whole file.

use pulsegate_kernels::Event;
use serde::{Deserialize, Serialize};

use crate::kind::Kind;
use crate::{InputOptions, Log, Result, Source, cms, tpc};

/// Where a file can be cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "by")]
pub enum Cut {
    /// Between FRD events.
    Event,
    /// Between time frames, which the settings number by their orbits.
    Orbit {
        first_orbit: u32,
        orbits_per_frame: u32,
    },
    /// Nowhere: time counts from the first orbit of whatever is read together.
    File,
}

pub struct Excerpt {
    pub bytes: Vec<u8>,
    /// What its first header says, or its time frame.
    pub event: Option<Event>,
}

/// Those that are `wanted`. `cut` is for bare raw data; a container is cut between its events.
pub fn excerpts(
    mut source: Source,
    cut: Cut,
    options: &InputOptions,
    log: &Log,
    wanted: impl Fn(Option<Event>) -> bool,
) -> Result<Vec<Excerpt>> {
    let mut all = Vec::new();
    let mut take = |event, bytes: Vec<u8>| {
        all.extend(Some(Excerpt { bytes, event }).filter(|_| wanted(event)))
    };
    match (Kind::of(&mut source)?, cut) {
        (Kind::Bare | Kind::Text, Cut::Event) => {
            cms::cut_events(&source.read_to_end()?, |event, bytes| {
                take(event, bytes.into())
            })
        }
        (
            Kind::Bare | Kind::Text,
            Cut::Orbit {
                first_orbit,
                orbits_per_frame,
            },
        ) => {
            // Pages from before the first orbit go with frame 0, where they are counted.
            let since = |orbit: u32| {
                orbit
                    .wrapping_sub(first_orbit)
                    .cast_signed()
                    .max(0)
                    .cast_unsigned()
            };
            for (number, pages) in tpc::cut_frames(&source.read_to_end()?, |orbit| {
                since(orbit) / orbits_per_frame.max(1)
            }) {
                take(Some(Event::numbered(number.into())), pages);
            }
        }
        (Kind::Bare | Kind::Text, Cut::File) if source.peek(1)?.is_empty() => {}
        (Kind::Bare | Kind::Text, Cut::File) => take(None, source.read_to_end()?),
        (Kind::TimeFrames, _) => {
            tpc::excerpts(source, &mut |event, bytes| take(Some(event), bytes))?
        }
        _ => cms::excerpts(source, options, log, &mut |event, bytes| {
            take(Some(event), bytes)
        })?,
    }
    Ok(all)
}
