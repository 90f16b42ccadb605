use std::cell::Cell;
use std::rc::Rc;

use futures_util::FutureExt;
use host_harness::Game;
use host_harness::check::{Observation, compare};
use host_harness::luau::{self, Sandbox};
use ledger_core::fold::{self, Guards};
use ledger_core::record::Record;
use ledger_core::value::number::{self, NumberText};
use ledger_core::value::{Packed, Table, Value, View};
use ledger_core::world::reducer::{Batch, Halt, ImmediateReducer, Reply};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

use crate::{folders, game, record};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(406), failure_persistence: None, ..Config::default() }
}

pub fn finite() -> impl Strategy<Value = f64> {
    prop_oneof![
        any::<u64>().prop_map(f64::from_bits).prop_filter("finite", |number| number.is_finite()),
        (any::<i64>(), 0..64, -8..22)
            .prop_map(|(digits, shift, exponent)| format!("{}e{exponent}", digits >> shift).parse().unwrap()),
    ]
}

pub fn storable() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        any::<bool>().prop_map(Value::from),
        finite().prop_map(Value::from),
        vec(any::<char>(), 0..40).prop_map(|letters| String::from_iter(letters).into()),
        vec(any::<u8>(), 0..20).prop_map(|bytes| Value::Buffer(bytes.into())),
    ];
    scalar.prop_recursive(4, 60, 18, |inner| {
        let fields = btree_map("[amt\"é]{0,3}", inner.clone(), 0..18);
        prop_oneof![vec(inner, 0..18).prop_map(Value::from), fields.prop_map(|fields| Table::from_iter(fields).into())]
    })
}

/// Any op, good or bad, on few enough names and times that they meet.
fn op() -> impl Strategy<Value = Json> {
    const KINDS: [&str; 20] = [
        "Set",
        "Set",
        "Set",
        "Alias",
        "Count",
        "Refuse",
        "__TransferReserve",
        "__TransferDeliver",
        "__TransferSettle",
        "__TransferExpire",
        "__TransferPrune",
        "__Book",
        "__Book",
        "__Take",
        "__Hand",
        "__Unhand",
        "__Free",
        "__Given",
        "__Bump",
        "__Reset",
    ];
    let name = || prop_oneof![20 => "[a-d]".prop_map(Json::from), 1 => Just(json!(1)), 1 => Just(json!(""))];
    let time = prop::sample::select(vec![0.0, 1000.5, 2000.0, 2_592_001.0, 6e6]);
    let parts =
        (prop::sample::select(&KINDS[..]), name(), prop::option::weighted(0.2, name()), time, -1..6, storable());
    parts.prop_map(|(kind, id, once, at, amount, value)| {
        json!({
            "Kind": kind, "Tid": id, "Rid": id, "Once": once, "At": at, "OnceAt": at, "Amount": f64::from(amount) / 2.0,
            "Field": kind.starts_with("__B").then_some("Stock").or((kind == "__Given").then_some("Gold")),
            "Value": value.pack().view(), "State": {},
        })
    })
}

fn log() -> impl Strategy<Value = String> {
    let snapshot =
        json!({"_Received": {"o:a": 0, "b": "1000#x"}, "_Booked": {"d": {"Field": "Stock", "Amount": 2, "At": 0}}});
    (vec(op(), 0..30), any::<bool>())
        .prop_map(move |(ops, stored)| record(if stored { snapshot.clone() } else { Json::Null }, ops.into()))
}

const REDUCER: &str = "
    if op.Kind == 'Set' then
        new.Bag = table.clone(state.Bag or {})
        new.Bag[tostring(op.Tid)] = op.Value
    elseif op.Kind == 'Alias' then
        new.Twins = { state.Bag or false, state._Received or false }
    elseif op.Kind == 'Count' then
        new.Shown = { table.clone(state._Received or {}), table.clone(state._Held or {}), table.clone(state._Booked or {}) }
    else
        return nil
    end";

/// The core without a machine, so that a test can hold states and branch from them.
pub fn core_game(game: &Game) -> fold::Game {
    struct Borrowed(Rc<dyn ImmediateReducer>);
    impl ImmediateReducer for Borrowed {
        fn serve_now(&self, batch: Batch) -> Result<Reply, Halt> {
            self.0.serve_now(batch)
        }
    }
    fold::Game::new(game.definition().clone(), Rc::new(Borrowed(game.open_reducer().unwrap()))).unwrap()
}

pub fn now<T>(future: impl Future<Output = Result<T, host_harness::Error>>) -> T {
    future.now_or_never().unwrap().unwrap()
}

