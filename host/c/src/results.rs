//! Results as columns.

use std::ffi::{CString, c_char, c_void};
use std::ptr::null;
use std::sync::OnceLock;

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::DataType;
use pulsegate_engine::Kernel;
use pulsegate_engine::embedded::Answer;
use pulsegate_kernels::{Status, find_name};

use crate::errors::{Code, Error, Result, c_string, call, free, object, text};
use crate::inputs::Event;

/// The bits of the column `status`. With none, the row is `ok`.
pub const PULSEGATE_BELOW_THRESHOLD: u8 = 1;
pub const PULSEGATE_BAD_CHANNEL: u8 = 2;
pub const PULSEGATE_BAD_SOI: u8 = 4;
pub const PULSEGATE_DROPPED: u8 = 8;
pub const PULSEGATE_NO_CONDITIONS: u8 = 16;
pub const PULSEGATE_INVALID: u8 = 32;
pub const PULSEGATE_IMPRECISE: u8 = 64;
pub const PULSEGATE_READOUT_ERROR: u8 = 128;

const _: () = assert!(
    PULSEGATE_BELOW_THRESHOLD == Status::BELOW_THRESHOLD.bits()
        && PULSEGATE_BAD_CHANNEL == Status::BAD_CHANNEL.bits()
        && PULSEGATE_BAD_SOI == Status::BAD_SOI.bits()
        && PULSEGATE_DROPPED == Status::DROPPED.bits()
        && PULSEGATE_NO_CONDITIONS == Status::NO_CONDITIONS.bits()
        && PULSEGATE_INVALID == Status::INVALID.bits()
        && PULSEGATE_IMPRECISE == Status::IMPRECISE.bits()
        && PULSEGATE_READOUT_ERROR == Status::READOUT_ERROR.bits()
);

#[repr(C)]
#[derive(Clone, Copy)]
pub enum Type {
    Uint8,
    Int32,
    Uint32,
    Uint64,
    Double,
}

/// It lasts as long as its result.
#[repr(C)]
pub struct Column {
    pub values: *const c_void,
    /// Null if every row has a value. Else row i has one if bit i % 8 of byte i / 8 is set.
    pub present: *const u8,
    pub rows: usize,
    pub value_type: Type,
}

/// A loss of raw data.
#[repr(C)]
pub struct Damage {
    /// Such as "card_checksum".
    pub cause: *const c_char,
    pub count: u64,
}

/// All of a result but its values. It lasts as long as the result.
#[repr(C)]
pub struct Outline {
    pub event: Event,
    pub rows: usize,
    /// The set of conditions, where there are intervals of validity, or "". Null if none covers the event.
    pub conditions: *const c_char,
    pub columns: *const *const c_char,
    pub column_count: usize,
    pub damage: *const Damage,
    pub damage_count: usize,
    /// About this event's damage, and any warnings since the kernel's last result.
    pub messages: *const *const c_char,
    pub message_count: usize,
}

/// What became of one input. Any number of threads may read it at once.
pub struct Answered {
    answer: Box<dyn AnyAnswer>,
    names: Vec<&'static str>,
    columns: Vec<OnceLock<Option<ArrayRef>>>,
    clusters: Option<RecordBatch>,
    csv: OnceLock<pulsegate_engine::Result<Vec<u8>>>,
    outline: Outline,
    /// What the outline points into.
    _kept: (Vec<CString>, [Vec<*const c_char>; 2], Vec<Damage>),
}

trait AnyAnswer: Send + Sync {
    fn column(&self, position: usize) -> Option<ArrayRef>;
    fn csv(&self) -> pulsegate_engine::Result<Vec<u8>>;
}

impl<K: Kernel> AnyAnswer for Answer<K> {
    fn column(&self, position: usize) -> Option<ArrayRef> {
        self.column(position)
    }

    fn csv(&self) -> pulsegate_engine::Result<Vec<u8>> {
        self.csv()
    }
}

