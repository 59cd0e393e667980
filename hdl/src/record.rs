//! Records: named fields that are declared once, and serve as ports, table columns or ring state.

use std::marker::PhantomData;
use std::ops::Deref;

use fixed::traits::Fixed;
use fixed::types::extra::{LeEqU8, LeEqU16, LeEqU32, LeEqU64};
use fixed::{FixedI8, FixedI16, FixedI32, FixedI64, FixedU8, FixedU16, FixedU32};

use crate::{Builder, Column, Format, Port, TableId, Value};

/// Declares a struct whose fields are numbers on the host, [`Value`]s in a graph and [`Column`]s in a
/// table. A field's comment describes it to users, with `{n}` for its index in an array.
///
/// A field has the format of its type. One with `= format` has that instead, and its type only
/// holds the bits. Such formats may use the arguments after the struct's name.
///
/// ```
/// use fixed::types::I12F4;
/// use pulsegate_hdl::{Builder, Format, record};
///
/// record! {
///     struct Pair(bits: u32) {
///         /// Sample {n}
///         sample: [I12F4; 2],
///         /// Its channel
///         channel: u32 = Format::unsigned(bits, 0),
///     }
/// }
/// let graph = Builder::for_items("swap", "map", 1);
/// let Pair { sample: [early, late], channel } = graph.inputs(Pair::fields(5));
/// graph.outputs(Pair::fields(5), Pair { sample: [late, early], channel });
/// assert_eq!(graph.finish()?.outputs()[1].name, "sample1");
/// # Ok::<(), pulsegate_hdl::Error>(())
/// ```
#[macro_export]
macro_rules! record {
    ($($(#[$doc:meta])* $vis:vis struct $name:ident $(($($argument:ident: $kind:ty),*))? {
        $($(#[doc = $text:literal])* $field:ident: $type:ty $(= $format:expr)?,)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        $vis struct $name<S: $crate::Side = $crate::Host> {
            $($(#[doc = $text])* pub $field: S::Of<$type>,)*
        }

        impl $name {
            pub fn fields($($($argument: $kind),*)?) -> $crate::Fields<Self> {
                $crate::Fields::default()$(.and::<$type>(stringify!($field), concat!($($text),*), None$(.or(Some($format)))?))*
            }
        }

        impl $crate::Record for $name {
            type Of<T: Copy> = $name<$crate::Each<T>>;

            #[inline(always)]
            fn gather<T: Copy>(next: &mut impl FnMut() -> T) -> Self::Of<T> {
                $name { $($field: <$type as $crate::Record>::gather(next),)* }
            }

            #[inline(always)]
            fn scatter<T: Copy>(record: Self::Of<T>, put: &mut impl FnMut(T)) {
                $(<$type as $crate::Record>::scatter(record.$field, put);)*
            }

            #[inline(always)]
            fn from_bits(bits: Self::Of<i64>) -> Self {
                Self { $($field: $crate::Record::from_bits(bits.$field),)* }
            }

            #[inline(always)]
            fn to_bits(self) -> Self::Of<i64> {
                $name { $($field: $crate::Record::to_bits(self.$field),)* }
            }
        }
    )*};
}

/// What stands in a record's fields.
pub trait Side: Copy {
    type Of<R: Record>: Copy;
}

/// Each field has its own type.
#[derive(Clone, Copy)]
pub struct Host;

/// Each number is a `T`.
#[derive(Clone, Copy)]
pub struct Each<T>(PhantomData<T>);

/// Each number is a value of a graph.
pub type Graph<'g> = Each<Value<'g>>;

impl Side for Host {
    type Of<R: Record> = R;
}

impl<T: Copy> Side for Each<T> {
    type Of<R: Record> = R::Of<T>;
}

/// A number, an array of numbers, or what [`record!`] declares.
pub trait Record: Copy {
    /// The same shape, with a `T` for each number.
    type Of<T: Copy>: Copy;
    /// For an array.
    const LENGTH: Option<usize> = None;

    /// For a number, or an array of them.
    fn format() -> Option<Format> {
        None
    }

    fn gather<T: Copy>(next: &mut impl FnMut() -> T) -> Self::Of<T>;

    fn scatter<T: Copy>(record: Self::Of<T>, put: &mut impl FnMut(T));

    fn from_bits(bits: Self::Of<i64>) -> Self;

    fn to_bits(self) -> Self::Of<i64>;

    /// Takes its numbers in the order of the fields.
    #[inline(always)]
    fn collect<T: Copy>(numbers: impl IntoIterator<Item = T>) -> Self::Of<T> {
        let mut numbers = numbers.into_iter();
        Self::gather(&mut || numbers.next().expect("there is one for each field"))
    }

    fn to_vec<T: Copy>(record: Self::Of<T>) -> Vec<T> {
        let mut numbers = Vec::new();
        Self::scatter(record, &mut |number| numbers.push(number));
        numbers
    }

    /// From one column for each number.
    #[inline(always)]
    fn read(columns: &[Vec<i64>], row: usize) -> Self {
        Self::from_bits(Self::collect(columns.iter().map(|column| column[row])))
    }
}

macro_rules! numbers {
    (fixed $($type:ident $limit:ident),*) => {
        numbers!($($type<F> where $limit = Format::of::<Self>(), |bits| Fixed::from_bits(bits as _), |x| i64::from(Fixed::to_bits(x));)*);
    };
    ($($type:ty $(where $limit:ident)? = $format:expr, $from:expr, $to:expr;)*) => {$(
        impl$(<F: $limit>)? Record for $type {
            type Of<T: Copy> = T;

            fn format() -> Option<Format> {
                Some($format)
            }

            #[inline(always)]
            fn gather<T: Copy>(next: &mut impl FnMut() -> T) -> T {
                next()
            }

            #[inline(always)]
            fn scatter<T: Copy>(number: T, put: &mut impl FnMut(T)) {
                put(number)
            }

            #[inline(always)]
            fn from_bits(bits: i64) -> Self {
                $from(bits)
            }

            #[inline(always)]
            fn to_bits(self) -> i64 {
                $to(self)
            }
        }
    )*};
}

numbers! {
    bool = Format::BIT, |bits| bits != 0, i64::from;
    u8 = Format::unsigned(8, 0), |bits| bits as _, i64::from;
    i8 = Format::signed(8, 0), |bits| bits as _, i64::from;
    u16 = Format::unsigned(16, 0), |bits| bits as _, i64::from;
    u32 = Format::unsigned(32, 0), |bits| bits as _, i64::from;
    i64 = Format::signed(64, 0), i64::from, i64::from;
}
numbers!(fixed FixedI8 LeEqU8, FixedI16 LeEqU16, FixedI32 LeEqU32, FixedI64 LeEqU64, FixedU8 LeEqU8, FixedU16 LeEqU16, FixedU32 LeEqU32);

impl<R: Record, const N: usize> Record for [R; N] {
    type Of<T: Copy> = [R::Of<T>; N];
    const LENGTH: Option<usize> = Some(N);

    fn format() -> Option<Format> {
        R::format()
    }

    #[inline(always)]
    fn gather<T: Copy>(next: &mut impl FnMut() -> T) -> Self::Of<T> {
        std::array::from_fn(|_| R::gather(next))
    }

    #[inline(always)]
    fn scatter<T: Copy>(array: Self::Of<T>, put: &mut impl FnMut(T)) {
        array.into_iter().for_each(|one| R::scatter(one, put));
    }

    #[inline(always)]
    fn from_bits(bits: Self::Of<i64>) -> Self {
        bits.map(R::from_bits)
    }

    #[inline(always)]
    fn to_bits(self) -> Self::Of<i64> {
        self.map(R::to_bits)
    }
}

/// The name, format and description of each number of a record.
pub struct Fields<R>(Vec<Port>, PhantomData<R>);

impl<R> Default for Fields<R> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<R: Record> Fields<R> {
    /// [`record!`] calls this for each field.
    pub fn and<F: Record>(mut self, name: &str, text: &str, format: Option<Format>) -> Self {
        let format = format
            .or(F::format())
            .expect("a field is a number or an array of them");
        for n in 0..F::LENGTH.unwrap_or(1) {
            let index = F::LENGTH.map_or(String::new(), |_| n.to_string());
            let description = text.trim().replace("{n}", &index);
            (self.0).push(Port::new(&format!("{name}{index}"), format, &description));
        }
        self
    }

    /// For a record that a table has several times. The prefix also stands for `{prefix}` in descriptions.
    pub fn prefixed(mut self, prefix: &str) -> Self {
        for port in &mut self.0 {
            port.name = format!("{prefix}_{}", port.name);
            port.description = port.description.replace("{prefix}", prefix);
        }
        self
    }

    /// The state of an [`crate::Iteration`] that starts with these values.
    pub fn starting<'g>(self, first: R::Of<Value<'g>>) -> Vec<(String, Format, Value<'g>)> {
        let pairs = self.0.into_iter().zip(R::to_vec(first));
        pairs
            .map(|(port, value)| (port.name, port.format, value))
            .collect()
    }
}

/// The columns of a table that hold a record. It dereferences to them.
pub struct Stored<R: Record>(R::Of<Column>);

impl<R: Record> Deref for Stored<R> {
    type Target = R::Of<Column>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<R: Record> Stored<R> {
    /// The record at `row`. Fields that are not used cost nothing.
    #[track_caller]
    pub fn read<'g>(&self, graph: &'g Builder, row: Value<'g>) -> R::Of<Value<'g>> {
        let mut values = Vec::new();
        for column in R::to_vec(self.0) {
            values.push(graph.read(column, row));
        }
        R::collect(values)
    }

    /// The record of the settings, or of this cell.
    pub fn get<'g>(&self, graph: &'g Builder) -> R::Of<Value<'g>> {
        let columns = R::to_vec(self.0);
        R::collect(columns.into_iter().map(|column| graph.get(column)))
    }
}

impl Builder {
    pub fn inputs<R: Record>(&self, fields: Fields<R>) -> R::Of<Value<'_>> {
        let input = |port: &Port| self.input(&port.name, port.format, &port.description);
        R::collect(fields.0.iter().map(input))
    }

    /// Each value must be proven to fit its field.
    #[track_caller]
    pub fn outputs<'g, R: Record>(&'g self, fields: Fields<R>, values: R::Of<Value<'g>>) {
        for (port, value) in fields.0.iter().zip(R::to_vec(values)) {
            self.output(&port.name, port.format, &port.description, value);
        }
    }

    /// Adds a record's fields to a table.
    pub fn columns<R: Record>(&self, table: TableId, fields: Fields<R>) -> Stored<R> {
        let column = |port: &Port| self.column(table, &port.name, port.format, &port.description);
        Stored(R::collect(fields.0.iter().map(column)))
    }
}
