//! The real Open Cloud client against the emulator, over loopback.

use futures_util::future::join_all;
use host_harness::datastore::emulator::{EmulatorOptions, Faults, Permissions, Quirks, random_key};
use host_harness::datastore::open_cloud::{OpenCloudOptions, Transport};
use ledger_core::limits::STORED_BYTES_MAX;
use ledger_core::open_cloud::{Http, HttpRequest, Method};
use ledger_core::world::datastore::{Datastore, Intent, Place};
use serde_json::{Value, json};

use crate::support::*;

fn raw(served: &Served, method: Method, target: &str, body: Option<Value>) -> (u16, Value) {
    let target = format!("/cloud/v2/universes/1/data-stores/Players/entries{target}");
    let request = HttpRequest { method, target, body: body.map(|body| body.to_string()) };
    let transport = Transport::new(served.emulator.url(), served.emulator.key().clone());
    let response = served.runtime.block_on(transport.send(request)).unwrap();
    (response.status, serde_json::from_str(&response.body).unwrap())
}

#[test]
fn users_and_attributes_survive_our_writes_though_a_bare_update_clears_them() {
    let served = Served::new(EmulatorOptions::default());
    let (users, attributes) = (json!(["users/7"]), json!({ "tier": "gold" }));
    raw(&served, Method::Post, "?id=7", Some(json!({ "value": 1, "users": users, "attributes": attributes })));
    let cloud = served.client();
    let stamp = served.runtime.block_on(put(&cloud, "7", "2"));
    stored(served.runtime.block_on(cloud.write(at("7"), "3".into(), Some(stamp.tag))));
    let (_, entry) = raw(&served, Method::Get, "/7", None);
    assert_eq!([&entry["value"], &entry["users"], &entry["attributes"]], [&json!(3), &users, &attributes]);
    let (_, entry) = raw(&served, Method::Patch, "/7", Some(json!({ "value": 4 })));
    assert_eq!([&entry["value"], &entry["users"]], [&json!(4), &Value::Null]);
}

#[test]
fn the_emulator_refuses_as_roblox_is_reported_to() {
    let served = Served::seeded(EmulatorOptions::default());
    let refusals = [
        (Method::Post, "?id=1", Some(json!({ "value": 1 })), 400, 3),
        (Method::Post, "?id=2", Some(json!({ "users": [] })), 400, 3),
        (Method::Patch, "/1", Some(json!({ "value": 1, "etag": "old" })), 409, 10),
        (Method::Patch, "/2", Some(json!({ "value": 1 })), 404, 5),
        (Method::Delete, "/2", None, 404, 5),
        (Method::Get, "?pageToken=nonsense", None, 400, 3),
    ];
    for (method, target, body, status, code) in refusals {
        let (got, reply) = raw(&served, method, target, body);
        assert_eq!((got, &reply["code"]), (status, &json!(code)), "{method:?} {target}");
    }
    let (_, made) = raw(&served, Method::Patch, "/1@latest?allowMissing=true", Some(json!({ "value": 1 })));
    assert_eq!(made["id"], "1@latest");
}

#[test]
fn a_bad_key_universe_or_store_name_is_said_plainly() {
    let served = Served::seeded(EmulatorOptions::default());
    let (cloud, wrong_key) = (served.client(), served.client_with(&random_key().unwrap(), unpaced()));
    let elsewhere = served.client_with(served.emulator.key(), OpenCloudOptions::new(2));
    served.runtime.block_on(async {
        assert_rejected(wrong_key.read(at("1"), Intent::Read).await, "does not accept the API key");
        assert_rejected(elsewhere.read(at("1"), Intent::Read).await, "universe 2");
        for name in ["Player", "players", "Player_Tx"] {
            let place = || Place::new(name, "1");
            assert_rejected(cloud.read(place(), Intent::Read).await, "no datastore named");
            assert_rejected(cloud.write(place(), "1".into(), None).await, "no datastore named");
            assert_rejected(cloud.remove(place()).await, "no datastore named");
            assert_rejected(cloud.list_versions(place(), 5).await, "no datastore named");
            assert_rejected(cloud.list_keys(name.into(), None, 5).await, "no datastore named");
        }
        assert_rejected(cloud.read(at(".."), Intent::Read).await, "cannot address");
        assert_eq!(cloud.datastores().await.unwrap(), ["Players"]);
    });
}

#[test]
fn a_store_that_exists_may_start_its_marker_datastore() {
    let served = Served::seeded(EmulatorOptions::default());
    let (cloud, marker) = (served.client(), Place::new("Players_Tx", "trade"));
    assert_eq!(served.runtime.block_on(cloud.read(marker.clone(), Intent::Update)), Ok(None));
    stored(served.runtime.block_on(cloud.write(marker, "1".into(), None)));
}

