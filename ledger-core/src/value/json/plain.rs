//! Reads the fields of an object for as long as they are plain, which most stored ones are.
//!
//! A plain field has no white space and no escape. Its key is short, and its value is a short string, a boolean or a whole
//! number in its shortest form. So its text is exactly what would be written for it, and as long as its size.
//!
//! The loop calls nothing and gives up on whatever else it meets, which keeps its state in registers. In a WebAssembly
//! module, a loop with a call in it keeps that on the stack.

use super::scalar::first_not_plain;
use crate::value::number::leading_digits;
use crate::value::wide::EXCERPT_FIELDS;
use crate::value::{View, WINDOW_BYTES, Writer};

/// Numbers of this many digits are exact, and are written without an exponent.
const DIGITS_MAX: usize = 15;

/// A field at its longest, with its punctuation and the comma after it.
const FIELD_BYTES: usize = 2 * (WINDOW_BYTES + 2);

/// What is known of the fields of one object so far.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub key_count: usize,
    /// Whether the last key's colon has been taken, and its value has not.
    pub wants_value: bool,
    /// Keys whose bits all differ cannot repeat, which spares most objects the real check.
    key_bits: u64,
}

impl Progress {
    #[inline(always)]
    pub fn note_key(&mut self, key: &[u8]) {
        let [first, last] = [key.first(), key.last()].map(|byte| byte.copied().map_or(0, usize::from));
        self.key_bits |= 1 << ((key.len() * 11 + first * 5 + last) % 64);
        (self.key_count, self.wants_value) = (self.key_count + 1, true);
    }

    pub fn may_repeat_a_key(self) -> bool {
        (self.key_bits.count_ones() as usize) < self.key_count
    }
}

/// Writes the plain fields that `text` starts with, up to an excerpt's worth, and the next key if only its value is not
/// plain. Gives how many bytes that took.
#[inline(never)]
pub fn run(text: &[u8], writer: &mut Writer, object: &mut Progress) -> usize {
    let (mut progress, mut rest, mut taken) = (*object, text, 0);
    for _ in 0..EXCERPT_FIELDS {
        let Some(field) = rest.first_chunk::<FIELD_BYTES>() else { break };
        let Some((key, len, [b':', value @ ..])) = string(field) else { break };
        let Some(()) = writer.string_in_place(key, len) else { break };
        progress.note_key(&key[..len]);
        let after = write_value(value, writer);
        taken = text.len() - rest.len() + FIELD_BYTES - after.unwrap_or(value).len();
        progress.wants_value = after.is_none();
        let (Some([b',', ..]), Some(next)) = (after, text.get(taken + 1..)) else { break };
        rest = next;
    }
    *object = progress;
    taken
}

/// The window that the plain string at the start of `text` lies in, its length, and what follows it.
#[inline(always)]
fn string(text: &[u8]) -> Option<(&[u8; WINDOW_BYTES], usize, &[u8])> {
    let [b'"', text @ ..] = text else { return None };
    let window = text.first_chunk::<WINDOW_BYTES>()?;
    let mut start = 0;
    for chunk in window.as_chunks().0 {
        if let Some(len) = first_not_plain(chunk).map(|place| start + place) {
            let [b'"', rest @ ..] = text.get(len..)? else { return None };
            return Some((window, len, rest));
        }
        start += chunk.len();
    }
    None
}

/// Writes the value at the start of `text` if it is plain, and gives what follows it.
#[inline(always)]
fn write_value<'t>(text: &'t [u8], writer: &mut Writer) -> Option<&'t [u8]> {
    match text {
        [b'"', ..] => string(text).and_then(|(window, len, rest)| writer.string_in_place(window, len).map(|()| rest)),
        [b'1'..=b'9', ..] | [b'0', b',' | b'}', ..] => {
            let (whole, digits_left) = leading_digits(text.first_chunk::<{ DIGITS_MAX + 1 }>()?)?;
            let ([b',' | b'}', ..], rest) = (digits_left, text.get(DIGITS_MAX + 1 - digits_left.len()..)?) else {
                return None;
            };
            writer.scalar_in_place(View::Number(whole)).map(|()| rest)
        }
        [b't', b'r', b'u', b'e', rest @ ..] => writer.scalar_in_place(true.into()).map(|()| rest),
        [b'f', b'a', b'l', b's', b'e', rest @ ..] => writer.scalar_in_place(false.into()).map(|()| rest),
        _ => None,
    }
}
