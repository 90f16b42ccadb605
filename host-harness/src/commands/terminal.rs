//! Output. Players write much of what we print, so none of it may reach a terminal as a control code.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use host_harness::luau::roblox::{escaped, escaped_except};
use ledger_core::value::{Change, Value, View};
use serde::Serialize;

/// `text` as part of one line.
pub fn plain(text: &str) -> Cow<'_, str> {
    escaped_except(text, &[])
}

/// Writes `message`, which may have several lines, to standard error.
pub fn note(message: impl Display) {
    // With standard error closed there is nobody to tell.
    let _ = io::stderr().write_all(format!("{}\n", escaped(&message.to_string())).as_bytes());
}

/// Writes one line to standard output.
pub fn print_line(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", plain(&line.to_string()))
}

/// Writes `value` to standard output: indented on a terminal, and otherwise as one line.
pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let json =
        if io::stdout().is_terminal() { serde_json::to_string_pretty(value) } else { serde_json::to_string(value) };
    writeln!(io::stdout(), "{}", escaped_except(&json?, &['\n']))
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
