//! The one place that decides whether a digi is defined and calibrated. Every backend starts here.

use super::{Conditions, Digi, QieBins, SAMPLES, SOI, Sensor};
use crate::{Mode, Slot, Status};

/// A digi's window, with all the conditions that it needs known to exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prepared {
    pub slot: Slot,
    pub sensor: Sensor,
    pub adc: [u8; SAMPLES],
    pub capacitors: [u8; SAMPLES],
}

/// Decodes a digi and finds its channel, or gives the status of a hit that has no values at all.
pub fn prepare(digi: &Digi, conditions: &Conditions, mode: Mode) -> Result<Prepared, Status> {
    let cell = digi.detid.cell().ok_or(Status::INVALID)?;
    let (mut prepared, fault) = decode(digi, mode).ok_or(Status::INVALID)?;
    prepared.slot = conditions.slot(cell).ok_or(Status::NO_CONDITIONS)?;
    let channel = &conditions.channels()[prepared.slot.index()];
    if prepared.sensor == Sensor::Sipm {
        // The codes would run off the QIE8 scale, or the photoelectron count would divide by zero.
        if channel.bins() == QieBins::Qie8 || channel.fc_per_photoelectron == 0.0 {
            return Err(Status::INVALID);
        }
        conditions
            .saturation(channel)
            .ok_or(Status::NO_CONDITIONS)?;
    }
    conditions
        .shape_index(channel)
        .ok_or(Status::NO_CONDITIONS)?;
    fault.map_or(Ok(prepared), Err)
}

/// The window, and what makes it unusable though the digi is defined.
pub(super) fn decode(digi: &Digi, mode: Mode) -> Option<(Prepared, Option<Status>)> {
    let flavor = digi.flavor()?;
    let (header, data) = digi.words.split_first()?;
    let (sensor, samples) = match flavor {
        0 | 1 | 3 => (Sensor::Sipm, data.len()),
        5 => (Sensor::Hpd, 2 * data.len()),
        _ => return None,
    };
    if !matches!(samples, 8 | 10) || data.iter().any(|word| word >> 15 == 1) {
        return None;
    }
    let start = samples - SAMPLES;
    let adc = std::array::from_fn(|s| match sensor {
        Sensor::Sipm => data[start + s] as u8,
        Sensor::Hpd => (data[(start + s) / 2] >> (8 * (s % 2))) as u8 & 0x7f,
    });
    let capacitors = std::array::from_fn(|s| match flavor {
        3 => (data[start + s] >> 10) as u8 & 3,
        _ => ((header >> 8) as usize + start + s) as u8 & 3,
    });
    let window = Prepared {
        slot: Slot(0),
        sensor,
        adc,
        capacitors,
    };
    // After such an error the marks of the sample of interest mean nothing either.
    if mode.is_corrected() && has_readout_error(flavor, *header, data) {
        return Some((window, Some(Status::READOUT_ERROR)));
    }
    let soi_bits = match (sensor, digi.presamples) {
        (Sensor::Sipm, _) => (0..SAMPLES).map(|s| (data[start + s] >> 14 & 1) << s).sum(),
        (Sensor::Hpd, None | Some(8..)) => 0,
        // CMSSW does not shift `presamples` with the window, so it defines no result for these.
        (Sensor::Hpd, _) if start > 0 => return None,
        (Sensor::Hpd, Some(presamples)) => 1 << presamples,
    };
    match soi_bits {
        0 => Some((window, Some(Status::BAD_SOI))),
        _ => (soi_bits == 1 << SOI).then_some((window, None)),
    }
}

/// Only flavour 3 has a link error bit and a capacitor in each word.
fn has_readout_error(flavor: u8, header: u16, data: &[u16]) -> bool {
    const LINK_OR_CAPACITOR_ERROR: u16 = 0b11 << 10;
    const SAMPLE_LINK_ERROR: u16 = 1 << 13;
    let capacitor = |word: u16| word >> 10 & 3;
    let has_faulty_word = || {
        data.iter().any(|word| word & SAMPLE_LINK_ERROR != 0)
            || data
                .windows(2)
                .any(|two| capacitor(two[1]) != (capacitor(two[0]) + 1) % 4)
    };
    header & LINK_OR_CAPACITOR_ERROR != 0 || (flavor == 3 && has_faulty_word())
}
