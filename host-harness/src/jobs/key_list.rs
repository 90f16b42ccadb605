//! A list of keys, plain or as a spreadsheet saves it.

use std::io::{self, Read};

use ledger_core::fold::Keys;
use ledger_core::limits::KEY_BYTES_MAX;
use ledger_core::protocols::Key;

use super::JobError;
use super::scratch::Scratch;
use crate::input::as_utf8;

/// Headings that name a column of keys, in lower case and without spaces, dashes, underscores or a plural.
const HEADINGS: [&str; 8] = ["id", "key", "userid", "playerid", "robloxid", "robloxuserid", "player", "user"];
/// What a spreadsheet calls the row that adds up the others, written in the same way.
const TOTALS: [&str; 4] = ["total", "grandtotal", "subtotal", "sum"];
const DELIMITERS: [u8; 3] = *b",;\t";
/// How much of the file is looked at for its layout.
const SAMPLE_BYTES: u64 = 64 * 1024;
const TITLE_ROWS_MAX: usize = 10;
const PROBLEMS_SHOWN_MAX: usize = 20;

/// Keys that are all valid, once each and in the order of their file.
pub struct KeyList {
    /// How many keys there are.
    pub count: u64,
    /// How many rows repeated an earlier key.
    pub repeats: u64,
    /// The line and the text of the heading above the keys, if there is one.
    pub heading: Option<(u64, String)>,
    /// Each key, under its position.
    keys: Scratch,
}

/// A row that is not blank, and the line that it ends on.
type Row = (u64, Vec<String>);

#[derive(Default)]
struct Layout {
    delimiter: u8,
    column: usize,
    /// The most cells that a row may have.
    width: usize,
    heading: Option<(u64, String)>,
}

impl KeyList {
    /// Reads a list for a store with these `keys`. `column` is a heading, or a position from 1 in a file that has no
    /// headings. Any row that is not surely a key is an error.
    ///
    /// ```
    /// use host_harness::jobs::KeyList;
    /// use ledger_core::fold::Keys;
    ///
    /// let list = KeyList::read("\u{feff}Name;UserId\r\nAda;7\r\n;\r\nAda;7\r\n".as_bytes(), Keys::Player, None)?;
    /// assert_eq!((list.count, list.repeats), (1, 1));
    /// assert!(KeyList::read("1.23E+09".as_bytes(), Keys::Player, None).is_err());
    /// # Ok::<(), host_harness::jobs::JobError>(())
    /// ```
    pub fn read(file: impl Read, keys: Keys, column: Option<&str>) -> Result<Self, JobError> {
        let (mut text, mut sample) = (as_utf8(file), Vec::new());
        text.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        let ending = if sample.contains(&b'\n') { b'\n' } else { b'\r' };
        let layout = Layout::of(&sample, ending, keys, column).map_err(JobError::Misuse)?;
        let mut list = Self { count: 0, repeats: 0, heading: layout.heading.clone(), keys: Scratch::new()? };
        let (seen, mut problems, mut problem_count) = (Scratch::new()?, String::new(), 0);
        for row in rows(sample.chain(text), layout.delimiter, ending) {
            let (line, cells) = row?;
            match layout.key_of(&cells, keys) {
                _ if layout.heading.as_ref().is_some_and(|(heading, _)| line <= *heading) => {}
                Ok(key) if seen.insert(key, "")? => {
                    list.count += 1;
                    list.keys.insert(&format!("{:020}", list.count), key)?;
                }
                Ok(_) => list.repeats += 1,
                Err(problem) => {
                    problem_count += 1;
                    if problem_count <= PROBLEMS_SHOWN_MAX {
                        problems += &format!("\n  line {line}: {problem}");
                    }
                }
            }
        }
        match (problem_count, list.count) {
            (0, 0) => Err(JobError::Misuse("the list has no keys".into())),
            (0, _) => Ok(list),
            _ => {
                Err(JobError::Misuse(format!("nothing was written; rows that are not keys: {problem_count}{problems}")))
            }
        }
    }

    /// The keys.
    pub fn keys(&self) -> impl Iterator<Item = Result<String, JobError>> {
        self.keys.names(1).map(|position| Ok(self.keys.members(&position?)?.concat()))
    }
}

fn rows(text: impl Read, delimiter: u8, ending: u8) -> impl Iterator<Item = Result<Row, JobError>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).terminator(csv::Terminator::Any(ending));
    // The reader lets an open quote take all the rows after it. Then it takes this blank row too, which shows.
    let mut reader = builder.from_reader(text.chain(io::Cursor::new([ending, b' ', ending])));
    let (mut record, mut open_quote) = (csv::ByteRecord::new(), None);
    let mut next = move || {
        while reader.read_byte_record(&mut record).map_err(io::Error::from)? {
            open_quote = record.position().map(csv::Position::line).filter(|_| record.as_slice().ends_with(&[ending]));
            let mut cells: Vec<_> = record.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect();
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            if !cells.is_empty() {
                return Ok(Some((reader.position().record().max(reader.position().line() - 1), cells)));
            }
        }
        let unclosed = |line| Err(JobError::Misuse(format!("a quote from line {line} on is never closed")));
        open_quote.take().map_or(Ok(None), unclosed)
    };
    std::iter::from_fn(move || next().transpose())
}

