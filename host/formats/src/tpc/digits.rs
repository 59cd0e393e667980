//! `digits.csv`, in any order.

use std::collections::BTreeSet;
use std::num::NonZeroU64;

use pulsegate_kernels::Event;
use pulsegate_kernels::tpc::{
    Cell, Digit, FrameError, MAX_ADC, MAX_TIME_BIN, Pad, Settings, TimeFrame,
};

use super::conditions::read_pad;
use super::{BC_PER_BIN, BC_PER_ORBIT};
use crate::limits::FRAME_DIGITS;
use crate::text::Table;
use crate::{Contents, Error, EventReader, Result, Source, Spool, Survey};

const NAMES: [&str; 5] = ["sector", "row", "pad", "time", "charge"];

/// A digit and its line, while it waits for the rest of its time frame.
type Record = [u8; 16];

pub(super) struct Digits {
    table: Table,
    columns: [usize; 5],
    frame: Option<usize>,
    orbits_per_frame: Option<u32>,
    /// By time frame, once the table has been read.
    spool: Option<Spool>,
}

impl Digits {
    pub fn open(source: Source, settings: &Settings) -> Result<Self> {
        let table = Table::with_header(source, &NAMES)?.streamed();
        Ok(Self {
            columns: table.columns(NAMES)?,
            frame: table.optional("time_frame")?,
            orbits_per_frame: settings.orbits_per_frame,
            spool: None,
            table,
        })
    }

    /// The current row's time frame, and its time within that frame.
    fn locate(&self) -> Result<(u64, u32)> {
        let (row, column) = (&self.table, self.columns[3]);
        let time = u64::from(row.integer::<u32>(column)?);
        let (frame, time) = match (self.frame, self.orbits_per_frame) {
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

    fn gather(&mut self) -> Result<Spool> {
        let ([place @ .., _, charge], mut spool) = (self.columns, Spool::default());
        let (mut last_frame, mut run) = (0, 0);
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
            run = if frame == last_frame { run + 1 } else { 1 };
            last_frame = frame;
            if run > FRAME_DIGITS {
                return Err(row.error(format!("a time frame has at most {FRAME_DIGITS} digits")));
            }
            let cell = Cell { pad, time };
            spool.append(frame, &encode(Digit { cell, adc }, row.line()))?;
        }
        if spool.first_key().is_none() {
            spool.append(0, &[])?;
        }
        Ok(spool)
    }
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
            frames: self.frame.is_some() || self.orbits_per_frame.is_some(),
            ..Contents::default()
        }
    }

    fn survey(&mut self, part_bytes: NonZeroU64) -> Result<Survey> {
        let mut numbers = BTreeSet::new();
        while self.contents().frames && self.table.advance()? {
            numbers.insert(self.locate()?.0);
        }
        let parts = self.table.place().position.div_ceil(part_bytes.get());
        let numbers = Vec::from_iter(numbers);
        Ok(Survey::of_frames(self.contents(), &numbers, parts))
    }

    fn read_event(&mut self, items: &mut Vec<TimeFrame>) -> Result<Option<Event>> {
        let spool = self.spool.take().map_or_else(|| self.gather(), Ok)?;
        let spool = self.spool.insert(spool);
        let Some(number) = spool.first_key() else {
            return Ok(None);
        };
        let bytes = spool.take(number)?;
        let rows = || bytes.as_chunks().0.iter().map(decode);
        let frame = TimeFrame::new(rows().map(|(digit, _)| digit).collect());
        if let Err(FrameError::CellTwice(cell)) = frame {
            let lines = rows().filter(|(digit, _)| digit.cell == cell);
            let lines: Vec<u64> = lines.map(|(_, line)| line).take(2).collect();
            let earlier = self.table.name_of(lines[0]);
            let cause = format!("{earlier} has a digit in the same cell: {cell}");
            return Err(self.table.error_at(lines[1], cause));
        }
        items.push(frame.map_err(|error| Error::in_file(self.table.file(), error))?);
        Ok(Some(Event::numbered(number)))
    }
}
