//! Keeps some words of a list, with no branch on which: no processor could predict it.

use super::transpose::Transpose;

/// Words that are taken at once.
const STEP: usize = 16;

/// For each mask, the bytes that its set bits stand for, if each stands for `size` in a row.
pub const fn set_bit_bytes<const MASKS: usize>(size: usize) -> [[u8; 16]; MASKS] {
    let (mut table, mut step) = ([[0; 16]; MASKS], 0);
    while step < 16 * MASKS {
        let (mask, byte) = (step / 16, step % 16);
        if mask >> (byte / size) & 1 == 1 {
            let earlier = (mask % (1 << (byte / size))).count_ones() as usize;
            table[mask][earlier * size + byte % size] = byte as u8;
        }
        step += 1;
    }
    table
}

pub(crate) trait Compress: Transpose {
    /// Starts `kept` with the words whose mark is not 0, and gives how many those are. The rest may be anything.
    #[inline(always)]
    fn compress(self, words: [u32; STEP], marks: [u32; STEP], kept: &mut [u32; STEP]) -> usize {
        let mut count = 0;
        for (word, mark) in words.into_iter().zip(marks) {
            kept[count % STEP] = word;
            count += usize::from(mark != 0);
        }
        count
    }

    /// Appends the words whose mark has this bit.
    #[inline(always)]
    fn extend_marked(self, list: &mut Vec<u32>, words: &[u32], marks: &[u32], bit: u32) {
        let mut count = list.len();
        list.resize(count + words.len() + STEP, 0);
        let room = &mut list[..];
        let ((words, last_words), (marks, last_marks)) = (words.as_chunks(), marks.as_chunks());
        let padded = |last: &[u32]| std::array::from_fn(|at| last.get(at).copied().unwrap_or(0));
        for (&words, marks) in words.iter().zip(marks) {
            count += self.compress(words, marks.map(|mark| mark & bit), step_at(room, count));
        }
        let marks = padded(last_marks).map(|mark| mark & bit);
        count += self.compress(padded(last_words), marks, step_at(room, count));
        list.truncate(count);
    }
}

/// Panics if the list ends before it.
#[inline(always)]
fn step_at(list: &mut [u32], start: usize) -> &mut [u32; STEP] {
    (list[start..].first_chunk_mut()).expect("the list has room for a step")
}

impl Compress for pulp::Scalar {}

#[cfg(target_arch = "aarch64")]
impl Compress for pulp::aarch64::Neon {}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use bytemuck::cast;
    use pulp::x86::{V3, V4};

    use super::{Compress, STEP, set_bit_bytes};

    static SET_BITS: [[u8; 16]; 256] = set_bit_bytes(1);

    impl Compress for V4 {
        #[inline(always)]
        fn compress(self, words: [u32; STEP], marks: [u32; STEP], kept: &mut [u32; STEP]) -> usize {
            let mask = (self.avx512f)._mm512_test_epi32_mask(cast(marks), cast(marks));
            *kept = cast((self.avx512f)._mm512_maskz_compress_epi32(mask, cast(words)));
            mask.count_ones() as usize
        }
    }

    impl Compress for V3 {
        #[inline(always)]
        fn compress(self, words: [u32; STEP], marks: [u32; STEP], kept: &mut [u32; STEP]) -> usize {
            let (words, marks): ([_; 2], [_; 2]) = (cast(words), cast(marks));
            let mut count = 0;
            for (words, marks) in words.into_iter().zip(marks) {
                let unmarked = self.avx2._mm256_cmpeq_epi32(marks, cast([0; 8]));
                let mask = !self.avx._mm256_movemask_ps(cast(unmarked)) as u8;
                let lanes = (self.avx2)._mm256_cvtepu8_epi32(cast(SET_BITS[usize::from(mask)]));
                let half: [u32; 8] = cast(self.avx2._mm256_permutevar8x32_epi32(words, lanes));
                kept[count..][..8].copy_from_slice(&half);
                count += mask.count_ones() as usize;
            }
            count
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lanes::{Simd, with_set};

    #[test]
    fn every_set_keeps_the_marked_words_in_order() {
        let words = Vec::from_iter((1..200_u32).map(|word| word.wrapping_mul(0x9e37_79b9)));
        for simd in Simd::available() {
            for (length, bits) in (0..words.len()).zip([0, 1 << 31, !0, 4].into_iter().cycle()) {
                let (words, mut kept) = (&words[..length], vec![7]);
                with_set!(simd, |set| set.extend_marked(&mut kept, words, words, bits));
                let marked = words.iter().filter(|&word| word & bits != 0);
                assert!(kept.iter().eq([&7].into_iter().chain(marked)), "{simd}");
            }
        }
    }
}
