//! Writes the input as a table.

use std::path::Path;
use std::time::Instant;

use arrow_array::RecordBatch;
use pulsegate_formats::{EventReader, Files, TableWriter};
use pulsegate_kernels::Detector;

use crate::{Kernel, Result, Session, Summary};

impl<K: Kernel> Session<K> {
    /// Writes the input as a table of digis or digits, to standard output if there is no path.
    pub fn unpack(mut self, path: Option<&Path>) -> Result<Summary> {
        self.inputs.count_frames()?;
        let layout = self.layout();
        let mut table = self.create(path, &K::Detector::item_columns(layout), layout)?;
        let summary = self.write_items(&mut table)?;
        table.finish().map(|()| summary)
    }

    /// Like [`Self::unpack`], into memory.
    pub fn unpack_to_columns(mut self) -> Result<(RecordBatch, Summary)> {
        self.inputs.count_frames()?;
        let layout = self.layout();
        let mut table = TableWriter::columns_in_memory(&K::Detector::item_columns(layout), layout);
        let summary = self.write_items(&mut table)?;
        Ok((table.take_columns(), summary))
    }

    fn write_items(mut self, table: &mut TableWriter) -> Result<Summary> {
        let (mut summary, mut items, start) = (Summary::new::<K>(None), Vec::new(), Instant::now());
        while let Some(event) = self.inputs.read_event(&mut items)? {
            table.begin_event(&event, "");
            summary.events += u64::from(K::ends_event(&items));
            for item in items.drain(..) {
                summary.items += K::size(&item) as u64;
                if self.job.coordinates {
                    table.locate(K::Detector::place(&item).unwrap_or_default()[0]);
                }
                K::Detector::write_item(table, &event, &item)?;
            }
        }
        summary.close(&self.job.log, &self.folder);
        summary.seconds = start.elapsed().as_secs_f64();
        Ok(summary)
    }
}
