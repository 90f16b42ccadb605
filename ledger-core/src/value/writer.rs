//! Builds a packed value front to back.

use alloc::vec::Vec;

use super::view::{NUMBER_BYTES, TABLE_HEADER_BYTES, tag, take};
use super::{Edit, Packed, TableView, View};

const SIZED_HEADER_BYTES: usize = 5;
const SHORT_BYTES_MAX: usize = 32;
/// The bytes that are copied for a short string whose text goes on. A name with a GUID in it fits.
pub(super) const WINDOW_BYTES: usize = 48;
const SHORT_ROOM: usize = SIZED_HEADER_BYTES + SHORT_BYTES_MAX;
const WINDOW_ROOM: usize = SIZED_HEADER_BYTES + WINDOW_BYTES;

/// Builds one [`Packed`] value.
#[derive(Debug, Default)]
pub struct Writer {
    bytes: Vec<u8>,
}

/// A table whose entries are being written: first its list, then the key and value of each field.
#[derive(Clone, Copy, Debug)]
pub struct OpenTable {
    start: usize,
}

impl Writer {
    /// A writer with room for `bytes`.
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes) }
    }

    /// A writer of just the string of `parts`. With no room to spare, finishing it allocates nothing more.
    #[inline(always)]
    pub(super) fn joined<const N: usize>(parts: [&[u8]; N]) -> Self {
        let len = parts.iter().map(|part| part.len()).sum();
        let mut bytes = Vec::with_capacity(SIZED_HEADER_BYTES + len);
        bytes.extend_from_slice(&sized_header(tag::STRING, len));
        parts.into_iter().for_each(|part| bytes.extend_from_slice(part));
        Self { bytes }
    }

    /// The bytes written so far.
    #[inline]
    pub fn position(&self) -> usize {
        self.bytes.len()
    }

    /// Takes back everything written since `position`.
    #[inline]
    pub fn rewind(&mut self, position: usize) {
        self.bytes.truncate(position);
    }

    /// Writes a whole value.
    #[inline(always)]
    pub fn value(&mut self, value: View<'_>) {
        match value {
            View::Nil => self.bytes.push(tag::NIL),
            View::Boolean(flag) => self.bytes.push(if flag { tag::TRUE } else { tag::FALSE }),
            View::Number(number) => self.word(tag::NUMBER, number.to_bits()),
            View::String(text) => self.sized(tag::STRING, text),
            View::Buffer(contents) => self.sized(tag::BUFFER, contents),
            View::Table(table) | View::Edited(Edit(table)) => self.bytes.extend_from_slice(table.bytes),
            View::Unstorable(what) => self.sized(tag::UNSTORABLE, what),
            View::Measured(token) => self.word(tag::MEASURED, token),
        }
    }

    #[inline]
    fn word(&mut self, tag: u8, word: u64) {
        let mut bytes = [tag; NUMBER_BYTES];
        bytes[1..].copy_from_slice(&word.to_le_bytes());
        self.bytes.extend_from_slice(&bytes);
    }

    #[inline(always)]
    fn sized(&mut self, tag: u8, contents: &[u8]) {
        // A copy of unknown length is a call out of a WebAssembly module, and most strings are a few bytes.
        if contents.len() <= SHORT_BYTES_MAX {
            return self.short::<SHORT_ROOM>(tag, contents.len(), |room| copy_short(contents, room));
        }
        self.bytes.extend_from_slice(&sized_header(tag, contents.len()));
        self.bytes.extend_from_slice(contents);
    }

    /// Writes the first `len` bytes of `text` as a string, which is quicker than cutting them out first.
    #[inline(always)]
    pub(super) fn string_starting(&mut self, text: &[u8], len: usize) {
        match text.first_chunk() {
            Some(window) if len <= WINDOW_BYTES => self.string_in(window, len),
            _ => self.long_string(&text[..len]),
        }
    }

    #[inline(never)]
    fn long_string(&mut self, text: &[u8]) {
        self.sized(tag::STRING, text);
    }

    #[inline(always)]
    fn short<const ROOM: usize>(&mut self, tag: u8, len: usize, fill: impl FnOnce(&mut [u8])) {
        append_with::<ROOM>(&mut self.bytes, SIZED_HEADER_BYTES + len, |room| {
            let (header, contents) = room.split_at_mut(SIZED_HEADER_BYTES);
            header.copy_from_slice(&sized_header(tag, len));
            fill(contents);
        });
    }

    #[inline(always)]
    fn string_in(&mut self, window: &[u8; WINDOW_BYTES], len: usize) {
        self.short::<WINDOW_ROOM>(tag::STRING, len, |room| room.copy_from_slice(window));
    }

    /// Writes the first `len` bytes of `window` as a string, unless that might take an allocation.
    #[inline(always)]
    pub(super) fn string_in_place(&mut self, window: &[u8; WINDOW_BYTES], len: usize) -> Option<()> {
        self.has_room(WINDOW_ROOM).then(|| self.string_in(window, len))
    }

    /// Writes a number or a boolean, unless that might take an allocation.
    #[inline(always)]
    pub(super) fn scalar_in_place(&mut self, value: View<'_>) -> Option<()> {
        self.has_room(NUMBER_BYTES).then(|| self.value(value))
    }

    #[inline(always)]
    fn has_room(&self, bytes: usize) -> bool {
        bytes <= self.bytes.capacity().wrapping_sub(self.bytes.len())
    }

    /// Begins a table.
    #[inline]
    pub fn open_table(&mut self) -> OpenTable {
        let start = self.position();
        self.bytes.extend_from_slice(TableView::EMPTY.bytes);
        OpenTable { start }
    }

    /// Ends a table, given how many of each kind of entry were written.
    #[inline]
    pub fn close_table(&mut self, table: OpenTable, list_len: usize, field_count: usize) {
        let body_bytes = self.position() - table.start - TABLE_HEADER_BYTES;
        let counts = [body_bytes, list_len, field_count].map(|count| (count as u32).to_le_bytes());
        self.bytes[table.start + 1..][..TABLE_HEADER_BYTES - 1].copy_from_slice(counts.as_flattened());
    }

    /// Begins a [`View::Edited`] of the table that has `token`. Two tables must follow: the entries that it has lost, and
    /// those that it has gained.
    pub fn open_edit(&mut self, token: u64) -> OpenTable {
        let edit = self.open_table();
        self.bytes[edit.start] = tag::EDITED;
        self.value(View::Measured(token));
        edit
    }

    /// Ends an edit.
    pub fn close_edit(&mut self, edit: OpenTable) {
        self.close_table(edit, 3, 0);
    }

    /// Writes a whole table.
    pub fn table<'a>(
        &mut self,
        list: impl IntoIterator<Item = View<'a>>,
        fields: impl IntoIterator<Item = (View<'a>, View<'a>)>,
    ) {
        let (table, mut list_len, mut field_count) = (self.open_table(), 0, 0);
        for item in list {
            self.value(item);
            list_len += 1;
        }
        // Some callers' fields are a chain, which is much quicker to run through than to step through.
        fields.into_iter().for_each(|(key, value)| {
            self.value(key);
            self.value(value);
            field_count += 1;
        });
        self.close_table(table, list_len, field_count);
    }

    /// Writes the fields of `table`, which has no list, but for those at the ascending `offsets`.
    pub(crate) fn fields_except(&mut self, table: TableView<'_>, offsets: &[u32]) {
        let mut start = TABLE_HEADER_BYTES;
        for &offset in offsets {
            let (before, mut rest) = table.bytes.split_at(offset as usize);
            self.bytes.extend_from_slice(&before[start..]);
            let _field = (take(&mut rest), take(&mut rest));
            start = table.bytes.len() - rest.len();
        }
        self.bytes.extend_from_slice(&table.bytes[start..]);
    }

    /// The value that begins at `position`.
    #[inline]
    pub(super) fn written_at(&self, position: usize) -> View<'_> {
        take(&mut &self.bytes[position..]).unwrap_or_default()
    }

    /// The finished value.
    pub fn finish(self) -> Packed {
        Packed::from_bytes(self.bytes.into())
    }
}

