//! Everything that crosses between a machine and its host.

use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::fold::{Compaction, Definition, Explanation, Guards, Obstacle, Warning};
use crate::protocols::{Key, Notice, Outcome, Returned, ServerOptions, StoreCall};
use crate::session::{Presence, SessionCall, SessionId};
use crate::value::{Packed, Unstorable};
use crate::world::clock::Wait;
use crate::world::datastore::{Budget, DatastoreError, Entry, Intent, KeyPage, Place, Version, Written};
use crate::world::reducer::{self, Slot};
use crate::world::text;

/// The host's number for a call.
pub type CallId = u32;
/// The machine's number for a request.
pub type RequestId = u32;
/// The host's number for a game.
pub type GameId = u32;
/// The host's number for a state that the machine keeps for it.
pub type StateId = u32;

/// From the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Input {
    /// Starts `call`, whose answer will carry `id`.
    Call { id: CallId, call: Call },
    /// Replies to the request `id`.
    Reply { id: RequestId, reply: Reply },
}

/// To the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Output {
    /// Ends the call `id`.
    Answer { id: CallId, answer: Result<Answer, Error> },
    /// Asks for a reply that carries `id`.
    Request { id: RequestId, request: Request },
    /// Tells the host something, and needs no reply.
    Event(Event),
}

/// What a machine tells its host unasked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Event {
    /// The live `state` of an observed `session`. It comes before the answer of the call that caused it.
    Pushed { session: SessionId, state: HostState },
    /// An observed `session` is unloaded and saved, and pushes no more.
    Ended { session: SessionId },
    /// A warning from an autosave or the sweep.
    Notice(Notice),
}

/// A state for the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum HostState {
    /// A copy.
    Packed(Packed),
    /// The frozen table in `slot` of the game's reducer, which stays there until [`ServerCall::Unshow`] of `ticket`.
    Shown { slot: Slot, ticket: u32 },
}

/// What a host can ask for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Call {
    /// Makes `game` known. The answer is [`Answer::Done`].
    Define { game: GameId, definition: Definition },
    /// Forgets `game`. The answer is [`Answer::Done`].
    Forget { game: GameId },
    /// Folds stored text, and keeps the state `into` a number. The answer is [`Answer::Folded`].
    Fold {
        game: GameId,
        #[serde(deserialize_with = "text::deserialize")]
        record: String,
        into: StateId,
    },
    /// Copies a kept state out. The answer is [`Answer::Value`].
    Pack { state: StateId },
    /// Measures a kept state. The answer is [`Answer::Size`].
    Measure { state: StateId },
    /// Stops keeping a state. The answer is [`Answer::Done`].
    Release { state: StateId },
    /// Compacts stored text, due or not. The answer is [`Answer::Compacted`].
    Compact {
        game: GameId,
        #[serde(deserialize_with = "text::deserialize")]
        record: String,
        guards: Guards,
    },
    /// Folds stored text one op at a time. The answer is [`Answer::Explained`].
    Explain {
        game: GameId,
        #[serde(deserialize_with = "text::deserialize")]
        record: String,
    },
    /// Reads JSON text. The answer is [`Answer::Value`].
    Decode { text: String },
    /// Writes JSON text. The answer is [`Answer::Json`].
    Encode { value: Packed },
    /// Measures a value. The answer is [`Answer::Size`].
    MeasureValue { value: Packed },
    /// Fingerprints a value. The answer is [`Answer::Fingerprint`].
    Fingerprint { value: Packed },
    /// Makes the machine a server, once. `live` is the datastore's `is_live`. The answer is [`Answer::Done`].
    Start { options: ServerOptions, live: bool },
    /// Calls the server.
    Server(ServerCall),
}

/// A call on a machine that was started. A store goes by the number of its game.
///
/// A bad argument is answered in the same step, before any request. The answer is [`Answer::Done`] unless said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum ServerCall {
    /// Says that the host has moved to a datastore that is `live`, or is not.
    SetLive { live: bool },
    /// Opens the store of a defined `game`, as `Ledger.New` does.
    Open { game: GameId },
    /// Frees the store's name at once, and saves its sessions. The answer is [`Answer::Outcome`].
    Destroy { game: GameId },
    /// Calls a store. The answer is [`Answer::Outcome`].
    Store { game: GameId, call: StoreCall },
    /// Loads the session of `player`, or joins the load under way. The answer is [`Answer::Session`], with `Closed` if
    /// the player was unloaded meanwhile.
    Load { game: GameId, player: Key },
    /// Waits until someone loads `player`. The answer is as for `Load`.
    WaitForLoaded { game: GameId, player: Key },
    /// Looks for the session of `player`. The answer is [`Answer::Presence`].
    Find { game: GameId, player: Key },
    /// Forgets the session of `player`, and saves it. The answer is [`Answer::Outcome`].
    Unload { game: GameId, player: Key },
    /// Calls a session. The answer is [`Answer::Outcome`].
    Session { session: SessionId, call: SessionCall },
    /// Gives a session's number back. It is good until given back once for each answer that carried it.
    LetGo { session: SessionId },
    /// Lets go of a [`HostState::Shown`].
    Unshow { ticket: u32 },
    /// Runs one pass of the sweep.
    Sweep,
    /// Stops the sweep for good, and saves and closes every session. The answer is [`Answer::Outcome`].
    CloseAll,
}

/// What a call gives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each call names its answer")]
pub enum Answer {
    Done,
    Folded(FoldReport),
    Value(Packed),
    Json(Result<String, Unstorable>),
    Size(Result<u64, Unstorable>),
    Compacted(Result<Compaction, Obstacle>),
    Explained(alloc::boxed::Box<Explanation>),
    Fingerprint { canonical_text: Vec<u8>, fingerprint: String },
    Outcome(Outcome<Returned<HostState>>),
    Session(Outcome<SessionId>),
    Presence(Presence<SessionId>),
}

/// How a fold went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FoldReport {
    /// Whether each well-formed op applied. A parked leg did not.
    pub applied: Vec<bool>,
    /// What a person should know.
    pub warnings: Vec<Warning>,
}

/// What a machine can ask for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Request {
    /// Work for the reducer of `game`.
    Reducer {
        game: GameId,
        batch: reducer::Batch,
    },
    /// The clock's `now`.
    Now,
    /// The clock's `sleep`.
    Sleep {
        seconds: f64,
        wait: Wait,
    },
    /// The datastore's method of this name, as are the rest.
    Read {
        place: Place,
        intent: Intent,
    },
    Write {
        place: Place,
        #[serde(deserialize_with = "text::deserialize")]
        text: String,
        expected: Option<String>,
    },
    Remove {
        place: Place,
    },
    ReadVersion {
        place: Place,
        version: String,
    },
    ListVersions {
        place: Place,
        limit: u32,
    },
    ListKeys {
        datastore: String,
        cursor: Option<String>,
        limit: u32,
    },
    Budget,
}

/// The reply to the [`Request`] of the same name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the requests say it")]
pub enum Reply {
    Reducer(Result<reducer::Reply, reducer::Halt>),
    Now(f64),
    Sleep,
    Read(Result<Option<Entry>, DatastoreError>),
    Write(Result<Written, DatastoreError>),
    Remove(Result<(), DatastoreError>),
    ReadVersion(Result<Option<String>, DatastoreError>),
    ListVersions(Result<Vec<Version>, DatastoreError>),
    ListKeys(Result<KeyPage, DatastoreError>),
    Budget(Budget),
}
