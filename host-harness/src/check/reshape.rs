//! The same game on tables with more room, which changes the order in which Luau iterates them and nothing else.

use std::rc::Rc;

use ledger_core::Error;
use ledger_core::value::{Packed, View, Writer};
use ledger_core::world::reducer::{Batch, Halt, ImmediateReducer, Order, Question, Reply};

use crate::Game;

/// Each doubling of a table's room puts any two keys the other way round about one time in four.
const FACTORS: [usize; 6] = [2, 4, 8, 16, 32, 64];

/// A value is given less room once its packed bytes times the factor pass this.
const ROOM_MAX: usize = 8 << 20;

/// The most fields that a table is given room for, since a reducer copies all of that room on each op. The first two
/// factors may go further, so that wide tables are tried too.
fn table_room_max(factor: usize) -> usize {
    if factor <= FACTORS[1] { 1 << 17 } else { 1 << 14 }
}

pub fn variants(game: &Game) -> Result<Vec<Game>, Error> {
    let variant = |factor| {
        let original = game.clone();
        Game::new(game.definition().clone(), move || Ok(Rc::new(Reshaped { host: original.open_reducer()?, factor })))
    };
    FACTORS.into_iter().map(variant).collect()
}

struct Reshaped {
    host: Rc<dyn ImmediateReducer>,
    factor: usize,
}

impl Reshaped {
    fn reshape(&self, value: &mut Packed) {
        let mut writer = Writer::with_capacity(value.as_bytes().len());
        write(value.view(), self.factor.min(ROOM_MAX / value.as_bytes().len().max(1)).max(1), &mut writer);
        *value = writer.finish();
    }
}

/// A host reads a table's fields until its bytes end, and takes the count only as the room to make.
fn write(value: View<'_>, factor: usize, writer: &mut Writer) {
    let View::Table(table) = value else { return writer.value(value) };
    let open = writer.open_table();
    table.list().for_each(|item| write(item, factor, writer));
    let (mut fields, mut room) =
        (Vec::from_iter(table.fields()), factor * if table.is_empty() { 2 } else { table.field_count() });
    if room > table_room_max(factor) {
        // Keys that collide then take one another's places.
        fields.reverse();
        room = fields.len();
    }
    for (key, value) in fields {
        writer.value(key);
        write(value, factor, writer);
    }
    writer.close_table(open, table.list_len(), room);
}

impl ImmediateReducer for Reshaped {
    fn serve_now(&self, mut batch: Batch) -> Result<Reply, Halt> {
        for order in &mut batch.orders {
            if let Order::Load { value, .. } = order {
                self.reshape(value);
            }
        }
        if let Question::Reduce { ops: value, .. } | Question::Fill { entries: value, .. } = &mut batch.question {
            self.reshape(value);
        }
        self.host.serve_now(batch)
    }
}
