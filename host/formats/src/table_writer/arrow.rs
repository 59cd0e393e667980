//! Columns as a Parquet file, or as an Arrow IPC stream.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::writer::StreamWriter;
use parquet::arrow::arrow_writer::{ArrowWriter, ArrowWriterOptions};
use parquet::basic::{Compression, Encoding};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::columns::Kind;
use super::{ColumnFile, Columns, Field, GROUP_ROWS, Layout};
use crate::{Error, Output, Result};

/// Few enough to stay in the cache.
const ROWS_AT_ONCE: usize = 1 << 13;
/// Equal values in a row.
const LONG_RUN: usize = 16;

/// Encodes into memory, which is emptied after each row group.
type Encoder = ArrowWriter<Vec<u8>>;

struct Parquet {
    name: String,
    fields: Vec<Field>,
    layout: Layout,
    /// From the first rows on.
    encoder: Option<Encoder>,
    output: Output,
}

pub(super) fn parquet(
    output: Output,
    name: String,
    fields: &[Field],
    layout: Layout,
) -> Box<dyn ColumnFile> {
    Box::new(Parquet {
        name,
        fields: fields.to_vec(),
        layout,
        encoder: None,
        output,
    })
}

/// Of a column of 32-bit numbers.
fn has_long_runs(column: &ArrayRef) -> bool {
    let data = column.to_data();
    let values = &data.buffer::<u32>(0)[..data.len()];
    values.chunk_by(PartialEq::eq).count() * LONG_RUN <= values.len()
}

/// Its encodings suit these rows.
fn encoder(fields: &[Field], layout: Layout, rows: &RecordBatch) -> Result<Encoder, ParquetError> {
    let pair = |(key, value): (&str, String)| KeyValue::new(key.to_owned(), value);
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_write_batch_size(ROWS_AT_ONCE)
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .set_key_value_metadata(Some(layout.metadata().into_iter().map(pair).collect()));
    // A dictionary of numbers takes longer to build than a kernel takes to make them.
    for (field, column) in fields.iter().zip(rows.columns()) {
        // Each group has about the whole range of these, so no reader could skip one.
        if matches!(field.kind, Kind::Real | Kind::Status) {
            properties = properties
                .set_column_statistics_enabled(field.name.into(), EnabledStatistics::None);
        }
        let (encoding, compression) = match field.kind {
            // Snappy finds runs, such as an event's number, faster than differences do.
            Kind::Long => (Encoding::PLAIN, Compression::SNAPPY),
            Kind::Integer | Kind::Word if has_long_runs(column) => {
                (Encoding::PLAIN, Compression::SNAPPY)
            }
            Kind::Integer | Kind::Word => {
                (Encoding::DELTA_BINARY_PACKED, Compression::UNCOMPRESSED)
            }
            Kind::Real => (Encoding::PLAIN, Compression::UNCOMPRESSED),
            Kind::Label | Kind::Status | Kind::Samples => continue,
        };
        properties = properties
            .set_column_dictionary_enabled(field.name.into(), false)
            .set_column_encoding(field.name.into(), encoding)
            .set_column_compression(field.name.into(), compression);
    }
    // Without Arrow's own schema, readers see text and lists of the usual kinds.
    let options = ArrowWriterOptions::new()
        .with_properties(properties.build())
        .with_skip_arrow_metadata(true)
        .with_schema_root("pulsegate".into());
    ArrowWriter::try_new_with_options(Vec::new(), rows.schema(), options)
}

fn failure(name: &str, error: ParquetError) -> Error {
    Error::stopped(format!("{name}: {error}"))
}

impl ColumnFile for Parquet {
    fn rows_at_once(&self) -> usize {
        ROWS_AT_ONCE
    }

    fn write(&mut self, rows: RecordBatch) -> Result<()> {
        let failed = |error| failure(&self.name, error);
        let encoder = match &mut self.encoder {
            Some(encoder) => encoder,
            none => none.insert(encoder(&self.fields, self.layout, &rows).map_err(failed)?),
        };
        encoder.write(&rows).map_err(failed)?;
        self.output.write(encoder.inner_mut())?;
        encoder.inner_mut().clear();
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let of_no_rows = || {
            encoder(
                &self.fields,
                self.layout,
                &Columns::new(&self.fields).take(),
            )
        };
        let rest = (self.encoder.map_or_else(of_no_rows, Ok)).and_then(Encoder::into_inner);
        (self.output).write(&rest.map_err(|error| failure(&self.name, error))?)?;
        self.output.finish()
    }
}

pub(super) fn stream(rows: &RecordBatch) -> Result<Vec<u8>> {
    let mut writer =
        StreamWriter::try_new(Vec::new(), rows.schema_ref()).map_err(Error::stopped)?;
    writer
        .write(rows)
        .and_then(|()| writer.into_inner())
        .map_err(Error::stopped)
}
