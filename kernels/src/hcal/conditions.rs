//! Calibration constants, by channel.

use std::collections::BTreeMap;

use super::{CAPACITORS, Cell, PulseShape, QieBins, QieCoder, Sensor, Settings};
use crate::conditions::{SlotTable, require_finite};
use crate::{ConditionsError, Mode, Slot};

/// Pedestals in fC, by capacitor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pedestals {
    pub means: [f32; CAPACITORS],
    /// Standard deviations.
    pub widths: [f32; CAPACITORS],
}

/// A SiPM type's correction for pixel saturation: `c1 + c2 n + c3 n²` at `n` photoelectrons.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Saturation {
    pub c1: f32,
    pub c2: f32,
    pub c3: f32,
}

/// All that is known of one channel.
#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    pub cell: Cell,
    /// 0 QIE8, 1 QIE10, 2 QIE11.
    pub qie_type: u8,
    pub coder: QieCoder,
    pub pedestals: Pedestals,
    /// With the SiPM's dark current.
    pub effective_pedestals: Pedestals,
    /// GeV per fC, by capacitor.
    pub gains: [f32; CAPACITORS],
    pub response_correction: f32,
    pub sipm_type: i32,
    pub fc_per_photoelectron: f32,
    /// Between neighbouring samples.
    pub noise_correlation: f32,
    /// The `ChannelQuality` word.
    pub quality: u32,
    /// The length of the method 0 sum.
    pub samples_to_add: u32,
    pub shape_id: u16,
}

impl Channel {
    pub fn bins(&self) -> QieBins {
        QieBins::of_type(self.qie_type)
    }

    /// Whether the quality word forbids the fit. CMSSW's portable code only compares the whole word.
    pub(crate) fn is_bad(&self, mode: Mode) -> bool {
        const OFF_MASKED_OR_DEAD: u32 = 1 | 1 << 1 | 1 << 5;
        self.quality >= 0x8002 || (mode.is_corrected() && self.quality & OFF_MASKED_OR_DEAD != 0)
    }

    /// The pedestals that the fit subtracts and takes its noise from.
    pub(crate) fn fit_pedestals(&self, sensor: Sensor, settings: &Settings) -> &Pedestals {
        if sensor == Sensor::Sipm && settings.use_effective_pedestals {
            &self.effective_pedestals
        } else {
            &self.pedestals
        }
    }

    fn validate(&self) -> Result<(), ConditionsError> {
        let slopes = self.coder.slopes.as_flattened();
        if slopes.contains(&0.0) {
            return Err(ConditionsError::new(self.cell, "a QIE slope is 0"));
        }
        require_finite(
            self.cell,
            &[
                ("a QIE offset", self.coder.offsets.as_flattened()),
                ("a QIE slope", slopes),
                ("a pedestal", &self.pedestals.means),
                ("a pedestal width", &self.pedestals.widths),
                ("an effective pedestal", &self.effective_pedestals.means),
                (
                    "an effective pedestal width",
                    &self.effective_pedestals.widths,
                ),
                ("a gain", &self.gains),
                ("the response correction", &[self.response_correction]),
                ("the charge per photoelectron", &[self.fc_per_photoelectron]),
                ("the noise correlation", &[self.noise_correlation]),
            ],
        )
    }
}

/// A checked set of channels, with the SiPM types and pulse shapes that they refer to.
#[derive(Clone, Debug, PartialEq)]
pub struct Conditions {
    channels: Vec<Channel>,
    slots: SlotTable,
    sipm_types: BTreeMap<i32, Saturation>,
    shapes: Vec<PulseShape>,
}

impl Conditions {
    /// Refuses a channel or shape given twice, a zero slope, and any number that is not finite.
    pub fn new(
        mut channels: Vec<Channel>,
        sipm_types: BTreeMap<i32, Saturation>,
        mut shapes: Vec<PulseShape>,
    ) -> Result<Self, ConditionsError> {
        channels.sort_by_key(|channel| channel.cell.detid());
        let mut slots = SlotTable::new(Cell::DENSE_SIZE);
        for (slot, channel) in channels.iter().enumerate() {
            channel.validate()?;
            if !slots.insert(channel.cell.dense_index(), slot) {
                return Err(ConditionsError::new(channel.cell, "is given twice"));
            }
        }
        for (number, &Saturation { c1, c2, c3 }) in &sipm_types {
            require_finite(
                format!("SiPM type {number}"),
                &[("a coefficient", &[c1, c2, c3])],
            )?;
        }
        shapes.sort_by_key(|shape| shape.id);
        for (position, shape) in shapes.iter().enumerate() {
            let subject = format!("pulse shape {}", shape.id);
            require_finite(&subject, &[("a bin", &shape.bins)])?;
            if position > 0 && shapes[position - 1].id == shape.id {
                return Err(ConditionsError::new(subject, "is given twice"));
            }
        }
        Ok(Self {
            channels,
            slots,
            sipm_types,
            shapes,
        })
    }

    /// By slot.
    pub fn channels(&self) -> &[Channel] {
        &self.channels
    }

    pub(crate) fn slot(&self, cell: Cell) -> Option<Slot> {
        self.slots.get(cell.dense_index())
    }

    pub fn sipm_types(&self) -> &BTreeMap<i32, Saturation> {
        &self.sipm_types
    }

    /// In ascending order of id. Some may be unused.
    pub fn shapes(&self) -> &[PulseShape] {
        &self.shapes
    }

    /// The correction for the channel's SiPM type, if that type is known.
    pub(crate) fn saturation(&self, channel: &Channel) -> Option<Saturation> {
        self.sipm_types
            .get(&channel.sipm_type)
            .copied()
            .filter(|_| channel.sipm_type > 0)
    }

    /// The position of the channel's shape in [`Self::shapes`], if that shape is known.
    pub fn shape_index(&self, channel: &Channel) -> Option<usize> {
        self.shapes
            .iter()
            .position(|shape| shape.id == channel.shape_id && shape.id != 0)
    }
}
