//! Why JSON text could not be read, and where.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::{String, ToString};

use hifijson::Expect;
use serde::{Deserialize, Serialize};

/// Text that is not JSON, or is past a limit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message} at line {line} column {column}")]
pub struct JsonError {
    /// What is wrong.
    pub message: String,
    /// From 1.
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
}

/// A [`JsonError`] that has no place yet. It is one word, since every token's result has room for it.
pub(super) struct Fault(Box<Cause>);

enum Cause {
    Expected(Expect),
    /// In the byte that was read last.
    Found(String),
}

impl Fault {
    #[cold]
    pub fn found(what: impl ToString) -> Self {
        Self(Box::new(Cause::Found(what.to_string())))
    }

    /// The error of `text`, whose last `unread` bytes were not reached.
    pub fn placed(self, text: &str, unread: usize) -> JsonError {
        let read = text.len() - unread;
        let (message, offset) = match *self.0 {
            Cause::Found(message) => (message, read.saturating_sub(1)),
            Cause::Expected(_) if unread == 0 => ("the text ends too soon".into(), read.saturating_sub(1)),
            Cause::Expected(Expect::Eof) => ("there is more text after the value".into(), read),
            Cause::Expected(Expect::String) => ("expected a key in double quotes".into(), read),
            Cause::Expected(Expect::CommaOrEnd) => ("expected a comma or a closing bracket".into(), read),
            Cause::Expected(token) => (format!("expected a {token}"), read),
        };
        let lines = text.as_bytes()[..offset].split(|byte| *byte == b'\n');
        let (line, column) = lines.fold((0, 0), |(count, _), line| (count + 1, line.len() as u32 + 1));
        JsonError { message, line, column }
    }
}

impl From<Expect> for Fault {
    #[cold]
    fn from(token: Expect) -> Self {
        Self(Box::new(Cause::Expected(token)))
    }
}
