//! The Luau C API, for the work that is too fine-grained for mlua's handles.
//!
//! Invariants:
//! - A [`Stack`] exists only inside [`Stack::run`], a protected call, so a Luau error unwinds no further than that.
//! - Every index is checked against the stack's height, and every table operation against the value's type. Luau grows
//!   the stack as values are pushed.

use std::ffi::{CStr, c_int};

use ledger_core::value::View;
use mlua::{FromLuaMulti, IntoLuaMulti, Lua, ffi};

use super::layout::{self, RawTable, RawValue};

/// The stack of a protected call. Positions count from 1, or back from the top at -1.
pub struct Stack(*mut ffi::lua_State);

/// How a call ended.
pub enum Called {
    /// Its first result is on top.
    Returned,
    /// Its error is on top, and this is the file and line it came from.
    Threw(Option<String>),
    /// Nothing was pushed.
    Yielded,
}

impl Stack {
    /// Runs `work` on a stack that holds `values`. Gives its output, and the values it left.
    pub fn run<T, R: FromLuaMulti>(
        lua: &Lua,
        values: impl IntoLuaMulti,
        work: impl FnOnce(&mut Self) -> T,
    ) -> mlua::Result<(T, R)> {
        let mut output = None;
        // SAFETY: `work` reaches the state only through the methods below.
        let left = unsafe { lua.exec_raw(values, |state| output = Some(work(&mut Self(state))))? };
        Ok((output.expect("the call returned, so the work ended"), left))
    }

    #[inline(always)]
    pub fn height(&self) -> c_int {
        // SAFETY: the state is live.
        unsafe { ffi::lua_gettop(self.0) }
    }

    /// The position from the bottom, if a value is there.
    #[inline(always)]
    fn checked(&self, position: c_int) -> c_int {
        let height = self.height();
        let absolute = if position < 0 { height + 1 + position } else { position };
        assert!((1..=height).contains(&absolute), "nothing is at {position} of the Luau stack");
        absolute
    }

    #[inline(always)]
    fn checked_table(&self, position: c_int) -> c_int {
        let position = self.checked(position);
        // SAFETY: the position is valid.
        assert!(
            unsafe { ffi::lua_type(self.0, position) } == ffi::LUA_TTABLE,
            "no table is at {position} of the Luau stack"
        );
        position
    }

