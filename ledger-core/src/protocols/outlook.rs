//! A key's state under each way that its parked leg can be decided.

use alloc::boxed::Box;
use alloc::format;
use alloc::rc::Rc;

use super::{Reason, Step, Stop, deny};
use crate::Error;
use crate::books::{BookField, Books, Tag};
use crate::fold::{Game, Refusal, State};
use crate::limits::STATE_BYTES_MAX;
use crate::record::Op;

#[derive(Clone)]
pub struct Outlook {
    /// With parked legs left out.
    pub state: Rc<State>,
    /// With the parked leg committed, if there is one.
    pub if_committed: Option<Rc<State>>,
    /// Whether there are several, which no writer leaves. Nothing is then certain.
    pub tangled: bool,
}

/// What an op would do.
pub enum Trial {
    Applies(Outlook),
    Refused(Refusal),
    /// It applies only if the parked leg is decided one way.
    Depends,
}

impl Trial {
    /// The outlook after an op that may be stored.
    ///
    /// DIFFERS: Ledger 4.0.6 stores an op that depends on a parked leg. If the leg goes the other way the op vanishes
    /// from the state, and blocks compaction for good.
    pub fn require_applies(self) -> Step<Outlook> {
        match self {
            Self::Applies(outlook) => Ok(outlook),
            Self::Refused(refusal) => Err(refusal.into()),
            Self::Depends => deny(Reason::Busy, "whether the op applies depends on a transaction that is not decided"),
        }
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::new(Reason::Refused, format!("the op is refused: {refusal}"))
    }
}

impl Outlook {
    pub fn has_parked_leg(&self) -> bool {
        self.if_committed.is_some()
    }

    pub fn books(&self) -> &Books {
        self.state.books()
    }

    pub async fn try_op(&self, game: &Game, op: &Op) -> Result<Trial, Error> {
        let result = game.try_op(&self.state, op).await?.map(Rc::new);
        let if_committed = match &self.if_committed {
            Some(state) => Some(Box::pin(game.try_op(state, op)).await?.map(Rc::new)),
            None => None,
        };
        Ok(match (result, if_committed.transpose()) {
            _ if self.tangled => Trial::Depends,
            (Ok(state), Ok(if_committed)) => Trial::Applies(Self { state, if_committed, tangled: false }),
            (Err(refusal), Err(_) | Ok(None)) => Trial::Refused(refusal),
            _ => Trial::Depends,
        })
    }

    /// Requires that going from `before` to this keeps the state storable and within its cap, or makes it no worse.
    ///
    /// DIFFERS: the result is always measured. Ledger 4.0.6 guesses from the size of the op, so a small op can build a
    /// state of any size, or an infinite number, and the key then never compacts.
    pub async fn require_room(&self, before: &Self) -> Step {
        let if_committed = self.if_committed.as_ref().zip(before.if_committed.as_ref());
        for (after, before) in [(&self.state, &before.state)].into_iter().chain(if_committed) {
            let size = after.measure().await?;
            if size.as_ref().is_ok_and(|bytes| *bytes <= STATE_BYTES_MAX) {
                continue;
            }
            match (before.measure().await?, size) {
                (Ok(old), Ok(new)) if new > old => {
                    return deny(Reason::Full, format!("the state would be {new} bytes, over {STATE_BYTES_MAX}"));
                }
                (Ok(_), Err(flaw)) => return deny(Reason::Invalid, format!("the state could not be stored: {flaw}")),
                _ => {}
            }
        }
        Ok(())
    }
}

impl Books {
    /// Whether `name` has applied under `tag`, and if so whether it may have meant one of `fingerprints`.
    ///
    /// DIFFERS: a name such as `t:abc` is known to the fold as soon as transfer `abc` is. Ledger 4.0.6 takes that for
    /// a repeat and does nothing; here the name is `Invalid`.
    pub(crate) fn recall(&self, tag: Tag, name: &str, fingerprints: &[&str]) -> Step<Option<bool>> {
        let Some(entry) = self.name(tag, name) else { return Ok(None) };
        let looks_tagged = Tag::ALL.iter().any(|other| name.starts_with(other.prefix()));
        if looks_tagged && self[BookField::Received].get([tag.prefix(), name].concat().as_str().into()).is_nil() {
            return deny(Reason::Invalid, format!("the name {name:?} collides with one that Ledger keeps on this key"));
        }
        Ok(Some(fingerprints.iter().any(|fingerprint| entry.matches(fingerprint))))
    }

    /// Whether an op with the `Once` `name` has applied.
    pub(crate) fn knows_once(&self, name: &str) -> Step<bool> {
        Ok(self.recall(Tag::Once, name, &[])?.is_some())
    }
}
