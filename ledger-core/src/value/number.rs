//! Numbers to text and back, as Luau's `tostring` and `tonumber` do it.

use core::fmt;

use lexical_parse_integer::format::STANDARD;
use lexical_parse_integer::{FromLexicalWithOptions, Options};

use super::View;

/// Every whole number up to this magnitude is exact.
const WHOLE_MAX: f64 = (1u64 << 53) as f64;

/// The number as an integer, if it is whole and small enough to be exact. Negative zero is zero.
#[inline]
pub fn as_whole(number: f64) -> Option<i64> {
    let whole = number as i64;
    (number.abs() <= WHOLE_MAX && whole as f64 == number).then_some(whole)
}

/// The digits and decimal places of a fraction above zero that has few of each, as most in games do. No two decimals of
/// 15 digits are the same double, so one that reads back as `number` is its shortest form. Finding that in general takes
/// 128-bit products, which WebAssembly lacks.
#[inline]
fn as_short_decimal(number: f64) -> Option<(u64, u32)> {
    let reads_back = |(scale, places): (f64, u32)| {
        let digits = (number * scale + 0.5) as i64;
        (digits < 1_000_000_000_000_000 && digits as f64 / scale == number).then_some((digits as u64, places))
    };
    [(1e1, 1), (1e2, 2), (1e3, 3), (1e4, 4)].into_iter().find_map(reads_back)
}

/// Luau's `tostring` of a number.
///
/// ```
/// use ledger_core::value::number::NumberText;
///
/// assert_eq!(NumberText::of(1e20).as_str(), "100000000000000000000");
/// assert_eq!(NumberText::of(1e-7).as_str(), "1e-07");
/// ```
#[derive(Default)]
pub struct NumberText {
    bytes: [u8; 32],
    len: usize,
}

impl NumberText {
    /// The text of `number`.
    pub fn of(number: f64) -> Self {
        let mut text = Self::default();
        if number.is_nan() {
            text.push("nan");
            return text;
        }
        if number.is_sign_negative() {
            text.push("-");
        }
        match as_whole(number.abs()) {
            Some(whole) => text.push(itoa::Buffer::new().format(whole)),
            None if number.is_infinite() => text.push("inf"),
            None if let Some((digits, places)) = as_short_decimal(number.abs()) => text.push_decimal(digits, places),
            // Ryu breaks a tie between shortest forms towards the even digit, as Luau does and `core::fmt` does not.
            None => text.push_shortest(ryu::Buffer::new().format_finite(number.abs())),
        }
        text
    }

    fn push_decimal(&mut self, mut digits: u64, places: u32) {
        let len = (digits.ilog10() + 1).max(places + 1) as usize + 1;
        for (place, byte) in (0..).zip(self.bytes[self.len..][..len].iter_mut().rev()) {
            (*byte, digits) = if place == places { (b'.', digits) } else { (b'0' + (digits % 10) as u8, digits / 10) };
        }
        self.len += len;
    }

    /// Ryu and Luau agree on the digits, and differ on when and how to write an exponent.
    fn push_shortest(&mut self, shortest: &str) {
        const ZEROS: &str = "00000000000000000000";
        let Some(marker) = shortest.bytes().position(|byte| byte == b'e') else {
            return self.push(shortest.strip_suffix(".0").unwrap_or(shortest));
        };
        let mantissa = &shortest[..marker];
        let exponent: i32 = shortest[marker + 1..].parse().unwrap_or_default();
        let (first, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let places = exponent.unsigned_abs() as usize;
        let mut digits = itoa::Buffer::new();
        let pieces = match exponent {
            -6..0 => ["0.", &ZEROS[..places - 1], first, fraction],
            0..=20 => [first, fraction, &ZEROS[..places - fraction.len()], ""],
            _ => [
                mantissa,
                if exponent < 0 { "e-" } else { "e+" },
                if places < 10 { "0" } else { "" },
                digits.format(places),
            ],
        };
        pieces.into_iter().for_each(|piece| self.push(piece));
    }

    fn push(&mut self, piece: &str) {
        self.bytes[self.len..][..piece.len()].copy_from_slice(piece.as_bytes());
        self.len += piece.len();
    }

    /// The text's bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        core::str::from_utf8(self.as_bytes()).unwrap_or_default()
    }
}

impl fmt::Display for NumberText {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// The number that Luau's arithmetic makes of a value: a number, or a string that [`parse`] accepts.
pub fn coerce(value: View<'_>) -> Option<f64> {
    value.as_number().or_else(|| parse(value.as_bytes()?))
}

/// The number that the digits at the start of `text` make, and what follows them.
#[inline(always)]
pub(crate) fn leading_digits(text: &[u8]) -> Option<(f64, &[u8])> {
    const EIGHT_AT_ONCE: Options = Options::builder().no_multi_digit(false).build_strict();
    text.first().filter(|first| first.is_ascii_digit())?;
    let (whole, len) = u64::from_lexical_partial_with_options::<STANDARD>(text, &EIGHT_AT_ONCE).ok()?;
    Some((whole as f64, &text[len..]))
}

/// Luau's `tonumber`, which is C's `strtod` with white space allowed on both sides.
pub fn parse(text: &[u8]) -> Option<f64> {
    let c_string = text.split(|&byte| byte == 0).next()?;
    let text = core::str::from_utf8(c_string).ok()?.trim_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
    if let Ok(decimal) = text.parse() {
        return Some(decimal);
    }
    let lower = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    if let Some(payload) = lower.strip_circumfix("nan(", ')') {
        return payload.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_').then_some(f64::NAN);
    }
    let magnitude = parse_hexadecimal(lower.strip_prefix("0x")?)?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

fn parse_hexadecimal(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('p').unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent_digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    if whole.len() + fraction.len() == 0 || !exponent_digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    // A float, because the exponent may have any number of digits.
    let mut scale = exponent.parse::<f64>().ok()? - 4.0 * fraction.len() as f64;
    let mut bits = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if bits >> 60 == 0 {
            bits = bits << 4 | digit;
        } else {
            // Digits that do not fit only break ties.
            bits |= u64::from(digit != 0);
            scale += 4.0;
        }
    }
    Some(libm::scalbn(bits as f64, scale as i32))
}
