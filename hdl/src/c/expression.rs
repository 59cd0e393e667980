//! Each operation as an expression that C defines for every value in the proven ranges.

use super::{Carrier, Dialect};
use crate::range::Range;
use crate::{Op, Width};

/// A variable or a literal.
pub(super) struct Operand {
    pub text: String,
    pub range: Range,
}

pub(super) fn literal(value: i64) -> String {
    let suffix = if i32::try_from(value).is_ok() {
        ""
    } else {
        "L"
    };
    match value {
        0.. => format!("{value}{suffix}"),
        // The lowest value of a type has no literal.
        _ if value == i64::MIN || value == i64::from(i32::MIN) => {
            format!("({}{suffix} - 1)", value + 1)
        }
        _ => format!("({value}{suffix})"),
    }
}

/// The caller converts it to `result`, which holds it.
pub(super) fn expression(
    dialect: &impl Dialect,
    op: Op,
    operands: &[Operand],
    result: Carrier,
) -> String {
    let text = |index: usize| operands.get(index).map_or("", |operand| &operand.text);
    let (a, b, c) = (text(0), text(1), text(2));
    let own = Carrier::of(operands[0].range.width());
    // C widens the other operand by itself.
    let widened = if own < result {
        format!("({}){a}", dialect.signed(result))
    } else {
        a.into()
    };
    let beyond = |width: Width| {
        let range = operands[0].range;
        let low = (range.min < i128::from(width.min())).then(|| ("<", literal(width.min())));
        low.into_iter()
            .chain((range.max > i128::from(width.max())).then(|| (">", literal(width.max()))))
    };
    match op {
        Op::Add => format!("{widened} + {b}"),
        Op::Subtract => format!("{widened} - {b}"),
        Op::Multiply => format!("{widened} * {b}"),
        Op::And => format!("{a} & {b}"),
        Op::Or => format!("{a} | {b}"),
        Op::Xor => format!("{a} ^ {b}"),
        Op::ShiftLeft(width) => {
            let fits =
                operands[1].range.max < 32 && (width.bits <= 32 || result == Carrier::Narrow);
            let carrier = if fits { Carrier::Narrow } else { Carrier::Wide };
            let shifted = format!("(({}){a} << {b})", dialect.unsigned(carrier));
            low_bits(dialect, &shifted, width, result)
        }
        Op::ShiftRight if operands[1].range.max < own as i128 => format!("{a} >> {b}"),
        Op::ShiftRight => format!("{a} >> ({b} < {0} ? {b} : {0})", own as u32 - 1),
        Op::Less => format!("{a} < {b}"),
        Op::Equal => format!("{a} == {b}"),
        Op::Select => format!("{a} ? {b} : {c}"),
        Op::BitLength => {
            let bits = own as u32;
            let zeros = dialect.leading_zeros(&format!("{a} ^ ({a} >> {})", bits - 1));
            format!("{bits} - {zeros}")
        }
        Op::Wrap(width) => low_bits(dialect, a, width, result),
        Op::Saturate(width) => {
            let limits =
                beyond(width).map(|(sign, limit)| format!("{a} {sign} {limit} ? {limit} : "));
            limits.collect::<String>() + a
        }
        Op::Overflows(width) => {
            let tests = beyond(width).map(|(sign, limit)| format!("({a} {sign} {limit})"));
            tests
                .reduce(|low, high| format!("{low} | {high}"))
                .unwrap_or("0".into())
        }
    }
}

/// Only unsigned integers may lose bits at the top.
fn low_bits(dialect: &impl Dialect, value: &str, width: Width, result: Carrier) -> String {
    let (signed, unsigned) = (dialect.signed(result), dialect.unsigned(result));
    match (result as u32).saturating_sub(width.bits) {
        0 => format!("({unsigned}){value}"),
        spare if width.signed => format!("({signed})(({unsigned}){value} << {spare}) >> {spare}"),
        _ => format!("({unsigned}){value} & {}", literal(width.max())),
    }
}
