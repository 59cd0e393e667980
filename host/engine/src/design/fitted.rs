//! A kernel's design behind the interface that a design file asks for.

use std::sync::Arc;

use pulsegate_hdl::{Columns, Design, Interface, Port};
use pulsegate_kernels::Status;

use crate::{Log, Result};

pub(crate) struct Fitted {
    /// What hardware and devices run.
    pub design: Arc<Design>,
    /// For each of the kernel's outputs, whether that has it.
    is_kept: Vec<bool>,
}

impl Fitted {
    pub(super) fn new(
        whole: &Arc<Design>,
        interface: &Interface,
    ) -> Result<Self, pulsegate_hdl::Error> {
        let statuses = Status::NAMES.map(|(status, name)| (name, i64::from(status.bits())));
        let is_kept = |port: &Port| !interface.omit.contains(&port.name);
        Ok(Self {
            design: match *interface == Interface::default() {
                true => whole.clone(),
                false => whole.with_interface(interface, &statuses)?.into(),
            },
            is_kept: whole.outputs().iter().map(is_kept).collect(),
        })
    }

    /// The kernel's output columns, with 0 in those that are left out.
    pub fn widen(&self, columns: Columns) -> Columns {
        let (rows, mut given) = (columns[0].len(), columns.into_iter());
        let column = |&is_kept: &bool| match is_kept {
            true if let Some(column) = given.next() => column,
            _ => vec![0; rows],
        };
        self.is_kept.iter().map(column).collect()
    }

    pub fn warn_of_omissions(&self, log: &Log) {
        let omitted = &self.design.interface().omit;
        if !omitted.is_empty() {
            log.warn_once(format_args!(
                "the design leaves out {}, so the results take each of those as 0",
                omitted.join(", ")
            ));
        }
    }
}
