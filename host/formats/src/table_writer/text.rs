//! Rows as separated text.

use pulsegate_kernels::Real;

use super::line::{FIELD_BYTES, Line};
use super::{Field, Fields};

pub(super) struct Text {
    /// Beyond `length` it is room for more.
    buffer: Vec<u8>,
    length: usize,
    separator: u8,
    /// The fields that end every row of the current event.
    tail: Vec<u8>,
}

impl Text {
    pub fn new(fields: &[Field], separator: u8) -> Self {
        let mut text = Self {
            buffer: Vec::new(),
            length: 0,
            separator,
            tail: Vec::new(),
        };
        fields.iter().for_each(|field| text.text(field.name));
        text.end_row();
        text
    }

    #[inline]
    pub fn length(&self) -> usize {
        self.length
    }

    /// All that has been written, which is then forgotten.
    pub fn take(&mut self) -> &[u8] {
        &self.buffer[..std::mem::take(&mut self.length)]
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.buffer.truncate(self.length);
        self.buffer
    }

    /// Appends so many numbers or statuses.
    #[inline(always)]
    pub fn fields(&mut self, count: usize, write: impl FnOnce(&mut Line)) {
        self.append(count * FIELD_BYTES, write);
    }

    #[inline(always)]
    fn append(&mut self, most_bytes: usize, write: impl FnOnce(&mut Line)) {
        const GROWTH: usize = 4096;
        let end = self.length + most_bytes;
        if self.buffer.len() < end {
            self.buffer.resize(end + GROWTH, 0);
        }
        let mut line = Line::new(&mut self.buffer[self.length..end], self.separator);
        write(&mut line);
        self.length += line.length;
    }

    pub fn end_rows_with(&mut self, runs: Option<[Option<u32>; 2]>, set: Option<&str>) {
        let start = self.length;
        (runs.into_iter().flatten()).for_each(|number| self.optional(number));
        match set {
            Some(set) if set.contains([',', '\t', '"', '\n', '\r']) => {
                self.text(&format!("\"{}\"", set.replace('"', "\"\"")));
            }
            Some(set) => self.text(set),
            None => {}
        }
        self.buffer[start..self.length].clone_into(&mut self.tail);
        self.length = start;
    }

    #[inline]
    pub fn integer(&mut self, value: impl itoa::Integer + TryInto<i128>) {
        self.fields(
            1,
            #[inline(always)]
            |line| line.integer(value),
        );
    }

    #[inline]
    pub fn integers(&mut self, values: &[u32]) {
        self.fields(
            values.len(),
            #[inline(always)]
            |line| line.integers(values),
        );
    }

    pub fn real(&mut self, value: Real) {
        self.fields(1, |line| line.real(value));
    }

    pub fn optional(&mut self, value: Option<impl itoa::Integer + TryInto<i128>>) {
        self.fields(1, |line| line.optional(value));
    }

    pub fn text(&mut self, text: &str) {
        self.append(text.len() + 1, |line| line.text(text));
    }

    /// Four hex digits each, separated by blanks.
    pub fn words(&mut self, words: &[u16]) {
        self.append(5 * words.len() + 1, |line| {
            for word in words {
                let digit = |shift: u16| b"0123456789abcdef"[usize::from(word >> shift & 0xf)];
                line.bytes(&[digit(12), digit(8), digit(4), digit(0), b' ']);
            }
            line.length = line.length.saturating_sub(1);
            line.empty();
        });
    }

    #[inline]
    pub fn end_row(&mut self) {
        if !self.tail.is_empty() {
            let tail = std::mem::take(&mut self.tail);
            self.append(tail.len(), |line| line.bytes(&tail));
            self.tail = tail;
        }
        if let Some(separator) = self.buffer[..self.length].last_mut() {
            *separator = b'\n';
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_of_any_length_find_room() {
        let (mut text, mut expected) = (Text::new(&[Field::label("a")], b','), "a\n".to_owned());
        let mut written = Vec::new();
        for length in [0, 1, 5000, 3, 70_000, 0] {
            let (name, words) = ("n".repeat(length), vec![0xbeef; length]);
            text.end_rows_with(Some([Some(4096), None]), Some(&name));
            text.text(&name);
            text.words(&words);
            text.integers(&[4095, 4096, 0, u32::MAX, 7]);
            text.end_row();
            let words = vec!["beef"; length].join(" ");
            expected += &format!("{name},{words},4095,4096,0,4294967295,7,4096,,{name}\n");
            if length == 3 {
                written.extend(text.take());
            }
        }
        written.extend(text.into_bytes());
        assert!(written == expected.as_bytes());
    }
}
