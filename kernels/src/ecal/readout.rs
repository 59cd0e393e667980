//! The CMS electromagnetic calorimeter.

use super::{Conditions, DetId, Input, Settings, Signal};
use crate::{Detector, MapPoint, Place, Properties, Pulse};

#[derive(Clone, Copy, Debug)]
pub struct Readout;

impl Detector for Readout {
    const PROPERTIES: Properties = Properties {
        needs_time: true,
        takes_hits: true,
        ..Properties::of_channels(locate)
    };

    type Settings = Settings;
    type Conditions = Conditions;
    type Item = Input;

    #[inline]
    fn digi(detid: u32, words: &[u16], _: Option<u8>) -> Option<Input> {
        Some(Input {
            detid: DetId(detid),
            signal: Signal::Digi(super::Samples::from_slice(words)),
        })
    }

    #[inline]
    fn hit(detid: u32, hit: super::UncalibratedHit) -> Option<Input> {
        Some(Input {
            detid: DetId(detid),
            signal: Signal::Hit(hit),
        })
    }

    fn place(input: &Input) -> Option<Place> {
        Some([input.detid.0, 0, 0, 0])
    }

    fn pulse(input: &Input) -> Pulse {
        match &input.signal {
            Signal::Digi(samples) => {
                std::array::from_fn(|sample| Some(samples.get(sample)? & 0xfff))
            }
            _ => Pulse::default(),
        }
    }
}

fn locate(detid: u32) -> Option<MapPoint> {
    Some(match DetId(detid).position()?.coordinates() {
        (ieta, iphi, 0) => MapPoint {
            map: "Barrel".into(),
            axes: [("iphi", 0..361), ("ieta", -86..86)],
            point: (iphi, ieta),
        },
        (ix, iy, side) => MapPoint {
            map: format!("Endcap {side:+}"),
            axes: [("ix", 0..101), ("iy", 0..101)],
            point: (ix, iy),
        },
    })
}
