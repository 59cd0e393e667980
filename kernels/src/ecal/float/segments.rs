//! Has the CPU place a large event's time among the laser measurements once for each region, not for each crystal.

use std::iter::repeat_n;

use super::layout::{HEADER_WORDS, REGION_WORD, REGIONS, SEGMENT_WORDS};
use super::lookup::STEP;
use super::{Float, generated};

/// The rows that `noted` of `source/segments.rs` reads.
pub struct Segments<'a> {
    float: &'a Float,
    rows: Vec<[u32; 2 * SEGMENT_WORDS]>,
    /// The last time that got a row for every region, and the first of those.
    shared: Option<(u64, u32)>,
    /// The region and the time's words, for each row that is still to be made.
    asked: [Vec<u32>; 3],
}

impl<'a> Segments<'a> {
    pub fn new(float: &'a Float, items: usize) -> Self {
        Self {
            float,
            rows: Vec::with_capacity(items + REGIONS),
            shared: None,
            asked: std::array::from_fn(|_| Vec::with_capacity(STEP + REGIONS)),
        }
    }

    /// Tells some packed inputs of an event of this `size` where their rows will be.
    pub fn note(&mut self, time: u64, size: usize, header: [&mut [u32]; HEADER_WORDS]) {
        let [records, firsts, region_bits] = header;
        let next = (self.rows.len() + self.asked[0].len()) as u32;
        let first = match self.shared {
            Some((last, first)) if last == time => first,
            _ if size >= REGIONS => {
                self.ask(0..REGIONS as u32, time);
                self.shared = Some((time, next));
                next
            }
            _ => {
                let quads = self.float.tables.quads();
                let region = |&record: &u32| quads[record as usize..].as_flattened()[REGION_WORD];
                self.ask(records.iter().map(region), time);
                (firsts.iter_mut().zip(next..)).for_each(|(first, row)| *first = row);
                return region_bits.fill(0);
            }
        };
        firsts.fill(first);
        region_bits.fill(u32::MAX);
    }

    /// All that have been noted.
    pub fn rows(&mut self) -> &[u16] {
        let (Float { simd, tables, .. }, made) = (self.float, self.rows.len());
        if !self.asked[0].is_empty() {
            self.rows.resize(made + self.asked[0].len(), [0; _]);
            let columns = self.asked.each_ref().map(Vec::as_slice);
            generated::segments(*simd, tables.quads(), &[], columns, &mut self.rows[made..]);
            self.asked.iter_mut().for_each(Vec::clear);
        }
        bytemuck::cast_slice(&self.rows)
    }

    fn ask(&mut self, regions: impl ExactSizeIterator<Item = u32>, time: u64) {
        self.asked[1].extend(repeat_n(time as u32, regions.len()));
        self.asked[2].extend(repeat_n((time >> 32) as u32, regions.len()));
        self.asked[0].extend(regions);
    }
}
