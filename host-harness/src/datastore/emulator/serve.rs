//! The emulator's sockets, its check of the key, and its faults.

use std::io;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use jiff::fmt::rfc2822::DateTimePrinter;
use ledger_core::limits::STORED_BYTES_MAX;
use tokio::net::TcpListener;

use super::options::Fault;
use super::routes::{Answer, Refusal, Service, timestamp};

const BODY_BYTES_MAX: usize = 2 * STORED_BYTES_MAX;

pub(super) async fn accept(listener: TcpListener, service: Service) {
    let service = Rc::new(service);
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Most likely out of file descriptors, until a connection closes.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let service = service.clone();
        tokio::task::spawn_local(async move {
            let respond = service_fn(|request| respond(&service, request));
            // A connection that breaks concerns only its client.
            drop(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), respond).await);
        });
    }
}

/// An error closes the connection with no reply.
async fn respond(service: &Service, request: Request<Incoming>) -> io::Result<Response<Full<Bytes>>> {
    let (status, body) = match answer(service, request).await? {
        Ok(body) => (200, body),
        Err(refusal) => (refusal.status, refusal.body(service.options.quirks.named_error_codes)),
    };
    let date =
        DateTimePrinter::new().timestamp_to_rfc9110_string(&timestamp(service.now())).map_err(io::Error::other)?;
    let mut response =
        Response::builder().status(status).header("content-type", "application/json").header("date", date);
    if status == 429 {
        response = response.header("retry-after", "1");
    }
    response.body(body.into()).map_err(io::Error::other)
}

async fn answer(service: &Service, request: Request<Incoming>) -> io::Result<Answer> {
    let (head, body) = request.into_parts();
    let Some(permissions) = head.headers.get("x-api-key").and_then(|key| service.permissions(key.as_bytes())) else {
        return Ok(Err(Refusal::gateway(401, "Invalid API key.")));
    };
    let body = match Limited::new(body, BODY_BYTES_MAX).collect().await {
        Ok(body) => body.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => {
            return Ok(Err(Refusal::gateway(413, "The body is too large.")));
        }
        Err(error) => return Err(io::Error::other(error)),
    };
    let act = || service.route(&head.method, &head.uri, &body, permissions);
    let Some(fault) = service.options.faults.pick(service.random.borrow_mut().f64()) else { return Ok(act()) };
    if matches!(fault, Fault::DropReply | Fault::ErrorAfter) {
        drop(act());
    }
    match fault {
        Fault::DropRequest | Fault::DropReply => Err(io::ErrorKind::ConnectionAborted.into()),
        Fault::Throttle => Ok(Err(Refusal::new(429, "Too many requests."))),
        Fault::ErrorBefore => Ok(Err(Refusal::new(503, "The service is unavailable."))),
        Fault::ErrorAfter => Ok(Err(Refusal::new(500, "Internal error."))),
    }
}
