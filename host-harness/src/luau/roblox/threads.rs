//! Runs a server's threads from Rust, and lets them wait for Rust.

use std::cell::RefCell;
use std::future::poll_fn;
use std::path::Path;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_channel::oneshot;
use futures_util::FutureExt;
use mlua::{FromLuaMulti, Function, IntoLuaMulti, Lua, MultiValue, ObjectLike};

use super::{Server, call_back, message_of};
use crate::luau::guard;
use crate::luau::project::{LoadError, files};

impl Server {
    /// Runs a file, and the runtime with it, until it returns. Failures of other threads are in [`Self::failures`].
    pub fn run(&self, file: &Path) -> Result<MultiValue, LoadError> {
        self.run_for(file, Duration::MAX)
    }

    /// As [`run`](Self::run), but fails once `time_max` has passed on the system's clock.
    ///
    /// A runtime on real time notices that only when it next wakes.
    pub fn run_for(&self, file: &Path, time_max: Duration) -> Result<MultiValue, LoadError> {
        let name = self.state.name(&files::real(file).map_err(LoadError::Failed)?);
        let (scripts, (done, mut ended)) = (self.part("scripts")?, self.callback::<(bool, MultiValue)>()?);
        let started = Instant::now();
        let late = || format!("{name} did not end within {} s", time_max.as_secs_f64());
        // Timers can go on for ever without running any Luau, which is all that the guard sees.
        let watched = poll_fn(|context| match ended.poll_unpin(context) {
            Poll::Pending if started.elapsed() > time_max || self.lua().used_memory() > guard::MEMORY_MAX => {
                Poll::Ready(None)
            }
            other => other.map(Result::ok),
        });
        let outcome = guard::guarded(time_max, || {
            scripts.call_function::<()>("start", (&*name, &done)).map(|()| self.runtime().run_until(watched))
        });
        let cause = match outcome {
            Ok(Ok(Some(Some((true, values))))) => return Ok(values),
            Ok(Ok(Some(Some((false, _))))) => None,
            Ok(Err(error)) => return Err(error.into()),
            _ if started.elapsed() > time_max => Some(late()),
            Err(cause) => Some(cause),
            Ok(Ok(Some(None))) => Some(format!("{name} passed the memory limit of {} MB", guard::MEMORY_MAX >> 20)),
            Ok(Ok(None)) => Some(format!("{name} waits for something that can never happen")),
        };
        if let Some(cause) = cause {
            scripts.call_function::<()>("reportStopped", (name, cause))?;
        }
        Err(LoadError::Failed(self.failures().last().map(ToString::to_string).unwrap_or_default()))
    }

    /// Calls `function` at once on a thread of its own, where it may yield, and gives its results when it ends.
    pub fn spawn<A: IntoLuaMulti>(
        &self,
        function: &Function,
        arguments: A,
    ) -> mlua::Result<impl Future<Output = mlua::Result<MultiValue>> + use<A>> {
        let (done, ended) = self.callback::<(bool, MultiValue)>()?;
        self.part("task")?.call_function::<()>("call", (&done, function, arguments))?;
        Ok(ended.map(|outcome| match outcome {
            Ok((true, values)) => Ok(values),
            Ok((false, mut values)) => Err(mlua::Error::runtime(values.pop_front().unwrap_or_default().to_string()?)),
            Err(_) => Err(mlua::Error::runtime("the thread waits for something that can never happen")),
        }))
    }

    /// A Luau function that starts a future and parks the calling thread until it ends, as Roblox's `Async` methods do.
    /// It does not yield if the future is ready at once. Errors reach Luau as strings.
    pub fn yielding<A, R, F>(&self, start: impl Fn(&Lua, A) -> mlua::Result<F> + 'static) -> mlua::Result<Function>
    where
        A: FromLuaMulti,
        R: IntoLuaMulti,
        F: Future<Output = mlua::Result<R>> + 'static,
    {
        let state = self.state.clone();
        let begin = self.lua().create_function(move |lua, (settle, arguments): (Function, A)| {
            let (work, vm) = (start(lua, arguments)?, lua.weak());
            let mut settled = Box::pin(async move {
                match work.await {
                    Ok(values) => call_back(&vm, &settle, (true, values)),
                    Err(error) => call_back(&vm, &settle, (false, message_of(&error))),
                }
            });
            if settled.as_mut().now_or_never().is_none() {
                state.runtime().spawn(settled);
            }
            Ok(())
        })?;
        self.part("task")?.call_function("yielding", begin)
    }

    /// Runs the functions given to `game:BindToClose`, and the runtime until they end or Roblox's 30 seconds have.
    pub fn close(&self) -> mlua::Result<()> {
        let (done, ended) = self.callback::<()>()?;
        self.part("services")?.call_function::<()>("close", &done)?;
        self.runtime().run_until(ended);
        Ok(())
    }

    /// A Luau function, and the arguments of its first call.
    fn callback<A: FromLuaMulti + 'static>(&self) -> mlua::Result<(Function, oneshot::Receiver<A>)> {
        let (send, sent) = oneshot::channel();
        let send = RefCell::new(Some(send));
        let function = self.lua().create_function(move |_, arguments: A| {
            send.take().map(|send| send.send(arguments));
            Ok(())
        })?;
        Ok((function, sent))
    }
}
