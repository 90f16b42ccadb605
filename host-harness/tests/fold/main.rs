//! Records, folds and compactions, on both engines.

mod books;
mod guards;
mod json;
mod properties;
mod vectors;
mod wide_books;

use host_harness::{Engine, Folder, Game, luau};
use serde_json::{Value as Json, json};

fn engines() -> [Engine; 2] {
    [Engine::native(), Engine::wasm().unwrap()]
}

/// A game with 100 Gold and 10 Stock, whose reducer has this body and starts with `new`, a clone of `state`.
fn game(body: &str) -> Game {
    let source = format!(
        "return {{ Name = 'Test', Balance = 'Gold', Default = {{ Gold = 100, Stock = 10 }}, Reducer = function(state, op)
            local new = table.clone(state)
            {body}
            return new
        end }}"
    );
    luau::game_from_source("test.luau", &source).unwrap()
}

fn folders(game: &Game) -> [Folder; 2] {
    engines().map(|engine| Folder::new(&engine, game).unwrap())
}

/// The text of a record. Each op is given an id.
fn record(snapshot: Json, mut ops: Json) -> String {
    for (position, op) in ops.as_array_mut().unwrap().iter_mut().enumerate() {
        op["Id"] = format!("test:{position}").into();
    }
    json!({"Envelope": 1, "Snapshot": snapshot, "Ops": ops, "Seen": []}).to_string()
}

/// The state that both engines fold `record` to, with every op applied.
fn state(game: &Game, record: &str) -> Json {
    let [native, wasm] = folders(game).map(|folder| {
        let folded = folder.fold(record).unwrap();
        assert_eq!(folded.warnings, []);
        json!(folded.state().unwrap().view())
    });
    assert_eq!(native, wasm);
    native
}
