//! One book: what was stored, and the changes since.

use alloc::rc::Rc;
use alloc::vec::Vec;

use rpds::RedBlackTreeSet;

use super::BookField;
use super::base::{Base, Tally};
use super::changes::{Change, Changes, Place};
use super::schedule::Deadline;
use crate::value::{JsonWriter, Measure, Packed, Unstorable, View, Writer, table_bytes};

/// One of a state's books. It is usually a table, but a record may hold anything in its place.
#[derive(Clone)]
pub struct Book {
    field: BookField,
    /// `None` when the field is absent.
    pub(super) contents: Option<Rc<Contents>>,
}

#[derive(Clone)]
pub(super) struct Contents {
    pub base: Rc<Base>,
    pub changes: Changes,
    changes_by_deadline: Timetable,
    len: usize,
    /// The tally's difference from the base's.
    growth: Tally,
    /// How many of the base's soonest entries are known to be changed or gone.
    passed: usize,
}

/// When the changed entries are due. Few ever are, so they are not sorted until one may be.
#[derive(Clone)]
enum Timetable {
    NoneBefore(f64),
    Sorted(RedBlackTreeSet<(Deadline, Packed)>),
}

/// What a book has for one key.
struct Found<'a> {
    entry: View<'a>,
    /// Where a change to it would go.
    place: Place,
    /// The offset of the key among the stored entries.
    stored: Option<u32>,
}

impl Contents {
    fn new(value: Packed) -> Rc<Self> {
        let base = Rc::new(Base::new(value));
        let (changes, growth, passed) = Default::default();
        let changes_by_deadline = Timetable::NoneBefore(f64::INFINITY);
        Rc::new(Self { len: base.table().field_count(), base, changes, changes_by_deadline, growth, passed })
    }

    fn is_changed(&self, key: View<'_>) -> bool {
        self.changes.find(self.base.hash(key), key).1.is_some()
    }

    fn find(&self, key: View<'_>) -> Found<'_> {
        let hash = self.base.hash(key);
        match self.changes.find(hash, key) {
            (place, Some(change)) => Found { entry: change.entry(), place, stored: change.stored },
            (place, None) => {
                let stored = self.base.offset(hash, key);
                Found { entry: stored.map(|offset| self.base.table().field_at(offset).1).into(), place, stored }
            }
        }
    }

    /// The offsets of the stored entries that are changed or gone, in order, and the entries that were set, by age.
    fn differences(&self) -> (Vec<u32>, impl Iterator<Item = (View<'_>, View<'_>)>) {
        let changes = self.changes.by_age();
        let mut overridden: Vec<_> = changes.iter().filter_map(|change| change.stored).collect();
        overridden.sort_unstable();
        let set =
            changes.into_iter().filter_map(|Change { key, entry, .. }| Some((key.view(), entry.as_ref()?.view())));
        (overridden, set)
    }

    fn changes_due_before(&mut self, field: BookField, time: f64) -> impl Iterator<Item = Packed> {
        if matches!(self.changes_by_deadline, Timetable::NoneBefore(soonest) if soonest < time) {
            let dated = self.changes.iter().filter_map(|Change { key, entry, .. }| {
                Some((Deadline::of(field, key.view(), entry.as_ref()?.view())?, key.clone()))
            });
            self.changes_by_deadline = Timetable::Sorted(dated.collect());
        }
        let sorted = if let Timetable::Sorted(sorted) = &self.changes_by_deadline { Some(sorted) } else { None };
        sorted.into_iter().flatten().take_while(move |(at, _)| at.0 < time).map(|(_, key)| key.clone())
    }
}

impl Book {
    pub(crate) fn absent(field: BookField) -> Self {
        Self { field, contents: None }
    }

    pub(crate) fn new(field: BookField, value: Packed) -> Self {
        Self { field, contents: (!value.view().is_nil()).then(|| Contents::new(value)) }
    }

    /// What the field holds, with any table as the empty one.
    pub fn shape(&self) -> View<'_> {
        match self.contents.as_ref().map_or(View::Nil, |contents| contents.base.value.view()) {
            View::Table(_) => View::EMPTY_TABLE,
            other => other,
        }
    }

