//! A Parquet file's columns.

use std::io::BufReader;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::column::reader::{ColumnReaderImpl, get_typed_column_reader};
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FloatType, Int32Type, Int64Type,
};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::{ColumnReader, Declared, ENDS_EARLY, FORMAT, Fault, Slot, check_version};
use crate::Result;
use crate::cell::Cell;
use crate::limits::UNPACKED_BYTES;
use crate::seekable::{Reader, Seekable};

/// Rows that are decoded together.
const ROWS: usize = 1024;

impl Length for Seekable {
    fn len(&self) -> u64 {
        self.size()
    }
}

impl ChunkReader for Seekable {
    type T = BufReader<Reader>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(self.reader(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let bytes = self.read(start, length.min(UNPACKED_BYTES));
        match bytes.map_err(|error| ParquetError::External(error.into()))? {
            bytes if bytes.len() == length => Ok(bytes.into()),
            _ => Err(ParquetError::EOF(format!(
                "a page is cut, or has more than {UNPACKED_BYTES} bytes"
            ))),
        }
    }
}

/// The crate's decoders trust some of what a file says, and panic where that is damaged.
fn guarded<T>(work: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, Fault> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Err(ParquetError::External(error))) => Err(match error.downcast() {
            Ok(ours) => Fault::File(*ours),
            Err(error) => format!("the Parquet data is damaged ({error})").into(),
        }),
        Ok(outcome) => {
            outcome.map_err(|error| format!("the Parquet data is damaged ({error})").into())
        }
        Err(_) => Err("the Parquet data is damaged".into()),
    }
}

type File = Arc<SerializedFileReader<Seekable>>;

pub(super) fn open(file: &Seekable) -> Result<(u64, Vec<Declared>)> {
    let reader = guarded(|| SerializedFileReader::new(file.clone()));
    let reader: File =
        Arc::new(reader.map_err(|fault| fault.into_error(|cause| file.error(cause)))?);
    let metadata = reader.metadata().file_metadata();
    let mut pairs = metadata.key_value_metadata().into_iter().flatten();
    let version = pairs.find(|pair| pair.key == FORMAT.0);
    check_version(file, version.and_then(|pair| pair.value.as_deref()))?;
    let schema = metadata.schema_descr();
    let declare = |(index, column): (usize, &Arc<ColumnDescriptor>)| {
        let name = schema.get_column_root(index).name().to_owned();
        (name, declare(&reader, index, column))
    };
    let mut declared = Vec::from_iter(schema.columns().iter().enumerate().map(declare));
    declared.dedup_by(|later, first| later.0 == first.0 && later.1.is_err() && first.1.is_err());
    let groups = reader.metadata().row_groups().iter();
    let rows = groups.fold(0, |rows: u64, group| {
        rows.saturating_add(group.num_rows().unsigned_abs())
    });
    Ok((rows, declared))
}

