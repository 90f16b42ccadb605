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

#[derive(Clone, Copy)]
struct Watch {
    /// `None` outside [`guarded`].
    time_max: Option<Duration>,
    /// Set at the first check, so that short runs never read the clock.
    started: Option<Instant>,
}

thread_local! {
    static WATCH: Cell<Watch> = const { Cell::new(Watch { time_max: None, started: None }) };
    static UNTIL_CHECK: Cell<u32> = const { Cell::new(INTERRUPTS_PER_CHECK) };
    static CAUSE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `work` with the Luau inside it under the limits. Gives the cause instead if that Luau was stopped.
pub fn guarded<T>(time_max: Duration, work: impl FnOnce() -> T) -> Result<T, String> {
    let outer_watch = WATCH.replace(Watch { time_max: Some(time_max), started: None });
    let outer_cause = CAUSE.take();
    let output = work();
    WATCH.set(outer_watch);
    if outer_watch.time_max.is_some() {
        // Otherwise every check might fall inside runs like this one.
        UNTIL_CHECK.set(0);
    }
    CAUSE.replace(outer_cause).map_or(Ok(output), Err)
}

/// Stops the innermost [`guarded`] run. Throw the returned error: catching it does not let the Luau go on.
pub fn halt(cause: impl Into<String>) -> mlua::Error {
    let cause = cause.into();
    if WATCH.get().time_max.is_some() {
        CAUSE.with_borrow_mut(|first| _ = first.get_or_insert_with(|| cause.clone()));
        UNTIL_CHECK.set(0);
    }
    mlua::Error::runtime(cause)
}

/// Gives the current run its whole time again.
pub(super) fn restart_clock() {
    WATCH.set(Watch { started: None, ..WATCH.get() });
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
    let mut watch = WATCH.get();
    let Some(time_max) = watch.time_max else { return false };
    let now = Instant::now();
    let started = *watch.started.get_or_insert(now);
    WATCH.set(watch);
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
