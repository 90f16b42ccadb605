//! Names places in a state.

use std::fmt;
use std::str::FromStr;

use ledger_core::value::View;

/// Places in a state, such as `Stats.Kills` or `Pets.*.Id`.
///
/// A step is a field, an array position from 1, `*` for every entry, or `~` for every entry's key. A backslash makes
/// the next character plain, as in `Sizes.1\.5`.
///
/// ```
/// use host_harness::jobs::StatePath;
/// use ledger_core::value::Packed;
///
/// let state = Packed::from_json(r#"{"Pets": [{"Id": "a"}, {"Id": "b"}]}"#)?;
/// assert_eq!("Pets.*.Id".parse::<StatePath>()?.find(state.view()), ["a".into(), "b".into()]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatePath {
    text: String,
    steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Step {
    Named(String),
    EveryValue,
    EveryKey,
}

impl StatePath {
    /// The top-level field `name`, whatever is in that.
    pub fn field(name: &str) -> Self {
        Self { text: name.into(), steps: vec![Step::Named(name.into())] }
    }

    /// Whether it can name more than one place.
    pub fn is_pattern(&self) -> bool {
        self.steps.iter().any(|step| !matches!(step, Step::Named(_)))
    }

    /// The values that are there.
    pub fn find<'a>(&self, state: View<'a>) -> Vec<View<'a>> {
        self.steps.iter().fold(vec![state], |found, step| {
            let entries = found.into_iter().filter_map(View::as_table).flat_map(|table| table.entries());
            let taken = entries.filter_map(|(key, value)| match step {
                Step::EveryValue => Some(value),
                Step::EveryKey => Some(key),
                Step::Named(name) if key.as_number().is_some() => {
                    (name.parse().ok() == key.as_number()).then_some(value)
                }
                Step::Named(name) => (key == name.as_str().into()).then_some(value),
            });
            taken.collect()
        })
    }

    /// Whether `path` is one of its places, or is inside one.
    pub fn covers(&self, path: &[String]) -> bool {
        self.steps.len() <= path.len() && self.passes_through(path)
    }

    /// Whether it agrees with `path` for as far as both go.
    pub fn passes_through(&self, path: &[String]) -> bool {
        self.steps.iter().zip(path).all(|(step, key)| !matches!(step, Step::Named(name) if name != key))
    }
}

impl FromStr for StatePath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (mut steps, mut name, mut escaped) = (Vec::new(), String::new(), false);
        let mut chars = text.chars();
        loop {
            match chars.next() {
                Some('\\') => {
                    name.extend(chars.next());
                    escaped = true;
                }
                Some('[' | ']') => return Err("write an array position as a step from 1, as in Bag.1".into()),
                Some(char) if char != '.' => name.push(char),
                end => {
                    steps.push(match (std::mem::take(&mut name).as_str(), std::mem::take(&mut escaped)) {
                        ("", _) => return Err("a path is names joined by dots, as in Stats.Kills".into()),
                        ("*", false) => Step::EveryValue,
                        ("~", false) => Step::EveryKey,
                        (name, _) => Step::Named(name.into()),
                    });
                    if end.is_none() {
                        return Ok(Self { text: text.into(), steps });
                    }
                }
            }
        }
    }
}

impl fmt::Display for StatePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
