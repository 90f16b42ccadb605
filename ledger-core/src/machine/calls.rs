//! Answers each call, and keeps what the host refers to by number.

use alloc::boxed::Box;
use alloc::format;
use alloc::rc::Rc;
use alloc::string::String;
use core::cell::{OnceCell, RefCell};

use hashbrown::HashMap;

use super::port::{HostReducer, Port};
use super::server::Hosted;
use super::{Answer, Call, FoldReport, GameId, ServerCall, StateId};
use crate::Error;
use crate::fold::{Game, State, Verdict};
use crate::record::Record;
use crate::value::{Packed, fingerprint};
use crate::world::tasks::Spawner;

#[derive(Default)]
pub struct Registry {
    games: RefCell<HashMap<GameId, Rc<Game>>>,
    states: RefCell<HashMap<StateId, State>>,
    server: OnceCell<Hosted>,
}

impl Registry {
    fn game(&self, id: GameId) -> Result<Rc<Game>, Error> {
        self.games.borrow().get(&id).cloned().ok_or_else(|| Error::Misuse(format!("game {id} is not defined")))
    }

    fn state(&self, id: StateId) -> Result<State, Error> {
        self.states.borrow().get(&id).cloned().ok_or_else(|| Error::Misuse(format!("state {id} is not kept")))
    }

    pub async fn serve(&self, call: ServerCall) -> Result<Answer, Error> {
        let server = self.server.get().ok_or_else(|| Error::Misuse("the server has not been started".into()))?;
        server.answer(call, |game| self.game(game)).await
    }

    pub async fn answer(&self, call: Call, port: &Rc<Port>, spawner: Spawner) -> Result<Answer, Error> {
        Ok(match call {
            Call::Define { game, definition } => {
                let defined = Game::new(definition, Rc::new(HostReducer { port: port.clone(), game }))?;
                self.games.borrow_mut().insert(game, Rc::new(defined));
                Answer::Done
            }
            Call::Forget { game } => {
                self.games.borrow_mut().remove(&game);
                Answer::Done
            }
            Call::Fold { game, record, into } => {
                let record = parse(record)?;
                let folded = self.game(game)?.fold(&record).await?;
                let applied = folded.verdicts.iter().map(Verdict::is_applied).collect();
                let report = FoldReport { applied, warnings: folded.warnings(&record) };
                self.states.borrow_mut().insert(into, folded.state);
                Answer::Folded(report)
            }
            Call::Pack { state } => Answer::Value(self.state(state)?.pack().await?),
            Call::Measure { state } => Answer::Size(self.state(state)?.measure().await?),
            Call::Release { state } => {
                self.states.borrow_mut().remove(&state);
                Answer::Done
            }
            Call::Compact { game, record, guards } => {
                Answer::Compacted(self.game(game)?.compact(&Record::parse_to_rewrite(record)?, guards).await?)
            }
            Call::Explain { game, record } => {
                Answer::Explained(Box::new(self.game(game)?.explain(&parse(record)?).await?))
            }
            Call::Start { options, live } => {
                let started = self.server.set(Hosted::new(options, live, port, spawner)?);
                started.map_err(|_| Error::Misuse("the server has already been started".into()))?;
                Answer::Done
            }
            Call::Server(call) => self.serve(call).await?,
            Call::Decode { text } => Answer::Value(Packed::from_json(&text)?),
            Call::Encode { value } => Answer::Json(value.to_json()),
            Call::MeasureValue { value } => Answer::Size(value.view().measure()),
            Call::Fingerprint { value } => {
                let canonical_text = fingerprint::canonical_text(value.view());
                Answer::Fingerprint { fingerprint: fingerprint::of_text(&canonical_text), canonical_text }
            }
        })
    }
}

/// Frees `text`, which can be megabytes, before the work on its record begins.
fn parse(text: String) -> Result<Record, Error> {
    Record::parse(&text)
}
