//! The support desk's commands: one call of Ledger's each, on a local store or a live game.

mod arguments;
mod history;
mod preview;
mod reads;
pub mod report;
mod reservations;
mod resettle;
pub mod setup;
mod tx;
mod writes;
mod writing;

use host_harness::store::StoreCall;

use super::status::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    Peek(reads::Peek),
    Inspect(reads::Inspect),
    History(history::ShowHistory),
    DidApply(reads::DidApply),
    Edit(writes::Edit),
    Transfer(writes::Transfer),
    Tx(tx::Tx),
    Reserve(reservations::Reserve),
    /// Spend a reservation
    #[command(after_help = "Example:\n  ledger confirm market order-7")]
    Confirm(reservations::Finish),
    /// Give a reservation back
    #[command(after_help = "Example:\n  ledger release market order-7")]
    Release(reservations::Finish),
    /// Hand a reservation to the key that it was made for. To give a player something, use edit
    #[command(after_help = "Example:\n  ledger grant market order-7")]
    Grant(reservations::Finish),
    Bump(writes::Bump),
    Total(reads::Total),
    Resettle(writes::Resettle),
    CompactKey(writes::CompactKey),
    Reset(writes::Reset),
    Erase(writes::Erase),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Peek(command) => command.run(),
            Self::Inspect(command) => command.run(),
            Self::History(command) => command.run(),
            Self::DidApply(command) => command.run(),
            Self::Edit(command) => command.run(),
            Self::Transfer(command) => command.run(),
            Self::Tx(command) => command.run(),
            Self::Reserve(command) => command.run(),
            Self::Confirm(command) => command.run(|key, id| StoreCall::Confirm { key, id }),
            Self::Release(command) => command.run(|key, id| StoreCall::Release { key, id }),
            Self::Grant(command) => command.run(|key, id| StoreCall::Grant { key, id }),
            Self::Bump(command) => command.run(),
            Self::Total(command) => command.run(),
            Self::Resettle(command) => command.run(),
            Self::CompactKey(command) => command.run(),
            Self::Reset(command) => command.run(),
            Self::Erase(command) => command.run(),
        }
    }
}
