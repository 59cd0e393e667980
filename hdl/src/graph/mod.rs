//! Building a design: kernels write mathematics on [`Value`]s, and a [`Builder`] records it.

mod arena;
mod finish;
mod image;
mod stages;
mod tables;
mod value;

use std::cell::{Ref, RefCell, RefMut};
use std::collections::BTreeMap;
use std::panic::Location;

use arena::Arena;
pub(crate) use finish::remove_unused;
pub use stages::{Finished, Iteration, Pass};
pub use value::{Operand, Value};

use crate::design::address_map::MAX_COUNTERS;
use crate::design::{Block, Counter, Design, Flag, Layout, NodeId, Port, Source};
use crate::range::Range;
use crate::table::TableKind;
use crate::{Format, Width};

/// Records a design. A fault, such as a value that needs more than 64 bits, does not stop the
/// kernel's code: [`Builder::finish`] reports the first one with its source line.
#[derive(Debug)]
pub struct Builder {
    arena: RefCell<Arena>,
}

impl Builder {
    /// A design for independent items that arrive at most every `interval` cycles, starting in
    /// a map stage named `stage`.
    #[track_caller]
    pub fn for_items(name: &str, stage: &str, interval: u32) -> Self {
        let builder = Self {
            arena: Arena::new(name, Layout::Items { slots: 0 }).into(),
        };
        builder.begin_map(stage, interval);
        builder
    }

    /// A design for an image of `lanes` cells a cycle and up to `beats` cycles a line, starting in
    /// a map stage named `stage`. A cell whose inputs are all 0 is empty, and must give 0.
    #[track_caller]
    pub fn for_image(name: &str, stage: &str, lanes: usize, beats: usize) -> Self {
        let builder = Self {
            arena: Arena::new(name, Layout::Image { lanes, beats }).into(),
        };
        builder.begin_map(stage, 1);
        builder.require(lanes >= 1 && beats >= 2, || {
            format!("an image needs 1 lane and 2 beats a line, not {lanes} and {beats}")
        });
        let line = builder.add_table("line", TableKind::Settings, 1);
        let last = Format::to_index(beats);
        builder.column(line, "last_beat", last, "Beats in a line, less 1");
        let starts = builder.table("beat", beats);
        builder.column(
            starts,
            "starts_row",
            Format::BIT,
            "This beat of a line starts a new row",
        );
        builder
    }

