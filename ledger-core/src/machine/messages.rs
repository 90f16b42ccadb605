//! Everything that crosses between a machine and its host.

use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::fold::{Compaction, Definition, Explanation, Guards, Obstacle, Warning};
use crate::value::{Packed, Unstorable};
use crate::world::reducer;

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
    Fold { game: GameId, record: String, into: StateId },
    /// Copies a kept state out. The answer is [`Answer::Value`].
    Pack { state: StateId },
    /// Measures a kept state. The answer is [`Answer::Size`].
    Measure { state: StateId },
    /// Stops keeping a state. The answer is [`Answer::Done`].
    Release { state: StateId },
    /// Compacts stored text, due or not. The answer is [`Answer::Compacted`].
    Compact { game: GameId, record: String, guards: Guards },
    /// Folds stored text one op at a time. The answer is [`Answer::Explained`].
    Explain { game: GameId, record: String },
    /// Reads JSON text. The answer is [`Answer::Value`].
    Decode { text: String },
    /// Writes JSON text. The answer is [`Answer::Json`].
    Encode { value: Packed },
    /// Measures a value. The answer is [`Answer::Size`].
    MeasureValue { value: Packed },
    /// Fingerprints a value. The answer is [`Answer::Fingerprint`].
    Fingerprint { value: Packed },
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
    Reducer { game: GameId, batch: reducer::Batch },
}

/// The reply to the [`Request`] of the same name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the requests say it")]
pub enum Reply {
    Reducer(Result<reducer::Reply, reducer::Halt>),
}
