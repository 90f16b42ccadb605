//! The requests behind `DataStoreService`, on a mock.

use ledger_core::value::Packed;
use ledger_core::world::datastore::{Datastore, DatastoreError, Entry, Intent, Place, Written, check_name};
use mlua::{FromLuaMulti, IntoLua, IntoLuaMulti, Lua, ObjectLike, Table, Value};

use super::Server;
use crate::datastore::MockServer;
use crate::datastore::mock::Pool;
use crate::luau::project::LoadError;
use crate::luau::{from_packed, to_packed};

/// Stored text, which reaches Luau as its value.
struct Json(String);

impl IntoLua for Json {
    fn into_lua(self, lua: &Lua) -> mlua::Result<Value> {
        from_packed(lua, Packed::from_json(&self.0).map_err(mlua::Error::runtime)?.view(), false)
    }
}

/// A value with its version and the time of its write, or three nils.
fn spread(entry: Option<Entry>) -> (Option<Json>, Option<String>, Option<f64>) {
    let Some(Entry { text, stamp }) = entry else { return (None, None, None) };
    (Some(Json(text)), Some(stamp.tag), Some(stamp.written_at))
}

/// A value, which reaches Rust as the text to store.
struct Text<const SORTED: bool>(String);

impl<const SORTED: bool> mlua::FromLua for Text<SORTED> {
    fn from_lua(value: Value, lua: &Lua) -> mlua::Result<Self> {
        let packed = to_packed(lua, &value)?;
        let text = match packed.to_json() {
            Ok(_) if value.is_nil() => Err("it is nil".into()),
            Ok(_) if SORTED => serde_json::to_string(&packed.view().sorted()).map_err(|error| error.to_string()),
            text => text.map_err(|flaw| flaw.to_string()),
        };
        text.map(Self).map_err(|flaw| mlua::Error::runtime(format!("the value cannot be stored: {flaw}")))
    }
}

struct Requests<'a> {
    server: &'a Server,
    mock: &'a MockServer,
    table: Table,
}

impl Requests<'_> {
    /// Adds a function of a datastore's name, its scope, a key, and then `A`.
    fn add<A: FromLuaMulti, R: IntoLuaMulti, F: Future<Output = Result<R, DatastoreError>> + 'static>(
        &self,
        name: &str,
        send: impl Fn(MockServer, Place, A) -> F + 'static,
    ) -> mlua::Result<()> {
        let mock = self.mock.clone();
        let request = self.server.yielding(move |_, (datastore, scope, key, rest): (String, String, String, A)| {
            let reply = send(mock.scoped(&scope).map_err(mlua::Error::runtime)?, Place { datastore, key }, rest);
            Ok(async { reply.await.map_err(mlua::Error::runtime) })
        })?;
        self.table.raw_set(name, request)
    }

    fn add_writes<const SORTED: bool>(&self) -> mlua::Result<()> {
        self.add("write", |mock, place, (Text(text), expected): (Text<SORTED>, Option<String>)| async move {
            Ok(spread(match mock.write(place, text.clone(), expected).await? {
                Written::Stored(stamp) => Some(Entry { text, stamp }),
                Written::Conflict => None,
            }))
        })?;
        self.add("set", |mock, place, Text::<SORTED>(text)| async move { Ok(mock.set(place, text).await?.tag) })
    }

    fn add_all(&self) -> mlua::Result<()> {
        self.add("open", |_, place, ()| async move { check_name("datastore name", &place.datastore) })?;
        for (name, intent) in [("read", Intent::Read), ("update", Intent::Update), ("reread", Intent::Reread)] {
            self.add(name, move |mock, place, ()| async move { mock.read(place, intent).await.map(spread) })?;
        }
        if self.server.state.options.sorts_stored_keys {
            self.add_writes::<true>()
        } else {
            self.add_writes::<false>()
        }?;
        self.add("remove", |mock, place, ()| async move { mock.take(place).await.map(spread) })?;
        self.add("version", |mock, place, id: String| async move {
            let (version, text) = mock.version(place, &id).await?;
            Ok((text.map(Json), version.id, version.at))
        })?;
        self.add("versions", |mock, place, ()| async move {
            let columns = mock.versions(place).await?.into_iter().map(|row| (row.id, row.at, row.deleted));
            Ok(columns.collect::<(Vec<_>, Vec<_>, Vec<_>)>())
        })?;
        self.add("keys", |mock, prefix, (cursor, limit, with_removed): (Option<String>, u32, bool)| async move {
            mock.keys(prefix, cursor, limit, with_removed).await.map(|page| (page.keys, page.next.is_some()))
        })
    }
}

/// The pool of an item of `Enum.DataStoreRequestType`.
fn pool_of(request_type: &str) -> Pool {
    match request_type {
        "UpdateAsync" => Pool::Update,
        "GetVersionAsync" => Pool::GetVersion,
        "SetIncrementAsync" | "SetIncrementSortedAsync" | "StandardWrite" | "StandardRemove" => Pool::Set,
        "ListAsync" | "StandardList" => Pool::List,
        _ => Pool::Get,
    }
}

impl Server {
    /// Makes `mock` this server's `DataStoreService`.
    pub fn set_data_stores(&self, mock: &MockServer) -> Result<(), LoadError> {
        Ok(self.set_service("DataStoreService", self.data_store_service(mock)?)?)
    }

    /// Makes every request of `DataStoreService` throw `why`.
    pub fn refuse_data_stores(&self, why: &str) -> Result<(), LoadError> {
        Ok(self.set_service("DataStoreService", self.part("dataStores")?.call_function::<Table>("refusing", why)?)?)
    }

    pub(in crate::luau) fn data_store_service(&self, mock: &MockServer) -> mlua::Result<Table> {
        let (lua, experience, own) = (self.lua(), mock.mock().clone(), mock.clone());
        let requests = Requests { server: self, mock, table: lua.create_table()? };
        requests.add_all()?;
        let clear = move |_: &Lua, ()| {
            experience.clear();
            Ok(())
        };
        requests.table.raw_set("clear", lua.create_function(clear)?)?;
        let budget = lua.create_function(move |_, name: String| Ok(own.budget_for(pool_of(&name))))?;
        requests.table.raw_set("budget", budget)?;
        self.part("dataStores")?.call_function("new", requests.table)
    }
}
