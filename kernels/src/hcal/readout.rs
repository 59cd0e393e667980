//! The barrel and endcaps of the CMS hadron calorimeter.

use super::types::flavor;
use super::{Conditions, DetId, Digi, Settings};
use crate::lanes::prefetch;
use crate::{
    ConstantChanges, ConstantColumn, Coordinates, Detector, Location, MapPoint, Place, Properties,
    Pulse,
};

#[derive(Clone, Copy, Debug)]
pub struct Readout;

impl Detector for Readout {
    const PROPERTIES: Properties = Properties {
        has_other_channels: true,
        coordinates: Some(&COORDINATES),
        ..Properties::of_channels(locate)
    };

    type Settings = Settings;
    type Conditions = Conditions;
    type Item = Digi;

    fn digis<'a>(
        detids: &[u32],
        words: impl Iterator<Item = &'a [u16]>,
        presamples: Option<u8>,
    ) -> Option<Vec<Digi>> {
        let mut digis = Vec::with_capacity(detids.len());
        for (&detid, words) in detids.iter().zip(words) {
            prefetch(words.as_ptr().wrapping_byte_add(1024));
            let digi = digis.push_mut(Digi {
                detid: DetId(detid),
                presamples: presamples.filter(|_| flavor(words) == Some(5)),
                words: super::Words::new(),
            });
            // A header and eight samples are one copy of a fixed size.
            if words.len() == 1 + super::SAMPLES {
                let room = std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
                digi.words = super::Words::from_buf_and_len(room, words.len());
            } else {
                digi.words.extend_from_slice(words);
            }
        }
        Some(digis)
    }

    #[inline]
    fn place(digi: &Digi) -> Option<Place> {
        Some([digi.detid.0, 0, 0, 0])
    }

    fn constants(conditions: &Conditions) -> Vec<ConstantColumn> {
        super::constants::read(conditions)
    }

    fn with_constants(old: &Conditions, changes: &ConstantChanges) -> Result<Conditions, String> {
        super::constants::change(old, changes)
    }

    fn pulse(digi: &Digi) -> Pulse {
        let data = digi.words.get(1..).unwrap_or_default();
        std::array::from_fn(|sample| match digi.flavor() {
            Some(5) => Some(data.get(sample / 2)? >> (8 * (sample % 2)) & 0x7f),
            _ => Some(data.get(sample)? & 0xff),
        })
    }
}

const COORDINATES: Coordinates = Coordinates {
    columns: &["ieta", "iphi", "depth"],
    sets: &[&["ieta", "iphi", "depth"]],
    subdetectors: &["HB", "HE", "HO", "HF"],
    locate: |detid| {
        let (subdetector, [ieta, iphi, depth]) = DetId(detid).unpack()?;
        Some(Location {
            subdetector: COORDINATES.subdetectors[subdetector as usize - 1],
            values: [Some(ieta), Some(iphi), Some(depth), None, None],
        })
    },
};

fn locate(detid: u32) -> Option<MapPoint> {
    DetId(detid).cell().map(|cell| MapPoint {
        map: format!("Depth {}", cell.depth()),
        axes: [("ieta", -30..30), ("iphi", 0..73)],
        point: (cell.ieta(), cell.iphi()),
    })
}
