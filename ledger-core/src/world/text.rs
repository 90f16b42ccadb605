//! Takes a record's text out of a message. Checking its UTF-8 byte by byte can be a quarter of a load.

use alloc::string::String;

use serde::de::{Deserialize, Deserializer, Error};

/// Reads what was written as a `String`.
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    if deserializer.is_human_readable() {
        return String::deserialize(deserializer);
    }
    simdutf8::basic::from_utf8(<&[u8]>::deserialize(deserializer)?).map(String::from).map_err(Error::custom)
}
