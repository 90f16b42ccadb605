//! Promises that every datastore keeps.

use futures_util::future::join_all;
use host_harness::datastore::emulator::{EmulatorOptions, Quirks};
use host_harness::datastore::open_cloud::OpenCloudOptions;
use host_harness::datastore::{Mock, MockOptions, Sqlite};
use host_harness::runtime::Runtime;
use ledger_core::limits::STORED_BYTES_MAX;
use ledger_core::world::datastore::{Datastore, Intent, Place, Written};

use crate::support::*;

fn on_mock(promise: impl AsyncFn(&dyn Datastore)) {
    let runtime = Runtime::virtual_time(Runtime::real_time().unix_time());
    let mock = Mock::new(&runtime, MockOptions { update_gap: 0.01, ..MockOptions::UNTHROTTLED });
    runtime.block_on(promise(&mock.server(0)));
}

fn on_sqlite(promise: impl AsyncFn(&dyn Datastore)) {
    let folder = tempfile::tempdir().unwrap();
    Runtime::real_time().block_on(promise(&Sqlite::open(folder.path().join("store.db")).unwrap()));
}

fn served_with(quirks: Quirks, promise: impl AsyncFn(&dyn Datastore)) {
    let served = Served::new(EmulatorOptions { quirks, ..EmulatorOptions::default() });
    let options = OpenCloudOptions { allow_new_datastore: true, ..unpaced() };
    served.runtime.block_on(promise(&served.client_with(served.emulator.key(), options)));
}

fn on_open_cloud(promise: impl AsyncFn(&dyn Datastore)) {
    served_with(Quirks::default(), promise);
}

fn on_contrary_open_cloud(promise: impl AsyncFn(&dyn Datastore)) {
    let quirks = Quirks {
        removed_blocks_create: true,
        removed_is_readable: true,
        other_conflict_statuses: true,
        named_error_codes: true,
        empty_pages: true,
        oldest_revision_first: true,
        size_counts_spaces: true,
        ..Quirks::default()
    };
    served_with(quirks, promise);
}

macro_rules! on_every_datastore {
    ($($promise:ident),* $(,)?) => {$(
        mod $promise {
            #[test]
            fn mock() { super::on_mock(super::$promise) }
            #[test]
            fn sqlite() { super::on_sqlite(super::$promise) }
            #[test]
            fn open_cloud() { super::on_open_cloud(super::$promise) }
            #[test]
            fn contrary_open_cloud() { super::on_contrary_open_cloud(super::$promise) }
        }
    )*};
}

on_every_datastore!(
    a_value_reads_back_with_the_stamp_of_its_write,
    a_write_lands_only_on_what_was_read,
    a_removed_key_is_missing_and_can_be_made_again,
    versions_come_newest_first_with_removals,
    paging_gives_each_key_once_whatever_the_page_sizes,
    awkward_keys_stay_apart,
    names_take_one_to_fifty_bytes,
    a_value_takes_four_megabytes_and_no_more,
    racing_updates_lose_nothing,
);

