//! A state: the game's fields at the reducer's host, and the books here.

use alloc::boxed::Box;
use alloc::format;
use alloc::rc::Rc;
use alloc::vec::Vec;

use super::descent::Descent;
use crate::Error;
use crate::books::{Book, BookField, Books};
use crate::value::{Flaw, JsonWriter, Measure, Packed, Unstorable, View, Writer, measure_outline};
use crate::world::reducer::{Form, Order, Question, Slot};
use crate::world::slots::Handle;

/// A game's state. Cloning it is cheap, and running ops on a clone leaves the original as it was, apart from what a
/// reducer writes into buffers.
#[derive(Clone)]
pub struct State {
    /// A frozen table at the host. Its book fields may be out of date.
    root: Handle,
    /// The mirrors that `root` holds, if that is known.
    links: Option<[Option<Handle>; 3]>,
    /// Fields that built-in ops have set and the host has not been told of.
    numbers: Vec<(Rc<str>, f64)>,
    pub(super) books: Books,
    /// Its size, if it was measured along with the last op.
    pub(super) size: Option<Size>,
    pub(super) descent: Descent,
}

#[derive(Clone, Copy)]
pub(super) struct Size {
    bytes: u64,
    /// Of the game's own fields, unless they are a list.
    pub token: Option<u64>,
}

/// A whole state as one frozen table at the reducer's host. The table never changes, and stays in its slot for as long
/// as this is kept.
#[derive(Clone)]
pub struct Shown(Handle);

impl Shown {
    /// Where the host has it.
    pub fn slot(&self) -> Slot {
        self.0.slot()
    }
}

impl State {
    /// A state whose `root` has no book fields.
    pub(super) fn bare(root: Handle, books: Books) -> Self {
        Self {
            root,
            links: Some(Default::default()),
            numbers: Vec::new(),
            books,
            size: None,
            descent: Descent::default(),
        }
    }

    /// Its books.
    pub fn books(&self) -> &Books {
        &self.books
    }

    /// A top-level field, with any table as the empty one.
    pub async fn field(&self, name: &str) -> Result<Packed, Error> {
        if let Some(number) = self.number_set(name) {
            return Ok(View::Number(number).into());
        }
        if let Some(book) = BookField::named(name.as_bytes()) {
            return Ok(self.books[book].shape().into());
        }
        let read = Question::Read { slot: self.root.slot(), path: Vec::new(), keys: [name.into()].into() };
        let values = self.root.slots().ask_value(read).await?;
        Ok(values.as_table().list().next().unwrap_or_default().into())
    }

    fn number_set(&self, name: &str) -> Option<f64> {
        self.numbers.iter().find(|(field, _)| **field == *name).map(|(_, number)| *number)
    }

    pub(super) fn set_number(&mut self, name: &str, number: f64) {
        if let Some(book) = BookField::named(name.as_bytes()) {
            self.books[book] = Book::new(book, View::Number(number).into());
        } else if let Some((_, old)) = self.numbers.iter_mut().find(|(field, _)| **field == *name) {
            *old = number;
        } else {
            self.numbers.push((name.into(), number));
        }
    }

    /// Takes a result of the reducer, whose book fields are those it was given.
    pub(super) fn set_root(&mut self, root: Handle) {
        self.root = root;
    }

    /// Takes a table that the game's code made, whose book fields could be anything. Those in `standing` become the
    /// books, and the others are set back.
    pub(super) async fn adopt(&mut self, root: Handle, standing: &[BookField]) -> Result<(), Error> {
        for &field in standing {
            let handle = root.slots().allocate();
            let value =
                root.slots().ask_value(Question::Pick { from: root.slot(), field, into: handle.slot() }).await?;
            if let View::Unstorable(_) = value.view() {
                return Err(Error::Halted(format!("the game set {} to {}", field.name(), value.view().describe())));
            }
            self.books[field] = Book::adopt(field, value, handle);
        }
        (self.root, self.links, self.numbers) = (root, None, Vec::new());
        Ok(())
    }

    /// The root with the numbers set, and these books linked.
    fn patched_root(&self, links: Vec<(BookField, Option<Slot>)>) -> Handle {
        if links.is_empty() && self.numbers.is_empty() {
            return self.root.clone();
        }
        let root = self.root.slots().allocate();
        let entries = Packed::record(self.numbers.iter().map(|(name, number)| (&**name, View::Number(*number))));
        let (from, into) = (self.root.slot(), root.slot());
        root.slots().order(Order::Patch { from, into, entries, links, in_place: false });
        root
    }

    /// Brings the host's table up to date, books and all. It stays so until another state is brought up to date.
    pub(super) fn synchronise(&mut self) -> Slot {
        if self.numbers.is_empty() && matches!(self.links, Some([None, None, None])) && self.books.are_absent() {
            return self.root.slot();
        }
        let mirrors = BookField::ALL.map(|field| self.books[field].mirror(self.root.slots()));
        let slot_of = |mirrors: &[Option<Handle>; 3], field| mirrors[field as usize].as_ref().map(Handle::slot);
        let is_stale = |&field: &BookField| {
            self.links.as_ref().is_none_or(|links| slot_of(links, field) != slot_of(&mirrors, field))
        };
        let links =
            BookField::ALL.into_iter().filter(is_stale).map(|field| (field, slot_of(&mirrors, field))).collect();
        self.root = self.patched_root(links);
        self.numbers.clear();
        self.links = Some(mirrors);
        self.root.slot()
    }

