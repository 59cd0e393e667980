//! Whole numbers, however they are written.

/// Below this a spreadsheet's six significant digits lose nothing.
const SHORT: i128 = 1_000_000;

/// Reads `12`, `0xC`, `12.0` and `1.2e1`, exactly. The error completes a sentence about the text.
#[inline]
pub(super) fn whole(text: &str) -> Result<i128, &'static str> {
    match text.parse::<i64>() {
        Ok(value) => Ok(value.into()),
        Err(_) => spelt_out(text),
    }
}

fn spelt_out(text: &str) -> Result<i128, &'static str> {
    const NOT_WHOLE: &str = "is not a whole number";
    const TOO_LARGE: &str = "is out of range";
    if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        return u64::from_str_radix(digits, 16)
            .map(i128::from)
            .or(Err(NOT_WHOLE));
    }
    if let Ok(value) = text.parse::<u64>() {
        return Ok(value.into());
    }
    let (sign, unsigned) = match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().or(Err(NOT_WHOLE))?),
        None => (unsigned, 0),
    };
    let (before, after) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [before, after].concat();
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(NOT_WHOLE);
    }
    let point = (before.len() as isize + isize::from(exponent)).max(0) as usize;
    let (integer, fraction) = digits.split_at(point.min(digits.len()));
    if fraction.bytes().any(|digit| digit != b'0') {
        return Err(NOT_WHOLE);
    }
    let padding = (point - integer.len()) as u32;
    let value = format!("0{integer}").parse::<i128>().or(Err(TOO_LARGE))?;
    let scaled = 10_i128
        .checked_pow(padding)
        .and_then(|p| p.checked_mul(value));
    match scaled.ok_or(TOO_LARGE)? {
        SHORT.. if padding > 0 => Err("has lost its last digits; save the column as text"),
        value => Ok(sign * value),
    }
}

/// Whether `mark` could be grouping thousands, as in `1,234`.
pub(super) fn may_group_thousands(text: &str, mark: char) -> bool {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let parts = text.trim_start_matches(['-', '+']).split_once(mark);
    parts.is_some_and(|(head, tail)| {
        let grouped = (1..=3).contains(&head.len()) && tail.len() == 3;
        grouped && !head.starts_with('0') && is_digits(head) && is_digits(tail)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_exact() {
        for text in ["12", "+12", "0xC", "12.0", "12.", "1.2e1", "120E-1", "012"] {
            assert_eq!(whole(text), Ok(12), "{text}");
        }
        assert_eq!(whole("-3.00"), Ok(-3));
        assert_eq!(whole("1e3"), Ok(1000));
        assert_eq!(
            whole("7400130815948468329.0"),
            Ok(7_400_130_815_948_468_329)
        );
    }

    #[test]
    fn fractions_words_and_rounded_ids_are_refused() {
        for text in ["", ".", "12.5", "5e-2", "1O", "nan", "1e999", "1.12513E+09"] {
            assert!(whole(text).is_err(), "{text}");
        }
    }
}
