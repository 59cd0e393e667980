//! The operations, and how each target spells them.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    OpenCl,
    Scalar,
    Avx2,
    Avx512,
    Neon,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type {
    Float,
    /// Unsigned. Arithmetic wraps, and shift counts are below 32.
    Integer,
    Mask,
}

/// A spelling for each [`Target`], with `$0`, `$1` and `$2` for the operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operation([&'static str; 5]);

impl Operation {
    pub fn spell(self, target: Target, operands: &[String]) -> String {
        let fill = |text: String, (index, operand): (usize, &String)| {
            text.replace(&format!("${index}"), operand)
        };
        operands
            .iter()
            .enumerate()
            .fold(self.0[target as usize].into(), fill)
    }
}

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident: $($spelling:literal),+;)*) => {
        $($(#[$doc])* pub const $name: Operation = Operation([$($spelling),+]);)*
    };
}

operations! {
    /// Gives every lane one word.
    SPLAT: "$0", "$0", "_mm256_set1_epi32($0 as i32)", "_mm512_set1_epi32($0 as i32)", "vdupq_n_u32($0)";
    FROM_BITS: "as_float($0)", "f32::from_bits($0)", "_mm256_castsi256_ps($0)",
        "_mm512_castsi512_ps($0)", "vreinterpretq_f32_u32($0)";
    TO_BITS: "as_uint($0)", "$0.to_bits()", "_mm256_castps_si256($0)", "_mm512_castps_si512($0)",
        "vreinterpretq_u32_f32($0)";
    /// Reads the word as a signed integer.
    TO_FLOAT: "(float)as_int($0)", "$0 as i32 as f32", "_mm256_cvtepi32_ps($0)",
        "_mm512_cvtepi32_ps($0)", "vcvtq_f32_s32(vreinterpretq_s32_u32($0))";
    /// To a signed integer, and only within ±2^30.
    TRUNCATE: "(uint)(int)$0", "$0 as i32 as u32", "_mm256_cvttps_epi32($0)", "_mm512_cvttps_epi32($0)",
        "vreinterpretq_u32_s32(vcvtq_s32_f32($0))";

    ADD_FLOATS: "$0 + $1", "$0 + $1", "_mm256_add_ps($0, $1)", "_mm512_add_ps($0, $1)", "vaddq_f32($0, $1)";
    SUBTRACT_FLOATS: "$0 - $1", "$0 - $1", "_mm256_sub_ps($0, $1)", "_mm512_sub_ps($0, $1)", "vsubq_f32($0, $1)";
    MULTIPLY_FLOATS: "$0 * $1", "$0 * $1", "_mm256_mul_ps($0, $1)", "_mm512_mul_ps($0, $1)", "vmulq_f32($0, $1)";
    DIVIDE_FLOATS: "$0 / $1", "$0 / $1", "_mm256_div_ps($0, $1)", "_mm512_div_ps($0, $1)", "vdivq_f32($0, $1)";
    SQUARE_ROOT: "sqrt($0)", "$0.sqrt()", "_mm256_sqrt_ps($0)", "_mm512_sqrt_ps($0)", "vsqrtq_f32($0)";
    MULTIPLY_ADD: "fma($0, $1, $2)", "$0.mul_add($1, $2)", "_mm256_fmadd_ps($0, $1, $2)",
        "_mm512_fmadd_ps($0, $1, $2)", "vfmaq_f32($2, $0, $1)";
    LESS_PRODUCT: "fma(-$1, $2, $0)", "(-$1).mul_add($2, $0)", "_mm256_fnmadd_ps($1, $2, $0)",
        "_mm512_fnmadd_ps($1, $2, $0)", "vfmsq_f32($0, $1, $2)";
    /// The second operand if either is NaN, as is the next.
    MIN_FLOATS: "$0 < $1 ? $0 : $1", "if $0 < $1 { $0 } else { $1 }", "_mm256_min_ps($0, $1)",
        "_mm512_min_ps($0, $1)", "vbslq_f32(vcltq_f32($0, $1), $0, $1)";
    MAX_FLOATS: "$0 > $1 ? $0 : $1", "if $0 > $1 { $0 } else { $1 }", "_mm256_max_ps($0, $1)",
        "_mm512_max_ps($0, $1)", "vbslq_f32(vcgtq_f32($0, $1), $0, $1)";
    /// A NaN makes this and the next two false.
    LESS_FLOATS: "$0 < $1", "$0 < $1", "_mm256_cmp_ps::<_CMP_LT_OQ>($0, $1)",
        "_mm512_cmp_ps_mask::<_CMP_LT_OQ>($0, $1)", "vcltq_f32($0, $1)";
    AT_LEAST_FLOATS: "$0 >= $1", "$0 >= $1", "_mm256_cmp_ps::<_CMP_GE_OQ>($0, $1)",
        "_mm512_cmp_ps_mask::<_CMP_GE_OQ>($0, $1)", "vcgeq_f32($0, $1)";
    EQUAL_FLOATS: "$0 == $1", "$0 == $1", "_mm256_cmp_ps::<_CMP_EQ_OQ>($0, $1)",
        "_mm512_cmp_ps_mask::<_CMP_EQ_OQ>($0, $1)", "vceqq_f32($0, $1)";
    SELECT_FLOATS: "$0 ? $1 : $2", "if $0 { $1 } else { $2 }", "_mm256_blendv_ps($2, $1, $0)",
        "_mm512_mask_blend_ps($0, $2, $1)", "vbslq_f32($0, $1, $2)";

    ADD: "$0 + $1", "$0.wrapping_add($1)", "_mm256_add_epi32($0, $1)", "_mm512_add_epi32($0, $1)", "vaddq_u32($0, $1)";
    SUBTRACT: "$0 - $1", "$0.wrapping_sub($1)", "_mm256_sub_epi32($0, $1)", "_mm512_sub_epi32($0, $1)", "vsubq_u32($0, $1)";
    MULTIPLY: "$0 * $1", "$0.wrapping_mul($1)", "_mm256_mullo_epi32($0, $1)",
        "_mm512_mullo_epi32($0, $1)", "vmulq_u32($0, $1)";
    AND: "$0 & $1", "$0 & $1", "_mm256_and_si256($0, $1)", "_mm512_and_si512($0, $1)", "vandq_u32($0, $1)";
    OR: "$0 | $1", "$0 | $1", "_mm256_or_si256($0, $1)", "_mm512_or_si512($0, $1)", "vorrq_u32($0, $1)";
    XOR: "$0 ^ $1", "$0 ^ $1", "_mm256_xor_si256($0, $1)", "_mm512_xor_si512($0, $1)", "veorq_u32($0, $1)";
    SHIFT_LEFT: "$0 << $1", "$0.wrapping_shl($1)", "_mm256_sllv_epi32($0, $1)",
        "_mm512_sllv_epi32($0, $1)", "vshlq_u32($0, vreinterpretq_s32_u32($1))";
    SHIFT_RIGHT: "$0 >> $1", "$0.wrapping_shr($1)", "_mm256_srlv_epi32($0, $1)",
        "_mm512_srlv_epi32($0, $1)", "vshlq_u32($0, vnegq_s32(vreinterpretq_s32_u32($1)))";
    MIN: "min($0, $1)", "$0.min($1)", "_mm256_min_epu32($0, $1)", "_mm512_min_epu32($0, $1)", "vminq_u32($0, $1)";
    MAX: "max($0, $1)", "$0.max($1)", "_mm256_max_epu32($0, $1)", "_mm512_max_epu32($0, $1)", "vmaxq_u32($0, $1)";
    AT_LEAST: "$0 >= $1", "$0 >= $1", "_mm256_castsi256_ps(_mm256_cmpeq_epi32(_mm256_max_epu32($0, $1), $0))",
        "_mm512_cmpge_epu32_mask($0, $1)", "vcgeq_u32($0, $1)";
    EQUAL: "$0 == $1", "$0 == $1", "_mm256_castsi256_ps(_mm256_cmpeq_epi32($0, $1))",
        "_mm512_cmpeq_epi32_mask($0, $1)", "vceqq_u32($0, $1)";
    SELECT: "$0 ? $1 : $2", "if $0 { $1 } else { $2 }", "_mm256_blendv_epi8($2, $1, _mm256_castps_si256($0))",
        "_mm512_mask_blend_epi32($0, $2, $1)", "vbslq_u32($0, $1, $2)";

    BOTH: "$0 & $1", "$0 & $1", "_mm256_and_ps($0, $1)", "_kand_mask16($0, $1)", "vandq_u32($0, $1)";
    EITHER: "$0 | $1", "$0 | $1", "_mm256_or_ps($0, $1)", "_kor_mask16($0, $1)", "vorrq_u32($0, $1)";
    NOT: "!$0", "!$0", "_mm256_xor_ps($0, _mm256_castsi256_ps(_mm256_set1_epi32(-1)))", "_knot_mask16($0)", "vmvnq_u32($0)";
    /// Whether any lane is true, as a plain condition.
    ANY: "$0", "$0", "_mm256_movemask_ps($0) != 0", "$0 != 0", "vmaxvq_u32($0) != 0";
}
