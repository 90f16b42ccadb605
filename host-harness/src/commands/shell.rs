//! Commands that we print for a person to run.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::terminal::{note, plain};

/// The command that was typed, with `flag` added.
pub struct Retry(Vec<String>);

impl Retry {
    pub fn with(flag: Option<String>) -> Self {
        let mut words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into()).collect();
        // Right after the command's name, it comes before any `--`.
        words.splice(2..2, flag);
        Self(words)
    }

    /// Says the command.
    pub fn say(&self) {
        note(format_args!("safe to run again: {}", line(&self.0)));
    }

    /// Says the command, and adds it to `answer`.
    pub fn tell(&self, answer: &mut Json) {
        self.say();
        answer["retry"] = json!({ "command": line(&self.0), "arguments": self.0[1..] });
    }
}

/// `words` as bash and zsh read them.
pub fn line(words: &[String]) -> String {
    let quote = |word: &String| match shlex::try_quote(word) {
        Ok(quoted) if plain(word) == *word => quoted.into_owned(),
        // A control character may not reach the terminal, and only in these quotes does its escape mean itself.
        _ => format!("$'{}'", plain(&word.replace('\\', r"\\").replace('\'', r"\'"))),
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// Each of these flags that has a value, and then that value.
pub fn flag_words<const N: usize>(flags: [(&str, Option<String>); N]) -> Vec<String> {
    flags.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten().collect()
}

pub fn path_word(path: &Path) -> String {
    path.display().to_string()
}
