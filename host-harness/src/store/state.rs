//! A state as the core hands it over.

use ledger_core::machine::{HostState, ServerCall};
use ledger_core::value::Packed;
use ledger_core::world::reducer::Slot;

use super::Ledger;

/// A state, as the [`Delivery`](super::Delivery) of the same name gives it.
#[allow(missing_docs, reason = "the deliveries say it")]
pub enum State {
    Packed(Packed),
    Shown(Shown),
}

/// Keeps a frozen state in a slot of the store's [`reducer`](super::Store::reducer).
pub struct Shown {
    ledger: Ledger,
    slot: Slot,
    ticket: u32,
}

impl State {
    pub(super) fn new(ledger: &Ledger, state: HostState) -> Self {
        match state {
            HostState::Packed(packed) => Self::Packed(packed),
            HostState::Shown { slot, ticket } => Self::Shown(Shown { ledger: ledger.clone(), slot, ticket }),
        }
    }
}

impl Shown {
    /// Where the table is, for as long as this is kept.
    pub fn slot(&self) -> Slot {
        self.slot
    }
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.ledger.tell(ServerCall::Unshow { ticket: self.ticket });
    }
}
