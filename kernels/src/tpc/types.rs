//! Digits, time frames and peaks.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;

use super::{Cluster, Pad};

/// The largest sample: 1023.75 ADC counts.
pub const MAX_ADC: u16 = 4095;
/// The last bin of a time frame, 3.3 s after its start.
pub const MAX_TIME_BIN: u32 = (1 << 24) - 1;

/// One pad in one time bin. Cells are ordered by sector, time, row and pad.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub pad: Pad,
    pub time: u32,
}

impl Cell {
    fn key(&self) -> u64 {
        let (sector, row, pad) = (self.pad.sector(), self.pad.row(), self.pad.pad());
        (sector as u64) << 48 | u64::from(self.time) << 16 | (row << 8 | pad) as u64
    }
}

impl Ord for Cell {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl PartialOrd for Cell {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, time {}", self.pad, self.time)
    }
}

/// One sample above the zero suppression's threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Digit {
    pub cell: Cell,
    /// Quarters of an ADC count, before the gain.
    pub adc: u16,
}

/// A local maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peak {
    pub cell: Cell,
    /// Sixteenths of an ADC count, after the gain.
    pub charge: u16,
    /// Whether it survives noise suppression.
    pub kept: bool,
}

/// What a time frame becomes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Found {
    /// In cell order, as are the clusters.
    pub peaks: Vec<Peak>,
    /// From a design that makes them itself.
    pub clusters: Option<Vec<Cluster>>,
}

impl From<Vec<Peak>> for Found {
    fn from(peaks: Vec<Peak>) -> Self {
        let clusters = None;
        Self { peaks, clusters }
    }
}

/// Digits that make no time frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FrameError {
    #[error("two digits in one cell: {0}")]
    CellTwice(Cell),
    #[error("the digit at {0} has a charge above 1023.75 or a time above {MAX_TIME_BIN}")]
    OutOfRange(Cell),
}

/// The TPC's event, or a piece of one: digits in cell order, at most one to a cell.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TimeFrame {
    digits: Vec<Digit>,
    piece: Option<Piece>,
}

/// What a piece knows of its frame. Results at digits that are not its own mean nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Piece {
    /// Not empty. The digits around them are there for their sake.
    pub own: Range<usize>,
    /// From the frame's start: the digits of those pads in its sectors that the noisy-pad check may flag.
    pub suspects: Vec<Digit>,
    pub is_last: bool,
}

impl TimeFrame {
    /// Sorts the digits.
    pub fn new(mut digits: Vec<Digit>) -> Result<Self, FrameError> {
        Self::sort_and_check(&mut digits)?;
        Ok(Self::of_sound(digits, None))
    }

    pub(super) fn sort_and_check(digits: &mut [Digit]) -> Result<(), FrameError> {
        let is_in_range = |digit: &Digit| digit.adc <= MAX_ADC && digit.cell.time <= MAX_TIME_BIN;
        // One pass is enough for digits that come in order.
        let (mut lowest_next, mut adcs, mut times) = (0, 0, 0);
        let is_in_order = digits.iter().all(|digit| {
            (adcs, times) = (adcs | digit.adc, times | digit.cell.time);
            let key = digit.cell.key();
            std::mem::replace(&mut lowest_next, key + 1) <= key
        });
        if !is_in_order || adcs > MAX_ADC || times > MAX_TIME_BIN {
            if let Some(digit) = digits.iter().find(|digit| !is_in_range(digit)) {
                return Err(FrameError::OutOfRange(digit.cell));
            }
            digits.sort_by_key(|digit| digit.cell.key());
            if let Some([digit, _]) = digits.array_windows().find(|[a, b]| a.cell == b.cell) {
                return Err(FrameError::CellTwice(digit.cell));
            }
        }
        Ok(())
    }

    /// Of digits that are known to be in order and in range.
    pub(super) fn of_sound(digits: Vec<Digit>, piece: Option<Piece>) -> Self {
        Self { digits, piece }
    }

    /// All of a whole frame's digits, and of a piece's those that no other piece owns.
    pub fn own_digits(&self) -> &[Digit] {
        self.piece
            .as_ref()
            .map_or(&self.digits, |piece| &self.digits[piece.own.clone()])
    }

    /// Those among results in cell order that lie at its own digits.
    pub fn own<'a, T>(&self, results: &'a [T], cell: impl Fn(&T) -> Cell) -> &'a [T] {
        let own = self.own_digits();
        let Some((first, last)) = own.first().zip(own.last()).filter(|_| self.piece.is_some())
        else {
            return results;
        };
        let results = &results[results.partition_point(|result| cell(result) < first.cell)..];
        &results[..results.partition_point(|result| cell(result) <= last.cell)]
    }

    /// False for a piece that others follow.
    pub fn is_last(&self) -> bool {
        self.piece.as_ref().is_none_or(|piece| piece.is_last)
    }

    /// By sector, the digits that decide which pads are noisy.
    pub(super) fn openings(&self) -> impl Iterator<Item = &[Digit]> {
        sectors(
            self.piece
                .as_ref()
                .map_or(&self.digits, |piece| &piece.suspects),
        )
    }

    /// Of a piece: the digits from its frame's start that decide which pads are noisy.
    pub(super) fn carried_suspects(&self) -> &[Digit] {
        self.piece.as_ref().map_or(&[], |piece| &piece.suspects)
    }

    pub fn digits(&self) -> &[Digit] {
        &self.digits
    }

    /// The digits of each sector that has any.
    pub fn sectors(&self) -> impl Iterator<Item = &[Digit]> {
        sectors(&self.digits)
    }
}

/// Splits digits in cell order by sector, without visiting each.
pub(super) fn sectors(mut digits: &[Digit]) -> impl Iterator<Item = &[Digit]> {
    std::iter::from_fn(move || {
        let sector = digits.first()?.cell.pad.sector();
        digits.split_off(..digits.partition_point(|digit| digit.cell.pad.sector() == sector))
    })
}

/// Of one sector's digits, those before a time. Looks at the near digits first, which are about to be used anyway.
pub(super) fn count_before(digits: &[Digit], time: u32) -> usize {
    let mut reach = 64;
    while digits
        .get(reach)
        .is_some_and(|digit| digit.cell.time < time)
    {
        reach *= 2;
    }
    digits[..reach.min(digits.len())].partition_point(|digit| digit.cell.time < time)
}
