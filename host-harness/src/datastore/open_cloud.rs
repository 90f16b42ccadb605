//! Carries the core's Open Cloud requests over HTTP. Nothing else sees the API key.

use std::fmt;
use std::rc::Rc;
use std::str::FromStr;
use std::time::Duration;

pub use ledger_core::open_cloud::{BaseUrl, OpenCloud, OpenCloudOptions};
use ledger_core::open_cloud::{Http, HttpRequest, HttpResponse, RESPONSE_BYTES_MAX};
use ledger_core::world::Pending;
use ureq::http::HeaderValue;

use crate::runtime::Runtime;

const TIMEOUT: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const IDLE_CONNECTIONS_MAX: usize = 16;

/// A client of Open Cloud at `url`, which has sent nothing yet. `runtime` must be on real time.
///
/// ```no_run
/// use host_harness::datastore::open_cloud::{BaseUrl, OpenCloudOptions, connect};
/// use host_harness::runtime::Runtime;
/// use ledger_core::world::datastore::{Datastore, Intent, Place};
///
/// let runtime = Runtime::real_time();
/// let key = std::env::var("ROBLOX_API_KEY")?.parse()?;
/// let cloud = connect(&runtime, BaseUrl::default(), key, OpenCloudOptions::new(1234));
/// let entry = runtime.block_on(cloud.read(Place::new("Players", "1"), Intent::Read))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn connect(runtime: &Runtime, url: BaseUrl, key: ApiKey, options: OpenCloudOptions) -> OpenCloud {
    OpenCloud::new(Rc::new(Transport::new(url, key)), Rc::new(runtime.clone()), options)
}

/// An Open Cloud API key. It does not print.
#[derive(Clone)]
pub struct ApiKey(String);

/// The text cannot be an API key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the API key is empty, or holds a space, a quote or a character outside ASCII: copy it again")]
pub struct ApiKeyError;

impl ApiKey {
    /// The secret itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl FromStr for ApiKey {
    type Err = ApiKeyError;

    /// Drops the white space and line ending that a pasted key comes with.
    fn from_str(text: &str) -> Result<Self, ApiKeyError> {
        let key = text.trim();
        let plain = key.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"'".contains(&byte));
        if plain && !key.is_empty() { Ok(Self(key.into())) } else { Err(ApiKeyError) }
    }
}

impl fmt::Debug for ApiKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("ApiKey(hidden)")
    }
}

/// Sends each request from a pool of threads, so that several can be in flight.
#[derive(Clone, Debug)]
pub struct Transport {
    agent: ureq::Agent,
    url: BaseUrl,
    key: ApiKey,
    timeout: Duration,
}

impl Transport {
    /// A transport that gives a request 30 seconds.
    pub fn new(url: BaseUrl, key: ApiKey) -> Self {
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(if url.is_loopback() { None } else { ureq::Proxy::try_from_env() })
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .max_idle_connections(IDLE_CONNECTIONS_MAX)
            .max_idle_connections_per_host(IDLE_CONNECTIONS_MAX)
            .user_agent(concat!("ledger/", env!("CARGO_PKG_VERSION")));
        Self { agent: config.build().new_agent(), url, key, timeout: TIMEOUT }
    }

    /// Gives a request `timeout`, from connecting to the end of the reply.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    fn call(&self, request: HttpRequest) -> Result<HttpResponse, ureq::Error> {
        let mut key = HeaderValue::from_str(self.key.expose()).map_err(ureq::http::Error::from)?;
        key.set_sensitive(true);
        let builder = ureq::http::Request::builder()
            .method(request.method.as_str())
            .uri(format!("{}{}", self.url, request.target))
            .header("x-api-key", key);
        let mut response = match request.body {
            Some(body) => self.run(builder.header("content-type", "application/json").body(body)?)?,
            None => self.run(builder.body(())?)?,
        };
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let (status, date, retry_after) = (response.status(), header("date"), header("retry-after"));
        // A value is never mended, but an error page may be in any encoding.
        let reader = response.body_mut().with_config().limit(RESPONSE_BYTES_MAX as u64);
        let body = if status.is_success() {
            reader.read_to_string()?
        } else {
            self.hide_key(&String::from_utf8_lossy(&reader.read_to_vec()?))
        };
        Ok(HttpResponse { status: status.as_u16(), date, retry_after, body })
    }

    fn run(
        &self,
        request: ureq::http::Request<impl ureq::AsSendBody>,
    ) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        self.agent.run(self.agent.configure_request(request).timeout_global(Some(self.timeout)).build())
    }

    /// A server may repeat the key in an error, where JSON can spell it in many ways.
    fn hide_key(&self, text: &str) -> String {
        fn hide_in(value: &mut serde_json::Value, key: &str) {
            match value {
                serde_json::Value::String(text) => *text = text.replace(key, "[API key]"),
                serde_json::Value::Array(items) => items.iter_mut().for_each(|item| hide_in(item, key)),
                serde_json::Value::Object(fields) => fields.values_mut().for_each(|field| hide_in(field, key)),
                _ => {}
            }
        }
        let Ok(mut json) = serde_json::from_str(text) else { return text.replace(self.key.expose(), "[API key]") };
        hide_in(&mut json, self.key.expose());
        json.to_string()
    }
}

impl Http for Transport {
    fn send(&self, request: HttpRequest) -> Pending<'_, Result<HttpResponse, String>> {
        let transport = self.clone();
        Box::pin(async move {
            let reply = blocking::unblock(move || transport.call(request)).await;
            reply.map_err(|error| self.hide_key(&format!("no reply from {}: {error}", self.url)))
        })
    }
}