#[test]
fn a_value_survives_json_postcard_and_the_vm() {
    let sandbox = Sandbox::new(|_| Ok(())).unwrap();
    proptest!(seeded(400), |(value in storable())| {
        let packed = value.pack();
        let through_json = Packed::from_json(&packed.to_json().unwrap()).unwrap();
        let through_postcard = postcard::from_bytes(&postcard::to_vec(&packed).unwrap()).unwrap();
        let through_vm = luau::to_packed(sandbox.lua(), &luau::from_packed(sandbox.lua(), packed.view(), true).unwrap()).unwrap();
        for copy in [through_json, through_postcard, through_vm] {
            prop_assert_eq!(&Value::from(&copy), &value);
            prop_assert_eq!(copy.view().measure(), Ok(packed.view().size()));
        }
    });
}

#[test]
fn json_with_repeated_keys_and_nulls_reads_as_its_last_values() {
    proptest!(seeded(500), |(members in vec(("[a-h]{1,2}", prop::option::of(0..9)), 0..24))| {
        let text: Vec<_> = members.iter().map(|(key, value)| format!("\"{key}\":{}", json!(value))).collect();
        let expected = Table::from_iter(members.iter().map(|(key, value)| (key, value.map_or(Value::Nil, Value::from))));
        prop_assert_eq!(Value::from_json(&format!("{{{}}}", text.join(","))).unwrap(), expected.into());
    });
}

#[test]
fn any_bytes_can_be_read_as_a_packed_value() {
    proptest!(seeded(2000), |(value in storable(), damage in vec((any::<prop::sample::Index>(), 0..10u8), 1..4))| {
        let mut bytes = value.pack().as_bytes().to_vec();
        damage.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        let packed = Packed::from_bytes(bytes.into());
        prop_assert!(packed.view().measure().is_err() || packed.to_json().is_ok());
    });
}

#[test]
fn numbers_go_to_text_and_back_as_they_do_in_luau() {
    let sandbox = Sandbox::new(|_| Ok(())).unwrap();
    let [tostring, tonumber] =
        ["tostring", "tonumber"].map(|name| sandbox.lua().globals().get::<mlua::Function>(name).unwrap());
    proptest!(seeded(20_000), |(number in finite())| {
        let luau_text: String = tostring.call(mlua::Value::Number(number)).unwrap();
        prop_assert_eq!(NumberText::of(number).to_string(), luau_text);
    });
    proptest!(seeded(20_000), |(text in "[ \t]?[+-]?(0[xX]|inf|nan|NaN\\(a\\))?[0-9a-f]{0,18}\\.?[0-9]{0,2}([eEpP][+-]?[0-9]{0,3})?[ \n\x00]?")| {
        let theirs = tonumber.call::<Option<f64>>(text.as_str()).unwrap().map(|number| number + 0.0);
        prop_assert_eq!(format!("{:?}", number::parse(text.as_bytes()).map(|number| number + 0.0)), format!("{theirs:?}"));
    });
}

#[test]
fn the_size_kept_op_by_op_is_that_of_a_full_measure() {
    let game = core_game(&game(REDUCER));
    proptest!(seeded(150), |(text in log())| {
        let record = Record::parse(&text).unwrap();
        let mut folded = now(game.start(&record));
        for op in record.ops.chunks(1) {
            now(game.run(&mut folded, op));
            prop_assert_eq!(now(folded.state.measure()).ok(), now(folded.state.pack()).view().measure().ok());
        }
    });
}

#[test]
fn the_size_kept_by_edits_is_that_of_a_full_measure() {
    let game = core_game(&luau::game_from_source("reshaping.luau", include_str!("reshaping.luau")).unwrap());
    let kinds = "Set|Set|Name|Append|Clear|Shift|Empty|Rebuild|Fill|Sink|Lift|Alias|Spoil|Keep";
    let op = (kinds, vec(0..40, 0..4), 0..40, storable(), prop::option::weighted(0.1, "[a-z]{3}")).prop_map(
        |(kind, path, pick, value, once)| json!({"Kind": kind, "Path": path, "Pick": pick, "Value": value.pack().view(), "Once": once}),
    );
    let sizes = Cell::new([0; 2]);
    proptest!(seeded(150), |(start in btree_map("[a-e]", storable(), 1..5), ops in vec(op, 40))| {
        let record = Record::parse(&record(json!(Value::from(Table::from_iter(start)).pack().view()), ops.into())).unwrap();
        let mut state = now(game.start(&record)).state;
        for op in &record.ops {
            let Ok(after) = now(game.try_op(&state, op)) else { continue };
            let size = now(after.measure()).ok();
            prop_assert_eq!(size, now(after.pack()).view().measure().ok(), "after {:?}", op.fields());
            sizes.update(|[storable, not]| if size.is_some() { [storable + 1, not] } else { [storable, not + 1] });
            // As a session does, it goes on from the last state that could be stored.
            if size.is_some_and(|bytes| bytes < 20_000) {
                state = after;
            }
        }
    });
    assert!(sizes.get().iter().all(|count| *count > 500), "both outcomes should be common: {:?}", sizes.get());
}

