//! Output. Players write much of what we print, so none of it may reach a terminal as a control code.

use std::borrow::Cow;
use std::fmt::{Display, Write as _};
use std::io::{self, IsTerminal, Write};

use ledger_core::value::{Change, Value, View};
use serde::Serialize;

/// Whether a terminal would act on `letter`, or reorder the text around it.
fn is_active(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with each active character, other than those `kept`, written as JSON would escape it.
fn escape_except<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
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

/// `text` as part of one line.
pub fn plain(text: &str) -> Cow<'_, str> {
    escape_except(text, &[])
}

/// Writes `message`, which may have several lines, to standard error.
pub fn note(message: impl Display) {
    // With standard error closed there is nobody to tell.
    let _ = io::stderr().write_all(format!("{}\n", escape_except(&message.to_string(), &['\n', '\t'])).as_bytes());
}

/// Writes one line to standard output.
pub fn print_line(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", plain(&line.to_string()))
}

/// Writes `value` to standard output: indented on a terminal, and otherwise as one line.
pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let json =
        if io::stdout().is_terminal() { serde_json::to_string_pretty(value) } else { serde_json::to_string(value) };
    writeln!(io::stdout(), "{}", escape_except(&json?, &['\n']))
}

/// A value as JSON, cut short to fit in a line.
pub fn brief(value: View<'_>) -> String {
    const CHARACTERS_MAX: usize = 100;
    let text = if value.is_nil() { "nothing".into() } else { Value::from(value).to_string() };
    text.char_indices().nth(CHARACTERS_MAX).map_or_else(|| text.clone(), |(end, _)| format!("{}...", &text[..end]))
}

/// One line that says what changed.
pub fn describe_change(change: &Change) -> String {
    format!("{}: {} -> {}", change.path.join("."), brief(change.before.view()), brief(change.after.view()))
}

/// Seconds since 1970 as a date and time in UTC.
pub fn describe_time(seconds: f64) -> String {
    let time = jiff::Timestamp::from_second(seconds as i64).ok().filter(|_| seconds.is_finite());
    time.map_or_else(|| Value::Number(seconds).to_string(), |time| time.to_string())
}
