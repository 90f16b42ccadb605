//! Connects the guard to the VM's interrupt, which Luau calls at every call, return, loop and collection step.

use std::ffi::c_int;

use mlua::state::{GcIncParams, GcMode};
use mlua::{Lua, ffi};

use crate::luau::guard;

/// mlua's own interrupt costs more per call than a small reducer does, so this one is installed bare.
pub fn install_guard(lua: &Lua) -> mlua::Result<()> {
    // By default the collector steps after every kilobyte, and each step is an interrupt that reads the clock.
    lua.gc_set_mode(GcMode::Incremental(GcIncParams::default().goal(300).step_size(32)));
    // SAFETY: `state` is live, and nothing else here sets an interrupt.
    unsafe { lua.exec_raw((), |state| (*ffi::lua_callbacks(state)).interrupt = Some(interrupt)) }
}

unsafe extern "C-unwind" fn interrupt(state: *mut ffi::lua_State, collection_step: c_int) {
    let collecting = collection_step >= 0;
    // SAFETY: Luau passes a live thread. It allows an interrupt to throw, except during a collection step, and this
    // frame holds nothing that needs dropping.
    unsafe {
        if guard::must_stop(collecting, || ffi::lua_totalbytes(state, -1)) && !collecting {
            ffi::luaL_error(state, c"stopped by the host".as_ptr());
        }
    }
}
