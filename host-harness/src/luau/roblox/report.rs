//! What a server tells its owner about the Luau it ran.

use std::fmt;
use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;

use crate::escape::escaped;
use crate::luau::project::Target;

/// Which function wrote a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// `print`.
    Print,
    /// `warn`.
    Warn,
    /// Nothing caught an error on a live server.
    Error,
}

/// Receives each line that the game writes, as the game wrote it.
pub type Output = Rc<dyn Fn(Level, &str)>;

/// A script, module or thread that did not finish.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The error.
    pub message: String,
    /// The game's own frames, innermost first, one a line.
    pub traceback: String,
    /// The file whose work was cut short.
    pub file: Option<PathBuf>,
    /// The line it had reached, or 0.
    pub line: usize,
    /// Whether it was a module that needed the real engine, so that a stand-in took its place.
    pub replaced: bool,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&escaped(&self.message))?;
        self.traceback.lines().try_for_each(|frame| write!(formatter, "\n    at {}", escaped(frame)))
    }
}

/// One `require` that was resolved.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Require {
    /// The file that called it.
    pub from: PathBuf,
    /// The line of the call.
    pub line: usize,
    /// The path it was given, or the full name of the instance.
    pub request: String,
    /// Where it led.
    pub target: Target,
}

/// An error's own message, without the wrappers and traceback that mlua adds.
pub fn message_of(error: &mlua::Error) -> String {
    match error {
        mlua::Error::CallbackError { cause, .. } => message_of(cause),
        mlua::Error::RuntimeError(message) | mlua::Error::SyntaxError { message, .. } => {
            message.split("\nstack traceback:").next().unwrap_or(message).to_owned()
        }
        other => other.to_string(),
    }
}

/// The default [`Output`].
pub(super) fn to_stderr(_: Level, text: &str) {
    // A closed stderr is no reason to stop the game.
    let _ = writeln!(std::io::stderr(), "{}", escaped(text));
}
