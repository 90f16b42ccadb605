//! A game server that runs a user's own copy of the Luau Ledger package.

use std::path::Path;

use mlua::{Function, IntoLuaMulti, MultiValue, ObjectLike, Table, Value};

use crate::datastore::MockServer;
use crate::luau::project::{self, LoadError, LoadedGame, files};
use crate::luau::roblox::{Options, Server};
use crate::runtime::Runtime;

/// One game server, in a VM of its own. Any number can share a mock and a runtime. Dropping one stops it dead.
///
/// ```no_run
/// use host_harness::datastore::{Mock, MockOptions};
/// use host_harness::luau::roblox::Options;
/// use host_harness::luau::script::Original;
/// use host_harness::runtime::Runtime;
///
/// let runtime = Runtime::virtual_time(1_800_000_000.0);
/// let mock = Mock::new(&runtime, MockOptions::default());
/// let options = Options { job_id: Some("north".into()), clock_offset: 2.0, seed: Some(1), ..Options::default() };
/// let north = Original::start("../Ledger".as_ref(), "game.luau".as_ref(), &runtime, &mock.server(0), options)?;
/// let heroes = north.open(None)?;
/// let answer = runtime.block_on(north.call(&heroes, "Transfer", (101, 102, 40, "gift"))?)?;
/// assert_eq!(answer[0].as_boolean(), Some(true));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Original {
    game: LoadedGame,
    ledger: Table,
}

impl Original {
    /// Loads the `game`, then the package in the folder `library`, with `datastore` as its `DataStoreService`.
    pub fn start(
        library: &Path,
        game: &Path,
        runtime: &Runtime,
        datastore: &MockServer,
        options: Options,
    ) -> Result<Self, LoadError> {
        let game = project::load(game, Options { native_only_where_marked: true, ..options })?;
        game.server().go_live(runtime)?;
        game.server().set_data_stores(datastore)?;
        Ok(Self { ledger: Self::install(game.server(), library)?, game })
    }

    /// Makes the package in the folder `library` the Ledger of a live server's scripts, and gives it.
    pub fn install(server: &Server, library: &Path) -> Result<Table, LoadError> {
        match server.require_library(library)? {
            Value::Table(ledger) if ledger.get::<Function>("New").is_ok() => {
                server.set_ledger(&ledger)?;
                Ok(ledger)
            }
            _ => Err(LoadError::Failed(format!("{} is not Ledger: it gives no New", files::shown(library)))),
        }
    }

    /// The game's stores, and their server.
    pub fn game(&self) -> &LoadedGame {
        &self.game
    }

    /// The package's own table. Give its functions that yield, such as `Sweep`, to [`Server::spawn`].
    pub fn ledger(&self) -> &Table {
        &self.ledger
    }

    /// What `Ledger.New` gives for the game's store of that name, or its only one.
    pub fn open(&self, store: Option<&str>) -> Result<Table, LoadError> {
        Ok(self.ledger.call_function("New", &self.game.store(store)?.options)?)
    }

    /// Calls a method of a store or a session at once, and gives its results, or those of the future that it returns.
    pub fn call<A: IntoLuaMulti>(
        &self,
        object: &Table,
        method: &str,
        arguments: A,
    ) -> mlua::Result<impl Future<Output = mlua::Result<MultiValue>> + use<A>> {
        let arguments = (object, method, arguments).into_lua_multi(self.game.sandbox().lua())?;
        self.game.server().spawn(&self.helper("call")?, arguments)
    }

    /// A function of `prelude/original.luau`.
    pub(crate) fn helper(&self, name: &str) -> mlua::Result<Function> {
        self.game.server().part("original")?.raw_get(name)
    }
}
