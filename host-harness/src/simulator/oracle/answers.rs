//! Holds each answer to what is stored.

use ledger_core::protocols::{Concern, Notice, Outcome, Reason};
use ledger_core::value::Value;
use ledger_core::world::datastore::Place;

use super::Oracle;
use super::effects::{Keeper, of_booking, of_erase, of_terms};
use crate::simulator::call::{BookingStep, Call, KeyCall, Reply, ServerCall, Write, is_shard, mark_name};
use crate::simulator::game::ENDOWMENT;
use crate::simulator::servers::Profile;
use crate::simulator::{Rule, Side};

/// What was so when a call began.
pub struct Ticket {
    server: usize,
    profile: Profile,
    step: usize,
    /// The effects that it lets happen.
    asks: Vec<String>,
    /// The effects that a success vouches for.
    vouches: Vec<String>,
    /// Whether those had all happened already.
    is_repeat: bool,
    /// The marks that a read must show.
    visible: Vec<String>,
    total: i32,
    /// The queued ops that a success says are saved.
    saves: Vec<Queued>,
}

/// An op that a session of ours accepted.
#[derive(Clone)]
pub struct Queued {
    pub server: usize,
    pub build: u32,
    pub key: Place,
    pub mark: String,
    is_unloaded: bool,
}

/// One that was not stored when a save succeeded. Its loss may yet be reported by a call that is under way.
pub type Unsaved = (Queued, usize);

impl Oracle {
    pub fn asked(&mut self, server: usize, profile: Profile, call: &Call) -> Ticket {
        let (asks, keeper) = self.effects_of(call, profile.side);
        let vouches = match call {
            Call::Transfer { from, to, amount, id } => {
                vec![of_terms("delivering", from, id.as_deref().unwrap_or(""), *amount, Some(&to.key))]
            }
            Call::Booking(BookingStep::Grant, key, id) => vec![of_booking("granting", key, id)],
            Call::Write(Write::Apply, ..) => Vec::new(),
            Call::Reset(..) => asks[..1].into(),
            _ => asks.clone(),
        };
        for name in &asks {
            let effect = self.effect(name);
            (effect.allowed, effect.keeper) = (effect.allowed + 1, keeper.clone());
        }
        if let Call::Transfer { id: Some(id), .. } | Call::Tx(id, _) = call {
            let first = self.ids.entry_ref(id).or_insert_with(|| Some(asks[0].clone()));
            first.take_if(|first| *first != asks[0]);
        }
        let visible = match call {
            Call::OnKey(KeyCall::Peek, key) | Call::DidApply(key, _) => self.visible_marks(key),
            _ => Vec::new(),
        };
        self.unanswered.insert(self.step, (server, call.keys().first().copied().cloned()));
        let is_repeat = keeper.is_some() && !vouches.is_empty() && vouches.iter().all(|name| self.times(name) > 0);
        let (saves, total) = (self.saved_by(server, call), self.total());
        Ticket { server, profile, step: self.step, asks, vouches, is_repeat, visible, total, saves }
    }

    /// What `call` lets happen, and what keeps that from happening twice.
    fn effects_of(&mut self, call: &Call, side: Side) -> (Vec<String>, Option<Keeper>) {
        let one = |name: String, keeper| (vec![name], keeper);
        match call {
            Call::Write(write, _, op) => {
                let mark = mark_name(op.mark);
                self.ops.insert(mark.clone(), op.clone());
                let by_id = (*write == Write::CommitOp).then(|| Keeper::OpId(mark.clone()));
                one(mark.clone(), if op.once { Keeper::name("o:", &mark) } else { by_id })
            }
            Call::Transfer { from, to, amount, id } => {
                let sending = of_terms("sending", from, id.as_deref().unwrap_or(""), *amount, Some(&to.key));
                one(sending, id.as_ref().and_then(|id| Keeper::name("s:", id)))
            }
            Call::Reserve { key, to, amount, id, .. } => {
                let reserving = of_terms("reserving", key, id, *amount, to.as_ref().map(|to| to.key.as_str()));
                one(reserving, Some(Keeper::OpId(format!("bk:{id}"))))
            }
            Call::Booking(step, key, id) => one(of_booking(&format!("{step:?}"), key, id), None),
            Call::Tx(id, legs) => {
                for (_, op) in legs {
                    self.ops.insert(mark_name(op.mark), op.clone());
                    self.legs.entry(mark_name(op.mark)).or_default();
                }
                (legs.iter().map(|(_, op)| mark_name(op.mark)).collect(), Keeper::name("x:", id))
            }
            Call::Bump { mark, named } => one(mark_name(*mark), named.then(|| Keeper::OpId(mark_name(*mark)))),
            Call::Reset(key, _) if side == Side::Original => one(format!("resetting {}", key.key), None),
            Call::Reset(key, mark) => {
                (vec![mark_name(*mark), format!("resetting {}", key.key)], Some(Keeper::OpId(mark_name(*mark))))
            }
            Call::OnKey(KeyCall::Erase, key) => one(of_erase(key), None),
            _ => (Vec::new(), None),
        }
    }

