//! Serves a SQLite store as Open Cloud v2, to this machine only.

mod entries;
mod lists;
mod options;
mod routes;
mod serve;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use tokio::sync::oneshot;

pub use options::{EmulatorOptions, Faults, Permissions, Quirks};

use super::Sqlite;
use super::open_cloud::{ApiKey, BaseUrl};
use super::sqlite::OpenError;

/// A running emulator, which stops when dropped.
///
/// ```
/// use host_harness::datastore::emulator::{Emulator, EmulatorOptions};
/// use host_harness::datastore::open_cloud::{OpenCloudOptions, connect};
/// use host_harness::runtime::Runtime;
///
/// let folder = tempfile::tempdir()?;
/// let emulator = Emulator::start(folder.path().join("game.db"), EmulatorOptions::default())?;
/// let runtime = Runtime::real_time();
/// let cloud = connect(&runtime, emulator.url(), emulator.key().clone(), OpenCloudOptions::new(1));
/// assert!(runtime.block_on(cloud.datastores())?.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Emulator {
    address: SocketAddr,
    key: ApiKey,
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

/// Why an emulator did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The store cannot be opened.
    #[error(transparent)]
    Store(#[from] OpenError),
    /// The port cannot be had.
    #[error("cannot listen on port {0}: {1}")]
    Listen(u16, std::io::Error),
    /// The system refused a thread or randomness.
    #[error("cannot start the emulator: {0}")]
    System(#[from] std::io::Error),
}

/// A key that nobody can guess.
pub fn random_key() -> std::io::Result<ApiKey> {
    let mut secret = [0; 24];
    getrandom::fill(&mut secret).map_err(|error| std::io::Error::other(error.to_string()))?;
    format!("local-{}", URL_SAFE_NO_PAD.encode(secret)).parse().map_err(std::io::Error::other)
}

impl Emulator {
    /// Serves the store at `path`, which is made if need be, from a thread of its own.
    pub fn start(path: impl AsRef<Path>, options: EmulatorOptions) -> Result<Self, StartError> {
        let port = options.port;
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| StartError::Listen(port, error))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let key = options.key.clone().map_or_else(random_key, Ok)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };

        let (stop, stopped) = oneshot::channel();
        let (report, opened) = mpsc::channel();
        let (path, own_key) = (path.as_ref().to_owned(), key.clone());
        let thread = thread::Builder::new().name("emulator".into()).spawn(move || match Sqlite::open(path) {
            Ok(store) => {
                drop(report);
                let tasks = tokio::task::LocalSet::new();
                tasks.spawn_local(serve::accept(listener, routes::Service::new(store, own_key, options)));
                drop(tasks.block_on(&runtime, stopped));
            }
            Err(error) => drop(report.send(error)),
        })?;
        match opened.recv() {
            Ok(error) => Err(error.into()),
            Err(mpsc::RecvError) => Ok(Self { address, key, stop: Some(stop), thread: Some(thread) }),
        }
    }

    /// Where it listens.
    pub fn url(&self) -> BaseUrl {
        format!("http://{}", self.address).parse().expect("a loopback address is a valid base URL")
    }

    /// The key that may do everything.
    pub fn key(&self) -> &ApiKey {
        &self.key
    }

    /// Serves until the process ends.
    pub fn wait(mut self) {
        drop(self.thread.take().map(JoinHandle::join));
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        drop(self.stop.take());
        drop(self.thread.take().map(JoinHandle::join));
    }
}
