//! Rows as separated text.

use pulsegate_kernels::{Real, Status};

use super::Field;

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

    #[inline]
    pub fn integer(&mut self, value: impl itoa::Integer) {
        self.text(itoa::Buffer::new().format(value));
    }

    #[inline]
    pub fn real(&mut self, value: Real) {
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
        self.buffer.extend_from_slice(&self.tail);
        self.buffer.pop();
        self.buffer.push(b'\n');
    }
}
