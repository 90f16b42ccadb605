//! Output. Players write much of what we print, so none of it may reach a terminal as a control code.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use host_harness::escape::{escaped, escaped_except};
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
