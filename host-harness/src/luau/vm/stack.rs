//! The Luau C API, for the work that is too fine-grained for mlua's handles.
//!
//! Invariants:
//! - A [`Stack`] exists only inside [`Gate::run`], a protected call, so a Luau error unwinds no further than that.
//! - Every index is checked against the stack's height, and every table operation against the value's type. Luau grows
//!   the stack as values are pushed.

use std::ffi::{CStr, c_int};

use ledger_core::value::View;
use mlua::{FromLuaMulti, Function, IntoLua, LightUserData, Lua, ffi};

use super::layout::{RawTable, RawValue, Thread, Value};

/// The stack of a protected call. Positions count from 1, or back from the top at -1.
pub struct Stack(pub(super) *mut ffi::lua_State);

/// How a call ended.
pub enum Called {
    /// Its first result is on top.
    Returned,
    /// Its error is on top, and this is the file and line it came from.
    Threw(Option<String>),
    /// Nothing was pushed.
    Yielded,
}

/// The way onto one VM's stack. mlua's own makes a new closure for every call.
#[derive(Clone)]
pub struct Gate(Function);

type Work<'a> = &'a mut dyn FnMut(&mut Stack);

impl Gate {
    /// The gate of `lua`.
    pub fn of(lua: &Lua) -> mlua::Result<Self> {
        if let Some(gate) = lua.app_data_ref::<Self>() {
            return Ok(gate.clone());
        }
        // SAFETY: the function does nothing without a light userdata, which no script can make.
        let gate = Self(unsafe { lua.create_c_function(enter)? });
        lua.set_app_data(gate.clone());
        Ok(gate)
    }

    /// Runs `work` on a stack that holds `value`. Gives its output, and the values it left.
    pub fn run<T, R: FromLuaMulti>(
        &self,
        value: impl IntoLua,
        work: impl FnOnce(&mut Stack) -> T,
    ) -> mlua::Result<(T, R)> {
        let (mut work, mut output) = (Some(work), None);
        let mut once: Work<'_> = &mut |stack| output = work.take().map(|work| work(stack));
        let left = self.0.call((value, LightUserData((&raw mut once).cast())))?;
        Ok((output.expect("the call returned, so the work ended"), left))
    }
}

unsafe extern "C-unwind" fn enter(state: *mut ffi::lua_State) -> c_int {
    // SAFETY: `Gate::run` put its work on top, and keeps it alive until this returns.
    unsafe {
        let Some(work) = ffi::lua_tolightuserdata(state, -1).cast::<Work<'_>>().as_mut() else { return 0 };
        ffi::lua_pop(state, 1);
        work(&mut Stack(state));
        ffi::lua_gettop(state)
    }
}

/// Pushes `value` as the C API would, in a fifth of the instructions.
///
/// # Safety
/// `state` is live, and is reset or in a C function. `value` is alive in the same VM.
#[inline(always)]
pub(super) unsafe fn push_onto(state: *mut ffi::lua_State, value: Value) {
    let thread = state.cast::<Thread>();
    // SAFETY: the caller's. Pushing the thread makes room and passes the barrier, and runs no collection step.
    unsafe {
        if (*thread).takes_a_value() {
            (*thread).top = (*thread).top.add(1);
        } else {
            std::hint::cold_path();
            ffi::lua_pushthread(state);
        }
        (*thread).top.sub(1).write(value);
    }
}

impl Stack {
    /// The values, bottom first.
    #[inline(always)]
    pub(super) fn values(&self) -> &[Value] {
        // SAFETY: a live thread's frame is the values from its base up to its top.
        unsafe {
            let Thread { top, base, .. } = *self.0.cast::<Thread>();
            std::slice::from_raw_parts(base, top.offset_from_unsigned(base))
        }
    }

    #[inline(always)]
    pub fn height(&self) -> c_int {
        self.values().len() as c_int
    }

    /// `position`, if a value is there.
    #[inline(always)]
    fn checked(&self, position: c_int) -> c_int {
        self.at(position);
        position
    }

    #[inline(always)]
    fn checked_table(&self, position: c_int) -> c_int {
        self.table(position).map(|_| position).expect("a table is at that position of the Luau stack")
    }

    #[inline(always)]
    fn at(&self, position: c_int) -> &Value {
        let values = self.values();
        let index =
            if position < 0 { values.len().wrapping_add_signed(position as isize) } else { (position - 1) as usize };
        values.get(index).expect("a value is at that position of the Luau stack")
    }

