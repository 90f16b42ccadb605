//! The state that a fold starts from, and that a reset goes back to: migrated, and with its defaults filled in.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::verdict::{Refusal, Ruling, require};
use super::{Folded, Game, State};
use crate::Error;
use crate::books::{Book, BookField, Books};
use crate::record::{Op, Record};
use crate::value::number::NumberText;
use crate::value::{Packed, TableView, View};
use crate::world::reducer::{Order, Question};
use crate::world::slots::Handle;

impl Game {
    /// The fold of `record` before any of its ops.
    pub async fn start(&self, record: &Record) -> Result<Folded, Error> {
        let mut folded = Folded::new(match &record.snapshot {
            None => self.freeze(self.slots.load(self.definition.default.clone()), Books::default()),
            Some(snapshot) => {
                let version = record.version.unwrap_or(0.0);
                self.require_migrations(record.floor.unwrap_or(version))?;
                self.revive(snapshot, version, false).await?
            }
        });
        folded.state.books.learn_from(&record.wide_tables);
        if let Some(snapshot) = record.snapshot.as_ref().filter(|_| self.migrates(record.version.unwrap_or(0.0))) {
            let lost_an_entry = |field: &BookField| {
                let stored = snapshot.view().get(field.name()).as_table().unwrap_or(TableView::EMPTY);
                stored.entries().any(|(key, _)| folded.state.books[*field].get(key).is_nil())
            };
            folded.dropped_books = BookField::ALL.into_iter().filter(lost_an_entry).collect();
            folded.state.descent.note(folded.dropped_books.len(), 0);
        }
        Ok(folded)
    }

    /// Gives [`Error::Behind`] unless this build has at least `needed` migrations.
    pub fn require_migrations(&self, needed: f64) -> Result<(), Error> {
        let known = self.definition.version();
        if needed > known {
            let needed = NumberText::of(needed);
            return Err(Error::Behind(format!(
                "the record needs {needed} migrations and this build of the game has {known}"
            )));
        }
        Ok(())
    }

    fn migrates(&self, version: f64) -> bool {
        version + 1.0 <= self.definition.version()
    }

    fn freeze(&self, root: Handle, books: Books) -> State {
        self.slots.order(Order::Freeze { slot: root.slot() });
        State::bare(root, books)
    }

    /// Brings a stored state up to date. A reset goes on to write to its top level, which must then be `writable`.
    async fn revive(&self, stored: &Packed, version: f64, writable: bool) -> Result<State, Error> {
        if !self.migrates(version) {
            let (game_fields, books) = split_books(stored);
            let root = self.slots.load(game_fields);
            self.fill_defaults(&root).await?;
            return Ok(self.freeze(root, books));
        }
        if version < 0.0 || libm::trunc(version) != version {
            return Err(Error::Migration(format!("there is no migration {}", NumberText::of(version + 1.0))));
        }
        let root = self.slots.load(stored.clone());
        for step in version as u32 + 1..=self.definition.migrations.len() as u32 {
            let outcome = self.slots.ask_outcome(Question::Migrate { slot: root.slot(), step }).await?;
            outcome.map_err(|failure| Error::Migration(format!("migration {step} {failure}")))?;
        }
        self.fill_defaults(&root).await?;
        if writable {
            self.fill(&root, Vec::new(), View::EMPTY_TABLE.into()).await?;
        }
        let mut state = self.freeze(root.clone(), Books::default());
        state.adopt(root, &BookField::ALL).await?;
        Ok(state)
    }

    /// Gives the state each key of the default that it lacks, and does the same inside the default's maps.
    async fn fill_defaults(&self, root: &Handle) -> Result<(), Error> {
        let mut pending = alloc::vec![(Vec::new(), self.definition.default.as_table())];
        while let Some((path, defaults)) = pending.pop() {
            let keys = defaults.fields().map(|(key, _)| key.path_step()).collect();
            let stored = self.slots.ask_value(Question::Read { slot: root.slot(), path: path.clone(), keys }).await?;
            let mut missing = Vec::new();
            for ((key, default), stored) in defaults.fields().zip(stored.as_table().list()) {
                match (default, stored) {
                    (_, View::Nil) => missing.push((key, default)),
                    (View::Table(inner), View::Table(_)) if inner.field_count() > 0 => {
                        pending.push(([path.as_slice(), &[key.path_step()]].concat(), inner));
                    }
                    _ => {}
                }
            }
            if !missing.is_empty() {
                self.fill(root, path, Packed::table([], missing)).await?;
            }
        }
        Ok(())
    }

    async fn fill(&self, root: &Handle, path: Vec<String>, entries: Packed) -> Result<(), Error> {
        let outcome = self.slots.ask_outcome(Question::Fill { slot: root.slot(), path, entries }).await?;
        outcome.map_err(|failure| Error::Migration(format!("a migration {failure} that Ledger has to add to")))
    }

    /// The rule for `__Reset`. Names and holds carry over, and bookings do not.
    pub(super) async fn reset(&self, state: &mut State, op: &Op) -> Ruling {
        let [stored, version, floor] = op.view().get_all(["State", "Version", "Floor"]);
        require(stored.as_table().is_some(), || Refusal::BadField("State".into()))?;
        let version = version.as_number().unwrap_or(0.0);
        let too_new =
            self.require_migrations(version).or_else(|_| self.require_migrations(floor.as_number().unwrap_or(version)));
        let revived = match too_new {
            Ok(()) => self.revive(&op.fields().share(stored), version, true).await,
            Err(behind) => Err(behind),
        };
        let mut fresh = match revived {
            Err(error @ (Error::Behind(_) | Error::Migration(_))) => {
                return Err(Refusal::BadReset(error.to_string()).into());
            }
            other => other?,
        };
        for field in [BookField::Received, BookField::Held] {
            fresh.books[field] = state.books[field].clone();
        }
        fresh.descent = state.descent.clone();
        *state = fresh;
        Ok(())
    }
}

fn split_books(stored: &Packed) -> (Packed, Books) {
    let mut books = Books::default();
    let values = stored.view().get_all(BookField::ALL.map(BookField::name));
    if values.iter().all(|value| value.is_nil()) {
        return (stored.clone(), books);
    }
    for (field, value) in BookField::ALL.into_iter().zip(values) {
        books[field] = Book::new(field, stored.share(value));
    }
    (stored.with(&BookField::ALL.map(|field| (field.name(), View::Nil))), books)
}
