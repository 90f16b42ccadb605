//! The command line. Each group of commands has a folder. The files beside them are the commands that stand alone
//! (`completions`, `module`, `serve` and `sim`), and what the groups share.

mod completions;
mod config;
mod confirm;
mod datastore_options;
mod describe;
mod desk;
mod destination;
mod fields;
mod game_options;
mod jobs;
mod module;
mod records;
mod script;
mod serve;
mod shell;
mod sim;
mod status;
mod terminal;

use std::io;

use host_harness::jobs::JobError;
use status::Status;

/// Reads and writes Ledger 4.0.6 data outside Roblox, through the game's own Luau reducer.
#[derive(clap::Parser)]
#[command(name = "ledger", version, max_term_width = 120, after_help = status::HELP)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Records(records::Command),
    #[command(flatten)]
    Desk(desk::Command),
    #[command(flatten)]
    Jobs(jobs::Command),
    #[command(flatten)]
    Script(script::Command),
    Serve(serve::Serve),
    Sim(sim::Sim),
    Module(module::Module),
    Completions(completions::Completions),
}

impl Arguments {
    pub fn run(self) -> Status {
        let outcome = match self.command {
            Command::Records(command) => command.run(),
            Command::Desk(command) => command.run(),
            Command::Jobs(command) => command.run(),
            Command::Script(command) => command.run(),
            Command::Serve(command) => command.run(),
            Command::Sim(command) => command.run(),
            Command::Module(command) => command.run(),
            Command::Completions(command) => command.run(),
        };
        outcome.unwrap_or_else(|error| {
            if !is_broken_pipe(&error) {
                terminal::note(format_args!("error: {error:#}"));
            }
            Status::Misuse
        })
    }
}

/// A reader such as `head` has all that it wants, and needs no message.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let cause = if let Some(JobError::Io(cause)) = error.downcast_ref() { Some(cause) } else { error.downcast_ref() };
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