    /// The value at `position`.
    #[inline(always)]
    pub fn peek(&self, position: c_int) -> RawValue<'_> {
        self.at(position).read()
    }

    /// The table at `position`, if that is one.
    #[inline(always)]
    pub fn table(&self, position: c_int) -> Option<RawTable<'_>> {
        self.at(position).table()
    }

    /// Drops every value above `height`.
    #[inline]
    pub fn truncate(&mut self, height: c_int) {
        let (thread, height) = (self.0.cast::<Thread>(), height.clamp(0, self.height()));
        // SAFETY: the stack only shrinks.
        unsafe { (*thread).top = (*thread).base.add(height as usize) }
    }

    /// Pushes the value at `position` again.
    pub fn push_copy(&mut self, position: c_int) {
        // SAFETY: the position is valid.
        unsafe { ffi::lua_pushvalue(self.0, self.checked(position)) }
    }

    /// Pops the top value into `position`.
    #[inline]
    pub fn pop_into(&mut self, position: c_int) {
        let (thread, place) = (self.0.cast::<Thread>(), std::ptr::from_ref(self.at(position)).addr());
        // SAFETY: the position is valid, so there is a top. Moving a value within a stack needs no barrier.
        unsafe {
            (*thread).top = (*thread).top.sub(1);
            *(*thread).base.with_addr(place) = (*(*thread).top).copied();
        }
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
    #[inline(always)]
    pub fn get_item(&mut self, position: c_int, index: c_int) {
        let item = self.table(position).and_then(|table| table.array().get((index as usize).wrapping_sub(1)).copied());
        // SAFETY: a table is there, and keeps its item alive.
        unsafe {
            match item {
                Some(item) => push_onto(self.0, item),
                None => _ = ffi::lua_rawgeti_(self.0, self.checked_table(position), index),
            }
        }
    }

    /// Pops a value into item `index` of the table at `position`.
    #[inline]
    pub fn set_item(&mut self, position: c_int, index: c_int) {
        // SAFETY: a table is there, so there is a top.
        unsafe { ffi::lua_rawseti_(self.0, self.checked_table(position), index) }
    }

    /// Calls the function at `function` with the values at `arguments`, on a coroutine, so that a yield is seen even
    /// inside `pcall`. The position `coroutine` holds nil or what an earlier call left there, which is used again if idle.
    #[inline(always)]
    pub fn call(&mut self, coroutine: c_int, function: c_int, arguments: &[c_int]) -> Called {
        assert!(coroutine > 0, "pushing a thread would move a position that counts from the top");
        let (state, coroutine) = (self.0, self.checked(coroutine));
        // SAFETY: every position is checked. The thread is anchored on this stack, and is used only when it is reset: new,
        // or with nothing on its stack after a call that returned.
        unsafe {
            let mut thread = ffi::lua_tothread(state, coroutine);
            if thread.is_null() || ffi::lua_isthreadreset(thread) == 0 {
                thread = ffi::lua_newthread(state);
                ffi::lua_replace(state, coroutine);
            }
            push_onto(thread, *self.at(function));
            arguments.iter().for_each(|position| push_onto(thread, self.at(*position).copied()));
            match ffi::lua_resume_(thread, state, arguments.len() as c_int) {
                ffi::LUA_OK => {
                    let mut results = Self(thread);
                    push_onto(state, results.values().first().map_or(Value::NIL, Value::copied));
                    results.truncate(0);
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
                    let line = innermost_line(thread);
                    // Its frames would keep alive all that they hold.
                    ffi::lua_resetthread(thread);
                    Called::Threw(line)
                }
            }
        }
    }

    /// Whether the stack and a table, read in place, hold what was put there through the C API.
    pub fn agrees_with_layout(&mut self) -> bool {
        let keys = ["a", "b", "c", "d"];
        // SAFETY: the state is live.
        if unsafe { ffi::lua_gettop(self.0) } != self.height() {
            return false;
        }
        self.push(View::EMPTY_TABLE);
        let table = self.height();
        // SAFETY: it pushes one value. `push` would write a number in place, and so agree with itself.
        unsafe { ffi::lua_pushnumber(self.0, 1.5) };
        self.set_item(table, 1);
        for (index, item) in (2..).zip([true.into(), View::Buffer(b"bytes")]) {
            self.push(item);
            self.set_item(table, index);
        }
        for key in keys {
            self.push(key.into());
            self.push(key.into());
            self.set(table);
        }
        let Some(raw) = self.table(table) else { return false };
        let is_own_key = |(key, value)| match key {
            RawValue::String(text) => {
                key == value && raw.get(key) == value && keys.map(str::as_bytes).contains(&text.bytes())
            }
            _ => false,
        };
        raw.leading_items().eq([RawValue::Number(1.5), RawValue::Boolean(true), RawValue::Buffer(b"bytes")])
            && raw.entries_after(3).filter(|entry| is_own_key(*entry)).count() == keys.len()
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