    /// Whether the field holds a table.
    pub fn is_table(&self) -> bool {
        self.shape().as_table().is_some()
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.contents.as_ref().map_or(0, |contents| contents.len)
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entry at `key`.
    pub fn get(&self, key: View<'_>) -> View<'_> {
        self.contents.as_ref().map_or(View::Nil, |contents| contents.find(key).entry)
    }

    /// Every key and entry: those left as stored in their order, then the others in the order they were set.
    pub fn entries(&self) -> impl Iterator<Item = (View<'_>, View<'_>)> {
        self.contents.iter().flat_map(|contents| {
            let (overridden, set) = contents.differences();
            let mut overridden = overridden.into_iter().peekable();
            let stored = contents.base.table().located_fields();
            let kept = stored.filter(move |(offset, ..)| overridden.next_if_eq(offset).is_none());
            kept.map(|(_, key, entry)| (key, entry)).chain(set)
        })
    }

    /// Sets the entry at `key`, or with `None` removes it. Anything but a table is first replaced by an empty one, and
    /// the field goes with its last entry.
    pub(crate) fn set(&mut self, key: Packed, entry: Option<Packed>) {
        if !self.is_table() {
            self.contents = None;
        }
        let contents = Rc::make_mut(self.contents.get_or_insert_with(|| Contents::new(View::EMPTY_TABLE.into())));
        let Found { entry: old, place, stored } = contents.find(key.view());
        if let Some(old) = (!old.is_nil()).then(|| Packed::from(old)) {
            contents.len -= 1;
            contents.growth.count(-1, key.view(), old.view());
            if let Timetable::Sorted(sorted) = &mut contents.changes_by_deadline
                && let Some(deadline) = Deadline::of(self.field, key.view(), old.view())
            {
                sorted.remove_mut(&(deadline, key.clone()));
            }
        }
        if let Some(new) = &entry {
            contents.len += 1;
            contents.growth.count(1, key.view(), new.view());
            if let Some(deadline) = Deadline::of(self.field, key.view(), new.view()) {
                match &mut contents.changes_by_deadline {
                    Timetable::NoneBefore(soonest) => *soonest = soonest.min(deadline.0),
                    Timetable::Sorted(sorted) => sorted.insert_mut((deadline, key.clone())),
                }
            }
        }
        contents.changes.put(place, Change { key, entry, stored });
        if contents.len == 0 {
            self.contents = None;
        }
    }

    /// The keys of the entries whose deadline is before `time`.
    pub(crate) fn due_before(&mut self, time: f64) -> Vec<Packed> {
        let Some(contents) = self.contents.as_mut().map(Rc::make_mut) else { return Vec::new() };
        let mut due = Vec::new();
        let base = contents.base.clone();
        for key in (contents.passed..).map_while(|rank| base.due(self.field, rank, time)) {
            if !contents.is_changed(key) {
                due.push(key.into());
            } else if due.is_empty() {
                contents.passed += 1;
            }
        }
        due.extend(contents.changes_due_before(self.field, time));
        due
    }

    /// The field's value.
    pub fn pack(&self) -> Packed {
        let Some(contents) = &self.contents else { return View::Nil.into() };
        if self.is_table() && self.entries_are_a_list() {
            let positions = (1..=self.len()).map(|position| self.get(View::Number(position as f64)));
            return Packed::table(positions, []);
        }
        if contents.changes.trail.is_empty() {
            return contents.base.value.clone();
        }
        let set_count_max = contents.changes.trail.len().min(contents.len);
        let mut writer = Writer::with_capacity(contents.base.value.as_bytes().len() + 128 * set_count_max);
        let (table, (overridden, set)) = (writer.open_table(), contents.differences());
        writer.fields_except(contents.base.table(), &overridden);
        for (key, entry) in set {
            writer.value(key);
            writer.value(entry);
        }
        writer.close_table(table, 0, contents.len);
        writer.finish()
    }

    /// Adds the JSON of the field's value, without a copy of a table being packed for it.
    pub(crate) fn write(&self, json: &mut JsonWriter<'_>) -> serde_json::Result<()> {
        let Some(contents) = self.contents.as_ref().filter(|_| !self.entries_are_a_list()) else {
            return json.value(self.pack().view());
        };
        let (overridden, mut set) = contents.differences();
        json.object(|json| {
            json.fields_except(contents.base.table(), &overridden)?;
            set.try_for_each(|(key, entry)| json.field(key, |json| json.value(entry)))
        })
    }

    fn entries_are_a_list(&self) -> bool {
        (1..=self.len()).all(|position| !self.get(View::Number(position as f64)).is_nil())
    }

    /// The measure of a table that has just this field. Only the changes are looked at, unless an entry is irregular.
    pub(crate) fn measure_as_field(&self) -> Result<Measure, Unstorable> {
        let name = self.field.name();
        let tallied = self.contents.as_ref().filter(|_| self.is_table()).and_then(|contents| {
            let (stored, growth) = (contents.base.tally(), contents.growth);
            let bytes = table_bytes(contents.len, (stored.bytes + growth.bytes) as u64);
            (stored.irregular + growth.irregular == 0).then_some(bytes)
        });
        match tallied {
            // The tally has already checked each entry's depth.
            Some(bytes) => Ok(Measure::of_field(name, Measure { bytes, height: 1 })),
            None => Packed::record([(name, self.pack().view())]).view().full_measure(),
        }
    }
}
