//! `ledger reserve`, `confirm`, `release` and `grant`

use anyhow::Result;
use host_harness::store::{Key, ReserveOptions, StoreCall};

use super::arguments::{self, KeyArgument};
use super::writing::{Name, Writing};
use crate::commands::status::Status;

/// Set units of a numeric field aside, to confirm, release or grant
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger reserve market Stock 2 order-7 --to alice")]
pub struct Reserve {
    #[command(flatten)]
    key: KeyArgument,
    /// A numeric field of the store's Default
    field: String,
    /// How many, above 0
    #[arg(allow_negative_numbers = true, value_parser = arguments::amount)]
    amount: f64,
    /// The reservation's id
    id: String,
    /// How long to hold them [default: 900]
    #[arg(long, value_name = "SECONDS", value_parser = arguments::amount)]
    hold: Option<f64>,
    /// The key that grant hands them to
    #[arg(long, value_name = "KEY")]
    to: Option<String>,
    #[command(flatten)]
    writing: Writing,
}

#[derive(clap::Args)]
pub struct Finish {
    #[command(flatten)]
    key: KeyArgument,
    /// The reservation's id
    id: String,
    #[command(flatten)]
    writing: Writing,
}

impl Reserve {
    pub fn run(self) -> Result<Status> {
        let (desk, name) = (self.writing.setup.load()?, Name::given(&self.id));
        let options = ReserveOptions { hold: self.hold, to: self.to.map(|to| desk.key(&to)).transpose()? };
        let key = desk.key(&self.key.text)?;
        let call = StoreCall::Reserve { key, field: self.field, amount: self.amount, id: self.id, options };
        self.writing.run(&desk, call, &name)
    }
}

impl Finish {
    pub fn run(self, call: fn(Key, String) -> StoreCall) -> Result<Status> {
        let (desk, name) = (self.writing.setup.load()?, Name::given(&self.id));
        self.writing.run(&desk, call(desk.key(&self.key.text)?, self.id), &name)
    }
}
