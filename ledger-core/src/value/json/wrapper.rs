//! Roblox's objects of the form `{"m": null, "t": kind, ...}`. No table encodes to one, since tables hold no nulls.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ruzstd::decoding::StreamingDecoder;
use ruzstd::io::Read;
use serde::ser::{Error, Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;

use crate::limits::EXPANDED_BYTES_MAX;
use crate::value::number::NumberText;
use crate::value::{View, Writer};

/// Writes what the object with these `fields` stands for. Gives `false` if it is an ordinary object.
pub fn unwrap(fields: &[(View<'_>, View<'_>)], expansion_left: &mut u64, writer: &mut Writer) -> Result<bool, String> {
    let field = |name: &str| fields.iter().find(|(key, _)| *key == name.into()).map(|(_, value)| *value);
    let text = |name: &str| field(name).and_then(View::as_str);
    if fields.len() != 3 || field("m") != Some(View::Nil) {
        return Ok(false);
    }
    let decode = |encoded| STANDARD.decode(encoded).map_err(|error| format!("a buffer's base64 is broken ({error})"));
    match (text("t"), text("base64"), text("zbase64"), text("v")) {
        (Some("buffer"), Some(plain), _, _) => writer.value(View::Buffer(&decode(plain)?)),
        (Some("buffer"), _, Some(zstd), _) => writer.value(View::Buffer(&expand(&decode(zstd)?, expansion_left)?)),
        (Some("numeric"), _, _, Some("inf")) => writer.value(f64::INFINITY.into()),
        (Some("numeric"), _, _, Some("-inf")) => writer.value(f64::NEG_INFINITY.into()),
        (Some("numeric"), _, _, Some("nan")) => writer.value(f64::NAN.into()),
        _ => return Ok(false),
    }
    Ok(true)
}

fn expand(frame: &[u8], expansion_left: &mut u64) -> Result<Vec<u8>, String> {
    let broken = |error: &dyn core::fmt::Display| format!("a compressed buffer cannot be expanded ({error})");
    let decoder =
        StreamingDecoder::new_with_max_window_size(frame, EXPANDED_BYTES_MAX).map_err(|error| broken(&error))?;
    let mut contents = Vec::new();
    decoder.take(*expansion_left + 1).read_to_end(&mut contents).map_err(|error| broken(&error))?;
    let too_large = || format!("compressed buffers expand past the limit of {} MB", EXPANDED_BYTES_MAX >> 20);
    *expansion_left = expansion_left.checked_sub(contents.len() as u64).ok_or_else(too_large)?;
    Ok(contents)
}

pub fn serialize_buffer<S: Serializer>(contents: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    let mut quoted = String::with_capacity(contents.len().div_ceil(3) * 4 + 2);
    quoted.push('"');
    STANDARD.encode_string(contents, &mut quoted);
    quoted.push('"');
    // Checking that it is JSON already takes a third of the time that escaping it would.
    serialize("buffer", "base64", RawValue::from_string(quoted).map_err(Error::custom)?, serializer)
}

pub fn serialize_not_finite<S: Serializer>(number: f64, serializer: S) -> Result<S::Ok, S::Error> {
    serialize("numeric", "v", NumberText::of(number).as_str(), serializer)
}

fn serialize<S: Serializer>(kind: &str, key: &str, text: impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    let mut object = serializer.serialize_map(Some(3))?;
    object.serialize_entry("m", &())?;
    object.serialize_entry("t", kind)?;
    object.serialize_entry(key, &text)?;
    object.end()
}