fn plain(cell: &str) -> String {
    cell.to_lowercase().replace([' ', '_', '-'], "")
}

impl Layout {
    fn of(sample: &[u8], ending: u8, keys: Keys, column: Option<&str>) -> Result<Self, String> {
        let top = |delimiter| -> Vec<Row> {
            rows(sample, delimiter, ending).map_while(Result::ok).take(TITLE_ROWS_MAX).collect()
        };
        let position = column.and_then(|column| column.parse::<usize>().ok()?.checked_sub(1));
        for delimiter in DELIMITERS.into_iter().filter(|_| position.is_none()) {
            if let Some(layout) = Self::under_heading(&top(delimiter), keys, column)? {
                return Ok(Self { delimiter, ..layout });
            }
        }
        if let (Some(name), None) = (column, position) {
            return Err(format!("no column has the heading {name:?}"));
        }
        let is_used = |delimiter: &u8| {
            sample.split(|byte| *byte == ending).take(TITLE_ROWS_MAX).flatten().any(|byte| byte == delimiter)
        };
        let delimiter = DELIMITERS.into_iter().rev().find(is_used).unwrap_or(b',');
        let (line, first) = top(delimiter).into_iter().next().unwrap_or_default();
        let (column, width) = position.map_or((0, 1), |column| (column, usize::MAX));
        if first.len() > width {
            return Err(format!(
                "line {line} has several columns: name the keys' with --column HEADING, or --column NUMBER"
            ));
        }
        // A user id has digits, so a first row with none is a heading.
        let is_heading = |cell: &&String| keys == Keys::Player && !cell.contains(|char: char| char.is_ascii_digit());
        let heading = first.get(column).filter(is_heading).map(|cell| (line, cell.clone()));
        Ok(Self { delimiter, column, width, heading })
    }

    fn under_heading(top: &[Row], keys: Keys, column: Option<&str>) -> Result<Option<Self>, String> {
        let names_keys = |cell: &str| match column {
            Some(name) => plain(cell) == plain(name),
            None => HEADINGS.contains(&plain(cell).trim_end_matches('s')),
        };
        for (above, (line, cells)) in top.iter().enumerate() {
            let named: Vec<_> = cells.iter().enumerate().filter(|(_, cell)| names_keys(cell)).collect();
            // Rows above a heading are passed over as a title, so none of them may be one of the keys.
            let could_be_key = |(_, title): &Row, column: usize| {
                let is_key = title.get(column).is_some_and(|cell| check(cell, keys).is_ok());
                is_key && (keys == Keys::Player || title.len() == cells.len())
            };
            match named[..] {
                [] => {}
                [(column, _), ..] if top[..above].iter().any(|title| could_be_key(title, column)) => break,
                [(column, heading)] => {
                    let heading = Some((*line, heading.clone()));
                    return Ok(Some(Self { column, width: cells.len(), heading, ..Self::default() }));
                }
                [(_, one), (_, other), ..] => {
                    return Err(format!("the keys could be under {one:?} or {other:?}: choose with --column"));
                }
            }
        }
        Ok(None)
    }

    fn key_of<'a>(&self, cells: &'a [String], keys: Keys) -> Result<&'a str, String> {
        if cells.len() > self.width {
            return Err(format!("it has {} cells, and the first row has {}", cells.len(), self.width));
        }
        let key = cells.get(self.column).filter(|cell| !cell.is_empty()).ok_or("its key is empty")?;
        if key.starts_with("```") {
            return Err("it is a Markdown fence: remove it".into());
        }
        if keys == Keys::String && cells.len() > 1 && TOTALS.contains(&plain(key).trim_end_matches([':', 's'])) {
            return Err(format!(
                "{key:?} looks like a row of totals: remove it, or clear its other cells if it is a key"
            ));
        }
        check(key, keys)
            .map(|()| key.as_str())
            .map_err(|flaw| format!("\"{:.60}\" {flaw}", key.escape_debug().to_string()))
    }
}

/// Why a game server could not open the key `text`, or why it is not the key that was meant.
pub fn check(text: &str, keys: Keys) -> Result<(), &'static str> {
    let is_mangled = text.to_uppercase().contains("E+") && text.replace(',', ".").parse::<f64>().is_ok();
    match (Key::typed(text, keys), keys) {
        _ if is_mangled => Err("is an id that a spreadsheet has rounded: format the column as text, and fill it again"),
        (Key::Player(_), _) => Ok(()),
        (_, Keys::Player) => Err("is not a user id, which is digits alone"),
        _ if text.contains(char::REPLACEMENT_CHARACTER) => Err("is not UTF-8: save the file as CSV UTF-8"),
        _ if text.len() > KEY_BYTES_MAX || text.contains('#') => Err("is not a key, which is 1 to 50 bytes with no #"),
        _ => Ok(()),
    }
}
