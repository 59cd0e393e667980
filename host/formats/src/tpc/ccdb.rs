//! A map of the pads as it is downloaded from CCDB, ALICE's conditions database.

use nom::Parser;
use nom::bytes::complete::{tag, take};
use nom::combinator::verify;
use nom::multi::{count, length_data};
use nom::number::complete::be_u32;
use pulsegate_kernels::tpc::{PADS_PER_SECTOR, Pad, SECTORS};

use crate::Result;
use crate::root::{Parsed, RootFile, record};
use crate::text::excerpt;

const CLASS: &str = "o2::tpc::CalDet<float>";
const PATH: &str = "PadGainFull";
const INNER_PADS: usize = 5280;

/// Every sector's inner chamber, and then every outer one.
fn chambers(object: &[u8]) -> Parsed<'_, [Vec<&[u8]>; 2]> {
    let (_, (_, vector)) = (record, record).parse(record(object)?.1)?;
    let (_, (.., arrays)) = (take(6_u8), tag(&[0, 0, 0, 72][..]), record, record).parse(vector)?;
    let arrays_of = |pads: usize| {
        let bytes = verify(be_u32, move |&length| length as usize == pads).map(|length| 4 * length);
        count(length_data(bytes), SECTORS)
    };
    (
        arrays_of(INNER_PADS),
        arrays_of(PADS_PER_SECTOR - INNER_PADS),
    )
        .map(Into::into)
        .parse(arrays)
}

/// Each pad's measured gain. Every download is named `snapshot.root`, so unless its path says what it is, the
/// query that it records must. `None` for a ROOT file that is no download.
pub(super) fn read_gains(file: &RootFile) -> Result<Option<Vec<(Pad, f32)>>> {
    let mut keys = Vec::new();
    let is_wanted = |name: &str| ["ccdb_object", "ccdb_query"].contains(&name);
    file.scan(|key| keys.extend(is_wanted(&key.name).then_some(key)))?;
    let find = |name| keys.iter().rfind(|key| key.name == name);
    let Some(key) = find("ccdb_object") else {
        return Ok(None);
    };
    if key.class != CLASS {
        return Err(file.file.error(format!(
            "holds a {}, and a gain map is a `{CLASS}`",
            excerpt(&key.class)
        )));
    }
    if let Some(query) = find("ccdb_query").filter(|_| !file.name().contains(PATH))
        && memchr::memmem::find(&file.object(query)?, PATH.as_bytes()).is_none()
    {
        return Err(file
            .file
            .error(format!("was not downloaded from TPC/Calib/{PATH}")));
    }
    let object = file.object(key)?;
    let (_, [inner, outer]) =
        chambers(&object).map_err(|_| file.damaged(key, "it is no map of 72 chambers"))?;
    let of_sector = |sector: usize| {
        let values = inner[sector]
            .as_chunks()
            .0
            .iter()
            .chain(outer[sector].as_chunks().0);
        Pad::in_sector(sector).zip(values.map(|&bytes| f32::from_be_bytes(bytes)))
    };
    Ok(Some((0..SECTORS).flat_map(of_sector).collect()))
}