impl Answered {
    pub fn new<K: Kernel>(mut answer: Answer<K>) -> Self {
        let (names, mut texts) = (
            Vec::from_iter(answer.fields().iter().map(|field| field.name())),
            Vec::new(),
        );
        let mut keep = |text: &str| texts.push_mut(c_string(text)).as_ptr();
        let columns = Vec::from_iter(names.iter().map(|name| keep(name)));
        let messages = Vec::from_iter(answer.messages.iter().map(|message| keep(message)));
        let damage = Vec::from_iter(answer.damaged.iter().map(|(cause, &count)| Damage {
            cause: keep(cause),
            count,
        }));
        let outline = Outline {
            event: answer.event().map(Event::from).unwrap_or_default(),
            rows: answer.rows(),
            conditions: answer.conditions().map_or(null(), keep),
            columns: columns.as_ptr(),
            column_count: columns.len(),
            damage: damage.as_ptr(),
            damage_count: damage.len(),
            messages: messages.as_ptr(),
            message_count: messages.len(),
        };
        Self {
            columns: vec![OnceLock::new(); names.len()],
            clusters: answer.clusters.take(),
            answer: Box::new(answer),
            csv: OnceLock::new(),
            names,
            outline,
            _kept: (texts, [columns, messages], damage),
        }
    }
}

unsafe fn describe(array: Option<&ArrayRef>, column: *mut Column) -> Result<()> {
    let array = array.ok_or_else(|| Error::new(Code::Internal, "a column is missing"))?;
    let value_type = match array.data_type() {
        DataType::UInt8 => Type::Uint8,
        DataType::Int32 => Type::Int32,
        DataType::UInt32 => Type::Uint32,
        DataType::UInt64 => Type::Uint64,
        DataType::Float64 => Type::Double,
        other => {
            return Err(Error::new(
                Code::Internal,
                format!("a column is of type {other}"),
            ));
        }
    };
    let present = array
        .nulls()
        .map_or(null(), |nulls| nulls.validity().as_ptr());
    let values = array.to_data().buffers()[0].as_ptr().cast();
    unsafe {
        put(
            column,
            "column",
            Column {
                values,
                present,
                rows: array.len(),
                value_type,
            },
        )
    }
}

unsafe fn put<T>(place: *mut T, name: &str, value: T) -> Result<()> {
    if place.is_null() {
        return Err(Error::null(name));
    }
    // SAFETY: it can be written.
    unsafe { place.write(value) };
    Ok(())
}

unsafe fn position(name: *const c_char, names: &[&str]) -> Result<usize> {
    let name = unsafe { text(name, "name") }?.to_string_lossy();
    find_name("column", &name, names).map_err(|cause| Error::new(Code::Refused, cause))
}

/// Null if the result is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_result_outline(result: *const Answered) -> *const Outline {
    unsafe { result.as_ref() }.map_or(null(), |result| &result.outline)
}

/// A column of `pulsegate run`, by its name. It is made when it is first asked for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_result_column(
    result: *const Answered,
    name: *const c_char,
    column: *mut Column,
    error: *mut *mut Error,
) -> Code {
    unsafe {
        call(error, || {
            let result = object(result, "result")?;
            let position = position(name, &result.names)?;
            describe(
                result.columns[position]
                    .get_or_init(|| result.answer.column(position))
                    .as_ref(),
                column,
            )
        })
    }
}

/// A column of the TPC's clusters, for a kernel with the option `clusters`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_result_cluster_column(
    result: *const Answered,
    name: *const c_char,
    column: *mut Column,
    error: *mut *mut Error,
) -> Code {
    unsafe {
        call(error, || {
            let clusters = object(result, "result")?.clusters.as_ref();
            let clusters = clusters.ok_or_else(|| {
                Error::new(Code::Refused, "the kernel was opened without `clusters`")
            })?;
            let names = Vec::from_iter(
                clusters
                    .schema_ref()
                    .fields()
                    .iter()
                    .map(|field| field.name().as_str()),
            );
            describe(Some(clusters.column(position(name, &names)?)), column)
        })
    }
}

/// The rows as `pulsegate run` prints them, after a line of header. The text does not end with a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_result_csv(
    result: *const Answered,
    csv: *mut *const c_char,
    size: *mut usize,
    error: *mut *mut Error,
) -> Code {
    unsafe {
        call(error, || {
            let result = object(result, "result")?;
            let bytes = result
                .csv
                .get_or_init(|| result.answer.csv())
                .as_ref()
                .map_err(Clone::clone)?;
            put(csv, "csv", bytes.as_ptr().cast())?;
            put(size, "size", bytes.len())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_result_free(result: *mut Answered) {
    unsafe { free(result) }
}