    /// The value at `position`.
    #[inline]
    pub fn peek(&self, position: c_int) -> RawValue<'_> {
        let position = self.checked(position);
        // SAFETY: the position is valid, the stack keeps its value alive, and none of these calls converts or allocates.
        unsafe {
            let tag = ffi::lua_type(self.0, position);
            let object = match tag {
                ffi::LUA_TNIL => return RawValue::Nil,
                ffi::LUA_TBOOLEAN => return RawValue::Boolean(ffi::lua_toboolean(self.0, position) != 0),
                ffi::LUA_TNUMBER => return RawValue::Number(ffi::lua_tonumber(self.0, position)),
                ffi::LUA_TSTRING => layout::string_at(ffi::lua_tostring(self.0, position).cast()),
                ffi::LUA_TBUFFER => layout::buffer_at(ffi::lua_tobuffer(self.0, position, std::ptr::null_mut())),
                _ => ffi::lua_topointer(self.0, position),
            };
            RawValue::of_object(tag, object)
        }
    }

    /// The table at `position`, if that is one.
    #[inline]
    pub fn table(&self, position: c_int) -> Option<RawTable<'_>> {
        self.peek(position).as_table()
    }

    /// Drops every value above `height`.
    #[inline]
    pub fn truncate(&mut self, height: c_int) {
        // SAFETY: the stack only shrinks.
        unsafe { ffi::lua_settop(self.0, height.clamp(0, self.height())) }
    }

    /// Pops the top value into `position`.
    #[inline]
    pub fn pop_into(&mut self, position: c_int) {
        // SAFETY: the position is valid, so there is a top.
        unsafe { ffi::lua_replace(self.0, self.checked(position)) }
    }

    /// Pushes `value`, made of new and writable tables and buffers.
    #[inline]
    pub fn push(&mut self, value: View<'_>) {
        // SAFETY: the state is live and protected.
        unsafe { push(self.0, value) }
    }

    /// Pushes a shallow, writable copy of the table at `position`.
    pub fn push_clone(&mut self, position: c_int) {
        // SAFETY: a table is there.
        unsafe { ffi::lua_clonetable(self.0, self.checked_table(position)) }
    }

    /// Makes the table at `position` writable again.
    pub fn thaw(&mut self, position: c_int) {
        // SAFETY: a table is there.
        unsafe { ffi::lua_setreadonly(self.0, self.checked_table(position), 0) }
    }

    /// Replaces the key on top by its value in the table at `position`, without metamethods.
    pub fn get(&mut self, position: c_int) {
        // SAFETY: a table is there, so there is a top.
        unsafe { ffi::lua_rawget(self.0, self.checked_table(position)) };
    }

    /// Pops a value, and the key under it, into the table at `position`, without metamethods.
    pub fn set(&mut self, position: c_int) {
        self.checked(-2);
        // SAFETY: a table is there, and two values are on top.
        unsafe { ffi::lua_rawset(self.0, self.checked_table(position)) }
    }

    /// Pushes item `index` of the table at `position`.
    #[inline]
    pub fn get_item(&mut self, position: c_int, index: c_int) {
        // SAFETY: a table is there.
        unsafe { ffi::lua_rawgeti_(self.0, self.checked_table(position), index) };
    }

    /// Pops a value into item `index` of the table at `position`.
    #[inline]
    pub fn set_item(&mut self, position: c_int, index: c_int) {
        // SAFETY: a table is there, so there is a top.
        unsafe { ffi::lua_rawseti_(self.0, self.checked_table(position), index) }
    }

    /// Calls the function at `function` with the values at `arguments`, on a coroutine, so that a yield is seen even
    /// inside `pcall`. The position `coroutine` holds nil or what an earlier call left there to be used again.
    #[inline]
    pub fn call(&mut self, coroutine: c_int, function: c_int, arguments: &[c_int]) -> Called {
        let (state, coroutine) = (self.0, self.checked(coroutine));
        // SAFETY: every position is checked. The thread is anchored on this stack, and is used only when it is reset: new,
        // or with nothing on its stack after a call that returned.
        unsafe {
            let mut thread = ffi::lua_tothread(state, coroutine);
            if thread.is_null() || ffi::lua_isthreadreset(thread) == 0 {
                thread = ffi::lua_newthread(state);
                ffi::lua_replace(state, coroutine);
            }
            for position in [&function].into_iter().chain(arguments) {
                ffi::lua_xpush(state, thread, self.checked(*position));
            }
            match ffi::lua_resume_(thread, state, arguments.len() as c_int) {
                ffi::LUA_OK => {
                    ffi::lua_settop(thread, 1);
                    ffi::lua_xmove(thread, state, 1);
                    Called::Returned
                }
                ffi::LUA_YIELD => {
                    // Whoever it yielded to may try to resume it, and must find it dead.
                    ffi::lua_resetthread(thread);
                    ffi::lua_pushnil(state);
                    ffi::lua_replace(state, coroutine);
                    Called::Yielded
                }
                _ => {
                    ffi::lua_xmove(thread, state, 1);
                    Called::Threw(innermost_line(thread))
                }
            }
        }
    }

    /// Whether tables, read in place, hold what was put in them through the C API.
    pub fn agrees_with_layout(&mut self) -> bool {
        let list = [View::Number(1.5), true.into(), "text".into(), View::Buffer(b"bytes"), View::EMPTY_TABLE];
        let sample = ledger_core::value::Packed::table(list, ["a", "b", "c", "d"].map(|key| (key.into(), key.into())));
        self.push(sample.view());
        let table = self.height();
        (1..=list.len() as c_int).for_each(|index| self.get_item(table, index));
        let Some(raw) = self.table(table) else { return false };
        let mut fields = raw.entries_after(list.len());
        raw.leading_items().eq((table + 1..=self.height()).map(|position| self.peek(position)))
            && matches!(self.peek(table + 3), RawValue::String(text) if text.bytes() == b"text")
            && self.peek(table + 4) == RawValue::Buffer(b"bytes")
            && fields.clone().count() == 4
            && fields.all(|(key, value)| key == value && raw.get(key) == value)
    }
}

/// # Safety
/// `state` is live and inside a protected call.
#[inline(always)]
unsafe fn push(state: *mut ffi::lua_State, value: View<'_>) {
    // SAFETY: each call pushes one value, and a new buffer has room for the bytes.
    unsafe {
        match value {
            View::Nil => ffi::lua_pushnil(state),
            View::Boolean(flag) => ffi::lua_pushboolean(state, flag.into()),
            View::Number(number) => ffi::lua_pushnumber(state, number),
            View::String(text) => ffi::lua_pushlstring_(state, text.as_ptr().cast(), text.len()),
            View::Buffer(bytes) => {
                ffi::lua_newbuffer(state, bytes.len())
                    .cast::<u8>()
                    .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            }
            View::Table(table) => push_table(state, table),
            View::Unstorable(_) | View::Measured(_) => _ = ffi::lua_newuserdatatagged(state, 0, 0),
        }
    }
}

/// # Safety
/// As for [`push`].
unsafe fn push_table(state: *mut ffi::lua_State, table: ledger_core::value::TableView<'_>) {
    let room = |count: usize| c_int::try_from(count).unwrap_or(c_int::MAX);
    // SAFETY: the new table stays just under the values that are pushed to go into it.
    unsafe {
        ffi::lua_createtable(state, room(table.list_len()), room(table.field_count()));
        for (index, item) in (1..).zip(table.list()) {
            push(state, item);
            ffi::lua_rawseti_(state, -2, index);
        }
        for (key, value) in table.fields() {
            push(state, key);
            push(state, value);
            ffi::lua_rawset(state, -3);
        }
    }
}

/// # Safety
/// `thread` is live.
#[cold]
unsafe fn innermost_line(thread: *mut ffi::lua_State) -> Option<String> {
    // SAFETY: all zeros is a valid `lua_Debug`, and Luau fills in a terminated source name for a level that exists.
    unsafe {
        let mut frame: ffi::lua_Debug = std::mem::zeroed();
        let mut level = 0;
        while ffi::lua_getinfo(thread, level, c"sl".as_ptr(), &mut frame) != 0 {
            if frame.currentline > 0 {
                return Some(format!("{}:{}", CStr::from_ptr(frame.short_src).to_string_lossy(), frame.currentline));
            }
            level += 1;
        }
        None
    }
}