#[test]
fn a_limited_key_reads_and_is_told_which_permission_it_lacks() {
    let keys_only = Permissions { list_datastores: false, ..Permissions::READ_ONLY };
    let limited_keys = [Permissions::READ_ONLY, keys_only, Permissions { list_keys: false, ..keys_only }]
        .map(|permissions| (random_key().unwrap(), permissions));
    let served = Served::seeded(EmulatorOptions { limited_keys: limited_keys.to_vec(), ..EmulatorOptions::default() });
    let [read_only, keys_only, blind] = limited_keys.map(|(key, _)| served.client_with(&key, unpaced()));
    served.runtime.block_on(async {
        for cloud in [&read_only, &keys_only] {
            assert_eq!(text(cloud, "2").await, None);
            assert_rejected(cloud.read(Place::new("Typo", "1"), Intent::Read).await, "no datastore named");
        }
        let tag = read_only.read(at("1"), Intent::Update).await.unwrap().unwrap().stamp.tag;
        assert_rejected(read_only.write(at("1"), "2".into(), Some(tag)).await, "objects:update");
        assert_rejected(read_only.write(at("2"), "2".into(), None).await, "objects:create");
        assert_rejected(read_only.remove(at("1")).await, "objects:delete");

        assert_rejected(blind.read(at("2"), Intent::Read).await, "control:list or objects:list");
        assert_eq!(text(&blind, "1").await.unwrap(), "[1]");
        assert_eq!(text(&blind, "2").await, None, "a key that was found shows that the name is right");
    });
}

#[test]
fn a_clock_over_five_minutes_out_may_read_but_not_write() {
    for (clock_offset, words) in [(-330.0, "ahead of"), (330.0, "behind")] {
        let served = Served::seeded(EmulatorOptions { clock_offset, ..EmulatorOptions::default() });
        served.runtime.block_on(async {
            assert_rejected(served.client().write(at("2"), "2".into(), None).await, words);
            assert_rejected(served.client().remove(at("1")).await, words);
            assert_eq!(text(&served.client(), "1").await.unwrap(), "[1]");
        });
        assert_eq!(served.file.count("Players"), Ok(1));
    }
}

#[test]
fn a_removed_key_is_written_again_only_if_that_can_be_conditional() {
    for restore_needs_allow_missing in [false, true] {
        let quirks = Quirks { removed_blocks_create: true, restore_needs_allow_missing, ..Quirks::default() };
        let served = Served::quirky(quirks);
        let cloud = served.client();
        served.runtime.block_on(cloud.remove(at("1"))).unwrap();
        let outcome = served.runtime.block_on(cloud.write(at("1"), "2".into(), None));
        assert_eq!(served.file.count("Players"), Ok(u64::from(!restore_needs_allow_missing)));
        if restore_needs_allow_missing {
            assert_rejected(outcome, "was removed");
        } else {
            stored(outcome);
        }
    }
}

#[test]
fn a_slash_that_the_server_drops_never_reaches_another_key_or_reads_as_missing() {
    let served = Served::quirky(Quirks { slash_ends_key: true, ..Quirks::default() });
    let cloud = served.client();
    served.runtime.block_on(async {
        put(&served.file, "a/b", "2").await;
        for key in ["1/b", "a/b"] {
            assert_rejected(cloud.read(at(key), Intent::Read).await, "slash");
            assert_rejected(cloud.list_versions(at(key), 5).await, "slash");
            assert_rejected(cloud.remove(at(key)).await, "slash");
        }
    });
    assert_eq!(served.file.count("Players"), Ok(2));
}

#[test]
fn a_server_that_respells_or_pads_values_changes_no_value() {
    let served = Served::quirky(Quirks { respells_values: true, size_counts_spaces: true, ..Quirks::default() });
    let (cloud, value) = (served.client(), r#"{"b":1e21,"a":[0.1,"\u0000"]}"#);
    served.runtime.block_on(async {
        put(&cloud, "2", value).await;
        let read = text(&cloud, "2").await.unwrap();
        assert_ne!(read, value);
        assert_eq!(read.parse::<Value>().unwrap(), value.parse::<Value>().unwrap());
        let full = format!("[1,\"{}\"]", "x".repeat(STORED_BYTES_MAX - 6));
        assert_rejected(cloud.write(at("3"), full, None).await, "too large");
    });
}

#[test]
fn eight_clients_lose_and_repeat_nothing_through_faults() {
    let faults = Faults { seed: 3, drop_request: 0.05, drop_reply: 0.15, throttle: 0.01, server_error: 0.1 };
    let served = Served::new(EmulatorOptions { faults, ..EmulatorOptions::default() });
    served.runtime.block_on(put(&served.file, "1", "[]"));
    let served = &served;
    served.runtime.block_on(join_all((0..8).map(|client| async move {
        let cloud = served.client();
        for count in 0..4 {
            append(&cloud, "1", &format!("{client}:{count}")).await;
        }
    })));
    assert_eq!(names_in(&served.runtime.block_on(text(&served.file, "1")).unwrap()).len(), 32);
    assert_eq!(served.file.versions(&at("1"), 100).unwrap().len(), 33);
}

#[test]
fn each_fault_of_the_emulator_fails_the_request_and_only_some_let_it_act() {
    let none = Faults::default();
    let cases = [
        (Faults { drop_request: 1.0, ..none }, None, 0),
        (Faults { drop_reply: 1.0, ..none }, None, 1),
        (Faults { throttle: 1.0, ..none }, Some(429), 0),
    ];
    for (faults, status, keys) in cases {
        let served = Served::new(EmulatorOptions { faults, ..EmulatorOptions::default() });
        let target = "/cloud/v2/universes/1/data-stores/Players/entries?id=1".into();
        let request = HttpRequest { method: Method::Post, target, body: Some(r#"{"value":1}"#.into()) };
        let transport = Transport::new(served.emulator.url(), served.emulator.key().clone());
        let reply = served.runtime.block_on(transport.send(request));
        assert_eq!((reply.ok().map(|reply| reply.status), served.file.count("Players")), (status, Ok(keys)));
    }
}
