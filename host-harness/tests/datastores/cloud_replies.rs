//! The Open Cloud client against scripted replies, on virtual time.

use std::cell::RefCell;
use std::rc::Rc;

use futures_util::future::join_all;
use host_harness::datastore::open_cloud::{OpenCloud, OpenCloudOptions};
use host_harness::runtime::Runtime;
use ledger_core::open_cloud::{Http, HttpRequest, HttpResponse, Method};
use ledger_core::world::Pending;
use ledger_core::world::datastore::{Datastore, DatastoreError, Intent, Written};

use crate::support::*;

const ENTRY: &str = r#"{"value":[1],"etag":"e1","revisionCreateTime":"2027-01-15T08:00:00.5Z"}"#;

type Scripted = Result<HttpResponse, String>;

struct Script {
    runtime: Runtime,
    reply: Box<dyn Fn(&HttpRequest) -> Scripted>,
    sent: RefCell<Vec<(f64, HttpRequest)>>,
}

impl Http for Script {
    fn send(&self, request: HttpRequest) -> Pending<'_, Scripted> {
        let reply = (self.reply)(&request);
        self.sent.borrow_mut().push((self.runtime.elapsed().as_secs_f64(), request));
        Box::pin(async {
            self.runtime.sleep(0.0).await;
            reply
        })
    }
}

fn reply(status: u16, body: &str) -> Scripted {
    Ok(HttpResponse { status, body: body.into(), ..HttpResponse::default() })
}

fn scripted(reply: impl Fn(&HttpRequest) -> Scripted + 'static) -> (Rc<Script>, OpenCloud) {
    let runtime = Runtime::virtual_time(START);
    let script = Rc::new(Script { runtime: runtime.clone(), reply: Box::new(reply), sent: RefCell::default() });
    (script.clone(), OpenCloud::new(script, Rc::new(runtime), OpenCloudOptions::new(9)))
}

fn update(script: &Script, cloud: &OpenCloud) -> Result<Written, DatastoreError> {
    script.runtime.block_on(async {
        let entry = cloud.read(at("a#b@c:d"), Intent::Update).await?.unwrap();
        cloud.write(at("a#b@c:d"), "[2]".into(), Some(entry.stamp.tag)).await
    })
}

#[test]
fn an_update_is_a_get_of_the_latest_and_a_patch_with_its_etag() {
    let (script, cloud) = scripted(|_| reply(200, ENTRY));
    assert_eq!(stored(update(&script, &cloud)).written_at, START + 0.5);
    let path = "/cloud/v2/universes/9/data-stores/Players/scopes/global/entries/a%23b%40c%3Ad";
    let expected = [
        HttpRequest { method: Method::Get, target: format!("{path}@latest"), body: None },
        HttpRequest { method: Method::Patch, target: path.into(), body: Some(r#"{"value":[2],"etag":"e1"}"#.into()) },
    ];
    assert_eq!(script.sent.take().into_iter().map(|(_, request)| request).collect::<Vec<_>>(), expected);
}

#[test]
fn a_write_whose_fate_is_unknown_is_not_sent_again() {
    for outcome in [Err("timed out".into()), reply(500, ""), reply(503, "<html>"), reply(499, ""), reply(200, "<html>")]
    {
        let (script, cloud) =
            scripted(move |request| if request.method == Method::Get { reply(200, ENTRY) } else { outcome.clone() });
        assert_unavailable(update(&script, &cloud));
        assert_eq!(script.sent.borrow().len(), 2);
    }
}

#[test]
fn nothing_is_updated_without_an_etag() {
    let (script, cloud) = scripted(|_| reply(200, &ENTRY.replace("e1", "")));
    assert_rejected(update(&script, &cloud), "no etag");
    assert_eq!(script.sent.borrow().len(), 1);
}

#[test]
fn no_odd_reply_reads_as_a_missing_key() {
    let gateway = r#"{"errors":[{"code":0,"message":"no\u001b[2J route"}]}"#;
    let valueless = ENTRY.replace("value", "other");
    for (status, body) in [(404, "<html>"), (404, gateway), (200, "{}"), (200, &valueless), (204, ""), (302, "")] {
        let odd = reply(status, body);
        let (script, cloud) =
            scripted(move |request| if request.target.contains("known") { reply(200, ENTRY) } else { odd.clone() });
        script.runtime.block_on(text(&cloud, "known"));
        let error = script.runtime.block_on(cloud.read(at("1"), Intent::Read)).unwrap_err();
        assert!(!error.to_string().contains('\x1b'));
    }
}

#[test]
fn an_unknown_universe_is_named() {
    let (script, cloud) = scripted(|_| reply(404, r#"{"code":"NOT_FOUND","message":"Not found."}"#));
    assert_rejected(script.runtime.block_on(cloud.read(at("1"), Intent::Read)), "no universe 9");
}

#[test]
fn keys_found_missing_together_look_their_datastore_up_once() {
    let (script, cloud) = scripted(|request| match request.target.contains("entries") {
        true => reply(404, r#"{"code":5}"#),
        false => reply(200, r#"{"dataStores":[{"id":"Players"}]}"#),
    });
    let found = script.runtime.block_on(join_all((0..16).map(|_| text(&cloud, "1"))));
    assert_eq!((found, script.sent.borrow().len()), (vec![None; 16], 17));
}

#[test]
fn no_minute_holds_more_than_a_hundred_requests() {
    let (script, cloud) = scripted(|_| reply(200, ENTRY));
    script.runtime.block_on(script.runtime.sleep(0.9));
    script.runtime.block_on(join_all((0..350).map(|_| text(&cloud, "1"))));
    let times: Vec<f64> = script.sent.take().into_iter().map(|(at, _)| at).collect();
    assert!(times.windows(101).all(|run| run[100] - run[0] >= 60.0));
    assert!(times[349] < 190.0);
    assert_eq!(script.runtime.block_on(cloud.budget()).read, 50);
}

#[test]
fn a_429_backs_off_for_at_least_what_the_server_asks() {
    let cases = [(None, [0.0, 1.0, 3.0, 7.0, 15.0]), (Some("3"), [0.0, 3.0, 6.0, 10.0, 18.0])];
    for (asked, expected) in cases {
        let throttled = HttpResponse { status: 429, retry_after: asked.map(Into::into), ..HttpResponse::default() };
        let (script, cloud) = scripted(move |_| Ok(throttled.clone()));
        assert_unavailable(script.runtime.block_on(cloud.read(at("1"), Intent::Read)));
        assert_eq!(script.sent.take().iter().map(|(at, _)| *at).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn the_clocks_may_differ_by_five_minutes_and_not_a_second_more() {
    for (time, allowed) in [("08:05:00", true), ("08:05:01", false), ("07:55:00", true), ("07:54:59", false)] {
        let date = Some(format!("Fri, 15 Jan 2027 {time} GMT"));
        let (script, cloud) = scripted(move |_| Ok(HttpResponse { date: date.clone(), ..reply(200, ENTRY)? }));
        assert_eq!(update(&script, &cloud).is_ok(), allowed, "{time}");
    }
}

#[test]
fn a_list_that_never_ends_is_an_error() {
    let (script, cloud) = scripted(|_| reply(200, r#"{"nextPageToken":"same"}"#));
    assert_unavailable(script.runtime.block_on(cloud.list_keys("Players".into(), None, 10)));
}
