//! All that one game server keeps.

use alloc::format;
use alloc::rc::{Rc, Weak};
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use arrayvec::ArrayString;

use super::queue::Queues;
use super::store::Opened;
use super::sweep::Sweep;
use super::{Concern, Notice, ServerOptions, Store, marker_datastore};
use crate::Error;
use crate::fold::Game;
use crate::limits::NODE_BYTES_MAX;
use crate::world::clock::{Clock, Wait};
use crate::world::datastore::Datastore;
use crate::world::tasks::Spawner;

/// A node's name, a colon and a count.
type OpId = ArrayString<{ NODE_BYTES_MAX + 1 + u64::MAX.ilog10() as usize + 1 }>;

/// What a server is given from outside.
pub struct World {
    /// Where its records are.
    pub datastore: Rc<dyn Datastore>,
    /// Its time.
    pub clock: Rc<dyn Clock>,
    /// Runs its autosaves and its sweep.
    pub spawner: Spawner,
    /// Hears their warnings.
    pub on_notice: Rc<dyn Fn(Notice)>,
}

/// One server: its op ids, its queues, its stores and its sweep. Clones are the same server.
#[derive(Clone)]
pub struct Server(pub(super) Rc<Shared>);

pub(super) struct Shared {
    pub world: World,
    pub options: ServerOptions,
    pub queues: Rc<Queues>,
    pub sweep: Sweep,
    pub closing: Cell<bool>,
    /// How far our clock is from a live datastore's, once a write has shown that to be too far.
    pub skew: Cell<Option<f64>>,
    stores: RefCell<Vec<Weak<Opened>>>,
    op_id_prefix: OpId,
    op_count: Cell<u64>,
    jitter: RefCell<fastrand::Rng>,
}

impl Server {
    /// A server with no stores yet.
    pub fn new(options: ServerOptions, world: World) -> Result<Self, Error> {
        let node = &options.node;
        if !(1..=NODE_BYTES_MAX).contains(&node.len()) || !node.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(Error::Misuse(format!(
                "a node name is 1 to {NODE_BYTES_MAX} letters and digits, not {node:?}"
            )));
        }
        let mut op_id_prefix = OpId::new();
        [node, ":"].into_iter().for_each(|part| op_id_prefix.push_str(part));
        let jitter = fastrand::Rng::with_seed(options.seed).into();
        let (queues, sweep, closing, skew, stores, op_count) = Default::default();
        Ok(Self(Rc::new(Shared {
            world,
            options,
            queues,
            sweep,
            closing,
            skew,
            stores,
            op_id_prefix,
            op_count,
            jitter,
        })))
    }

    /// Opens the store of `game`. It stays open until it is destroyed or dropped.
    pub fn open(&self, game: Rc<Game>) -> Result<Store, Error> {
        let name = game.definition().name.as_str();
        let clashes = |other: &str| other == name || marker_datastore(other) == name || other == marker_datastore(name);
        if let Some(other) = self.stores().iter().find(|store| clashes(store.name())) {
            let other = other.name();
            return Err(Error::Misuse(format!("the store {name:?} would share a datastore with the open {other:?}")));
        }
        // A table of nothing but `true` is a set, whose entries a game is likely to remove.
        for (field, value) in game.definition().default.as_table().fields() {
            let entries = value.as_table().filter(|table| table.field_count() > 0);
            if entries.is_some_and(|entries| entries.fields().all(|(_, entry)| entry == true.into())) {
                let concern = Concern::FilledDefault(field.path_step());
                (self.world().on_notice)(Notice { store: name.into(), key: "Default".into(), concern });
            }
        }
        let store = Store::new(self.clone(), game);
        let mut stores = self.0.stores.borrow_mut();
        stores.retain(|store| store.strong_count() > 0);
        stores.push(Rc::downgrade(&store.0));
        Ok(store)
    }

    /// The open stores, oldest first.
    pub(super) fn stores(&self) -> Vec<Store> {
        self.0.stores.borrow().iter().filter_map(Weak::upgrade).map(Store).filter(Store::is_open).collect()
    }

    /// Stops the sweep for good, turns waiting requests away, and tries the rest fewer times.
    pub(crate) fn begin_closing(&self) {
        self.0.closing.set(true);
        self.0.queues.cut();
    }

    pub(crate) fn world(&self) -> &World {
        &self.0.world
    }

    pub(crate) fn is_live(&self) -> bool {
        self.0.world.datastore.is_live()
    }

    /// Whether a key is compacted when that is due.
    pub(crate) fn compacts(&self) -> bool {
        !self.is_live() || self.0.options.live.compact
    }

    /// How the cause of a full log ends.
    pub(crate) fn full_log_remedy(&self) -> &'static str {
        if self.compacts() { "" } else { "; make room with the compact option (--compact)" }
    }

    pub(crate) fn require_writing_allowed(&self) -> Result<(), Error> {
        if self.is_live() { self.0.options.live.require_supported_version() } else { Ok(()) }
    }

    /// The time, unless the clock gives something that is none.
    pub(crate) async fn now(&self) -> Result<f64, Error> {
        let now = self.0.world.clock.now().await;
        if now.is_finite() { Ok(now) } else { Err(Error::Misuse("the clock did not give a finite number".into())) }
    }

    pub(crate) async fn sleep(&self, seconds: f64) {
        self.0.world.clock.sleep(seconds, Wait::Timer).await;
    }

    /// A number from 0 up to 1.
    pub(crate) fn jitter(&self) -> f64 {
        self.0.jitter.borrow_mut().f64()
    }

    pub(crate) fn new_op_id(&self) -> OpId {
        self.0.op_count.update(|count| count + 1);
        let mut id = self.0.op_id_prefix;
        id.push_str(itoa::Buffer::new().format(self.0.op_count.get()));
        id
    }
}
