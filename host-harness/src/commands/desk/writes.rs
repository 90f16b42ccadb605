//! `ledger edit`, `transfer`, `bump`, `resettle`, `compact-key`, `reset` and `erase`

use anyhow::Result;
use host_harness::store::StoreCall;

use super::arguments::{self, KeyArgument};
use super::writing::{Name, Writing};
use crate::commands::fields::{self, Fields};
use crate::commands::status::Status;

/// Apply one of the game's ops to a key, if its reducer accepts it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger edit alice Give Item=Sword --once ticket-4411")]
pub struct Edit {
    #[command(flatten)]
    key: KeyArgument,
    /// The op's kind
    #[arg(value_parser = fields::kind)]
    kind: String,
    #[command(flatten)]
    fields: Fields,
    /// The name under which the op applies once. The key remembers it for 30 days [default: a random one]
    #[arg(long, value_name = "NAME")]
    once: Option<String>,
    #[command(flatten)]
    writing: Writing,
}

/// Move some of the store's Balance from one key to another
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger transfer alice bob 30 --id refund-4412")]
pub struct Transfer {
    /// The key that pays
    #[arg(allow_hyphen_values = true, value_parser = arguments::not_a_flag)]
    from: String,
    /// The key that is paid
    #[arg(allow_hyphen_values = true, value_parser = arguments::not_a_flag)]
    to: String,
    /// How much, above 0
    #[arg(allow_negative_numbers = true, value_parser = arguments::amount)]
    amount: f64,
    /// The name under which it happens once [default: a random one]
    #[arg(long, visible_alias = "once")]
    id: Option<String>,
    #[command(flatten)]
    writing: Writing,
}

/// Add to a tally of a string store
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger bump donations Gold 25")]
pub struct Bump {
    /// The tally's name
    name: String,
    /// A numeric field of the store's Default
    field: String,
    /// How much, above 0
    #[arg(allow_negative_numbers = true, value_parser = arguments::amount)]
    amount: f64,
    #[command(flatten)]
    op_id: OpId,
    #[command(flatten)]
    writing: Writing,
}

/// Finish a key's parked transactions, lapsed reservations and stranded transfers
#[derive(clap::Args)]
#[command(after_help = "It is Busy while any remain, or a reservation is open.\n\nExample:\n  ledger resettle alice")]
pub struct Resettle {
    #[command(flatten)]
    key: KeyArgument,
    #[command(flatten)]
    writing: Writing,
}

/// Fold a key's log into its snapshot now. This stores what your copy of the game makes of it, for good
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger compact-key alice")]
pub struct CompactKey {
    #[command(flatten)]
    key: KeyArgument,
    #[command(flatten)]
    writing: Writing,
}

/// Put a key back to the game's Default, keeping its applied names and unfinished transfers
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger reset alice --dry-run")]
pub struct Reset {
    #[command(flatten)]
    key: KeyArgument,
    #[command(flatten)]
    op_id: OpId,
    #[command(flatten)]
    writing: Writing,
}

/// Replace a key's data by a tombstone. Erasing it again after 8 days removes the key
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger erase alice")]
pub struct Erase {
    #[command(flatten)]
    key: KeyArgument,
    #[command(flatten)]
    writing: Writing,
}

#[derive(clap::Args)]
struct OpId {
    /// The id under which it happens once. A key remembers its last 2,048 [default: a random one]
    #[arg(long, value_name = "ID")]
    op_id: Option<String>,
}

impl OpId {
    fn name(&self) -> Result<Name> {
        Name::or_random(self.op_id.as_deref(), "--op-id")
    }
}

impl Edit {
    pub fn run(self) -> Result<Status> {
        let typed = self.fields.pack(self.once.as_deref())?;
        let once = typed.view().get("Once");
        let name = Name::or_random(once.as_str(), "--once")?;
        let fields = if once.is_nil() { self.fields.pack(name.text.as_deref())? } else { typed.clone() };
        let desk = self.writing.setup.load()?;
        self.writing.run(&desk, StoreCall::Edit { key: desk.key(&self.key.text)?, kind: self.kind, fields }, &name)
    }
}

impl Transfer {
    pub fn run(self) -> Result<Status> {
        let (desk, name) = (self.writing.setup.load()?, Name::or_random(self.id.as_deref(), "--id")?);
        let (from, to) = (desk.key(&self.from)?, desk.key(&self.to)?);
        self.writing.run(&desk, StoreCall::Transfer { from, to, amount: self.amount, id: name.text.clone() }, &name)
    }
}

impl Bump {
    pub fn run(self) -> Result<Status> {
        let (desk, id) = (self.writing.setup.load()?, self.op_id.name()?);
        let call = StoreCall::Bump { name: self.name, field: self.field, amount: self.amount, op_id: id.text.clone() };
        self.writing.run(&desk, call, &id)
    }
}

impl Resettle {
    pub fn run(self) -> Result<Status> {
        let desk = self.writing.setup.load()?;
        self.writing.run(&desk, StoreCall::Resettle { key: desk.key(&self.key.text)? }, &Name::default())
    }
}

impl CompactKey {
    pub fn run(self) -> Result<Status> {
        let desk = self.writing.setup.load()?;
        self.writing.run(&desk, StoreCall::Compact { key: desk.key(&self.key.text)? }, &Name::default())
    }
}

impl Reset {
    pub fn run(self) -> Result<Status> {
        let (desk, id) = (self.writing.setup.load()?, self.op_id.name()?);
        self.writing.run(&desk, StoreCall::Reset { key: desk.key(&self.key.text)?, op_id: id.text.clone() }, &id)
    }
}

impl Erase {
    pub fn run(self) -> Result<Status> {
        let desk = self.writing.setup.load()?;
        self.writing.run(&desk, StoreCall::Erase { key: desk.key(&self.key.text)? }, &Name::default())
    }
}
