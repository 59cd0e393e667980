//! A kernel's conditions and settings, laid out for gathers.

/// The unit of a gather: one 16-byte load for each lane.
pub(crate) type Quad = [u32; 4];

/// Rows of floats and integers, back to back. Each starts on a quad.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tables(Vec<Quad>);

impl Tables {
    /// The quad at which the next row will start.
    pub fn end(&self) -> u32 {
        u32::try_from(self.0.len()).expect("tables are far smaller than 64 GB")
    }

    /// Appends a row and gives its first quad. An integer goes in through [`f32::from_bits`].
    pub fn push(&mut self, row: &[f32]) -> u32 {
        let start = self.end();
        let quad = |words: &[f32]| std::array::from_fn(|i| words.get(i).map_or(0, |w| w.to_bits()));
        self.0.extend(row.chunks(4).map(quad));
        start
    }

    pub fn quads(&self) -> &[Quad] {
        &self.0
    }
}
