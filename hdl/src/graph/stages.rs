//! Starting the three kinds of stage.

use std::panic::Location;

use super::{Builder, Value};
use crate::Format;
use crate::design::{Layout, Loop, NodeId, Offset, Source, Stage, StageKind};

const MAX_INTERVAL: u32 = 256;

/// How an iterate stage starts.
pub struct Iteration<'g> {
    pub name: &'static str,
    /// The name of the map stage that follows.
    pub then: &'static str,
    /// Clock cycles between passes.
    pub interval: u32,
    /// The most passes that an item takes.
    pub cap: u32,
    /// How many items may be in flight, a power of two.
    pub slots: usize,
    /// Each state variable's name, format and first value.
    pub state: Vec<(String, Format, Value<'g>)>,
    /// The item is done on entry, and takes no pass.
    pub skip: Value<'g>,
}

/// What one pass gives.
pub struct Pass<'g> {
    pub next: Vec<Value<'g>>,
    pub done: Value<'g>,
}

/// What an iterate stage leaves.
#[non_exhaustive]
pub struct Finished<'g> {
    pub state: Vec<Value<'g>>,
    pub passes: Value<'g>,
    /// The cap stopped the item before it was done.
    pub capped: Value<'g>,
}

impl Builder {
    /// Repeats `pass` on a state until it is done. The pass may use any earlier value, and so may
    /// the map stage that follows.
    #[track_caller]
    pub fn iterate<'g>(
        &'g self,
        iteration: Iteration<'g>,
        pass: impl FnOnce(&[Value<'g>]) -> Pass<'g>,
    ) -> Finished<'g> {
        let (interval, cap, mut state) = (iteration.interval, iteration.cap, iteration.state);
        self.reserve_slots(iteration.slots);
        self.require(cap >= 1, || "the cap on passes must be at least 1".into());
        let count = state.len();
        let counter = Format::to_index(cap as usize + 1);
        state.push(("passes".into(), counter, self.integer(0)));
        state.push(("capped".into(), Format::BIT, self.integer(0)));
        let mut initial = Vec::new();
        for (_, format, value) in &state {
            initial.push(self.here(value.fit(*format).node));
        }
        let skip = self.here(iteration.skip.bit().node);
        let variables = || -> Vec<_> {
            let variable = |(index, (name, format, _)): (usize, &(String, Format, Value))| {
                let (source, range) = (Source::State(index), self.range_of(*format));
                self.leaf(source, &[], range, format.fraction).named(name)
            };
            state.iter().enumerate().map(variable).collect()
        };

        self.begin_map(iteration.name, interval);
        let current = variables();
        let Pass { mut next, done } = pass(&current[..count]);
        let given = next.len();
        self.require(given == count, || {
            format!("the pass gives {given} values for {count} state variables")
        });
        let passes = (current[count] + 1).clip(counter);
        let at_cap = passes.ge(i64::from(cap));
        next.extend([passes, at_cap & !done]);
        let mut next_nodes: Vec<NodeId> = Vec::new();
        for (value, (name, format, _)) in next.iter().zip(&state) {
            next_nodes.push(self.here(value.or_named(&format!("next_{name}")).fit(*format).node));
        }
        let done = self.here((done | at_cap).named("done").node);
        let body = Loop {
            initial,
            skip,
            next: next_nodes,
            done,
            cap,
        };
        self.set_stage_kind(StageKind::Iterate(body));

        self.begin_map(iteration.then, interval);
        let last = variables();
        Finished {
            state: last[..count].to_vec(),
            passes: last[count],
            capped: last[count + 1],
        }
    }

    /// Starts a window stage, in which [`Value::at`] sees earlier stages' values at other cells.
    #[track_caller]
    pub fn window(&self, name: &str) {
        let is_image = matches!(self.layout(), Layout::Image { .. });
        self.require(is_image, || "a window stage needs an image design".into());
        self.begin_map(name, 1);
        self.set_stage_kind(StageKind::Window);
    }

    #[track_caller]
    pub(super) fn begin_map(&self, name: &str, interval: u32) {
        self.require((1..=MAX_INTERVAL).contains(&interval), || {
            format!("stage `{name}` has an interval of {interval}, outside 1 to {MAX_INTERVAL}")
        });
        self.require_flags_taken();
        let stage = Stage {
            name: name.into(),
            kind: StageKind::Map,
            interval,
            location: Location::caller(),
        };
        self.design_mut().stages.push(stage);
    }

    pub(super) fn require_flags_taken(&self) {
        let mut arena = self.arena.borrow_mut();
        if let Some(&flag) = arena.flags.first() {
            let location = arena.design.node(flag).location;
            let cause = "this value may saturate, and its stage never takes the flag";
            arena.fail(location, cause.into());
        }
    }

    fn set_stage_kind(&self, kind: StageKind) {
        let stage = self.stage();
        self.design_mut().stages[stage].kind = kind;
    }

    #[track_caller]
    fn reserve_slots(&self, wanted: usize) {
        self.require(wanted >= 2 && wanted.is_power_of_two(), || {
            format!("{wanted} slots are not a power of two above 1")
        });
        if let Layout::Items { slots } = self.layout() {
            let slots = slots.max(wanted);
            self.design_mut().layout = Layout::Items { slots };
        } else {
            self.require(false, || "an iterate stage needs a design for items".into());
        }
    }
}

impl Value<'_> {
    /// This value of an earlier stage, `cells` along the row and `lines` later. It is 0 beyond the
    /// row and beyond the frame.
    #[track_caller]
    pub fn at(self, cells: i32, lines: i32) -> Self {
        let graph = self.builder;
        let (stage, lanes) = (graph.stage(), graph.layout().lanes());
        let in_window = matches!(graph.design().stages[stage].kind, StageKind::Window);
        let is_earlier = self.definition().stage < stage;
        let is_known = in_window && is_earlier && self.constant().is_none_or(|value| value == 0);
        graph.require(is_known, || {
            "only a window stage has neighbours, and only of an earlier stage's values".into()
        });
        graph.require(cells.unsigned_abs() as usize <= lanes, || {
            format!("a neighbour {cells} cells away needs as many lanes, and there are {lanes}")
        });
        if !is_known {
            return self;
        }
        let mut arena = graph.arena.borrow_mut();
        let node = arena.neighbour_in(stage, self.node, Offset { cells, lines });
        Self { node, ..self }
    }
}
