//! What a crystal's conditions consist of.

use pulsegate_kernels::ecal::Position;

use crate::Result;
use crate::ecal::inputs::read_detid;
use crate::text::Table;

/// Up to three numbers. The whole numbers among them are small enough to be exact.
pub(super) type Values = [f32; 3];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Quantity {
    Intercalib,
    TimeCalib,
    Status,
    Laser,
    LaserRef,
    LaserAlpha,
    Linear,
    Pedestals,
    /// The pedestals' RMS, which only the multifit reads.
    Noise,
    GainRatios,
    WeightGroup,
}

use Quantity::*;

pub(super) const FILES: [(&str, &[Quantity]); 2] = [
    (
        "crystals.csv",
        &[
            Intercalib, TimeCalib, Status, Laser, LaserRef, LaserAlpha, Linear,
        ],
    ),
    ("frontend.csv", &[Pedestals, GainRatios, WeightGroup]),
];

impl Quantity {
    pub fn columns(self) -> &'static [&'static str] {
        match self {
            Intercalib => &["intercalib"],
            TimeCalib => &["time_calib"],
            Status => &["channel_status"],
            Laser => &["laser_p1", "laser_p2", "laser_p3"],
            LaserRef => &["laser_ref"],
            LaserAlpha => &["laser_alpha"],
            Linear => &["linear_p1", "linear_p2", "linear_p3"],
            Pedestals => &["mean_x12", "mean_x6", "mean_x1"],
            Noise => &super::pulses::RMS,
            GainRatios => &["gain12_over6", "gain6_over1"],
            WeightGroup => &["weight_group"],
        }
    }

    pub fn read(self, row: &Table, columns: impl IntoIterator<Item = usize>) -> Result<Values> {
        let mut values = Values::default();
        for (value, column) in values.iter_mut().zip(columns) {
            *value = match self {
                Status | WeightGroup => row.integer::<u16>(column)?.into(),
                Noise if row.finite::<f32>(column)? < 0.0 => {
                    return Err(row.field_error(column, "is an RMS, and cannot be negative"));
                }
                _ => row.finite(column)?,
            };
        }
        Ok(values)
    }
}

pub(in crate::ecal) fn read_position(row: &Table, column: usize) -> Result<Position> {
    let position = read_detid(row, column)?.position();
    position.ok_or_else(|| row.field_error(column, "is not a crystal"))
}
