//! Stops Luau that passes our limits, in a way that `pcall` cannot hide.
//!
//! A reducer that throws has refused its op. One that *we* stop has not, since the game would have let it run on. So
//! the cause is kept outside the VM, and [`guarded`] reports it whatever the Luau went on to do.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

/// How long one run of a reducer or migration, or the loading of a game, may take.
pub const TIME_MAX: Duration = Duration::from_secs(5);

/// How much memory one VM may hold, garbage included.
pub const MEMORY_MAX: usize = 512 << 20;

/// Reading the clock costs more than the code between two interrupts usually does.
const INTERRUPTS_PER_CHECK: u32 = 64;

thread_local! {
    /// `None` outside [`guarded`].
    static TIME_ALLOWED: Cell<Option<Duration>> = const { Cell::new(None) };
    /// Set at the first check, so that short runs never read the clock.
    static STARTED: Cell<Option<Instant>> = const { Cell::new(None) };
    static UNTIL_CHECK: Cell<u32> = const { Cell::new(INTERRUPTS_PER_CHECK) };
    static CAUSE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `work` with the Luau inside it under the limits. Gives the cause instead if that Luau was stopped.
pub fn guarded<T>(time_max: Duration, work: impl FnOnce() -> T) -> Result<T, String> {
    let (outer_time, outer_start) = (TIME_ALLOWED.replace(Some(time_max)), STARTED.take());
    let outer_cause = CAUSE.take();
    let output = work();
    TIME_ALLOWED.set(outer_time);
    STARTED.set(outer_start);
    if outer_time.is_some() {
        // Otherwise every check might fall inside runs like this one.
        UNTIL_CHECK.set(0);
    }
    CAUSE.replace(outer_cause).map_or(Ok(output), Err)
}

/// Stops the innermost [`guarded`] run. Throw the returned error: catching it does not let the Luau go on.
pub fn halt(cause: impl Into<String>) -> mlua::Error {
    let cause = cause.into();
    if TIME_ALLOWED.get().is_some() {
        CAUSE.with_borrow_mut(|first| _ = first.get_or_insert_with(|| cause.clone()));
        UNTIL_CHECK.set(0);
    }
    mlua::Error::runtime(cause)
}

/// Gives the current run its whole time again.
#[inline]
pub(super) fn restart_clock() {
    STARTED.set(None);
}

/// Called at every interrupt. Allocation drives collection, so growth is seen as soon as a step is due.
#[inline]
pub(super) fn must_stop(collecting: bool, memory_used: impl FnOnce() -> usize) -> bool {
    match UNTIL_CHECK.get().checked_sub(1) {
        Some(left) if !collecting => {
            UNTIL_CHECK.set(left);
            false
        }
        _ => check(memory_used()),
    }
}

#[cold]
fn check(memory_used: usize) -> bool {
    UNTIL_CHECK.set(INTERRUPTS_PER_CHECK);
    let Some(time_max) = TIME_ALLOWED.get() else { return false };
    let now = Instant::now();
    let started = STARTED.get().unwrap_or(now);
    STARTED.set(Some(started));
    if memory_used > MEMORY_MAX {
        halt(format!("the game's Luau passed the memory limit of {} MB", MEMORY_MAX >> 20));
    } else if now - started > time_max {
        halt(format!("the game's Luau passed the time limit of {} s", time_max.as_secs_f64()));
    }
    let stopped = CAUSE.with_borrow(Option::is_some);
    if stopped {
        UNTIL_CHECK.set(0);
    }
    stopped
}
