//! Fields as text, each followed by a separator.

use std::array::from_fn;
use std::sync::LazyLock;

use pulsegate_kernels::{Real, Status};

use super::Fields;

/// Room for any number or status.
pub(super) const FIELD_BYTES: usize = 128;

/// Up to seven bytes of text, and their number in the last byte.
type Short = [u8; 8];

/// Most of the TPC's numbers. A table spares them the branches on their length, which no processor predicts.
struct Shorts {
    wholes: [Short; 4096],
    /// From the decimal point on.
    sixteenths: [Short; 16],
}

static SHORTS: LazyLock<Shorts> = LazyLock::new(|| Shorts {
    wholes: from_fn(|whole| short(itoa::Buffer::new().format(whole))),
    sixteenths: from_fn(|count| short(&(count as f64 / 16.0).to_string()[1..])),
});

fn short(text: &str) -> Short {
    let mut bytes = [text.len() as u8; _];
    bytes[..text.len()].copy_from_slice(text.as_bytes());
    bytes
}

/// Writes into room that is there already. Its methods are inlined, so that its length stays in a register.
pub(super) struct Line<'a> {
    room: &'a mut [u8],
    pub length: usize,
    separator: u8,
    shorts: &'static Shorts,
}

impl<'a> Line<'a> {
    #[inline(always)]
    pub fn new(room: &'a mut [u8], separator: u8) -> Self {
        Self {
            room,
            length: 0,
            separator,
            shorts: &SHORTS,
        }
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.room[self.length..][..bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len();
    }

    #[inline(always)]
    pub fn text(&mut self, text: &str) {
        self.bytes(text.as_bytes());
        self.empty();
    }

    /// Up to two parts make one field.
    #[inline(always)]
    fn shorts<const N: usize>(&mut self, parts: [Short; N]) {
        let (room, mut length) = (&mut self.room[self.length..][..16], 0);
        for part in parts {
            room[length..][..part.len()].copy_from_slice(&part);
            length += usize::from(part[7] % 8);
        }
        room[length] = self.separator;
        self.length += length + 1;
    }
}

impl Fields for Line<'_> {
    #[inline(always)]
    fn integer(&mut self, value: impl itoa::Integer + TryInto<i128>) {
        let index = (value.try_into().ok()).and_then(|value| usize::try_from(value).ok());
        match index.and_then(|index| self.shorts.wholes.get(index)) {
            Some(&whole) => self.shorts([whole]),
            None => self.text(itoa::Buffer::new().format(value)),
        }
    }

    #[inline(always)]
    fn integers(&mut self, values: &[u32]) {
        // Looked up before any is written, since a load may have to wait for the stores before it.
        let wholes = &self.shorts.wholes;
        let first: [_; 4] = from_fn(|index| wholes.get(*values.get(index)? as usize).copied());
        for (index, &value) in values.iter().enumerate() {
            match first.get(index) {
                Some(&Some(whole)) => self.shorts([whole]),
                _ => self.integer(value),
            }
        }
    }

    #[inline(always)]
    fn real(&mut self, value: Real) {
        // A sum with this has the number of sixteenths in its low bits, and is quicker than a conversion.
        const BIAS: f64 = (1_u64 << 48) as f64;
        let biased = value.to_f64() + BIAS;
        let count = biased.to_bits().wrapping_sub(BIAS.to_bits()) as usize;
        // A single may read back from fewer digits than these.
        if value.as_f32().is_none()
            && (biased - BIAS).to_bits() == value.to_f64().to_bits()
            && let Some(&whole) = self.shorts.wholes.get(count / 16)
        {
            return self.shorts([whole, self.shorts.sixteenths[count % 16]]);
        }
        self.text(shortest(value, &mut zmij::Buffer::new()));
    }

    #[inline(always)]
    fn status(&mut self, status: Status) {
        self.text(super::status_texts().value(status.bits().into()));
    }

    #[inline(always)]
    fn empty(&mut self) {
        self.bytes(&[self.separator]);
    }
}

/// The fewest digits that read back to the same bits.
fn shortest(value: Real, digits: &mut zmij::Buffer) -> &str {
    let text = match value.as_f32() {
        Some(single) => digits.format(single),
        None => digits.format(value.to_f64()),
    };
    text.strip_suffix(".0").unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(write: impl FnOnce(&mut Line)) -> String {
        let mut room = [0; FIELD_BYTES];
        let mut line = Line::new(&mut room, b',');
        write(&mut line);
        let length = line.length;
        String::from_utf8(room[..length].to_vec()).unwrap()
    }

    #[test]
    fn short_numbers_are_written_as_all_others() {
        let sixteenths = (-40..16 * 4100).map(|count| f64::from(count) / 16.0);
        for value in sixteenths.chain([-0.0, 0.03125, 0.1, 3e9]) {
            let text = written(|line| {
                line.real(value.into());
                line.real((value as f32).into());
                line.integer(value as i64);
            });
            assert_eq!(text, format!("{value},{},{},", value as f32, value as i64));
        }
    }

    #[test]
    fn the_longest_fields_fit_their_room() {
        let (status, real) = (Status::all(), -f64::MIN_POSITIVE);
        assert_eq!(written(|line| line.status(status)), format!("{status},"));
        assert_eq!(written(|line| line.real(real.into())), format!("{real:e},"));
        assert_eq!(
            written(|line| line.integer(i128::MIN)),
            format!("{},", i128::MIN)
        );
    }
}