    /// Has the host make the whole state one table, to hand to a caller.
    pub async fn show(&mut self) -> Result<Shown, Error> {
        self.synchronise();
        self.books.pin_mirrors();
        self.root.slots().flush().await?;
        Ok(Shown(self.root.clone()))
    }

    async fn export(root: &Handle, form: Form) -> Result<Packed, Error> {
        root.slots().ask_value(Question::Export { slot: root.slot(), form }).await
    }

    /// The game's fields, joined with the books in the form that `pack` gives.
    fn join(&self, game: Packed, pack: impl Fn(BookField) -> Packed) -> Packed {
        let books: Vec<_> = self.books.present().map(|field| (View::from(field.name()), pack(field))).collect();
        let (View::Table(table), false) = (game.view(), books.is_empty()) else { return game };
        let parts = books.iter().map(|(_, book)| book).chain([&game]);
        let mut writer = Writer::with_capacity(parts.map(|part| part.as_bytes().len() + 16).sum());
        writer.table(table.list(), table.fields().chain(books.iter().map(|(name, book)| (*name, book.view()))));
        writer.finish()
    }

    /// A copy of the whole state. It may not be storable.
    pub async fn pack(&self) -> Result<Packed, Error> {
        Ok(self.with_books(self.pack_own().await?))
    }

    /// A copy of the game's own fields.
    pub(super) async fn pack_own(&self) -> Result<Packed, Error> {
        Self::export(&self.patched_root(Vec::new()), Form::Whole).await
    }

    fn with_books(&self, own: Packed) -> Packed {
        self.join(own, |field| self.books[field].pack())
    }

    /// The size of the state that has these `own` fields, if it can be stored.
    pub(super) fn measure_whole(&self, own: &Packed) -> Result<u64, Unstorable> {
        let size = own.view().full_measure().and_then(|measure| self.add_books(measure, own.as_table().list_len() > 0));
        // Only a walk of the whole finds the first flaw.
        size.or_else(|_| self.with_books(own.clone()).view().measure())
    }

    /// Adds the JSON of the state that has these `own` fields, and can be stored.
    pub(super) fn write(&self, own: &Packed, json: &mut JsonWriter<'_>) -> serde_json::Result<()> {
        if self.books.are_absent() {
            return json.value(own.view());
        }
        json.object(|json| {
            json.fields_except(own.as_table(), &[])?;
            let mut books = self.books.present();
            books.try_for_each(|field| json.field(field.name().into(), |json| self.books[field].write(json)))
        })
    }

    /// The state's exact size, if it can be stored. Only tables that were not measured before are looked at.
    pub async fn measure(&self) -> Result<Result<u64, Unstorable>, Error> {
        if let Some(size) = self.size {
            return Ok(Ok(size.bytes));
        }
        let root = self.patched_root(Vec::new());
        let number = root.number_outline();
        Ok(match self.measure_from(&root, number, Self::export(&root, Form::Outline).await?) {
            // A token may overstate its table's height.
            Err(Unstorable { flaw: Flaw::TooDeep, .. }) => Box::pin(self.pack()).await?.view().measure(),
            other => other.map(|size| size.bytes),
        })
    }

    /// Takes the size from an outline that came with the op that made this state.
    pub(super) fn measure_with(&mut self, outline: Packed) {
        self.size = self.measure_from(&self.root, self.root.number_outline(), outline).ok();
    }

    fn measure_from(&self, root: &Handle, number: u32, outline: Packed) -> Result<Size, Unstorable> {
        let game = measure_outline(outline.view())?;
        let bytes = self.add_books(game.measure, game.is_list)?;
        root.remember(number, game.tokens);
        Ok(Size { bytes, token: (!game.is_list).then(|| game.measure.token()) })
    }

    /// The size of the state whose own fields have this measure.
    fn add_books(&self, own: Measure, is_list: bool) -> Result<u64, Unstorable> {
        if is_list && !self.books.are_absent() {
            return Err(Unstorable { path: Vec::new(), flaw: Flaw::MixedKeys });
        }
        let add = |whole: Measure, field: BookField| {
            Ok(whole.edited(Measure::default(), self.books[field].measure_as_field()?))
        };
        self.books.present().try_fold(own, add).map(|whole| whole.bytes)
    }

    /// This state, cut down to the parts that may differ in `other`, a state of the same game.
    pub(crate) async fn unlike(&self, other: &Self) -> Result<Packed, Error> {
        let other_root = other.patched_root(Vec::new());
        let game = Self::export(&self.patched_root(Vec::new()), Form::Unlike(other_root.slot())).await?;
        Ok(self.join(game, |field| self.books[field].unlike(&other.books[field])))
    }
}
