//! Which addresses may be sent the API key.

use alloc::format;
use alloc::string::String;
use core::fmt;
use core::net::{Ipv4Addr, Ipv6Addr};
use core::str::FromStr;

/// An address that may be sent the API key: https, or plain http to this machine. The default is Roblox's.
///
/// ```
/// use ledger_core::open_cloud::BaseUrl;
///
/// assert_eq!("http://localhost:8080/".parse::<BaseUrl>().unwrap().as_str(), "http://127.0.0.1:8080");
/// assert!("http://example.com".parse::<BaseUrl>().is_err());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BaseUrl {
    text: String,
    loopback: bool,
}

/// Why an address may not be used. It does not repeat the address, which might hold a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BaseUrlError {
    /// It is not a plain URL.
    #[error("the API URL must look like https://host[:port][/path], with no user name, query or fragment")]
    Malformed,
    /// The key would cross a network unencrypted.
    #[error("the API key travels over plain http only to this machine (127.0.0.1, [::1] or localhost): use https")]
    Unencrypted,
}

impl BaseUrl {
    /// The address, with no slash at its end.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it is this machine, which must be reached without a proxy.
    pub fn is_loopback(&self) -> bool {
        self.loopback
    }
}

impl Default for BaseUrl {
    fn default() -> Self {
        Self { text: "https://apis.roblox.com".into(), loopback: false }
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl FromStr for BaseUrl {
    type Err = BaseUrlError;

    /// Takes only a form so plain that every URL library finds the same host in it.
    fn from_str(url: &str) -> Result<Self, BaseUrlError> {
        let (scheme, rest) = url.trim().trim_end_matches('/').split_once("://").ok_or(BaseUrlError::Malformed)?;
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let port_at = authority.rfind(':').filter(|_| !authority.ends_with(']'));
        let (host, port) = authority.split_at(port_at.unwrap_or(authority.len()));
        let (scheme, host) = (scheme.to_ascii_lowercase(), host.to_ascii_lowercase());

        let made_of = |text: &str, extra| text.chars().all(|c| c.is_ascii_alphanumeric() || str::contains(extra, c));
        let ipv6 = host.strip_circumfix('[', ']').and_then(|host| host.parse::<Ipv6Addr>().ok());
        let host_is_plain = ipv6.is_some() || (!host.is_empty() && made_of(&host, "-._"));
        let port_is_plain = port.is_empty() || (made_of(port, ":") && port[1..].parse::<u16>().is_ok());
        if !(host_is_plain && port_is_plain && made_of(path, "-._~/")) {
            return Err(BaseUrlError::Malformed);
        }

        let loopback = host == "localhost"
            || ipv6.is_some_and(|address| address.is_loopback())
            || host.parse::<Ipv4Addr>().is_ok_and(|address| address.is_loopback());
        let host = match (scheme.as_str(), host.as_str()) {
            ("https", host) => host,
            // A resolver could send the name elsewhere.
            ("http", "localhost") => "127.0.0.1",
            ("http", host) if loopback => host,
            ("http", _) => return Err(BaseUrlError::Unencrypted),
            _ => return Err(BaseUrlError::Malformed),
        };
        Ok(Self { text: format!("{scheme}://{host}{port}{path}"), loopback })
    }
}
