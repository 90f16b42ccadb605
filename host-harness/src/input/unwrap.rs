//! Takes the stored text out of the first JSON value of some text.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Item, Origin, Position};

/// The first value of `text`, which starts at `start` and not with white space, and the bytes it takes up.
pub fn first_item(text: &[u8], start: Position) -> serde_json::Result<(Item, usize)> {
    let item = |text: &str, id, position, quoted| Item { text: text.into(), origin: Origin { id, position, quoted } };
    if text.starts_with(b"\"") {
        let (quoted, length) = first::<String>(text)?;
        return Ok((item(&quoted, None, start, true), length));
    }
    if !text.starts_with(b"{") {
        let (other, length) = first::<&RawValue>(text)?;
        return Ok((item(other.get(), None, start, false), length));
    }
    let (members, length) = first::<BTreeMap<String, &RawValue>>(text)?;
    let has_any = |names: &[&str]| names.iter().any(|name| members.contains_key(*name));
    let is_entry = has_any(&["id", "path", "etag"]) && !has_any(&["Envelope", "Snapshot", "Ops", "Seen"]);
    let Some(value) = members.get("value").filter(|_| is_entry).map(|value| value.get()) else {
        // Every member was checked to be UTF-8, so nothing is replaced.
        return Ok((item(&String::from_utf8_lossy(&text[..length]), None, start, false), length));
    };
    // A tool that keeps user ids as numbers writes the id as one.
    let id = members.get("id").map(|id| serde_json::from_str(id.get()).unwrap_or_else(|_| id.get().to_owned()));
    let offset = value.as_ptr().addr() - text.as_ptr().addr();
    Ok((item(value, id, start.after(&text[..offset]), false), length))
}

fn first<'a, T: Deserialize<'a>>(text: &'a [u8]) -> serde_json::Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter();
    let value = values.next().unwrap_or_else(|| serde_json::from_slice(text))?;
    Ok((value, values.byte_offset()))
}
