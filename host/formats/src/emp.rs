//! The pattern files of CMS's EMP framework, in its second format: a row for each clock cycle, and a
//! column of 64-bit words for each link.

use std::fmt::Write;

use crate::text::{Lines, excerpt};
use crate::{Error, Result, Source};

const METADATA: &str = "Metadata: (strobe,) start of orbit, start of packet, end of packet, valid";

/// The words that the links carry in one cycle, from the lowest link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The cycle, counted from 0.
    pub number: usize,
    pub words: Vec<u64>,
    pub ends_packet: bool,
}

/// `frames` are in rising order. The cycles between them are not valid, and the first starts an orbit.
pub fn write_pattern(id: &str, frames: &[Frame]) -> String {
    let links = frames.first().map_or(0, |frame| frame.words.len());
    let heads = String::from_iter((0..links).map(|link| format!("{:^23}", format!("{link:03}"))));
    let mut text = format!(
        "ID: {id}\n{METADATA}\n\n      Link    {}\n",
        heads.trim_end()
    );
    let (idle, mut next, mut is_in_packet) = (vec![0; links], 0, false);
    let mut row = |number: usize, marks: [bool; 4], words: &[u64]| {
        let marks = String::from_iter(marks.map(|mark| if mark { '1' } else { '0' }));
        let words = String::from_iter(words.iter().map(|word| format!("  {marks} {word:016x}")));
        _ = writeln!(text, "Frame {number:04}  {words}");
    };
    for frame in frames {
        (next..frame.number).for_each(|number| row(number, [false; 4], &idle));
        row(
            frame.number,
            [next == 0, !is_in_packet, frame.ends_packet, true],
            &frame.words,
        );
        (next, is_in_packet) = (frame.number + 1, !frame.ends_packet);
    }
    text
}

/// Whether it starts as a pattern file does, in either format.
pub fn is_pattern(source: Source) -> bool {
    let first = Reader::new(source).next().ok().flatten();
    first.is_some_and(|line| line.starts_with("ID: ") || line.starts_with("Board "))
}

/// The valid frames of the links that carry any. Those links must be valid in the same cycles.
pub fn read_pattern(source: Source) -> Result<Vec<Frame>> {
    let mut reader = Reader::new(source);
    if reader
        .next()?
        .is_some_and(|line| line.starts_with("Board "))
    {
        return Err(reader.error(
            "this is EMP's first format, which marks no packet's end; capture it in the second",
        ));
    }
    reader.expect("Metadata:")?;
    let links = Vec::from_iter(reader.expect("Link")?.split_whitespace().map(String::from));
    let (mut frames, mut active, mut count) = (Vec::new(), None, 0);
    while let Some(line) = reader.next()? {
        let fields = Vec::from_iter(line.split_whitespace());
        let words = match &fields[..] {
            ["Frame", number, words @ ..] if number.parse() == Ok(count) => words,
            _ => {
                return Err(reader.error(format!(
                    "expected `Frame {count:04}`, and found {}",
                    excerpt(&line)
                )));
            }
        };
        if words.len() != 2 * links.len() {
            return Err(reader.error(format!(
                "this frame does not have a word for each of the {} links",
                links.len()
            )));
        }
        let mut valid = Vec::new();
        for (link, pair) in words.chunks(2).enumerate() {
            let unfit = || {
                reader.error(format!(
                    "{} is not a link's marks and 16 hexadecimal digits",
                    excerpt(&pair.join(" "))
                ))
            };
            valid.extend(
                word(pair[0], pair[1])
                    .ok_or_else(unfit)?
                    .map(|word| (link, word)),
            );
        }
        count += 1;
        let Some(&(_, (_, ends_packet))) = valid.first() else {
            continue;
        };
        let own = Vec::from_iter(valid.iter().map(|&(link, _)| link));
        if *active.get_or_insert_with(|| own.clone()) != own {
            return Err(reader.error("other links are valid here than in the first valid frame; capture only the design's"));
        }
        frames.push(Frame {
            number: count - 1,
            words: valid.iter().map(|&(_, (word, _))| word).collect(),
            ends_packet,
        });
    }
    Ok(frames)
}

/// `None` if it is not well formed. Within that, the word and whether it ends a packet, if it is valid.
fn word(marks: &str, digits: &str) -> Option<Option<(u64, bool)>> {
    let is_word = digits.len() == 16 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let are_marks = marks.bytes().all(|mark| matches!(mark, b'0' | b'1'));
    let (strobe, end, valid) = match *marks.as_bytes() {
        [_, _, end, valid] => (b'1', end, valid),
        [strobe, _, _, end, valid] => (strobe, end, valid),
        _ => return None,
    };
    let word = u64::from_str_radix(digits, 16)
        .ok()
        .filter(|_| is_word && are_marks)?;
    Some(([strobe, valid] == *b"11").then_some((word, end == b'1')))
}

struct Reader(Lines);

impl Reader {
    fn new(source: Source) -> Self {
        Self(Lines::new(source))
    }

    /// The next line that is neither empty nor a comment.
    fn next(&mut self) -> Result<Option<String>> {
        let mut line = String::new();
        while self.0.read(&mut line)? {
            match line.trim() {
                text if text.is_empty() || text.starts_with('#') => line.clear(),
                text => return Ok(Some(text.into())),
            }
        }
        Ok(None)
    }

    /// The rest of the next line, which must start so.
    fn expect(&mut self, start: &str) -> Result<String> {
        let line = self.next()?.unwrap_or_default();
        let missing = || self.error(format!("expected a line that starts with `{start}`"));
        line.strip_prefix(start)
            .map(String::from)
            .ok_or_else(missing)
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::at_line(self.0.file(), self.0.number(), cause)
    }
}
