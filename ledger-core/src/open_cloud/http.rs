//! The little of HTTP that a transport must offer.

use alloc::string::String;

use serde::{Deserialize, Serialize};

use crate::limits::STORED_BYTES_MAX;
use crate::world::Pending;

/// The longest body a transport should read: the largest value with each byte escaped as `\u00XX`, and room to spare.
pub const RESPONSE_BYTES_MAX: usize = 8 * STORED_BYTES_MAX;

/// An HTTP method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// Reads or lists.
    Get,
    /// Creates.
    Post,
    /// Updates.
    Patch,
    /// Removes.
    Delete,
}

impl Method {
    /// Its name on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
        }
    }
}

/// A request, without its host or API key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HttpRequest {
    /// The method.
    pub method: Method,
    /// The escaped path and query, to be appended to the [`BaseUrl`](super::BaseUrl).
    pub target: String,
    /// JSON, to be sent as `application/json`.
    pub body: Option<String>,
}

/// A reply of any status.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HttpResponse {
    /// The status code.
    pub status: u16,
    /// The `Date` header.
    pub date: Option<String>,
    /// The `Retry-After` header.
    pub retry_after: Option<String>,
    /// The body.
    pub body: String,
}

/// Carries requests to one [`BaseUrl`](super::BaseUrl), adding the `x-api-key` header.
///
/// A transport sends each request once, follows no redirect, gives up after a timeout, and keeps the key out of its
/// errors and out of the bodies of failed replies.
pub trait Http {
    /// The reply, or why none came.
    fn send(&self, request: HttpRequest) -> Pending<'_, Result<HttpResponse, String>>;
}
