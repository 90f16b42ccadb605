//! Where the API key may and may not go.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::TcpListener;
use std::rc::Rc;
use std::thread;
use std::time::Duration;

use host_harness::datastore::open_cloud::{ApiKey, BaseUrl, OpenCloud, Transport};
use host_harness::runtime::Runtime;
use ledger_core::open_cloud::{BaseUrlError, RESPONSE_BYTES_MAX};
use ledger_core::world::datastore::{Datastore, DatastoreError, Intent};

use crate::support::*;

const SECRET: &str = "made/up+secret";

fn listen() -> (TcpListener, BaseUrl) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
    (listener, url)
}

fn failed_read(transport: Transport) -> DatastoreError {
    let runtime = Runtime::real_time();
    let cloud = OpenCloud::new(Rc::new(transport), Rc::new(runtime.clone()), unpaced());
    runtime.block_on(cloud.read(at("1"), Intent::Read)).unwrap_err()
}

/// Reads from a server of our own that answers once with `head` and `body`.
fn read_answered(head: &str, body: &str) -> DatastoreError {
    let (listener, url) = listen();
    let reply = format!("HTTP/1.1 {head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    let server = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines: Vec<_> =
            BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        // The client may hang up before the end.
        drop(stream.write_all(reply.as_bytes()));
        lines
    });
    let error = failed_read(Transport::new(url, format!(" {SECRET}\r\n").parse().unwrap()));
    assert!(server.join().unwrap().contains(&format!("x-api-key: {SECRET}")));
    error
}

#[test]
fn only_https_or_this_machine_may_be_given_the_key() {
    for url in ["https://example.com/base", "http://127.0.0.1:80", "http://[::1]:8080", "http://[::1]"] {
        assert_eq!(format!(" {url}/\n").parse::<BaseUrl>().unwrap().as_str(), url);
    }
    for url in
        ["http://example.com", "http://127.0.0.1.example.com", "http://localhost.example.com", "http://192.0.2.1"]
    {
        assert_eq!(url.parse::<BaseUrl>(), Err(BaseUrlError::Unencrypted), "{url}");
    }
    let malformed = [
        "example.com",
        "ftp://127.0.0.1",
        "http://127.0.0.1@example.com",
        "http://127.0.0.1:80@example.com",
        "http://127.0.0.1:99999",
        "https://example.com/?a=b",
        "https://",
    ];
    for url in malformed {
        assert_eq!(url.parse::<BaseUrl>(), Err(BaseUrlError::Malformed), "{url}");
    }
}

#[test]
fn a_key_does_not_print_and_cannot_add_a_header() {
    let transport = Transport::new(listen().1, SECRET.parse().unwrap());
    assert!(!format!("{transport:?}").contains("secret"));
    for text in ["", " \n", "a\r\nhost: b", "\"quoted\"", "é"] {
        assert!(text.parse::<ApiKey>().is_err(), "{text:?}");
    }
}

#[test]
fn a_key_that_the_server_repeats_is_hidden() {
    for spelled in [SECRET, r"made\/up\u002Bsecret"] {
        let error = read_answered("401 Unauthorized", &format!(r#"{{"errors":[{{"message":"bad key {spelled}"}}]}}"#));
        assert_rejected::<()>(Err(error), "\"bad key [API key]\"");
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let (elsewhere, url) = listen();
    assert_rejected::<()>(Err(read_answered(&format!("307 Moved\r\nlocation: {url}/"), "")), "redirects");
    elsewhere.set_nonblocking(true).unwrap();
    assert_eq!(elsewhere.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_reply_past_the_size_limit_is_not_read() {
    let error = read_answered("200 OK", &" ".repeat(RESPONSE_BYTES_MAX + 1));
    assert!(error.to_string().contains(&RESPONSE_BYTES_MAX.to_string()), "{error}");
}

#[test]
fn a_silent_server_times_out() {
    let (_silent, url) = listen();
    let error = failed_read(Transport::new(url, SECRET.parse().unwrap()).with_timeout(Duration::from_millis(100)));
    assert!(matches!(&error, DatastoreError::Unavailable(cause) if cause.contains("timeout")), "{error}");
}
