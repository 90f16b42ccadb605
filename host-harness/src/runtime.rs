//! Runs futures on one thread, on real time or on virtual time that jumps to the next timer.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant, SystemTime};

use futures_channel::oneshot;
use futures_util::FutureExt;
use ledger_core::world::Pending;
use ledger_core::world::clock::{Clock, Wait};
use ledger_core::world::tasks::{Spawner, Tasks};

/// A single-threaded executor and its clock. Clones are the same runtime.
///
/// On virtual time, a run is a pure function of what it is given: tasks run in the order they were woken, and timers
/// that are due together fire in the order they were set.
///
/// ```
/// use host_harness::runtime::Runtime;
///
/// let runtime = Runtime::virtual_time(1_800_000_000.0);
/// runtime.block_on(runtime.sleep(86_400.0));
/// assert_eq!(runtime.unix_time(), 1_800_086_400.0);
/// ```
#[derive(Clone)]
pub struct Runtime(Rc<Shared>);

struct Shared {
    time: Time,
    tasks: RefCell<Tasks>,
    spawner: Spawner,
    /// By deadline, then by the order they were set in.
    timers: RefCell<BTreeMap<(Duration, u64), oneshot::Sender<()>>>,
    timers_set: Cell<u64>,
}

enum Time {
    Real { started: Instant },
    Virtual { started_at: f64, elapsed: Cell<Duration> },
}

struct Signal {
    woken: AtomicBool,
    thread: Thread,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.woken.store(true, Ordering::Release);
        self.thread.unpark();
    }
}

impl Runtime {
    /// A runtime on the system's clock.
    pub fn real_time() -> Self {
        Self::new(Time::Real { started: Instant::now() })
    }

    /// A runtime whose clock starts at `unix_time` and moves only when every task is waiting.
    pub fn virtual_time(unix_time: f64) -> Self {
        Self::new(Time::Virtual { started_at: unix_time, elapsed: Cell::default() })
    }

    fn new(time: Time) -> Self {
        let (tasks, timers, timers_set): (Tasks, _, _) = Default::default();
        Self(Rc::new(Shared { time, spawner: tasks.spawner(), tasks: tasks.into(), timers, timers_set }))
    }

    /// The time since the runtime was made. It never goes back.
    pub fn elapsed(&self) -> Duration {
        match &self.0.time {
            Time::Real { started } => started.elapsed(),
            Time::Virtual { elapsed, .. } => elapsed.get(),
        }
    }

    /// Seconds since 1970, with their fraction.
    pub fn unix_time(&self) -> f64 {
        match &self.0.time {
            Time::Real { .. } => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64(),
            Time::Virtual { started_at, elapsed } => started_at + elapsed.get().as_secs_f64(),
        }
    }

    /// Ends `seconds` from now. Even a wait of no time lets every ready task run first.
    pub fn sleep(&self, seconds: f64) -> impl Future<Output = ()> + use<> {
        let wait = Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX);
        let order = self.0.timers_set.replace(self.0.timers_set.get() + 1);
        let (fire, fired) = oneshot::channel();
        self.0.timers.borrow_mut().insert((self.elapsed().saturating_add(wait), order), fire);
        fired.map(drop)
    }

    /// Runs `task` in the background, whenever [`block_on`](Self::block_on) is running.
    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        self.0.spawner.spawn(task);
    }

    /// Runs background tasks and timers until `future` ends. It must not be called from one of the runtime's own tasks.
    ///
    /// # Panics
    ///
    /// On virtual time, if `future` waits for something that no task or timer can bring about.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.run_until(future).expect("every task is waiting and no timer is set")
    }

    /// As [`block_on`](Self::block_on), but gives `None` where that would panic.
    pub fn run_until<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        let signal = Arc::new(Signal { woken: AtomicBool::new(false), thread: thread::current() });
        let waker = Waker::from(signal.clone());
        let mut context = Context::from_waker(&waker);
        let mut future = pin!(future);
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut context) {
                return Some(output);
            }
            let busy = self.0.tasks.borrow_mut().poll(&mut context) | signal.woken.swap(false, Ordering::Acquire);
            if !busy && !self.idle() {
                return None;
            }
        }
    }

    /// Drops every background task and timer. Tasks that hold the runtime would otherwise keep it alive for ever.
    pub fn shut_down(&self) {
        self.0.tasks.borrow_mut().clear();
        self.0.timers.take();
    }

    /// Waits for the next timer or wake-up. Gives `false` if neither can come.
    fn idle(&self) -> bool {
        let mut timers = self.0.timers.borrow_mut();
        while let Some(abandoned) = timers.first_entry().filter(|timer| timer.get().is_canceled()) {
            abandoned.remove();
        }
        let Some(timer) = timers.first_entry() else {
            let real = matches!(self.0.time, Time::Real { .. });
            if real {
                thread::park();
            }
            return real;
        };
        let deadline = timer.key().0;
        match &self.0.time {
            Time::Virtual { elapsed, .. } => elapsed.set(deadline),
            Time::Real { started } => thread::park_timeout(deadline.saturating_sub(started.elapsed())),
        }
        if deadline <= self.elapsed() {
            // Nobody may be listening any more, which is no fault.
            let _ = timer.remove().send(());
        }
        true
    }
}

impl Clock for Runtime {
    fn now(&self) -> Pending<'_, f64> {
        Box::pin(std::future::ready(self.unix_time().floor()))
    }

    fn sleep(&self, seconds: f64, _: Wait) -> Pending<'_, ()> {
        Box::pin(Runtime::sleep(self, seconds))
    }
}
