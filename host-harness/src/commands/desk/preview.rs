//! What a call would do, found by making it on a datastore that keeps its writes to itself.

use std::rc::Rc;

use anyhow::Result;
use host_harness::datastore::Rehearsal;
use host_harness::history::{erased_at, notable};
use host_harness::store::{LiveOptions, Outcome, Reason, Store, StoreCall};
use host_harness::{Error, Folded, Folder};
use ledger_core::fold::Warning;
use ledger_core::record::{BuiltIn, Record};
use ledger_core::value::{Change, Packed, diff};
use ledger_core::world::datastore::{Datastore, Entry, Intent, Place};
use serde_json::{Value as Json, json};

use super::setup::Desk;
use crate::commands::describe::{changes_json, describe_change};

pub struct Preview {
    pub outcome: Outcome<()>,
    /// Whether the call has anything to store, if only a marker. If not, its outcome is the real one.
    pub writes: bool,
    pub effects: Vec<Effect>,
}

/// What would become of one key.
pub struct Effect {
    place: Place,
    is_new: bool,
    was_erased: bool,
    remark: Option<String>,
    pub changes: Vec<Change>,
}

impl Preview {
    /// Costs one read of each key that `call` uses.
    pub fn of(desk: &Desk, real: Rc<dyn Datastore>, live: LiveOptions, call: &StoreCall) -> Result<Self> {
        let rehearsal = Rc::new(Rehearsal::new(&desk.runtime, real));
        let store = desk.open(rehearsal.clone(), live)?;
        let mut outcome = desk.make(&store, call)?;
        outcome.already_applied |= outcome.reason() == Some(Reason::Refused) && was_granted(desk, &store, call)?;
        let replaced = rehearsal.replaced();
        let (writes, mut effects) = (!replaced.is_empty(), Vec::new());
        for (place, before) in replaced {
            let Some(game) = desk.game(&place.datastore) else { continue };
            let after = desk.wait_for(rehearsal.read(place.clone(), Intent::Read))?;
            effects.push(Effect::between(&desk.folder(game)?, place, before, after)?);
        }
        // Making such a transaction would only leave a marker, and empty records on keys that had none.
        if matches!(call, StoreCall::Tx { .. })
            && outcome.reason() == Some(Reason::Refused)
            && effects.iter().all(|effect| effect.changes.is_empty() && effect.remark.is_none())
        {
            return Ok(Self { outcome, writes: false, effects: Vec::new() });
        }
        Ok(Self { outcome, writes, effects })
    }

    pub fn lines(&self) -> Vec<String> {
        self.effects.iter().flat_map(Effect::lines).collect()
    }

    pub fn json(&self) -> Json {
        let one = |Effect { place, is_new, changes, .. }: &Effect| {
            let changes = changes_json(changes);
            json!({ "store": place.datastore, "key": place.key, "new": is_new, "changes": changes })
        };
        self.effects.iter().map(one).collect()
    }
}

/// Ledger refuses a grant that is over, which a retry must not take to mean that it failed.
fn was_granted(desk: &Desk, store: &Store, call: &StoreCall) -> Result<bool> {
    let StoreCall::Grant { key, id } = call else { return Ok(false) };
    let Some(entry) = desk.wait_for(store.stored(key.clone()))?.result? else { return Ok(false) };
    Ok(Record::parse(&entry.text)?.carries(&[BuiltIn::Sent.id_prefix(), id].concat()))
}

impl Effect {
    fn between(folder: &Folder, place: Place, before: Option<Entry>, after: Option<Entry>) -> Result<Self> {
        let (is_new, is_removed) = (before.is_none(), after.is_none());
        let was_erased = before.as_ref().and_then(erased_at).is_some();
        let [before, after] = [before, after].map(|entry| entry.map_or_else(|| "{}".into(), |entry| entry.text));
        let parked = |folded: &Folded| {
            folded.warnings.iter().filter(|warning| matches!(warning, Warning::Parked { .. })).count()
        };
        let after = folder.fold(after)?;
        let (before, remark) = match folder.fold(before) {
            Err(error @ (Error::Json(_) | Error::NotARecord(_))) => {
                (Packed::record([]), Some(format!("what it holds is replaced ({error})")))
            }
            Err(error) => return Err(error.into()),
            Ok(before) if parked(&before) > parked(&after) => {
                (before.state()?, Some("a parked transaction is settled, which is part of these changes".into()))
            }
            Ok(before) => (before.state()?, is_removed.then(|| "the key is removed".into())),
        };
        Ok(Self { place, is_new, was_erased, remark, changes: notable(diff(before.view(), after.state()?.view())) })
    }

    fn lines(&self) -> Vec<String> {
        let standing = match (self.is_new, self.was_erased) {
            (true, _) => " (a new key: it holds nothing yet)",
            (_, true) => " (an erased key)",
            _ => "",
        };
        let unchanged = self.changes.is_empty().then(|| "its state stays the same".into());
        let rows = self.remark.clone().into_iter().chain(unchanged).chain(self.changes.iter().map(describe_change));
        let title = format!("{} {:?}{standing}", self.place.datastore, self.place.key);
        [title].into_iter().chain(rows.map(|row| format!("  {row}"))).collect()
    }
}
