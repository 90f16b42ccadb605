//! Counts what has happened against what was asked for.

use ledger_core::world::datastore::Place;

use super::{Key, Oracle};
use crate::simulator::call::shown;
use crate::simulator::{Rule, Side};

#[derive(Default)]
pub struct Effect {
    /// The calls that asked for it and were not refused.
    pub allowed: u32,
    pub happened: u32,
    /// The step at which it last happened.
    pub happened_at: usize,
    pub refused_by: Option<Side>,
    pub keeper: Option<Keeper>,
}

/// What a key keeps so that an effect does not happen again.
#[derive(Clone)]
pub enum Keeper {
    Name(String),
    OpId(String),
}

impl Keeper {
    pub fn name(tag: &str, name: &str) -> Option<Self> {
        Some(Self::Name([tag, name].concat()))
    }
}

/// The name of one step of a transfer or a reservation, such as "setting aside".
pub fn of_terms(step: &str, from: &Place, id: &str, amount: i32, to: Option<&str>) -> String {
    // A generated id is not known when the call is made.
    let id = if id.contains(':') { "" } else { id };
    format!("{step} {id:?} ({amount} from {} to {})", shown(from), to.unwrap_or("nobody"))
}

pub fn of_booking(step: &str, key: &Place, id: &str) -> String {
    format!("{step} {id:?} on {}", shown(key))
}

pub fn of_erase(key: &Place) -> String {
    format!("erasing {}", shown(key))
}

impl Oracle {
    pub(super) fn effect(&mut self, name: &str) -> &mut Effect {
        self.effects.entry_ref(name).or_default()
    }

    pub(super) fn times(&self, name: &str) -> u32 {
        self.effects.get(name).map_or(0, |effect| effect.happened)
    }

    /// Whether `key` has `keeper`, and no write could rightly sweep it first.
    pub(super) fn keeps(&self, key: &Key, keeper: &Keeper) -> bool {
        match keeper {
            Keeper::Name(name) => key.state.names.get(name).is_some_and(|name| self.must_keep(name)),
            Keeper::OpId(id) => key.record.carries(id),
        }
    }

    /// Notes something that may happen with no call asking for it.
    pub(super) fn note(&mut self, name: &str) -> &mut Effect {
        let step = self.step;
        let effect = self.effect(name);
        (effect.happened, effect.happened_at) = (effect.happened + 1, step);
        effect
    }

    /// Notes something that needs a call, as it happens on `place`, which held `before`.
    pub(super) fn happen(&mut self, name: &str, place: &Place, before: &Key, side: Side) {
        let is_remembered = self.effect(name).keeper.clone().is_some_and(|keeper| self.keeps(before, &keeper));
        let effect = self.note(name);
        if effect.allowed == 0 {
            let refuser = effect.refused_by;
            let (rule, why) =
                refuser.map_or((Rule::Conservation, "asked for by no call"), |_| (Rule::Answers, "refused"));
            self.spoil(
                rule,
                refuser.map_or(side, |refuser| refuser.max(side)),
                &[place],
                format!("{name} was {why}, and happened"),
            );
        } else if effect.happened > effect.allowed || effect.happened > 1 && is_remembered {
            let side = effect.refused_by.map_or(side, |refuser| refuser.max(side));
            self.spoil(Rule::Once, side, &[place], format!("{name} happened again"));
        }
    }
}