fn declare(
    file: &File,
    index: usize,
    column: &ColumnDescriptor,
) -> Result<Box<dyn ColumnReader>, String> {
    use ConvertedType::*;
    fn reader<T: DataType>(
        file: &File,
        index: usize,
        store: fn(&T::T, &mut Slot),
    ) -> Box<dyn ColumnReader> {
        Box::new(Values::<T> {
            file: file.clone(),
            index,
            next_group: 0,
            reader: None,
            store,
            values: Vec::new(),
            levels: Default::default(),
            taken: (0, 0, 0),
        })
    }
    let is_plain = matches!(column.logical_type_ref(), None | Some(LogicalType::Unknown));
    let is_unsigned = match column.converted_type() {
        _ if column.max_rep_level() > 1
            || (column.max_rep_level() == 0 && column.path().parts().len() > 1) =>
        {
            return Err("is nested".to_owned());
        }
        UINT_8 | UINT_16 | UINT_32 | UINT_64 => true,
        INT_8 | INT_16 | INT_32 | INT_64 | UTF8 | ENUM => false,
        NONE if is_plain => false,
        _ => {
            return Err(
                "holds times, decimals or the like, and not plain numbers or text".to_owned(),
            );
        }
    };
    Ok(match (column.physical_type(), is_unsigned) {
        (Type::BOOLEAN, _) => {
            reader::<BoolType>(file, index, |&x, slot| slot.value = Cell::Integer(x.into()))
        }
        (Type::INT32, false) => {
            reader::<Int32Type>(file, index, |&x, slot| slot.value = Cell::Integer(x.into()))
        }
        (Type::INT32, true) => reader::<Int32Type>(file, index, |x, slot| {
            slot.value = Cell::Integer(x.cast_unsigned().into())
        }),
        (Type::INT64, false) => {
            reader::<Int64Type>(file, index, |&x, slot| slot.value = Cell::Integer(x.into()))
        }
        (Type::INT64, true) => reader::<Int64Type>(file, index, |x, slot| {
            slot.value = Cell::Integer(x.cast_unsigned().into())
        }),
        (Type::FLOAT, _) => {
            reader::<FloatType>(file, index, |&x, slot| slot.value = Cell::Single(x))
        }
        (Type::DOUBLE, _) => {
            reader::<DoubleType>(file, index, |&x, slot| slot.value = Cell::Double(x))
        }
        (Type::BYTE_ARRAY, _) if column.max_rep_level() == 0 => {
            reader::<ByteArrayType>(file, index, |text, slot| slot.set_text(text.data()))
        }
        _ => return Err("holds neither numbers nor text".to_owned()),
    })
}

struct Values<T: DataType> {
    file: File,
    index: usize,
    next_group: usize,
    reader: Option<ColumnReaderImpl<T>>,
    store: fn(&T::T, &mut Slot),
    values: Vec<T::T>,
    /// Of definition and of repetition, where the column has them.
    levels: (Vec<i16>, Vec<i16>),
    /// The rows that are left, and the levels and the values that were taken.
    taken: (usize, usize, usize),
}

impl<T: DataType> Values<T> {
    /// False at the end of the file.
    fn decode(&mut self) -> Result<bool, ParquetError> {
        loop {
            let (defined, repeated) = &mut self.levels;
            defined.clear();
            repeated.clear();
            self.values.clear();
            if let Some(reader) = &mut self.reader
                && let (rows @ 1.., ..) =
                    reader.read_records(ROWS, Some(defined), Some(repeated), &mut self.values)?
            {
                self.taken = (rows, 0, 0);
                return Ok(true);
            }
            if self.next_group == self.file.num_row_groups() {
                return Ok(false);
            }
            let column = self
                .file
                .get_row_group(self.next_group)?
                .get_column_reader(self.index)?;
            self.reader = Some(get_typed_column_reader(column));
            self.next_group += 1;
        }
    }
}

impl<T: DataType> ColumnReader for Values<T> {
    fn read_next(&mut self, slot: &mut Slot) -> Result<(), Fault> {
        if self.taken.0 == 0 && !guarded(|| self.decode())? {
            return Err(ENDS_EARLY.into());
        }
        let schema = self.file.metadata().file_metadata().schema_descr();
        let column = &schema.columns()[self.index];
        let ((rows, level, value), (defined, repeated)) = (&mut self.taken, &self.levels);
        let is_list = column.max_rep_level() > 0;
        *rows -= 1;
        slot.begin_words();
        loop {
            let depth = defined.get(*level).copied().unwrap_or(0);
            slot.value = Cell::Empty;
            if depth == column.max_def_level() {
                (self.store)(self.values.get(*value).ok_or(ENDS_EARLY)?, slot);
                *value += 1;
            }
            *level += 1;
            if !is_list {
                return Ok(());
            }
            if depth >= column.repeated_ancestor_def_level() {
                slot.push_word(slot.value)?;
            }
            if repeated.get(*level).is_none_or(|&depth| depth == 0) {
                slot.value = Cell::Words(&[]);
                return Ok(());
            }
        }
    }
}