async fn a_value_reads_back_with_the_stamp_of_its_write(store: &dyn Datastore) {
    assert_eq!(text(store, "1").await, None);
    let deep = format!("{}1{}", "[".repeat(200), "]".repeat(200));
    let value = format!(r#"{{"z":"\u0000\u0001é\"","a":[0.30000000000000004,-0,1e21],"m":null,"deep":{deep}}}"#);
    let stamp = put(store, "1", &value).await;
    let entry = store.read(at("1"), Intent::Read).await.unwrap().unwrap();
    assert_eq!((entry.text, &entry.stamp), (value, &stamp));
    assert!((stamp.written_at - Runtime::real_time().unix_time()).abs() < 120.0);
    assert_eq!(store.read(Place::new("Players_Tx", "1"), Intent::Read).await, Ok(None));
}

async fn a_write_lands_only_on_what_was_read(store: &dyn Datastore) {
    let first = put(store, "1", "1").await;
    assert_eq!(store.write(at("1"), "2".into(), None).await, Ok(Written::Conflict));
    let second = stored(store.write(at("1"), "1".into(), Some(first.tag.clone())).await);
    assert_eq!(store.write(at("1"), "3".into(), Some(first.tag)).await, Ok(Written::Conflict));
    assert_eq!(store.write(at("2"), "3".into(), Some(second.tag)).await, Ok(Written::Conflict));
    assert_eq!((text(store, "1").await, text(store, "2").await), (Some("1".into()), None));
}

async fn a_removed_key_is_missing_and_can_be_made_again(store: &dyn Datastore) {
    let before = put(store, "1", "1").await;
    for key in ["1", "1", "never"] {
        store.remove(at(key)).await.unwrap();
    }
    assert_eq!(text(store, "1").await, None);
    assert_eq!(store.write(at("1"), "2".into(), Some(before.tag)).await, Ok(Written::Conflict));
    stored(store.write(at("1"), "3".into(), None).await);
    assert_eq!(text(store, "1").await.unwrap(), "3");
    assert_eq!(store.list_versions(at("1"), 10).await.unwrap().len(), 3);
    assert_eq!(store.list_versions(at("never"), 10).await, Ok(vec![]));
}

async fn versions_come_newest_first_with_removals(store: &dyn Datastore) {
    for value in ["1", "2", "3"] {
        put(store, "a@b", value).await;
    }
    store.remove(at("a@b")).await.unwrap();
    let mut seen = Vec::new();
    for version in store.list_versions(at("a@b"), 3).await.unwrap() {
        assert_rejected(store.read_version(at("other"), version.id.clone()).await, "no version");
        seen.push((version.deleted, store.read_version(at("a@b"), version.id).await.unwrap()));
    }
    assert_eq!(seen, [(true, None), (false, Some("3".into())), (false, Some("2".into()))]);
    assert_rejected(store.read_version(at("a@b"), "nonsense".into()).await, "no version");
}

async fn all_keys(store: &dyn Datastore, limits: &[u32]) -> Vec<String> {
    let (mut keys, mut cursor) = (Vec::new(), None);
    for &limit in limits.iter().cycle() {
        let page = store.list_keys("Players".into(), cursor, limit).await.unwrap();
        assert!(page.keys.len() <= limit as usize);
        keys.extend(page.keys);
        cursor = page.next;
        if cursor.is_none() {
            break;
        }
    }
    keys
}

async fn paging_gives_each_key_once_whatever_the_page_sizes(store: &dyn Datastore) {
    assert!(all_keys(store, &[5]).await.is_empty());
    let mut keys: Vec<String> = (10..23).map(|key| key.to_string()).collect();
    for key in &keys {
        put(store, key, "1").await;
    }
    stored(store.write(Place::new("Players_Tx", "marker"), "1".into(), None).await);
    store.remove(at(&keys.remove(4))).await.unwrap();
    for limits in [&[1][..], &[4], &[12], &[1000], &[5, 2, 7]] {
        assert_eq!(all_keys(store, limits).await, keys, "{limits:?}");
    }
}

async fn awkward_keys_stay_apart(store: &dyn Datastore) {
    let mut keys = [
        "a",
        "a#3",
        "a@latest",
        "a@1",
        "a/b",
        "global/a",
        "a:listRevisions",
        "a:increment",
        "a b",
        "a+b",
        "a%20b",
        "a?x=1&y",
        "é中",
        "\"a\\/",
        "a\0b",
        "a\r\nb",
        "...",
    ];
    for (index, key) in keys.iter().enumerate() {
        assert_eq!(text(store, key).await, None, "{key:?}");
        put(store, key, "0").await;
        put(store, key, &index.to_string()).await;
    }
    for (index, key) in keys.iter().enumerate() {
        assert_eq!(text(store, key).await, Some(index.to_string()), "{key:?}");
        assert_eq!(store.list_versions(at(key), 5).await.unwrap().len(), 2, "{key:?}");
    }
    keys.sort_unstable();
    assert_eq!(all_keys(store, &[6]).await, keys);
    for key in &keys[1..] {
        store.remove(at(key)).await.unwrap();
    }
    assert_eq!(all_keys(store, &[6]).await, keys[..1]);
}

async fn names_take_one_to_fifty_bytes(store: &dyn Datastore) {
    let longest = "é".repeat(25);
    stored(store.write(Place::new(&longest, &longest), "1".into(), None).await);
    for bad in [String::new(), format!("{longest}x")] {
        for place in [at(&bad), Place::new(&bad, "1")] {
            assert_rejected(store.read(place.clone(), Intent::Read).await, "1 to 50 bytes");
            assert_rejected(store.write(place.clone(), "1".into(), None).await, "1 to 50 bytes");
            assert_rejected(store.list_versions(place.clone(), 1).await, "1 to 50 bytes");
            assert_rejected(store.remove(place).await, "1 to 50 bytes");
        }
        assert_rejected(store.list_keys(bad, None, 1).await, "1 to 50 bytes");
    }
}

async fn a_value_takes_four_megabytes_and_no_more(store: &dyn Datastore) {
    let string_of = |bytes: usize| format!("\"{}\"", "x".repeat(bytes - 2));
    assert_rejected(store.write(at("1"), string_of(STORED_BYTES_MAX + 1), None).await, "4194304");
    put(store, "1", &string_of(STORED_BYTES_MAX)).await;
    assert_eq!(text(store, "1").await.unwrap().len(), STORED_BYTES_MAX);
}

async fn racing_updates_lose_nothing(store: &dyn Datastore) {
    let names: Vec<String> = (0..8).map(|name| name.to_string()).collect();
    join_all(names.iter().map(|name| append(store, "1", name))).await;
    let mut found = names_in(&text(store, "1").await.unwrap());
    found.sort();
    assert_eq!(found, names);
}
