//! Channel status codes and result flags, by CMSSW's names.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::find_name;
use crate::settings::deserialize_name;

/// Status codes that are defined: 0 to 15.
pub const STATUS_CODES: usize = 16;

const CODE_NAMES: [&str; STATUS_CODES] = [
    "kOk",
    "kDAC",
    "kNoLaser",
    "kNoisy",
    "kNNoisy",
    "kNNNoisy",
    "kNNNNoisy",
    "kNNNNNoisy",
    "kFixedG6",
    "kFixedG1",
    "kFixedG0",
    "kNonRespondingIsolated",
    "kDeadVFE",
    "kDeadFE",
    "kNoDataNoTP",
    "15",
];

const FLAG_NAMES: [&str; 19] = [
    "kGood",
    "kPoorReco",
    "kOutOfTime",
    "kFaultyHardware",
    "kNoisy",
    "kPoorCalib",
    "kSaturated",
    "kLeadingEdgeRecovered",
    "kNeighboursRecovered",
    "kTowerRecovered",
    "kDead",
    "kKilled",
    "kTPSaturated",
    "kL1SpikeFlag",
    "kWeird",
    "kDiWeird",
    "kHasSwitchToGain6",
    "kHasSwitchToGain1",
    "kUnknown",
];

/// A crystal's state in the conditions. In settings it is given by name or by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StatusCode(pub(super) u8);

impl StatusCode {
    pub fn new(number: u8) -> Option<Self> {
        (usize::from(number) < STATUS_CODES).then_some(Self(number))
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn name(self) -> &'static str {
        CODE_NAMES[self.index()]
    }
}

/// A bit of a hit's `flag_bits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecoFlag(u8);

impl RecoFlag {
    pub const GOOD: Self = Self(0);
    pub const POOR_RECO: Self = Self(1);
    pub const OUT_OF_TIME: Self = Self(2);
    pub const NOISY: Self = Self(4);
    pub const POOR_CALIB: Self = Self(5);
    pub const SATURATED: Self = Self(6);
    pub const LEADING_EDGE_RECOVERED: Self = Self(7);
    pub const NEIGHBOURS_RECOVERED: Self = Self(8);
    pub const TOWER_RECOVERED: Self = Self(9);
    pub const DEAD: Self = Self(10);
    pub const HAS_SWITCH_TO_GAIN6: Self = Self(16);
    pub const HAS_SWITCH_TO_GAIN1: Self = Self(17);

    /// The flag that each of an uncalibrated hit's bits 0 to 5 becomes.
    pub const FROM_INPUT: [Self; 6] = [
        Self::POOR_RECO,
        Self::SATURATED,
        Self::OUT_OF_TIME,
        Self::LEADING_EDGE_RECOVERED,
        Self::HAS_SWITCH_TO_GAIN6,
        Self::HAS_SWITCH_TO_GAIN1,
    ];

    pub const fn bit(self) -> u32 {
        self.0 as u32
    }

    pub fn mask(self) -> u32 {
        1 << self.0
    }
}

impl Serialize for StatusCode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for StatusCode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(
            untagged,
            expecting = "expected a status code's name, or its number from 0 to 15"
        )]
        enum Spelling {
            Number(u8),
            Name(String),
        }
        match Spelling::deserialize(deserializer)? {
            Spelling::Number(number) => {
                Self::new(number).ok_or_else(|| format!("status code {number} is above 15"))
            }
            Spelling::Name(name) => {
                find_name("status code", &name, &CODE_NAMES).map(|n| Self(n as u8))
            }
        }
        .map_err(de::Error::custom)
    }
}

impl Serialize for RecoFlag {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(FLAG_NAMES[usize::from(self.0)])
    }
}

impl<'de> Deserialize<'de> for RecoFlag {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_name(deserializer, "flag", &FLAG_NAMES).map(|bit| Self(bit as u8))
    }
}
