//! The range that each named signal takes on real input, beside the range that is proven.

use pulsegate_hdl::{Contents, Design, Error, Node, NodeId, Source, Stream};
use serde::Serialize;

use crate::Probe;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SignalRange {
    pub stage: String,
    pub name: String,
    /// The lowest and the highest value.
    pub seen: [f64; 2],
    pub proven: [f64; 2],
    /// From the highest bit that the values need to the lowest that was ever set.
    pub bits_used: u32,
    pub bits: u32,
}

#[derive(Clone, Copy)]
struct Extremes {
    low: i64,
    high: i64,
    /// Every bit that was set.
    bits: i64,
}

pub struct Profile<'d> {
    design: &'d Design,
    /// By stage.
    signals: Vec<Vec<(NodeId, Option<Extremes>)>>,
}

impl<'d> Profile<'d> {
    pub fn new(design: &'d Design) -> Self {
        let is_signal = |node: &Node| node.is_named && !matches!(node.source, Source::Neighbour(_));
        let signals = |stage| {
            let nodes = design
                .stage_nodes(stage)
                .filter(|(_, node)| is_signal(node));
            nodes.map(|(id, _)| (id, None)).collect()
        };
        Self {
            design,
            signals: (0..design.stages().len()).map(signals).collect(),
        }
    }

    pub fn add(&mut self, contents: &Contents, stream: &Stream) -> Result<(), Error> {
        Probe::new(self.design, contents, stream)?.run(
            |_| true,
            |moment| {
                for (id, extremes) in &mut self.signals[moment.stage] {
                    let value = moment.value(*id);
                    let Extremes { low, high, bits } = extremes.get_or_insert(Extremes {
                        low: value,
                        high: value,
                        bits: 0,
                    });
                    (*low, *high, *bits) = (value.min(*low), value.max(*high), *bits | value);
                }
            },
        );
        Ok(())
    }

    /// Of the signals that any item reached, in the design's order.
    pub fn ranges(&self) -> Vec<SignalRange> {
        let range = |&(id, extremes): &(NodeId, Option<Extremes>)| {
            let (node, Extremes { low, high, bits }) = (self.design.node(id), extremes?);
            let format = node.format();
            let magnitude = |value: i64| 64 - (value ^ (value >> 63)).leading_zeros();
            let top = magnitude(low).max(magnitude(high)) + u32::from(low < 0);
            Some(SignalRange {
                stage: self.design.stages()[node.stage].name.clone(),
                name: node.name.clone(),
                seen: [low, high].map(|end| format.decode(end)),
                proven: node.limits().map(|end| format.decode(end)),
                bits_used: top.saturating_sub(bits.trailing_zeros()),
                bits: format.width.bits,
            })
        };
        self.signals.iter().flatten().filter_map(range).collect()
    }
}
