//! Finds where each value of a file ends, and where to go on after a broken one.
//!
//! A value that does not end on its line is either indented or cut short. Both are tried up to the next line that could
//! start a record, which is one with `{` or a quoted `{` in its first column, and reading goes on from that line. Only a
//! file's first value may reach past such lines, so that no byte is read more than a few times.

mod list;

use std::io::{self, BufRead, Read};

use ledger_core::limits::TEXT_BYTES_MAX;

use super::unwrap::first_item;
use super::{Item, Position, Problem};

const VALUE_BYTES_MAX: usize = TEXT_BYTES_MAX as usize;

pub struct Splitter {
    reader: Box<dyn BufRead + Send>,
    /// Lines that were read. Those bytes before `consumed` are done with.
    lines: Vec<u8>,
    consumed: usize,
    /// Where the first byte not yet consumed is.
    position: Position,
    /// Where in `lines` the search for the end of a line last stopped.
    line_end: usize,
    is_first: bool,
    /// Whether we are inside a value that was too long to hold.
    is_skipping: bool,
    /// Whether we are inside a JSON array of records.
    is_in_list: bool,
}

fn could_start_a_record(line: &[u8]) -> bool {
    line.starts_with(b"{") || line.starts_with(b"\"{")
}

impl Splitter {
    pub fn new(reader: Box<dyn BufRead + Send>) -> Self {
        let position = Position { line: 1, column: 1 };
        let (lines, consumed, line_end, is_skipping, is_in_list) = Default::default();
        Self { reader, lines, consumed, position, line_end, is_first: true, is_skipping, is_in_list }
    }

    pub fn next_item(&mut self) -> Option<Result<Item, Problem>> {
        let next = self.try_next();
        next.unwrap_or_else(|error| Some(Err(self.give_up(self.problem(format!("cannot read the file: {error}"))))))
    }

    fn problem(&self, message: String) -> Problem {
        Problem { id: None, position: self.position, message }
    }

    fn too_long(&self) -> Problem {
        self.problem(format!("the value is longer than the limit of {} MB", VALUE_BYTES_MAX >> 20))
    }

    /// Makes `problem` the last item of the file.
    fn give_up(&mut self, problem: Problem) -> Problem {
        *self = Self::new(Box::new(io::empty()));
        problem
    }

    fn try_next(&mut self) -> io::Result<Option<Result<Item, Problem>>> {
        if self.is_in_list
            && let Some(outcome) = self.next_in_list()?
        {
            return Ok(Some(outcome));
        }
        if !self.skip_to_a_value()? {
            return Ok(None);
        }
        if self.is_first && self.enter_list()? {
            return self.next_in_list();
        }
        let start = self.position;
        let is_first = std::mem::take(&mut self.is_first);
        let mut end = self.line_end;
        let mut attempt = self.attempt(end);
        if attempt.is_err() {
            end = self.next_start_from(end)?;
            attempt = self.attempt(end);
        }
        if is_first && attempt.as_ref().is_err_and(serde_json::Error::is_eof) {
            attempt = self.attempt_rest(end)?.ok_or(()).or(attempt);
        }
        let (outcome, length) = match attempt {
            Ok((item, length)) => (Ok(item), length),
            Err(_) if end - self.consumed > VALUE_BYTES_MAX => {
                self.is_skipping = true;
                (Err(self.too_long()), end - self.consumed)
            }
            Err(error) => (Err(Problem::broken_syntax(start, &error)), end - self.consumed),
        };
        self.consume(length);
        Ok(Some(outcome))
    }

    fn attempt(&self, end: usize) -> serde_json::Result<(Item, usize)> {
        first_item(self.lines[self.consumed..end].trim_ascii_end(), self.position)
    }

    /// Tries ever more of the file, for one record that has an op at the start of each line.
    fn attempt_rest(&mut self, mut end: usize) -> io::Result<Option<(Item, usize)>> {
        loop {
            let (tried, wanted) = (end, end * 2);
            while end < wanted && self.has_line_at(end)? {
                end = self.end_of_line(end);
            }
            match self.attempt(end) {
                Err(error) if error.is_eof() && end > tried => {}
                attempt => return Ok(attempt.ok()),
            }
        }
    }

    fn consume(&mut self, length: usize) {
        self.position = self.position.after(&self.lines[self.consumed..][..length]);
        self.consumed += length;
    }

    /// Frees the bytes that are done with, once they are the greater part. That leaves `line_end` out of date.
    fn drop_consumed(&mut self) {
        if self.consumed * 2 >= self.lines.len() {
            self.lines.drain(..std::mem::take(&mut self.consumed));
        }
    }

    /// Passes over white space, and what is left of an overlong value. Gives `false` at the end of the file.
    fn skip_to_a_value(&mut self) -> io::Result<bool> {
        loop {
            if self.consumed >= self.line_end {
                self.drop_consumed();
                if !self.has_line_at(self.consumed)? {
                    return Ok(false);
                }
                self.line_end = self.end_of_line(self.consumed);
            }
            let line = &self.lines[self.consumed..self.line_end];
            self.is_skipping &= !(self.position.column == 1 && could_start_a_record(line));
            // Joining files leaves the byte order mark of each but the first.
            let rest = if self.is_skipping {
                &[]
            } else {
                line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_start()
            };
            let (skipped, found) = (line.len() - rest.len(), !rest.is_empty());
            self.consume(skipped);
            if found {
                return Ok(true);
            }
        }
    }

    /// Whether a line starts at `offset`, reading one if need be. Reading stops once a value is too long.
    fn has_line_at(&mut self, offset: usize) -> io::Result<bool> {
        let room = (VALUE_BYTES_MAX + 1).saturating_sub(self.lines.len() - self.consumed);
        Ok(offset < self.lines.len() || self.reader.by_ref().take(room as u64).read_until(b'\n', &mut self.lines)? > 0)
    }

    fn end_of_line(&self, start: usize) -> usize {
        memchr::memchr(b'\n', &self.lines[start..]).map_or(self.lines.len(), |newline| start + newline + 1)
    }

    fn next_start_from(&mut self, mut line: usize) -> io::Result<usize> {
        while self.has_line_at(line)? && !could_start_a_record(&self.lines[line..]) {
            line = self.end_of_line(line);
        }
        Ok(line)
    }
}
