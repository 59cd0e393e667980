//! Cuts a long time frame into pieces that give the whole frame's results.

use super::noisy::{suspects, window};
use super::types::{Piece, sectors};
use super::{BinSorter, Cell, Digit, FrameError, MAX_TIME_BIN, Sample, Settings, TimeFrame};

/// A cluster takes in charges 2 bins from its peak, shares them with peaks 2 bins further, and those peaks'
/// verdicts depend on charges 4 bins further still.
const MARGIN: u32 = 8;

/// Takes one frame's digits in cell order.
pub struct Cutter {
    settings: Settings,
    /// The fewest digits of its own that a piece has, unless it is the last.
    least: usize,
    digits: Vec<Digit>,
    /// They are known to be in order and in range. To check them again would take a pass through memory.
    is_sound: bool,
    /// The digits at the start that an earlier piece owned. `None` before the first cut.
    margin: Option<usize>,
    /// Those of the sector in which the last cut lay.
    suspects: Vec<Digit>,
    /// The sectors below this have given their suspects.
    screened: usize,
}

fn bin(cell: Cell) -> (usize, u32) {
    (cell.pad.sector(), cell.time)
}

impl Cutter {
    pub fn new(settings: &Settings) -> Self {
        Self::with_pieces_of(1 << 20, settings)
    }

    pub fn with_pieces_of(least: usize, settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            least: least.max(1),
            digits: Vec::new(),
            is_sound: true,
            margin: None,
            suspects: Vec::new(),
            screened: 0,
        }
    }

    /// How many digits it holds.
    pub fn held(&self) -> usize {
        self.digits.len()
    }

    pub fn reserve(&mut self, digits: usize) {
        self.digits.reserve(digits);
    }

    pub fn extend(&mut self, digits: &[Digit]) {
        self.is_sound = false;
        self.digits.extend_from_slice(digits);
    }

    /// Adds the samples of a sector's time bin, which come in any order. A cell keeps its first.
    /// Panics if one is out of range.
    pub fn add_bin(&mut self, own: (usize, u32), samples: &[Sample], sorter: &mut BinSorter) {
        let is_later = self.digits.last().is_none_or(|last| bin(last.cell) < own);
        self.is_sound &= is_later && own.1 <= MAX_TIME_BIN;
        sorter.sort(own, samples, &mut self.digits);
    }

    /// A piece, if enough digits have all their surroundings.
    pub fn cut(&mut self) -> Result<Option<TimeFrame>, FrameError> {
        let Some((sector, time)) = self.digits.last().map(|last| bin(last.cell)) else {
            return Ok(None);
        };
        // No peak of a sector is known before its noisy pads are.
        let settled = if time < window(&self.settings) {
            0
        } else {
            time - MARGIN
        };
        let before = |limit| self.digits.partition_point(|digit| bin(digit.cell) < limit);
        let own = self.margin.unwrap_or(0)..before((sector, settled));
        if own.len() < self.least {
            return Ok(None);
        }
        let (last, next) = (
            bin(self.digits[own.end - 1].cell),
            bin(self.digits[own.end].cell),
        );
        let (end, kept) = (
            before((last.0, last.1 + MARGIN + 1)),
            before((next.0, next.1.saturating_sub(MARGIN))),
        );
        let piece = self.piece(own.clone(), false);
        let rest = self.digits[kept..].to_vec();
        let mut digits = std::mem::replace(&mut self.digits, rest);
        digits.truncate(end);
        self.margin = Some(own.end - kept);
        self.frame(digits, Some(piece)).map(Some)
    }

    /// The last piece, or the whole frame if there was no cut.
    pub fn finish(mut self) -> Result<TimeFrame, FrameError> {
        let (margin, end) = (self.margin, self.digits.len());
        let piece = margin.map(|margin| self.piece(margin..end, true));
        let digits = std::mem::take(&mut self.digits);
        self.frame(digits, piece)
    }

    fn frame(&self, mut digits: Vec<Digit>, piece: Option<Piece>) -> Result<TimeFrame, FrameError> {
        if !self.is_sound {
            TimeFrame::sort_and_check(&mut digits)?;
        }
        Ok(TimeFrame::of_sound(digits, piece))
    }

    fn piece(&mut self, own: std::ops::Range<usize>, is_last: bool) -> Piece {
        let [first, last] = [own.start, own.end - 1].map(|at| self.digits[at].cell.pad.sector());
        self.suspects
            .retain(|digit| digit.cell.pad.sector() >= first);
        let is_new =
            |digits: &&[Digit]| (self.screened..=last).contains(&digits[0].cell.pad.sector());
        for digits in sectors(&self.digits).filter(is_new) {
            self.suspects.extend(suspects(digits, &self.settings));
        }
        self.screened = last + 1;
        Piece {
            own,
            suspects: self.suspects.clone(),
            is_last,
        }
    }
}