    fn saved_by(&mut self, server: usize, call: &Call) -> Vec<Queued> {
        let (key, unloads) = match call {
            Call::OnKey(KeyCall::Flush | KeyCall::SessionCompact | KeyCall::SessionRelease, key) => (Some(key), false),
            Call::OnKey(KeyCall::Unload, key) => (Some(key), true),
            Call::OnServer(ServerCall::CloseAll | ServerCall::Destroy) => (None, true),
            _ => return Vec::new(),
        };
        let is_covered = |op: &&mut Queued| {
            op.server == server && key.is_none_or(|key| *key == op.key) && (unloads || !op.is_unloaded)
        };
        let cover = |op: &mut Queued| {
            op.is_unloaded = unloads;
            op.clone()
        };
        self.queued.iter_mut().filter(is_covered).map(cover).collect()
    }

    fn visible_marks(&self, place: &Place) -> Vec<String> {
        let key = self.key(place);
        let committed = key.record.parked().filter(|leg| self.is_committed(leg)).map(|leg| &leg.mark);
        key.state.marks.keys().chain(committed).cloned().collect()
    }

    fn total(&self) -> i32 {
        self.keys.iter().filter(|(place, _)| is_shard(place)).map(|(_, key)| key.state.stock - ENDOWMENT).sum()
    }

    pub fn noticed(&mut self, server: usize, notice: &Notice) {
        if let Concern::OpsDropped { .. } = notice.concern {
            self.dropped.insert((server, Place::new(&notice.store, &notice.key)));
        }
    }

    pub fn answered(&mut self, ticket: Ticket, call: &Call, reply: &Reply) {
        self.unanswered.remove(&ticket.step);
        let flaw = match reply {
            Ok(outcome) => {
                outcome.warnings.iter().for_each(|notice| self.noticed(ticket.server, notice));
                match &outcome.result {
                    Ok(value) => self.succeeded(&ticket, call).or_else(|| self.check_read(&ticket, call, value)),
                    Err(denial) if matches!(denial.reason, Reason::Held | Reason::Unresolved) => None,
                    Err(_) => self.refused(&ticket, call, outcome),
                }
            }
            // The version may have left the key's history.
            Err(_) if matches!(call, Call::OnKey(KeyCall::PeekVersion, _)) => None,
            Err(error) => Some(format!("failed: {error}")),
        };
        if let Some(flaw) = flaw {
            self.report(Rule::Answers, ticket.profile.side, &call.keys(), format!("{call} {flaw}"));
        }
    }

    fn succeeded(&mut self, ticket: &Ticket, call: &Call) -> Option<String> {
        let Ticket { server, profile: Profile { side, build, .. }, step, .. } = *ticket;
        let unsaved: Vec<_> = ticket.saves.iter().filter(|op| self.times(&op.mark) == 0).cloned().collect();
        self.unsaved.extend(unsaved.into_iter().map(|op| (op, self.step)));
        match call {
            Call::Write(Write::Apply, key, op) if side == Side::Ours => {
                self.queued.push(Queued {
                    server,
                    build,
                    key: key.clone(),
                    mark: mark_name(op.mark),
                    is_unloaded: false,
                });
            }
            Call::Reserve { .. } => {
                let is_it = |open: &&super::Payment| open.effect("reserving") == ticket.asks[0];
                let ended = self.payments.iter().rfind(is_it).and_then(|booking| booking.ended);
                if ended.is_some_and(|(_, ended)| ended <= step) {
                    return Some("succeeded, and the reservation was over before it began".into());
                }
            }
            // The original's second erase in one second leaves the record as it was.
            Call::OnKey(KeyCall::Erase, _) if side == Side::Original => return None,
            Call::OnKey(KeyCall::Erase, _) if self.effect(&ticket.asks[0]).happened_at < step => {
                return Some("succeeded, and erased nothing".into());
            }
            _ => {}
        }
        // The original answers at the commit, and leaves a leg that it could not unpark to others.
        let is_promised = |name: &str| side == Side::Original && self.legs.get(name) == Some(&true);
        let missing = ticket.vouches.iter().find(|name| self.times(name) == 0 && !is_promised(name))?;
        Some(format!("succeeded, and {missing} has not happened"))
    }

