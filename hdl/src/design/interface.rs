//! What a firmware project may ask of any design's ports and registers.

use super::address_map::{MAX_COUNTERS, counters};
use super::{Counter, Design, Layout, Verdict};
use crate::graph::remove_unused;
use crate::{Error, Format};

/// The default changes nothing. The fields have the names of a design file's keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interface {
    /// The bits of TUSER that travel with each beat.
    pub tuser_bits: u32,
    /// A result's TUSER also names the bank of tables that made it.
    pub tuser_bank: bool,
    /// The outputs that are left out.
    pub omit: Vec<String>,
    /// The streams have no TREADY, and every result comes after the same time.
    pub never_stall: bool,
    /// That time, in cycles. By default it leaves room for a swap.
    pub latency: Option<u32>,
    /// Counters of stalls and of the results' kinds, and a checksum of the tables.
    pub monitoring: bool,
}

impl Interface {
    pub const MOST_TUSER_BITS: u32 = 4096;

    /// Whether the top module has other ports than the usual ones.
    pub(crate) fn changes_ports(&self) -> bool {
        self.tuser_bits > 0 || self.tuser_bank || self.never_stall
    }

    /// Of `m_axis_tuser`: the user's bits, then the bank, then the mark of an overrun.
    pub(crate) fn result_user_bits(&self) -> u32 {
        self.tuser_bits + u32::from(self.tuser_bank) + u32::from(self.never_stall)
    }
}

impl Design {
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// The same design behind this interface, with the same tables at the same addresses. `statuses`
    /// names the bits of an output `status`, with 0 for a result that has none.
    pub fn with_interface(
        &self,
        interface: &Interface,
        statuses: &[(&str, i64)],
    ) -> Result<Self, Error> {
        self.check_interface(interface).map_err(Error::Hardware)?;
        let mut design = self.clone();
        (design.interface, design.hash) = (interface.clone(), Default::default());
        design.omit(&interface.omit);
        if interface.monitoring {
            design.count_kinds(statuses);
        }
        if counters(&design).count() > MAX_COUNTERS {
            let name = &design.name;
            return Err(Error::Hardware(format!(
                "the register map of {name} has no room for so many counters"
            )));
        }
        Ok(design)
    }

    fn check_interface(&self, interface: &Interface) -> Result<(), String> {
        let names = Vec::from_iter(self.outputs.iter().map(|port| port.name.as_str()));
        let is_omitted = |name: &&str| interface.omit.iter().any(|other| other == name);
        let is_stray = |name: &&String| !names.contains(&name.as_str());
        if let Some(stray) = interface.omit.iter().find(is_stray) {
            let (stray, names) = (stray.escape_debug(), names.join(", "));
            return Err(format!(
                "`omit` names `{stray}`, and the output fields are {names}"
            ));
        }
        let holds_back = |screen: super::Screen| screen.verdict == Verdict::SameFrame;
        let cause = match interface.never_stall {
            _ if names.iter().all(is_omitted) => "`omit` leaves no output field",
            _ if interface.tuser_bits > Interface::MOST_TUSER_BITS => {
                let (most, bits) = (Interface::MOST_TUSER_BITS, interface.tuser_bits);
                return Err(format!("`tuser_bits` must be from 0 to {most}, not {bits}"));
            }
            false if interface.latency.is_some() => "`latency` needs `never_stall = true`",
            true if self.stages.iter().any(|stage| stage.body().is_some()) => {
                "`never_stall` is not for a fit, whose time depends on its data"
            }
            true if self.sparse.is_some() => {
                "`never_stall` is not for a list of results such as clusters, whose length depends on the data"
            }
            true if self.screen.is_some_and(holds_back) => {
                "`never_stall` is not for a design that holds frames back; set `noisy_pads` to \"previous\" or \"mask\""
            }
            _ => return Ok(()),
        };
        Err(cause.into())
    }

    fn omit(&mut self, names: &[String]) {
        for port in (0..self.outputs.len()).rev() {
            if names.contains(&self.outputs[port].name) {
                self.outputs.remove(port);
                self.results.remove(port);
                self.counters.retain(|counter| counter.port != port);
                for counter in &mut self.counters {
                    counter.port -= usize::from(counter.port > port);
                }
            }
        }
        remove_unused(self);
    }

    /// Counts each status; or in an image, which has none, the cells in which each flag is set.
    fn count_kinds(&mut self, statuses: &[(&str, i64)]) {
        let is_image = matches!(self.layout, Layout::Image { .. });
        for (port, own) in self.outputs.iter().enumerate() {
            let kinds = match own.name.as_str() {
                "status" => statuses.to_vec(),
                name if is_image && own.format == Format::BIT => vec![(name, 1)],
                _ => Vec::new(),
            };
            for (name, mask) in kinds {
                if self.counters.iter().all(|counter| counter.name != name) {
                    self.counters.push(Counter {
                        name: name.into(),
                        description: format!("Results with `{name}`"),
                        port,
                        mask,
                    });
                }
            }
        }
    }
}
