//! Columns as a Parquet file.

use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;

use super::columns::{Kind, lists};
use super::{Column, ColumnFile, Field, Values};
use crate::{Error, Output, Result};

struct Parquet {
    name: String,
    /// Encodes into memory, which is emptied after each row group.
    encoder: SerializedFileWriter<Vec<u8>>,
    output: Output,
}

pub(super) fn create(
    output: Output,
    name: String,
    fields: &[Field],
    layout: super::Layout,
) -> Result<Box<dyn ColumnFile>> {
    let declarations: String = fields.iter().map(declaration).collect();
    let pair = |(key, value): (&str, String)| KeyValue::new(key.to_owned(), value);
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_key_value_metadata(Some(layout.metadata().into_iter().map(pair).collect()));
    let encoder = parse_message_type(&format!("message pulsegate {{ {declarations} }}"))
        .and_then(|schema| {
            SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build()))
        })
        .map_err(|error| failure(&name, error))?;
    Ok(Box::new(Parquet {
        name,
        encoder,
        output,
    }))
}

fn failure(name: &str, error: ParquetError) -> Error {
    Error::Stopped(format!("{name}: {error}"))
}

fn declaration(&Field { name, kind }: &Field) -> String {
    match kind {
        Kind::Integer => format!("optional int32 {name};"),
        Kind::Word => format!("optional int32 {name} (INTEGER(32, false));"),
        Kind::Long => format!("optional int64 {name} (INTEGER(64, false));"),
        Kind::Real => format!("optional double {name};"),
        Kind::Label => format!("optional binary {name} (STRING);"),
        Kind::Samples => format!(
            "required group {name} (LIST) {{
                repeated group list {{ required int32 element (INTEGER(16, false)); }}
            }}"
        ),
    }
}

fn write_scalars<T: DataType>(
    writer: &mut SerializedColumnWriter,
    values: impl ExactSizeIterator<Item = T::T>,
    missing: &[usize],
) -> Result<usize, ParquetError> {
    let mut levels = vec![1; values.len()];
    missing.iter().for_each(|&row| levels[row] = 0);
    let present = values.zip(&levels).filter(|&(_, &level)| level == 1);
    let present: Vec<_> = present.map(|(value, _)| value).collect();
    writer
        .typed::<T>()
        .write_batch(&present, Some(&levels), None)
}

fn write_column(
    writer: &mut SerializedColumnWriter,
    Column {
        values, missing, ..
    }: Column,
) -> Result<usize, ParquetError> {
    match values {
        Values::I32(values) => write_scalars::<Int32Type>(writer, values.into_iter(), &missing),
        Values::U32(values) => {
            write_scalars::<Int32Type>(writer, values.into_iter().map(u32::cast_signed), &missing)
        }
        Values::U64(values) => {
            write_scalars::<Int64Type>(writer, values.into_iter().map(u64::cast_signed), &missing)
        }
        Values::F64(values) => write_scalars::<DoubleType>(writer, values.into_iter(), &missing),
        Values::Labels { names, codes } => {
            let names: Vec<ByteArray> = names.iter().map(|name| name.as_str().into()).collect();
            let values = codes.iter().map(|&code| names[code as usize].clone());
            write_scalars::<ByteArrayType>(writer, values, &missing)
        }
        Values::Samples { offsets, words } => {
            // An empty list still takes one entry in each of the levels.
            let entries = |list: &[u16]| {
                let is_filled = i16::from(!list.is_empty());
                (0..list.len().max(1)).map(move |position| (is_filled, i16::from(position > 0)))
            };
            let (filled, continued): (Vec<_>, Vec<_>) =
                lists(&offsets, &words).flat_map(entries).unzip();
            let words: Vec<i32> = words.into_iter().map(i32::from).collect();
            let writer = writer.typed::<Int32Type>();
            writer.write_batch(&words, Some(&filled), Some(&continued))
        }
    }
}

impl ColumnFile for Parquet {
    fn write(&mut self, group: Vec<Column>) -> Result<()> {
        let encode = || {
            let mut row_group = self.encoder.next_row_group()?;
            for column in group {
                let mut writer = row_group.next_column()?.expect("each field is declared");
                write_column(&mut writer, column)?;
                writer.close()?;
            }
            row_group.close()
        };
        encode().map_err(|error| failure(&self.name, error))?;
        self.output.write(&std::mem::take(self.encoder.inner_mut()))
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let rest = self.encoder.into_inner();
        self.output
            .write(&rest.map_err(|error| failure(&self.name, error))?)?;
        self.output.finish()
    }
}
