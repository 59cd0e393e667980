//! Turns one quad for each lane into four vectors, and back. On x86 this is several times faster
//! than the gather instructions.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Quad;

pub(crate) trait Transpose: pulp::Simd {
    /// Runs an inlined closure with the set's instructions. This bound makes it an `FnOnce`: any other
    /// kind is called through a shim, which the compiler may build without them, several times slower.
    #[inline(always)]
    fn enable(self, work: impl FnOnce()) {
        self.vectorize(work);
    }

    /// Whether all lanes have the same word.
    #[inline(always)]
    fn is_uniform(self, vector: Self::u32s) -> bool {
        let words: &[u32] = cast_slice(std::slice::from_ref(&vector));
        words.iter().all(|&word| word == words[0])
    }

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

    /// [`Self::transpose_quads`] for two neighbouring quads, which wide vectors take in fewer loads.
    #[inline(always)]
    fn transpose_pairs(self, pair_of: impl Fn(usize) -> [Quad; 2]) -> [[Self::u32s; 4]; 2] {
        [
            self.transpose_quads(|lane| pair_of(lane)[0]),
            self.transpose_quads(|lane| pair_of(lane)[1]),
        ]
    }

    /// The inverse: hands each lane its quads, with the position of the first.
    #[inline(always)]
    fn transpose_eight(
        self,
        vectors: [[Self::u32s; 4]; 2],
        mut put: impl FnMut(usize, usize, &[Quad]),
    ) {
        self.transpose_vectors(vectors[0], |lane, quad| put(lane, 0, &[quad]));
        self.transpose_vectors(vectors[1], |lane, quad| put(lane, 1, &[quad]));
    }
}

impl Transpose for pulp::Scalar {}

