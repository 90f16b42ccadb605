//! The host's functions behind `EncodingService` and `HttpService`.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use ledger_core::value::Packed;
use mlua::{BString, Error, Value};
use ruzstd::decoding::StreamingDecoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use ruzstd::io::Read;
use sha2::{Digest, Sha256};

use super::host::Exports;
use crate::luau::{from_packed, guard, to_packed};

pub(super) fn install(exports: &Exports) -> mlua::Result<()> {
    exports.add("jsonEncode", |lua, _, value: Value| {
        Ok(to_packed(lua, &value)?
            .to_json()
            .map_or_else(|flaw| (None, Some(flaw.to_string())), |json| (Some(json), None)))
    })?;
    exports.add("jsonDecode", |lua, _, json: String| {
        let value = Packed::from_json(&json).map_err(|error| Error::runtime(format!("Can't parse JSON: {error}")))?;
        from_packed(lua, value.view(), false)
    })?;
    exports.add("base64Encode", |_, _, bytes: BString| Ok(STANDARD.encode(&*bytes)))?;
    exports.add("base64Decode", |_, _, text: BString| {
        STANDARD_PAD_INDIFFERENT
            .decode(&*text)
            .map(BString::from)
            .map_err(|error| Error::runtime(format!("invalid base64: {error}")))
    })?;
    exports.add("hash", |_, _, (bytes, algorithm): (BString, String)| {
        Ok(match algorithm.as_str() {
            "Blake3" => Some(BString::from(&blake3::hash(&bytes).as_bytes()[..])),
            "Sha256" => Some(BString::from(&Sha256::digest(&*bytes)[..])),
            _ => None,
        })
    })?;
    exports.add("compress", |_, _, bytes: BString| {
        Ok(BString::from(compress_to_vec(&bytes[..], CompressionLevel::Fastest)))
    })?;
    exports.add("decompress", |_, _, bytes: BString| decompress(&bytes).map(BString::from))
}

fn decompress(compressed: &[u8]) -> mlua::Result<Vec<u8>> {
    let invalid = |error: &dyn std::fmt::Display| Error::runtime(format!("invalid zstd data: {error}"));
    let decoder = StreamingDecoder::new(compressed).map_err(|error| invalid(&error))?;
    let mut bytes = Vec::new();
    decoder.take(guard::MEMORY_MAX as u64 + 1).read_to_end(&mut bytes).map_err(|error| invalid(&error))?;
    if bytes.len() > guard::MEMORY_MAX {
        return Err(guard::halt(format!("a buffer decompresses to more than {} MB", guard::MEMORY_MAX >> 20)));
    }
    Ok(bytes)
}
