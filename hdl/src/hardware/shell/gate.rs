//! Closes the input port between two events, so that a swap falls at a known place in the stream.

use rust_hdl_core::prelude::*;
use rust_hdl_widgets::prelude::*;

use super::title::Title;

#[derive(LogicBlock, Default)]
pub(crate) struct Gate {
    title: Title,
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, Bit>,
    /// The port takes a beat in this cycle.
    pub takes: Signal<In, Bit>,
    pub last: Signal<In, Bit>,
    /// It takes effect once the event under way has ended.
    pub close: Signal<In, Bit>,
    pub is_open: Signal<Out, Bit>,
    is_in_event: DFF<Bit>,
}

impl Gate {
    pub fn new() -> Self {
        Self {
            title: Title::new(
                "gate",
                "Closes the input port between two events, for a swap.",
            ),
            ..Self::default()
        }
    }
}

impl Logic for Gate {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, is_in_event);
        self.is_open.next = self.is_in_event.q.val() | !self.close.val();
        if self.takes.val() {
            self.is_in_event.d.next = !(self.last.val() | self.reset.val());
        } else {
            self.is_in_event.d.next = self.is_in_event.q.val() & !self.reset.val();
        }
    }
}