#[cfg(target_arch = "aarch64")]
impl Transpose for pulp::aarch64::Neon {}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::asm;
    use std::arch::x86_64::{__m256, __m512};
    use std::hint::black_box;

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

    /// The same vector, of which the compiler then knows nothing. It takes no instruction.
    #[inline(always)]
    #[allow(unsafe_code)]
    fn hidden(_proof: V3, vector: __m256) -> __m256 {
        #[target_feature(enable = "avx")]
        #[inline]
        fn through_comment(mut vector: __m256) -> __m256 {
            // SAFETY: the instruction is only a comment.
            unsafe {
                asm!("/* {} */", inout(ymm_reg) vector, options(pure, nomem, nostack, preserves_flags))
            };
            vector
        }
        // SAFETY: the proof exists only if the processor has AVX.
        unsafe { through_comment(vector) }
    }

    #[inline(always)]
    fn transpose_halves(set: V3, vectors: [__m256; 4]) -> [__m256; 4] {
        transpose!(
            set.avx,
            _mm256_unpacklo_ps,
            _mm256_unpackhi_ps,
            _mm256_shuffle_ps,
            vectors
        )
    }

    impl Transpose for V3 {
        #[inline(always)]
        fn is_uniform(self, vector: Self::u32s) -> bool {
            let same = self.cmp_eq_u32x8(vector, self.splat_u32x8(vector.0));
            self.avx._mm256_movemask_ps(cast(same)) == 0xff
        }

        #[inline(always)]
        fn transpose_quads(self, quad_of: impl Fn(usize) -> Quad) -> [Self::u32s; 4] {
            let avx = self.avx;
            let mut rows = [avx._mm256_setzero_ps(); 4];
            for (k, row) in rows.iter_mut().enumerate() {
                *row = avx._mm256_set_m128(cast(quad_of(k + 4)), cast(quad_of(k)));
            }
            cast(transpose_halves(self, rows))
        }

        #[inline(always)]
        fn transpose_vectors(self, vectors: [Self::u32s; 4], mut put: impl FnMut(usize, Quad)) {
            for (k, row) in transpose_halves(self, cast(vectors))
                .into_iter()
                .enumerate()
            {
                // Otherwise the compiler shuffles each quad together on its own, which is slower.
                let [low, high]: [Quad; 2] = cast(hidden(self, row));
                put(k, low);
                put(k + 4, high);
            }
        }

        #[inline(always)]
        fn transpose_eight(
            self,
            [first, second]: [[Self::u32s; 4]; 2],
            mut put: impl FnMut(usize, usize, &[Quad]),
        ) {
            let (first, second) = (
                transpose_halves(self, cast(first)),
                transpose_halves(self, cast(second)),
            );
            for k in 0..4 {
                let (first, second) = (hidden(self, first[k]), hidden(self, second[k]));
                let low: [Quad; 2] = cast(self.avx._mm256_permute2f128_ps::<0x20>(first, second));
                let high: [Quad; 2] = cast(self.avx._mm256_permute2f128_ps::<0x31>(first, second));
                put(k, 0, &low);
                put(k + 4, 0, &high);
            }
        }
    }

    #[inline(always)]
    fn transpose_parts(set: V4, vectors: [__m512; 4]) -> [__m512; 4] {
        transpose!(
            set.avx512f,
            _mm512_unpacklo_ps,
            _mm512_unpackhi_ps,
            _mm512_shuffle_ps,
            vectors
        )
    }

    impl Transpose for V4 {
        #[inline(always)]
        fn is_uniform(self, vector: Self::u32s) -> bool {
            self.cmp_eq_u32x16(vector, self.splat_u32x16(vector.0)).0 == u16::MAX
        }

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
            cast(transpose_parts(self, rows))
        }

        #[inline(always)]
        fn transpose_vectors(self, vectors: [Self::u32s; 4], mut put: impl FnMut(usize, Quad)) {
            let rows = transpose_parts(self, cast(vectors));
            // Otherwise the compiler shuffles each quad together on its own, which is slower.
            let quads: &[Quad] = &black_box(cast_slice(&rows))[..16];
            // Lane `4 * part + k` has its quad in that part of vector `k`.
            for part in 0..4 {
                for k in 0..4 {
                    put(4 * part + k, quads[4 * k + part]);
                }
            }
        }

        #[inline(always)]
        fn transpose_pairs(self, pair_of: impl Fn(usize) -> [Quad; 2]) -> [[Self::u32s; 4]; 2] {
            let avx = self.avx512f;
            let [mut first, mut second] = [[avx._mm512_setzero_ps(); 4]; 2];
            for k in 0..4 {
                let mut halves = [avx._mm512_setzero_ps(); 2];
                for (half, lane) in halves.iter_mut().zip([k, k + 8]) {
                    let low = avx._mm512_castpd256_pd512(cast(pair_of(lane)));
                    *half = cast(avx._mm512_insertf64x4::<1>(low, cast(pair_of(lane + 4))));
                }
                first[k] = avx._mm512_shuffle_f32x4::<0x88>(halves[0], halves[1]);
                second[k] = avx._mm512_shuffle_f32x4::<0xdd>(halves[0], halves[1]);
            }
            cast([transpose_parts(self, first), transpose_parts(self, second)])
        }

        #[inline(always)]
        fn transpose_eight(
            self,
            [first, second]: [[Self::u32s; 4]; 2],
            mut put: impl FnMut(usize, usize, &[Quad]),
        ) {
            // Hidden for the same reason as in `transpose_vectors`.
            let orders: &[[u64; 8]; 2] =
                black_box(&[[0, 1, 8, 9, 2, 3, 10, 11], [4, 5, 12, 13, 6, 7, 14, 15]]);
            let first = transpose_parts(self, cast(first));
            let second = transpose_parts(self, cast(second));
            for k in 0..4 {
                for (&order, lane) in orders.iter().zip([k, k + 8]) {
                    let (first, second) = (cast(first[k]), cast(second[k]));
                    let both = (self.avx512f)._mm512_permutex2var_pd(first, cast(order), second);
                    let [low, high]: [[Quad; 2]; 2] = cast(both);
                    put(lane, 0, &low);
                    put(lane + 4, 0, &high);
                }
            }
        }
    }
}
