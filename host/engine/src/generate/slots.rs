//! Keeps each channel in the slot that firmware knows it by.

use std::path::Path;
use std::sync::Arc;

use pulsegate_formats::read_settings;
use pulsegate_kernels::design::{DesignParameters, FixedPointKernel};

use crate::design::{DesignFile, Parameters, with_room};
use crate::{Error, Job, Kernel, Result};

/// Pins the channels of these conditions beside those that the design has, and fixes its capacity.
/// `remedy` starts the advice for when they do not fit.
pub(super) fn pin<'a, K: Kernel>(
    job: &Job,
    design: &mut DesignFile<Parameters<K>>,
    sets: impl Iterator<Item = &'a Arc<K::Conditions>>,
    remedy: &str,
) -> Result<()> {
    let mut all = design.channels().clone();
    let pinned = all.channels().count();
    let sets = Vec::from_iter(sets.map(Arc::as_ref));
    sets.iter()
        .for_each(|conditions| all.admit(&K::FixedPoint::detids(conditions)));
    let sized = K::FixedPoint::sized_for(&design.parameters, &sets);
    design.parameters = with_room(&sized, all.rows())?;
    if let Some(capacity) = design.parameters.capacity()
        && all.rows() > capacity
    {
        let new = all.channels().count() - pinned;
        return Err(match pinned {
            0 => Error::refused(format!(
                "the fixed-point design cannot hold the {new} channels of these conditions: its capacity is {capacity}"
            )),
            _ => job.backend_options.design.blame_file(format_args!(
                "{pinned} channels keep their slots, the conditions have {new} more, and the capacity is \
                 {capacity}. {remedy} slots by writing 0 in `channels`"
            )),
        });
    }
    design.channels = Some(all);
    Ok(())
}

/// A warning, if the design file at `path`, which is about to be replaced, has other slots.
pub(super) fn moves<P: DesignParameters>(design: &DesignFile<P>, path: &Path) -> Option<String> {
    // What is no design of this kernel has no slots to lose.
    let read = || read_settings::<DesignFile<P>>(Some(path), &[]).ok();
    let earlier = path.is_file().then(read)??;
    let now = design.channels().detids();
    let has_moved = |&(detid, slot): &(u32, u32)| now.get(slot as usize) != Some(&detid);
    let moved = earlier.channels().channels().filter(has_moved).count();
    (moved > 0).then(|| {
        format!(
            "{moved} channel(s) no longer have the slots that {} gave them; only the file that \
             --design names keeps its slots",
            path.display()
        )
    })
}
