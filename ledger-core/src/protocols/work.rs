//! One call under way, and what it has to report.

use alloc::rc::Rc;
use alloc::string::ToString;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use super::{Access, Concern, Notice, Outcome, Server, Step, Stop, Store};
use crate::Error;
use crate::fold::Game;
use crate::world::datastore::Place;

/// A call on one store. The protocols are its methods.
#[derive(Clone)]
pub struct Work {
    pub store: Store,
    report: Rc<Report>,
}

#[derive(Default)]
struct Report {
    is_read: bool,
    already_applied: Cell<bool>,
    warnings: RefCell<Vec<Notice>>,
}

impl Work {
    pub fn new(store: &Store, writes: bool) -> Self {
        Self { store: store.clone(), report: Rc::new(Report { is_read: !writes, ..Report::default() }) }
    }

    /// The same call, on another store.
    pub fn on(&self, store: &Store) -> Self {
        Self { store: store.clone(), report: self.report.clone() }
    }

    pub fn server(&self) -> &Server {
        self.store.server()
    }

    pub fn game(&self) -> &Game {
        self.store.game()
    }

    pub fn place(&self, key: &str) -> Place {
        Place::new(self.store.name(), key)
    }

    /// Joins the line for `key`.
    pub fn access(&self, key: &str) -> Access {
        self.server().access(self.place(key), false)
    }

    /// Whether the call may tidy up as it goes. On a live datastore a read leaves everything alone.
    pub fn may_tidy(&self) -> bool {
        !(self.report.is_read && self.server().is_live())
    }

    /// Has the sweep come back to `key`.
    pub fn follow(&self, key: &str) {
        if self.may_tidy() {
            self.server().follow(&self.store, key);
        }
    }

    pub fn warn(&self, key: &str, concern: Concern) {
        self.warn_all(key, [concern].into());
    }

    /// Adds warnings, unless an earlier attempt gave the same.
    pub fn warn_all(&self, key: &str, concerns: Vec<Concern>) {
        let mut warnings = self.report.warnings.borrow_mut();
        let earlier = warnings.len();
        for concern in concerns {
            let notice = Notice { store: self.store.name().into(), key: key.into(), concern };
            if !warnings[..earlier].contains(&notice) {
                warnings.push(notice);
            }
        }
    }

    /// Makes a warning of a step whose failure does not change the answer.
    pub fn tolerate<T>(&self, key: &str, step: Step<T>) -> Option<T> {
        step.inspect_err(|stop| self.warn(key, Concern::Unfinished(stop.to_string()))).ok()
    }

    pub fn set_already_applied(&self, already_applied: bool) {
        self.report.already_applied.set(already_applied);
    }

    pub fn answer<T>(&self, step: Step<T>) -> Result<Outcome<T>, Error> {
        let (already_applied, warnings) = (self.report.already_applied.get(), self.report.warnings.take());
        Ok(Outcome { already_applied, warnings, ..Stop::answer(step)? })
    }

    /// Ends work that has no caller to answer.
    pub fn announce(&self) {
        self.report.warnings.take().into_iter().for_each(&*self.server().world().on_notice);
    }
}