#[test]
fn a_table_that_lost_its_deepest_entry_may_be_moved_deeper() {
    let game = core_game(&luau::game_from_source("reshaping.luau", include_str!("reshaping.luau")).unwrap());
    let deep = (0..50).fold(json!(1), |below, _| json!([below]));
    let ops = ["Keep", "Clear", "Sink"].map(|kind| json!({"Kind": kind, "Path": [0], "Pick": 0}));
    let record = Record::parse(&record(json!({"Tree": {"Deep": deep, "Flat": 1}}), ops.into())).unwrap();
    let start = now(game.start(&record)).state;
    let state = record.ops.iter().fold(start, |state, op| now(game.try_op(&state, op)).unwrap());
    assert_eq!(now(state.measure()), Ok(now(state.pack()).view().size()));
}

#[test]
fn compacting_from_a_finished_fold_gives_what_compacting_afresh_does() {
    let scribbling = "if op.Blob then new.Blob = op.Blob end if new.Blob then buffer.fill(new.Blob, 0, buffer.readu8(new.Blob, 0) + 1) end
        op.Id ..= op.Suffix or ''
        if op.Kind == 'Refuse' then return nil end";
    let game = core_game(&game(scribbling));
    let ops = [
        json!({"Kind": "Go"}),
        json!({"Kind": "Go", "Suffix": "!"}),
        json!({"Kind": "Refuse"}),
        json!({"Kind": "__Bump", "Field": "Gold", "Amount": 1}),
    ];
    let op = || prop::sample::select(ops.to_vec());
    proptest!(seeded(300), |(log in vec(op(), 1..4), trial in prop::option::of(op()))| {
        let snapshot = json!({"Blob": View::Buffer(&[0])});
        let stored = Record::parse(&record(snapshot, log.into())).unwrap();
        let state = now(game.fold(&stored)).state;
        for trial in Record::parse(&record(json!(null), Json::from_iter(trial))).unwrap().ops {
            drop(now(game.try_op(&state, &trial)));
        }
        prop_assert_eq!(now(game.compact_with(&stored, Some(&state), Guards::On)), now(game.compact(&stored, Guards::On)));
    });
}

#[test]
fn a_string_is_as_big_as_its_json() {
    proptest!(seeded(5000), |(text in "[a-z !#]{0,18}[ -~\x00-\x1f\x7fé]?[a-z\\[\\]]{0,9}")| {
        prop_assert_eq!(View::from(&*text).measure(), Ok(json!(text).to_string().len() as u64));
    });
}

#[test]
fn the_reducer_sees_the_books_of_whichever_state_it_is_given() {
    let game = core_game(&game(REDUCER));
    let count = Record::parse(&record(json!(null), json!([{"Kind": "Count"}]))).unwrap().ops.remove(0);
    proptest!(seeded(150), |(text in log(), parents in vec(any::<prop::sample::Index>(), 30))| {
        let record = Record::parse(&text).unwrap();
        let mut states = vec![now(game.start(&record)).state];
        for (op, parent) in record.ops.iter().zip(parents) {
            states.extend(now(game.try_op(parent.get(&states), op)));
            let counted = now(game.try_op(parent.get(&states), &count)).unwrap();
            let state = now(counted.pack());
            let books = state.view().get_all(["_Received", "_Held", "_Booked"]).map(|book| if book.is_nil() { View::EMPTY_TABLE } else { book });
            prop_assert_eq!(ledger_core::value::diff(state.view().get("Shown"), Packed::table(books, []).view()), []);
        }
    });
}

