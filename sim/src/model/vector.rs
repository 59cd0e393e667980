//! The few operations on 64-bit lanes that the interpreter is written in.

#[cfg(target_arch = "x86_64")]
use bytemuck::cast;

/// The accumulator is this many vectors, which leaves AVX2 half its registers for the rest.
pub(super) const PARTS: usize = 8;
/// Items that go through a program together.
pub(super) const LANES: usize = 8 * PARTS;

pub(super) type Lanes = [i64; LANES];

/// Runs the statement for each part. A loop that the compiler chose to keep would put the accumulator in memory.
macro_rules! each_part {
    ($part:ident => $statement:expr) => {
        each_part!($part => $statement; 0 1 2 3 4 5 6 7)
    };
    ($part:ident => $statement:expr; $($index:literal)*) => {{
        const _: [usize; PARTS] = [$($index),*];
        $({
            let $part = $index;
            $statement;
        })*
    }};
}
pub(super) use each_part;

/// The accumulator holds a block of lanes, or a slice of one if the vectors are short. Conditions are 0 or 1.
pub(super) trait Unit: Copy {
    type Vector: bytemuck::Pod;
    /// In the accumulator.
    const LANES: usize = PARTS * size_of::<Self::Vector>() / 8;

    fn splat(self, value: i64) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn subtract(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn multiply(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Both factors fit 32 bits.
    fn multiply_short(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn or(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn min(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn shift_left(self, a: Self::Vector, places: Self::Vector) -> Self::Vector;
    fn shift_right(self, a: Self::Vector, places: Self::Vector) -> Self::Vector;
    /// Zeros enter at the top.
    fn shift_bits_right(self, a: Self::Vector, places: Self::Vector) -> Self::Vector;
    fn less(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn equal(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn select(self, condition: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Of a value that is not negative.
    fn bit_length(self, a: Self::Vector) -> Self::Vector;
    fn is_zero(self, a: Self::Vector) -> bool;

    /// All three fit 32 bits.
    #[inline(always)]
    fn clip_short(self, a: Self::Vector, low: Self::Vector, high: Self::Vector) -> Self::Vector {
        self.min(self.max(a, low), high)
    }

    /// Word `k` of each lane's quad goes to vector `k`.
    #[inline(always)]
    fn transpose(self, quad_of: impl Fn(usize) -> [i32; 4]) -> [Self::Vector; 4] {
        let (mut vectors, lanes) = ([self.splat(0); 4], Self::LANES / PARTS);
        let words: &mut [i64] = bytemuck::cast_slice_mut(&mut vectors);
        for lane in 0..lanes {
            for (k, word) in quad_of(lane).into_iter().enumerate() {
                words[k * lanes + lane] = word.into();
            }
        }
        vectors
    }
}

macro_rules! operations {
    ($unit:ident; $($name:ident($($operand:ident),*) $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($operand: Self::Vector),*) -> Self::Vector {
            let $unit = self;
            $body
        }
    )*};
}

/// Plain loops, which the compiler turns into whatever vectors the target has.
#[derive(Clone, Copy)]
pub(super) struct Portable;

macro_rules! by_lane {
    ($($name:ident($($operand:ident),*) $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($operand: Self::Vector),*) -> Self::Vector {
            let mut result = [0; _];
            for (lane, result) in result.iter_mut().enumerate() {
                $(let $operand = $operand[lane];)*
                *result = $body;
            }
            result
        }
    )*};
}

impl Unit for Portable {
    type Vector = [i64; LANES / PARTS];

    by_lane! {
        add(a, b) a.wrapping_add(b);
        subtract(a, b) a.wrapping_sub(b);
        multiply(a, b) a.wrapping_mul(b);
        multiply_short(a, b) i64::from(a as i32) * i64::from(b as i32);
        and(a, b) a & b;
        or(a, b) a | b;
        xor(a, b) a ^ b;
        min(a, b) a.min(b);
        max(a, b) a.max(b);
        shift_left(a, places) a << (places & 63);
        shift_right(a, places) a >> (places & 63);
        shift_bits_right(a, places) (a as u64 >> (places & 63)) as i64;
        less(a, b) (a < b).into();
        equal(a, b) (a == b).into();
        select(condition, a, b) if condition != 0 { a } else { b };
        bit_length(a) (64 - a.leading_zeros()).into();
    }

    #[inline(always)]
    fn splat(self, value: i64) -> Self::Vector {
        [value; _]
    }

    #[inline(always)]
    fn is_zero(self, a: Self::Vector) -> bool {
        a == [0; _]
    }
}

#[cfg(target_arch = "x86_64")]
impl Unit for pulp::x86::V4 {
    type Vector = std::arch::x86_64::__m512i;

    operations! { v;
        add(a, b) v.avx512f._mm512_add_epi64(a, b);
        subtract(a, b) v.avx512f._mm512_sub_epi64(a, b);
        multiply(a, b) v.avx512dq._mm512_mullo_epi64(a, b);
        multiply_short(a, b) v.avx512f._mm512_mul_epi32(a, b);
        and(a, b) v.avx512f._mm512_and_si512(a, b);
        or(a, b) v.avx512f._mm512_or_si512(a, b);
        xor(a, b) v.avx512f._mm512_xor_si512(a, b);
        min(a, b) v.avx512f._mm512_min_epi64(a, b);
        max(a, b) v.avx512f._mm512_max_epi64(a, b);
        shift_left(a, places) v.avx512f._mm512_sllv_epi64(a, places);
        shift_right(a, places) v.avx512f._mm512_srav_epi64(a, places);
        shift_bits_right(a, places) v.avx512f._mm512_srlv_epi64(a, places);
        less(a, b) v.avx512f._mm512_maskz_set1_epi64(v.avx512f._mm512_cmplt_epi64_mask(a, b), 1);
        equal(a, b) v.avx512f._mm512_maskz_set1_epi64(v.avx512f._mm512_cmpeq_epi64_mask(a, b), 1);
        select(condition, a, b) v.avx512f._mm512_mask_blend_epi64(v.avx512f._mm512_test_epi64_mask(condition, condition), b, a);
        bit_length(a) v.subtract(v.splat(64), v.avx512cd._mm512_lzcnt_epi64(a));
    }

    #[inline(always)]
    fn splat(self, value: i64) -> Self::Vector {
        self.avx512f._mm512_set1_epi64(value)
    }

    #[inline(always)]
    fn is_zero(self, a: Self::Vector) -> bool {
        self.avx512f._mm512_test_epi64_mask(a, a) == 0
    }
}

#[cfg(target_arch = "x86_64")]
impl Unit for pulp::x86::V3 {
    type Vector = std::arch::x86_64::__m256i;

    operations! { v;
        add(a, b) v.avx2._mm256_add_epi64(a, b);
        subtract(a, b) v.avx2._mm256_sub_epi64(a, b);
        multiply(a, b) {
            let first = v.avx2._mm256_mul_epu32(v.avx2._mm256_srli_epi64::<32>(a), b);
            let second = v.avx2._mm256_mul_epu32(v.avx2._mm256_srli_epi64::<32>(b), a);
            let upper = v.avx2._mm256_slli_epi64::<32>(v.add(first, second));
            v.add(v.avx2._mm256_mul_epu32(a, b), upper)
        };
        multiply_short(a, b) v.avx2._mm256_mul_epi32(a, b);
        and(a, b) v.avx2._mm256_and_si256(a, b);
        or(a, b) v.avx2._mm256_or_si256(a, b);
        xor(a, b) v.avx2._mm256_xor_si256(a, b);
        min(a, b) v.avx2._mm256_blendv_epi8(a, b, v.avx2._mm256_cmpgt_epi64(a, b));
        max(a, b) v.avx2._mm256_blendv_epi8(b, a, v.avx2._mm256_cmpgt_epi64(a, b));
        shift_left(a, places) v.avx2._mm256_sllv_epi64(a, places);
        shift_right(a, places) {
            let sign = v.shift_bits_right(v.splat(i64::MIN), places);
            v.subtract(v.xor(v.shift_bits_right(a, places), sign), sign)
        };
        shift_bits_right(a, places) v.avx2._mm256_srlv_epi64(a, places);
        // The upper halves are the signs, and are in the same order as the lower ones.
        clip_short(a, low, high) v.avx2._mm256_min_epi32(v.avx2._mm256_max_epi32(a, low), high);
        less(a, b) v.avx2._mm256_srli_epi64::<63>(v.avx2._mm256_cmpgt_epi64(b, a));
        equal(a, b) v.avx2._mm256_srli_epi64::<63>(v.avx2._mm256_cmpeq_epi64(a, b));
        select(condition, a, b) v.avx2._mm256_blendv_epi8(a, b, v.avx2._mm256_cmpeq_epi64(condition, v.splat(0)));
        bit_length(a) {
            // Each half is exact as a double, whose exponent is its length. A half of 0 has the length of 0.5.
            let (low_unit, high_unit) = (v.splat((1023 + 52) << 52), v.splat((1023 + 84) << 52));
            let low = v.or(v.and(a, v.splat(u32::MAX.into())), low_unit);
            let high = v.or(v.avx2._mm256_srli_epi64::<32>(a), high_unit);
            let low = v.avx._mm256_sub_pd(cast(low), cast(low_unit));
            let high = v.avx._mm256_sub_pd(cast(high), cast(high_unit));
            let larger = v.avx._mm256_max_pd(v.avx._mm256_max_pd(low, v.avx._mm256_set1_pd(0.5)), high);
            v.subtract(v.avx2._mm256_srli_epi64::<52>(cast(larger)), v.splat(1022))
        };
    }

    #[inline(always)]
    fn splat(self, value: i64) -> Self::Vector {
        self.avx._mm256_set1_epi64x(value)
    }

    #[inline(always)]
    fn is_zero(self, a: Self::Vector) -> bool {
        self.avx._mm256_testz_si256(a, a) != 0
    }

    #[inline(always)]
    fn transpose(self, quad_of: impl Fn(usize) -> [i32; 4]) -> [Self::Vector; 4] {
        let (avx, avx2) = (self.avx, self.avx2);
        let even = avx._mm256_set_m128i(cast(quad_of(2)), cast(quad_of(0)));
        let odd = avx._mm256_set_m128i(cast(quad_of(3)), cast(quad_of(1)));
        let (first, last) = (
            avx2._mm256_unpacklo_epi32(even, odd),
            avx2._mm256_unpackhi_epi32(even, odd),
        );
        let (first_signs, last_signs) = (
            avx2._mm256_srai_epi32::<31>(first),
            avx2._mm256_srai_epi32::<31>(last),
        );
        [
            avx2._mm256_unpacklo_epi32(first, first_signs),
            avx2._mm256_unpackhi_epi32(first, first_signs),
            avx2._mm256_unpacklo_epi32(last, last_signs),
            avx2._mm256_unpackhi_epi32(last, last_signs),
        ]
    }
}
