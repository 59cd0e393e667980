//! Rows as separated text.

use std::array::from_fn;
use std::sync::LazyLock;

use pulsegate_kernels::{Real, Status};

use super::Field;

/// Up to seven bytes of text, the first in the low bits, and their number in the top byte.
#[derive(Clone, Copy)]
struct Short(u64);

/// Most of the TPC's numbers are among these. A table spares them the branches on their length, which no processor predicts.
static WHOLES: LazyLock<[Short; 4096]> =
    LazyLock::new(|| from_fn(|whole| Short::new(&whole.to_string())));
/// From the decimal point on.
static SIXTEENTHS: LazyLock<[Short; 16]> =
    LazyLock::new(|| from_fn(|count| Short::new(&(count as f64 / 16.0).to_string()[1..])));

impl Short {
    fn new(text: &str) -> Self {
        let bytes = text
            .bytes()
            .rfold(0, |all, byte| all << 8 | u64::from(byte));
        Self((text.len() as u64) << 56 | bytes)
    }

    #[inline(always)]
    fn parts(self) -> (u64, usize) {
        (self.0 << 8 >> 8, (self.0 >> 56) as usize)
    }
}

pub(super) struct Text {
    pub buffer: Vec<u8>,
    separator: u8,
    /// The fields that end every row of the current event.
    tail: Vec<u8>,
}

impl Text {
    pub fn new(fields: &[Field], separator: u8) -> Self {
        let mut text = Self {
            buffer: Vec::new(),
            separator,
            tail: Vec::new(),
        };
        fields.iter().for_each(|field| text.text(field.name));
        text.end_row();
        text
    }

    pub fn end_rows_with(&mut self, runs: Option<[Option<u32>; 2]>, set: Option<&str>) {
        let start = self.buffer.len();
        for number in runs.into_iter().flatten() {
            match number {
                Some(number) => self.integer(number),
                None => self.empty(),
            }
        }
        match set {
            Some(set) if set.contains([',', '\t', '"', '\n', '\r']) => {
                self.text(&format!("\"{}\"", set.replace('"', "\"\"")));
            }
            Some(set) => self.text(set),
            None => {}
        }
        self.tail.clear();
        self.tail.extend(self.buffer.drain(start..));
    }

    #[inline]
    pub fn text(&mut self, text: &str) {
        self.buffer.extend_from_slice(text.as_bytes());
        self.empty();
    }

    #[inline]
    pub fn empty(&mut self) {
        self.buffer.push(self.separator);
    }

    #[inline(always)]
    pub fn integer(&mut self, value: impl itoa::Integer + TryInto<i128>) {
        let index = value
            .try_into()
            .ok()
            .and_then(|value| usize::try_from(value).ok());
        match index.and_then(|index| WHOLES.get(index)) {
            Some(&whole) => self.shorts([whole]),
            None => self.text(itoa::Buffer::new().format(value)),
        }
    }

    #[inline(always)]
    fn shorts<const N: usize>(&mut self, parts: [Short; N]) {
        // Joined first, since each step on the buffer waits for the one before it.
        let (mut text, mut length) = (u128::from(self.separator), 1);
        for (bytes, count) in parts.map(Short::parts).into_iter().rev() {
            (text, length) = (
                text << (8 * (count % 8)) | u128::from(bytes),
                length + count,
            );
        }
        let end = self.buffer.len() + length;
        self.buffer.extend_from_slice(&text.to_le_bytes());
        self.buffer.truncate(end);
    }

    #[inline(always)]
    pub fn real(&mut self, value: Real) {
        // A sum with this has the number of sixteenths in its low bits, and is quicker than a conversion.
        const BIAS: f64 = (1_u64 << 48) as f64;
        let biased = value.to_f64() + BIAS;
        let count = biased.to_bits().wrapping_sub(BIAS.to_bits()) as usize;
        // A single may read back from fewer digits than these.
        if value.as_f32().is_none()
            && (biased - BIAS).to_bits() == value.to_f64().to_bits()
            && let Some(&whole) = WHOLES.get(count / 16)
        {
            return self.shorts([whole, SIXTEENTHS[count % 16]]);
        }
        self.long_real(value);
    }

    fn long_real(&mut self, value: Real) {
        let mut digits = zmij::Buffer::new();
        let text = match value.as_f32() {
            Some(single) => digits.format(single),
            None => digits.format(value.to_f64()),
        };
        self.text(text.strip_suffix(".0").unwrap_or(text));
    }

    pub fn status(&mut self, status: Status) {
        for name in status.names() {
            self.buffer.extend_from_slice(name.as_bytes());
            self.buffer.push(b'|');
        }
        self.buffer.pop();
        self.empty();
    }

    /// Four hex digits each, separated by blanks.
    pub fn words(&mut self, words: &[u16]) {
        for word in words {
            let digit = |shift: u16| b"0123456789abcdef"[usize::from(word >> shift & 0xf)];
            self.buffer
                .extend([digit(12), digit(8), digit(4), digit(0), b' ']);
        }
        self.buffer.truncate(self.buffer.len() - words.len().min(1));
        self.empty();
    }

    #[inline]
    pub fn end_row(&mut self) {
        if !self.tail.is_empty() {
            self.buffer.extend_from_slice(&self.tail);
        }
        if let Some(separator) = self.buffer.last_mut() {
            *separator = b'\n';
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_numbers_are_written_as_all_others() {
        let (mut text, mut expected) = (Text::new(&[Field::real("x")], b','), "x\n".to_owned());
        let sixteenths = (-40..16 * 4100).map(|count| f64::from(count) / 16.0);
        for value in sixteenths.chain([-0.0, 0.03125, 0.1, 3e9]) {
            text.real(value.into());
            text.real((value as f32).into());
            text.integer(value as i64);
            expected += &format!("{value},{},{},", value as f32, value as i64);
        }
        assert!(text.buffer == expected.as_bytes());
    }
}
