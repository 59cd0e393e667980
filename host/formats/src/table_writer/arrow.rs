//! Columns as a Parquet file, or as an Arrow IPC stream.

use arrow_array::RecordBatch;
use arrow_ipc::writer::StreamWriter;
use parquet::arrow::arrow_writer::{ArrowWriter, ArrowWriterOptions};
use parquet::basic::{Compression, Encoding};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::columns::Kind;
use super::{ColumnFile, Columns, Field, GROUP_ROWS, Layout};
use crate::{Error, Output, Result};

/// Few enough to stay in the cache.
const ROWS_AT_ONCE: usize = 1 << 13;

struct Parquet {
    name: String,
    /// Encodes into memory, which is emptied after each row group.
    encoder: ArrowWriter<Vec<u8>>,
    output: Output,
}

pub(super) fn parquet(
    output: Output,
    name: String,
    fields: &[Field],
    layout: Layout,
) -> Result<Box<dyn ColumnFile>> {
    let pair = |(key, value): (&str, String)| KeyValue::new(key.to_owned(), value);
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_write_batch_size(ROWS_AT_ONCE)
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .set_key_value_metadata(Some(layout.metadata().into_iter().map(pair).collect()));
    // A dictionary of numbers takes longer to build than a kernel takes to make them.
    for field in fields {
        // Each group has about the whole range of these, so no reader could skip one.
        if matches!(field.kind, Kind::Real | Kind::Status) {
            properties = properties
                .set_column_statistics_enabled(field.name.into(), EnabledStatistics::None);
        }
        let (encoding, compression) = match field.kind {
            Kind::Integer | Kind::Word => {
                (Encoding::DELTA_BINARY_PACKED, Compression::UNCOMPRESSED)
            }
            // An event's rows repeat it, and Snappy finds that faster than differences do.
            Kind::Long => (Encoding::PLAIN, Compression::SNAPPY),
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
    let encoder = ArrowWriter::try_new_with_options(
        Vec::new(),
        Columns::new(fields).take().schema(),
        options,
    );
    let encoder = encoder.map_err(|error| Error::stopped(format!("{name}: {error}")))?;
    Ok(Box::new(Parquet {
        name,
        encoder,
        output,
    }))
}

impl ColumnFile for Parquet {
    fn rows_at_once(&self) -> usize {
        ROWS_AT_ONCE
    }

    fn write(&mut self, rows: RecordBatch) -> Result<()> {
        let encoded = self.encoder.write(&rows);
        encoded.map_err(|error| Error::stopped(format!("{}: {error}", self.name)))?;
        self.output.write(self.encoder.inner_mut())?;
        self.encoder.inner_mut().clear();
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let rest = self.encoder.into_inner();
        self.output
            .write(&rest.map_err(|error| Error::stopped(format!("{}: {error}", self.name)))?)?;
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
