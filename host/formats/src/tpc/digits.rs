//! `digits.csv`, in any order.

use std::collections::BTreeSet;
use std::num::NonZeroU64;

use pulsegate_kernels::Event;
use pulsegate_kernels::tpc::{
    Cell, Cutter, Digit, MAX_ADC, MAX_TIME_BIN, PADS_PER_SECTOR, Pad, Settings, TimeFrame,
};

use super::conditions::read_pad;
use super::{BC_PER_BIN, BC_PER_ORBIT, next_piece};
use crate::text::Table;
use crate::{Contents, Error, EventReader, Result, Source, Spool, Survey};

const NAMES: [&str; 5] = ["sector", "row", "pad", "time", "charge"];

/// A digit and its line, while it waits for the rest of its time frame.
type Record = [u8; 16];

/// A frame's number, its run and its luminosity section.
type Frame = (u64, Option<u32>, Option<u32>);
/// A frame, a sector, and a slice of its time: what is sorted at once.
type Slice = (Frame, u8, u16);
const SLICE_BINS: u32 = 256;

pub(super) struct Digits {
    table: Table,
    columns: [usize; 5],
    frame: Option<usize>,
    run: Option<usize>,
    lumi: Option<usize>,
    settings: Settings,
    /// Once the table has been read.
    spool: Option<Spool<Slice>>,
    /// Of a frame that has given some of its pieces.
    begun: Option<(Frame, Cutter)>,
}

impl Digits {
    pub fn open(source: Source, settings: &Settings) -> Result<Self> {
        let table = Table::with_header(source, &NAMES)?.streamed();
        Ok(Self {
            columns: table.columns(NAMES)?,
            frame: table.optional("time_frame")?,
            run: table.optional("run")?,
            lumi: table.optional("lumi")?,
            settings: settings.clone(),
            spool: None,
            begun: None,
            table,
        })
    }

    /// The current row's time frame, and its time within that frame.
    fn locate(&self) -> Result<(u64, u32)> {
        let (row, column) = (&self.table, self.columns[3]);
        let time = u64::from(row.integer::<u32>(column)?);
        let (frame, time) = match (self.frame, self.settings.orbits_per_frame) {
            (Some(frame), _) => (row.integer::<u32>(frame)?.into(), time),
            (None, Some(orbits)) => {
                // A bin belongs to the frame in which it starts.
                let (crossing, length) = (time * BC_PER_BIN, u64::from(orbits) * BC_PER_ORBIT);
                (crossing / length, crossing % length / BC_PER_BIN)
            }
            (None, None) => (0, time),
        };
        if time > u64::from(MAX_TIME_BIN) {
            return Err(row.field_error(column, &format!("is past the last bin, {MAX_TIME_BIN}")));
        }
        Ok((frame, time as u32))
    }

    fn gather(&mut self) -> Result<Spool<Slice>> {
        let ([place @ .., _, charge], mut spool) = (self.columns, Spool::default());
        let own = self.table.source().part().positions();
        while self.table.advance()? {
            let (row, (frame, time)) = (&self.table, self.locate()?);
            if !own.contains(&frame) {
                continue;
            }
            let pad = read_pad(row, place)?;
            let quarters = 4.0 * row.finite::<f64>(charge)?;
            let adc = quarters as u16;
            if f64::from(adc) != quarters || adc > MAX_ADC {
                return Err(row.field_error(charge, "is not a multiple of 0.25 from 0 to 1023.75"));
            }
            let frame = (frame, row.known(self.run)?, row.known(self.lumi)?);
            let (slice, cell) = (
                (frame, pad.sector() as u8, (time / SLICE_BINS) as u16),
                Cell { pad, time },
            );
            spool.append(slice, &encode(Digit { cell, adc }, row.line()))?;
        }
        if spool.first_key().is_none() && self.frame.is_none() {
            spool.append(Slice::default(), &[])?;
        }
        Ok(spool)
    }
}

/// A slice's digits in cell order.
fn sorted(spool: &mut Spool<Slice>, slice: Slice, table: &Table) -> Result<Vec<Digit>> {
    let mut rows = Vec::new();
    for span in spool.remove(&slice)? {
        // With so many, some cell has two.
        if rows.len() <= PADS_PER_SECTOR * SLICE_BINS as usize {
            rows.extend(spool.read(span)?.as_chunks().0.iter().map(decode));
        }
    }
    rows.sort_by_key(|(digit, _)| digit.cell);
    if let Some([(digit, first), (_, second)]) =
        rows.array_windows().find(|[a, b]| a.0.cell == b.0.cell)
    {
        let cause = format!(
            "{} has a digit in the same cell: {}",
            table.name_of(*first),
            digit.cell
        );
        return Err(table.error_at(*second, cause));
    }
    Ok(rows.into_iter().map(|(digit, _)| digit).collect())
}

fn encode(Digit { cell, adc }: Digit, line: u64) -> Record {
    let place = (cell.pad.sector() << 16 | cell.pad.row() << 8 | cell.pad.pad()) as u128;
    (u128::from(line) << 64 | u128::from(cell.time) << 40 | u128::from(adc) << 24 | place)
        .to_le_bytes()
}

fn decode(record: &Record) -> (Digit, u64) {
    let [pad, row, sector] = [0, 1, 2].map(|byte| usize::from(record[byte]));
    let pad = Pad::new(sector, row, pad).expect("the pad was checked when it was read");
    let bits = u128::from_le_bytes(*record);
    let (time, adc) = ((bits >> 40) as u32 & MAX_TIME_BIN, (bits >> 24) as u16);
    let cell = Cell { pad, time };
    (Digit { cell, adc }, (bits >> 64) as u64)
}

impl EventReader<TimeFrame> for Digits {
    fn contents(&self) -> Contents {
        Contents {
            digis: true,
            runs: self.run.is_some(),
            frames: self.frame.is_some() || self.settings.orbits_per_frame.is_some(),
            ..Contents::default()
        }
    }

    fn numbers_frames(&self) -> bool {
        self.frame.is_some()
    }

    fn survey(&mut self, part_bytes: NonZeroU64) -> Result<Survey> {
        let mut numbers = BTreeSet::new();
        while self.contents().frames && self.table.advance()? {
            numbers.insert(self.locate()?.0);
        }
        let parts = self.table.place().position.div_ceil(part_bytes.get());
        let numbers = Vec::from_iter(numbers);
        let survey = Survey::of_frames(self.contents(), &numbers, parts);
        Ok(if self.numbers_frames() {
            survey.numbered_up_to(numbers.last().copied())
        } else {
            survey
        })
    }

    fn read_event(&mut self, items: &mut Vec<TimeFrame>) -> Result<Option<Event>> {
        let spool = self.spool.take().map_or_else(|| self.gather(), Ok)?;
        let spool = self.spool.insert(spool);
        let fresh = || Some((spool.first_key()?.0, Cutter::new(&self.settings)));
        let Some((frame @ (number, run, lumi), mut cutter)) = self.begun.take().or_else(fresh)
        else {
            return Ok(None);
        };
        let (event, file) = (
            Event {
                run,
                lumi,
                ..Event::numbered(number)
            },
            self.table.file(),
        );
        while let Some(slice) = spool.first_key().filter(|slice| slice.0 == frame) {
            cutter.extend(&sorted(spool, slice, &self.table)?);
            if let Some(piece) = next_piece(&mut cutter, file)? {
                items.push(piece);
                self.begun = Some((frame, cutter));
                return Ok(Some(event));
            }
        }
        items.push(
            cutter
                .finish()
                .map_err(|error| Error::in_file(file, error))?,
        );
        Ok(Some(event))
    }
}
