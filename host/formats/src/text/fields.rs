//! Cuts a line into fields. Nothing is unescaped, since no free text is ever used.

use std::ops::Range;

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
            let start = |field: &str| field.as_ptr().addr() - line.as_ptr().addr();
            let span = |field: &str| start(field)..start(field) + field.len();
            // The quick way does not know the vertical tab, or blanks beyond ASCII.
            match line
                .bytes()
                .fold(false, |found, byte| found | (byte == 0x0b) | (byte > 0x7f))
            {
                true => spans.extend(line.split_whitespace().map(span)),
                false => spans.extend(line.split_ascii_whitespace().map(span)),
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
