//! Stops a reducer or migration that uses a stand-in.

use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

use ledger_core::Error;
use ledger_core::world::reducer::{Batch, Failure, Halt, ImmediateReducer, Reduced, Reply, Slot, Stop};
use mlua::{ObjectLike, Table, Value};

use super::host::STAND_IN_TYPE;
use super::{Server, message_of};
use crate::Game;
use crate::luau::{LuauReducer, game_from_options};

/// The host of a server's game.
struct Watched {
    host: Rc<dyn ImmediateReducer>,
    reducing: Rc<Cell<bool>>,
}

impl ImmediateReducer for Watched {
    fn serve_now(&self, batch: Batch) -> Result<Reply, Halt> {
        let outer = self.reducing.replace(true);
        let reply = self.host.serve_now(batch);
        self.reducing.set(outer);
        match &reply {
            Ok(
                Reply::Failed(Failure::Threw(error))
                | Reply::Reduced(Reduced { stop: Some(Stop::Refused { failure: Failure::Threw(error), .. }), .. }),
            ) if error.contains(STAND_IN_TYPE) => {
                Err(format!("a reducer or migration uses a value that exists only in Roblox: {error}"))
            }
            _ => reply,
        }
    }
}

impl Server {
    /// The game of a table that `Ledger.New` was given. Its reducer and migrations are stopped if they use a stand-in.
    pub fn game(&self, options: &Table) -> Result<Game, Error> {
        let vetted = self.part("capture").and_then(|capture| capture.call_function::<()>("vet", options));
        vetted.map_err(|error| Error::Misuse(message_of(&error)))?;
        let (game, reducing) = (game_from_options(self.sandbox(), options)?, self.state.reducing.clone());
        Game::new(game.definition().clone(), move || {
            Ok(Rc::new(Watched { host: game.open_reducer()?, reducing: reducing.clone() }))
        })
    }
}

/// The table in `slot` of a host that was opened for a [`Server::game`].
pub(in crate::luau) fn shown_table(host: &dyn ImmediateReducer, slot: Slot) -> mlua::Result<Value> {
    let inner = (host as &dyn Any).downcast_ref::<Watched>().map(|watched| &*watched.host as &dyn Any);
    let reducer = inner.and_then(<dyn Any>::downcast_ref::<LuauReducer>);
    reducer.ok_or_else(|| mlua::Error::runtime("the store's reducer is not in this VM"))?.value(slot)
}
