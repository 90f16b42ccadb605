//! Builds Luau values from packed ones, which is a third of a load.
//!
//! Records repeat a few shapes: every piece, item or op of a kind has the same keys. Such a table is made by cloning a
//! template and writing its values in, with no key hashed or inserted. A clone is laid out exactly as the table would
//! have been, so the order it iterates in does not depend on whether a template was there.
//!
//! Invariant: a table's values wait on the stack, which keeps them alive, until the table is allocated. Those
//! that are written in directly are written before any other call that could run the collector.

use std::ffi::c_int;

use arrayvec::ArrayVec;
use ledger_core::value::{TableView, View};
use mlua::{Lua, Table, ffi};

use super::layout::{RawValue, Value};
use super::stack::{Stack, push_onto};

/// The most entries of a table whose values wait on the stack.
const WAITING_MAX: usize = 16;
const SHAPE_COUNT: usize = 64;

/// The templates of the shapes met lately, in one VM.
pub struct Shapes {
    /// Keeps the templates alive, and is out of every script's reach.
    templates: Table,
    address: usize,
    shapes: Box<[Shape; SHAPE_COUNT]>,
}

#[derive(Clone, Default)]
struct Shape {
    /// The last shape that fell here and had no template. One is made the second time, since a map's keys never repeat.
    candidate: u64,
    keys: Vec<ShortKey>,
    nodes: [u8; WAITING_MAX],
}

/// A key of up to 16 bytes: its length, its first bytes and its last.
type ShortKey = [u64; 3];

#[inline(always)]
fn short_key(key: View<'_>) -> Option<ShortKey> {
    fn ends<const N: usize>(bytes: &[u8], word: fn([u8; N]) -> u64) -> Option<ShortKey> {
        Some([bytes.len() as u64, word(*bytes.first_chunk()?), word(*bytes.last_chunk()?)])
    }
    let bytes = key.as_bytes()?;
    match bytes.len() {
        1 => ends(bytes, |[byte]| byte.into()),
        2..4 => ends(bytes, |word| u16::from_le_bytes(word).into()),
        4..8 => ends(bytes, |word| u32::from_le_bytes(word).into()),
        8..=16 => ends(bytes, u64::from_le_bytes),
        _ => None,
    }
}

impl Shapes {
    pub fn new(lua: &Lua) -> mlua::Result<Self> {
        let shapes = Box::new(std::array::from_fn(|_| Shape::default()));
        let templates = lua.create_table_with_capacity(SHAPE_COUNT, 0)?;
        Ok(Self { address: templates.to_pointer().addr(), templates, shapes })
    }

    /// What must be on the stack for [`Stack::push_shaped`].
    pub fn templates(&self) -> &Table {
        &self.templates
    }
}

impl Stack {
    /// Pushes `value`, made of new and writable tables and buffers.
    #[inline]
    pub fn push(&mut self, value: View<'_>) {
        Builder { stack: self, shapes: None, table_count: 0 }.push(value);
    }

    /// As [`push`](Self::push), faster for many tables. The templates of `shapes` are at `templates`. Gives how many
    /// tables it made.
    #[inline]
    pub fn push_shaped(&mut self, value: View<'_>, shapes: &mut Shapes, templates: c_int) -> usize {
        let address = self.table(templates).map(|table| table.address());
        assert!(templates > 0 && address == Some(shapes.address), "the templates are not on the Luau stack");
        let mut builder = Builder { stack: self, shapes: Some((shapes, templates)), table_count: 0 };
        builder.push(value);
        builder.table_count
    }
}

struct Builder<'a> {
    stack: &'a mut Stack,
    shapes: Option<(&'a mut Shapes, c_int)>,
    table_count: usize,
}

