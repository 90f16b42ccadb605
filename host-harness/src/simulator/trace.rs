//! All that happens in a run, to compare two runs and to show what led to a violation.

use std::fmt;
use std::rc::Rc;

use ledger_core::protocols::Notice;
use ledger_core::value::Value;
use ledger_core::world::datastore::Place;

use super::call::{Call, Reply, answer_name, shown};
use super::servers::{Manner, Profile};
use super::{START, Violation};
use crate::datastore::mock::Request;

/// The events that a failure shows.
const EXCERPT_EVENTS: usize = 30;

#[derive(Debug, PartialEq)]
pub struct Event {
    pub time: f64,
    pub server: Option<usize>,
    pub what: What,
}

#[derive(Debug, PartialEq)]
pub enum What {
    Started(Profile),
    Called(Rc<Call>),
    Answered(Rc<Call>, Reply),
    Noticed(Notice),
    /// A request, and the fault that it met.
    Sent(Request, Option<&'static str>),
    /// A write or a removal took effect.
    Landed(Request),
    Fault(&'static str),
    Jumped(f64),
}

impl Event {
    fn concerns(&self, keys: &[Place], ids: &[&str]) -> bool {
        let is_near = |place: &Place| keys.contains(place) || ids.contains(&place.key.as_str());
        match &self.what {
            What::Called(call) | What::Answered(call, _) => keys.is_empty() || call.keys().into_iter().any(is_near),
            What::Sent(request, Some(_)) | What::Landed(request) => is_near(&request.place),
            What::Jumped(_) => true,
            What::Started(_) | What::Fault(_) | What::Noticed(_) | What::Sent(_, None) => false,
        }
    }
}

/// The last events before `violation` that concern its keys.
pub fn excerpt(events: &[Event], violation: &Violation) -> Vec<String> {
    let (events, keys) = (&events[..violation.step], &violation.keys);
    let ids = events.iter().filter_map(|event| match &event.what {
        What::Called(call)
            if let Call::Tx(id, _) = &**call
                && event.concerns(keys, &[]) =>
        {
            Some(id.as_str())
        }
        _ => None,
    });
    let ids: Vec<_> = ids.collect();
    let near: Vec<_> = events.iter().filter(|event| event.concerns(keys, &ids)).collect();
    near[near.len().saturating_sub(EXCERPT_EVENTS)..].iter().map(ToString::to_string).collect()
}

/// A marker's status, or the end of a record's log.
fn gist(text: &str) -> String {
    let stored = Value::from_json(text).unwrap_or_default();
    if let Some(status) = stored["Status"].as_str() {
        return format!("{status}, generation {}", stored["Gen"]);
    }
    let [ops, seen] = ["Ops", "Seen"].map(|field| stored[field].as_table().map_or(&[][..], |list| list.list()));
    let describe = |op: &Value| {
        let parked = op["TxGen"].as_str().map(|generation| format!("(parked, {generation})"));
        let words = [op["Id"].as_str(), op["Mark"].as_str(), parked.as_deref()];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    let last: Vec<_> = ops[ops.len().saturating_sub(3)..].iter().map(describe).collect();
    let erased = if stored["Erased"] == Value::Nil { "" } else { "erased, " };
    format!("{erased}{} compacted, {} in the log [{}]", seen.len(), ops.len(), last.join(", "))
}

impl fmt::Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let server = self.server.map_or_default(|server| format!("s{server}"));
        write!(formatter, "{:>8} s {server:<4}", self.time - START)?;
        match &self.what {
            What::Started(Profile { side, build, skew, manner }) => {
                let live = if *manner == Manner::Local { "" } else { ", live" };
                write!(formatter, "starts: {side}, build {build}, clock {skew:+.0} s{live}")
            }
            What::Called(call) => write!(formatter, "calls {call}"),
            What::Answered(call, reply) => {
                let denial = reply.as_ref().ok().and_then(|outcome| outcome.result.as_ref().err());
                write!(formatter, "{call} = {}", denial.map_or_else(|| answer_name(reply), ToString::to_string))
            }
            What::Noticed(notice) => write!(formatter, "warns {notice}"),
            What::Sent(request, fault) => {
                write!(formatter, "  {:?} of {}: {}", request.kind, shown(&request.place), fault.unwrap_or("sent"))
            }
            What::Landed(Request { place, text: Some(text), .. }) => {
                write!(formatter, "  stores {}: {}", shown(place), gist(text))
            }
            What::Landed(request) => write!(formatter, "  removes {}", shown(&request.place)),
            What::Fault(fault) => formatter.write_str(fault),
            What::Jumped(seconds) => write!(formatter, "the clock jumps {seconds} s"),
        }
    }
}
