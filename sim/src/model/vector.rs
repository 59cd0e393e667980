//! The few operations on 64-bit lanes that the interpreter is written in.

/// Items that go through a program together.
pub(super) const LANES: usize = 64;

pub(super) type Lanes = [i64; LANES];

/// The accumulator is `PARTS` vectors: a block of lanes, or a slice of one if the registers are few.
/// Conditions are 0 or 1.
pub(super) trait Unit<const PARTS: usize>: Copy {
    type Vector: bytemuck::Pod;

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
    fn less(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn equal(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn select(self, condition: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn leading_zeros(self, a: Self::Vector) -> Self::Vector;
    fn is_zero(self, a: Self::Vector) -> bool;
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

impl Unit<LANES> for Portable {
    type Vector = i64;

    operations! { _unit;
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
        less(a, b) (a < b).into();
        equal(a, b) (a == b).into();
        select(condition, a, b) if condition != 0 { a } else { b };
        leading_zeros(a) a.leading_zeros().into();
    }

    #[inline(always)]
    fn splat(self, value: i64) -> i64 {
        value
    }

    #[inline(always)]
    fn is_zero(self, a: i64) -> bool {
        a == 0
    }
}

#[cfg(target_arch = "x86_64")]
impl Unit<{ LANES / 8 }> for pulp::x86::V4 {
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
        less(a, b) v.avx512f._mm512_maskz_set1_epi64(v.avx512f._mm512_cmplt_epi64_mask(a, b), 1);
        equal(a, b) v.avx512f._mm512_maskz_set1_epi64(v.avx512f._mm512_cmpeq_epi64_mask(a, b), 1);
        select(condition, a, b) v.avx512f._mm512_mask_blend_epi64(v.avx512f._mm512_test_epi64_mask(condition, condition), b, a);
        leading_zeros(a) v.avx512cd._mm512_lzcnt_epi64(a);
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
impl Unit<8> for pulp::x86::V3 {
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
            let sign = v.avx2._mm256_cmpgt_epi64(v.splat(0), a);
            v.xor(v.avx2._mm256_srlv_epi64(v.xor(a, sign), places), sign)
        };
        less(a, b) v.avx2._mm256_srli_epi64::<63>(v.avx2._mm256_cmpgt_epi64(b, a));
        equal(a, b) v.avx2._mm256_srli_epi64::<63>(v.avx2._mm256_cmpeq_epi64(a, b));
        select(condition, a, b) v.avx2._mm256_blendv_epi8(a, b, v.avx2._mm256_cmpeq_epi64(condition, v.splat(0)));
        leading_zeros(a) {
            let [a, b, c, d]: [u64; 4] = bytemuck::cast(a);
            let zeros = |lane: u64| i64::from(lane.leading_zeros());
            v.avx._mm256_setr_epi64x(zeros(a), zeros(b), zeros(c), zeros(d))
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
}
