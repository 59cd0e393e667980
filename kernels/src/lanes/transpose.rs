//! Turns one quad for each lane into four vectors, and back. On x86 this is several times faster
//! than the gather instructions.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Quad;

pub(crate) trait Transpose: pulp::Simd {
    /// Word `k` of each lane's quad goes to vector `k`.
    #[inline(always)]
    fn transpose_quads(self, quad_of: impl Fn(usize) -> Quad) -> [Self::u32s; 4] {
        let mut vectors = [self.splat_u32s(0); 4];
        let words: &mut [u32] = cast_slice_mut(&mut vectors);
        for lane in 0..Self::U32_LANES {
            for (k, word) in quad_of(lane).into_iter().enumerate() {
                words[k * Self::U32_LANES + lane] = word;
            }
        }
        vectors
    }

    /// The inverse: hands each lane its quad.
    #[inline(always)]
    fn transpose_vectors(self, vectors: [Self::u32s; 4], mut put: impl FnMut(usize, Quad)) {
        let words: &[u32] = cast_slice(&vectors);
        for lane in 0..Self::U32_LANES {
            put(
                lane,
                std::array::from_fn(|k| words[k * Self::U32_LANES + lane]),
            );
        }
    }
}

impl Transpose for pulp::Scalar {}

#[cfg(target_arch = "aarch64")]
impl Transpose for pulp::aarch64::Neon {}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use bytemuck::{cast, cast_slice};
    use pulp::x86::{V3, V4};

    use super::{Quad, Transpose};

    /// Transposes 4 x 4 words in each 128 bits.
    macro_rules! transpose {
        ($set:expr, $low:ident, $high:ident, $shuffle:ident, $vectors:expr) => {{
            let [a, b, c, d] = $vectors;
            let (ab_low, ab_high) = ($set.$low(a, b), $set.$high(a, b));
            let (cd_low, cd_high) = ($set.$low(c, d), $set.$high(c, d));
            [
                $set.$shuffle::<0x44>(ab_low, cd_low),
                $set.$shuffle::<0xee>(ab_low, cd_low),
                $set.$shuffle::<0x44>(ab_high, cd_high),
                $set.$shuffle::<0xee>(ab_high, cd_high),
            ]
        }};
    }

    /// Lane `4 * part + k` has its quad in that part of vector `k`.
    #[inline(always)]
    fn hand_out<const PARTS: usize>(quads: &[Quad], mut put: impl FnMut(usize, Quad)) {
        // Otherwise the compiler shuffles each quad together on its own, which is slower.
        let quads = &std::hint::black_box(quads)[..4 * PARTS];
        for part in 0..PARTS {
            for k in 0..4 {
                put(4 * part + k, quads[PARTS * k + part]);
            }
        }
    }

    impl Transpose for V3 {
        #[inline(always)]
        fn transpose_quads(self, quad_of: impl Fn(usize) -> Quad) -> [Self::u32s; 4] {
            let avx = self.avx;
            let mut rows = [avx._mm256_setzero_ps(); 4];
            for (k, row) in rows.iter_mut().enumerate() {
                *row = avx._mm256_set_m128(cast(quad_of(k + 4)), cast(quad_of(k)));
            }
            cast(transpose!(
                avx,
                _mm256_unpacklo_ps,
                _mm256_unpackhi_ps,
                _mm256_shuffle_ps,
                rows
            ))
        }

        #[inline(always)]
        fn transpose_vectors(self, vectors: [Self::u32s; 4], put: impl FnMut(usize, Quad)) {
            let (avx, vectors): (_, [_; 4]) = (self.avx, cast(vectors));
            let rows = transpose!(
                avx,
                _mm256_unpacklo_ps,
                _mm256_unpackhi_ps,
                _mm256_shuffle_ps,
                vectors
            );
            hand_out::<2>(cast_slice(&rows), put);
        }
    }

    impl Transpose for V4 {
        #[inline(always)]
        fn transpose_quads(self, quad_of: impl Fn(usize) -> Quad) -> [Self::u32s; 4] {
            let avx = self.avx512f;
            let mut rows = [avx._mm512_setzero_ps(); 4];
            for (k, row) in rows.iter_mut().enumerate() {
                *row = avx._mm512_castps128_ps512(cast(quad_of(k)));
                *row = avx._mm512_insertf32x4::<1>(*row, cast(quad_of(k + 4)));
                *row = avx._mm512_insertf32x4::<2>(*row, cast(quad_of(k + 8)));
                *row = avx._mm512_insertf32x4::<3>(*row, cast(quad_of(k + 12)));
            }
            cast(transpose!(
                avx,
                _mm512_unpacklo_ps,
                _mm512_unpackhi_ps,
                _mm512_shuffle_ps,
                rows
            ))
        }

        #[inline(always)]
        fn transpose_vectors(self, vectors: [Self::u32s; 4], put: impl FnMut(usize, Quad)) {
            let (avx, vectors): (_, [_; 4]) = (self.avx512f, cast(vectors));
            let rows = transpose!(
                avx,
                _mm512_unpacklo_ps,
                _mm512_unpackhi_ps,
                _mm512_shuffle_ps,
                vectors
            );
            hand_out::<4>(cast_slice(&rows), put);
        }
    }
}
