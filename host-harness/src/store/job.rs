//! A call that is under way.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use ledger_core::Error;
use ledger_core::protocols::{Outcome, Returned};
use ledger_core::value::Value;
use ledger_core::world::Pending;

use super::State;

/// A call that has started, and a future of its answer. Dropping it does not cancel the call.
///
/// The [`Error`] is for what is no answer of Ledger's: a bad argument, a rejected credential, a reducer that we had to
/// stop. None of them leaves anything changed, unless the engine itself failed.
pub struct Job<T>(Pending<'static, Result<Outcome<T>, Error>>);

impl<T: 'static> Job<T> {
    pub(super) fn new(answer: impl Future<Output = Result<Outcome<T>, Error>> + 'static) -> Self {
        Self(Box::pin(answer))
    }

    /// The answer if it has come already, as it has for a bad argument. Otherwise the job, to go on waiting for.
    pub fn now(mut self) -> Result<Result<Outcome<T>, Error>, Self> {
        (&mut self.0).now_or_never().ok_or(self)
    }
}

impl Job<Returned<State>> {
    /// The same job, giving the one kind of value that its call has.
    pub(super) fn giving<U: 'static>(self, pick: fn(Returned<State>) -> Option<U>) -> Job<U> {
        Job::new(async move { self.await?.try_map(|returned| pick(returned).ok_or_else(unexpected)) })
    }

    pub(super) fn done(self) -> Job<()> {
        self.giving(|_| Some(()))
    }
}

impl<T> Future for Job<T> {
    type Output = Result<Outcome<T>, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll_unpin(context)
    }
}

pub(super) fn unexpected() -> Error {
    Error::Engine("its answer does not fit the call".into())
}

pub(super) fn pick_state(returned: Returned<State>) -> Option<Value> {
    if let Returned::State(State::Packed(state)) = returned { Some(Value::from(&state)) } else { None }
}

pub(super) fn pick_flag(returned: Returned<State>) -> Option<bool> {
    if let Returned::Flag(flag) = returned { Some(flag) } else { None }
}
