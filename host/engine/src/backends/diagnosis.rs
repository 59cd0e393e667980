//! What a fixed-point design went through: its passes, and the flags behind its imprecise results.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pulsegate_hdl::{Columns, Design, Layout, StageKind, StageTiming};
use pulsegate_kernels::design::Job;
use pulsegate_sim::Probe;
use serde_json::{Map, Value, json};

use crate::design::Pipelining;
use crate::{Error, Result};

pub(crate) struct Diagnosis {
    pipelining: Pipelining,
    /// Items by their number of passes.
    passes: BTreeMap<i64, u64>,
    /// Imprecise items, by each flag that they raised.
    flags: BTreeMap<String, u64>,
}

/// The passes that each item took, if the design iterates.
pub(crate) fn passes<'a>(design: &Design, outputs: &'a Columns) -> &'a [i64] {
    let port = design
        .outputs()
        .iter()
        .position(|port| port.name == "passes");
    port.map_or(&[], |port| &outputs[port])
}

impl Diagnosis {
    pub fn new(pipelining: Pipelining) -> Self {
        Self {
            pipelining,
            passes: BTreeMap::new(),
            flags: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, design: &Design, jobs: &[Job], outputs: &[Columns]) -> Result<()> {
        for (job, outputs) in jobs.iter().zip(outputs) {
            for &count in passes(design, outputs).iter().filter(|&&count| count > 0) {
                *self.passes.entry(count).or_default() += 1;
            }
            let Some((port, mask)) = design.counter("imprecise") else {
                continue;
            };
            let is_imprecise = |row: usize| outputs[port][row] & mask != 0;
            if !(0..job.stream.len()).any(is_imprecise) {
                continue;
            }
            let mut raised = BTreeSet::new();
            let probe = Probe::new(design, &job.contents, &job.stream).map_err(Error::stopped)?;
            probe.run(is_imprecise, |moment| {
                let flags = design.flags().iter();
                let own = flags.filter(|flag| design.node(flag.node).stage == moment.stage);
                let flags = own.filter(|flag| moment.value(flag.node) != 0);
                raised.extend(flags.map(|flag| (moment.row, flag.name.as_str())));
            });
            for (_, name) in raised {
                *self.flags.entry(name.to_owned()).or_default() += 1;
            }
        }
        Ok(())
    }

    pub fn summary(&self, design: &Arc<Design>) -> Map<String, Value> {
        let mut summary = Map::new();
        if matches!(design.layout(), Layout::Image { .. }) {
            return summary;
        }
        summary.insert("passes".into(), json!(self.passes));
        summary.insert("saturations".into(), json!(self.flags));
        if let Ok(hardware) = self.pipelining.hardware(design) {
            let most = self.passes.keys().last().copied().unwrap_or(0);
            let cycles = |(stage, timing): (&pulsegate_hdl::Stage, &StageTiming)| match stage.kind {
                StageKind::Iterate(_) => most * i64::from(timing.latency),
                _ => timing.latency.into(),
            };
            let stages = design.stages().iter().zip(hardware.stages());
            let total: i64 = stages.map(cycles).sum();
            summary.insert("datapath_latency_max".into(), total.into());
        }
        summary
    }
}
