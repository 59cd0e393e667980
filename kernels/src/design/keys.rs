//! The keys of a design file. They are fixed when the hardware is generated.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::settings::require;
use crate::{KernelSettings, SettingsError};

/// The version of the design files that this release writes.
pub(crate) const DESIGN_FILE_VERSION: u32 = 2;

pub trait DesignParameters: KernelSettings {
    /// The capacity of a design that names none.
    const DEFAULT_CAPACITY: usize;

    /// All but `version`.
    fn keys() -> Vec<Key>;

    /// How many channels the tables hold. Without one, a backend sizes them to the conditions.
    fn capacity(&self) -> Option<usize>;

    fn set_capacity(&mut self, channels: usize) -> Result<(), SettingsError>;

    /// Whether a [`super::SlotMap`] of this design may hold this id.
    fn is_channel(_detid: u32) -> bool {
        false
    }

    /// The defaults on a card, for a kernel that runs on one.
    fn for_card() -> Option<Self> {
        None
    }

    /// Gives the results the form that they have on a card.
    fn put_on_card(&mut self) {}

    fn rows(&self) -> usize {
        self.capacity().unwrap_or(Self::DEFAULT_CAPACITY)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    pub meaning: &'static str,
    /// For a key that trades accuracy for cost: its lowest and highest value, with 0 for `false`.
    pub tuned: Option<[u32; 2]>,
}

/// Declares `Parameters`. Each key has its meaning, type and default, perhaps its limits, and perhaps
/// the values that `tune` tries. `check` judges keys together. `with` has the defaults on a card.
macro_rules! design_keys {
    (
        $(#[doc = $channels:literal] capacity = $usual:expr, at most $most:expr, of $is_channel:expr;)?
        keys {$(
            #[doc = $meaning:literal]
            $key:ident: $type:ty = $default:expr $(, within $limits:expr)? $(, tuned $tuned:expr)?;
        )*}
        $(check $check:expr;)?
        $(with $is_on_card:ident $card:expr;)?
    ) => {
        /// What a design file sets.
        #[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Parameters {
            pub version: u32,
            $(#[doc = $channels] pub capacity: Option<usize>,)?
            $(#[doc = $meaning] pub $key: $type,)*
            $(#[serde(skip)] pub(crate) $is_on_card: bool,)?
        }

        impl Default for Parameters {
            fn default() -> Self {
                Self {
                    version: $crate::design::DESIGN_FILE_VERSION,
                    $(capacity: None.filter(|&channels| channels <= $most),)?
                    $($key: $default,)*
                    $($is_on_card: false,)?
                }
            }
        }

        impl $crate::KernelSettings for Parameters {
            fn validate(&self) -> Result<(), $crate::SettingsError> {
                use $crate::design::{require_version, require_within};
                require_version(self.version)?;
                $(require_within("capacity", self.capacity.unwrap_or($usual), 1..=$most)?;)?
                $($(require_within(stringify!($key), self.$key, $limits)?;)?)*
                $($check(self)?;)?
                Ok(())
            }
        }

        impl $crate::design::DesignParameters for Parameters {
            fn keys() -> Vec<$crate::design::Key> {
                let key = |name, meaning: &'static str, tuned| $crate::design::Key { name, meaning: meaning.trim(), tuned };
                vec![$(key("capacity", $channels, None),)? $(key(stringify!($key), $meaning, None$(.or(Some($tuned)))?),)*]
            }

            $(fn for_card() -> Option<Self> {
                Some($card)
            }

            fn put_on_card(&mut self) {
                self.$is_on_card = true;
            })?

            $crate::design::design_keys!(@capacity $($usual, $is_channel)?);
        }
    };
    (@capacity $usual:expr, $is_channel:expr) => {
        const DEFAULT_CAPACITY: usize = $usual;

        fn capacity(&self) -> Option<usize> {
            self.capacity
        }

        fn set_capacity(&mut self, channels: usize) -> Result<(), $crate::SettingsError> {
            self.capacity = Some(channels);
            $crate::KernelSettings::validate(self)
        }

        fn is_channel(detid: u32) -> bool {
            $is_channel(detid)
        }
    };
    (@capacity) => {
        const DEFAULT_CAPACITY: usize = 0;

        fn capacity(&self) -> Option<usize> {
            Some(0)
        }

        fn set_capacity(&mut self, _: usize) -> Result<(), $crate::SettingsError> {
            Err($crate::SettingsError::new("capacity", "does not apply to a design that holds one readout region"))
        }
    };
}
pub(crate) use design_keys;

pub(crate) fn require_version(version: u32) -> Result<(), SettingsError> {
    let known = 1..=DESIGN_FILE_VERSION;
    let problem =
        format!("is {version}, and this release reads up to version {DESIGN_FILE_VERSION}");
    require(known.contains(&version), "version", problem)
}

/// Those of a ring.
pub(crate) fn require_slots(slots: usize) -> Result<(), SettingsError> {
    require(slots.is_power_of_two(), "slots", "must be a power of two")
}

pub(crate) fn require_within<T: PartialOrd + Display>(
    key: &'static str,
    value: T,
    limits: RangeInclusive<T>,
) -> Result<(), SettingsError> {
    let (low, high) = (limits.start(), limits.end());
    let problem = format!("must be from {low} to {high}, not {value}");
    require(limits.contains(&value), key, problem)
}
