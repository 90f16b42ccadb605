//! The client behind one function from messages to messages, for hosts that reach it through the module.

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use core::num::NonZeroU32;

use futures_channel::oneshot;
use futures_util::{FutureExt, TryFutureExt};
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::{BaseUrl, Http, HttpRequest, HttpResponse, OpenCloud, OpenCloudOptions};
use crate::machine::{CallId, Reply, Request, RequestId};
use crate::world::Pending;
use crate::world::clock::{Clock, Wait};
use crate::world::datastore::Datastore;
use crate::world::tasks::Tasks;

/// From the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum CloudInput {
    /// Comes first. What is absent takes its default.
    Connect { url: Option<String>, universe: u64, requests_per_minute: Option<NonZeroU32>, allow_new_datastore: bool },
    /// Serves a `request` that a [`Machine`](crate::machine::Machine) makes of its datastore.
    Serve { id: CallId, request: Request },
    /// The `response` to the [`CloudOutput::Send`] `id`, or why none came.
    Received { id: RequestId, response: Result<HttpResponse, String> },
    /// The [`CloudOutput::Sleep`] `id` is over.
    Slept { id: RequestId },
}

/// To the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum CloudOutput {
    /// The address that requests go to, or why the one given may not be sent the API key.
    Connected(Result<String, String>),
    /// Ends the call `id`, with no `reply` if it was not for a datastore or came before `Connect`.
    Served { id: CallId, reply: Option<Reply> },
    /// Asks for `request` to be sent as [`Http`] describes.
    Send { id: RequestId, request: HttpRequest },
    /// Asks to be told when `seconds` have passed.
    Sleep { id: RequestId, seconds: f64 },
}

/// One client of Open Cloud, with the calls under way.
#[derive(Default)]
pub struct CloudMachine {
    host: Rc<Host>,
    client: Option<Rc<OpenCloud>>,
    tasks: Tasks,
}

impl CloudMachine {
    /// Takes `input` at `now`, in whole seconds since 1970, and runs until every call is waiting for the host.
    pub fn step(&mut self, now: f64, input: CloudInput) -> Vec<CloudOutput> {
        self.host.now.set(now);
        match input {
            CloudInput::Connect { url, universe, requests_per_minute, allow_new_datastore } => {
                let requests_per_minute = requests_per_minute.unwrap_or(OpenCloudOptions::REQUESTS_PER_MINUTE);
                let options = OpenCloudOptions { universe, requests_per_minute, allow_new_datastore };
                let url = url.map_or_else(|| Ok(BaseUrl::default()), |url| url.parse());
                self.client =
                    url.is_ok().then(|| Rc::new(OpenCloud::new(self.host.clone(), self.host.clone(), options)));
                let url = url.map(|url| url.to_string()).map_err(|error| error.to_string());
                self.host.tell(CloudOutput::Connected(url));
            }
            CloudInput::Serve { id, request } => {
                let (host, client) = (self.host.clone(), self.client.clone());
                self.tasks.spawner().spawn(async move {
                    let reply = if let Some(client) = client { serve(&client, request).await } else { None };
                    host.tell(CloudOutput::Served { id, reply });
                });
            }
            CloudInput::Received { id, response } => self.host.resume(id, response),
            CloudInput::Slept { id } => self.host.resume(id, Ok(HttpResponse::default())),
        }
        self.tasks.run_until_stalled();
        self.host.outputs.take()
    }
}

async fn serve(client: &OpenCloud, request: Request) -> Option<Reply> {
    Some(match request {
        Request::Read { place, intent } => Reply::Read(client.read(place, intent).await),
        Request::Write { place, text, expected } => Reply::Write(client.write(place, text, expected).await),
        Request::Remove { place } => Reply::Remove(client.remove(place).await),
        Request::ReadVersion { place, version } => Reply::ReadVersion(client.read_version(place, version).await),
        Request::ListVersions { place, limit } => Reply::ListVersions(client.list_versions(place, limit).await),
        Request::ListKeys { datastore, cursor, limit } => {
            Reply::ListKeys(client.list_keys(datastore, cursor, limit).await)
        }
        Request::Budget => Reply::Budget(client.budget().await),
        _ => return None,
    })
}

type Response = Result<HttpResponse, String>;

#[derive(Default)]
struct Host {
    now: Cell<f64>,
    outputs: RefCell<Vec<CloudOutput>>,
    waiting: RefCell<HashMap<RequestId, oneshot::Sender<Response>>>,
    next_id: Cell<RequestId>,
}

impl Host {
    fn tell(&self, output: CloudOutput) {
        self.outputs.borrow_mut().push(output);
    }

    fn ask(&self, output: impl FnOnce(RequestId) -> CloudOutput) -> Pending<'static, Response> {
        let id = self.next_id.replace(self.next_id.get().wrapping_add(1));
        let (sender, receiver) = oneshot::channel();
        self.waiting.borrow_mut().insert(id, sender);
        self.tell(output(id));
        Box::pin(receiver.unwrap_or_else(|cancelled| Err(cancelled.to_string())))
    }

    fn resume(&self, id: RequestId, response: Response) {
        _ = self.waiting.borrow_mut().remove(&id).map(|waiter| waiter.send(response));
    }
}

impl Http for Host {
    fn send(&self, request: HttpRequest) -> Pending<'_, Response> {
        self.ask(|id| CloudOutput::Send { id, request })
    }
}

impl Clock for Host {
    fn now(&self) -> Pending<'_, f64> {
        Box::pin(core::future::ready(self.now.get()))
    }

    fn sleep(&self, seconds: f64, _: Wait) -> Pending<'_, ()> {
        Box::pin(self.ask(|id| CloudOutput::Sleep { id, seconds }).map(drop))
    }
}
