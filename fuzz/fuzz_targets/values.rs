//! The readers of JSON, of packed bytes and of numbers.
#![no_main]

use ledger_core::value::{Packed, Value, diff, fingerprint, number};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(number) = number::parse(bytes).filter(|number| !number.is_nan()) {
        assert_eq!(number::parse(number::NumberText::of(number).as_bytes()), Some(number));
    }

    let packed = Packed::from_bytes(bytes.to_vec().into());
    assert!(packed.view().measure().is_err() || packed.to_json().is_ok());
    fingerprint::of_value(Value::from(&packed).pack().view());

    if let Ok(value) = str::from_utf8(bytes).map_err(drop).and_then(|text| Packed::from_json(text).map_err(drop)) {
        let again = Packed::from_json(&value.to_json().expect("what was read can be written")).expect("and read again");
        assert_eq!(diff(value.view(), again.view()), []);
        assert_eq!(diff(value.view(), Value::from(&value).pack().view()), []);
    }
});
