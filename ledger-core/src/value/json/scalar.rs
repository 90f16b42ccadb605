//! The strings, numbers and words of JSON text.

use alloc::vec::Vec;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};
use hifijson::escape::Lex as _;
use hifijson::token::Lex as _;
use hifijson::{Expect, Read, SliceLexer};
use lexical_parse_float::format::JSON;
use lexical_parse_float::{FromLexicalWithOptions, options};

use super::error::Fault;
use crate::value::number::leading_digits;
use crate::value::{View, Writer};

const ONES: u64 = u64::MAX / 255;
/// The high bit of each byte of a word.
const HIGH_BITS: u64 = ONES << 7;

/// Sets the high bit of the first of eight bytes that JSON must escape, and perhaps of later ones.
#[inline(always)]
pub fn first_to_escape(word: u64) -> u64 {
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit));
    // With one bit flipped, a quote joins the control characters below `!`, and they stay there.
    (below(word ^ (ONES * 2), b'!') | below(word ^ (ONES * u64::from(b'\\')), 1)) & !word & HIGH_BITS
}

/// Whether `text` is ASCII that needs no escape, tested eight bytes at a time. It may say no of short text.
#[inline(always)]
pub fn is_plain(text: &[u8]) -> bool {
    let is_plain_word = |word: u64| word & HIGH_BITS | first_to_escape(word) == 0;
    if let Some(last) = text.last_chunk() {
        return text.as_chunks().0.iter().chain([last]).all(|chunk| is_plain_word(u64::from_le_bytes(*chunk)));
    }
    let half = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
    match text.first_chunk().zip(text.last_chunk()) {
        Some((first, last)) => is_plain_word(half(first) << 32 | half(last)),
        None => text.iter().all(|byte| byte.is_ascii_alphanumeric()),
    }
}

/// The place of the first of `bytes` that does not stand for itself in a string.
#[inline(always)]
pub fn first_not_plain(bytes: &[u8; 16]) -> Option<usize> {
    let flags = dispatch!(Level::baseline(), simd => {
        let bytes = u8x16::from_slice(simd, bytes);
        (bytes.simd_lt(b' ') | bytes.simd_eq(b'"') | bytes.simd_eq(b'\\')).to_bitmask()
    }) as u16;
    (flags != 0).then(|| flags.trailing_zeros() as usize)
}

/// How many bytes at the start of `text` stand for themselves in a string. The lexer would look at each in turn.
#[inline(always)]
fn plain_len(text: &[u8]) -> usize {
    let mut rest = text;
    while let Some((window, later)) = rest.split_first_chunk() {
        if let Some(place) = first_not_plain(window) {
            return text.len() - rest.len() + place;
        }
        rest = later;
    }
    text.len() - rest.len() + plain_len_at_end(rest)
}

#[cold]
fn plain_len_at_end(end: &[u8]) -> usize {
    plain_len(&core::array::from_fn::<_, 16, _>(|index| end.get(index).copied().unwrap_or(b'"')))
}

/// Writes the string whose opening quote has been taken, and gives it. One with an escape is put together in `room`.
#[inline(always)]
pub fn string<'t: 'r, 'r>(
    lexer: &mut SliceLexer<'t>,
    writer: &mut Writer,
    room: &'r mut Vec<u8>,
) -> Result<&'r [u8], Fault> {
    let text = lexer.as_slice();
    if let Some((plain, [b'"', rest @ ..])) = text.split_at_checked(plain_len(text)) {
        *lexer = SliceLexer::new(rest);
        writer.string_starting(text, plain.len());
        return Ok(plain);
    }
    escaped_string(lexer, writer, room).map(|()| &**room)
}

#[inline(never)]
fn escaped_string(lexer: &mut SliceLexer<'_>, writer: &mut Writer, text: &mut Vec<u8>) -> Result<(), Fault> {
    text.clear();
    loop {
        let ahead = lexer.as_slice();
        let len = plain_len(ahead);
        let end = text.len() + len;
        // A copy of unknown length is a call out of a WebAssembly module, and escapes come close together.
        match ahead.first_chunk::<64>() {
            Some(window) if len <= window.len() => text.extend_from_slice(window),
            _ => text.extend_from_slice(&ahead[..len]),
        }
        text.truncate(end);
        *lexer = SliceLexer::new(&ahead[len..]);
        match lexer.take_next().ok_or(Expect::Value)? {
            b'"' => break,
            b'\\' => {
                let kind = lexer.take_next().ok_or(Expect::Value)?;
                let character = lexer.escape(kind).map_err(|_| Fault::found("a string has a broken escape"))?;
                character.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| text.push(byte));
            }
            _ => return Err(Fault::found("a string has a line break or another control character")),
        }
    }
    writer.value(View::String(text));
    Ok(())
}

/// `true`, `false` or `null`. If there is none, nothing is taken.
pub fn word(lexer: &mut SliceLexer<'_>) -> Result<View<'static>, Fault> {
    let mut ahead = SliceLexer::new(lexer.as_slice());
    let word = ahead.null_or_bool().ok_or(Expect::Value)?;
    *lexer = ahead;
    Ok(word.into())
}

#[inline(always)]
pub fn number(lexer: &mut SliceLexer<'_>) -> Result<f64, Fault> {
    let text = lexer.as_slice();
    // Most are whole, and the parser of fractions takes twice as long over them.
    if let [b'1'..=b'9', ..] = text
        && let Some((whole, rest @ [b',' | b'}' | b']', ..])) = leading_digits(text)
    {
        *lexer = SliceLexer::new(rest);
        return Ok(whole);
    }
    match f64::from_lexical_partial_with_options::<JSON>(text, &options::JSON) {
        Ok((number, len)) if number.is_finite() => {
            *lexer = SliceLexer::new(&text[len..]);
            Ok(number)
        }
        failed => {
            lexer.take_next();
            Err(Fault::found(if failed.is_ok() { "a number is too large" } else { "a number is malformed" }))
        }
    }
}
