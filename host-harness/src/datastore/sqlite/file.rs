//! Opening the file: its format, and the settings that make it safe to share.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"Ldgr");
const FORMAT: i32 = 1;
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// `text` comes last so that SQLite reads the other columns without walking a large value. Ids are never used twice.
const SCHEMA: &str = "
    CREATE TABLE versions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        datastore TEXT NOT NULL, key TEXT NOT NULL, written_at REAL NOT NULL, metadata TEXT, text TEXT
    ) STRICT;
    CREATE INDEX versions_of_key ON versions (datastore, key, id);
    CREATE TABLE keys (
        datastore TEXT, key TEXT, version INTEGER NOT NULL, removed INTEGER NOT NULL, created_at REAL NOT NULL,
        PRIMARY KEY (datastore, key)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE bookmarks (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
";

/// Why a file cannot be used as a store.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// There is no such file.
    #[error("there is no store at {0:?}")]
    Missing(PathBuf),
    /// The file is something else.
    #[error("{0:?} is not a Ledger store, and was left as it is")]
    Foreign(PathBuf),
    /// A later release made the file.
    #[error("{0:?} is in format {1}, and this release reads only format {FORMAT}: upgrade to open it")]
    Newer(PathBuf, i32),
    /// SQLite or the system refused.
    #[error("cannot open the store {0:?}: {1}")]
    Failed(PathBuf, String),
}

#[derive(PartialEq)]
enum Contents {
    Nothing,
    Store { format: i32 },
    Foreign,
}

pub(super) fn connect(path: &Path, create: bool) -> Result<Connection, OpenError> {
    let failed = |cause: String| OpenError::Failed(path.into(), cause);
    // Otherwise SQLite would take `:memory:` or `file:...` for a store that vanishes.
    let file = std::path::absolute(path).map_err(|error| failed(error.to_string()))?;
    match file.metadata() {
        Ok(found) if found.is_dir() => return Err(failed("it is a folder".into())),
        // SQLite would take a file of one byte for an empty one, and write over it.
        Ok(found) if found.len() == 1 => return Err(OpenError::Foreign(path.into())),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound && !create => {
            return Err(OpenError::Missing(path.into()));
        }
        Err(_) if !file.parent().is_some_and(Path::is_dir) => return Err(failed("its folder does not exist".into())),
        _ => {}
    }
    match prepare(&file, create) {
        Ok((connection, Contents::Store { format: FORMAT })) => Ok(connection),
        Ok((_, Contents::Store { format })) if format > FORMAT => Err(OpenError::Newer(path.into(), format)),
        Ok((_, Contents::Nothing)) => Err(OpenError::Missing(path.into())),
        Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => Err(failed(error.to_string())),
        _ => Err(OpenError::Foreign(path.into())),
    }
}

fn prepare(file: &Path, create: bool) -> rusqlite::Result<(Connection, Contents)> {
    let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    flags.set(OpenFlags::SQLITE_OPEN_CREATE, create);
    let mut connection = Connection::open_with_flags(file, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.pragma_update(None, "synchronous", "FULL")?;
    if create && contents(&connection)? == Contents::Nothing {
        use_write_ahead_log(&connection)?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have made the store while we waited for the lock.
        if contents(&transaction)? == Contents::Nothing {
            transaction.execute_batch(SCHEMA)?;
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", FORMAT)?;
        }
        transaction.commit()?;
    }
    let contents = contents(&connection)?;
    Ok((connection, contents))
}

fn contents(connection: &Connection) -> rusqlite::Result<Contents> {
    let query = "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    Ok(match connection.query_row(query, [], |row| row.try_into())? {
        (0, 0, false) => Contents::Nothing,
        (APPLICATION_ID, format, _) => Contents::Store { format },
        _ => Contents::Foreign,
    })
}

/// Lets readers and a writer work at once. SQLite does not wait for the lock that this change needs, so we do.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        let outcome = connection.pragma_update(None, "journal_mode", "WAL");
        let busy = outcome.as_ref().is_err_and(|error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy));
        if !busy || started.elapsed() > BUSY_TIMEOUT {
            return outcome;
        }
        thread::sleep(Duration::from_millis(5));
    }
}
