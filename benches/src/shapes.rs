//! Records of unusual shapes, for `workloads/games/shapes.luau`.

use ledger_core::value::View;
use serde_json::{Value as Json, json};

/// The calls of `Apply`, and of `Edit`, that are timed from one start at a stored record.
pub const ROUNDS: [(&str, u64); 2] = [("Apply", 100), ("Edit", 4)];

const NOW: usize = crate::workloads::NOW as usize;

fn list(count: usize, item: impl Fn(usize) -> Json) -> Json {
    (0..count).map(item).collect()
}

fn map(count: usize, entry: impl Fn(usize) -> (String, Json)) -> Json {
    Json::Object((0..count).map(entry).collect())
}

/// Bytes that do not repeat.
fn noise(seed: usize, count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

fn prose(seed: usize, words: usize) -> String {
    const WORDS: [&str; 8] = ["the ", "lantern ", "\"burns\" ", "low\n", "in ", "Zoë's ", "cellar ", "夜 "];
    noise(seed, words).into_iter().map(|byte| WORDS[usize::from(byte) % WORDS.len()]).collect()
}

/// Each shape's name, snapshot and ops.
fn shapes(scale: usize) -> [(&'static str, Json, Json); 8] {
    let (ops, entries) = (256 * scale, 3000 * scale);
    let names = map(entries, |index| (format!("o:reward/{index}"), json!(NOW - index)));
    let seats =
        map(entries, |index| (format!("seat{index}"), json!({"Field": "Gold", "Amount": 1, "At": NOW + index})));
    let tree = (0..60).fold(json!({"Count": 0}), |next, level| json!({"Level": level, "Next": next}));
    let claim =
        |op| json!({"Kind": "Claim", "After": format!("reward/{op}"), "Once": format!("claim/{op}"), "OnceAt": NOW});
    // Each new booking sends back one that has lapsed.
    let book =
        |op| json!({"Kind": "__Book", "Rid": format!("new{op}"), "Field": "Gold", "Amount": 1, "At": NOW + 1501 + op});
    let earn = json!({"Kind": "Earn", "Amount": 3});
    [
        (
            "wide",
            json!({"Scores": map(20_000, |index| (format!("{}", 1_000_003 * index), json!(index)))}),
            list(ops, |op| json!({"Kind": "Score", "Player": format!("{}", 77_000_231 * op), "Points": 5})),
        ),
        (
            "deep",
            json!({"Trees": list(40, |_| tree.clone())}),
            list(ops, |op| json!({"Kind": "Grow", "Tree": op % 40 + 1})),
        ),
        (
            "strings",
            json!({"Pages": list(60, |page| json!(prose(page, 3000)))}),
            list(ops, |op| json!({"Kind": "Write", "Page": op % 60 + 1, "Text": prose(op, 80)})),
        ),
        (
            "buffers",
            json!({"Chunks": list(30, |chunk| json!(View::Buffer(&noise(chunk, 32_768))))}),
            list(ops, |op| json!({"Kind": "Dig", "Chunk": op % 30 + 1, "Cell": op})),
        ),
        ("reads-books", json!({"_Received": names}), list(ops, claim)),
        (
            "copies-all",
            json!({"Shelves": list(150, |shelf| json!({"Item": format!("item{shelf}"), "Count": 0}))}),
            list(ops, |op| json!({"Kind": "Stock", "Shelf": op % 150 + 1})),
        ),
        ("drops-books", json!({"_Received": {"o:welcome": NOW}}), list(ops, |_| earn.clone())),
        (
            "lapsing",
            json!({"Gold": 5, "_Booked": seats}),
            list(ops, |op| if op % 2 == 0 { book(op) } else { earn.clone() }),
        ),
    ]
}

/// Each shape's name and record. The `scale` multiplies the 256 ops, and the entries of Ledger's books.
pub fn records(scale: usize) -> [(&'static str, Json); 8] {
    shapes(scale).map(|(name, snapshot, mut ops)| {
        for (count, op) in ops.as_array_mut().into_iter().flatten().enumerate() {
            op["Id"] = format!("5f0c2a9be1d34c77:{count}").into();
        }
        (name, json!({"Envelope": 1, "Snapshot": snapshot, "Ops": ops, "Seen": []}))
    })
}

/// The name and record of each shape whose first op can be made again and again, and that op without its id. The other
/// shapes' ops have names, or are Ledger's own.
pub fn repeatable() -> impl Iterator<Item = (&'static str, String, Json)> {
    records(1).into_iter().filter_map(|(name, record)| {
        let mut op = record["Ops"][0].as_object()?.clone();
        op.remove("Id");
        (!op.contains_key("Once") && !op.contains_key("Rid")).then(|| (name, record.to_string(), op.into()))
    })
}
