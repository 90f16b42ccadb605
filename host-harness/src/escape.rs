//! Players write much of what we print, so none of it may reach a terminal as a control code.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether a terminal would act on `letter`, or reorder the text around it.
fn is_active(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text that cannot drive a terminal. It keeps its lines and tabs.
pub fn escaped(text: &str) -> Cow<'_, str> {
    escaped_except(text, &['\n', '\t'])
}

/// `text` with each character that a terminal would act on, other than those `kept`, written as JSON would escape it.
pub fn escaped_except<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    let needs_escape = |letter| is_active(letter) && !kept.contains(&letter);
    // Nearly all text is plain, and this test of it is vectorised.
    if text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte)) || !text.contains(needs_escape) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        if needs_escape(letter) { _ = write!(escaped, "\\u{:04x}", u32::from(letter)) } else { escaped.push(letter) }
    }
    escaped.into()
}
