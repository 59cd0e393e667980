//! What a backend has made of the conditions that it was given.

use std::sync::{Arc, Weak};

use pulsegate_formats::Recent;

use crate::{Error, Result};

/// The most sets that stay prepared.
const SETS: u64 = 64;

/// It keeps no conditions alive, and their address is not used again while it lasts.
struct Identity<C>(Weak<C>);

impl<C> PartialEq for Identity<C> {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

/// Holds one set, until events go back to an earlier one.
pub(crate) struct Prepared<C, T>(Recent<Identity<C>, T>);

impl<C, T> Default for Prepared<C, T> {
    fn default() -> Self {
        Self(Recent::growing(1, SETS))
    }
}

impl<C, T> Prepared<C, T> {
    /// Makes these the current conditions. After a failure the earlier ones stay so.
    pub fn load(&mut self, conditions: &Arc<C>, prepare: impl FnOnce() -> Result<T>) -> Result<&T> {
        let identity = Identity(Arc::downgrade(conditions));
        if self.0.get(&identity).is_none() {
            self.0.insert(identity, prepare()?, 1);
        }
        self.current()
    }

    pub fn current(&self) -> Result<&T> {
        self.0
            .latest()
            .ok_or_else(|| Error::refused("no conditions are loaded"))
    }
}
