//! CSV in which players' text stays text.

use ledger_core::value::View;
use ledger_core::value::number::NumberText;

use crate::commands::terminal::plain;

/// What a spreadsheet takes to begin a formula. Some take the full-width forms too.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// `text` with control characters but the line feed escaped, and a `'` wherever a formula could begin.
pub fn text_cell(text: &str) -> String {
    let guard = |part: &str| {
        let is_formula =
            part.trim_start_matches(|char: char| char.is_whitespace() || char == '"').starts_with(FORMULA_STARTS);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    // Where the comma is the decimal sign, a spreadsheet starts a new cell at each semicolon or line, quoted or not.
    let lines: Vec<String> =
        text.split('\n').map(|line| plain(line).split_inclusive(';').map(guard).collect()).collect();
    lines.join("\n")
}

/// A value as a cell. A table or a buffer is JSON, and an absent value is empty.
pub fn cell(value: View<'_>) -> serde_json::Result<String> {
    Ok(match (value, value.as_str()) {
        (View::Nil, _) => String::new(),
        (View::Number(number), _) if number.is_finite() => NumberText::of(number).as_str().into(),
        (View::Number(number), _) => text_cell(NumberText::of(number).as_str()),
        (_, Some(text)) => text_cell(text),
        // Inside JSON a semicolon can be escaped, which keeps the value exact.
        _ => plain(&serde_json::to_string(&value.sorted())?).replace(';', "\\u003b"),
    })
}

/// One row, without its line ending.
pub fn row(cells: &[String]) -> String {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
    writer.write_record(cells).expect("a vector takes any write");
    let bytes = writer.into_inner().expect("a vector takes any write");
    String::from_utf8_lossy(&bytes).trim_end_matches('\n').into()
}
