//! Reads a JSON array of records one record at a time, so that it may be of any length.
//!
//! No record is an array of objects, so a file that starts with one is such a list. Its layout shows nothing of where a
//! record starts, so reading ends at broken JSON.

use std::io;

use super::{Splitter, VALUE_BYTES_MAX, could_start_a_record};
use crate::input::{Item, Problem};

impl Splitter {
    /// Steps into the value that comes next, if it is a list of records.
    pub(super) fn enter_list(&mut self) -> io::Result<bool> {
        if !self.ahead().starts_with(b"[") {
            return Ok(false);
        }
        while self.ahead()[1..].trim_ascii_start().is_empty() && self.read_on()? {}
        self.is_in_list = could_start_a_record(self.ahead()[1..].trim_ascii_start());
        self.consume(usize::from(self.is_in_list));
        Ok(self.is_in_list)
    }

    /// The next record of the list, or nothing once it is closed.
    pub(super) fn next_in_list(&mut self) -> io::Result<Option<Result<Item, Problem>>> {
        if self.skip_white_space()? == Some(b',') {
            self.consume(1);
        }
        let outcome = match self.skip_white_space()? {
            Some(b']') => {
                self.consume(1);
                (self.is_in_list, self.line_end) = (false, self.end_of_line(self.consumed));
                return Ok(None);
            }
            Some(_) => self.take_item()?,
            None => Err(self.problem("the file ends inside its list of records, so it is cut short".into())),
        };
        Ok(Some(outcome.map_err(|problem| self.give_up(problem))))
    }

    fn take_item(&mut self) -> io::Result<Result<Item, Problem>> {
        let problem = loop {
            match self.attempt(self.lines.len()) {
                Ok((item, length)) => {
                    self.consume(length);
                    return Ok(Ok(item));
                }
                // What has been read may end inside a number, which is no error of the kind "cut short".
                Err(_) if self.read_on()? => {}
                Err(error) if error.is_eof() && self.ahead().len() > VALUE_BYTES_MAX => break self.too_long(),
                Err(error) => break Problem::broken_syntax(self.position, &error),
            }
        };
        Ok(Err(Problem { message: format!("{}; the rest of the list is not read", problem.message), ..problem }))
    }

    fn ahead(&self) -> &[u8] {
        &self.lines[self.consumed..]
    }

    /// Gives the byte after it, unless the file ends first.
    fn skip_white_space(&mut self) -> io::Result<Option<u8>> {
        loop {
            self.consume(self.ahead().len() - self.ahead().trim_ascii_start().len());
            if !self.ahead().is_empty() || !self.read_on()? {
                return Ok(self.ahead().first().copied());
            }
        }
    }

    /// Reads at least as much again as lies ahead, and gives whether there was any more.
    fn read_on(&mut self) -> io::Result<bool> {
        let (had, line_left) = (self.ahead().len(), self.line_end.saturating_sub(self.consumed));
        self.drop_consumed();
        self.line_end = self.consumed + line_left;
        while self.ahead().len() <= had * 2 && self.has_line_at(self.lines.len())? {}
        Ok(self.ahead().len() > had)
    }
}
