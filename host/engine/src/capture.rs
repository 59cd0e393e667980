//! A board's captured output, as the other side of a cross-check.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use pulsegate_formats::Source;
use pulsegate_formats::emp::{Frame, is_pattern, read_pattern};
use pulsegate_hdl::{Columns, Contents, Hardware, Layout};
use pulsegate_kernels::design::{FixedPointKernel, Job as Run};
use pulsegate_kernels::{Batch, Event};
use pulsegate_sim::Collector;
use pulsegate_sim::compare::{Comparison, VALUES};

use crate::backends::Prepared;
use crate::design::{DesignFile, Fitted, Parameters};
use crate::{BackendName, Error, Job, Kernel, Part, Result, Session, Summary};

/// A pipe can be read only once, so it is taken for a results file.
pub(crate) fn is_capture(path: &Path) -> bool {
    path.is_file() && Source::open(path).is_ok_and(is_pattern)
}

/// The design that the board runs, under one set of conditions.
struct Board<K: Kernel> {
    kernel: K::FixedPoint,
    loaded: <K::FixedPoint as FixedPointKernel>::Loaded,
    fitted: Fitted,
    hardware: Hardware,
}

impl<K: Kernel> Board<K> {
    fn new(
        design: &DesignFile<Parameters<K>>,
        settings: &K::Settings,
        conditions: &Arc<K::Conditions>,
        job: &Job,
    ) -> Result<Self> {
        let parameters = design.sized_for::<K::FixedPoint>(conditions)?;
        let options = &job.backend_options.design;
        let (kernel, fitted, hardware) = options.build::<K>(design, &parameters)?;
        let (loaded, _) = kernel
            .load(settings, conditions.clone(), design.channels())
            .map_err(Error::refused)?;
        Ok(Self {
            kernel,
            loaded,
            fitted,
            hardware,
        })
    }
}

struct Capture<'a> {
    path: &'a Path,
    frames: VecDeque<Frame>,
    /// Those of its first results.
    tables: Option<Arc<Contents>>,
    /// The events that it has answered, and whether the input has gone on beyond it.
    events: u64,
    is_short: bool,
}

impl Capture<'_> {
    fn refuse(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(self.path.display(), cause)
    }

    fn compare<K: Kernel>(
        &mut self,
        board: &Board<K>,
        part: &Part<K>,
        comparison: &mut Comparison,
    ) -> Result<()> {
        for (event, items, ours) in part.events(0).filter(|(_, items, _)| !items.is_empty()) {
            // A capture may end within an event of single items.
            let covered = match board.hardware.design().layout() {
                Layout::Items { .. } => items.len().min(self.frames.len()),
                Layout::Image { .. } if self.frames.is_empty() => 0,
                Layout::Image { .. } => items.len(),
            };
            self.is_short |= covered < items.len();
            if covered == 0 {
                break;
            }
            let batch = Batch::of_event(*event, items[..covered].to_vec());
            let answer = |run: &Run| self.answer(board, event, run);
            let answers = |runs: &[Run]| runs.iter().map(answer).collect();
            let theirs = board.kernel.reconstruct(&board.loaded, &batch, answers)?;
            let [mut ours, mut theirs] =
                [ours, &theirs].map(|outcomes| K::rows(event, batch.items(), outcomes));
            comparison.add_event(&mut ours, &mut theirs, [true; VALUES]);
            self.events += 1;
        }
        Ok(())
    }

    /// The output columns of one run, from the capture's next frames.
    fn answer<K: Kernel>(&mut self, board: &Board<K>, event: &Event, run: &Run) -> Result<Columns> {
        let subject = format!("{} {}", K::DETECTOR.event(), event.number);
        if *self.tables.get_or_insert_with(|| run.contents.clone()) != run.contents {
            return Err(self.refuse(format_args!(
                "a capture is made under one set of tables, and {subject} needs another; give an input of one region and one interval"
            )));
        }
        let hardware = &board.hardware;
        let mut collector = Collector::new(hardware, &run.contents, &run.stream);
        let links = hardware.output().empty().len();
        let is_image = matches!(hardware.design().layout(), Layout::Image { .. });
        while !collector.is_complete() {
            let Some(frame) = self.frames.pop_front() else {
                return Err(self.refuse(format_args!("it ends within {subject}")));
            };
            let (number, words) = (frame.number, frame.words);
            if words.len() != links {
                return Err(self.refuse(format_args!(
                    "frame {number} has {} valid links, and the design's results take {links}; give the board's design file as --design",
                    words.len()
                )));
            }
            let last = frame.ends_packet || (self.frames.is_empty() && !is_image);
            let fault = |cause| {
                self.refuse(format_args!(
                    "frame {number}: in {subject} the board {cause}"
                ))
            };
            collector.take(&words, last).map_err(fault)?;
        }
        Ok(board.fitted.widen(collector.finish()))
    }
}

impl<K: Kernel> Session<K> {
    /// The capture holds the results of the input from its start, and may end early.
    pub(crate) fn compare_with_capture(
        self,
        backend: BackendName,
        path: &Path,
        comparison: &mut Comparison,
    ) -> Result<Summary> {
        let (job, settings) = (self.job.clone(), self.settings.clone());
        let mut design = job.backend_options.design.read::<K>()?;
        K::FixedPoint::suit(&mut design.parameters, &settings);
        let mut capture = Capture {
            path,
            frames: read_pattern(job.open(path)?)?.into(),
            tables: None,
            events: 0,
            is_short: false,
        };
        if design.card().is_some() {
            return Err(capture.refuse("a card has no EMP links"));
        }
        if capture.frames.is_empty() {
            return Err(capture.refuse("it has no valid frame"));
        }
        let mut boards = Prepared::default();
        let summary = self.reconstruct(&[backend], |part| match &part.conditions {
            Some(set) => {
                let board = boards.load(&set.tables, || {
                    Board::<K>::new(&design, &settings, &set.tables, &job)
                })?;
                capture.compare(board, part, comparison)
            }
            None => Ok(()),
        })?;
        if let Some(Frame { number, .. }) = capture.frames.front() {
            return Err(capture.refuse(format_args!(
                "from frame {number} on it has more results than the input gives"
            )));
        }
        if capture.is_short {
            let (path, events, unit) = (path.display(), capture.events, K::DETECTOR.event());
            job.log.warn_once(format_args!(
                "{path} ends after {events} {unit}(s), so the rest of the input is not compared"
            ));
        }
        Ok(summary)
    }
}
