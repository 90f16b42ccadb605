//! One request and its reply: pacing, backing off, the server's clock, and what each failure means.

use alloc::format;
use alloc::string::String;

use jiff::fmt::rfc2822::DateTimeParser;

use super::pace::PAUSE_SECONDS_MAX;
use super::wire::Failure;
use super::{HttpRequest, HttpResponse, Method, OpenCloud};
use crate::world::clock::Wait;
use crate::world::datastore::DatastoreError;

/// Seconds to pause after each 429 in a row, unless the server asks for longer.
const BACK_OFF_SECONDS: [f64; 4] = [1.0, 2.0, 4.0, 8.0];
const QUOTED_CHARS_MAX: usize = 200;

impl OpenCloud {
    /// Gives the reply whatever its status. Only a 429 is sent again, since that alone says nothing was done.
    pub(super) async fn exchange(
        &self,
        method: Method,
        target: String,
        body: Option<String>,
    ) -> Result<HttpResponse, DatastoreError> {
        let request = HttpRequest { method, target, body };
        let mut back_offs = BACK_OFF_SECONDS.into_iter();
        loop {
            let sent_at = self.wait_for_turn().await;
            let response = self.http.send(request.clone()).await.map_err(DatastoreError::Unavailable)?;
            let now = self.clock.now().await;
            self.compare_clocks(&response, sent_at, now);
            if response.status != 429 {
                return Ok(response);
            }
            let asked = response.retry_after.as_deref().and_then(|seconds| seconds.trim().parse::<u32>().ok());
            let back_off = back_offs.next();
            let pause = f64::from(asked.unwrap_or(0)).clamp(back_off.unwrap_or(0.0), PAUSE_SECONDS_MAX);
            self.pace.borrow_mut().pause_until(now + pause);
            if back_off.is_none() {
                return Ok(response);
            }
            // The whole pause, of which a clock of whole seconds could lose one.
            self.clock.sleep(pause, Wait::Timer).await;
        }
    }

    async fn wait_for_turn(&self) -> f64 {
        loop {
            let now = self.clock.now().await;
            let Err(seconds) = self.pace.borrow_mut().admit(now) else { return now };
            self.clock.sleep(seconds, Wait::Timer).await;
        }
    }

    /// The reply was dated between `sent_at` and `now`, so only what lies outside them is a difference of clocks.
    fn compare_clocks(&self, response: &HttpResponse, sent_at: f64, now: f64) {
        let date = response.date.as_ref().and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        let lead = date.map(|date| date.as_second() as f64).map(|theirs| theirs.max(sent_at).min(now) - theirs);
        self.clock_lead.set(lead.or(self.clock_lead.get()).or(Some(0.0)));
    }

    /// The error for a reply that the caller has no use for. `permission` is the one that the request needs.
    pub(super) fn failure(&self, response: &HttpResponse, permission: &str) -> DatastoreError {
        let (universe, said) = (self.options.universe, quote(response));
        DatastoreError::Rejected(match response.status {
            401 => format!("Open Cloud does not accept the API key: it is wrong, revoked or expired ({said})"),
            403 => format!(
                "the API key lacks the permission universe-datastores.{permission} in universe {universe}, \
                 or that is not the experience's universe id ({said})"
            ),
            404 if !is_not_found(response) => format!("the API URL does not serve this Open Cloud request ({said})"),
            404 => format!("there is no universe {universe}: give the universe id, not a place id ({said})"),
            300..=399 => format!("the API URL redirects, and the API key is not sent on ({said})"),
            408 | 409 | 429 | 499 | 500 | 502.. | ..300 => return DatastoreError::Unavailable(said),
            _ => format!("Open Cloud refused the request ({said})"),
        })
    }
}

/// Whether the datastore service itself said 404. One from a gateway or a proxy says nothing about any key.
pub(super) fn is_not_found(response: &HttpResponse) -> bool {
    let from_service = || serde_json::from_str::<Failure>(&response.body).is_ok_and(|body| body.errors.is_empty());
    response.status == 404 && (response.body.is_empty() || from_service())
}

/// The status and the server's own words, cut short and safe to print.
pub(super) fn quote(response: &HttpResponse) -> String {
    let failure: Failure = serde_json::from_str(&response.body).unwrap_or_default();
    let message: String = failure.errors.first().unwrap_or(&failure).message.chars().take(QUOTED_CHARS_MAX).collect();
    if message.is_empty() {
        format!("HTTP {}", response.status)
    } else {
        format!("HTTP {} {message:?}", response.status)
    }
}
