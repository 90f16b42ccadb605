//! The traces that faults leave in a record's log.

use hashbrown::HashSet;
use ledger_core::fold::{Explanation, Refusal, Verdict, Warning};
use ledger_core::limits::TOMB;
use ledger_core::record::{BuiltIn, Op, Record};
use ledger_core::value::Value;

use super::Kind;
use super::record::Examination;
use super::wording::listed;

impl Examination<'_, '_> {
    /// What the ops show without being run.
    pub(super) fn check_log(&mut self, record: &Record) {
        let seen: Vec<_> = record.seen.ids().collect();
        let mut logged = HashSet::with_capacity(record.ops.len());
        let mut repeated: Vec<_> = record.ops.iter().map(Op::id).filter(|id| !logged.insert(*id)).collect();
        repeated.extend(seen.iter().map(AsRef::as_ref).filter(|id: &&str| logged.contains(id)));
        if !repeated.is_empty() {
            self.find(Kind::RepeatedOp, format!("the record has {} twice, and runs both", listed(&repeated)));
        }

        let mut given_back = HashSet::new();
        let mut both = Vec::new();
        for id in seen.iter().map(AsRef::as_ref).chain(record.ops.iter().map(Op::id)) {
            given_back.extend(id.strip_prefix(BuiltIn::Unhand.id_prefix()));
            both.extend(id.strip_prefix(BuiltIn::Sent.id_prefix()).filter(|name| given_back.contains(name)));
        }
        if !both.is_empty() {
            let detail = format!("{} was handed over after it was given back, so both keys have it", listed(&both));
            self.find(Kind::GrantedAndReturned, detail);
        }

        let Some(erased) = record.erased else { return };
        let moved_money = |op: &&Op| {
            let time = match op.built_in() {
                Some(BuiltIn::TransferReserve | BuiltIn::TransferDeliver | BuiltIn::Given) => op.get("At"),
                _ => op.get("TxAt"),
            };
            !op.is_parked() && time.as_number().is_some_and(|time| time <= erased + TOMB)
        };
        let moved: Vec<_> = record.ops.iter().filter(moved_money).map(Op::id).collect();
        if !moved.is_empty() {
            self.find(Kind::MoneyOnTombstone, format!("{} ran on the key after it was erased", listed(&moved)));
        }
    }

    /// What the ops came to.
    pub(super) fn check_verdicts(&mut self, record: &Record, explanation: &Explanation) {
        for warning in &explanation.warnings {
            match warning {
                Warning::Odd(oddity) => self.find(Kind::OddRecord, format!("{oddity}, which a write would drop")),
                Warning::DroppedBook(_) => self.find(Kind::DroppedBooks, warning.to_string()),
                _ => {}
            }
        }
        for (op, story) in record.ops.iter().zip(&explanation.ops) {
            let rule = op.built_in().filter(|rule| self.definition.balance.is_some() || !rule.is_transfer());
            match (rule, &story.verdict) {
                (Some(BuiltIn::Reset), Verdict::Applied) => {
                    if let Some(change) = story.changes.iter().find(|change| change.path[..] == ["_Booked"]) {
                        let lost = Value::from(&change.before);
                        let detail = format!("the reset {:?} dropped the reservations {lost:.200}", op.id());
                        self.find(Kind::DroppedBooks, detail);
                    }
                }
                (Some(rule), Verdict::Refused(refusal)) => {
                    if let Some(harm) = harm_of(rule, refusal) {
                        self.find(Kind::RefusedBuiltIn, format!("op {:?} is refused ({refusal}), so {harm}", op.id()));
                    }
                }
                _ => {}
            }
        }
    }
}

/// Servers race to finish one another's work, so a step that finds its work done is no harm.
fn harm_of(rule: BuiltIn, refusal: &Refusal) -> Option<&'static str> {
    match (rule, refusal) {
        (_, Refusal::NameKnown | Refusal::AlreadyHeld | Refusal::NotHeld | Refusal::Handing) => None,
        (BuiltIn::TransferReserve | BuiltIn::Book, _) => Some("whatever was paid out against it was made from nothing"),
        (BuiltIn::TransferDeliver | BuiltIn::Given | BuiltIn::Bump, _) => Some("its amount never arrived"),
        (BuiltIn::TransferExpire | BuiltIn::Free | BuiltIn::Unhand, _) => Some("its amount was not given back"),
        _ => None,
    }
}