    #[track_caller]
    pub fn input(&self, name: &str, format: Format, description: &str) -> Value<'_> {
        let (source, fraction) = (Source::Input(self.design().inputs.len()), format.fraction);
        let port = Port::new(name, format, description);
        self.design_mut().inputs.push(port);
        self.require(self.stage() == 0, || {
            format!("input `{name}` is declared after the first stage")
        });
        self.leaf(source, &[], self.range_of(format), fraction)
            .named(name)
    }

    /// The value must be proven to fit the format. Outputs are declared in the last stage.
    #[track_caller]
    pub fn output(&self, name: &str, format: Format, description: &str, value: Value) {
        let value = self.here(value.or_named(name).fit(format).node);
        let mut design = self.design_mut();
        design.outputs.push(Port::new(name, format, description));
        design.results.push(value);
    }

    /// Has the hardware count the items in which this output has any bit of `mask`. Counters get their
    /// addresses in order.
    #[track_caller]
    pub fn count_in(&self, output: &str, name: &str, description: &str, mask: i64) {
        let is_meant = |port: &Port| port.name == output;
        let port = self.design().outputs.iter().position(is_meant);
        let has_room = self.design().counters.len() + 2 < MAX_COUNTERS;
        let is_possible = port.is_some() && self.layout().lanes() == 1 && has_room;
        self.require(is_possible, || {
            format!("counter `{name}` needs an output of one lane, and room in the register map")
        });
        self.design_mut().counters.push(Counter {
            name: name.into(),
            description: description.into(),
            port: port.unwrap_or(0),
            mask,
        });
    }

    /// Labels the values that `build` makes. Each block becomes a Verilog module, and shows in traces
    /// and in resource counts; no result or hash depends on it. Blocks nest, and a name that is
    /// used again in the same place adds to its block. `description` is one sentence, without its stop.
    #[track_caller]
    pub fn block<T>(&self, name: &str, description: &str, build: impl FnOnce() -> T) -> T {
        let parent = {
            let Arena { design, block, .. } = &mut *self.arena.borrow_mut();
            let is_same = |known: &Block| known.parent == *block && known.name == name;
            let known = design.blocks.iter().position(is_same);
            if known.is_none() {
                design.blocks.push(Block {
                    name: name.into(),
                    description: description.into(),
                    parent: *block,
                    location: Location::caller(),
                });
            }
            block.replace(known.unwrap_or(design.blocks.len() - 1))
        };
        let built = build();
        self.arena.borrow_mut().block = parent;
        built
    }

    /// Adds a section to the data sheet. No hash depends on it.
    pub fn note(&self, heading: &str, text: &str) {
        self.design_mut().notes.push((heading.into(), text.into()));
    }

    #[track_caller]
    pub fn integer(&self, value: i64) -> Value<'_> {
        self.leaf(Source::Constant(value), &[], Range::point(value), 0)
    }

    /// The multiple of 2^-`fraction` that is nearest to `number`.
    #[track_caller]
    pub fn number(&self, number: f64, fraction: i32) -> Value<'_> {
        let encoded = Format::signed(64, fraction).encode(number);
        self.require(encoded.is_ok(), || {
            format!("{number} does not fit with {fraction} fraction bits")
        });
        self.integer(encoded.unwrap_or(0))
            .times_power_of_two(-fraction)
    }

    /// Marks the item as imprecise when `condition` holds, as every saturation does.
    #[track_caller]
    pub fn flag(&self, condition: Value) {
        if condition.bit().constant() != Some(0) {
            let (mut arena, node) = (self.arena.borrow_mut(), condition.node);
            arena.flags.push(node);
            let name = String::new();
            arena.design.flags.push(Flag { node, name });
        }
    }

    /// Whether any flag was raised since the last call. Every flag must be taken in its own stage.
    #[track_caller]
    pub fn take_flags(&self) -> Value<'_> {
        // Each block joins its own first, so that one wire leaves it and not hundreds.
        let mut raised: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let flags = std::mem::take(&mut self.arena.borrow_mut().flags);
        let here = self.arena.borrow().block;
        for node in flags {
            let block = self.design().node(node).block;
            raised.entry(block).or_default().push(self.value(node, 0));
        }
        let mut joined = self.integer(0);
        while let Some((block, flags)) = raised.pop_last() {
            self.arena.borrow_mut().block = block;
            joined = self.any(flags);
            if let Some(block) = block {
                let parent = self.design().blocks[block].parent;
                raised.entry(parent).or_default().push(joined);
            }
        }
        self.arena.borrow_mut().block = here;
        joined
    }

    /// Records a fault at the caller's line unless `holds`.
    #[track_caller]
    pub(crate) fn require(&self, holds: bool, cause: impl FnOnce() -> String) {
        if !holds {
            let cause = cause();
            self.arena.borrow_mut().fail(Location::caller(), cause);
        }
    }

    #[track_caller]
    fn range_of(&self, format: Format) -> Range {
        let valid = format.width.is_valid();
        self.require(valid, || {
            format!("{format} does not fit a signed 64-bit integer")
        });
        if valid {
            format.width.into()
        } else {
            Width::BIT.into()
        }
    }

    #[track_caller]
    fn leaf(&self, source: Source, operands: &[NodeId], range: Range, fraction: i32) -> Value<'_> {
        let (stage, mut arena) = (self.stage(), self.arena.borrow_mut());
        let node = arena.intern(stage, source, operands, range, fraction);
        self.value(node, fraction)
    }

    /// The node through which the current stage sees `node`.
    #[track_caller]
    fn here(&self, node: NodeId) -> NodeId {
        let stage = self.stage();
        self.arena.borrow_mut().bring_to(stage, node)
    }

    fn value(&self, node: NodeId, fraction: i32) -> Value<'_> {
        Value {
            builder: self,
            node,
            fraction,
        }
    }

    fn design(&self) -> Ref<'_, Design> {
        Ref::map(self.arena.borrow(), |arena| &arena.design)
    }

    fn design_mut(&self) -> RefMut<'_, Design> {
        RefMut::map(self.arena.borrow_mut(), |arena| &mut arena.design)
    }

    fn layout(&self) -> Layout {
        self.design().layout
    }

    fn stage(&self) -> usize {
        self.arena.borrow().stage()
    }
}
