//! What a block's Verilog module is called, and what its header says.

use std::panic::Location;

use rust_hdl_core::prelude::*;

use crate::hardware::modules::source_line;

/// A block without this field is written into its parent's module.
#[derive(Default)]
pub(crate) struct Title(String);

impl Title {
    #[track_caller]
    pub fn new(module: &str, sentence: &str) -> Self {
        let source = source_line(Location::caller().file());
        Self(format!("{module}\n{sentence}\n{source}"))
    }
}

impl Logic for Title {
    fn update(&mut self) {}
}

impl Block for Title {
    fn connect_all(&mut self) {}

    fn update_all(&mut self) {}

    fn has_changed(&self) -> bool {
        false
    }

    /// A namespace's name is the only free text that a probe is shown.
    fn accept(&self, _: &str, probe: &mut dyn Probe) {
        probe.visit_start_namespace(&self.0, self);
    }
}
