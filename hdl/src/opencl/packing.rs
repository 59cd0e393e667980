//! Lays fields of any width into 32-bit words, for the host and for the kernel alike.

use std::ops::Range;

use crate::Width;
use crate::digest::Encoder;

#[derive(Clone, Copy)]
pub(super) struct Field {
    width: Width,
    /// A field of more than 32 bits takes this word and the next whole.
    word: usize,
    shift: u32,
}

pub(super) struct Packing {
    pub fields: Vec<Field>,
    pub words: usize,
}

impl Packing {
    /// Each field goes into the first word with room for it.
    pub fn new(widths: impl IntoIterator<Item = Width>) -> Self {
        let mut used: Vec<u32> = Vec::new();
        let place = |width: Width| {
            let roomy = used.iter().position(|&bits| bits + width.bits <= 32);
            let word = roomy.unwrap_or(used.len());
            let shift = used.get(word).copied().unwrap_or(0);
            match roomy {
                Some(_) => used[word] += width.bits,
                None if width.bits > 32 => used.extend([32; 2]),
                None => used.push(width.bits),
            }
            Field { width, word, shift }
        };
        let fields = widths.into_iter().map(place).collect();
        Self {
            fields,
            words: used.len(),
        }
    }

    pub fn encode(&self, out: Encoder) -> Encoder {
        out.size(self.words).list(&self.fields, |out, field| {
            (out.width(field.width).size(field.word)).number(field.shift.into())
        })
    }

    /// Fills a column with one word of the fields' values, from their row `first` on.
    pub fn put_word(&self, values: &[Vec<i64>], first: usize, word: usize, column: &mut [u32]) {
        column.fill(0);
        for (field, values) in self.fields.iter().zip(values) {
            field.put_all(&values[first..], word, column);
        }
    }

    /// The expression of each word, from those of the fields.
    pub fn join(&self, values: &[String]) -> Vec<String> {
        let mut words = vec![Vec::new(); self.words];
        for (field, value) in self.fields.iter().zip(values) {
            let (mask, shift) = (field.mask(), field.shift);
            words[field.word].push(format!("((uint){value} & {mask:#x}u) << {shift}"));
            if field.width.bits > 32 {
                words[field.word + 1].push(format!("(uint)((long){value} >> 32)"));
            }
        }
        words.into_iter().map(|parts| parts.join(" | ")).collect()
    }
}

impl Field {
    fn mask(self) -> u32 {
        u32::MAX >> 32_u32.saturating_sub(self.width.bits)
    }

    /// Its lowest bit, counted through all words.
    pub fn position(self) -> u32 {
        32 * self.word as u32 + self.shift
    }

    /// The field's expression, from that of a word.
    pub fn read(self, word: impl Fn(usize) -> String) -> String {
        let (Width { signed, bits }, own) = (self.width, word(self.word));
        match bits {
            33.. => format!("as_long(upsample({}, {own}))", word(self.word + 1)),
            _ if signed => format!(
                "as_int({own} << {}) >> {}",
                32 - bits - self.shift,
                32 - bits
            ),
            _ => format!("{own} >> {} & {:#x}u", self.shift, self.mask()),
        }
    }

    /// Hands `set` the bits of each word that holds part of the value.
    #[inline]
    pub fn put(self, value: i64, mut set: impl FnMut(usize, u32)) {
        set(self.word, (value as u32 & self.mask()) << self.shift);
        if self.width.bits > 32 {
            set(self.word + 1, (value >> 32) as u32);
        }
    }

    /// Adds the values' bits to a column, if the field has any in that word.
    fn put_all(self, values: &[i64], word: usize, column: &mut [u32]) {
        let (rows, mask) = (column.iter_mut().zip(values), self.mask());
        if word == self.word {
            rows.for_each(|(own, &value)| *own |= (value as u32 & mask) << self.shift);
        } else if word == self.word + 1 && self.width.bits > 32 {
            rows.for_each(|(own, &value)| *own = (value >> 32) as u32);
        }
    }

    /// Appends its values in these rows.
    pub fn get_all(self, columns: &[&[u32]], rows: Range<usize>, values: &mut Vec<i64>) {
        // The bits above a short field are cut off, so any column will do for them.
        let high = &columns[self.word + usize::from(self.width.bits > 32)][rows.clone()];
        let joined =
            |(&low, &high): (&u32, &u32)| i64::from(high) << 32 | i64::from(low >> self.shift);
        let pairs = columns[self.word][rows].iter().zip(high);
        values.extend(pairs.map(|pair| self.width.wrap(joined(pair))));
    }
}
