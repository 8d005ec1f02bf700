//! An agent's options and endpoint, read once and shared by its conversations.

use toolturn::ErrorCode;
use toolturn::host::{Config, Endpoint};

use crate::values::FfiHeader;
use crate::{FfiError, Result};

#[derive(uniffi::Object)]
#[allow(missing_debug_implementations, reason = "it holds credentials")]
pub struct Setup {
    pub(crate) config: Config,
    pub(crate) endpoint: Endpoint,
    /// The app's own headers, and the key's unless one of them has its name.
    headers: Vec<FfiHeader>,
}

#[uniffi::export]
impl Setup {
    #[uniffi::constructor]
    pub fn new(
        options: String,
        base_url: Option<String>,
        api_key: Option<String>,
        headers: Vec<FfiHeader>,
    ) -> Result<Self> {
        let config = Config::from_json(&options)?;
        let environment = |name: &str| std::env::var(name).ok();
        let endpoint =
            Endpoint::new(&config, base_url.as_deref(), api_key.as_deref(), &environment)?;
        let own = headers;
        own.iter().try_for_each(check_header)?;
        let mut headers = Vec::from_iter(endpoint.credentials().map(FfiHeader::new));
        overlay(&mut headers, &own);
        Ok(Self { config, endpoint, headers })
    }
}

impl Setup {
    /// Turns a request's path into its URL, and adds the headers that the core does not know.
    pub(crate) fn address(&self, target: &mut String, headers: &mut Vec<FfiHeader>) {
        *target = self.endpoint.url(target);
        overlay(headers, &self.headers);
    }
}

fn overlay(headers: &mut Vec<FfiHeader>, over: &[FfiHeader]) {
    headers.retain(|under| !over.iter().any(|over| over.name.eq_ignore_ascii_case(&under.name)));
    headers.extend_from_slice(over);
}

/// HTTP clients drop such a header in silence, or quote its secret value in an error.
fn check_header(FfiHeader { name, value }: &FfiHeader) -> Result<()> {
    let is_name = !name.is_empty() && name.bytes().all(|b| b.is_ascii_graphic() && b != b':');
    if is_name && value.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') {
        return Ok(());
    }
    let reason = format_args!("the header {name:?} may hold only visible ASCII characters");
    Err(FfiError::new(ErrorCode::BadOption, reason))
}
