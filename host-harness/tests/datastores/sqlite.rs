//! The SQLite store's file, its sharing between processes, and its bulk calls.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Barrier;
use std::{env, fs, thread};

use futures_util::FutureExt;
use host_harness::datastore::Sqlite;
use host_harness::datastore::sqlite::{Imported, OpenError};
use ledger_core::world::datastore::{Datastore, Place};
use rusqlite::Connection;

use crate::support::*;

fn finish<T>(future: impl Future<Output = T>) -> T {
    future.now_or_never().unwrap()
}

#[test]
fn a_foreign_file_is_refused_and_left_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["other.db", "record.json", "line.txt"].map(|name| folder.path().join(name));
    Connection::open(&paths[0]).unwrap().execute_batch("CREATE TABLE notes (text)").unwrap();
    fs::write(&paths[1], r#"{"Ops":[]}"#).unwrap();
    fs::write(&paths[2], "\n").unwrap();
    for path in paths {
        let before = fs::read(&path).unwrap();
        assert!(matches!(Sqlite::open(&path), Err(OpenError::Foreign(_))), "{path:?}");
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}

#[test]
fn a_newer_format_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.db");
    drop(Sqlite::open(&path).unwrap());
    Connection::open(&path).unwrap().pragma_update(None, "user_version", 2).unwrap();
    assert!(matches!(Sqlite::open(&path), Err(OpenError::Newer(_, 2))));
}

#[test]
fn a_wrong_path_is_named_for_what_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let cause = |outcome: Result<Sqlite, OpenError>| outcome.err().unwrap().to_string();
    assert!(cause(Sqlite::open_existing(folder.path().join("typo.db"))).contains("there is no store"));
    assert!(cause(Sqlite::open(folder.path())).contains("is a folder"));
    assert!(cause(Sqlite::open(folder.path().join("no/store.db"))).contains("folder does not exist"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn handles_that_make_the_file_at_once_all_get_the_same_store() {
    for _ in 0..5 {
        let folder = tempfile::tempdir().unwrap();
        let (path, start) = (&folder.path().join("store.db"), &Barrier::new(6));
        thread::scope(|threads| {
            for name in 0..6 {
                threads.spawn(move || {
                    start.wait();
                    finish(append(&Sqlite::open(path).unwrap(), "1", &name.to_string()));
                });
            }
        });
        assert_eq!(names_in(&finish(text(&Sqlite::open(path).unwrap(), "1")).unwrap()).len(), 6);
    }
}

/// The test runs itself as each writer.
#[test]
fn killed_writers_lose_nothing_they_acknowledged() {
    if let Some(path) = env::var_os("LEDGER_TEST_WRITER") {
        let store = Sqlite::open(path).unwrap();
        for count in 0..2000 {
            let name = format!("{}:{count}", std::process::id());
            finish(append(&store, "1", &name));
            println!("\nacknowledged {name}");
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.db");
    let write_until_killed = || {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["killed_writers_lose_nothing", "--nocapture"]).env("LEDGER_TEST_WRITER", &path);
        let mut writer = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(writer.stdout.take().unwrap()).lines();
        let mut names = lines.filter_map(|line| Some(line.unwrap().strip_prefix("acknowledged ")?.to_owned()));
        let mut acknowledged: Vec<_> = names.by_ref().take(15).collect();
        writer.kill().unwrap();
        writer.wait().unwrap();
        acknowledged.extend(names);
        acknowledged
    };
    let acknowledged = thread::scope(|threads| {
        [(); 4].map(|()| threads.spawn(write_until_killed)).map(|writer| writer.join().unwrap()).concat()
    });
    let kept = names_in(&finish(text(&Sqlite::open_existing(&path).unwrap(), "1")).unwrap());
    assert!(acknowledged.len() >= 60);
    assert!(acknowledged.iter().all(|name| kept.contains(name)));
}

fn imported(key: &str, text: &str, written_at: f64) -> Imported {
    Imported { place: at(key), text: text.into(), written_at }
}

#[test]
fn a_key_keeps_its_last_hundred_versions() {
    let folder = tempfile::tempdir().unwrap();
    let store = Sqlite::open(folder.path().join("store.db")).unwrap().with_clock(|| START);
    let batch: Vec<_> = (0..100).map(|value| imported("1", &value.to_string(), value.into())).collect();
    store.import(&batch, None).unwrap();
    finish(put(&store, "1", "100"));
    let versions = store.versions(&at("1"), 1000).unwrap();
    assert_eq!((versions.len(), versions[0].at, versions[99].at), (100, START, 1.0));
}

#[test]
fn an_import_is_whole_keeps_its_times_and_can_be_repeated() {
    let folder = tempfile::tempdir().unwrap();
    let store = Sqlite::open(folder.path().join("store.db")).unwrap();
    let batch = [imported("b", "2", 20.5), imported("a", "1", 10.0)];
    for _ in 0..2 {
        store.import(&batch, Some(("pull", "page 1"))).unwrap();
    }
    assert_rejected(
        store.import(&[imported("c", "3", 1.0), imported("d", "{", 1.0)], Some(("pull", "page 2"))),
        "JSON",
    );
    let rows: Vec<_> =
        store.scan("Players").map(Result::unwrap).map(|(key, got)| (key, got.stamp.written_at)).collect();
    assert_eq!(rows, [("a".into(), 10.0), ("b".into(), 20.5)]);
    assert_eq!(store.bookmark("pull").unwrap().unwrap(), "page 1");
    assert_eq!(store.versions(&at("a"), 10).unwrap().len(), 1);
}

#[test]
fn a_snapshot_scans_one_moment_while_others_write() {
    let folder = tempfile::tempdir().unwrap();
    let [reader, writer] = [(); 2].map(|()| Sqlite::open(folder.path().join("store.db")).unwrap());
    writer.import(&[imported("a", "1", 1.0), imported("b", "2", 1.0)], None).unwrap();
    let texts = || reader.scan("Players").map(|row| row.unwrap().1.text).collect::<Vec<_>>();
    let snapshot = reader.snapshot().unwrap();
    finish(writer.remove(at("a"))).unwrap();
    stored(finish(writer.write(Place::new("Guilds", "a"), "3".into(), None)));
    assert_eq!(texts(), ["1", "2"]);
    drop(snapshot);
    assert_eq!((texts(), reader.count("Players")), (vec!["2".into()], Ok(1)));
    assert_eq!(reader.datastores().unwrap(), ["Guilds", "Players"]);
}
