//! Reads records from files as people have them: bare, as Open Cloud entries or as JSON strings, one or many to a file,
//! indented, one to a line or in one JSON array.

mod split;
mod unwrap;

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use ledger_core::Error;
use ledger_core::value::JsonError;
use split::Splitter;

/// The text of `bytes` as UTF-8, whichever byte order mark it starts with.
pub fn as_utf8(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// A place in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// From 1.
    pub line: u64,
    /// In bytes of UTF-8, from 1.
    pub column: u64,
}

impl Position {
    /// Where `text` ends, if it starts here.
    fn after(self, text: &[u8]) -> Self {
        match memchr::memrchr(b'\n', text) {
            None => Self { column: self.column + text.len() as u64, ..self },
            Some(last) => Self {
                line: self.line + memchr::memchr_iter(b'\n', text).count() as u64,
                column: (text.len() - last) as u64,
            },
        }
    }

    /// Where `error` is, in text that starts here.
    fn of(self, error: &JsonError) -> Self {
        let (lines_down, column) = (u64::from(error.line) - 1, u64::from(error.column));
        Self { line: self.line + lines_down, column: if lines_down == 0 { self.column + column - 1 } else { column } }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.line, self.column)
    }
}

/// One stored value from a file. Whether it is a sound record is for the core to say.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// The stored text.
    pub text: String,
    /// Where it came from.
    pub origin: Origin,
}

/// Where an [`Item`] came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    /// Its key, if it was in an entry.
    pub id: Option<String>,
    /// Where its text starts.
    pub position: Position,
    /// Whether it was inside a JSON string, so that places in its text are not places in the file.
    quoted: bool,
}

/// A part of a file that gives no state.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{position}: {}{message}", id.as_ref().map(|id| format!("key {id:?}: ")).unwrap_or_default())]
pub struct Problem {
    /// The key, if that is known.
    pub id: Option<String>,
    /// Where the trouble is.
    pub position: Position,
    /// What it is.
    pub message: String,
}

impl Problem {
    fn broken_json(start: Position, error: &JsonError) -> Self {
        Self { id: None, position: start.of(error), message: format!("cannot read the JSON: {}", error.message) }
    }

    /// As [`broken_json`](Self::broken_json), for what was found in looking for a value's end.
    fn broken_syntax(start: Position, error: &serde_json::Error) -> Self {
        let (text, place) = (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
        let [line, column] = [error.line(), error.column()].map(|number| number.max(1) as u32);
        Self::broken_json(start, &JsonError { message: text.trim_end_matches(&place).into(), line, column })
    }
}

impl Origin {
    /// Places what the core said of the item in the file.
    pub fn problem(&self, error: &Error) -> Problem {
        let (id, position) = (self.id.clone(), self.position);
        match error {
            Error::Json(error) if !self.quoted => Problem { id, ..Problem::broken_json(position, error) },
            Error::Json(error) => Problem {
                id,
                position,
                message: format!("not a Ledger record: it is a string that holds no JSON ({error})"),
            },
            other => Problem { id, position, message: other.to_string() },
        }
    }
}

/// The items of one file, read as they are asked for. A problem does not end them, unless it is the reading itself
/// or broken JSON inside an array of records.
///
/// ```
/// use host_harness::input::Items;
///
/// let file = "{\"id\": \"7\", \"value\": {\"Ops\": []}}\r\n{\"Ops\": [\r\n\"{\\\"Seen\\\": []}\"\r\n";
/// let items: Vec<_> = Items::new(file.as_bytes()).collect();
/// assert_eq!(items[0].as_ref().unwrap().origin.id.as_deref(), Some("7"));
/// assert_eq!(items[1].as_ref().unwrap_err().position.line, 2);
/// assert_eq!(items[2].as_ref().unwrap().text, r#"{"Seen": []}"#);
/// ```
pub struct Items(Splitter);

impl Items {
    /// The items in `bytes`.
    pub fn new(bytes: impl Read + Send + 'static) -> Self {
        Self(Splitter::new(Box::new(BufReader::with_capacity(1 << 16, as_utf8(bytes)))))
    }

    /// The items in a file, or for `-` on standard input.
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(if path == "-" { Self::new(io::stdin()) } else { Self::new(File::open(path)?) })
    }
}

impl Iterator for Items {
    type Item = Result<Item, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next_item()
    }
}
