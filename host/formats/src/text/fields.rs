//! Cuts a line into fields. Nothing is unescaped, since no free text is ever used.

use std::ops::Range;

use crate::bits::set_bits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    Byte(u8),
    /// Any run of white space.
    Blanks,
}

pub(super) type Spans = Vec<Range<usize>>;

impl Separator {
    pub const COMMA: Self = Self::Byte(b',');
    pub const SEMICOLON: Self = Self::Byte(b';');
    pub const ALL: [Self; 5] = [
        Self::COMMA,
        Self::SEMICOLON,
        Self::Byte(b'\t'),
        Self::Byte(b'|'),
        Self::Blanks,
    ];

    /// For a line without a header, whose first field is an integer or a word: what follows that field.
    pub fn after_first_field(line: &str) -> Self {
        let is_mark = |c: char| c.is_whitespace() || matches!(c, ',' | ';');
        let rest = line.trim_start().trim_start_matches(|c| !is_mark(c));
        match rest.trim_start().as_bytes().first() {
            Some(&mark @ (b',' | b';')) => Self::Byte(mark),
            _ => Self::Blanks,
        }
    }

    /// False if the line ends inside quotes.
    pub fn split(self, line: &str, spans: &mut Spans) -> bool {
        spans.clear();
        let Self::Byte(mark) = self else {
            // The quick way does not know blanks beyond ASCII.
            if line.is_ascii() {
                split_at_blanks(line.as_bytes(), spans);
            } else {
                let start = |field: &str| field.as_ptr().addr() - line.as_ptr().addr();
                let span = |field: &str| start(field)..start(field) + field.len();
                spans.extend(line.split_whitespace().map(span));
            }
            return true;
        };
        let (mut start, mut quoted) = (0, false);
        for (at, byte) in line.bytes().enumerate() {
            if byte == mark && !quoted {
                spans.push(start..at);
                start = at + 1;
            } else if byte == b'"' && line[start..].trim_start().starts_with('"') {
                quoted = !quoted;
            }
        }
        spans.push(start..line.len());
        !quoted
    }
}

/// Finds the fields' edges in masks, since no processor predicts their lengths.
fn split_at_blanks(line: &[u8], spans: &mut Spans) {
    let (blocks, rest) = line.as_chunks::<64>();
    let mut last = [b' '; 64];
    last[..rest.len()].copy_from_slice(rest);
    let (mut start, mut was_filled) = (0, 0);
    for (first, block) in (0..).step_by(64).zip(blocks.iter().chain([&last])) {
        let flags = block.map(|byte| u8::from(!matches!(byte, b' ' | b'\t'..=b'\r')));
        // The product gathers a bit from each of eight bytes in its top one.
        let gathered =
            |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let filled =
            (flags.as_chunks().0.iter()).rfold(0, |mask, flags| mask << 8 | gathered(flags));
        let follows_filled = filled << 1 | was_filled;
        let mut starts = set_bits(filled & !follows_filled).map(|bit| first + bit);
        let mut open = (was_filled == 1).then_some(start);
        spans.extend(set_bits(!filled & follows_filled).map(|bit| {
            let start = open.take().or_else(|| starts.next());
            start.expect("a field starts before it ends")..first + bit
        }));
        (start, was_filled) = (starts.next().unwrap_or(start), filled >> 63);
    }
}

/// A field without the blanks and quotes around it.
#[inline]
pub(super) fn bare(field: &str) -> &str {
    if let [b'('..=b'z', .., b'('..=b'z'] | [b'('..=b'z'] = field.as_bytes() {
        return field;
    }
    let field = field.trim();
    let inside = |quote| field.strip_prefix(quote)?.strip_suffix(quote);
    inside('"')
        .or_else(|| inside('\''))
        .map_or(field, str::trim)
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn blanks_split_a_line_of_any_length_as_white_space_does() {
        let (mut dice, mut spans) = (rand_chacha::ChaCha8Rng::seed_from_u64(1), Spans::new());
        for _ in 0..3000 {
            let mut line = String::new();
            for _ in 0..dice.random_range(0..12) {
                let count = [1, 1, 2, 7, 32, 63, 64, 130].choose(&mut dice).unwrap();
                let byte = [b' ', b'x', dice.random_range(0..34)]
                    .choose(&mut dice)
                    .copied();
                line.extend(std::iter::repeat_n(char::from(byte.unwrap()), *count));
            }
            Separator::Blanks.split(&line, &mut spans);
            let fields = spans.iter().map(|span| &line[span.clone()]);
            assert!(fields.eq(line.split_whitespace()), "{line:?}");
        }
    }
}
