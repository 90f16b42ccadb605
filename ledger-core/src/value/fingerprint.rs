//! Short digests of what a name was used for, which tell a retry from a reuse.

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::vec::Vec;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::View;
use super::number::NumberText;

/// The first six bytes of the BLAKE3 hash of `text`, in base64.
pub fn of_text(text: &[u8]) -> String {
    STANDARD.encode(&blake3::hash(text).as_bytes()[..6])
}

/// The fingerprint of a value's canonical text.
pub fn of_value(value: View<'_>) -> String {
    of_text(&canonical_text(value))
}

/// A text that equal values share. Nothing in it is escaped, so some unequal values share one too.
///
/// ```
/// use ledger_core::value::{Packed, fingerprint::canonical_text};
///
/// let terms = Packed::record([("To", "oak".into()), ("Amount", 40.0.into())]);
/// assert_eq!(canonical_text(terms.view()), b"(Amount=number:40,To=string:oak)");
/// ```
pub fn canonical_text(value: View<'_>) -> Vec<u8> {
    let mut text = Vec::new();
    write_canonical(value, &mut text);
    text
}

fn write_canonical(value: View<'_>, text: &mut Vec<u8>) {
    let View::Table(table) = value else {
        text.extend_from_slice(match value {
            View::Nil => b"nil:",
            View::Boolean(_) => b"boolean:",
            View::Number(_) => b"number:",
            View::Buffer(_) => b"buffer:",
            _ => b"string:",
        });
        return text.extend_from_slice(&to_string(value));
    };
    let mut entries: Vec<_> = table.entries().map(|(key, value)| (to_string(key), value)).collect();
    entries.sort_by(|(left, _), (right, _)| left.cmp(right));
    text.push(b'(');
    for (position, (key, value)) in entries.into_iter().enumerate() {
        if position > 0 {
            text.push(b',');
        }
        text.extend_from_slice(&key);
        text.push(b'=');
        write_canonical(value, text);
    }
    text.push(b')');
}

/// Luau's `tostring`.
///
/// DIFFERS: Luau gives a memory address for a buffer or a table, which nobody can reproduce. A buffer gives its
/// contents here, so that a retry with an equal buffer has the same terms, and a table gives the null address.
pub fn to_string(value: View<'_>) -> Cow<'_, [u8]> {
    match value {
        View::Nil => b"nil".into(),
        View::Boolean(flag) => if flag { "true" } else { "false" }.as_bytes().into(),
        View::Number(number) => NumberText::of(number).as_bytes().to_vec().into(),
        View::String(text) | View::Unstorable(text) => text.into(),
        View::Buffer(contents) => STANDARD.encode(contents).into_bytes().into(),
        View::Table(_) | View::Measured(_) | View::Edited(_) => b"table: 0x0000000000000000".into(),
    }
}
