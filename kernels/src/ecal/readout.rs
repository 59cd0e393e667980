//! The CMS electromagnetic calorimeter.

use super::{Conditions, DetId, Input, Settings, Signal};
use crate::synthetic::Recipe;
use crate::{
    ConstantChanges, ConstantColumn, Coordinates, Detector, Location, MapPoint, Place, Properties,
    Pulse,
};

#[derive(Clone, Copy, Debug)]
pub struct Readout;

impl Detector for Readout {
    const PROPERTIES: Properties = Properties {
        needs_time: true,
        takes_hits: true,
        coordinates: Some(&COORDINATES),
        ..Properties::of_channels(locate)
    };

    type Settings = Settings;
    type Conditions = Conditions;
    type Item = Input;

    fn digis<'a>(
        detids: &[u32],
        words: impl Iterator<Item = &'a [u16]>,
        _: Option<u8>,
    ) -> Option<Vec<Input>> {
        let mut inputs = Vec::from_iter(detids.iter().map(|&detid| Input {
            detid: DetId(detid),
            signal: Signal::Digi(super::Samples::new()),
        }));
        for (input, words) in inputs.iter_mut().zip(words) {
            if let Signal::Digi(samples) = &mut input.signal {
                samples.extend_from_slice(words);
            }
        }
        Some(inputs)
    }

    #[inline]
    fn hit(detid: u32, hit: super::UncalibratedHit) -> Option<Input> {
        Some(Input {
            detid: DetId(detid),
            signal: Signal::Hit(hit),
        })
    }

    #[inline]
    fn place(input: &Input) -> Option<Place> {
        Some([input.detid.0, 0, 0, 0])
    }

    fn constants(conditions: &Conditions) -> Vec<ConstantColumn> {
        super::constants::read(conditions)
    }

    fn with_constants(old: &Conditions, changes: &ConstantChanges) -> Result<Conditions, String> {
        super::constants::change(old, changes)
    }

    fn check_recipe(_: &Settings, recipe: &Recipe) -> Result<(), String> {
        match recipe.scenario.pulse_option().filter(|_| recipe.hits) {
            Some(option) => Err(format!("{option} needs digis: --hits have no pulses")),
            None => Ok(()),
        }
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

const COORDINATES: Coordinates = Coordinates {
    columns: &["ieta", "iphi", "ix", "iy", "iz"],
    sets: &[&["ieta", "iphi"], &["ix", "iy", "iz"]],
    subdetectors: &["EB", "EE"],
    locate: |detid| {
        let (subdetector, values) = match DetId(detid).position()?.coordinates() {
            (ieta, iphi, 0) => ("EB", [Some(ieta), Some(iphi), None, None, None]),
            (ix, iy, iz) => ("EE", [None, None, Some(ix), Some(iy), Some(iz)]),
        };
        Some(Location {
            subdetector,
            values,
        })
    },
};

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