    fn refused(&mut self, ticket: &Ticket, call: &Call, outcome: &Outcome<Value>) -> Option<String> {
        let (reason, side) = (outcome.reason()?, ticket.profile.side);
        // A `Once` name that has applied is `Refused`, perhaps by this very call, and the original cannot say which.
        if reason == Reason::Refused && matches!(call, Call::Write(_, _, op) if op.once) && side == Side::Original {
            return None;
        }
        let mut flaw = None;
        for name in &ticket.asks {
            let effect = self.effect(name);
            (effect.allowed, effect.refused_by) = (effect.allowed - 1, effect.refused_by.max(Some(side)));
            let allowed = if matches!(call, Call::OnKey(KeyCall::Erase, _)) && effect.allowed > 0 {
                u32::MAX
            } else {
                effect.allowed
            };
            if effect.happened > allowed && effect.happened_at >= ticket.step {
                flaw = Some(format!("answered {reason}, and {name} has happened"));
            }
        }
        if outcome.already_applied {
            return flaw.or(ticket
                .vouches
                .iter()
                .find(|name| self.times(name) == 0)
                .map(|name| format!("says that {name} has happened")));
        }
        let denies =
            matches!(reason, Reason::Refused | Reason::Spent) && ticket.is_repeat && self.remembers(ticket, call);
        flaw.or(denies.then(|| format!("answered {reason} to a repeat of what had happened")))
    }

    /// Whether the keys of `call` still know all that it takes to tell it for a repeat.
    fn remembers(&self, ticket: &Ticket, call: &Call) -> bool {
        let Some(keeper) = &self.effects[&ticket.asks[0]].keeper else { return false };
        let keeps = |place: &Place| !self.key(place).was_wiped && self.keeps(&self.key(place), keeper);
        match call {
            Call::Transfer { id: Some(id), from, .. } => self.ids[id].is_some() && keeps(from),
            Call::Tx(id, legs) => self.ids[id].is_some() && legs.iter().all(|(key, _)| keeps(key)),
            Call::Write(_, key, _) => keeps(key),
            _ => false,
        }
    }

    /// A read shows only what has applied, and unless a cache answers it, all that had applied when it began.
    fn check_read(&self, ticket: &Ticket, call: &Call, value: &Value) -> Option<String> {
        let is_real = |mark: &str| self.times(mark) > 0 || self.legs.get(mark) == Some(&true);
        let is_fresh = |place| !self.stale_reads && !self.key(place).was_wiped;
        match call {
            Call::OnKey(read @ (KeyCall::Peek | KeyCall::PeekVersion), place) => {
                let marks = value["Marks"].as_table()?;
                let phantom = marks.fields().map(|(mark, _)| mark).find(|mark| !is_real(mark));
                let missed = ticket.visible.iter().find(|mark| marks[mark] == Value::Nil);
                let missed = missed.filter(|_| *read == KeyCall::Peek && is_fresh(place));
                phantom
                    .map(|mark| format!("shows {mark}, which has not applied"))
                    .or(missed.map(|mark| format!("misses {mark}")))
            }
            Call::DidApply(place, mark) => {
                let (mark, says) = (mark_name(*mark), *value == true.into());
                let is_young =
                    self.key(place).state.names.get(&format!("o:{mark}")).is_some_and(|name| self.must_keep(name));
                let is_known = ticket.visible.contains(&mark) && is_fresh(place) && is_young;
                (if says { !is_real(&mark) } else { is_known }).then(|| format!("gives {says}"))
            }
            Call::OnServer(ServerCall::Total) => {
                let (total, least) = (value.as_number()? as i32, if self.stale_reads { 0 } else { ticket.total });
                (!(least..=self.total()).contains(&total))
                    .then(|| format!("gives {total}, not {least} to {}", self.total()))
            }
            _ => None,
        }
    }
}