impl Builder<'_> {
    #[inline(always)]
    fn push(&mut self, value: View<'_>) {
        let state = self.stack.0;
        // SAFETY: each call pushes one value, and a new buffer has room for the bytes.
        unsafe {
            match value {
                View::Nil => push_onto(state, Value::NIL),
                View::Boolean(flag) => ffi::lua_pushboolean(state, flag.into()),
                View::Number(number) => push_onto(state, Value::number(number)),
                View::String(text) => ffi::lua_pushlstring_(state, text.as_ptr().cast(), text.len()),
                View::Buffer(bytes) => {
                    ffi::lua_newbuffer(state, bytes.len())
                        .cast::<u8>()
                        .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                }
                View::Table(table) => self.push_table(table),
                View::Unstorable(_) | View::Measured(_) | View::Edited(_) => {
                    _ = ffi::lua_newuserdatatagged(state, 0, 0)
                }
            }
        }
    }

    fn push_table(&mut self, table: TableView<'_>) {
        self.table_count += 1;
        match (table.list_len(), table.field_count()) {
            (1..=WAITING_MAX, 0) => self.push_short_list(table),
            (0, 1..=WAITING_MAX) if self.shapes.is_some() => self.push_short_map(table),
            _ => self.push_entry_by_entry(table),
        }
    }

    fn push_entry_by_entry(&mut self, table: TableView<'_>) {
        let (state, room) = (self.stack.0, |count: usize| c_int::try_from(count).unwrap_or(c_int::MAX));
        // SAFETY: the new table stays just under the values that are pushed to go into it.
        unsafe {
            ffi::lua_createtable(state, room(table.list_len()), room(table.field_count()));
            for (index, item) in (1..).zip(table.list()) {
                self.push(item);
                ffi::lua_rawseti_(state, -2, index);
            }
            for (key, value) in table.fields() {
                self.push(key);
                self.push(value);
                ffi::lua_rawset(state, -3);
            }
        }
    }

    fn push_short_list(&mut self, table: TableView<'_>) {
        let start = self.stack.values().len();
        table.list().for_each(|item| self.push(item));
        // SAFETY: the invariant above.
        unsafe {
            ffi::lua_createtable(self.stack.0, table.list_len() as c_int, 0);
            if let [items @ .., list] = &self.stack.values()[start..] {
                list.table().into_iter().for_each(|list| list.initialise_items(items));
            }
        }
        self.keep_only_top(start);
    }

    #[inline(always)]
    fn push_short_map(&mut self, table: TableView<'_>) {
        let (start, mut keys, mut hash) = (self.stack.values().len(), ArrayVec::<_, WAITING_MAX>::new(), 0u64);
        for (key, value) in table.fields() {
            if let Some(key) = short_key(key) {
                hash = (hash.rotate_left(7) ^ key[1] ^ key[2].rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                _ = keys.try_push(key);
            }
            self.push(value);
        }
        // A table may claim more fields than it has, to be given more room than a template's.
        let is_shaped = keys.len() == table.field_count() && keys.len() == self.stack.values().len() - start;
        match is_shaped.then(|| self.push_template(table, &keys, hash)).flatten() {
            // SAFETY: the invariant above. The clone has the template's nodes, one for each of the values.
            Some(nodes) => unsafe {
                ffi::lua_clonetable(self.stack.0, -1);
                if let [values @ .., _, clone] = &self.stack.values()[start..]
                    && let Some(clone) = clone.table()
                {
                    values
                        .iter()
                        .zip(nodes)
                        .for_each(|(value, node)| clone.initialise_node(node.into(), value.copied()));
                }
            },
            None => self.push_map_of_waiting(table, start as c_int),
        }
        self.keep_only_top(start);
    }

    /// Pushes a table of the keys of `table`, and the values above the stack's height `start`.
    #[inline(never)]
    fn push_map_of_waiting(&mut self, table: TableView<'_>, start: c_int) {
        // SAFETY: it pushes one value.
        unsafe { ffi::lua_createtable(self.stack.0, 0, table.field_count() as c_int) };
        let map = self.stack.height();
        for (position, (key, _)) in (start + 1..).zip(table.fields()) {
            self.push(key);
            self.stack.push_copy(position);
            self.stack.set(map);
        }
    }

    /// Pushes the template for `table`, which has `keys` with this `hash`, if there is one. Gives the node of each key.
    #[inline(always)]
    fn push_template(&mut self, table: TableView<'_>, keys: &[ShortKey], hash: u64) -> Option<[u8; WAITING_MAX]> {
        let (shapes, templates) = self.shapes.as_mut()?;
        let index = (hash >> 32) as usize % SHAPE_COUNT;
        let shape = &mut shapes.shapes[index];
        let is_same =
            |(known, new): (&ShortKey, &ShortKey)| (known[0] ^ new[0]) | (known[1] ^ new[1]) | (known[2] ^ new[2]) == 0;
        if shape.keys.len() != keys.len() || !shape.keys.iter().zip(keys).all(is_same) {
            if std::mem::replace(&mut shape.candidate, hash) != hash {
                return None;
            }
            shape.keys.clear();
            shape.nodes = make_template(self.stack, table);
            self.stack.set_item(*templates, index as c_int + 1);
            shape.keys.extend_from_slice(keys);
        }
        self.stack.get_item(*templates, index as c_int + 1);
        Some(shape.nodes)
    }

    /// Moves the top value down to just above `height`, and drops the others.
    #[inline(always)]
    fn keep_only_top(&mut self, height: usize) {
        if self.stack.values().len() > height + 1 {
            self.stack.pop_into(height as c_int + 1);
            self.stack.truncate(height as c_int + 1);
        }
    }
}

/// Pushes a table with the keys of `table`, and gives the node of each.
#[cold]
fn make_template(stack: &mut Stack, table: TableView<'_>) -> [u8; WAITING_MAX] {
    let template = ledger_core::value::Packed::table([], table.fields().map(|(key, _)| (key, true.into())));
    stack.push(template.view());
    let (position, mut nodes) = (stack.height(), [0; WAITING_MAX]);
    for (node, (key, _)) in nodes.iter_mut().zip(table.fields()) {
        stack.push(key);
        let (Some(template), RawValue::String(key)) = (stack.table(position), stack.peek(-1)) else { continue };
        *node = template.node_of(key).expect("the key was just set") as u8;
    }
    stack.truncate(position);
    nodes
}
