//! Where requests go and how they are signed: the one place that sees a key.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use super::{Config, Error};
use crate::{Dialect, ErrorCode, Platform};

const REDACTED: &[u8] = b"[redacted]";

/// A base URL and a key. `Debug` shows neither.
#[derive(Clone)]
pub struct Endpoint {
    base_url: String,
    key: String,
    is_bearer: bool,
}

impl Endpoint {
    /// Settles the base URL and the key, asking `environment` for the variables that the official
    /// SDK reads where the host has given none.
    ///
    /// A missing key is an error. An empty one means that none is needed, as with an app's own
    /// backend or the host's own transport. With a `base_url` of the host's own, Chat Completions and
    /// the platforms take no key from the environment.
    pub fn new(
        config: &Config,
        base_url: Option<&str>,
        api_key: Option<&str>,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Error> {
        let dialect = config.options().dialect;
        let is_cloud = config.options().platform != Platform::Direct;
        let (default_url, url_variable, key_variable) = match dialect {
            Dialect::OpenaiChat => ("https://api.openai.com", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
            _ => ("https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        };
        let bad = |message: fmt::Arguments| Error::new(ErrorCode::BadOption, message);
        if is_cloud && base_url.is_none() {
            let is_signed_elsewhere = api_key == Some("");
            return is_signed_elsewhere
                .then(|| Self { base_url: String::new(), key: String::new(), is_bearer: true })
                .ok_or_else(|| {
                    bad(format_args!(
                        "`platform` needs a `base_url`, or a transport that signs requests"
                    ))
                });
        }
        // A key that is set for one provider must not reach another.
        let is_bearer = is_cloud || dialect == Dialect::OpenaiChat;
        let api_key = api_key.or((is_bearer && base_url.is_some()).then_some(""));
        let variable = |name| environment(name).filter(|value| !value.trim_ascii().is_empty());
        let key = api_key.map(String::from).or_else(|| variable(key_variable)).ok_or_else(|| {
            bad(format_args!(
                "there is no API key: give `api_key` or set {key_variable}; an empty `api_key` sends none"
            ))
        })?;
        // A key that was read from a file often ends in a line break.
        let key = String::from(key.trim_ascii());
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(bad(format_args!("`api_key` may hold only visible ASCII characters")));
        }
        let base_url = base_url.map(String::from).or_else(|| variable(url_variable));
        let base_url =
            base_url.as_deref().unwrap_or(default_url).trim_ascii().trim_end_matches('/');
        if !["https://", "http://"].iter().any(|scheme| base_url.starts_with(scheme)) {
            return Err(bad(format_args!("`base_url` must start with https:// or http://")));
        }
        Ok(Self { base_url: base_url.into(), key, is_bearer })
    }

    /// The URL for a request's path. A base URL may hold the API's version, as `/v1` or
    /// `/v1beta/openai` do, or not.
    pub fn url(&self, path: &str) -> String {
        let is_version = |step: &[u8]| matches!(step, [b'v', b'0'..=b'9', ..]);
        let has_version = match path.ends_with("/chat/completions") {
            true => self.base_url.as_bytes().split(|&byte| byte == b'/').skip(3).any(is_version),
            false => self.base_url.ends_with("/v1"),
        };
        let path = path.strip_prefix("/v1").filter(|_| has_version).unwrap_or(path);
        format!("{}{path}", self.base_url)
    }

    /// The header that carries the key, if there is one.
    pub fn credentials(&self) -> Option<(&'static str, String)> {
        (!self.key.is_empty()).then(|| match self.is_bearer {
            true => ("authorization", format!("Bearer {}", self.key)),
            false => ("x-api-key", self.key.clone()),
        })
    }

    /// `text` without the key. One too short to be a secret is left, since it may be any word.
    pub(super) fn redact(&self, mut text: &[u8]) -> Vec<u8> {
        let key = self.key.as_bytes();
        let mut redacted = Vec::with_capacity(text.len());
        while let Some((&byte, after_byte)) = text.split_first() {
            let after_key = text.strip_prefix(key).filter(|_| key.len() >= 8);
            redacted.extend_from_slice(if after_key.is_some() {
                REDACTED
            } else {
                core::slice::from_ref(&byte)
            });
            text = after_key.unwrap_or(after_byte);
        }
        redacted
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").finish_non_exhaustive()
    }
}