#[test]
fn named_ops_and_deliveries_sent_together_do_what_they_do_one_at_a_time() {
    let game = core_game(&game(
        "new.Saw = table.clone(state.Saw or {})
        table.insert(new.Saw, if op.Kind == 'Alias' then state._Received or {} else table.clone(state._Received or {}))
        new.Gold = if op.Kind == 'Spoil' then op.Gold else state.Gold
        new.Balances = `{state.Balances} {state.Gold}`
        if op.Kind == 'Drop' then new._Received = nil end
        if op.Kind == 'Rename' then op.Once = 'z' end
        if op.Kind == 'Refuse' then return nil end",
    ));
    let name = || prop::option::weighted(0.6, "[a-p]|[a-p]|[a-p]|[a-p]{0,2}");
    let time = || prop_oneof![12 => Just(10.0), 2 => Just(2_592_005.0), 1 => Just(6e6)];
    let op =
        ("Go|Go|Go|Go|Go|Go|Alias|Drop|Rename|Refuse|Spoil", name(), prop::option::weighted(0.1, "[a-c]?"), time());
    let number = || {
        let odd = prop::sample::select(vec![json!(null), json!(false), json!("7"), json!("x")]);
        // Sums of these depend on their order.
        prop_oneof![3 => prop::sample::select(vec![json!(0.1), json!(0.7), json!(-3), json!(1e16)]), 1 => odd]
    };
    let op = (op, number()).prop_map(|((kind, once, sticky, at), gold)| {
        json!({"Kind": kind, "Once": once, "TxSticky": sticky, "OnceAt": at, "TxAt": at, "Gold": gold})
    });
    let rare = |text| prop::option::weighted(0.05, text);
    let delivery = ("[a-z]|[a-z]|[a-z]{0,2}", number(), time(), rare("[a-c]"), rare("t")).prop_map(|(id, amount, at, once, tx)| {
        json!({"Kind": "__TransferDeliver", "Tid": id, "Amount": amount, "At": at, "Print": "p", "Once": once, "Tx": tx})
    });
    let op = prop_oneof![3 => op, 2 => delivery];
    let names = prop::sample::select(vec![json!(null), json!("odd"), json!({"o:a": 0}), json!({"o:a": 0, "b": true})]);
    proptest!(seeded(1500), |(names in names, ops in vec(op, 1..25))| {
        let record = Record::parse(&record(json!({"_Received": names}), ops.into())).unwrap();
        let (mut together, mut singly) = (now(game.start(&record)), now(game.start(&record)));
        let start = together.state.clone();
        now(game.run(&mut together, &record.ops));
        record.ops.chunks(1).for_each(|op| now(game.run(&mut singly, op)));
        prop_assert_eq!(&together.verdicts, &singly.verdicts);
        prop_assert_eq!(Value::from(&now(together.state.pack())), Value::from(&now(singly.state.pack())));
        // The mirror that was lent is still right for the states before and after.
        let look = ledger_core::record::Op::new(Packed::record([("Id", "look".into()), ("Kind", "Go".into())])).unwrap();
        for state in [start, together.state] {
            let after = Value::from(&now(now(game.try_op(&state, &look)).unwrap_or(state).pack()));
            if let (Value::Table(saw), Value::Table(_)) = (&after["Saw"], &after["_Received"]) {
                prop_assert_eq!(saw.list().last(), Some(&after["_Received"]));
            }
        }
    });
}

#[test]
fn names_that_an_op_kept_stay_as_they_were_when_its_own_name_sweeps_them_all() {
    let game = core_game(&game("if op.Kind == 'Alias' then new.Kept = state._Received end"));
    let ops = json!([
        {"Kind": "Alias", "Once": "late", "OnceAt": 6e6},
        {"Kind": "Go", "Once": "b", "OnceAt": 10},
        {"Kind": "Go"},
    ]);
    let record = Record::parse(&record(json!({"_Received": {"o:a": 0}}), ops)).unwrap();
    let mut sibling = now(game.start(&record));
    let kept = now(game.try_op(&sibling.state, &record.ops[0])).unwrap();
    now(game.run(&mut sibling, &record.ops[1..]));
    assert_eq!(json!(now(kept.pack()).view().get("Kept")), json!({"o:a": 0}));
}

#[test]
fn the_engines_agree_on_random_logs() {
    let [native, wasm] = folders(&game(REDUCER));
    let applied = Cell::new(0);
    proptest!(seeded(150), |(text in log())| {
        let reference = Observation::of(&native, &text);
        applied.set(applied.get() + reference.as_ref().unwrap().explanation.ops.iter().filter(|op| op.verdict.is_applied()).count());
        prop_assert_eq!(compare(&reference, &Observation::of(&wasm, &text)), None);
    });
    assert!(applied.get() > 500, "the logs should do something, and only {} ops applied", applied.get());
}
