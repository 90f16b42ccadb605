//! Values, times, changes and ops, in the words and the JSON that every command uses for them.

use ledger_core::fold::Verdict;
use ledger_core::value::{Change, Packed, Value, View};
use serde_json::{Value as Json, json};

/// A value as JSON, cut short to fit in a line.
pub fn brief(value: View<'_>) -> String {
    const CHARACTERS_MAX: usize = 100;
    let text = match value {
        View::Nil => "nothing".into(),
        View::Unstorable(_) => format!("<{}>", value.describe()),
        _ => Value::from(value).to_string(),
    };
    text.char_indices().nth(CHARACTERS_MAX).map_or_else(|| text.clone(), |(end, _)| format!("{}...", &text[..end]))
}

/// One line that says what changed.
pub fn describe_change(change: &Change) -> String {
    format!("{}: {} -> {}", change.path.join("."), brief(change.before.view()), brief(change.after.view()))
}

/// Seconds since 1970 as a date and time in UTC.
pub fn describe_time(seconds: f64) -> String {
    let time = jiff::Timestamp::from_second(seconds as i64).ok().filter(|_| seconds.is_finite());
    time.map_or_else(|| Value::Number(seconds).to_string(), |time| time.to_string())
}

/// Each change as `{"path", "before", "after"}`.
pub fn changes_json(changes: &[Change]) -> Json {
    let side = |value: View<'_>| {
        serde_json::to_value(value.sorted()).unwrap_or_else(|_| {
            let description = if let View::Unstorable(_) = value { value.describe().into() } else { brief(value) };
            // The form of Roblox's own wrappers, which no table has.
            json!({ "m": null, "t": "described", "v": description })
        })
    };
    let one = |change: &Change| {
        let (before, after) = (side(change.before.view()), side(change.after.view()));
        json!({ "path": change.path, "before": before, "after": after })
    };
    changes.iter().map(one).collect()
}

/// An op as stored, with its verdict.
pub fn op_json(op: &Packed, verdict: &Verdict) -> serde_json::Result<Json> {
    let (verdict, cause) = describe_verdict(verdict);
    Ok(json!({ "op": serde_json::to_value(op.view().sorted())?, "verdict": verdict, "cause": cause }))
}

/// One line for an op, and why it did not apply if it did not.
pub fn describe_op(op: &Packed, verdict: &Verdict) -> (String, Option<String>) {
    let (verdict, cause) = describe_verdict(verdict);
    let [id, kind] = op.view().get_all(["Id", "Kind"]).map(text);
    let payload = op.with(&["Id", "Kind", "OnceAt", "TxSticky", "TxAt", "TxTerms"].map(|own| (own, View::Nil)));
    let payload = if payload.as_table().is_empty() { String::new() } else { format!(" {}", brief(payload.view())) };
    (format!("{verdict:7}  {kind}{payload}  [{id}]"), cause)
}

fn describe_verdict(verdict: &Verdict) -> (&'static str, Option<String>) {
    match verdict {
        Verdict::Applied => ("applied", None),
        Verdict::Parked => ("parked", Some("its transaction is not settled on this key, so it is left out".into())),
        Verdict::Refused(refusal) => ("refused", Some(refusal.to_string())),
    }
}

/// A field that should be a string, or else nothing.
pub fn text(value: View<'_>) -> &str {
    value.as_str().unwrap_or_default()
}