#[inline(always)]
fn sized_header(tag: u8, len: usize) -> [u8; SIZED_HEADER_BYTES] {
    let mut header = [tag; SIZED_HEADER_BYTES];
    header[1..].copy_from_slice(&(len as u32).to_le_bytes());
    header
}

/// As `extend_from_slice`, without a call for a few bytes.
#[inline(always)]
pub(super) fn append(bytes: &mut Vec<u8>, more: &[u8]) {
    if more.len() > SHORT_BYTES_MAX {
        return bytes.extend_from_slice(more);
    }
    append_with::<SHORT_BYTES_MAX>(bytes, more.len(), |room| copy_short(more, room));
}

/// Adds the first `len` bytes of what `fill` writes. Copies of a fixed size need no call.
#[inline(always)]
fn append_with<const ROOM: usize>(bytes: &mut Vec<u8>, len: usize, fill: impl FnOnce(&mut [u8; ROOM])) {
    let start = bytes.len();
    bytes.extend_from_slice(&[0; ROOM]);
    if let Some(room) = bytes[start..].first_chunk_mut() {
        fill(room);
    }
    bytes.truncate(start + len);
}

#[inline(always)]
fn copy_short(from: &[u8], to: &mut [u8]) {
    match from.len() {
        16.. => copy_ends::<16>(from, to),
        8.. => copy_ends::<8>(from, to),
        4.. => copy_ends::<4>(from, to),
        2.. => copy_ends::<2>(from, to),
        _ => copy_ends::<1>(from, to),
    }
}

/// Copies `N` to twice `N` bytes, as their first `N` and their last.
#[inline(always)]
fn copy_ends<const N: usize>(from: &[u8], to: &mut [u8]) {
    if let (Some(first), Some(last)) = (from.first_chunk::<N>(), from.last_chunk::<N>()) {
        to[..N].copy_from_slice(first);
        to[from.len() - N..from.len()].copy_from_slice(last);
    }
}
