//! The splitting of files into records.
#![no_main]

use std::io::Cursor;

use host_harness::input::Items;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let count = Items::new(Cursor::new(bytes.to_vec())).take(3 * bytes.len() + 1).count();
    assert!(count <= 3 * bytes.len(), "every item takes at least one byte of UTF-8");

    // Whatever a later line holds, the records around it are still found.
    let record = r#"{"Seen":["a"]}"#;
    let file = [record.as_bytes(), b"\n", bytes, b"\n", record.as_bytes()].concat();
    let items: Vec<_> = Items::new(Cursor::new(file)).collect();
    for item in [items.first(), items.last()] {
        assert_eq!(item.unwrap().as_ref().unwrap().text, record);
    }
});
