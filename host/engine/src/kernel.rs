//! What the engine needs to know of each kernel, beyond its files.

use pulsegate_formats::{Detector, TableWriter};
use pulsegate_kernels::design::Traced;
use pulsegate_kernels::{Event, FloatKernel, Status, ecal, hcal, tpc};
use pulsegate_sim::compare::{Row, Subject};

use crate::backends::{Setup, choose};
use crate::clusters::{self, Observer};
use crate::{Backend, BackendName, Ecal, Error, Hcal, Result, Session, Tpc};

/// [`Hcal`], [`Ecal`] or [`Tpc`]. Other crates cannot rely on implementing it.
pub trait Kernel: Detector {
    /// For [`crate::tolerance`].
    const SUBJECT: Subject;

    #[doc(hidden)]
    type FixedPoint: Traced<
            Settings = Self::Settings,
            Conditions = Self::Conditions,
            Item = Self::Item,
            Outcome = Self::Outcome,
        >;

    #[doc(hidden)]
    type Float: FloatKernel<
            Settings = Self::Settings,
            Conditions = Self::Conditions,
            Item = Self::Item,
            Outcome = Self::Outcome,
        >;

    #[doc(hidden)]
    fn backend(name: BackendName, setup: &Setup<Self>) -> Result<Box<dyn Backend<Self>>>;

    /// The digis, hits or digits in an item.
    #[doc(hidden)]
    fn size(_item: &Self::Item) -> usize {
        1
    }

    /// False if these items are a piece of an event, and others follow.
    #[doc(hidden)]
    fn ends_event(_items: &[Self::Item]) -> bool {
        true
    }

    /// Whether results at this place are the item's.
    #[doc(hidden)]
    fn covers(item: &Self::Item, place: [u32; 4]) -> bool {
        Self::place(item) == Some(place)
    }

    /// The outcome of an item whose event no interval of validity covers.
    #[doc(hidden)]
    fn without_conditions() -> Self::Outcome;

    /// The status of an outcome's rows, and their number.
    #[doc(hidden)]
    fn status(item: &Self::Item, outcome: &Self::Outcome) -> (Status, usize);

    /// The detid of a digi or hit, or the cell of a frame's highest digit.
    #[doc(hidden)]
    fn place(item: &Self::Item) -> Option<[u32; 4]>;

    /// Appends an outcome's rows.
    #[doc(hidden)]
    fn rows(event: &Event, item: &Self::Item, outcome: &Self::Outcome, rows: &mut Vec<Row>);

    /// Writes the clusters of each batch's outcomes to `table`.
    #[doc(hidden)]
    fn cluster_writer<'a>(
        _session: &Session<Self>,
        _backend: BackendName,
        _table: &'a mut TableWriter,
    ) -> Result<Observer<'a, Self>> {
        Err(Error::refused("--clusters is for tpc"))
    }
}

impl Kernel for Hcal {
    const SUBJECT: Subject = Subject::Hcal;

    type FixedPoint = hcal::FixedPoint;
    type Float = hcal::Float;

    fn backend(name: BackendName, setup: &Setup<Self>) -> Result<Box<dyn Backend<Self>>> {
        choose(name, setup)
    }

    fn without_conditions() -> hcal::Hit {
        hcal::Hit::unfitted(Status::NO_CONDITIONS)
    }

    fn status(_: &hcal::Digi, hit: &hcal::Hit) -> (Status, usize) {
        (hit.status, 1)
    }

    fn place(digi: &hcal::Digi) -> Option<[u32; 4]> {
        Some([digi.detid.0, 0, 0, 0])
    }

    fn rows(event: &Event, digi: &hcal::Digi, hit: &hcal::Hit, rows: &mut Vec<Row>) {
        rows.push(Row::hcal(event, digi, hit));
    }
}

impl Kernel for Ecal {
    const SUBJECT: Subject = Subject::Ecal;

    type FixedPoint = ecal::FixedPoint;
    type Float = ecal::Float;

    fn backend(name: BackendName, setup: &Setup<Self>) -> Result<Box<dyn Backend<Self>>> {
        choose(name, setup)
    }

    fn without_conditions() -> ecal::Hit {
        ecal::Hit::dropped(Status::NO_CONDITIONS)
    }

    fn status(_: &ecal::Input, hit: &ecal::Hit) -> (Status, usize) {
        (hit.status, 1)
    }

    fn place(input: &ecal::Input) -> Option<[u32; 4]> {
        Some([input.detid.0, 0, 0, 0])
    }

    fn rows(event: &Event, input: &ecal::Input, hit: &ecal::Hit, rows: &mut Vec<Row>) {
        rows.push(Row::ecal(event, input, hit));
    }
}

fn place_of(tpc::Cell { pad, time }: tpc::Cell) -> [u32; 4] {
    [
        pad.sector() as u32,
        pad.row() as u32,
        pad.pad() as u32,
        time,
    ]
}

impl Kernel for Tpc {
    const SUBJECT: Subject = Subject::Tpc;

    type FixedPoint = tpc::FixedPoint;
    type Float = tpc::Float;

    fn backend(name: BackendName, setup: &Setup<Self>) -> Result<Box<dyn Backend<Self>>> {
        choose(name, setup)
    }

    fn size(frame: &tpc::TimeFrame) -> usize {
        frame.own_digits().len()
    }

    fn ends_event(frames: &[tpc::TimeFrame]) -> bool {
        frames.iter().all(tpc::TimeFrame::is_last)
    }

    fn covers(frame: &tpc::TimeFrame, place: [u32; 4]) -> bool {
        let in_cell_order = |[sector, row, pad, time]: [u32; 4]| [sector, time, row, pad];
        let last = frame.own_digits().last();
        last.is_some_and(|last| {
            frame.is_last() || in_cell_order(place) <= in_cell_order(place_of(last.cell))
        })
    }

    fn without_conditions() -> Vec<tpc::Peak> {
        Vec::new()
    }

    fn status(frame: &tpc::TimeFrame, peaks: &Vec<tpc::Peak>) -> (Status, usize) {
        (Status::OK, frame.own(peaks, |peak| peak.cell).len())
    }

    fn place(frame: &tpc::TimeFrame) -> Option<[u32; 4]> {
        let highest = frame.own_digits().iter().max_by_key(|digit| digit.adc)?;
        Some(place_of(highest.cell))
    }

    fn rows(event: &Event, frame: &tpc::TimeFrame, peaks: &Vec<tpc::Peak>, rows: &mut Vec<Row>) {
        rows.extend(
            frame
                .own(peaks, |peak| peak.cell)
                .iter()
                .map(|peak| Row::tpc(event, peak)),
        );
    }

    fn cluster_writer<'a>(
        session: &Session<Self>,
        backend: BackendName,
        table: &'a mut TableWriter,
    ) -> Result<Observer<'a, Self>> {
        clusters::writer(session, backend, table)
    }
}
